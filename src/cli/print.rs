//! Tables for people.

use comfy_table::{CellAlignment, Table, presets};

use crate::domain::{Offer, Outcome, StepReport};
pub use crate::trace::name;

/// The most characters of a site's text in one cell.
const WIDEST_CELL: usize = 56;

/// A site's text without the characters that a terminal would obey.
pub fn plain(text: &str) -> String {
    let is_obeyed = |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.replace(is_obeyed, " ")
}

/// A site's text, fit for one cell.
pub fn short(text: &str) -> String {
    match text.char_indices().nth(WIDEST_CELL) {
        Some((end, _)) => format!("{}…", plain(&text[..end])),
        None => plain(text),
    }
}

pub fn warnings(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));
}

pub fn table<const N: usize>(
    header: [&str; N],
    numeric: &[usize],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    grid(header, numeric, rows.into_iter().map(|row| row.map(|cell| short(&cell))))
}

/// A table of cells that are fit to print as they are.
pub fn grid<const N: usize>(
    header: [&str; N],
    numeric: &[usize],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(header).add_rows(rows);
    for &at in numeric {
        table.column_mut(at).into_iter().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    }
    table.to_string()
}

pub fn steps(steps: &[StepReport]) -> String {
    let row = |step: &StepReport| {
        [step.id.clone(), format!("{:.2}", step.confidence), name(step.tier), step.control.clone(), step.value.clone()]
    };
    table(["Step", "Confidence", "Tier", "Control", "Value"], &[1], steps.iter().map(row))
}

pub fn outcome(outcome: &Outcome) -> String {
    let asked = crate::monitor::store::in_words(&outcome.params.clone().into());
    let heading = plain(format!("{}  {}  ({} ms)", name(outcome.status()), asked, outcome.elapsed_ms).as_str());
    match &outcome.result {
        Err(stop) if outcome.steps.is_empty() => {
            format!("{heading}\n{} at {}: {}\n", name(stop.reason), stop.step, plain(&stop.message))
        }
        Err(stop) => format!(
            "{heading}\n{} at {}: {}\n{}\n",
            name(stop.reason),
            stop.step,
            plain(&stop.message),
            steps(&outcome.steps)
        ),
        Ok(_) if outcome.offers().is_empty() => format!("{heading}\n"),
        Ok(_) => {
            let mut offers: Vec<_> = outcome.offers().iter().collect();
            offers.sort_by_key(|offer| offer.price.amount);
            let row = |offer: &Offer| {
                let text = offer.fare.iter().chain([&offer.details.text]).cloned().collect::<Vec<_>>().join(": ");
                [offer.price.to_string(), name(offer.basis), text]
            };
            let paid = outcome.receipt().map(|receipt| format!("Paid: {}\n", plain(receipt))).unwrap_or_default();
            format!("{heading}\n{}\n{paid}", table(["Price", "Basis", "Offer"], &[0], offers.into_iter().map(row)))
        }
    }
}
