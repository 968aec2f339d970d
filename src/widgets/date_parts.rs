//! A date, or a calendar's month, whose parts have a native select or an input each.

use actiondex_snapshot::{Node, Term};
use jiff::civil::Date;

use super::numbers::numbers;
use crate::act::Act;
use crate::domain::dates::months_in;
use crate::index::View;

/// A list of numbers that goes past this is one of days.
const MONTHS: u32 = 12;

/// What is left to assign, the year first, since it decides which months and days there are. `None` if an option is missing.
pub fn assignments(selects: &[Node<'_>], date: Date, view: &View) -> Option<Vec<Act>> {
    let mut wanted = Vec::new();
    for &select in selects {
        let options = &select.facts().options;
        let number = |option: &str| numbers(option).next().map(|(_, number)| number);
        let has_names = options.iter().any(|option| !months_in(option, &view.locale).is_empty());
        let largest = options.iter().filter_map(|option| number(option)).max().unwrap_or_default();
        let (rank, value) = match largest {
            _ if has_names => (1, date.month().into()),
            _ if largest <= MONTHS => (1, date.month().into()),
            ..=31 => (2, date.day().into()),
            _ => (0, date.year()),
        };
        let fits = |option: &String| match months_in(option, &view.locale)[..] {
            [month] => month.month == date.month() && month.year.is_none_or(|year| year == date.year()),
            _ => !has_names && number(option) == u32::try_from(value).ok(),
        };
        let position = options.iter().position(fits);
        if position.is_none_or(|at| options[at] != select.facts().text) {
            wanted.push((rank, position.map(|at| Act::Assign(select.id(), at.to_string()))));
        }
    }
    wanted.sort_by_key(|&(rank, _)| rank);
    let acts: Vec<_> = wanted.iter().map_while(|(_, act)| act.clone()).collect();
    (wanted.is_empty() || !acts.is_empty()).then_some(acts)
}

/// What is left to type, the year first. `None` unless the inputs say which of them takes which part.
pub fn entries(boxes: &[Node<'_>], date: Date, view: &View) -> Option<Vec<Act>> {
    let parts = [
        (Term::YearPattern, date.year()),
        (Term::MonthPattern, date.month().into()),
        (Term::DayPattern, date.day().into()),
    ];
    let mut acts = Vec::new();
    for (term, value) in parts {
        let names = |part: &&Node<'_>| {
            ["name", "placeholder", "aria-label"]
                .iter()
                .filter_map(|name| part.attribute(name))
                .any(|name| view.lexicon.says(term, name))
        };
        let mut named = boxes.iter().filter(names);
        let own = named.next().filter(|_| named.next().is_none())?;
        if own.facts().text.parse() != Ok(value) {
            acts.push(Act::click(own.id()));
            acts.extend(Act::overwrite(own.id(), &format!("{value:02}")));
        }
    }
    Some(acts)
}
