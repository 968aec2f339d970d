//! `actiondex traces` and `actiondex replay`.

use std::io::Write;

use anyhow::Context;
use serde::Serialize;

use super::desk::Desk;
use super::options::Options;
use super::{Exit, explain, print};
use crate::config::Settings;
use crate::trace::{Change, Summary, Traces, changes_in_place};

#[derive(clap::Args)]
pub struct List {
    /// Print JSON, one trace per line
    #[arg(long)]
    json: bool,
    /// How many of the newest to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

#[derive(clap::Args)]
pub struct Replay {
    /// A trace's id, its file, or `last`
    trace: String,
    #[command(flatten)]
    options: Options,
}

pub fn list(List { json, limit }: List) -> anyhow::Result<Exit> {
    let (mut all, mut out) = (Traces::new(&Settings::from_environment()?).list(), std::io::stdout());
    all.truncate(limit);
    if json {
        all.iter().try_for_each(|summary| writeln!(out, "{}", serde_json::json!(summary)))?;
    } else if all.is_empty() {
        eprintln!("There is no trace yet.");
    } else {
        let row = |each: Summary| [each.id, each.status, each.reason, each.step, each.flow, each.site];
        let table = print::table(["Trace", "Status", "Reason", "Step", "Flow", "Site"], &[], all.into_iter().map(row));
        writeln!(out, "{table}")?;
    }
    Ok(Exit::Answered)
}

/// What is decided otherwise on one page.
#[derive(Serialize)]
struct Page<'r> {
    steps: &'r [String],
    changes: Vec<Change>,
    /// Before and after.
    #[serde(skip_serializing_if = "Option::is_none")]
    offers: Option<(&'r [String], Vec<String>)>,
}

pub fn replay(Replay { trace, options }: Replay) -> anyhow::Result<Exit> {
    let (site, lexicons) = options.words()?;
    let mut desk = Desk::new(options.settings(site)?, lexicons);
    let recording = desk.trace(&trace)?.with_context(|| {
        format!("{trace:?} is not a trace; give an id that `actiondex traces` lists, a .trace file, or `last`")
    })?;
    recording.position_of(None)?;
    let mut pages = Vec::new();
    for then in &recording.snapshots {
        let now = desk.examiner.examine(then)?.snapshot;
        let offers = (then.reading != now.reading).then_some((&then.reading[..], now.reading));
        pages.push(Page { steps: &then.steps, changes: changes_in_place(&then.labels, &now.labels), offers });
    }
    pages.retain(|page| !page.changes.is_empty() || page.offers.is_some());
    let (drift, mut out) = (explain::drift(&recording.sha256, &desk.examiner.digests()), std::io::stdout());
    if options.json {
        let sha256 = serde_json::json!({"then": recording.sha256, "now": desk.examiner.digests()});
        writeln!(out, "{}", serde_json::json!({"trace": recording.summary, "sha256": sha256, "pages": pages}))?;
        return Ok(Exit::Answered);
    }
    if !recording.summary.id.is_empty() {
        writeln!(out, "{}", explain::heading(&recording.summary))?;
    }
    writeln!(out, "Changed since: {}.", drift.unwrap_or("neither the lexicons nor the scorer"))?;
    for Page { steps, changes, offers } in &pages {
        writeln!(out, "\nOn the page of {}:", print::plain(&steps.join(", ")))?;
        if !changes.is_empty() {
            writeln!(out, "{}", explain::changes(changes))?;
        }
        for (when, lines) in offers.iter().flat_map(|(before, after)| [("before", *before), ("after", after)]) {
            let said = if lines.is_empty() { "none".into() } else { print::plain(&lines.join(", ")) };
            writeln!(out, "Offers {when}: {said}")?;
        }
    }
    if pages.is_empty() {
        writeln!(out, "Every page is decided as it was.")?;
    }
    Ok(Exit::Answered)
}
