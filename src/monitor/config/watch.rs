//! A watch: what to search, how often, and when to say so.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rust_decimal::Decimal;

use super::cadence::Cadence;
use super::matrix::Matrix;
use super::{Context, Fall, Site, file, require};
use crate::domain::money::Currency;
use crate::domain::{Basis, Flow};
use crate::monitor::search::Wanted;

const FURTHER_DROP: Fall = Fall::Percent(Decimal::from_parts(3, 0, 0, false, 0));
/// Times `below`.
const REARM_ABOVE: Decimal = Decimal::from_parts(105, 0, 0, false, 2);
const MISSES_UNTIL_STALE: u32 = 3;
const SOONEST_STALE: Duration = Duration::from_secs(300);
const DIGEST: Duration = Duration::from_secs(300);

pub struct Watch {
    pub name: String,
    pub site: Arc<Site>,
    pub flow: Arc<Flow>,
    pub cadence: Cadence,
    pub(super) matrix: Matrix,
    pub wanted: Arc<Wanted>,
    pub rule: Rule,
    pub notify: Vec<String>,
    pub stale_after: Duration,
    /// Whether it is to be told of stale data even when its site's trouble has been reported.
    pub minds_staleness: bool,
    /// How long an alert may wait for the rest of its round.
    pub digest: Duration,
}

#[derive(Debug)]
pub struct Rule {
    pub currency: Option<Currency>,
    pub basis: Option<Basis>,
    pub below: Option<Decimal>,
    pub rearm_above: Option<Decimal>,
    pub further_drop: Fall,
    pub drop: Option<Fall>,
    pub new_low: bool,
}

impl Watch {
    pub(super) fn new(
        written: file::Watch,
        sites: &BTreeMap<String, Arc<Site>>,
        context: &Context<'_>,
    ) -> Result<Watch, String> {
        let file::Watch { name, site, flow, every, cron, jitter, params, filter, alert } = written;
        let site =
            sites.get(&site.0).ok_or_else(|| format!("there is no [site.{}]; add it, or correct `site`", site.0))?;
        let flow = site.flows[flow.trim()].clone();
        let jitter = jitter.map(|jitter| jitter.0);
        let cadence = match (every, cron) {
            (Some(every), None) => Cadence::every(every.0, jitter)?,
            (None, Some(cron)) => Cadence::cron(&cron, context.timezone.clone(), jitter)?,
            _ => return Err(r#"give either `every` or `cron`, such as every = "30m""#.into()),
        };
        Ok(Watch {
            name: name.0,
            matrix: Matrix::new(&flow, &params)?,
            wanted: filter.into(),
            rule: Rule::new(&alert, site.settings.currency)?,
            minds_staleness: alert.stale_after.is_some(),
            stale_after: alert
                .stale_after
                .map_or((cadence.longest * MISSES_UNTIL_STALE).max(SOONEST_STALE), |own| own.0),
            digest: alert.digest.map_or(DIGEST, |digest| digest.0),
            notify: context.channels(alert.notify)?.unwrap_or_else(|| context.channels.keys().cloned().collect()),
            site: site.clone(),
            flow,
            cadence,
        })
    }
}

impl Rule {
    fn new(alert: &file::Alert, usual: Option<Currency>) -> Result<Rule, String> {
        let (below, rearm_above) = (alert.below.map(|own| own.0), alert.rearm_above.map(|own| own.0));
        let has_amounts = below.is_some()
            || [alert.drop, alert.further_drop].iter().any(|fall| matches!(fall, Some(Fall::Amount(_))));
        let currency = alert.currency.map(|code| code.0).or(usual.filter(|_| has_amounts));
        require(
            currency.is_some() || !has_amounts,
            r#"the alert's amounts need a `currency`; a share is written "10%""#,
        )?;
        require(rearm_above.is_none() || below.is_some(), "`rearm_above` goes only with `below`")?;
        require(rearm_above.is_none() || rearm_above >= below, "`rearm_above` is less than `below`; raise it")?;
        Ok(Rule {
            currency,
            basis: alert.basis,
            below,
            rearm_above: rearm_above.or(below.map(|below| below * REARM_ABOVE)),
            further_drop: alert.further_drop.unwrap_or(FURTHER_DROP),
            drop: alert.drop,
            new_low: alert.new_low,
        })
    }

    pub fn is_about_prices(&self) -> bool {
        self.below.is_some() || self.drop.is_some() || self.new_low
    }
}
