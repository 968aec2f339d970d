//! `actiondex tune` and `actiondex check`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail};
use serde_json::json;

use super::desk::Desk;
use super::options::Options;
use super::{Exit, print};
use crate::config::{Edit, Lexicons, SiteFile};
use crate::engine::{Target, Tuning};
use crate::trace::{Recording, Snapshot};

#[derive(clap::Args)]
pub struct Tune {
    /// A page's address, a saved file, or a trace
    #[arg(value_name = "URL-FILE-or-TRACE")]
    page: String,
    /// The right element: a number from index-inspect, or a CSS selector. Without a label, it is for the trace's step
    #[arg(value_name = "[LABEL=]ELEMENT", required = true)]
    targets: Vec<String>,
    /// Of a trace, take the page of this step [default: the label's step]
    #[arg(long, value_name = "ID")]
    step: Option<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    options: Options,
}

pub async fn tune(arguments: Tune) -> anyhow::Result<Exit> {
    let options = &arguments.options;
    let file = options
        .site
        .as_deref()
        .filter(|file| *file != "-")
        .context("--site is missing; name the site file to write or add to")?;
    let site = if file.exists() { SiteFile::load(file)? } else { SiteFile::parse(file, "")? };
    let lexicons = Lexicons::load(&options.lexicon, &site)?;
    let mut desk = Desk::new(options.settings(site)?, lexicons);
    let tuned = arguments.search(&mut desk, file).await;
    desk.close().await;
    let (labels, tuning) = tuned?;
    if !arguments.dry_run {
        write(file, &tuning)?;
    }
    let winner =
        |label: &String| Some((label.clone(), tuning.page.snapshot.labels.get(label)?.iter().find(|own| own.chosen)?));
    let (winners, mut out) =
        (indexmap::IndexMap::<_, _>::from_iter(labels.iter().filter_map(winner)), std::io::stdout());
    if options.json {
        writeln!(out, "{}", json!({"edits": tuning.edits, "labels": winners, "written": !arguments.dry_run}))?;
        return Ok(Exit::Answered);
    }
    writeln!(out, "{}{}:", file.display(), if arguments.dry_run { " (not written)" } else { "" })?;
    for edit in &tuning.edits {
        writeln!(out, "  {}", print::plain(&edit.to_string()))?;
    }
    for (label, best) in winners {
        writeln!(out, "{label} is {} at {:.2}", print::plain(&best.control), best.confidence)?;
    }
    if tuning.edits.iter().any(|edit| matches!(edit, Edit::Pin { .. })) {
        eprintln!(
            "No words would do, and a pin breaks when the markup changes. If more fields of this form are unknown, name them all at once."
        );
    }
    Ok(Exit::Answered)
}

