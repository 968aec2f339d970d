//! Which browser to start, and with what switches. Two equal recipes can be served by one browser.

use std::path::PathBuf;

use super::BrowserError;
use crate::config::Settings;

/// These start and load pages several times faster than the full browser, and have no windows.
const SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];
const FULL_BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome-stable", "google-chrome"];

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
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

#[derive(Clone, PartialEq, Eq)]
pub struct Recipe {
    pub(super) executable: PathBuf,
    pub(super) args: Vec<String>,
    pub(super) environment: Vec<(&'static str, String)>,
}

impl Recipe {
    /// A visitor's traits are the whole process's, so that workers and frames have them too.
    pub fn new(settings: &Settings) -> Result<Recipe, BrowserError> {
        let visitor = &settings.visitor;
        let mut args: Vec<String> = FLAGS.iter().map(|&flag| flag.into()).collect();
        let mut environment = Vec::new();
        if !visitor.headed {
            args.extend(["--headless", "--hide-scrollbars"].map(String::from));
        }
        args.extend((!is_sandboxed()).then(|| "--no-sandbox".into()));
        args.extend((!settings.load_media).then(|| "--blink-settings=imagesEnabled=false".into()));
        args.extend(visitor.user_agent.iter().map(|agent| format!("--user-agent={agent}")));
        if let Some(proxy) = &visitor.proxy {
            // Nothing may go round it: not loopback, and not WebRTC.
            args.push(format!("--proxy-server={}", proxy.server));
            args.push("--proxy-bypass-list=<-loopback>".into());
            args.push("--force-webrtc-ip-handling-policy=disable_non_proxied_udp".into());
        }
        if let Some(locale) = &visitor.locale {
            args.extend([format!("--lang={locale}"), format!("--accept-lang={locale}")]);
            environment.push(("LANGUAGE", locale.replace('-', "_")));
        }
        environment.extend(visitor.timezone.clone().map(|zone| ("TZ", zone)));
        args.extend(settings.browser_args.iter().cloned());
        Ok(Recipe { executable: find_executable(settings)?, args, environment })
    }
}

pub fn find_executable(settings: &Settings) -> Result<PathBuf, BrowserError> {
    let find = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
    match &settings.browser {
        Some(named) => which::which(named).map_err(|_| BrowserError::NotExecutable(named.clone())),
        None if settings.visitor.headed => find(&FULL_BROWSERS).ok_or(BrowserError::NoWindows),
        None => find(&SHELLS).or_else(|| find(&FULL_BROWSERS)).ok_or(BrowserError::NotInstalled),
    }
}

/// Chromium will not start as root with its sandbox on.
pub fn is_sandboxed() -> bool {
    !rustix::process::geteuid().is_root()
}
