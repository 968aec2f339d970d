//! `index-inspect`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use actiondex_snapshot::Tier;
use anyhow::{Context, bail};
use serde_json::json;

use super::desk::{Desk, Subject};
use super::options::{Options, address};
use super::{Exit, explain, print};
use crate::engine::Inspection;
use crate::trace::{Rankings, Recording, changes};

/// How many of a label's candidates the table shows, unless that label was asked for.
const SHOWN: usize = 3;
/// Stands for the newest answer that was kept of the same site and flow.
const GOOD: &str = "good";

/// Shows how a page's controls score for each label, and why.
#[derive(clap::Parser)]
#[command(name = "index-inspect", version)]
pub struct Arguments {
    /// A page's address; a saved file, which is read offline; or a trace, by its id, its file or as `last`
    #[arg(value_name = "URL-FILE-or-TRACE")]
    page: String,
    /// Show this label alone, with all its candidates
    #[arg(long)]
    label: Option<String>,
    /// Of a trace, take the page of this step [default: the step that failed]
    #[arg(long, value_name = "ID")]
    step: Option<String>,
    /// Say how one element fares: a control's number, or a CSS selector
    #[arg(long, value_name = "ELEMENT", group = "mode")]
    why: Option<String>,
    /// List the controls in sight, one numbered line each
    #[arg(long, group = "mode")]
    actions: bool,
    /// Show what differs from an earlier page or trace; `good` is the last answer of a trace's site
    #[arg(long, value_name = "EARLIER", group = "mode")]
    diff: Option<String>,
    /// Keep the page open, and print what changes until Ctrl-C
    #[arg(long, group = "mode", conflicts_with = "step")]
    watch: bool,
    /// Write a report that opens in a browser; - is standard output
    #[arg(long, value_name = "FILE", group = "mode", conflicts_with_all = ["json", "label"])]
    html: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let (site, lexicons) = arguments.options.words()?;
    let mut desk = Desk::new(arguments.options.settings(site)?, lexicons);
    arguments.label.as_deref().map_or(Ok(()), |label| desk.check_label(label))?;
    let done = if arguments.watch { arguments.follow(&mut desk).await } else { arguments.show(&mut desk).await };
    desk.close().await;
    done.map(|()| Exit::Answered)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl Arguments {
    async fn show(&self, desk: &mut Desk) -> anyhow::Result<()> {
        let mut subject = desk.open(&self.page, self.html.is_some()).await?;
        if let Some(file) = &self.html {
            return self.report(desk, subject.recording, file);
        } else if subject.recording.snapshots.is_empty() && !self.options.json {
            let heading = explain::heading(&subject.recording.summary);
            return Ok(writeln!(std::io::stdout(), "{heading}\nThe run ended before it saw a page.")?);
        }
        let inspection = desk.inspect(&mut subject, self.step.as_deref())?;
        let (page, as_json) = (&inspection.page, self.options.json);
        print::warnings(&desk.examiner.unmatched_pins(page, "on this page"));
        let text = if let Some(element) = &self.why {
            let why = page.why(page.element(element)?, self.label.as_deref());
            if as_json { serde_json::to_string(&why)? } else { explain::why(&why) }
        } else if self.actions {
            let mut actions = page.actions();
            actions.retain(|each| self.label.is_none() || each.label == self.label);
            if as_json { json!({"actions": actions}).to_string() } else { explain::actions(&actions) }
        } else if let Some(earlier) = &self.diff {
            let before = self.earlier(desk, earlier, &subject.recording).await?;
            let changes = changes(&self.wanted(&before), &self.wanted(&inspection));
            let (gone, new) = explain::exchanged(&before.page.actions(), &page.actions());
            match as_json {
                true => json!({"changes": changes, "gone": gone, "new": new}).to_string(),
                false => explain::difference(&changes, &gone, &new),
            }
        } else if as_json {
            self.json(&inspection)
        } else {
            self.overview(desk, &subject, &inspection)
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }

    fn wanted(&self, inspection: &Inspection) -> Rankings {
        let mut labels = inspection.page.snapshot.labels.clone();
        labels.retain(|name, _| self.label.as_ref().is_none_or(|label| label == name));
        labels
    }

    fn json(&self, inspection: &Inspection) -> String {
        let (elapsed_ms, set_up_ms) = (milliseconds(inspection.elapsed), milliseconds(inspection.set_up));
        json!({"elapsed_ms": elapsed_ms, "set_up_ms": set_up_ms, "labels": self.wanted(inspection)}).to_string()
    }

    fn table(&self, inspection: &Inspection) -> String {
        let table = explain::rankings(&self.wanted(inspection), if self.label.is_some() { usize::MAX } else { SHOWN });
        format!("{table}\nIndexed in {:.1} ms", milliseconds(inspection.elapsed))
    }

    /// The table and, for a trace, what happened before it and how to mend the step after it.
    fn overview(&self, desk: &Desk, Subject { recording, .. }: &Subject, inspection: &Inspection) -> String {
        let mut lines = Vec::new();
        if !recording.summary.id.is_empty() {
            lines.push(explain::heading(&recording.summary));
            lines.extend(explain::drift(&recording.sha256, &desk.examiner.digests()).map(|what| {
                format!(
                    "This is scored with today's {what}, not the run's; `actiondex replay` shows what that changes."
                )
            }));
        }
        lines.push(self.table(inspection));
        if !recording.summary.id.is_empty() && !inspection.page.snapshot.rows.is_empty() && self.label.is_none() {
            lines.push(explain::rows(&inspection.page.snapshot));
        }
        let step = self.step.as_ref().unwrap_or(&recording.summary.step);
        let is_unsure =
            |label: &&String| inspection.page.index.choose(label).clear().is_none_or(|best| best.tier < Tier::High);
        if let Some(label) = self.label.as_ref().or(recording.labels.get(step)).filter(is_unsure) {
            lines.push(explain::unlabelled(&inspection.page, label));
            let target = format!("{label}=NUMBER");
            let step = self.step.iter().flat_map(|step| ["--step", step]);
            let tune = ["actiondex", "tune", &self.page, &target].into_iter().chain(step);
            lines.push(format!("To teach it the right one:\n  {}", self.options.command(tune, Some("site.toml"))));
        }
        if !recording.summary.id.is_empty() {
            let report = ["index-inspect", &self.page, "--html", "report.html"];
            lines
                .push(format!("To see the pages and the timeline:\n  {}", shlex::try_join(report).unwrap_or_default()));
        }
        lines.join("\n")
    }

    async fn earlier(&self, desk: &mut Desk, given: &str, later: &Recording) -> anyhow::Result<Inspection> {
        let Recording { summary, .. } = later;
        let id = if given == GOOD {
            let is_good = |other: &crate::trace::Summary| {
                (&other.site, &other.flow, &*other.status) == (&summary.site, &summary.flow, "ok")
                    && other.id != summary.id
            };
            let found = desk.traces.list().into_iter().find(is_good);
            found.context("`--diff good` needs a trace, and a kept answer of the same site and flow")?.id
        } else {
            given.to_owned()
        };
        let mut subject = desk.open(&id, false).await?;
        let step = self.step.as_ref().unwrap_or(&summary.step);
        let step = Some(step.as_str()).filter(|step| subject.recording.position_of(Some(step)).is_ok());
        desk.inspect(&mut subject, step)
    }

    fn report(&self, desk: &Desk, mut recording: Recording, file: &Path) -> anyhow::Result<()> {
        if let Some(step) = &self.step {
            let at = recording.position_of(Some(step))?;
            recording.snapshots = vec![recording.snapshots.swap_remove(at)];
        }
        // A run's pages are shown as the run scored them.
        if recording.summary.id.is_empty() {
            for snapshot in &mut recording.snapshots {
                *snapshot = desk.examiner.examine(snapshot)?.snapshot;
            }
        }
        if file == "-" {
            return Ok(std::io::stdout().write_all(recording.html().as_bytes())?);
        } else if file
            .canonicalize()
            .is_ok_and(|own| Path::new(&self.page).canonicalize().is_ok_and(|page| page == own))
        {
            bail!("the report would overwrite {}; give --html another name", self.page);
        }
        let mut private = std::fs::File::options();
        std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600).write(true).create(true).truncate(true);
        let written = private.open(file).and_then(|mut file| file.write_all(recording.html().as_bytes()));
        written.map_err(|cause| anyhow::anyhow!("cannot write {}: {cause}", file.display()))?;
        eprintln!("Wrote {}", file.display());
        Ok(())
    }

    async fn follow(&self, desk: &mut Desk) -> anyhow::Result<()> {
        if desk.trace(&self.page)?.is_some() {
            bail!("a trace does not change; give --watch an address or a saved page");
        }
        let (page, started, mut last) = (address(&self.page)?, Instant::now(), None::<Rankings>);
        let print = |inspection: Inspection| {
            let changes = last.as_ref().map(|last| changes(last, &self.wanted(&inspection)));
            let text = match changes {
                Some(changes) if changes.is_empty() => return ControlFlow::Continue(()),
                _ if self.options.json => self.json(&inspection),
                Some(changes) => {
                    format!("After {:.1} s\n{}", started.elapsed().as_secs_f32(), explain::changes(&changes))
                }
                None => self.table(&inspection),
            };
            last = Some(self.wanted(&inspection));
            writeln!(std::io::stdout(), "{text}").map_or_else(ControlFlow::Break, ControlFlow::Continue)
        };
        Err(desk.engine().await?.follow(&page, false, print).await?.into())
    }
}
