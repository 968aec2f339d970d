//! One WebDriver session. However it is dropped, its browser ends.

use std::error::Error;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use fantoccini::error::{CmdError, NewSessionError};
use fantoccini::wd::{Capabilities, WebDriverCompatibleCommand};
use fantoccini::{Client, ClientBuilder};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::Value as Json;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use ureq::http::Method;
use url::Url;

use super::bidi::Bidi;
use super::capabilities::capabilities;
use super::gecko::Gecko;
use crate::browser::{BrowserError, Recipe, Source};

/// For a session. A grid may have to queue it, and Firefox is slow to make a profile.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How long a session may take to be cleaned or ended.
const LONGEST_CHORE: Duration = Duration::from_secs(5);

type Connector = hyper_rustls::HttpsConnector<HttpConnector>;

pub struct Session {
    pub client: Client,
    /// Or why there is none.
    pub bidi: Result<Bidi, String>,
    /// The window that it began with. Closing the last one would end it.
    pub first_window: String,
    /// With the browser's name.
    pub version: String,
    pub manners: Manners,
    pub is_used: bool,
    firefox: Option<Arc<Gecko>>,
    _claim: Claim,
}

/// Where drivers differ.
#[derive(Clone, Copy)]
pub struct Manners {
    /// The standard measures a click in the current frame, and Chromium's drivers in the window.
    pub clicks_in_window: bool,
    pub is_mac: bool,
}

/// A session that an endpoint holds for us. Dropping it ends that, and blocks meanwhile: after a signal, no task runs.
struct Claim {
    endpoint: Url,
    id: String,
    connector: Connector,
    /// Otherwise it ends with its process.
    is_remote: bool,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_remote {
            let end = async { self.client().await.ok()?.issue_cmd(End).await.ok() };
            std::thread::scope(|scope| drop(scope.spawn(|| block_on(LONGEST_CHORE, end))));
        }
    }
}

/// fantoccini's own `close` leaves out the endpoint's password.
#[derive(Debug)]
struct End;

impl WebDriverCompatibleCommand for End {
    fn endpoint(&self, base: &Url, session: Option<&str>) -> Result<Url, url::ParseError> {
        base.join(&format!("session/{}", session.unwrap_or_default()))
    }

    fn method_and_body(&self, _: &Url) -> (Method, Option<String>) {
        (Method::DELETE, None)
    }
}

impl Claim {
    /// Blocks, so that a session which comes after we stopped waiting is still dropped, and so ended.
    fn make(endpoint: Url, wanted: Capabilities, is_remote: bool) -> Result<(Claim, Json), String> {
        let connector = connector(&endpoint).map_err(|error| error.to_string())?;
        let made = async {
            let client = ClientBuilder::new(connector.clone()).capabilities(wanted).connect(endpoint.as_str()).await?;
            client.persist().await?;
            let id = client.session_id().await?.unwrap_or_default();
            Ok((Claim { endpoint, id, connector, is_remote }, client.capabilities().cloned().into()))
        };
        let made = block_on(LONGEST_WAIT, made).ok_or("it gave no session in time")?;
        made.map_err(|error: Box<dyn Error>| described(&*error))
    }

    async fn client(&self) -> Result<Client, Box<dyn Error + Send + Sync>> {
        let client = Client::with_existing_session(self.endpoint.as_str(), &self.id, self.connector.clone()).await?;
        client.persist().await?;
        Ok(client)
    }
}

fn block_on<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    runtime.block_on(async { timeout(limit, work).await.ok() })
}

#[allow(deprecated, reason = "ring is the one provider that is built")]
fn connector(endpoint: &Url) -> Result<Connector, rustls::Error> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.enforce_http(false);
    // A machine that needs no certificates may have none to load.
    let trusting = match endpoint.scheme() {
        "https" => HttpsConnectorBuilder::new().try_with_platform_verifier()?,
        _ => HttpsConnectorBuilder::new().with_tls_config(
            rustls::ClientConfig::builder()
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth(),
        ),
    };
    Ok(trusting.https_or_http().enable_http1().wrap_connector(tcp))
}

