//! What only a compiler or a browser can check of a site file: its scorer module and its pins.

use super::Engine;
use crate::browser::{BrowserError, Network};
use crate::domain::{Reason, Stop};
use crate::index::Scoring;
use crate::page::Call;

impl Engine {
    /// Starts the browser unless it is running, and returns what its user should know of it.
    pub async fn browser_warning(&self) -> Result<Option<String>, BrowserError> {
        Ok(self.pool.browser().await?.warning())
    }

    /// Compiles the site's scorer and checks its pins. Every run does so too, at no cost after the first.
    pub async fn check_site(&self) -> Result<(), Stop> {
        self.prepare().await.map(drop)
    }

    /// The scorer for one run.
    pub(super) async fn prepare(&self) -> Result<Scoring, Stop> {
        if !self.settings.site.pins.is_empty() {
            self.has_valid_pins.get_or_try_init(|| self.check_pins()).await?;
        }
        if self.settings.site.scorer.is_none() {
            return Ok(Scoring::default());
        }
        let examiner = self.examiner.clone();
        let compiled = tokio::task::spawn_blocking(move || examiner.module()).await;
        compiled.map_err(|fault| Stop::new(Reason::Internal, fault.to_string()))?.map(Scoring::new)
    }

    async fn check_pins(&self) -> Result<(), Stop> {
        let site = &self.settings.site;
        let calls: Vec<_> = site.pins.values().map(|selector| Call::IsSelector(selector)).collect();
        let ask = async {
            let tab = self.pool.take(Network::Offline).await?;
            tab.call::<Vec<bool>>(&tab.top().await?, &calls).await
        };
        let late = |_| Stop::new(Reason::Browser, "the browser does not answer");
        let verdicts = tokio::time::timeout(self.settings.deadline, ask).await.map_err(late)??;
        let Some(((name, selector), _)) = site.pins.iter().zip(verdicts).find(|(_, is_valid)| !is_valid) else {
            return Ok(());
        };
        let hint = if selector.contains(">>>") { "; give only the part after the last >>>" } else { "" };
        let message = format!("the pin for {name}, {selector:?}, is not a CSS selector{hint}");
        Err(Stop::new(Reason::BadInput, site.source.error_at(&["pins", name], message).to_string()))
    }
}
