//! The hot cache: where each label was last found on a site. It only says where to look first; what is there is scored
//! again like anything else, so losing the cache or finding it stale costs time and nothing more.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use lru::LruCache;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Live;
use crate::browser::BrowserError;
use crate::config::Shelf;

const LOCATORS_PER_LABEL: NonZeroUsize = NonZeroUsize::new(5).unwrap();
/// After this many searches at its own pace, a site is hurried again: it may have changed, or have failed by chance.
const PATIENT_SEARCHES: u32 = 20;

/// What is remembered of one site and flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SiteMemory {
    /// For each label, the newest first.
    labels: BTreeMap<String, Vec<Locator>>,
    /// Set once a search failed with its timers hurried and then passed without.
    pub needs_patience: bool,
    #[serde(default)]
    patient_searches: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Locator {
    selector: String,
    confidence: f32,
}

impl SiteMemory {
    pub fn empty(needs_patience: bool) -> SiteMemory {
        SiteMemory { needs_patience, ..SiteMemory::default() }
    }

    pub fn after_success(self) -> SiteMemory {
        let patient_searches = (self.patient_searches + u32::from(self.needs_patience)) % PATIENT_SEARCHES;
        SiteMemory { needs_patience: patient_searches > 0, patient_searches, ..self }
    }

    pub fn locators(&self) -> Vec<String> {
        self.labels.values().flatten().map(|locator| locator.selector.clone()).collect()
    }

    /// If each label's clear winner is where it was, and about as sure as it was, this memory brought up to date.
    pub fn hit(&self, live: &Live<'_>) -> Option<SiteMemory> {
        let view = live.view();
        let margin = view.lexicon.weights.tiers.margin;
        let found = self.labels.iter().map(|(label, locators)| {
            let best = view.index().choose(label).clear()?;
            let is_it = |each: &&Locator| {
                live.located(&each.selector) == Some(best.control.node) && best.confidence > each.confidence - margin
            };
            Some((label.clone(), locators.iter().find(is_it)?.clone()))
        });
        found.collect::<Option<Vec<_>>>().filter(|found| !found.is_empty()).map(|found| self.with(found))
    }

    /// This memory with where the labels are now. Labels that the page no longer has are forgotten.
    pub async fn updated(&self, live: &Live<'_>, labels: &[String]) -> Result<SiteMemory, BrowserError> {
        let view = live.view();
        let winners: Vec<_> =
            labels.iter().filter_map(|label| Some((label, view.index().choose(label).clear()?))).collect();
        let selectors = live.selectors(&winners.iter().map(|(_, best)| best.control.node).collect::<Vec<_>>()).await?;
        Ok(self.with(winners.into_iter().filter_map(|(label, best)| {
            Some((
                label.clone(),
                Locator { selector: selectors.get(&best.control.node)?.clone(), confidence: best.confidence },
            ))
        })))
    }

    fn with(&self, newest: impl IntoIterator<Item = (String, Locator)>) -> SiteMemory {
        let labels = newest.into_iter().map(|(label, locator)| {
            let mut recent = LruCache::new(LOCATORS_PER_LABEL);
            for each in self.labels.get(&label).into_iter().flatten().rev().chain([&locator]) {
                recent.put(each.selector.clone(), each.confidence);
            }
            (
                label,
                recent
                    .iter()
                    .map(|(selector, &confidence)| Locator { selector: selector.clone(), confidence })
                    .collect(),
            )
        });
        SiteMemory { labels: labels.collect(), ..*self }
    }
}

/// Every site's memory, a file each in the state folder.
pub struct Sites(Shelf<SiteMemory>);

impl Sites {
    pub fn new(home: &Path) -> Sites {
        Sites(Shelf::new(home.join("hot")))
    }

    fn name(site: &Url, flow: &str) -> String {
        format!("{} {} {flow}", site.host_str().unwrap_or("file"), site.port_or_known_default().unwrap_or_default())
    }

    pub fn recall(&self, site: &Url, flow: &str) -> SiteMemory {
        self.0.change(&Sites::name(site, flow), |memory| memory.clone()).0
    }

    pub fn keep(&self, site: &Url, flow: &str, memory: &SiteMemory) -> std::io::Result<()> {
        self.0.change(&Sites::name(site, flow), |kept| kept.clone_from(memory)).1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patience_wears_off() {
        let stored: SiteMemory = serde_json::from_str(r#"{"labels": {}, "needs_patience": true}"#).unwrap();
        let memories = std::iter::successors(Some(stored), |memory| Some(memory.with([]).after_success()));
        assert_eq!(memories.take(100).filter(|memory| memory.needs_patience).count(), PATIENT_SEARCHES as usize);
    }

    #[test]
    fn keeps_the_last_five_locators_of_a_label_across_runs() {
        let (home, site) = (tempfile::tempdir().unwrap(), Url::parse("https://skylark.example/").unwrap());
        for selector in ["#a", "#b", "#c", "#d", "#a", "#e", "#f"] {
            let sites = Sites::new(home.path());
            let newest = [("from".to_owned(), Locator { selector: selector.into(), confidence: 0.9 })];
            sites.keep(&site, "flight-search", &sites.recall(&site, "flight-search").with(newest)).unwrap();
        }
        assert_eq!(Sites::new(home.path()).recall(&site, "flight-search").locators(), ["#f", "#e", "#a", "#d", "#c"]);
    }
}
