//! Rankings, reasons and differences, for people.

use std::collections::HashSet;

use super::print::{self, name, plain};
use crate::engine::{Examined, Standing, Why};
use crate::trace::{Change, Digests, Listed, Pick, Ranked, Rankings, Snapshot, Summary};

/// The most characters of a site's text in a line of the listing.
const LONGEST_NAME: usize = 60;

pub fn heading(summary: &Summary) -> String {
    let Summary { id, status, flow, site, reason, step, message, .. } = summary;
    let at = if step.is_empty() { String::new() } else { format!(" at {step}") };
    let detail = if message.is_empty() { format!("kept as {reason}{at}") } else { format!("{reason}{at}: {message}") };
    format!("{}\n{}", plain(&format!("{id}  {status}  {flow} on {site}")), plain(&detail))
}

/// What has changed since a trace was made, if anything has.
pub fn drift(then: &Digests, now: &Digests) -> Option<&'static str> {
    match (then.lexicon == now.lexicon, then.scorer == now.scorer) {
        (true, true) => None,
        (false, true) => Some("lexicons"),
        (true, false) => Some("scorer"),
        (false, false) => Some("lexicons and scorer"),
    }
}

fn score(each: &Ranked) -> String {
    format!(
        "{:.2} {}\n{:.2} {:.2} {:.2}",
        each.confidence,
        name(each.tier),
        each.text,
        each.position,
        each.interactability
    )
}

fn phrase(each: &Ranked) -> String {
    let place = each.defined_at.as_ref().map(|place| format!("\n{}", plain(place))).unwrap_or_default();
    format!("{:?} in {}{place}", each.evidence.phrase, name(each.evidence.source))
}

fn verdict(each: &Ranked) -> String {
    let margin = each.margin.filter(|_| each.chosen).map(|margin| format!("\n{margin:.2} ahead"));
    plain(&each.verdict) + &margin.unwrap_or_default()
}

pub fn rankings(labels: &Rankings, most: usize) -> String {
    if labels.is_empty() {
        return "No candidates.".into();
    }
    let row = |label: &str, each: &Ranked| {
        let control = format!("{}\n{}", print::short(&each.control), print::short(&each.selector));
        [plain(label), each.number.to_string(), control, score(each), phrase(each), verdict(each)]
    };
    let rows = labels.iter().flat_map(|(label, all)| {
        all.iter().take(most).enumerate().map(move |(at, each)| row(if at == 0 { label } else { "" }, each))
    });
    print::grid(["Label", "No.", "Control", "Confidence\nText Pos. Int.", "Phrase", "Verdict"], &[1], rows)
}

pub fn why(why: &Why) -> String {
    let Some((number, kind)) = why.number.zip(why.kind) else {
        return format!(
            "{} is not a control: it is no field, button or link, and has no pointer cursor or click handler. \
             `actiondex tune` can pin it.",
            plain(&why.control)
        );
    };
    let mut lines = vec![plain(&format!("No. {number}, {}: {}  {}", name(kind), why.control, why.selector))];
    lines.extend(why.texts.iter().map(|(source, text)| format!("  {:12}{}", name(source), plain(text))));
    let row = |each: &Standing| match &each.candidate {
        Some(own) => [each.label.clone(), score(own), phrase(own), verdict(own)],
        None => [each.label.clone(), "no candidate".into(), String::new(), plain(&each.verdict)],
    };
    lines.push(match why.labels.is_empty() {
        true => "No label has a phrase that is in its texts.".into(),
        false => {
            print::grid(["Label", "Confidence\nText Pos. Int.", "Phrase", "Verdict"], &[], why.labels.iter().map(row))
        }
    });
    lines.join("\n")
}

/// A site's text is quoted and escaped, so that it cannot pass for a line of the listing.
fn described(each: &Listed) -> String {
    let quoted = |text: &str| serde_json::Value::from(plain(text).chars().take(LONGEST_NAME).collect::<String>());
    let value = each.value.as_deref().map(|value| format!(" = {}", quoted(value))).unwrap_or_default();
    let state = Some(name(each.reach)).filter(|reach| reach != "usable").map(|reach| format!(" ({reach})"));
    format!("{} {}{value}{}", name(each.kind), quoted(&each.name), state.unwrap_or_default())
}

pub fn actions<'l>(all: impl IntoIterator<Item = &'l Listed>) -> String {
    let line = |each: &Listed| {
        let label = each.label.as_ref().zip(each.confidence).map(|(label, own)| format!(" -> {label} {own:.2}"));
        format!("[{}] {}{}", each.number, described(each), label.unwrap_or_default())
    };
    all.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The controls that no label has taken, those around the form first.
pub fn unlabelled(page: &Examined, label: &str) -> String {
    const MOST: usize = 12;
    let mut all = page.actions();
    let taken: Vec<_> = all.iter().filter(|each| each.label.is_some()).map(|each| each.number).collect();
    let middle = taken.get(taken.len() / 2).copied().unwrap_or_default();
    all.retain(|each| each.label.as_ref().is_none_or(|own| own == label));
    all.sort_by_key(|each| each.number.abs_diff(middle));
    let rest = if all.len() > MOST { " (--actions lists all)" } else { "" };
    all.truncate(MOST);
    all.sort_by_key(|each| each.number);
    format!("\nNo control is clearly {label}. These could be{rest}:\n{}", actions(&all))
}

/// The boxes with a price, and what became of each.
pub fn rows(snapshot: &Snapshot) -> String {
    const MOST: usize = 20;
    let cells = |row: &crate::trace::Row| {
        Some([row.rejected.clone().unwrap_or("taken".into()), snapshot.page.get(row.node)?.text()])
    };
    let table = print::table(["Verdict", "Price and row"], &[], snapshot.rows.iter().filter_map(cells).take(MOST));
    let rest = snapshot.rows.len().checked_sub(MOST + 1).map(|more| format!("\nand {} more", more + 1));
    table + &rest.unwrap_or_default()
}

pub fn changes(changes: &[Change]) -> String {
    let cell = |pick: &Option<Pick>| match pick {
        Some(own) => {
            let (control, selector) = (print::short(&own.control), print::short(&own.selector));
            format!("{control}\n{selector}\n{:.2} {}, {}", own.confidence, name(own.tier), plain(&own.verdict))
        }
        None => "no candidate".into(),
    };
    let rows = changes.iter().map(|each| [plain(&each.label), cell(&each.before), cell(&each.after)]);
    print::grid(["Label", "Before", "After"], &[], rows)
}

/// The controls that only the first page has, and those that only the second has.
pub fn exchanged(before: &[Listed], after: &[Listed]) -> (Vec<String>, Vec<String>) {
    let only = |own: &[Listed], other: &[Listed]| {
        let known: HashSet<_> = other.iter().map(|each| (&each.name, name(each.kind))).collect();
        own.iter().filter(|each| !known.contains(&(&each.name, name(each.kind)))).map(described).collect()
    };
    (only(before, after), only(after, before))
}

pub fn difference(changed: &[Change], gone: &[String], new: &[String]) -> String {
    let table = if changed.is_empty() { "No label changes.".into() } else { changes(changed) };
    let lines = gone.iter().map(|each| format!("- {each}")).chain(new.iter().map(|each| format!("+ {each}")));
    std::iter::once(table).chain(lines).collect::<Vec<_>>().join("\n")
}
