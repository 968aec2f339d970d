//! How a page's language writes dates and money. The data is CLDR's, as the browser reports it.

use std::collections::BTreeMap;

use actiondex_snapshot::{fold_letters, plain_digits};
use serde::Deserialize;

use super::money::Signs;

/// What `src/page/locale.js` reports.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LocaleData {
    pub language: String,
    /// The region that the page declares.
    pub region: Option<String>,
    /// That, or where the language is most spoken.
    pub likely_region: Option<String>,
    /// For each month, its names in the page's language and in English.
    pub months: Vec<Vec<String>>,
    pub weekdays: Vec<String>,
    /// `day`, `month` and `year`, as they come in a numeric date.
    pub order: Vec<String>,
    /// What stands between them.
    pub separator: String,
    pub decimal: String,
    pub signs: Vec<CurrencySigns>,
    /// Names by code.
    pub countries: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
pub struct CurrencySigns {
    pub code: String,
    /// In the page's language.
    pub own: String,
    pub english: String,
    /// Without the letters that tell one dollar from another.
    pub narrow: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

#[derive(Debug)]
pub struct Locale {
    pub language: String,
    /// Unset for English with no region, which is written both ways.
    pub date_order: Option<DateOrder>,
    pub date_separator: Option<char>,
    /// Longest first.
    pub(super) months: Vec<(String, i8)>,
    weekdays: Vec<String>,
    pub signs: Signs,
    /// Names by code.
    pub countries: BTreeMap<String, String>,
}

impl Locale {
    pub fn new(data: LocaleData, currency_words: &BTreeMap<String, Vec<String>>) -> Locale {
        let plain = |name: &String| fold_letters(&plain_digits(name.clone())).trim_end_matches('.').to_owned();
        let named =
            data.months.iter().zip(1..).flat_map(|(names, month)| names.iter().map(move |name| (plain(name), month)));
        // A name that begins with its number, as in Chinese, is read as that number.
        let mut months: Vec<_> = named.filter(|(name, _)| name.starts_with(char::is_alphabetic)).collect();
        months.sort_by_key(|(name, month)| (std::cmp::Reverse(name.len()), name.clone(), *month));
        months.dedup();
        let date_order = match data.order.first().map(String::as_str) {
            _ if data.language == "en" && data.region.is_none() => None,
            Some("day") => Some(DateOrder::DayFirst),
            Some("month") => Some(DateOrder::MonthFirst),
            _ => Some(DateOrder::YearFirst),
        };
        let (signs, weekdays) = (Signs::new(&data, currency_words), data.weekdays.iter().map(plain).collect());
        Locale {
            language: data.language,
            date_order,
            date_separator: data.separator.chars().find(|c| ['/', '.', '-'].contains(c)),
            months,
            weekdays,
            signs,
            countries: data.countries,
        }
    }

    /// Whether a word is the name of a month or a weekday.
    pub fn is_calendar_word(&self, word: &str) -> bool {
        let word = fold_letters(word);
        self.weekdays.contains(&word) || self.months.iter().any(|(name, _)| *name == word)
    }
}

#[cfg(test)]
impl Locale {
    /// English month names and a few currencies, with a region's conventions.
    pub(crate) fn sample(region: Option<&str>, first: &str, decimal: &str) -> Locale {
        let name = |month, format| jiff::civil::date(2001, month, 1).strftime(format).to_string();
        let signs =
            [("USD", "$", "$"), ("CAD", "CA$", "$"), ("EUR", "€", "€"), ("GBP", "£", "£"), ("KWD", "KWD", "KWD")];
        let sign = |(code, english, narrow): (&str, &str, &str)| CurrencySigns {
            code: code.into(),
            own: english.into(),
            english: english.into(),
            narrow: narrow.into(),
        };
        let data = LocaleData {
            language: "en".into(),
            region: region.map(Into::into),
            likely_region: region.or(Some("US")).map(Into::into),
            months: (1..=12).map(|month| vec![name(month, "%B"), name(month, "%b")]).collect(),
            weekdays: ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map(String::from).into(),
            order: vec![first.into()],
            separator: "/".into(),
            decimal: decimal.into(),
            signs: signs.map(sign).into(),
            countries: [("GB".into(), "Royaume-Uni".into())].into(),
        };
        Locale::new(data, &BTreeMap::new())
    }
}
