//! A page's whole index, for people who want to know why a step was unsure.

use std::collections::BTreeMap;
use std::time::Instant;

use actiondex_snapshot::{Doubt, Evidence, Reach, Tier};
use serde::Serialize;
use serde::de::IgnoredAny;
use url::Url;

use super::{Engine, network_for};
use crate::domain::{Reason, Stop, rounded};
use crate::index::{LONGEST_LOAD, Live};
use crate::page::{Call, Whose};

#[derive(Debug, Serialize)]
pub struct Inspection {
    /// From the loaded page to the full index.
    pub elapsed_ms: f64,
    /// Best first.
    pub labels: BTreeMap<String, Vec<Ranked>>,
}

#[derive(Debug, Serialize)]
pub struct Ranked {
    pub selector: String,
    pub confidence: f64,
    pub tier: Tier,
    pub text: f64,
    pub position: f64,
    pub interactability: f64,
    /// The control, in a few words.
    pub control: String,
    pub reach: Reach,
    pub evidence: Evidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

/// How many of a label's candidates are listed.
const MOST_CANDIDATES: usize = 10;

impl Engine {
    pub async fn inspect(&self, page: &Url) -> Result<Inspection, Stop> {
        let late = |_| Stop::new(Reason::Timeout, format!("{page} did not load within {:?}", self.settings.deadline));
        tokio::time::timeout(self.settings.deadline, self.index_of(page)).await.map_err(late)?
    }

    async fn index_of(&self, page: &Url) -> Result<Inspection, Stop> {
        let tab = self.pool.take(network_for(page)).await?;
        tab.open(page).await?;
        // A form may be drawn after the page has loaded.
        let limit = LONGEST_LOAD.as_millis();
        let waits = [Call::Loaded(limit), Call::Settle { whose: Whose::Recent, hurry: false, limit }];
        tab.call::<IgnoredAny>(&tab.top().await?, &waits).await.ok();
        let started = Instant::now();
        let live = Live::start(&tab, &self.reader, None, Vec::new()).await?;
        let view = live.view();
        let (index, spent) = (view.index(), started.elapsed());

        let listed = || index.labels.iter().map(|(label, all)| (label, &all[..all.len().min(MOST_CANDIDATES)]));
        let nodes: Vec<_> = listed().flat_map(|(_, all)| all).map(|each| each.control.node).collect();
        let selectors = live.selectors(&nodes).await?;
        let ranked = |each: &actiondex_snapshot::Candidate| {
            Some(Ranked {
                selector: selectors.get(&each.control.node)?.clone(),
                confidence: rounded(each.confidence),
                tier: each.tier,
                text: rounded(each.text),
                position: rounded(each.position),
                interactability: rounded(each.interactability),
                control: view.describe(each.control.node),
                reach: each.control.reach,
                evidence: each.evidence.clone(),
                doubt: each.doubt,
            })
        };
        let labels = listed().map(|(label, all)| (label.clone(), all.iter().filter_map(ranked).collect())).collect();
        Ok(Inspection { elapsed_ms: spent.as_micros() as f64 / 1000.0, labels })
    }
}
