//! When a site may next be searched.

use std::collections::VecDeque;
use std::time::Duration;

use super::Breaker;
use crate::monitor::Moment;
use crate::monitor::config::Limits;

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

pub struct Gate {
    limits: Limits,
    pub breaker: Breaker,
    /// Oldest first, and only as many as the limits need.
    visits: VecDeque<Moment>,
}

impl Limits {
    pub fn visits_needed(&self) -> u32 {
        self.per_hour.max(self.per_day).unwrap_or(1)
    }
}

impl Gate {
    pub fn new(limits: Limits, breaker: Breaker) -> Gate {
        Gate { limits, breaker, visits: VecDeque::new() }
    }

    pub fn count(&mut self, at: Moment, visits: u32) {
        for _ in 0..visits {
            self.visits.insert(self.visits.partition_point(|&each| each <= at), at);
        }
        self.visits.drain(..self.visits.len().saturating_sub(self.limits.visits_needed() as usize));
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
