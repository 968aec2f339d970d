//! Which requests go out, and how. A monitor repeats one query, so a cached page would pass every check with an old price.

use chromiumoxide_cdp::cdp::browser_protocol::fetch::{
    AuthChallengeResponse, AuthChallengeResponseResponse, AuthChallengeSource, ContinueRequestParams,
    ContinueWithAuthParams, EnableParams, EventAuthRequired, EventRequestPaused, FailRequestParams, HeaderEntry,
    RequestPattern, RequestStage,
};
use chromiumoxide_cdp::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use secrecy::{ExposeSecret, SecretString};

use crate::browser::Network;
use crate::browser::connection::Connection;
use crate::config::Hosts;

#[derive(Clone)]
pub struct Policy {
    pub network: Network,
    pub load_media: bool,
    /// A part of the address of the responses whose bodies are wanted.
    pub watched: Option<String>,
    pub locale: Option<String>,
    pub proxy_login: Option<(String, SecretString)>,
    pub hosts: Option<Hosts>,
}

impl Policy {
    /// Makes the requests that need a decision pause.
    pub fn interception(&self) -> EnableParams {
        let pattern = |url: &str, resource_type, stage| RequestPattern {
            url_pattern: Some(url.into()),
            resource_type,
            request_stage: Some(stage),
        };
        let patterns = match self.network {
            Network::Offline => vec![pattern("http*", None, RequestStage::Request)],
            Network::Online => [ResourceType::Document, ResourceType::Xhr, ResourceType::Fetch]
                .into_iter()
                .chain((!self.load_media).then_some(ResourceType::Media))
                .map(|kind| pattern("http*", Some(kind), RequestStage::Request))
                .chain([pattern("http*", Some(ResourceType::Document), RequestStage::Response)])
                .chain(self.watched.iter().map(|part| {
                    pattern(&format!("*{}*", part.replace(['*', '?', '\\'], "?")), None, RequestStage::Response)
                }))
                .collect(),
        };
        EnableParams { patterns: Some(patterns), handle_auth_requests: Some(self.proxy_login.is_some()) }
    }

    /// Gives the proxy its password, unless it has just refused it. A site that asks gets none.
    pub fn log_in(&self, asked: EventAuthRequired, is_repeated: bool) -> ContinueWithAuthParams {
        let is_proxy = asked.auth_challenge.source == Some(AuthChallengeSource::Proxy);
        let answer = match self.proxy_login.as_ref().filter(|_| is_proxy && !is_repeated) {
            Some((user, password)) => AuthChallengeResponse {
                response: AuthChallengeResponseResponse::ProvideCredentials,
                username: Some(user.clone()),
                password: Some(password.expose_secret().into()),
            },
            None => AuthChallengeResponse::new(AuthChallengeResponseResponse::CancelAuth),
        };
        ContinueWithAuthParams::new(asked.request_id, answer)
    }

    /// Fails a request for a page or a frame whose host is not allowed, and returns its origin. Each step of a redirect
    /// pauses anew.
    pub fn fence(&self, connection: &Connection, session: &str, paused: &EventRequestPaused) -> Option<String> {
        let hosts = self.hosts.as_ref().filter(|_| paused.resource_type == ResourceType::Document)?;
        let page = url::Url::parse(&paused.request.url).ok();
        if page.as_ref().is_some_and(|page| hosts.allows(page)) {
            return None;
        }
        // Any other reason would put an error page in the place of the one that is there.
        connection.post(session, FailRequestParams::new(paused.request_id.clone(), ErrorReason::Aborted));
        Some(page.map(|page| page.origin().ascii_serialization()).unwrap_or_default())
    }

    /// Whether a paused request is a response whose body is wanted.
    pub fn watches(&self, paused: &EventRequestPaused) -> bool {
        let is_data = paused.resource_type != ResourceType::Document && paused.request.method != "OPTIONS";
        is_data
            && paused.response_status_code == Some(200)
            && self.watched.as_ref().is_some_and(|part| paused.request.url.contains(part))
    }

    /// Lets a paused request go on, or fails it. Returns whether its answer may be left in the cache to be used unchecked.
    pub fn decide(&self, connection: &Connection, session: &str, paused: &EventRequestPaused) -> bool {
        let id = paused.request_id.clone();
        if self.network == Network::Offline || paused.resource_type == ResourceType::Media {
            connection.post(session, FailRequestParams::new(id, ErrorReason::BlockedByClient));
            return false;
        }
        let own = paused.request.headers.inner().as_object().into_iter().flatten();
        let mut headers: Vec<_> =
            own.map(|(name, value)| HeaderEntry::new(name, value.as_str().unwrap_or_default())).collect();
        let is_response = paused.response_status_code.is_some() || paused.response_error_reason.is_some();
        let is_cacheable = !is_response && paused.request.method == "GET";
        // On a request to another origin, a header of ours would need that origin's consent.
        let is_foreign = paused.resource_type != ResourceType::Document
            && headers.iter().any(|each| each.name.eq_ignore_ascii_case("origin"));
        headers.retain(|each| !each.name.eq_ignore_ascii_case("cache-control"));
        headers.push(HeaderEntry::new("Cache-Control", "max-age=0"));
        let headers = Some(headers).filter(|_| is_cacheable && !is_foreign);
        connection.post(session, ContinueRequestParams { headers, ..ContinueRequestParams::new(id) });
        is_cacheable && is_foreign
    }
}
