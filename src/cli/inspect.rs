//! `index-inspect`.

use std::io::Write;

use anyhow::bail;

use super::options::{Options, address, start};
use super::{Exit, print};
use crate::engine::{Inspection, Ranked};

/// How many of a label's candidates the table shows, unless that label was asked for.
const SHOWN: usize = 3;

/// Shows how a page's controls score for each label.
#[derive(clap::Parser)]
#[command(name = "index-inspect", version)]
pub struct Arguments {
    /// A page's address, or a saved file, which is read offline
    #[arg(value_name = "URL-or-FILE")]
    page: String,
    /// Show this label alone, with all its candidates
    #[arg(long)]
    label: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub async fn run(Arguments { page, label, options }: Arguments) -> anyhow::Result<Exit> {
    let (page, (site, lexicons)) = (address(&page)?, options.words()?);
    let base = lexicons.base();
    if let Some(unknown) = label.as_ref().filter(|label| !base.label_names().any(|name| name == *label)) {
        bail!("there is no label {unknown:?}; use one of {}", base.label_names().collect::<Vec<_>>().join(", "));
    }
    let engine = start(options.settings(site)?, lexicons).await?;
    let inspected = engine.inspect(&page).await;
    engine.close().await;
    let mut index = match inspected {
        Ok(index) => index,
        Err(stop) => {
            eprintln!("index-inspect: {}", print::plain(&stop.message));
            return Ok(Exit::Failed);
        }
    };
    index.labels.retain(|name, _| label.as_ref().is_none_or(|label| label == name));
    let text = if options.json {
        serde_json::to_string(&index)?
    } else {
        table(&index, if label.is_some() { usize::MAX } else { SHOWN })
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(Exit::Answered)
}

fn table(index: &Inspection, most: usize) -> String {
    let row = |label: &str, each: &Ranked| {
        let hindrance = each
            .doubt
            .map(print::name)
            .into_iter()
            .chain(Some(print::name(each.reach)).filter(|reach| reach != "usable"));
        let why = std::iter::once(format!("{:?} in {}", each.evidence.phrase, print::name(each.evidence.source)))
            .chain(hindrance);
        [
            label.to_owned(),
            format!("{:.2} {}", each.confidence, print::name(each.tier)),
            format!("{:.2} {:.2} {:.2}", each.text, each.position, each.interactability),
            each.control.clone(),
            why.collect::<Vec<_>>().join(", "),
        ]
    };
    let rows = index.labels.iter().flat_map(|(label, all)| {
        all.iter().take(most).enumerate().map(move |(at, each)| row(if at == 0 { label } else { "" }, each))
    });
    let table = print::table(["Label", "Confidence", "Text Pos. Int.", "Control", "Why"], &[], rows);
    format!("{table}\nIndexed in {:.1} ms", index.elapsed_ms)
}
