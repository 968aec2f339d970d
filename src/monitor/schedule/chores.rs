//! What falls due by the clock alone: a new day, stale data, a new login, old history and the heartbeat.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{Breaker, Scheduler};
use crate::domain::Reason;
use crate::monitor::alerts::{Courier, Kind, Notice};
use crate::monitor::store::StoreError;
use crate::monitor::{Moment, roughly};

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
const BETWEEN_SWEEPS: Duration = Duration::from_secs(3600);
/// Within a sweep, so that it leaves the disk to others.
const BETWEEN_BATCHES: Duration = Duration::from_millis(200);
/// How long an alert waits for a channel that has left the watch file.
const LONGEST_WITHOUT_CHANNEL: Duration = Duration::from_secs(7 * 86400);
/// The search that was turned away saves its cookies too, within this time.
const LONGEST_RENEWAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Due {
    pub new_day: Moment,
    staleness: Moment,
    sweep: Moment,
    last_beat: Moment,
    last_step: Moment,
}

impl Scheduler {
    /// Returns when to come back, if that is sooner than the next tick.
    pub(super) fn do_chores(&mut self, now: Moment) -> Result<Moment, StoreError> {
        // Once the clock is set back, all that was planned lies too far ahead.
        if self.chores.last_step.since(now) > BETWEEN_LOOKS {
            self.chores = Due::default();
        }
        self.chores.last_step = now;
        if self.chores.new_day <= now {
            match self.setup.config.expand(now) {
                Ok(expansion) => self.adopt(self.setup.clone(), &expansion, None, now)?,
                Err(error) => {
                    tracing::error!(%error, "the watches cannot move on to the new day");
                    self.unwritten.push_back(super::Change::Rejected(error.to_string()));
                    self.chores.new_day = now + BETWEEN_SWEEPS;
                }
            }
        }
        if self.chores.staleness <= now {
            self.look_for_stale_data(now)?;
            self.look_for_new_logins(now)?;
            self.look_at_the_fleet(now)?;
            self.take_back_overdue(now)?;
            self.chores.staleness = now + BETWEEN_LOOKS;
        }
        if self.chores.sweep <= now {
            let config = &self.setup.config;
            let has_more = self.store.write(|tables| {
                tables.abandon(&Vec::from_iter(config.channels.keys()), now - LONGEST_WITHOUT_CHANNEL)?;
                tables.forget_before(now - config.keep)
            })?;
            self.chores.sweep = now + if has_more { BETWEEN_BATCHES } else { BETWEEN_SWEEPS };
        }
        if let Some((url, _)) =
            self.setup.config.heartbeat.clone().filter(|(_, every)| self.chores.last_beat + *every <= now)
        {
            self.chores.last_beat = now;
            std::thread::spawn(move || {
                Courier::beat(&url).map_err(|error| tracing::warn!(error, "the heartbeat was not delivered"))
            });
        }
        Ok(self.chores.sweep)
    }

    /// A site that was paused for asking for a login is probed as soon as the user has signed in.
    fn look_for_new_logins(&mut self, now: Moment) -> Result<(), StoreError> {
        for (name, gate) in self.gates.iter_mut().filter(|(_, gate)| gate.breaker.paused_until > Some(now)) {
            let session = self.setup.config.sites[name].settings.session.as_ref();
            let saved_at = session.and_then(|file| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok());
            let is_new = saved_at.map(Moment::from) > gate.breaker.tripped_at.map(|at| at + LONGEST_RENEWAL);
            if is_new && self.store.read(|tables| tables.last_reason(name))? == Some(Reason::LogIn) {
                let breaker = Breaker { paused_until: Some(now), ..gate.breaker };
                self.store.write(|tables| tables.set_breaker(name, &breaker))?;
                gate.breaker = breaker;
            }
        }
        Ok(())
    }

    fn look_for_stale_data(&mut self, now: Moment) -> Result<(), StoreError> {
        let raised: HashMap<_, _> = self.store.read(|tables| tables.raised(Kind::Stale, now))?.into_iter().collect();
        for watched in &self.agenda.watches {
            let (watch, name) = (&watched.watch, &watched.watch.name);
            let stale: Vec<_> =
                self.agenda.silences(watched).filter(|&(since, _)| now.since(since) > watch.stale_after).collect();
            let facts = || json!({"watch": name, "site": watch.site.name});
            let Some(&(since, _)) = stale.iter().min() else {
                if raised.contains_key(name) {
                    let text = format!("{name} is no longer stale");
                    let notice = Notice::new(Kind::Recovered, facts(), text.clone(), text);
                    self.store.write(|tables| {
                        tables.clear(Kind::Stale, name, None).and_then(|_| tables.post(&notice, &watch.notify))
                    })?;
                }
                continue;
            };
            // After downtime, searches get their time to catch up. And a site's trouble is told once, not by each watch.
            let is_catching_up = now.since(self.started_at) <= watch.stale_after
                && stale.iter().all(|&(_, tried_at)| tried_at < Some(self.started_at));
            let is_explained =
                is_catching_up || self.gates[&watch.site.name].breaker.paused_until.is_some() && !watch.minds_staleness;
            if !is_explained && raised.get(name).is_none_or(|&is_reminder_due| is_reminder_due) {
                let text = format!(
                    "{name}: {} of {} searches have had no answer for more than {}, one of them since {}",
                    stale.len(),
                    self.agenda.silences(watched).count(),
                    roughly(watch.stale_after),
                    since.to_the_minute()
                );
                let notice = Notice::new(Kind::Stale, facts(), format!("{name} is stale"), text);
                self.store.write(|tables| {
                    tables
                        .raise(Kind::Stale, name, &notice.text, None, now)
                        .and_then(|_| tables.post(&notice, &watch.notify))
                })?;
            }
        }
        Ok(())
    }
}
