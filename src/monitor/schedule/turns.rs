//! Lets a job visit its site. A worker asks for that just before it searches, so a site's limits go by when it is
//! really visited, however long a job has waited and however often it is delivered.

use std::time::Duration;

use serde_json::json;

use super::{Hands, Request, Scheduler};
use crate::monitor::alerts::{Kind, Notice};
use crate::monitor::daemon::Refusal;
use crate::monitor::fleet::{Ask, Leave};
use crate::monitor::search::Search;
use crate::monitor::store::{StoreError, Turn};
use crate::monitor::{Moment, roughly};

/// Beyond a search's deadline, for its trace to be written and its check to arrive.
const MARGIN: Duration = Duration::from_secs(5);
const BETWEEN_ASKS: Duration = Duration::from_millis(250);
/// The subject of the fleet's problem, of which there is one at most.
pub(super) const FLEET: &str = "fleet";

/// What the scheduler knows of its workers.
pub struct Crew {
    /// How long a job may go without a word before it is given out anew.
    patience: Duration,
    /// Since when NATS has been usable, or why it is not.
    pub(super) link: Result<Moment, String>,
    /// Since when there has been work, and no worker for it.
    unattended_since: Option<Moment>,
    /// Whether that has ended since the last look.
    was_attended: bool,
    last_fault: Option<String>,
}

impl Crew {
    pub fn new(patience: Duration) -> Crew {
        Crew { patience, link: Ok(Moment::now()), unattended_since: None, was_attended: false, last_fault: None }
    }

    /// Checks have had to wait in NATS until now, so their jobs are not overdue.
    pub(super) fn excuse(&mut self, now: Moment) {
        self.link.iter_mut().for_each(|since| *since = now);
    }

    fn attended(&mut self) {
        (self.unattended_since, self.was_attended, self.last_fault) = (None, true, None);
    }
}

impl Scheduler {
    /// Counts a visit. It is stored before it is made, so no kill can make the budget forget it.
    pub(super) fn take_turn(
        &mut self,
        (job, holder): (&str, &str),
        search: &Search,
        actor: Option<&str>,
        now: Moment,
    ) -> Result<Turn, StoreError> {
        let deadline = self.setup.config.sites[&search.site].settings.deadline;
        let turn = Turn { holder: holder.into(), began_at: now, ends_at: now + deadline + MARGIN };
        self.store.jot(|tables| tables.add_turn(job, search, actor, &turn))?;
        self.gates.get_mut(&search.site).into_iter().for_each(|gate| gate.count(now, 1));
        Ok(turn)
    }

    pub(super) fn answer(&mut self, Ask { job, holder }: &Ask, now: Moment) -> Result<Leave, StoreError> {
        let Hands::Fleet(_, crew) = &mut self.hands else { return Ok(Leave::Drop) };
        crew.attended();
        let Some(run) = self.running.get(job) else { return Ok(Leave::Drop) };
        // Its last holder may still be searching, or may have a check that NATS could not take until now.
        let linked_at = *crew.link.as_ref().unwrap_or(&now);
        let taken_until = run.turn.as_ref().filter(|turn| turn.holder != *holder).map(|turn| turn.ends_at);
        if let Some(until) = taken_until.map(|until| until.max(linked_at + MARGIN)).filter(|&until| until > now) {
            return Ok(Leave::later(until.since(now)));
        }
        let (search, actor) = (run.search.clone(), run.actor.clone());
        self.count_guests(&search.site, now);
        let others = self.running.at(&search.site).filter(|(own, run)| *own != job && run.turn.is_some()).count();
        let is_open = self.gates.get(&search.site).is_some_and(|gate| gate.opens_at() <= now && gate.has_room(others));
        if !is_open || self.stopping_since.is_some() {
            return self.take_back(job).map(|()| Leave::Drop);
        }
        // A site may honour only its newest cookies, so one search at a time has them.
        let session = self.setup.config.sites[&search.site].settings.session.as_ref();
        let session = session.and_then(|file| std::fs::read_to_string(file).ok());
        if session.is_some() && others > 0 {
            return Ok(Leave::later(BETWEEN_ASKS));
        }
        let turn = self.take_turn((job, holder), &search, actor.as_deref(), now)?;
        self.running.set_turn(job, turn);
        Ok(Leave::Go { at: now, session })
    }

