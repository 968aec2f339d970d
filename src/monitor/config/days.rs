//! Dates as a watch writes them: `2027-05-04`, `+30d..+37d`, `+1d..+8w fri,sat`, `depart+2d`.

use actiondex_snapshot::fold;
use jiff::civil::{Date, Weekday};
use jiff::{Span, ToSpan};

use crate::domain::{Flow, ParamKind, Value};

const MOST_DAYS: i32 = 731;
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub struct Days {
    first: Day,
    last: Day,
    /// Empty for all.
    weekdays: Vec<Weekday>,
}

#[derive(Clone)]
enum Day {
    Fixed(Date),
    /// Counted from an earlier parameter, or else from today.
    After(Option<String>, Span),
}

impl Days {
    /// `name` is the parameter that they are for.
    pub fn parse(text: &str, flow: &Flow, name: &str) -> Result<Days, String> {
        let (mut range, mut weekdays) = (text.trim(), Vec::new());
        while let Some((rest, word)) = range.rsplit_once([' ', ','])
            && let word = word.to_ascii_lowercase()
            && let Some(at) =
                WEEKDAYS.iter().position(|day| word.len() >= 3 && day.starts_with(word.trim_end_matches('s')))
        {
            weekdays.push(Weekday::Monday.wrapping_add(at as i32));
            range = rest.trim_end_matches([' ', ',']);
        }
        let day = |text: &str| Day::parse(text.trim(), flow, name);
        let ends = range.split_once("..").unwrap_or((range, range));
        let (first, last) = day(ends.0).zip(day(ends.1)).ok_or_else(|| {
            format!(r#"`{name}` is {text:?}; write YYYY-MM-DD, "+30d", "+30d..+37d", "+1d..+8w fri" or, after another date, "depart+7d""#)
        })?;
        let days = Days { first, last, weekdays };
        let sample = Date::constant(2001, 1, 1);
        let length = days.ends(sample, &|_| Some(sample)).and_then(|(first, last)| last.since(first).ok());
        match length.filter(|_| days.first.is_fixed() == days.last.is_fixed()).map(|length| length.get_days()) {
            Some(..0) => Err(format!("`{name}` is {text:?}, which ends before it begins")),
            Some(MOST_DAYS..) => Err(format!("`{name}` is {text:?}, which is more than {MOST_DAYS} days")),
            _ => Ok(days),
        }
    }

    fn ends(&self, today: Date, earlier: &dyn Fn(&str) -> Option<Date>) -> Option<(Date, Date)> {
        let resolve = |day: &Day| match day {
            Day::Fixed(date) => Some(*date),
            Day::After(None, span) => Some(today.saturating_add(*span)),
            Day::After(Some(other), span) => Some(earlier(other)?.saturating_add(*span)),
        };
        resolve(&self.first).zip(resolve(&self.last))
    }

    /// Those that are not past.
    pub fn dates(&self, today: Date, earlier: &dyn Fn(&str) -> Option<Date>) -> Vec<Date> {
        let Some((first, last)) = self.ends(today, earlier) else { return Vec::new() };
        let all = first.max(today).series(1.day()).take(MOST_DAYS as usize).take_while(|&date| date <= last);
        all.filter(|date| self.weekdays.is_empty() || self.weekdays.contains(&date.weekday())).collect()
    }

    /// Whether a day will come when all of them are past.
    pub fn will_end(&self) -> bool {
        self.last.is_fixed()
    }
}

impl Day {
    fn is_fixed(&self) -> bool {
        matches!(self, Day::Fixed(_))
    }

    fn parse(text: &str, flow: &Flow, name: &str) -> Option<Day> {
        if let Ok(Value::Date(date)) = flow.params[name].parse(name, &text.into()) {
            return Some(Day::Fixed(date));
        }
        let (base, span) = text.split_once('+').unwrap_or((text, "0d"));
        let span: Span = span.trim().to_lowercase().parse().ok().filter(|span: &Span| !span.is_negative())?;
        // "+3m" would be minutes.
        if span.get_hours() != 0 || span.get_minutes() != 0 || span.get_seconds() != 0 || text.is_empty() {
            return None;
        }
        let mut earlier = flow.params.iter().take_while(|(own, _)| *own != name);
        match fold(base).as_str() {
            "" if text.starts_with('+') => Some(Day::After(None, span)),
            "today" => Some(Day::After(None, span)),
            base => earlier
                .find(|(own, param)| fold(own) == base && param.kind == ParamKind::Date)
                .map(|(own, _)| Day::After(Some(own.clone()), span)),
        }
    }
}
