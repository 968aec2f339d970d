//! History as JSON Lines or CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use serde_json::Value;

use super::{Entry, Selection, Store, StoreError, in_words};
use crate::monitor::check::Quote;
use crate::trace::name as name_of;

/// Each is a transaction of its own, so that a slow reader never makes the daemon's log grow.
const PAGE: u32 = 200;
const OF_CHECK: [&str; 13] = [
    "at",
    "id",
    "watches",
    "site",
    "flow",
    "params",
    "filter",
    "proxy",
    "signed_in",
    "status",
    "reason",
    "message",
    "url",
];
const OF_PRICE: [&str; 4] = ["amount", "currency", "basis", "total"];
const DETAILS: [&str; 9] =
    ["unit_amount", "fare", "name", "number", "times", "duration_minutes", "stops", "link", "text"];

#[derive(Clone, Copy)]
pub enum Format {
    /// A result on each line.
    JsonLines,
    /// An offer in each row, and one row for a check that has none.
    Csv,
}

impl Store {
    /// Oldest first.
    pub fn export(&mut self, selection: Selection, format: Format, mut output: impl Write) -> Result<(), StoreError> {
        let mut selection = Selection { oldest_first: true, with_offers: true, ..selection };
        if let Format::Csv = format {
            // Without the mark, Excel reads UTF-8 as Windows-1252.
            write!(output, "\u{FEFF}{}\r\n", [&OF_CHECK[..], &OF_PRICE, &DETAILS].concat().join(","))?;
        }
        loop {
            let page = self.read(|tables| tables.history(&selection, PAGE))?;
            output.write_all(&written(&page, format)?)?;
            match page.last().filter(|_| page.len() == PAGE as usize) {
                Some(last) => selection.beyond = Some(last.id.clone()),
                None => return Ok(output.flush()?),
            }
        }
    }
}

fn written(entries: &[Entry], format: Format) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Format::JsonLines = format {
        for entry in entries {
            serde_json::to_writer(&mut bytes, entry)?;
            bytes.push(b'\n');
        }
        return Ok(bytes);
    }
    // In quotes, a semicolon cannot begin a cell of its own where that is the separator.
    let mut csv = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(bytes);
    for entry in entries {
        let (check, offers) = (check_cells(entry), &entry.result.offers);
        for offer in offers
            .iter()
            .map(offer_cells)
            .chain(offers.is_empty().then(|| vec![String::new(); OF_PRICE.len() + DETAILS.len()]))
        {
            csv.write_record(check.iter().chain(&offer).map(|cell| inert(cell).into_owned()))?;
        }
    }
    csv.into_inner().map_err(|error| error.into_error())
}

fn check_cells(entry: &Entry) -> [String; OF_CHECK.len()] {
    let result = &entry.result;
    [
        entry.at.to_string(),
        entry.id.clone(),
        entry.watches.join(", "),
        entry.site.clone(),
        entry.flow.clone(),
        in_words(&result.params),
        in_words(&entry.filter.clone().into()),
        entry.proxy.clone().unwrap_or_default(),
        entry.signed_in.to_string(),
        name_of(result.status),
        name_of(result.reason),
        result.message.clone().unwrap_or_default(),
        result.url.clone().unwrap_or_default(),
    ]
}

fn offer_cells(Quote { price, total, details }: &Quote) -> Vec<String> {
    fn text(value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(values) => values.iter().map(text).collect::<Vec<_>>().join(" "),
            other => other.to_string(),
        }
    }
    let own = [price.amount.to_string(), price.currency.clone(), name_of(price.basis), name_of(total)];
    own.into_iter().chain(DETAILS.map(|name| details.get(name).map(text).unwrap_or_default())).collect()
}

/// A spreadsheet takes what begins with one of these for a formula, unless an apostrophe comes first.
fn inert(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
