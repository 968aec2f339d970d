//! Which browser to use, and how it is set up. Two equal recipes can be served by one browser.

use super::{BrowserError, Source};
use crate::config::Settings;

const FLAGS: &[&str] = &[
    "--no-first-run",
    "--no-default-browser-check",
    // No traffic but the site's.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--password-store=basic",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--mute-audio",
    "--disable-smooth-scrolling",
    // Every tab runs at full speed, and takes input before its first frame is drawn.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--allow-pre-commit-input",
    // We never go back, and keeping pages for that costs a new frame or process at each navigation.
    "--disable-back-forward-cache",
    "--disable-features=BackForwardCache,RenderDocument,PaintHolding,Translate,MediaRouter,OptimizationHints,DeferRendererTasksAfterInput",
];

/// Among the user's switches, what begins a preference of Firefox's.
const PREFERENCE: &str = "--setpref=";

/// A visitor's traits are the whole browser's, so that workers and frames have them too.
#[derive(Clone, PartialEq, Eq)]
pub struct Recipe {
    pub(super) source: Source,
    pub(super) is_headed: bool,
    pub(super) loads_media: bool,
    pub(super) proxy: Option<String>,
    pub(super) locale: Option<String>,
    pub(super) timezone: Option<String>,
    pub(super) user_agent: Option<String>,
    /// The user's own.
    pub(super) switches: Vec<String>,
    /// The user's own, by name.
    pub(super) preferences: Vec<(String, String)>,
}

impl Recipe {
    /// Refuses what the browser could not do, rather than search without it.
    pub fn new(settings: &Settings) -> Result<Recipe, BrowserError> {
        let (source, visitor) = (Source::find(settings)?, settings.visitor.clone());
        if let Some(lack) = source.lack(settings) {
            return Err(BrowserError::Unsupported(lack));
        }
        let (preferences, switches): (Vec<_>, _) =
            settings.browser_args.iter().cloned().partition(|arg| arg.starts_with(PREFERENCE));
        let preference = |arg: &String| {
            let (name, value) = arg[PREFERENCE.len()..].split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        };
        let malformed =
            BrowserError::Unsupported("write a preference in ACTIONDEX_BROWSER_ARGS as --setpref=NAME=VALUE");
        Ok(Recipe {
            source,
            is_headed: visitor.headed,
            loads_media: settings.load_media,
            proxy: visitor.proxy.map(|proxy| proxy.server),
            locale: visitor.locale,
            timezone: visitor.timezone,
            user_agent: visitor.user_agent,
            switches,
            preferences: preferences.iter().map(preference).collect::<Option<_>>().ok_or(malformed)?,
        })
    }

    pub(super) fn chromium_switches(&self) -> Vec<String> {
        let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
        if !self.is_headed {
            args.extend(["--headless", "--hide-scrollbars"].map(String::from));
        }
        args.extend((self.source.is_local() && !is_sandboxed()).then(|| "--no-sandbox".into()));
        args.extend((!self.loads_media).then(|| "--blink-settings=imagesEnabled=false".into()));
        args.extend(self.user_agent.iter().map(|agent| format!("--user-agent={agent}")));
        if let Some(proxy) = &self.proxy {
            // Nothing may go round it: not loopback, and not WebRTC.
            args.push(format!("--proxy-server={proxy}"));
            args.push("--proxy-bypass-list=<-loopback>".into());
            args.push("--force-webrtc-ip-handling-policy=disable_non_proxied_udp".into());
        }
        if let Some(locale) = &self.locale {
            args.extend([format!("--lang={locale}"), format!("--accept-lang={locale}")]);
        }
        args.extend(self.switches.iter().cloned());
        args
    }

    pub(super) fn chromium_environment(&self) -> impl Iterator<Item = (&'static str, String)> {
        let language = self.locale.iter().map(|locale| ("LANGUAGE", locale.replace('-', "_")));
        language.chain(self.timezone.clone().map(|zone| ("TZ", zone)))
    }
}

/// Chromium will not start as root with its sandbox on.
pub fn is_sandboxed() -> bool {
    !rustix::process::geteuid().is_root()
}
