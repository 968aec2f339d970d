//! Starts searches: requests of the API first, and then whatever has been due the longest.

use std::sync::Arc;

use super::{Hands, Request, Run, Scheduler};
use crate::monitor::Moment;
use crate::monitor::check::Origin;
use crate::monitor::daemon::Refusal;
use crate::monitor::home::new_id;
use crate::monitor::search::Search;
use crate::monitor::searcher::Job;
use crate::monitor::store::StoreError;

/// Searches at once, unless the watch file says.
const OWN_CONCURRENCY: usize = 4;
const FLEET_CONCURRENCY: usize = 1000;

impl Scheduler {
    pub(super) fn admit(&mut self, request: Request) {
        self.requests.retain(|waiting| !waiting.reply.is_closed());
        if self.requests.len() < self.setup.config.queue {
            self.requests.push_back(request);
        } else {
            request.reply.send(Err(Refusal::QueueFull)).ok();
        }
    }

    pub(super) fn count_guests(&mut self, site: &str, now: Moment) -> bool {
        self.gates.get_mut(site).is_some_and(|gate| gate.count_guests(&self.shared.home, site, now))
    }

    fn refusal(&self, site: &str, now: Moment) -> Option<Refusal> {
        let Some(gate) = self.gates.get(site) else {
            return Some(Refusal::Invalid(format!("there is no site {site:?}")));
        };
        let stopping = self.stopping_since.map(|_| Refusal::Unavailable("the daemon is stopping".into()));
        stopping.or(self.outage().cloned().map(Refusal::Unavailable)).or_else(|| gate.refusal(site, now))
    }

    fn outage(&self) -> Option<&String> {
        if let Hands::Fleet(_, crew) = &self.hands { crew.link.as_ref().err() } else { None }
    }

    /// When the site may be searched, if that does not hang on a search's beginning or ending.
    fn turn_of(&self, site: &str) -> Option<Moment> {
        let gate = self.gates.get(site).filter(|gate| gate.has_room(self.running.count_at(site)))?;
        let usual = if let Hands::Own(_) = self.hands { OWN_CONCURRENCY } else { FLEET_CONCURRENCY };
        // A gap counts from the moment when a worker begins.
        let is_held = gate.has_gap() && self.running.at(site).any(|(_, run)| run.turn.is_none());
        let has_room = self.running.len() < self.setup.config.concurrency.unwrap_or(usual);
        (has_room && !is_held && self.stopping_since.is_none() && self.outage().is_none()).then(|| gate.opens_at())
    }

    /// Returns when the next search can start. Two checks of one search never overlap, so its prices are judged in the
    /// order in which they were read.
    pub(super) fn dispatch(&mut self) -> Result<Moment, StoreError> {
        let mut wake_at = Moment::NEVER;
        for _ in 0..self.requests.len() {
            let Some(request) = self.requests.pop_front().filter(|request| !request.reply.is_closed()) else {
                continue;
            };
            let now = Moment::now();
            self.count_guests(&request.search.site, now);
            let turn = self.turn_of(&request.search.site).filter(|_| !self.running.has(&request.search));
            if let Some(refusal) = self.refusal(&request.search.site, now) {
                request.reply.send(Err(refusal)).ok();
            } else if turn.is_some_and(|turn| turn <= now) {
                self.start(request.search.clone(), Some(request), now)?;
            } else {
                wake_at = wake_at.min(turn.unwrap_or(Moment::NEVER));
                self.requests.push_back(request);
            }
        }
        loop {
            let now = Moment::now();
            let heads = self.gates.keys().filter_map(|site| {
                let turn = self.turn_of(site)?;
                let (due, search) = self.agenda.queue(site).find(|(_, search)| !self.running.has(search))?;
                Some((due.max(turn).max(now), due, search))
            });
            match heads.min_by_key(|&(start, due, _)| (start, due)) {
                Some((start, _, search)) if start <= now => {
                    let search = search.clone();
                    if !self.count_guests(&search.site, now) {
                        self.start(search, None, now)?;
                    }
                }
                next => return Ok(wake_at.min(next.map_or(Moment::NEVER, |(start, ..)| start))),
            }
        }
    }

    fn start(&mut self, search: Arc<Search>, request: Option<Request>, now: Moment) -> Result<(), StoreError> {
        let (id, name) = (new_id(), &search.site);
        let origin = if request.is_some() { Origin::Api } else { Origin::Schedule };
        let job = Job { id: id.clone(), origin, site: self.setup.config.sites[name].clone(), search: search.clone() };
        let (actor, reply) = request.map(|request| (request.actor, request.reply)).unzip();
        // The receiver is gone only when the whole daemon is being dropped.
        let turn = match &self.hands {
            Hands::Fleet(jobs, _) => jobs.send(job).ok().and(None),
            Hands::Own(jobs) => {
                let jobs = jobs.clone();
                let turn = match self.take_turn((&id, "daemon"), &search, actor.as_deref(), now) {
                    Ok(turn) => turn,
                    Err(error) => {
                        reply.map(|reply| reply.send(Err(Refusal::Unavailable(error.to_string()))));
                        return Err(error);
                    }
                };
                jobs.send((job, self.setup.engines[name].clone(), now)).ok();
                Some(turn)
            }
        };
        self.running.insert(id, Run { search, given_at: now, actor, reply, turn });
        Ok(())
    }
}
