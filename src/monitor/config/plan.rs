//! What a watch file costs, and whether its sites' budgets allow for that.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::{Config, Expansion, Limits};

#[derive(Serialize)]
pub struct Plan {
    pub watches: Vec<WatchPlan>,
    pub sites: Vec<SitePlan>,
}

#[derive(Serialize)]
pub struct WatchPlan {
    pub name: String,
    pub site: String,
    pub schedule: String,
    pub per_hour: f64,
    /// The parameters of each.
    pub searches: Vec<Value>,
}

#[derive(Serialize)]
pub struct SitePlan {
    pub name: String,
    /// One that several watches share counts once.
    pub searches: usize,
    pub per_hour: f64,
    /// By the tightest of its limits. None if it has none.
    pub allowed_per_hour: Option<f64>,
    pub limited_by: Option<&'static str>,
    pub fits: bool,
}

impl Limits {
    fn tightest(&self) -> Option<(f64, &'static str)> {
        let limits = [
            self.per_hour.map(|count| (f64::from(count), "per_hour")),
            self.per_day.map(|count| (f64::from(count) / 24.0, "per_day")),
            (!self.gap.is_zero()).then(|| (3600.0 / self.gap.as_secs_f64(), "gap")),
        ];
        limits.into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

impl Plan {
    pub fn new(config: &Config, expansion: &Expansion) -> Plan {
        let watches = config.watches.iter().zip(&expansion.searches).map(|(watch, searches)| WatchPlan {
            name: watch.name.clone(),
            site: watch.site.name.clone(),
            schedule: watch.cadence.to_string(),
            per_hour: searches.len() as f64 * 3600.0 / watch.cadence.usual.as_secs_f64(),
            searches: searches.iter().map(|search| search.params.parse().unwrap_or_default()).collect(),
        });
        Plan { watches: watches.collect(), sites: Plan::of_sites(config, expansion) }
    }

    pub fn of_sites(config: &Config, expansion: &Expansion) -> Vec<SitePlan> {
        // For each site, each search with each of its cron patterns, and the pace of that or of its fastest interval.
        let patterns: Vec<_> =
            config.watches.iter().map(|watch| watch.cadence.is_cron().then(|| watch.cadence.to_string())).collect();
        let mut paces = HashMap::<&str, Vec<(&str, &Option<String>, f64)>>::new();
        for ((watch, searches), pattern) in config.watches.iter().zip(&expansion.searches).zip(&patterns) {
            let pace = 3600.0 / watch.cadence.usual.as_secs_f64();
            paces.entry(&watch.site.name).or_default().extend(searches.iter().map(|own| (&*own.key, pattern, pace)));
        }
        let sites = config.sites.values().map(|site| {
            let mut own = paces.remove(site.name.as_str()).unwrap_or_default();
            own.sort_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(b.2.total_cmp(&a.2)));
            own.dedup_by_key(|&mut (key, pattern, _)| (key, pattern));
            let per_hour = (own.iter().map(|(.., pace)| pace).sum::<f64>() * 100.0).round().abs() / 100.0;
            own.dedup_by_key(|&mut (key, ..)| key);
            let (allowed_per_hour, limited_by) = site.limits.tightest().unzip();
            let fits = allowed_per_hour.is_none_or(|allowed| per_hour <= allowed);
            SitePlan { name: site.name.clone(), searches: own.len(), per_hour, allowed_per_hour, limited_by, fits }
        });
        sites.collect()
    }
}

impl SitePlan {
    pub fn complaint(&self) -> Option<String> {
        let (allowed, limit) = self.allowed_per_hour.zip(self.limited_by).filter(|_| !self.fits)?;
        Some(format!(
            "the watches of {} need {:.1} searches an hour, and its `{limit}` allows {allowed:.1}, so each will be checked \
             less often than asked; lengthen `every`, shorten the lists, or change `{limit}`",
            self.name, self.per_hour
        ))
    }
}
