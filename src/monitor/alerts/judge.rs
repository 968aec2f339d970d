//! From one check to the alerts that it calls for, within the transaction that stores it.

use std::time::Duration;

use serde_json::json;

use super::notice::Match;
use super::prices::Verdict;
use super::{Baseline, Kind, Notice};
use crate::domain::Reason;
use crate::monitor::config::Watch;
use crate::monitor::schedule::Breaker;
use crate::monitor::search::Search;
use crate::monitor::store::{Result, Tables};
use crate::monitor::{Check, Moment};

/// One block with a shorter pause than this is not worth a message.
const NOTABLE_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Judge<'j> {
    pub tables: &'j Tables<'j>,
    pub check: &'j Check,
    pub search: &'j Search,
    pub search_id: i64,
    pub now: Moment,
}

impl Judge<'_> {
    /// Returns whether the search should be checked again at once.
    pub fn prices(&self, watch: &Watch, watch_id: i64) -> Result<bool> {
        let (Judge { tables, check, search_id, .. }, rule) = (*self, &watch.rule);
        let (covered, others): (Vec<_>, Vec<_>) =
            check.cheapest(rule.basis).into_iter().partition(|(price, _)| rule.covers(price));
        match others.first().filter(|_| covered.is_empty() && rule.is_about_prices()) {
            Some((price, _)) => {
                let title = format!("{}: prices cannot be compared", watch.name);
                let text = format!(
                    "{} got {price}, which is not in its alert's `currency` and `basis`, so it cannot alert",
                    watch.name
                );
                let facts = json!({"watch": watch.name, "site": self.search.site, "check": check.id, "found": price});
                self.raise(
                    &watch.name,
                    Some(search_id),
                    Notice::new(Kind::Mismatch, facts, title, text),
                    &watch.notify,
                )?;
            }
            None if check.is_answer() => drop(tables.clear(Kind::Mismatch, &watch.name, Some(search_id))?),
            None => {}
        }
        let mut is_doubted = false;
        for (price, offer) in covered {
            let series = check.series(&price);
            let before = tables.memory(search_id, watch_id, &series)?;
            let (verdict, after) = rule.judge(before.as_ref(), price.amount);
            if before.as_ref() != Some(&after) {
                tables.remember(search_id, watch_id, &series, &after)?;
            }
            is_doubted |= verdict == Verdict::Recheck;
            if let Verdict::Alert(reason) = verdict {
                let found = Match {
                    price,
                    previous: before.map(|before| before.last),
                    reason,
                    params: check.result.params.clone(),
                    seen_at: check.started_at,
                    url: check.result.url.clone(),
                    check: check.id.clone(),
                    offer: offer.clone(),
                };
                self.add_to_digest(watch, watch_id, &series, found)?;
            }
        }
        Ok(is_doubted)
    }

    fn add_to_digest(&self, watch: &Watch, watch_id: i64, series: &str, found: Match) -> Result<()> {
        let notice = |matches| Notice { at: self.now, ..Notice::of_prices(&watch.name, &self.search.site, matches) };
        let held = self.tables.held_for(watch_id, series)?.filter(|_| !watch.digest.is_zero());
        match held.and_then(|held| Some((held.matches()?, held))) {
            Some((mut matches, held)) => {
                matches.push(found);
                self.tables.amend(&Notice { id: held.id, at: held.at, ..notice(matches) })
            }
            None => {
                let alert = self.tables.post(&notice(vec![found]), &watch.notify)?;
                self.tables.hold(alert, watch_id, series, self.now + watch.digest)
            }
        }
    }

    /// `breaker` has counted this check.
    pub fn site(&self, breaker: &Breaker, audience: &[String]) -> Result<()> {
        let (site, result) = (&self.search.site, &self.check.result);
        let Some(until) = breaker.paused_until else {
            let clear = |kind| self.tables.clear(kind, site, None);
            if self.check.is_answer() && (clear(Kind::Blocked)? | clear(Kind::Down)?) {
                let text = format!("{site} answers again");
                self.tables.post(&Notice::new(Kind::Recovered, json!({"site": site}), text.clone(), text), audience)?;
            }
            return Ok(());
        };
        let (kind, title) = match result.reason {
            _ if breaker.tripped_at != Some(self.now) => return Ok(()),
            Some(Reason::LogIn) if self.check.signed_in => {
                (Kind::Blocked, format!("{site}: the login has expired; run `actiondex login {site}`"))
            }
            Some(Reason::LogIn) => (Kind::Blocked, format!("{site} asks for a login; run `actiondex login {site}`")),
            _ if breaker.blocks == 0 => (Kind::Down, format!("{site} has failed {} times in a row", breaker.failures)),
            _ if breaker.blocks > 1 || until.since(self.now) >= NOTABLE_PAUSE => {
                (Kind::Blocked, format!("{site} is blocking searches"))
            }
            _ => return Ok(()),
        };
        let cause = result.message.as_deref().unwrap_or_default();
        let text = format!("{title}: {cause}. It is left alone until {}", until.to_the_minute());
        let facts = json!({"site": site, "reason": result.reason, "paused_until": until, "check": self.check.id});
        self.raise(site, None, Notice::new(kind, facts, title, text), audience)
    }

    pub fn drift(&self, audience: &[String]) -> Result<()> {
        let (site, flow, mut changes) = (&self.search.site, &self.search.flow.name, Vec::new());
        for (step, confidence) in self.check.confidences() {
            let before = self.tables.baseline(site, flow, step)?;
            let (after, has_changed) = before.unwrap_or(Baseline::new(confidence)).after(confidence);
            if before != Some(after) {
                self.tables.set_baseline(site, flow, step, after)?;
            }
            changes.extend(
                before
                    .filter(|_| has_changed)
                    .map(|usual| format!("`{step}` from {:.2} to {confidence:.2}", usual.confidence)),
            );
        }
        if changes.is_empty() {
            // A change does not end, so it is shown for as long as a second notice would be held back.
            let is_old = self.tables.raised(Kind::Changed, self.now)?.contains(&(site.clone(), true));
            return if is_old { self.tables.clear(Kind::Changed, site, None).map(drop) } else { Ok(()) };
        }
        let text = format!(
            "{site} seems to have changed: confidence fell for {}; look at it with index-inspect",
            changes.join(", ")
        );
        let facts = json!({"site": site, "flow": flow, "check": self.check.id});
        self.raise(site, None, Notice::new(Kind::Changed, facts, format!("{site} has changed"), text), audience)
    }

    fn raise(&self, subject: &str, search: Option<i64>, notice: Notice, channels: &[String]) -> Result<()> {
        if self.tables.raise(notice.kind, subject, &notice.text, search, self.now)? {
            self.tables.post(&notice, channels)?;
        }
        Ok(())
    }
}
