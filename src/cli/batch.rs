//! Reads a batch: one JSON object of parameters per line.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::domain::{Flow, Outcome, Params, Query, Reason, Stop};

/// For each line that is not blank, its query or the outcome that says what is wrong with it.
/// `shared` are the parameters given as flags, which a line's own replace.
pub fn queries(text: &str, flow: &Arc<Flow>, shared: &Params) -> Vec<Result<Query, Box<Outcome>>> {
    let text = text.replace("\r\n", "\n");
    let lines =
        text.split(['\n', '\r']).zip(1..).map(|(line, number)| (line.trim().trim_start_matches('\u{FEFF}'), number));
    let query = |(line, number): (&str, usize)| {
        let bad = |params: Params, problem: String| {
            Box::new(Outcome::stopped(
                flow.masked(&params),
                Stop::new(Reason::BadInput, format!("line {number}: {problem}")).at("input"),
            ))
        };
        if line.contains(char::REPLACEMENT_CHARACTER) {
            return Err(bad(Params::new(), "this is not UTF-8; save the file as UTF-8".into()));
        }
        let Unrepeated(own) = serde_json::from_str(line).map_err(|error| {
            // A wrong type is reported with its value, which may be a secret.
            let cause = if error.to_string().starts_with("invalid type") {
                "this is no object".into()
            } else {
                error.to_string().replace(" at line 1 column", " at column")
            };
            bad(Params::new(), format!("{cause}; write one JSON object of parameters on each line"))
        })?;
        let params: Params = shared.clone().into_iter().chain(own).collect();
        Query::new(flow.clone(), &params, Timestamp::now()).map_err(|error| bad(params, error.to_string()))
    };
    lines.filter(|(line, _)| !line.is_empty()).map(query).collect()
}

/// An object in which no key comes twice. A plain map would keep the last value and say nothing.
#[derive(Default)]
struct Unrepeated(Params);

impl<'de> Deserialize<'de> for Unrepeated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Unrepeated::default())
    }
}

impl<'de> Visitor<'de> for Unrepeated {
    type Value = Unrepeated;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(serde::de::Error::custom(format!("`{key}` is given twice")));
            }
        }
        Ok(self)
    }
}
