//! What `ACTIONDEX_BROWSER` names, and what each kind of browser cannot do.

use std::fmt;
use std::path::{Path, PathBuf};

use url::{Host, Url};

use super::BrowserError;
use crate::config::Settings;

/// These start and load pages several times faster than the full browser, and have no windows.
const SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];
const FULL_BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome"];

#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    Chromium(PathBuf),
    Firefox {
        executable: PathBuf,
        driver: PathBuf,
    },
    /// A running Chromium, by its debugging port or socket.
    Attached(Url),
    /// A WebDriver endpoint. Its query holds capabilities.
    Remote(Url),
}

impl Source {
    pub fn find(settings: &Settings) -> Result<Source, BrowserError> {
        let find = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
        let executable = match &settings.browser {
            Some(named) if let Some(address) = Source::address(named) => return address,
            Some(named) => which::which(named).map_err(|_| BrowserError::NotExecutable(named.clone()))?,
            None if settings.visitor.headed => find(&FULL_BROWSERS).ok_or(BrowserError::NoWindows)?,
            None => find(&SHELLS).or_else(|| find(&FULL_BROWSERS)).ok_or(BrowserError::NotInstalled)?,
        };
        if !is_firefox(&executable) {
            return Ok(Source::Chromium(executable));
        }
        Ok(Source::Firefox { executable, driver: find(&["geckodriver"]).ok_or(BrowserError::NoGeckodriver)? })
    }

    /// Whether searches run in a person's own session.
    pub fn is_attached(settings: &Settings) -> bool {
        matches!(settings.browser.as_deref().and_then(Source::address), Some(Ok(Source::Attached(_))))
    }

    /// None for a path.
    fn address(named: &Path) -> Option<Result<Source, BrowserError>> {
        let text = named.to_str().filter(|text| text.contains("://"))?.trim();
        let (is_webdriver, text) = text.strip_prefix("webdriver+").map_or((false, text), |rest| (true, rest));
        let bad = |advice| Err(BrowserError::BadAddress(advice));
        Some(match Url::parse(text).as_ref().map(|url| (url.scheme(), url.clone())) {
            Ok(("http" | "https", url)) if is_webdriver && url.authority().contains('%') => {
                bad("its user and password can have only letters, digits and - _ . ~")
            }
            Ok(("http" | "https", url)) if is_webdriver => Ok(Source::Remote(url)),
            Ok((_, url)) if url.path().starts_with("/devtools/page/") => {
                bad("it is one tab's; give the browser's, as http://HOST:PORT")
            }
            Ok(("http" | "ws" | "wss", url)) if !is_webdriver => Ok(Source::Attached(url)),
            _ => bad("write http://HOST:PORT or ws://… for a running Chromium, or webdriver+http://HOST:PORT"),
        })
    }

    /// Whether the browser runs on this machine.
    pub(super) fn is_local(&self) -> bool {
        let (Source::Attached(address) | Source::Remote(address)) = self else { return true };
        match address.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    /// What the settings ask for and this browser cannot give.
    pub(super) fn lack(&self, settings: &Settings) -> Option<&'static str> {
        let visitor = &settings.visitor;
        let has_traits = visitor.proxy.is_some()
            || visitor.locale.is_some()
            || visitor.timezone.is_some()
            || visitor.user_agent.is_some();
        match self {
            Source::Chromium(_) => None,
            Source::Attached(_) => has_traits.then_some(
                "an attached browser keeps its own proxy, locale, time zone and user agent; set them there, or unset ACTIONDEX_BROWSER",
            ),
            _ if settings.hosts.is_some() => Some("a page cannot be kept to the allowed hosts over WebDriver; use Chromium"),
            _ if settings.site.feed.is_some() => Some("a site file's [feed] cannot be read over WebDriver; use Chromium, or remove it"),
            _ if visitor.proxy.as_ref().is_some_and(|proxy| proxy.login.is_some() || proxy.server.starts_with("https")) => {
                Some("WebDriver takes only an http:// or socks5:// proxy with no password; use Chromium")
            }
            _ => None,
        }
    }
}

/// A package may name it `firefox-esr`, or link to it from a name such as `x-www-browser`.
fn is_firefox(executable: &Path) -> bool {
    let is_named =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("firefox"));
    is_named(executable) || executable.canonicalize().is_ok_and(|real| is_named(&real))
}

/// An address may hold a password or a token, so only its origin is shown.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Chromium(executable) => write!(f, "{}", executable.display()),
            Source::Firefox { executable, driver } => {
                write!(f, "{}, through {}", executable.display(), driver.display())
            }
            Source::Attached(address) => write!(f, "attached to {}", address.origin().ascii_serialization()),
            Source::Remote(address) => write!(f, "WebDriver at {}", address.origin().ascii_serialization()),
        }
    }
}
