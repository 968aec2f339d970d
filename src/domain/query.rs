//! A flow's parameters, checked and resolved before any browser starts.

use std::sync::Arc;

use actiondex_snapshot::fold;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{self, TimeZone};
use serde_json::Value as Json;

use super::{Flow, Param, ParamKind, Place, PlaceError, Step};

/// Parameters as the user gave them.
pub type Params = serde_json::Map<String, Json>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Place(Place),
    Date(Date),
    Count(u32),
    Counts(Vec<u32>),
    /// The label of the chosen option.
    Choice(String),
}

#[derive(Clone, Debug)]
pub struct Query {
    pub flow: Arc<Flow>,
    pub params: Params,
    /// In the flow's order, defaults filled in.
    values: IndexMap<String, Value>,
}

/// Each message names the cause and the fix.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum QueryError {
    #[error("{flow} has no parameter {name:?}; it takes {known}")]
    Unknown { flow: String, name: String, known: String },
    #[error("`{0}` is given twice; keep one")]
    Repeated(String),
    #[error("`{0}` is missing; give it as a flag (--{0}) or on the batch line")]
    Missing(String),
    #[error("`{name}` is {given}; it must be {expected}")]
    Malformed { name: String, given: String, expected: String },
    #[error("`{name}`: {source}")]
    Place { name: String, source: PlaceError },
    #[error("`{name}` is {date}, which is in the past; choose {today} or later")]
    Past { name: String, date: Date, today: Date },
    #[error("`{name}` ({date}) is too early for `{other}` ({bound}); choose {earliest} or later")]
    TooEarly { name: String, date: Date, other: String, bound: Date, earliest: Date },
    #[error("`{name}` has {given} numbers and `{other}` is {wanted}; give one for each")]
    Length { name: String, given: usize, other: String, wanted: u32 },
    #[error("`{name}` and `{other}` are the same place; change one of them")]
    SamePlace { name: String, other: String },
}

/// Other ways to write a date that can be read in one way only.
const PLAIN_DATES: [&str; 5] = ["%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"];
/// The most characters in a parameter.
const LONGEST_VALUE: usize = 500;
/// With no place to go by, a date is past once it is past in the world's last time zone.
const LAST_OFFSET_HOURS: i8 = -12;

impl Query {
    pub fn new(flow: Arc<Flow>, params: &Params, now: Timestamp) -> Result<Query, QueryError> {
        let mut given = IndexMap::new();
        for (key, json) in params {
            let exact = flow.params.get_key_value(key).map(|(name, _)| name);
            let Some(name) = exact.or_else(|| flow.params.keys().find(|name| fold(name) == fold(key))) else {
                let known = flow.params.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(QueryError::Unknown { flow: flow.name.clone(), name: key.clone(), known });
            };
            let is_blank = json.is_null() || json.as_str().is_some_and(|text| text.trim().is_empty());
            if !is_blank && given.insert(name, json).is_some() {
                return Err(QueryError::Repeated(name.clone()));
            }
        }
        let mut values = IndexMap::new();
        for (name, param) in &flow.params {
            match given.get(name).copied().or(param.default.as_ref()) {
                Some(json) => values.insert(name.clone(), param.parse(name, json)?),
                None if param.optional => None,
                None => return Err(QueryError::Missing(name.clone())),
            };
        }
        let query = Query { flow: flow.clone(), params: params.clone(), values };
        flow.params.iter().try_for_each(|(name, param)| query.check_relations(name, param, now))?;
        Ok(query)
    }

