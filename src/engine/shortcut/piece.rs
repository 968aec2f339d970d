//! The ways in which an address may write a parameter.

use super::visit::{Given, Values};

/// With `-` for whatever stands between the parts.
const DATES: [&str; 11] = [
    "%Y-%m-%d",
    "%Y-%_m-%_d",
    "%d-%m-%Y",
    "%_d-%_m-%Y",
    "%m-%d-%Y",
    "%_m-%_d-%Y",
    "%y-%m-%d",
    "%d-%m-%y",
    "%m-%d-%y",
    "%d-%b-%Y",
    "%d-%m",
];
const SEPARATORS: [&str; 8] = ["-", "", ".", "/", "%%2F", "%%2f", "+", "%%20"];
const DAYS: [&str; 2] = ["%d", "%-d"];
const MONTHS: [&str; 3] = ["%m", "%-m", "%b"];

pub struct Piece<'p> {
    pub param: &'p str,
    form: Form<'p>,
    /// Whether a match could be chance, as a lone `1` is.
    pub is_weak: bool,
    /// Whether it tells the parameter's value from the next one.
    pub is_telling: bool,
}

enum Form<'p> {
    Date(String),
    DaysSince(&'p str),
    Count,
    Code(fn(&str) -> String),
    Country(fn(&str) -> String),
}

impl<'p> Piece<'p> {
    pub fn all(values: impl Iterator<Item = (&'p String, &'p Given)>) -> Vec<Piece<'p>> {
        let (mut pieces, mut dates) = (Vec::<Piece<'p>>::new(), Vec::new());
        for (param, given) in values {
            if pieces.iter().any(|piece| piece.param == param) {
                continue;
            }
            let mut add = |form, is_weak, is_telling| pieces.push(Piece { param, form, is_weak, is_telling });
            match given {
                Given::Date(_) => {
                    for (date, separator) in DATES.iter().flat_map(|date| SEPARATORS.map(|own| (date, own))) {
                        // Numbers with no padding cannot be told apart with nothing between them.
                        if !(separator.is_empty() && date.contains('_')) {
                            add(Form::Date(date.replace('-', separator).replace('_', "-")), false, true);
                        }
                    }
                    add(Form::Date("%Y".into()), false, false);
                    DAYS.into_iter().for_each(|day| add(Form::Date(day.into()), true, true));
                    MONTHS.into_iter().for_each(|month| add(Form::Date(month.into()), true, false));
                    dates.iter().for_each(|&other| add(Form::DaysSince(other), true, true));
                    dates.push(param);
                }
                Given::Count(_) => add(Form::Count, true, true),
                Given::Place(_) => {
                    for case in [str::to_ascii_uppercase, str::to_ascii_lowercase] {
                        add(Form::Code(case), false, true);
                        add(Form::Country(case), true, false);
                    }
                }
                Given::Word(_) => {}
            }
        }
        pieces
    }

    /// Empty where the parameter is left out, and none where it is not known how the value is written.
    pub fn write(&self, values: &Values) -> Option<String> {
        let Some(given) = values.get(self.param) else { return Some(String::new()) };
        match &self.form {
            Form::Date(format) => jiff::fmt::strtime::format(format, given.date()?).ok(),
            Form::DaysSince(other) => Some((given.date()? - values.get(*other)?.date()?).get_days().abs().to_string()),
            Form::Count => Some(given.key()),
            Form::Code(case) => given.place()?.code.as_deref().map(case),
            Form::Country(case) => given.place()?.country.as_deref().map(case),
        }
    }
}
