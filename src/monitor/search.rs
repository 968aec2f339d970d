//! One question to one site. Watches that ask the same question share its checks and its history.

use std::collections::BTreeMap;
use std::sync::Arc;

use actiondex_snapshot::fold;
use jiff::civil::{Date, Time};
use serde::{Deserialize, Serialize};

use crate::domain::{Filter, Flow, Query, Value};

#[derive(Debug)]
pub struct Search {
    /// The same however the question is spelled. It is stored, so its form may never change.
    pub key: String,
    pub site: String,
    pub flow: Arc<Flow>,
    /// A JSON object.
    pub params: String,
    pub wanted: Arc<Wanted>,
    /// The first day of the trip.
    pub date: Option<Date>,
}

/// A [`Filter`] as it is written and stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wanted {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_stops: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "super::config::one_or_many")]
    carriers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    departs_after: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    departs_before: Option<Time>,
}

impl From<Wanted> for Filter {
    fn from(Wanted { max_stops, carriers, departs_after, departs_before }: Wanted) -> Filter {
        Filter { max_stops, carriers, departs_after, departs_before }
    }
}

impl Search {
    pub fn new(site: &str, query: &Query, wanted: Arc<Wanted>) -> Search {
        let plain = |value: &Value| match value {
            Value::Place(place) => place.airport.map_or_else(|| fold(&place.asked), |airport| airport.code.into()),
            Value::Text(text) | Value::Choice(text) => text.clone(),
            Value::Date(date) => date.to_string(),
            Value::Count(count) => count.to_string(),
            Value::Counts(counts) => written(counts),
        };
        let given = query.values().filter(|(name, _)| !query.is_default(name));
        let values: BTreeMap<_, _> = given.map(|(name, value)| (name, plain(value))).collect();
        Search {
            key: written(&(site, &query.flow.name, values, &wanted)),
            site: site.into(),
            flow: query.flow.clone(),
            params: written(&query.params),
            wanted,
            date: query.values().find_map(|(_, value)| if let Value::Date(date) = value { Some(*date) } else { None }),
        }
    }
}

fn written(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is text")
}

/// Parameters on one line, as in `from=SFO to=JFK`.
pub fn in_words(params: &serde_json::Value) -> String {
    let pairs = params.as_object().into_iter().flatten();
    let words =
        pairs.map(|(name, value)| format!("{name}={}", value.as_str().map_or_else(|| value.to_string(), String::from)));
    words.collect::<Vec<_>>().join(" ")
}