/// Its deepest cause, without the stack trace or the page that an endpoint may add.
pub fn described(error: &(dyn Error + 'static)) -> String {
    const LONGEST: usize = 300;
    // fantoccini's errors name no source.
    let error: &(dyn Error + 'static) = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(NewSessionError::FailedC(inner)), _) | (_, Some(CmdError::FailedC(inner))) => inner,
        _ => error,
    };
    let cause = std::iter::successors(Some(error), |&each| each.source()).last().unwrap_or(error).to_string();
    cause.lines().next().unwrap_or_default().chars().take(LONGEST).collect()
}

impl Session {
    pub async fn start(recipe: &Recipe, home: &Path) -> Result<Session, BrowserError> {
        let mut wanted = capabilities(recipe);
        match &recipe.source {
            Source::Firefox { executable, driver } => {
                let (gecko, endpoint) = Gecko::start(driver, executable, home).await?;
                // Or Firefox makes a folder for downloads in the user's home.
                let preferences = &mut wanted["moz:firefoxOptions"]["prefs"];
                preferences["browser.download.folderList"] = 2.into();
                preferences["browser.download.dir"] = gecko.profile.path().to_string_lossy().into();
                let session = Session::at(endpoint, wanted, Some(gecko.into())).await;
                session.map_err(|cause| BrowserError::Launch { executable: executable.clone(), cause })
            }
            Source::Remote(address) => {
                let mut endpoint = address.clone();
                endpoint.set_query(None);
                endpoint.set_path(&format!("{}/", address.path().trim_end_matches('/')));
                Session::at(endpoint, wanted, None).await.map_err(|cause| BrowserError::unavailable(address, cause))
            }
            Source::Chromium(_) | Source::Attached(_) => unreachable!("they speak CDP"),
        }
    }

    async fn at(endpoint: Url, wanted: Capabilities, firefox: Option<Arc<Gecko>>) -> Result<Session, String> {
        let is_remote = firefox.is_none();
        let made = spawn_blocking(move || Claim::make(endpoint, wanted, is_remote)).await;
        let (claim, granted) = made.map_err(|fault| fault.to_string())??;
        let said = |name: &str| granted[name].as_str().unwrap_or_default();
        let client = claim.client().await.map_err(|error| described(&*error))?;
        let first_window = client.window().await.map_err(|error| described(&error))?.into();
        let bidi = match granted["webSocketUrl"].as_str() {
            Some(socket) => Bidi::connect(socket).await,
            None => Err("the endpoint offers none".into()),
        };
        let name = said("browserName").to_lowercase();
        let manners = Manners {
            clicks_in_window: ["chrom", "edge", "opera"].iter().any(|family| name.contains(family)),
            is_mac: said("platformName").to_lowercase().starts_with("mac"),
        };
        let version = format!("{name} {}", said("browserVersion"));
        Ok(Session { client, bidi, first_window, version, manners, is_used: false, firefox, _claim: claim })
    }

    pub fn firefox(&self) -> Option<Weak<Gecko>> {
        self.firefox.as_ref().map(Arc::downgrade)
    }

    pub async fn is_answering(&self) -> bool {
        let has_socket = self.bidi.as_ref().map_or(true, Bidi::is_open);
        has_socket && timeout(LONGEST_CHORE, self.client.windows()).await.is_ok_and(|listed| listed.is_ok())
    }

    /// Itself, if all that its last tab left can be removed. Otherwise it ends.
    pub async fn cleaned(self) -> Option<Session> {
        if !self.is_used || timeout(LONGEST_CHORE, self.clean()).await == Ok(Some(())) {
            return Some(self);
        }
        self.end().await;
        None
    }

    async fn clean(&self) -> Option<()> {
        self.bidi.as_ref().ok()?.remove_contexts().await.ok()?;
        self.client.switch_to_window(self.first_window.as_str().try_into().ok()?).await.ok()?;
        self.client.release_actions().await.ok()
    }

    pub async fn end(self) {
        spawn_blocking(move || drop(self)).await.ok();
    }
}
