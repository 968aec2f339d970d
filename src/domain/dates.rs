//! Reads dates and months from text, in any order and with month names from the page's locale.

use actiondex_snapshot::{fold_letters, stands_alone};
use jiff::civil::Date;

use super::{DateOrder, Locale};

/// A date as printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Printed {
    year: Option<i16>,
    month: i8,
    day: i8,
    /// Set for two bare numbers, which a page with its days first means the other way round.
    reversible: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Month {
    pub year: Option<i16>,
    pub month: i8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token {
    Number {
        value: i16,
        digits: usize,
    },
    Name(i8),
    /// A sign, or the character for year, month or day.
    Mark(char),
    /// Two letters or fewer: "th", "de", "of".
    Particle,
    Other,
}
use Token::{Mark, Name, Number, Other, Particle};

/// The fewest letters by which a month's name may be shortened: "Sept".
const SHORTEST_ABBREVIATION: usize = 4;

/// Thai pages count years from 543 BCE.
const BUDDHIST_ERA: i16 = 543;
const BUDDHIST_YEARS: std::ops::Range<i16> = 2560..2650;

impl Printed {
    /// Whether it can be that date. With no order known, `05/04` can be either.
    pub fn is(self, date: Date, order: Option<DateOrder>) -> bool {
        let straight = (self.month, self.day) == (date.month(), date.day());
        let reversed = self.reversible && (self.day, self.month) == (date.month(), date.day());
        let days_agree = match order.filter(|_| self.is_ambiguous()) {
            Some(DateOrder::DayFirst) => reversed,
            Some(_) => straight,
            None => straight || reversed,
        };
        days_agree && self.year.is_none_or(|year| year == date.year())
    }

    /// Whether it is one date with the day first and another with the month first.
    pub fn is_ambiguous(self) -> bool {
        self.reversible && self.month != self.day && self.month <= 12 && self.day <= 12
    }

    /// Whether it is just two numbers, which may as well be a rating or a range.
    pub fn is_bare(self) -> bool {
        self.reversible && self.year.is_none()
    }

    /// The order in which it is written, given that it is that date.
    pub fn order_for(self, date: Date) -> Option<DateOrder> {
        let order = if self.month == date.month() { DateOrder::MonthFirst } else { DateOrder::DayFirst };
        (self.reversible && self.month != self.day && self.is(date, None)).then_some(order)
    }

    /// The date, where the text leaves no doubt of it.
    pub fn exact(self) -> Option<Date> {
        let (month, day) = if self.month > 12 { (self.day, self.month) } else { (self.month, self.day) };
        Date::new(self.year?, month, day).ok().filter(|_| !self.is_ambiguous())
    }
}

/// The dates in a text. A range such as "9–16 March" is two.
pub fn dates_in(text: &str, locale: &Locale) -> Vec<Printed> {
    let tokens = tokens(text, locale);
    let (mut rest, mut dates) = (&tokens[..], Vec::new());
    while !rest.is_empty() {
        rest = numeric(rest, &mut dates).or_else(|| named(rest, &mut dates)).unwrap_or(&rest[1..]);
    }
    let is_real = |(month, day)| (1..=12).contains(&month) && (1..=31).contains(&day);
    dates.retain(|date| is_real((date.month, date.day)) || date.reversible && is_real((date.day, date.month)));
    dates
}

/// The months in a calendar's heading.
pub fn months_in(text: &str, locale: &Locale) -> Vec<Month> {
    let mut tokens = tokens(text, locale);
    tokens.retain(|token| !matches!(token, Particle | Mark(',' | '.' | '年')));
    let (mut rest, mut months) = (&tokens[..], Vec::new());
    while !rest.is_empty() {
        let (leading, after) = take_year(rest);
        let (month, after) = match *after {
            [Name(month), ref after @ ..] => (month.into(), after),
            [Number { value, .. }, Mark('月'), ref after @ ..] => (value, after),
            [Mark('/' | '-'), Number { value, digits: ..=2 }, ref after @ ..] if leading.is_some() => (value, after),
            [Number { value, digits: ..=2 }, Mark('/'), Number { digits: 4, .. }, ..] => (value, &after[2..]),
            // "2027.06." and "06.2027", but not "2027.06.01".
            [Number { value, digits: ..=2 }, ref after @ ..]
                if matches!(
                    (leading, after),
                    (Some(_), [] | [Mark(_) | Other, ..]) | (None, [Number { digits: 4, .. }, ..])
                ) =>
            {
                (value, after)
            }
            _ => (0, &rest[1..]),
        };
        rest = after;
        if (1..=12).contains(&month) {
            let (year, after) = if leading.is_some() { (leading, rest) } else { take_year(rest) };
            months.push(Month { year, month: month as i8 });
            rest = after;
        }
    }
    months
}

fn numeric<'t>(tokens: &'t [Token], dates: &mut Vec<Printed>) -> Option<&'t [Token]> {
    let mut add = |year, month: i16, day: i16, reversible| {
        dates.push(Printed { year, month: month.min(99) as i8, day: day.min(99) as i8, reversible });
    };
    match *tokens {
        [
            Number { value: year, digits: 4 },
            Mark('-' | '/' | '.' | '年'),
            Number { value: month, .. },
            Mark('-' | '/' | '.' | '月'),
            Number { value: day, digits: ..=2 },
            ref rest @ ..,
        ] => {
            add(Some(year), month, day, false);
            Some(rest)
        }
        [
            Number { value: a, digits: ..=2 },
            Mark(one @ ('-' | '/' | '.')),
            Number { value: b, digits: ..=2 },
            Mark(two),
            Number { value: year, digits: digits @ (2 | 4) },
            ref rest @ ..,
        ] if one == two => {
            add(Some(if digits == 2 { 2000 + year } else { year }), a, b, true);
            Some(rest)
        }
        [Number { value: month, .. }, Mark('月'), Number { value: day, digits: ..=2 }, ref rest @ ..] => {
            add(None, month, day, false);
            Some(rest)
        }
        [Number { value: 24, .. }, Mark('/'), Number { value: 7, digits: 1 }, ref rest @ ..] => Some(rest),
        [Number { value: a, digits: ..=2 }, Mark('/'), Number { value: b, digits: ..=2 }, ref rest @ ..]
        | [Number { value: a, digits: ..=2 }, Mark('.'), Number { value: b, digits: ..=2 }, Mark('.'), ref rest @ ..] =>
        {
            add(None, a, b, true);
            Some(rest)
        }
        [Number { value: a, digits: 2 }, Mark('-'), Number { value: b, digits: 2 }, ref rest @ ..]
            if take_name(rest).is_none() =>
        {
            add(None, a, b, true);
            Some(rest)
        }
        _ => None,
    }
}

