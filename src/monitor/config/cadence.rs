//! When a watch's rounds begin. The next one follows from the last check alone, so missed rounds are never made up.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::require;
use crate::monitor::{Moment, roughly};

const SHORTEST: Duration = Duration::from_millis(100);
/// An interval's jitter is this part of it.
const JITTER_PART: u32 = 10;
/// A cron pattern's pace is taken from its next rounds: this many, or a week of them.
const SAMPLED_ROUNDS: usize = 700;
const WEEK: Duration = Duration::from_secs(7 * 86400);

pub struct Cadence {
    cron: Option<(Cron, TimeZone)>,
    jitter: Duration,
    /// From one round to the next, on average.
    pub usual: Duration,
    pub longest: Duration,
}

impl Cadence {
    pub(super) fn every(interval: Duration, jitter: Option<Duration>) -> Result<Cadence, String> {
        require(interval >= SHORTEST, "`every` is at least 100ms")?;
        let jitter = jitter.unwrap_or(interval / JITTER_PART);
        require(jitter < interval, "`jitter` must be less than `every`")?;
        Ok(Cadence { cron: None, jitter, usual: interval, longest: interval })
    }

    pub(super) fn cron(pattern: &str, zone: TimeZone, jitter: Option<Duration>) -> Result<Cadence, String> {
        let cron =
            pattern.trim().parse().map_err(|error| format!(r#"`cron`: {error}; write one such as "0 7 * * *""#))?;
        let cadence =
            Cadence { cron: Some((cron, zone)), jitter: jitter.unwrap_or_default(), usual: WEEK, longest: WEEK };
        let now = Moment::now();
        let mut rounds = vec![cadence.round_after(now, now)];
        require(rounds[0] != Moment::NEVER, "`cron` names a time that never comes")?;
        while let [first, .., last] | [first @ last] = rounds[..]
            && last.since(first) < WEEK
            && rounds.len() < SAMPLED_ROUNDS
        {
            rounds.push(cadence.round_after(now, last).min(last + 53 * WEEK));
        }
        let gaps = || rounds.windows(2).map(|pair| pair[1].since(pair[0]));
        require(gaps().all(|gap| cadence.jitter < gap), "`jitter` must be less than the time between two rounds")?;
        Ok(Cadence {
            usual: gaps().sum::<Duration>() / gaps().len() as u32,
            longest: gaps().max().unwrap_or(WEEK),
            ..cadence
        })
    }

    pub fn is_cron(&self) -> bool {
        self.cron.is_some()
    }

    /// The start of the round that a time is in. An interval counts from `anchor`, which keeps a round's searches together.
    pub fn round_at(&self, anchor: Moment, time: Moment) -> Moment {
        let Some((cron, zone)) = &self.cron else {
            return Moment(time.0 - (time.0 - anchor.0).rem_euclid(self.usual.as_millis() as i64));
        };
        let found = cron.find_previous_occurrence(&local(time, zone), true);
        found.map_or(time, |found| found.timestamp().into())
    }

    fn round_after(&self, anchor: Moment, time: Moment) -> Moment {
        let Some((cron, zone)) = &self.cron else { return self.round_at(anchor, time) + self.usual };
        cron.find_next_occurrence(&local(time, zone), false).map_or(Moment::NEVER, |found| found.timestamp().into())
    }

    /// When a search that last began at `last` is due.
    pub fn due_after(&self, anchor: Moment, last: Moment) -> Moment {
        let round = self.round_after(anchor, last);
        let chance = BuildHasherDefault::<DefaultHasher>::default().hash_one((anchor, round));
        round + Duration::from_millis(chance % (self.jitter.as_millis() as u64).max(1))
    }
}

fn local(time: Moment, zone: &TimeZone) -> jiff::ZonedDateTime {
    Timestamp::from(Moment(time.0 - time.0.rem_euclid(1000))).to_zoned_datetime(zone.clone())
}

impl std::fmt::Display for Cadence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.cron, jiff::SignedDuration::try_from(self.usual)) {
            (Some((cron, _)), _) => write!(f, "cron {}", cron.as_str()),
            (None, Ok(exact)) => write!(f, "every {exact:#}"),
            (None, Err(_)) => write!(f, "every {}", roughly(self.usual)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn at(text: &str) -> Moment {
        text.parse::<Timestamp>().unwrap().into()
    }

    #[test]
    fn jitter_delays_a_round_as_a_whole_and_never_adds_up() {
        let (cadence, anchor) = (Cadence::every(HOUR, None).unwrap(), at("2027-03-01T00:00Z"));
        let dues: Vec<_> =
            std::iter::successors(Some(anchor), |&last| Some(cadence.due_after(anchor, last))).take(100).collect();
        let delays: Vec<_> = dues.iter().zip(0..).map(|(due, round)| due.since(anchor + HOUR * round)).collect();
        assert!(delays.iter().all(|&delay| delay < HOUR / 10) && delays.iter().any(|&delay| delay > HOUR / 20));
        assert_eq!(cadence.due_after(anchor, dues[5] + HOUR / 2), dues[6]);
    }

    #[test]
    fn cron_keeps_its_local_hour_when_the_clocks_change() {
        let cadence = Cadence::cron("0 7 * * *", TimeZone::get("America/Los_Angeles").unwrap(), None).unwrap();
        let saturday = cadence.due_after(Moment(0), at("2027-03-13T12:00Z"));
        assert_eq!(
            [saturday, cadence.due_after(Moment(0), saturday + Duration::from_millis(7))],
            [at("2027-03-13T15:00Z"), at("2027-03-14T14:00Z")]
        );
    }
}
