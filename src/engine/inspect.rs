//! Opens a page only to look at it, for people who want to know why a step was unsure.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;
use url::Url;

use super::pool::Lease;
use super::{Engine, Examined, network_for};
use crate::domain::{Reason, Stop};
use crate::index::{LONGEST_LOAD, Live, Scoring, Witness};
use crate::page::{Call, Whose};

/// How long a page that is followed may be busy before it is looked at anyway.
const LONGEST_BURST: Duration = Duration::from_millis(250);

pub struct Inspection {
    /// From the loaded page to the full index.
    pub elapsed: Duration,
    /// What went besides into tables that a process builds once.
    pub set_up: Duration,
    pub page: Examined,
}

impl Engine {
    pub async fn inspect(&self, page: &Url) -> Result<Inspection, Stop> {
        self.follow(page, false, ControlFlow::Break).await
    }

    /// As [`Engine::inspect`], with a screenshot in the page's snapshot.
    pub async fn portray(&self, page: &Url) -> Result<Inspection, Stop> {
        self.follow(page, true, ControlFlow::Break).await
    }

    /// Inspects a page once it has loaded, and again after each change, until `each` has had enough.
    pub async fn follow<T>(
        &self,
        page: &Url,
        wants_screenshot: bool,
        mut each: impl FnMut(Inspection) -> ControlFlow<T>,
    ) -> Result<T, Stop> {
        let (scoring, witness) = (self.prepare().await?, Witness::new(false, false));
        let tab = self.within_deadline(page, self.load(page)).await?;
        let mut started = Instant::now();
        let start = async { Ok(Live::start(&tab, &self.reader, (&scoring, &witness), None, Vec::new()).await?) };
        let mut live = self.within_deadline(page, start).await?;
        loop {
            let inspection = self.inspection(&mut live, &scoring, started, wants_screenshot);
            if let ControlFlow::Break(enough) = each(self.within_deadline(page, inspection).await?) {
                return Ok(enough);
            }
            let look = live.view().look;
            while live.view().look == look {
                live.await_change(LONGEST_LOAD).await?;
            }
            let rest = Call::Settle { whose: Whose::Recent, hurry: false, limit: LONGEST_BURST.as_millis() };
            live.refresh(Some(rest)).await?;
            started = Instant::now();
        }
    }

    async fn within_deadline<T>(&self, page: &Url, work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
        let late = |_| Stop::new(Reason::Timeout, format!("{page} did not load within {:?}", self.settings.deadline));
        tokio::time::timeout(self.settings.deadline, work).await.map_err(late)?
    }

    async fn load(&self, page: &Url) -> Result<Lease, Stop> {
        let tab = self.pool.take(network_for(page)).await?;
        tab.open(page).await?;
        // A form may be drawn after the page has loaded.
        let limit = LONGEST_LOAD.as_millis();
        let waits = [Call::Loaded(limit), Call::Settle { whose: Whose::Recent, hurry: false, limit }];
        tab.call::<IgnoredAny>(&tab.top().await?, &waits).await.ok();
        Ok(tab)
    }

    async fn inspection(
        &self,
        live: &mut Live<'_>,
        scoring: &Scoring,
        started: Instant,
        wants_screenshot: bool,
    ) -> Result<Inspection, Stop> {
        let (view, set_up) = (live.view(), std::mem::take(&mut live.set_up));
        let (index, elapsed) = (view.index(), started.elapsed().saturating_sub(set_up));
        scoring.check()?;
        let mut snapshot = view.portrait(live.tab, wants_screenshot).await;
        snapshot.pins = self.settings.site.pins.clone();
        Ok(Inspection { elapsed, set_up, page: Examined::new(snapshot, index.clone(), self.examiner.lexicons.clone()) })
    }
}