fn named<'t>(tokens: &'t [Token], dates: &mut Vec<Printed>) -> Option<&'t [Token]> {
    let until = |rest: &'t [Token]| take_day(rest.strip_prefix(&[Mark('-')])?);
    let (month, first, last, rest) = if let Some((first, rest)) = take_day(tokens) {
        let (last, rest) = until(rest).map_or((None, rest), |(last, rest)| (Some(last), rest));
        let (month, rest) = take_name(rest)?;
        (month, first, last, rest)
    } else {
        let (month, rest) = take_name(tokens).filter(|_| matches!(tokens, [Name(_), ..]))?;
        let (first, rest) = take_day(rest)?;
        // A weekday that looks like a month, as "mar. 9 mars" does, leaves the day to the name after it.
        if matches!(rest, [Name(_), ..]) && take_name(rest).is_some_and(|(_, after)| take_day(after).is_none()) {
            return None;
        }
        match until(rest).filter(|&(last, after)| last > first && !matches!(after, [Name(_) | Other, ..])) {
            Some((last, rest)) => (month, first, Some(last), rest),
            None => (month, first, None, rest),
        }
    };
    let skipped = rest.iter().take(2).take_while(|token| matches!(token, Particle | Mark(',' | '-'))).count();
    let (year, after) = take_year(&rest[skipped..]);
    dates.extend([Some(first), last].into_iter().flatten().map(|day| Printed { year, month, day, reversible: false }));
    Some(if year.is_some() { after } else { rest })
}

fn take_day(tokens: &[Token]) -> Option<(i8, &[Token])> {
    let [Number { value, digits: ..=2 }, rest @ ..] = tokens else { return None };
    Some((*value as i8, rest.strip_prefix(&[Particle]).or(rest.strip_prefix(&[Mark('.')])).unwrap_or(rest)))
}

fn take_name(tokens: &[Token]) -> Option<(i8, &[Token])> {
    let ([Name(month), rest @ ..] | [Particle | Mark('-'), Name(month), rest @ ..]) = tokens else { return None };
    // In "9 - March 16" the dash joins two dates.
    if tokens[0] == Mark('-') && take_day(rest).is_some() {
        return None;
    }
    Some((*month, rest.strip_prefix(&[Mark('.')]).unwrap_or(rest)))
}

fn take_year(tokens: &[Token]) -> (Option<i16>, &[Token]) {
    match tokens {
        [Number { value: year @ 1900..2200, .. }, rest @ ..] => (Some(*year), rest),
        _ => (None, tokens),
    }
}

