//! A browser of any kind, from its start to its end.

use url::Url;

use super::cdp::Chromium;
use super::tab::Back;
use super::webdriver::Driver;
use super::{BrowserError, Network, Recipe, Session, Source, Tab};
use crate::config::Settings;

pub const TESTED_VERSION: &str = include_str!("../../chromium.lock").trim_ascii();

pub struct Browser {
    /// Over WebDriver, with the browser's name.
    pub version: String,
    kind: Kind,
    source: Source,
}

enum Kind {
    Cdp(Chromium),
    WebDriver(Driver),
}

impl Browser {
    pub async fn launch(recipe: &Recipe, settings: &Settings) -> Result<Browser, BrowserError> {
        let kind = match &recipe.source {
            Source::Chromium(executable) => Kind::Cdp(Chromium::launch(executable, recipe, settings).await?),
            Source::Attached(address) => Kind::Cdp(Chromium::attach(address, settings).await?),
            Source::Firefox { .. } | Source::Remote(_) => Kind::WebDriver(Driver::start(recipe, &settings.home).await?),
        };
        let (Kind::Cdp(Chromium { version, .. }) | Kind::WebDriver(Driver { version, .. })) = &kind;
        Ok(Browser { version: version.clone(), kind, source: recipe.source.clone() })
    }

    /// What its user should know before trusting it.
    pub fn warning(&self) -> Option<String> {
        let version = &self.version;
        match &self.kind {
            Kind::Cdp(_) => (version != TESTED_VERSION)
                .then(|| format!("this is Chromium {version}, and actiondex was tested with {TESTED_VERSION}")),
            Kind::WebDriver(driver) => driver.lack_of_bidi.as_ref().map(|cause| {
                format!("{version} is driven without WebDriver BiDi ({cause}), so searches are slow, and offers that come late with no sign of loading can be missed")
            }),
        }
    }

    pub fn is_running(&self) -> bool {
        match &self.kind {
            Kind::Cdp(chromium) => chromium.is_running(),
            // A session that has died is replaced by itself.
            Kind::WebDriver(_) => true,
        }
    }

    /// Those that we started.
    pub(super) fn processes(&self) -> Vec<u32> {
        match &self.kind {
            Kind::Cdp(chromium) => chromium.process().into_iter().collect(),
            Kind::WebDriver(driver) => driver.processes(),
        }
    }

    /// A tab with cookies, storage and cache of its own, unless the browser is a person's.
    pub async fn new_tab(&self, network: Network, settings: &Settings) -> Result<Tab, BrowserError> {
        let back = match &self.kind {
            Kind::Cdp(chromium) => Back::Cdp(chromium.new_tab(network, settings).await?),
            Kind::WebDriver(driver) => Back::WebDriver(driver.new_tab(network).await?.into()),
        };
        let state = match &back {
            Back::Cdp(tab) => tab.writer.clone(),
            Back::WebDriver(tab) => tab.state.clone(),
        };
        Ok(Tab { network, back, state, is_local: self.source.is_local() })
    }

    /// Opens a window for a person to use, with none of our scripts in it.
    pub async fn show(&self, page: &Url) -> Result<(), BrowserError> {
        self.own_chromium()?.show(page).await
    }

    /// The cookies of the windows that were shown.
    pub async fn session(&self) -> Result<Session, BrowserError> {
        self.own_chromium()?.session().await
    }

    fn own_chromium(&self) -> Result<&Chromium, BrowserError> {
        match (&self.kind, &self.source) {
            (Kind::Cdp(chromium), Source::Chromium(_)) => Ok(chromium),
            _ => Err(BrowserError::NotOwnChromium),
        }
    }

    /// Ends what we started. A person's browser stays open.
    pub async fn close(&self) {
        match &self.kind {
            Kind::Cdp(chromium) => chromium.close().await,
            Kind::WebDriver(driver) => driver.close().await,
        }
    }
}
