//! The few commands of WebDriver BiDi that make up for what classic WebDriver lacks.

use actiondex_snapshot::Rect;
use chromiumoxide_cdp::cdp::browser_protocol::network::CookieParam;
use chromiumoxide_types::{Command, Method, MethodId};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::browser::connection::{Connection, Event, ROOT};
use crate::browser::process::LONGEST_START;
use crate::browser::{BrowserError, Network, Recipe, Response, Screenshot, Session, VIEWPORT};
use crate::page::HOSTED;

const RESPONSE: &str = "network.responseStarted";

#[derive(Clone)]
pub struct Bidi(Connection);

#[derive(Serialize)]
#[serde(transparent)]
struct Request {
    #[serde(skip)]
    method: &'static str,
    params: Json,
}

impl Method for Request {
    fn identifier(&self) -> MethodId {
        self.method.into()
    }
}

impl Command for Request {
    type Response = Json;
}

fn text(value: &Json) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

impl Bidi {
    pub async fn connect(socket: &str) -> Result<Bidi, String> {
        let opened = timeout(LONGEST_START, Connection::over_socket(socket)).await;
        let bidi = Bidi(
            opened.map_err(|_| "its socket does not answer")?.map_err(|cause| format!("its socket failed: {cause}"))?,
        );
        let set_up = [
            bidi.send("script.addPreloadScript", json!({"functionDeclaration": format!("function () {{{HOSTED}}}")})),
            bidi.send("network.setCacheBehavior", json!({"cacheBehavior": "bypass"})),
            bidi.send("session.subscribe", json!({"events": [RESPONSE]})),
        ];
        try_join_all(set_up).await.map_err(|error| error.to_string())?;
        Ok(bidi)
    }

    fn send(&self, method: &'static str, params: Json) -> impl Future<Output = Result<Json, BrowserError>> + use<> {
        self.0.send(ROOT, Request { method, params })
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }

    pub fn listen(&self, listener: mpsc::UnboundedSender<Event>) {
        self.0.listen(ROOT, listener);
    }

    /// Makes a user context, which has cookies, storage and a cache of its own. Returns it, and a window in it.
    pub async fn create_context(&self, recipe: &Recipe, network: Network) -> Result<(String, String), BrowserError> {
        let context = text(&self.send("browser.createUserContext", json!({})).await?["userContext"]);
        let set = |method, name: &str, value: Json| self.send(method, json!({name: value, "userContexts": [context]}));
        // An older browser cannot, and no answer depends on it.
        drop(set("browser.setDownloadBehavior", "downloadBehavior", json!({"type": "denied"})));
        let offline = (network == Network::Offline).then(|| json!({"type": "offline"}));
        let traits = [
            ("emulation.setLocaleOverride", "locale", recipe.locale.clone().map(Json::from)),
            ("emulation.setTimezoneOverride", "timezone", recipe.timezone.clone().map(Json::from)),
            ("emulation.setUserAgentOverride", "userAgent", recipe.user_agent.clone().map(Json::from)),
            ("emulation.setNetworkConditions", "networkConditions", offline),
            ("browsingContext.setViewport", "viewport", Some(json!({"width": VIEWPORT.0, "height": VIEWPORT.1}))),
        ];
        try_join_all(Vec::from_iter(
            traits.into_iter().filter_map(|(method, name, value)| Some(set(method, name, value?))),
        ))
        .await?;
        let window = self.send("browsingContext.create", json!({"type": "tab", "userContext": context})).await?;
        Ok((context, text(&window["context"])))
    }

    /// Their windows close with them.
    pub async fn remove_contexts(&self) -> Result<(), BrowserError> {
        let all = self.send("browser.getUserContexts", json!({})).await?;
        let made = items(&all["userContexts"]).filter(|each| each["userContext"] != "default");
        try_join_all(Vec::from_iter(made.map(|each| self.send("browser.removeUserContext", each.clone()))))
            .await
            .map(drop)
    }

    pub async fn screenshot(&self, window: &str, area: Rect) -> Result<Screenshot, BrowserError> {
        let clip = json!({"type": "box", "x": area.x, "y": area.y, "width": area.width, "height": area.height});
        let format = json!({"type": "image/jpeg", "quality": f64::from(Screenshot::QUALITY) / 100.0});
        let wanted = json!({"context": window, "origin": "document", "clip": clip, "format": format});
        Ok(Screenshot { area, jpeg: text(&self.send("browsingContext.captureScreenshot", wanted).await?["data"]) })
    }

    pub async fn set_cookies(&self, context: &str, cookies: &[CookieParam]) -> Result<(), BrowserError> {
        let set = |own: &CookieParam| {
            let mut cookie = json!({
                "name": own.name,
                "value": {"type": "string", "value": own.value},
                "domain": own.domain,
                "path": own.path,
                "secure": own.secure,
                "httpOnly": own.http_only,
                "sameSite": own.same_site.as_ref().map(|policy| policy.as_ref().to_lowercase()),
                "expiry": own.expires.as_ref().map(|time| *time.inner() as i64).filter(|&seconds| seconds > 0),
            });
            cookie.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            self.send("storage.setCookie", json!({"cookie": cookie, "partition": jar(context)}))
        };
        try_join_all(Vec::from_iter(cookies.iter().map(set))).await.map(drop)
    }

    pub async fn session(&self, context: &str) -> Result<Session, BrowserError> {
        let all = self.send("storage.getCookies", json!({"partition": jar(context)})).await?;
        let as_in_cdp = |own: &Json| {
            let same_site = match own["sameSite"].as_str() {
                Some("strict") => Some("Strict"),
                Some("lax") => Some("Lax"),
                Some("none") if own["secure"] == true => Some("None"),
                _ => None,
            };
            let mut cookie = own.clone();
            (cookie["value"], cookie["expires"]) = (own["value"]["value"].clone(), own["expiry"].clone());
            cookie["sameSite"] = same_site.into();
            cookie.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
            cookie
        };
        Session::of(Vec::from_iter(items(&all["cookies"]).map(as_in_cdp)))
    }
}

fn jar(context: &str) -> Json {
    json!({"type": "storageKey", "userContext": context})
}

/// A request that was answered.
pub struct Exchange {
    pub method: String,
    pub address: String,
    /// The window or frame whose document it is for.
    pub navigated: Option<String>,
    pub response: Response,
}

impl Exchange {
    pub fn of(event: &Event) -> Option<Exchange> {
        let started = event.named::<Json>(RESPONSE)?;
        let (request, response) = (&started["request"], &started["response"]);
        let is_pause = |header: &&Json| text(&header["name"]).eq_ignore_ascii_case("retry-after");
        let retry_after = items(&response["headers"]).find(is_pause).map(|header| text(&header["value"]["value"]));
        Some(Exchange {
            method: text(&request["method"]),
            address: text(&request["url"]),
            navigated: started["navigation"].is_string().then(|| text(&started["context"])),
            response: Response { status: response["status"].as_u64()? as u16, retry_after },
        })
    }
}