fn tokens(text: &str, locale: &Locale) -> Vec<Token> {
    let text = fold_letters(text);
    let (mut at, mut tokens) = (0, Vec::new());
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let run = |test: fn(char) -> bool| &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())];
        let name = || {
            locale.months.iter().find(|(name, _)| rest.starts_with(name) && stands_alone(&text, at..at + name.len()))
        };
        let (token, length) = match c {
            '0'..='9' => {
                let digits = run(|c| c.is_ascii_digit());
                let is_time = text[..at].ends_with(':') && text[..at - 1].ends_with(char::is_numeric)
                    || rest[digits.len()..].strip_prefix(':').is_some_and(|after| after.starts_with(char::is_numeric));
                let in_common_era = |year| if BUDDHIST_YEARS.contains(&year) { year - BUDDHIST_ERA } else { year };
                let value = digits.parse().ok().filter(|_| !is_time).map(in_common_era);
                (Some(value.map_or(Other, |value| Number { value, digits: digits.len() })), digits.len())
            }
            '年' | '년' => (Some(Mark('年')), c.len_utf8()),
            '月' | '월' => (Some(Mark('月')), c.len_utf8()),
            '–' | '—' | '‐' | '~' => (Some(Mark('-')), c.len_utf8()),
            _ if c.is_whitespace() => (None, c.len_utf8()),
            _ if !c.is_alphabetic() => (Some(Mark(c)), c.len_utf8()),
            _ => match (name(), run(|c| c.is_alphabetic() && c < '\u{0E00}')) {
                (Some((name, month)), _) => (Some(Name(*month)), name.len()),
                (None, "") => (Some(Other), c.len_utf8()),
                (None, word) => {
                    let shortened = locale
                        .months
                        .iter()
                        .find(|(name, _)| word.chars().count() >= SHORTEST_ABBREVIATION && name.starts_with(word));
                    let other = if word.chars().count() <= 2 && word != "to" { Particle } else { Other };
                    (Some(shortened.map_or(other, |&(_, month)| Name(month))), word.len())
                }
            },
        };
        tokens.extend(token);
        at += length;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn read(text: &str) -> Vec<Printed> {
        dates_in(text, &Locale::sample(None, "month", "."))
    }

    #[test]
    fn reads_a_date_however_it_is_written() {
        let texts = "2027-03-19|3/19/2027|19.03.27|Fri, Mar 19|Friday, March 19th, 2027|19 Mar 2027|19th of March|19-Mar-2027\
                     |2027年3月19日|3月19日 周五|2027년 3월 19일|6:15 Mar 19|19 Mar 2 adults|Fri 19/03|03-19|Fri Mar 19 2027";
        for text in texts.split('|') {
            assert!(matches!(read(text)[..], [only] if only.is(date(2027, 3, 19), None)), "{text}: {:?}", read(text));
        }
        assert!(!read("19 Mar 2028")[0].is(date(2027, 3, 19), None));
        assert_eq!(read("24/7 help, 7h 25m, 12 flights in May"), []);
    }

    #[test]
    fn reads_both_ends_of_a_range() {
        for text in
            ["Mar 9 – 16", "9–16 March 2027", "Mar 9 - Mar 16, 2027", "9 Mar - 16 Mar", "2027-03-09 – 2027-03-16"]
        {
            let found = read(text);
            assert!(
                matches!(found[..], [a, b] if a.is(date(2027, 3, 9), None) && b.is(date(2027, 3, 16), None)),
                "{text}: {found:?}"
            );
        }
        assert_eq!(read("Mar 1 - 2 adults").len(), 1);
    }

    #[test]
    fn two_bare_numbers_follow_the_order() {
        let printed = read("04/05/2027")[0];
        assert!(printed.is(date(2027, 5, 4), Some(DateOrder::DayFirst)));
        assert!(!printed.is(date(2027, 5, 4), Some(DateOrder::MonthFirst)));
        assert_eq!(printed.exact(), None);
        assert_eq!(printed.order_for(date(2027, 5, 4)), Some(DateOrder::DayFirst));
    }

    #[test]
    fn reads_months_from_headings() {
        let months = |text| months_in(text, &Locale::sample(None, "month", "."));
        for text in
            ["September 2027", "2027年9月", "2027年 9月", "Sept. 2027", "09/2027", "2027-09", "2027. 9.", "09.2027"]
        {
            assert_eq!(months(text), [Month { year: Some(2027), month: 9 }], "{text}");
        }
        assert_eq!(months("December 2027 January 2028")[1], Month { year: Some(2028), month: 1 });
    }
}
