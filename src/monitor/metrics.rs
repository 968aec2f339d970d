//! The daemon's figures, for Prometheus.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::store::Status;
use super::{Check, Health};
use crate::trace::name as name_of;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    checks: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
    deliveries: Family<Labels, Counter>,
    searches: Family<Labels, Gauge>,
}

fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.replace('\\', r"\\").replace('"', r#"\""#))
}

impl Metrics {
    pub fn new() -> Metrics {
        Metrics {
            checks: Family::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.125, 2.0, 10))),
            deliveries: Family::default(),
            searches: Family::default(),
        }
    }

    pub fn count_check(&self, site: &str, check: &Check) {
        self.checks.get_or_create(&vec![label("site", site), ("status", name_of(check.result.status))]).inc();
        self.seconds.get_or_create(&vec![label("site", site)]).observe(f64::from(check.result.elapsed_ms) / 1000.0);
    }

    pub fn count_delivery(&self, channel: &str, has_arrived: bool) {
        let result = if has_arrived { "delivered" } else { "failed" };
        self.deliveries.get_or_create(&vec![label("channel", channel), label("result", result)]).inc();
    }

    pub fn set_load(&self, scheduled: usize, running: usize, queued: usize) {
        for (state, count) in [("scheduled", scheduled), ("running", running), ("queued", queued)] {
            self.searches.get_or_create(&vec![label("state", state)]).set(count as i64);
        }
    }

    /// In the OpenMetrics text format.
    pub fn text(&self, status: &Status, health: &Health, pending: i64, launches: u64) -> String {
        let gauges = |name: &'static str, values: Vec<(&String, f64)>| {
            let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
            for (subject, value) in values {
                family.get_or_create(&vec![label(name, subject)]).set(value);
            }
            family
        };
        let paused = status.sites.iter().map(|site| (&site.name, f64::from(site.state != "ok")));
        let confidence = status.sites.iter().filter_map(|site| Some((&site.name, site.confidence?)));
        let stale = status.watches.iter().map(|watch| (&watch.name, watch.stale as f64));

        let mut all = Registry::with_prefix("actiondex");
        all.register("checks", "Checks stored", self.checks.clone());
        all.register("check_seconds", "How long checks took", self.seconds.clone());
        all.register("deliveries", "Tries to deliver an alert", self.deliveries.clone());
        all.register("searches", "Searches by state", self.searches.clone());
        all.register("outbox", "Deliveries still to be made", ConstGauge::new(pending));
        all.register("browser_launches", "Browsers started", ConstCounter::new(launches));
        all.register("site_paused", "1 while a site is blocked or down", gauges("site", paused.collect()));
        all.register(
            "site_confidence",
            "Of the least sure step, at the last check",
            gauges("site", confidence.collect()),
        );
        all.register("stale_searches", "Searches whose last answer is too old", gauges("watch", stale.collect()));
        all.register("problems", "Problems that last", ConstGauge::new(health.problems.len() as i64));
        all.register(
            "storage_ok",
            "0 while history cannot be written",
            ConstGauge::new(i64::from(health.is_working())),
        );
        let mut text = String::new();
        encode(&mut text, &all).expect("writing to a string does not fail");
        text
    }
}
