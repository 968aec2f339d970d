//! Starts searches: requests of the API first, and then whatever has been due the longest.

use std::sync::Arc;

use super::{Request, Running, Scheduler};
use crate::monitor::Moment;
use crate::monitor::check::Origin;
use crate::monitor::daemon::Refusal;
use crate::monitor::home::new_id;
use crate::monitor::search::Search;
use crate::monitor::searcher::Job;

impl Scheduler {
    pub(super) fn admit(&mut self, request: Request) {
        self.requests.retain(|waiting| !waiting.reply.is_closed());
        if self.requests.len() < self.setup.config.queue {
            self.requests.push_back(request);
        } else {
            request.reply.send(Err(Refusal::QueueFull)).ok();
        }
    }

    fn count_guests(&mut self, site: &str, now: Moment) -> bool {
        self.gates.get_mut(site).is_some_and(|gate| gate.count_guests(&self.shared.home, site, now))
    }

    fn refusal(&self, site: &str, now: Moment) -> Option<Refusal> {
        let Some(gate) = self.gates.get(site) else {
            return Some(Refusal::Invalid(format!("there is no site {site:?}")));
        };
        let stopping = self.stopping_since.map(|_| Refusal::Unavailable("the daemon is stopping".into()));
        stopping.or_else(|| gate.refusal(site, now))
    }

    /// When the site may be searched, if that does not hang on a search's ending.
    fn turn_of(&self, site: &str) -> Option<Moment> {
        let running = self.running.values().filter(|each| each.search.site == site).count();
        let gate = self.gates.get(site).filter(|gate| gate.has_room(running))?;
        (self.running.len() < self.setup.config.concurrency && self.stopping_since.is_none()).then(|| gate.opens_at())
    }

    /// Two checks of one search never overlap, so its prices are judged in the order in which they were read.
    fn is_running(&self, search: &Search) -> bool {
        self.running.values().any(|each| each.search.key == search.key)
    }

    /// Returns when the next search can start.
    pub(super) fn dispatch(&mut self, now: Moment) -> Moment {
        let mut wake_at = Moment::NEVER;
        for request in std::mem::take(&mut self.requests).into_iter().filter(|request| !request.reply.is_closed()) {
            self.count_guests(&request.search.site, now);
            let turn = self.turn_of(&request.search.site).filter(|_| !self.is_running(&request.search));
            if let Some(refusal) = self.refusal(&request.search.site, now) {
                request.reply.send(Err(refusal)).ok();
            } else if turn.is_some_and(|turn| turn <= now) {
                self.start(request.search.clone(), Some(request), now);
            } else {
                wake_at = wake_at.min(turn.unwrap_or(Moment::NEVER));
                self.requests.push_back(request);
            }
        }
        loop {
            let heads = self.gates.keys().filter_map(|site| {
                let turn = self.turn_of(site)?;
                let (due, search) = self.agenda.queue(site).find(|(_, search)| !self.is_running(search))?;
                Some((due.max(turn).max(now), due, search))
            });
            match heads.min_by_key(|&(start, due, _)| (start, due)) {
                Some((start, _, search)) if start <= now => {
                    let search = search.clone();
                    if !self.count_guests(&search.site, now) {
                        self.start(search, None, now);
                    }
                }
                next => return wake_at.min(next.map_or(Moment::NEVER, |(start, ..)| start)),
            }
        }
    }

    fn start(&mut self, search: Arc<Search>, request: Option<Request>, now: Moment) {
        let (id, name) = (new_id(), &search.site);
        let origin = if request.is_some() { Origin::Api } else { Origin::Schedule };
        let (site, engine) = (self.setup.config.sites[name].clone(), self.setup.engines[name].clone());
        self.gates.get_mut(name).into_iter().for_each(|gate| gate.count(now, 1));
        // The searcher is gone only when the whole daemon is being dropped.
        self.jobs.send(Job { id: id.clone(), origin, site, engine, search: search.clone() }).ok();
        let (actor, reply) = request.map(|request| (request.actor, request.reply)).unzip();
        self.running.insert(id, Running { search, started_at: now, actor, reply });
    }
}
