//! Writes each kind of change, and then takes it in.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::agenda::Agenda;
use super::gate::Gate;
use super::{Change, Record, Scheduler};
use crate::monitor::alerts::{Judge, Kind};
use crate::monitor::config::{Expansion, Plan};
use crate::monitor::reload::Setup;
use crate::monitor::store::StoreError;
use crate::monitor::{Check, Moment};
use crate::trace::name as name_of;

/// What a pause doubles from after a search that no watch has.
const UNWATCHED_INTERVAL: Duration = Duration::from_secs(60);
/// The subject of a bad edit, of which there is one at most.
const WATCH_FILE: &str = "watch file";

impl Scheduler {
    /// If it fails, it has changed nothing and can be called again.
    pub(super) fn apply(&mut self, change: &mut Change, now: Moment) -> Result<(), StoreError> {
        match change {
            Change::Checked(check, done) => {
                self.take_check(check, now)?;
                done.take().map(|done| done.send(()));
            }
            Change::Asked(ask, reply) => {
                let leave = self.answer(ask, now)?;
                reply.take().map(|reply| reply.send(leave));
            }
            Change::Linked(state) => self.relink(state, now),
            Change::Adopt { setup, expansion, record, done } => {
                self.adopt(setup.clone(), expansion, record.as_ref(), now)?;
                done.take().map(|done| done.send(()));
            }
            Change::Rejected(error) => self.store.write(|tables| {
                tables.raise(
                    Kind::Config,
                    WATCH_FILE,
                    &format!("{error}. The last good version stays in use"),
                    None,
                    now,
                )?;
                tables.audit(now, "daemon", "reject", error)
            })?,
            Change::Tried(delivery, result) => {
                let error = result.as_ref().err().map(String::as_str);
                self.store.write(|tables| tables.tried(delivery, error, now))?;
                self.sending.remove(&delivery.channel);
                self.shared.metrics.count_delivery(&delivery.channel, error.is_none());
                let (channel, alert, kind) = (&delivery.channel, &delivery.notice.id, name_of(delivery.notice.kind));
                match error {
                    None => tracing::info!(channel, alert, kind, "alert delivered"),
                    Some(error) => {
                        tracing::warn!(channel, alert, kind, error, "alert not delivered; it will be tried again")
                    }
                }
            }
            Change::Record(record) => {
                self.store.write(|tables| tables.audit(now, &record.actor, record.action, &record.detail))?
            }
        }
        Ok(())
    }

    /// With no `record`, it is the same setup on a new day.
    pub(super) fn adopt(
        &mut self,
        setup: Arc<Setup>,
        expansion: &Expansion,
        record: Option<&Record>,
        now: Moment,
    ) -> Result<(), StoreError> {
        let config = &setup.config;
        (self.agenda, self.gates) = self.store.write(|tables| {
            let mut agenda = Agenda::new(config, expansion, tables.list(config, expansion, now)?, now);
            agenda.keep_due(&tables.doubted()?, now);
            agenda.unsaved().try_for_each(|(search, due)| tables.set_due(search, due))?;
            let mut gates = HashMap::new();
            for (name, site) in &config.sites {
                if let Some(gate) = self.gates.get(name).and_then(|gate| gate.under(site.limits, now)) {
                    gates.insert(name.clone(), gate);
                    continue;
                }
                let mut gate = Gate::new(site.limits, tables.breaker(name)?);
                for (at, visits) in tables.visits(name, site.limits.visits_needed())? {
                    gate.count(at.min(now), visits);
                }
                gates.insert(name.clone(), gate);
            }
            if let Some(record) = record {
                tables.clear(Kind::Config, WATCH_FILE, None)?;
                tables.retry_now()?;
                tables.audit(now, &record.actor, record.action, &record.detail)?;
            }
            Ok((agenda, gates))
        })?;
        self.chores.new_day = expansion.valid_until;
        self.shared.setup.store(setup.clone());
        if config.listen != self.setup.config.listen {
            tracing::warn!("a new `listen` takes effect at the next start");
        }
        if record.is_some() {
            tracing::info!(watches = config.watches.len(), searches = self.agenda.len(), "watch file loaded");
            for complaint in Plan::of_sites(config, expansion).iter().filter_map(|site| site.complaint()) {
                tracing::warn!("{complaint}");
            }
        }
        self.setup = setup;
        self.take_back_waiting();
        Ok(())
    }

    fn take_check(&mut self, check: &Check, now: Moment) -> Result<(), StoreError> {
        // One that is reported twice is stored once.
        let Some(running) = self.running.get(&check.id) else { return Ok(()) };
        let (search, agenda) = (running.search.clone(), &self.agenda);
        let site = &search.site;
        let (id, due, breaker) = self.store.write(|tables| {
            let id = tables.search(&search)?.id;
            let replaced = tables.last_price(id)?.filter(|_| check.is_answer());
            let stored = tables.add_check(id, site, check)?;
            tables.end_turns(check)?;
            let judge = Judge { tables, check, search: &search, search_id: id, now };
            let mut due = agenda.due_after(id, check.started_at);
            for each in agenda.watches_of(id) {
                let round = each.watch.cadence.round_at(each.anchor, check.started_at);
                tables.credit(each.id, stored)?;
                tables.update_round(each.id, round, check.started_at - each.watch.stale_after, &replaced, check)?;
                if judge.prices(&each.watch, each.id)? {
                    due = now;
                }
            }
            let interval = agenda.interval_of(id);
            if interval.is_some() {
                tables.set_due(id, due)?;
            }
            let before = tables.breaker(site)?;
            let breaker = before.after(check, interval.unwrap_or(UNWATCHED_INTERVAL), now);
            if breaker != before {
                tables.set_breaker(site, &breaker)?;
            }
            if let Some(audience) = self.setup.audiences.get(site) {
                judge.site(&breaker, audience)?;
                judge.drift(audience)?;
            }
            if let Some(actor) = &running.actor {
                tables.audit(now, actor, "execute", &format!("{} on {site}, check {}", search.flow.name, check.id))?;
            }
            Ok((id, due, breaker))
        })?;
        self.agenda.checked(id, check.is_answer().then_some(check.started_at), due, now);
        if let Some(gate) = self.gates.get_mut(site) {
            gate.breaker = breaker;
            // The first visit was counted when it began.
            gate.count(now, check.attempts.saturating_sub(1));
        }
        self.shared.metrics.count_check(site, check);
        let result = &check.result;
        tracing::info!(
            check = check.id,
            site,
            params = crate::monitor::search::in_words(&result.params),
            status = name_of(result.status),
            reason = result.reason.map(name_of),
            cause = result.message,
            cheapest = check.price().map(|price| price.to_string()),
            ms = result.elapsed_ms,
            "checked"
        );
        if let Some(reply) = self.running.remove(&check.id).and_then(|running| running.reply) {
            reply.send(Ok(check.id.clone())).ok();
        }
        Ok(())
    }
}
