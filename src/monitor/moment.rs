//! A point in time as the store keeps it.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};

/// Milliseconds since 1970. In JSON it is an RFC 3339 time in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "Timestamp", into = "Timestamp")]
pub struct Moment(pub i64);

impl Moment {
    pub const NEVER: Moment = Moment(i64::MAX);

    pub fn now() -> Moment {
        Timestamp::now().into()
    }

    /// A day in UTC, a time, or so long ago.
    pub fn since_text(text: &str) -> Result<Moment, &'static str> {
        let day = || {
            text.parse::<Date>()
                .ok()
                .filter(|_| !text.contains(':'))?
                .to_zoned_datetime(TimeZone::UTC)
                .ok()
                .map(|day| day.timestamp())
        };
        let ago = || {
            Timestamp::now()
                .checked_sub(text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.abs())
                .ok()
        };
        text.parse().ok().or_else(day).or_else(ago).map(Moment::from).ok_or("write 2031-05-04, 2031-05-04T06:00Z or 7d")
    }

    /// Zero if that is later.
    pub fn since(self, earlier: Moment) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Such as `5 min ago` or `in 2 h`.
    pub fn relative_to(self, now: Moment) -> String {
        if self > now {
            format!("in {}", roughly(self.since(now)))
        } else {
            format!("{} ago", roughly(now.since(self)))
        }
    }

    /// The same, for what is still to be done.
    pub fn as_due(self, now: Moment) -> String {
        match now.since(self) {
            _ if self > now => self.relative_to(now),
            late if late.as_secs() < 60 => "now".into(),
            late => format!("{} late", roughly(late)),
        }
    }

    pub fn to_the_minute(self) -> String {
        Timestamp::from(self).strftime("%Y-%m-%d %H:%M UTC").to_string()
    }
}

/// In the largest unit of which there are at least two.
pub fn roughly(length: Duration) -> String {
    let seconds = length.as_secs();
    let (unit, name) = [(86400, "days"), (3600, "h"), (60, "min")]
        .into_iter()
        .find(|(unit, _)| seconds >= 2 * unit)
        .unwrap_or((1, "s"));
    format!("{} {name}", seconds / unit)
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Moment {
        Moment(time.as_millisecond())
    }
}

impl From<Moment> for Timestamp {
    fn from(moment: Moment) -> Timestamp {
        Timestamp::from_millisecond(moment.0).unwrap_or(Timestamp::MAX)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Timestamp::from(*self).fmt(f)
    }
}

impl Add<Duration> for Moment {
    type Output = Moment;

    fn add(self, length: Duration) -> Moment {
        Moment(self.0.saturating_add(length.as_millis() as i64))
    }
}

impl Sub<Duration> for Moment {
    type Output = Moment;

    fn sub(self, length: Duration) -> Moment {
        Moment(self.0.saturating_sub(length.as_millis() as i64))
    }
}

impl ToSql for Moment {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.into())
    }
}

impl FromSql for Moment {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Moment> {
        value.as_i64().map(Moment)
    }
}
