//! The back end for Chromium's DevTools protocol: a browser that we launch, or a person's that we attach to.

mod attach;
mod events;
mod input;
mod launch;
mod requests;
mod tab;
mod watchdog;

use std::path::Path;

use chromiumoxide_cdp::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide_cdp::cdp::browser_protocol::target::{CreateTargetParams, SetAutoAttachParams};
use url::Url;

pub use tab::Tab;

use super::connection::{Connection, ROOT};
use super::process::kill_group;
use super::{BrowserError, Network, Recipe, Session};
use crate::config::Settings;
use attach::Guest;
use launch::Process;
use requests::Policy;

pub struct Chromium {
    pub version: String,
    connection: Connection,
    hold: Hold,
}

enum Hold {
    Launched(Process),
    Attached(Guest),
}

/// Makes new windows wait for our scripts, and returns the browser's version.
async fn greet(connection: &Connection) -> Result<String, BrowserError> {
    connection.post(ROOT, events::auto_attach("page"));
    let product = connection.send(ROOT, GetVersionParams {}).await?.product;
    Ok(product.rsplit('/').next().unwrap_or_default().to_owned())
}

impl Chromium {
    pub async fn launch(executable: &Path, recipe: &Recipe, settings: &Settings) -> Result<Chromium, BrowserError> {
        let (process, connection, version) = Process::launch(executable, recipe, &settings.home).await?;
        let id = process.id;
        watchdog::watch_browser(connection.clone(), watchdog::patience(settings.deadline), move || kill_group(id));
        Ok(Chromium { version, connection, hold: Hold::Launched(process) })
    }

    pub async fn attach(address: &Url, settings: &Settings) -> Result<Chromium, BrowserError> {
        let (guest, version) = Guest::attach(address).await?;
        let (connection, exit) = (guest.connection.clone(), guest.exit.clone());
        watchdog::watch_browser(connection.clone(), watchdog::patience(settings.deadline), move || exit.notify_one());
        Ok(Chromium { version, connection, hold: Hold::Attached(guest) })
    }

    pub fn process(&self) -> Option<u32> {
        if let Hold::Launched(process) = &self.hold { process.id } else { None }
    }

    pub fn is_running(&self) -> bool {
        !self.connection.is_closed()
    }

    pub async fn new_tab(&self, network: Network, settings: &Settings) -> Result<Tab, BrowserError> {
        let policy = Policy {
            network,
            load_media: settings.load_media,
            watched: settings.site.feed.as_ref().map(|feed| feed.response.clone()),
            locale: settings.visitor.locale.clone(),
            hosts: settings.hosts.clone(),
            proxy_login: settings.visitor.proxy.as_ref().and_then(|proxy| proxy.login.clone()),
        };
        let tab = match &self.hold {
            Hold::Launched(_) => Tab::create(self.connection.clone(), policy).await?,
            Hold::Attached(guest) => Tab::borrow(guest, policy).await?,
        };
        watchdog::watch_tab(self.connection.clone(), tab.writer.clone(), watchdog::patience(settings.deadline));
        Ok(tab)
    }

    pub async fn show(&self, page: &Url) -> Result<(), BrowserError> {
        self.connection
            .send(ROOT, SetAutoAttachParams { flatten: Some(true), ..SetAutoAttachParams::new(false, false) })
            .await?;
        self.connection.send(ROOT, CreateTargetParams::new(page.as_str())).await.map(drop)
    }

    pub async fn session(&self) -> Result<Session, BrowserError> {
        tab::session_of(&self.connection, None).await
    }

    pub async fn close(&self) {
        match &self.hold {
            Hold::Launched(process) => process.close(&self.connection).await,
            Hold::Attached(guest) => guest.leave().await,
        }
    }
}