impl Tune {
    async fn search(&self, desk: &mut Desk, file: &Path) -> anyhow::Result<(Vec<String>, Tuning)> {
        let mut subject = desk.open(&self.page, true).await?;
        let Recording { labels: by_step, summary, .. } = &subject.recording;
        let default = by_step.get(self.step.as_ref().unwrap_or(&summary.step));
        let (mut labels, mut elements) = (Vec::new(), Vec::new());
        for target in &self.targets {
            let named = target
                .split_once('=')
                .filter(|(label, _)| label.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-'));
            let (label, element) = named
                .or(default.map(|label| (label.as_str(), target.as_str())))
                .with_context(|| format!("which label is {target:?} for? Write it as in submit_search={target}"))?;
            desk.check_label(label)?;
            if element == "NUMBER" {
                bail!("in place of NUMBER, put the number that index-inspect shows for the right control");
            } else if labels.iter().any(|other| other == label) {
                bail!("{label} is given twice; a label has one control");
            }
            labels.push(label.to_owned());
            elements.push(element);
        }
        let has_page = |step: &&String| subject.recording.position_of(Some(step)).is_ok();
        let own = by_step.iter().filter(|(_, label)| labels.contains(label)).map(|(step, _)| step).find(has_page);
        // The numbers are those that index-inspect showed, which was the failed step's page unless it was told otherwise.
        let is_numbered = elements.iter().any(|element| element.trim().parse::<usize>().is_ok());
        let step = self
            .step
            .clone()
            .or(own.filter(|_| !is_numbered && !default.is_some_and(|own| labels.contains(own))).cloned());
        let page = desk.inspect(&mut subject, step.as_deref())?.page;
        let target = |(label, element): (&String, &str)| {
            anyhow::Ok(Target { label: label.clone(), element: page.element(element)?.id() })
        };
        let targets: Vec<_> = labels.iter().zip(elements).map(target).collect::<Result<_, _>>()?;
        let samples = samples(desk).await?;
        Ok((labels, desk.examiner.tune(file, &page, &targets, &samples)?))
    }
}

/// The sample first, so that the site file never names one that is not there.
fn write(file: &Path, tuning: &Tuning) -> anyhow::Result<()> {
    let sample = std::path::absolute(file)?.with_file_name(&tuning.sample);
    let failed = |cause: std::io::Error| anyhow::anyhow!("cannot write {}: {cause}", file.display());
    std::fs::create_dir_all(sample.parent().unwrap_or(&sample)).map_err(failed)?;
    Recording::of_page(tuning.page.snapshot.clone()).write(&sample)?;
    let replace = || {
        let old = std::fs::File::options().append(true).create(true).open(file)?;
        let real = file.canonicalize()?;
        let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(tuning.text.as_bytes())?;
        // A sample is for whoever may read the site file, a CI's user too.
        for path in [draft.path(), &sample] {
            std::fs::set_permissions(path, old.metadata()?.permissions())?;
        }
        draft.as_file().sync_all()?;
        Ok(draft.persist(real).map(drop)?)
    };
    replace().map_err(failed)
}

/// The page of each of the site file's samples.
async fn samples(desk: &mut Desk) -> anyhow::Result<Vec<Snapshot>> {
    let mut snapshots = Vec::new();
    for sample in desk.settings.site.samples.clone() {
        let mut recording = desk.open(&std::path::absolute(sample.page)?.to_string_lossy(), false).await?.recording;
        snapshots.push(recording.snapshots.swap_remove(recording.position_of(None)?));
    }
    Ok(snapshots)
}

pub async fn check(Check { options }: Check) -> anyhow::Result<Exit> {
    options.site.as_ref().context("--site is missing; name the site file to check")?;
    let (site, lexicons) = options.words()?;
    let mut desk = Desk::new(options.settings(site)?, lexicons);
    let exit = check_samples(&mut desk, options.json).await;
    desk.close().await;
    exit
}

async fn check_samples(desk: &mut Desk, as_json: bool) -> anyhow::Result<Exit> {
    let (snapshots, mut out, mut failures) = (samples(desk).await?, std::io::stdout(), 0);
    let site = &desk.settings.site;
    if snapshots.is_empty() {
        bail!("{} is valid, but has no sample to check; `actiondex tune` adds one", site.source.name);
    }
    let mut unmatched: Option<Vec<String>> = None;
    for (sample, snapshot) in site.samples.iter().zip(&snapshots) {
        let page = desk.examiner.examine(snapshot)?;
        let (checked, here) = (page.check(&sample.expect), desk.examiner.unmatched_pins(&page, "in any sample"));
        unmatched.get_or_insert_with(|| here.clone()).retain(|each| here.contains(each));
        let problems: Vec<_> = checked.iter().filter_map(|each| Some((&each.label, each.problem.as_ref()?))).collect();
        failures += usize::from(!problems.is_empty());
        if as_json {
            writeln!(out, "{}", json!({"sample": sample.page, "ok": problems.is_empty(), "labels": checked}))?;
            continue;
        }
        let verdict = if problems.is_empty() { "ok" } else { "FAILED" };
        writeln!(
            out,
            "{verdict:8}{}  {} of {} labels",
            sample.page.display(),
            checked.len() - problems.len(),
            checked.len()
        )?;
        for (label, problem) in problems {
            writeln!(out, "        {label}: {}", print::plain(problem))?;
        }
    }
    print::warnings(&unmatched.unwrap_or_default());
    Ok(if failures == 0 { Exit::Answered } else { Exit::Failed })
}