    /// Makes it the same trip on other days, which costs far less than a new query. After an error it is of no use
    /// until it is moved again.
    pub fn move_to(&mut self, dates: &[(&str, Date)], now: Timestamp) -> Result<(), QueryError> {
        for &(name, date) in dates {
            if let Some((given, value)) = self.params.get_mut(name).zip(self.values.get_mut(name)) {
                (*given, *value) = (date.to_string().into(), Value::Date(date));
            }
        }
        let mut dated = self.flow.params.iter().filter(|(_, param)| param.kind == ParamKind::Date);
        dated.try_for_each(|(name, param)| self.check_relations(name, param, now))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub fn is_default(&self, name: &str) -> bool {
        let default = self.flow.params.get(name).and_then(|param| param.parse(name, param.default.as_ref()?).ok());
        default.is_some() && default.as_ref() == self.get(name)
    }

    pub fn applies(&self, step: &Step) -> bool {
        let is_given = |name: &String| self.values.contains_key(name);
        step.param.iter().chain(&step.when).chain(step.days_between.iter().flatten()).all(is_given)
            && !step.unless.iter().any(is_given)
    }

    /// The value that a step sets.
    pub fn value_of(&self, step: &Step) -> Option<Value> {
        if let Some([first, last]) = &step.days_between {
            let (Value::Date(first), Value::Date(last)) = (self.get(first)?, self.get(last)?) else { return None };
            return (*last - *first).get_days().try_into().ok().map(Value::Count);
        }
        step.param.as_ref().map_or_else(|| step.fixed_value(), |name| self.get(name).cloned())
    }

    fn check_relations(&self, name: &str, param: &Param, now: Timestamp) -> Result<(), QueryError> {
        let other = |other: &Option<String>| other.as_ref().and_then(|other| self.values.get_key_value(other));
        let name = name.to_owned();
        if let (Some(Value::Counts(list)), Some((other, &Value::Count(wanted)))) =
            (self.get(&name), other(&param.as_many_as))
            && list.len() != wanted as usize
        {
            return Err(QueryError::Length { name, given: list.len(), other: other.clone(), wanted });
        }
        let days_after = jiff::Span::new().days(i64::from(param.later_than.is_some()));
        let bound = other(&param.later_than).or(other(&param.not_before));
        match (self.get(&name), other(&param.differs_from), bound, other(&param.local_to)) {
            (Some(Value::Place(place)), Some((other, Value::Place(twin))), ..) if place.is_same_as(twin) => {
                Err(QueryError::SamePlace { name, other: other.clone() })
            }
            (Some(&Value::Date(date)), _, Some((other, &Value::Date(bound))), _)
                if date < bound.saturating_add(days_after) =>
            {
                Err(QueryError::TooEarly {
                    name,
                    date,
                    other: other.clone(),
                    bound,
                    earliest: bound.saturating_add(days_after),
                })
            }
            (Some(&Value::Date(date)), _, _, Some((_, there))) => {
                let zone = if let Value::Place(place) = there { place.time_zone() } else { None };
                let today = zone.unwrap_or(TimeZone::fixed(tz::offset(LAST_OFFSET_HOURS))).to_datetime(now).date();
                if date < today { Err(QueryError::Past { name, date, today }) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }
}

impl Param {
    pub fn parse(&self, name: &str, json: &Json) -> Result<Value, QueryError> {
        let malformed = || {
            let given = if self.secret { "not valid".into() } else { json.to_string().chars().take(60).collect() };
            QueryError::Malformed { name: name.into(), given, expected: self.expectation() }
        };
        let raw = match json {
            Json::String(text) => text.clone(),
            Json::Number(number) => number.to_string(),
            Json::Array(_) if self.kind == ParamKind::Counts => json.to_string().replace(['[', ']', '"'], ""),
            _ => return Err(malformed()),
        };
        if raw.chars().count() > LONGEST_VALUE {
            return Err(malformed());
        }
        let text = raw.split_whitespace().collect::<Vec<_>>().join(" ");
        let in_range = |count: &u32| (self.min.unwrap_or(0)..=self.max.unwrap_or(u32::MAX)).contains(count);
        let count = |text: &str| text.trim_end_matches(".0").parse().ok().filter(in_range);
        match self.kind {
            ParamKind::Text => Some(Value::Text(raw)),
            ParamKind::Place if !text.contains(char::is_alphabetic) => None,
            ParamKind::Place if self.free_text => Some(Value::Place(Place::area(&text))),
            ParamKind::Place => Some(Value::Place(
                Place::resolve(&text).map_err(|source| QueryError::Place { name: name.into(), source })?,
            )),
            ParamKind::Date => {
                let written = || {
                    PLAIN_DATES
                        .iter()
                        .find_map(|format| Date::strptime(format, &text).ok().filter(|date| date.year() >= 1000))
                };
                text.parse().ok().or_else(written).map(Value::Date)
            }
            ParamKind::Count => count(&text).map(Value::Count),
            ParamKind::Counts => {
                let parts = text.split([',', ';', ' ', '，', '、']).filter(|part| !part.is_empty());
                parts.map(count).collect::<Option<_>>().map(Value::Counts)
            }
            ParamKind::Choice => self
                .choices
                .iter()
                .find(|(choice, _)| fold(choice) == fold(&text))
                .map(|(_, label)| Value::Choice(label.clone())),
        }
        .ok_or_else(malformed)
    }

    /// What a value must be, for help and for errors.
    pub fn expectation(&self) -> String {
        let range =
            format!("from {}{}", self.min.unwrap_or(0), self.max.map(|max| format!(" to {max}")).unwrap_or_default());
        match self.kind {
            ParamKind::Text => format!("text of at most {LONGEST_VALUE} characters"),
            ParamKind::Place if self.free_text => "the name of a place".into(),
            ParamKind::Place => "an IATA code or a city's name".into(),
            ParamKind::Date => "a date as YYYY-MM-DD".into(),
            ParamKind::Count => format!("a whole number {range}"),
            ParamKind::Counts => format!("whole numbers {range}, with commas between them"),
            ParamKind::Choice => {
                format!("one of {}", self.choices.keys().map(String::as_str).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl Step {
    /// Its `value`, if that suits its action.
    pub fn fixed_value(&self) -> Option<Value> {
        let json = self.value.as_ref()?;
        match self.action.takes()? {
            ParamKind::Text => json.as_str().map(|text| Value::Text(text.into())),
            ParamKind::Choice => json.as_str().map(|label| Value::Choice(label.into())),
            ParamKind::Count => json.as_u64()?.try_into().ok().map(Value::Count),
            ParamKind::Counts => serde_json::from_value(json.clone()).ok().map(Value::Counts),
            ParamKind::Place => Place::resolve(json.as_str()?).ok().map(Value::Place),
            ParamKind::Date => json.as_str()?.parse().ok().map(Value::Date),
        }
    }
}
