//! How a field wants a date typed.

use actiondex_snapshot::{Control, Source, Term, fold};
use jiff::civil::Date;

use super::shown;
use crate::domain::DateOrder;
use crate::index::View;

#[derive(Clone, Copy)]
pub struct Pattern {
    pub order: DateOrder,
    separator: char,
    has_short_year: bool,
}

impl Pattern {
    /// From a hint such as `dd/mm/yyyy` in or beside the field.
    pub fn stated(view: &View, control: &Control) -> Option<Pattern> {
        let texts = control
            .texts
            .iter()
            .filter(|(source, _)| !matches!(source, Source::Name | Source::Token))
            .map(|(_, text)| text.clone());
        let hints: Vec<_> = texts.chain([shown(view, control).replace(' ', "")]).collect();
        hints.iter().flat_map(|text| text.split([' ', '(', ')'])).find_map(|word| {
            let separator = word.chars().find(|c| ['/', '.', '-'].contains(c))?;
            let [first, second, third] = word.split(separator).collect::<Vec<_>>()[..] else { return None };
            let is = |term, part: &str| view.lexicon.says(term, part);
            let order = match () {
                () if is(Term::YearPattern, first) && is(Term::MonthPattern, second) && is(Term::DayPattern, third) => {
                    DateOrder::YearFirst
                }
                () if !is(Term::YearPattern, third) => return None,
                () if is(Term::DayPattern, first) && is(Term::MonthPattern, second) => DateOrder::DayFirst,
                () if is(Term::MonthPattern, first) && is(Term::DayPattern, second) => DateOrder::MonthFirst,
                () => return None,
            };
            Some(Pattern {
                order,
                separator,
                has_short_year: order != DateOrder::YearFirst && fold(third).chars().count() == 2,
            })
        })
    }

    /// The locale's order, with the separator of the date that the field holds, or else the locale's.
    pub fn usual(order: DateOrder, value: &str, separator: Option<char>) -> Pattern {
        let is_iso = value.parse::<Date>().is_ok();
        let order = if is_iso { DateOrder::YearFirst } else { order };
        let separator = value
            .chars()
            .find(|c| ['/', '.', '-'].contains(c))
            .or(separator)
            .unwrap_or(if order == DateOrder::YearFirst { '-' } else { '/' });
        Pattern { order, separator, has_short_year: false }
    }

    pub fn write(self, date: Date) -> String {
        let year = if self.has_short_year { "%y" } else { "%Y" };
        let parts = match self.order {
            DateOrder::DayFirst => ["%d", "%m", year],
            DateOrder::MonthFirst => ["%m", "%d", year],
            DateOrder::YearFirst => [year, "%m", "%d"],
        };
        date.strftime(&parts.join(&self.separator.to_string())).to_string()
    }
}
