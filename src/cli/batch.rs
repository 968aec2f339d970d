//! Reads a batch: one JSON object of parameters per line, or a table whose heading names them.

use std::sync::Arc;

use actiondex_snapshot::fold;
use jiff::Timestamp;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::domain::{Flow, Outcome, Params, Query, Reason, Stop};

const MOST_SEARCHES: usize = 100_000;
/// Spreadsheets use each of these, by country and by the format chosen.
const SEPARATORS: [u8; 4] = *b",;\t|";
/// A title and notes may stand above a table's heading.
const MOST_ROWS_ABOVE: usize = 20;
const NOT_UTF8: &str = "this is not UTF-8; save the file as UTF-8";

/// A line's number, and its parameters or what is wrong with it.
type Line = (usize, Result<Params, String>);

/// For each line that is not blank, its query or the outcome that says what is wrong with it.
/// `shared` are the parameters given as flags, which a line's own replace.
pub fn queries(text: &str, flow: &Arc<Flow>, shared: &Params) -> anyhow::Result<Vec<Result<Query, Box<Outcome>>>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_json = text.lines().take(MOST_ROWS_ABOVE).any(|line| line.trim_start().starts_with(['{', '[']));
    let lines = if is_json { None } else { table(&text, flow) }.unwrap_or_else(|| objects(&text));
    anyhow::ensure!(lines.len() <= MOST_SEARCHES, "the batch has more than {MOST_SEARCHES} lines; split it");
    let query = |(number, own): Line| {
        let bad = |params: Params, problem: String| {
            Box::new(Outcome::stopped(
                flow.masked(&params),
                Stop::new(Reason::BadInput, format!("line {number}: {problem}")).at("input"),
            ))
        };
        let params: Params =
            shared.clone().into_iter().chain(own.map_err(|problem| bad(Params::new(), problem))?).collect();
        Query::new(flow.clone(), &params, Timestamp::now()).map_err(|error| bad(params, error.to_string()))
    };
    Ok(lines.into_iter().map(query).collect())
}

fn objects(text: &str) -> Vec<Line> {
    let object = |line: &str| {
        if line.contains(char::REPLACEMENT_CHARACTER) {
            return Err(NOT_UTF8.into());
        }
        serde_json::from_str(line).map(|Unrepeated(own)| own).map_err(|error| {
            // A wrong type is reported with its value, which may be a secret.
            let cause = if error.to_string().starts_with("invalid type") {
                "this is no object".into()
            } else {
                error.to_string().replace(" at line 1 column", " at column")
            };
            format!("{cause}; write one JSON object of parameters on each line, or CSV with their names as its heading")
        })
    };
    let lines = (1..).zip(text.lines().map(|line| line.trim().trim_start_matches('\u{FEFF}')));
    lines
        .filter(|(_, line)| !line.is_empty())
        .take(MOST_SEARCHES + 1)
        .map(|(number, line)| (number, object(line)))
        .collect()
}

/// The heading is the row, and the separator the one, that names the most parameters. None if no row names any.
fn table(text: &str, flow: &Flow) -> Option<Vec<Line>> {
    let rows = |separator: u8| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        reader.into_records().flatten()
    };
    let param = |cell: &str| flow.params.keys().find(|name| fold(name) == fold(cell));
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        rows(separator)
            .take(MOST_ROWS_ABOVE)
            .enumerate()
            .map(move |(at, row)| (row.iter().filter_map(param).count(), separator, at))
    });
    let (_, separator, at) =
        candidates.filter(|&(named, ..)| named > 0).min_by_key(|&(named, ..)| std::cmp::Reverse(named))?;
    let mut rows = rows(separator).skip(at);
    let heading = rows.next()?;
    let params = |row: &csv::StringRecord| {
        let mut params = Params::new();
        for (at, cell) in row.iter().map(str::trim).enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let name = heading.get(at).map(str::trim).filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| format!("column {} has no heading; name its parameter, or put quotes round a value that has the separator in it", at + 1))?;
            if cell.contains(char::REPLACEMENT_CHARACTER) {
                return Err(NOT_UTF8.into());
            }
            if params.insert(param(name).map_or(name, String::as_str).into(), cell.into()).is_some() {
                return Err(format!("`{name}` is given twice"));
            }
        }
        Ok(params)
    };
    // A record's position is that of the blank lines before it.
    let number = |row: &csv::StringRecord| {
        let blank = |from: u64| text.bytes().skip(from as usize).take_while(|&byte| byte == b'\n').count();
        row.position().map_or(0, |own| own.line() as usize + blank(own.byte()))
    };
    let filled = rows.filter(|row| row.iter().any(|cell| !cell.trim().is_empty()) && *row != heading);
    Some(filled.take(MOST_SEARCHES + 1).map(|row| (number(&row), params(&row))).collect())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Lexicons, load_flow};
    use crate::monitor::store::in_words;

    fn read(text: &str) -> Vec<String> {
        let flow = load_flow("hotel-search", &Lexicons::built_in().base()).unwrap();
        let shared = serde_json::from_str(r#"{"adults": "2"}"#).unwrap();
        let said = |query: Result<Query, Box<Outcome>>| {
            query.map_or_else(|bad| bad.result.unwrap_err().message, |query| in_words(&query.params.into()))
        };
        queries(text, &flow, &shared).unwrap().into_iter().map(said).collect()
    }

    #[test]
    fn a_table_is_read_as_spreadsheets_save_it() {
        for text in [
            "destination,check_in,check_out,adults\n\"Portland, Maine\",2037-03-09,2037-03-11,",
            "sep=;\r\nOur trips;;\r\n\r\nDestination; Check in ;CHECK-OUT;\r\nPortland, Maine;2037-03-09; 2037-03-11;\r\n;;;\r\n",
            "\tdestination\tcheck_in\tcheck_out\r\tPortland, Maine\t2037-03-09\t2037-03-11",
        ] {
            assert_eq!(read(text), ["adults=2 destination=Portland, Maine check_in=2037-03-09 check_out=2037-03-11"]);
        }
    }

    #[test]
    fn a_row_that_is_unclear_is_named() {
        let said = read(
            "destination,check_in,check_out\nPorto,09/03/2037,2037-03-11\n\nPortland, Maine,2037-03-09,2037-03-11",
        );
        assert!(
            said[0].starts_with("line 2: `check_in`") && said[1].starts_with("line 4: column 4 has no heading"),
            "{said:?}"
        );
    }
}
