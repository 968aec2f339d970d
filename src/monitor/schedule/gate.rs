//! When a site may next be searched.

use std::collections::VecDeque;
use std::time::Duration;

use super::Breaker;
use crate::monitor::config::Limits;
use crate::monitor::{Home, Moment, Refusal};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

pub struct Gate {
    limits: Limits,
    pub breaker: Breaker,
    /// Oldest first, and only as many as the limits need.
    visits: VecDeque<Moment>,
    /// The last visit of a [`Guest`](crate::monitor::Guest) that is among them.
    last_guest: Moment,
}

impl Limits {
    pub fn has_budget(&self) -> bool {
        self.per_hour.or(self.per_day).is_some()
    }

    pub fn visits_needed(&self) -> u32 {
        self.per_hour.max(self.per_day).unwrap_or(1)
    }
}

impl Gate {
    pub fn new(limits: Limits, breaker: Breaker) -> Gate {
        Gate { limits, breaker, visits: VecDeque::new(), last_guest: Moment::default() }
    }

    /// Under other limits, if it has kept enough visits for them. One in the future is from before the clock was set back.
    pub fn under(&self, limits: Limits, now: Moment) -> Option<Gate> {
        let visits = self.visits.iter().map(|&at| at.min(now));
        (limits.visits_needed() <= self.limits.visits_needed()).then(|| Gate {
            limits,
            breaker: self.breaker,
            visits: visits.collect(),
            last_guest: self.last_guest,
        })
    }

    pub fn has_gap(&self) -> bool {
        !self.limits.gap.is_zero()
    }

    pub fn count(&mut self, at: Moment, visits: u32) {
        for _ in 0..visits {
            self.visits.insert(self.visits.partition_point(|&each| each <= at), at);
        }
        self.visits.drain(..self.visits.len().saturating_sub(self.limits.visits_needed() as usize));
    }

    /// Counts the visits that other processes have made since the last call. Returns whether there were any.
    pub fn count_guests(&mut self, home: &Home, site: &str, now: Moment) -> bool {
        let counted = self.last_guest;
        let visits = if self.limits.has_budget() { home.guest_visits(site) } else { Vec::new() };
        for at in visits.into_iter().filter(|&at| at > counted) {
            self.count(at.min(now), 1);
            self.last_guest = at;
        }
        self.last_guest != counted
    }

    /// A request waits for a free browser and for the gap, and never for a pause or a budget.
    pub fn refusal(&self, site: &str, now: Moment) -> Option<Refusal> {
        let wait = |until: Moment| (until > now).then(|| (site.into(), until.since(now).as_secs() + 1));
        let paused = self.breaker.paused_until.and_then(wait).map(|(site, seconds)| Refusal::Paused { site, seconds });
        paused.or(wait(self.budget_allows_at()).map(|(site, seconds)| Refusal::OverBudget { site, seconds }))
    }

    pub fn has_room(&self, running: usize) -> bool {
        running < if self.breaker.paused_until.is_some() { 1 } else { self.limits.concurrency }
    }

    /// When the visit that many back will be that old.
    fn aged(&self, back: Option<u32>, age: Duration) -> Moment {
        let at = back.and_then(|back| self.visits.len().checked_sub(back as usize));
        at.map_or(Moment::default(), |at| self.visits[at] + age)
    }

    pub fn budget_allows_at(&self) -> Moment {
        self.aged(self.limits.per_hour, HOUR).max(self.aged(self.limits.per_day, DAY))
    }

    pub fn opens_at(&self) -> Moment {
        self.budget_allows_at()
            .max(self.aged(Some(1), self.limits.gap))
            .max(self.breaker.paused_until.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_the_hour_and_the_day_all_hold_and_retries_count() {
        let limits = Limits { concurrency: 1, gap: Duration::from_secs(5), per_hour: Some(3), per_day: Some(5) };
        let mut gate = Gate::new(limits, Breaker::default());
        let starts = [1, 2, 1, 1, 1].map(|visits| {
            let at = gate.opens_at();
            gate.count(at, visits);
            at.0 / 1000
        });
        assert_eq!(starts, [0, 5, 3600, 3605, 86400]);
    }
}