    /// Its search is still due, and a request goes back to the head of its queue.
    fn take_back(&mut self, job: &str) -> Result<(), StoreError> {
        if self.running.get(job).is_some_and(|run| run.turn.is_some()) {
            self.store.write(|tables| tables.give_up(job))?;
        }
        self.requeue(job);
        Ok(())
    }

    fn requeue(&mut self, job: &str) {
        if let Some(run) = self.running.remove(job)
            && let Some((actor, reply)) = run.actor.zip(run.reply)
        {
            self.requests.push_front(Request { search: run.search, actor, reply });
        }
    }

    /// A worker that comes upon one of these later is told to drop it.
    pub(super) fn take_back_waiting(&mut self) {
        self.running.jobs_that(|run| run.turn.is_none()).iter().rev().for_each(|job| self.requeue(job));
    }

    /// NATS may have lost what was waiting in it.
    pub(super) fn relink(&mut self, state: &Result<(), String>, now: Moment) {
        if let Hands::Fleet(_, crew) = &mut self.hands {
            crew.link = state.clone().map(|()| now);
            crew.last_fault = state.clone().err().or(crew.last_fault.take());
        }
        self.take_back_waiting();
    }

    /// Redelivery is JetStream's. This is for a job that it has lost, or that no worker comes for.
    pub(super) fn take_back_overdue(&mut self, now: Moment) -> Result<(), StoreError> {
        let Hands::Fleet(_, Crew { patience, link, .. }) = &self.hands else { return Ok(()) };
        let (patience, linked_at) = (*patience, link.as_ref().ok().copied());
        let expected_at = |run: &super::Run| run.turn.as_ref().map_or(run.given_at, |turn| turn.ends_at);
        if self.stopping_since.is_some() {
            // Their turns are on disk, so their checks are taken after the next start.
            let late = self.running.jobs_that(|run| linked_at.is_none() || expected_at(run) <= now);
            late.iter().for_each(|job| self.requeue(job));
        }
        let Some(linked_at) = linked_at else { return Ok(()) };
        for job in self.running.jobs_that(|run| expected_at(run).max(linked_at) + patience <= now) {
            let waiting = self.requests.len();
            self.take_back(&job)?;
            for request in self.requests.drain(..self.requests.len() - waiting) {
                let cause = format!("no worker has answered in {}", roughly(patience));
                request.reply.send(Err(Refusal::Unavailable(cause))).ok();
            }
        }
        Ok(())
    }

    /// After all that could be given out has been.
    pub(super) fn note_attendance(&mut self, waiting: usize, now: Moment) {
        match &mut self.hands {
            Hands::Fleet(_, crew) if waiting > 0 || crew.link.is_err() => {
                crew.unattended_since.get_or_insert(now);
            }
            Hands::Fleet(_, crew) => crew.attended(),
            Hands::Own(_) => {}
        }
    }

    pub(super) fn look_at_the_fleet(&mut self, now: Moment) -> Result<(), StoreError> {
        let Hands::Fleet(_, crew) = &mut self.hands else { return Ok(()) };
        let channels: Vec<_> = self.setup.config.channels.keys().cloned().collect();
        let is_reminder_due =
            self.store.read(|tables| tables.raised(Kind::Fleet, now))?.pop().map(|(_, is_due)| is_due);
        let length = crew.unattended_since.map(|since| now.since(since)).filter(|&length| length >= crew.patience);
        if let Some(length) = length.filter(|_| is_reminder_due != Some(false)) {
            let cause = crew.last_fault.as_deref().unwrap_or("start one with `actiondex worker`");
            let text = format!("No worker has taken a search for {}: {cause}", roughly(length));
            let notice = Notice::new(Kind::Fleet, json!({}), "actiondex has no workers".into(), text);
            self.store.write(|tables| {
                tables.raise(Kind::Fleet, FLEET, &notice.text, None, now).and_then(|_| tables.post(&notice, &channels))
            })?;
        } else if crew.was_attended && length.is_none() && is_reminder_due.is_some() {
            let text = "actiondex's searches no longer wait for workers";
            let notice = Notice::new(Kind::Recovered, json!({}), text.into(), text.into());
            self.store
                .write(|tables| tables.clear(Kind::Fleet, FLEET, None).and_then(|_| tables.post(&notice, &channels)))?;
        }
        crew.was_attended = false;
        Ok(())
    }
}
