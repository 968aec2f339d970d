//! When to leave a site alone: after it blocks, and while it keeps failing.

use std::time::Duration;

use crate::domain::{Reason, Status};
use crate::monitor::{Check, Moment};

const FAILURES_TO_OPEN: u32 = 3;
const LONGEST_FIRST_OPENING: Duration = Duration::from_secs(300);
const LONGEST_OPENING: Duration = Duration::from_secs(3600);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breaker {
    /// In a row, as are `blocks`.
    pub failures: u32,
    pub blocks: u32,
    pub tripped_at: Option<Moment>,
    /// Once this has passed, one search at a time probes the site.
    pub paused_until: Option<Moment>,
}

fn doubled(length: Duration, times: u32) -> Duration {
    length.saturating_mul(2u32.saturating_pow(times))
}

impl Breaker {
    pub fn state(&self) -> &'static str {
        match self.paused_until {
            None => "ok",
            Some(_) if self.blocks == 0 && self.failures >= FAILURES_TO_OPEN => "down",
            Some(_) => "blocked",
        }
    }

    /// With one more check counted. `interval` is that of the check's watch.
    pub fn after(self, check: &Check, interval: Duration, now: Moment) -> Breaker {
        let engines = check.pause.map(|pause| Moment::from(pause.until));
        let paused = |until: Moment| Breaker { tripped_at: Some(now), paused_until: engines.max(Some(until)), ..self };
        // What was under way when the site was paused says nothing new of it.
        let is_old = self.tripped_at.is_some_and(|tripped_at| check.started_at < tripped_at && tripped_at <= now);
        match check.result.reason {
            reason if is_old || reason == Some(Reason::Paused) => {
                Breaker { paused_until: self.paused_until.max(engines), ..self }
            }
            Some(Reason::BadInput | Reason::Storage) => self,
            Some(reason) if reason.status() == Status::Blocked => {
                let blocks = self.blocks + 1;
                let is_asked = check.pause.is_some_and(|pause| pause.is_asked);
                let back_off = if is_asked { Duration::ZERO } else { doubled(interval, blocks).min(LONGEST_BACK_OFF) };
                Breaker { blocks, failures: 0, ..paused(now + back_off) }
            }
            // A form that is no longer understood fails every search. A place that is not offered fails only its own.
            Some(reason)
                if reason.status() == Status::Failed || matches!(reason, Reason::NotFound | Reason::Ambiguous) =>
            {
                let failures = self.failures + 1;
                let Some(probes) = failures.checked_sub(FAILURES_TO_OPEN) else { return Breaker { failures, ..self } };
                let opening = doubled(interval.min(LONGEST_FIRST_OPENING), probes).min(LONGEST_OPENING);
                Breaker { failures, blocks: 0, ..paused(now + opening) }
            }
            _ => Breaker::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Pause;

    const MINUTE: Duration = Duration::from_secs(60);

    /// The pause after each check, in minutes.
    fn pauses(reasons: &[Reason]) -> Vec<u64> {
        let (mut breaker, mut now) = (Breaker::default(), Moment(0));
        let pause = |&reason: &Reason| {
            now = breaker.paused_until.unwrap_or(now).max(now);
            breaker = breaker.after(&Check::stopped(reason, now), 30 * MINUTE, now);
            breaker.paused_until.unwrap_or(now).since(now).as_secs() / 60
        };
        reasons.iter().map(pause).collect()
    }

    #[test]
    fn three_failures_open_it_and_a_probe_closes_it() {
        use Reason::*;
        assert_eq!(pauses(&[Timeout, NotFound, SiteError, Timeout, NotOffered, Timeout]), [0, 0, 5, 10, 0, 0]);
        assert_eq!(pauses(&[Timeout; 80])[79], 60);
    }

    #[test]
    fn a_block_doubles_the_interval_unless_the_site_names_a_time() {
        assert_eq!(pauses(&[Reason::Challenge; 7]), [60, 120, 240, 480, 960, 1440, 1440]);
        let pause = Some(Pause { until: (Moment(0) + MINUTE).into(), is_asked: true });
        let breaker = Breaker::default().after(
            &Check { pause, ..Check::stopped(Reason::Refused, Moment(0)) },
            30 * MINUTE,
            Moment(5),
        );
        assert_eq!(breaker.paused_until, Some(Moment(0) + MINUTE));
    }

    #[test]
    fn a_search_that_began_before_a_block_does_not_lift_it() {
        let blocked = Breaker::default().after(&Check::stopped(Reason::Refused, Moment(0)), MINUTE, Moment(10));
        assert_eq!(
            blocked.after(&Check { started_at: Moment(5), ..Check::offering(&[]) }, MINUTE, Moment(20)),
            blocked
        );
    }
}
