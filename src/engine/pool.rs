//! One browser, started when it is first needed and again if it dies, and its idle tabs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::browser::{Browser, BrowserError, Network, Tab, find_executable};
use crate::config::Settings;

pub struct Pool {
    executable: PathBuf,
    settings: Settings,
    browser: tokio::sync::Mutex<Option<Arc<Browser>>>,
    /// Clearing a used tab is three times as fast as making a new one.
    idle: Mutex<Vec<Tab>>,
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Pool, BrowserError> {
        Ok(Pool {
            executable: find_executable(settings)?,
            settings: settings.clone(),
            browser: None.into(),
            idle: Mutex::default(),
        })
    }

    pub async fn browser(&self) -> Result<Arc<Browser>, BrowserError> {
        let mut slot = self.browser.lock().await;
        match slot.take().filter(|browser| browser.is_running()) {
            Some(browser) => Ok(slot.insert(browser).clone()),
            None => Ok(slot.insert(Arc::new(Browser::launch(&self.executable, &self.settings).await?)).clone()),
        }
    }

    pub async fn take(&self, network: Network) -> Result<Tab, BrowserError> {
        let idle = {
            let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            idle.retain(Tab::is_alive);
            idle.pop_if(|tab| tab.network == network)
        };
        match idle {
            Some(tab) => Ok(tab),
            None => self.browser().await?.new_tab(network).await,
        }
    }

    /// Only for a tab whose search went well. Any other may be hung.
    pub fn give_back(&self, tab: Tab) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(tab);
    }

    pub async fn close(&self) {
        if let Some(browser) = self.browser.lock().await.take() {
            browser.close().await;
        }
    }
}
