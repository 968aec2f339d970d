//! A search that went through the form, and the address at which it ended.

use std::collections::BTreeMap;

use actiondex_snapshot::{fold, has_word};
use jiff::civil::Date;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::domain::{Place, Query, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub values: Values,
    pub url: String,
    /// The parameters that its results showed back.
    pub shown: Vec<String>,
}

/// By parameter.
pub type Values = BTreeMap<String, Given>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Given {
    Date(Date),
    Count(u32),
    Place(Spelled),
    /// A value that a site may write in any way.
    Word(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spelled {
    pub asked: String,
    pub is_airport: bool,
    pub city: Option<String>,
    pub country: Option<String>,
    /// The code that the address has for it.
    pub code: Option<String>,
    /// Whether the address has its name.
    pub is_named: bool,
}

impl Given {
    pub fn place(&self) -> Option<&Spelled> {
        if let Given::Place(place) = self { Some(place) } else { None }
    }

    pub fn date(&self) -> Option<Date> {
        if let Given::Date(date) = self { Some(*date) } else { None }
    }

    /// Equal for the same request.
    pub fn key(&self) -> String {
        match self {
            Given::Date(date) => date.to_string(),
            Given::Count(count) => count.to_string(),
            Given::Place(Spelled { asked: text, .. }) | Given::Word(text) => text.clone(),
        }
    }
}

impl Visit {
    pub fn new(query: &Query, url: &str, shown: &[String]) -> Visit {
        let path = url.splitn(4, '/').last().unwrap_or_default();
        let words = fold(&percent_decode_str(path).decode_utf8_lossy().replace(|c: char| !c.is_alphabetic(), " "));
        let spelling = |place: &Place| {
            let mut codes = place.codes();
            codes.retain(|code| has_word(&words, &fold(code)));
            (only(codes), place.is_named_in(&words))
        };
        Visit { values: values(query, spelling), url: url.into(), shown: shown.into() }
    }

    /// A query's values, each place with the code that it had before or else the only one that it can have.
    pub fn expected(query: &Query, visits: &[Visit]) -> Values {
        values(query, |place| {
            let mut seen = places(visits).rev();
            let seen = seen.find(|own| own.asked == place.asked).map(|own| own.code.clone());
            (seen.unwrap_or_else(|| sure_code(place)), false)
        })
    }

    /// Whether it was the same search, dates aside.
    pub fn is_like(&self, other: &Visit) -> bool {
        let undated = |visit: &Visit| -> Vec<_> {
            visit.values.iter().map(|(name, own)| (name.clone(), own.date().is_none().then(|| own.key()))).collect()
        };
        undated(self) == undated(other)
    }
}

pub fn places(visits: &[Visit]) -> impl DoubleEndedIterator<Item = &Spelled> {
    visits.iter().flat_map(|visit| visit.values.values()).filter_map(Given::place)
}

fn only(mut codes: Vec<&str>) -> Option<String> {
    codes.dedup();
    if let [code] = codes[..] { Some(code.into()) } else { None }
}

/// None for a city of several airports, which a form may take for any of them or for all, nor for that city's code.
fn sure_code(place: &Place) -> Option<String> {
    let code = only(place.codes()).filter(|_| !place.is_area)?;
    let is_also_a_city = place.city.is_some_and(|city| city.code == code && city.airport_codes().count() > 1);
    (!is_also_a_city).then_some(code)
}

fn values(query: &Query, spelling: impl Fn(&Place) -> (Option<String>, bool)) -> Values {
    let given = |value: &Value| match value {
        Value::Date(date) => Given::Date(*date),
        Value::Count(count) => Given::Count(*count),
        Value::Text(text) | Value::Choice(text) => Given::Word(text.clone()),
        Value::Counts(counts) => Given::Word(counts.iter().map(u32::to_string).collect::<Vec<_>>().join(",")),
        Value::Place(place) => {
            let (code, is_named) = spelling(place);
            Given::Place(Spelled {
                asked: place.asked.clone(),
                is_airport: place.airport.is_some(),
                city: place.city.map(|city| city.name.into()),
                country: place.city.map(|city| city.country.into()),
                code,
                is_named,
            })
        }
    };
    query.values().map(|(name, value)| (name.into(), given(value))).collect()
}
