//! The commands that read the daemon's history, whether or not it runs: `status`, `history`, `export` and `backup`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::{Exit, print};
use crate::config::Settings;
use crate::monitor::store::{Format, Selection, Store, StoreError, in_words};
use crate::monitor::{Home, Moment};

#[derive(clap::Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Which {
    /// Only this watch's checks
    #[arg(long, value_name = "NAME")]
    watch: Option<String>,
    /// Only this site's checks
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// Only checks since a day (in UTC), a time, or this long ago: 2031-05-04, 2031-05-04T06:00Z, 7d
    #[arg(long, value_name = "WHEN", value_parser = Moment::since_text)]
    since: Option<Moment>,
}

#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    which: Which,
    /// How many checks, the newest first
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    limit: u32,
    /// Print JSON, one result per line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Export {
    /// csv has an offer in each row, and jsonl a result on each line
    #[arg(long, default_value = "csv", value_parser = ["csv", "jsonl"])]
    format: String,
    #[command(flatten)]
    which: Which,
}

#[derive(clap::Args)]
pub struct Backup {
    /// A file that is not there yet
    file: PathBuf,
}

fn home() -> anyhow::Result<Home> {
    Ok(Home(Settings::from_environment()?.home))
}

fn nothing_in(home: &Home) -> String {
    format!(
        "there is no history in {}; start `actiondex serve`, or set ACTIONDEX_HOME as it is set there",
        home.0.display()
    )
}

impl Which {
    /// None, with a word on standard error, if there is no history yet.
    fn open(self) -> anyhow::Result<Option<(Store, Selection)>> {
        let (home, Which { watch, site, since }) = (home()?, self);
        let Some(mut store) = Store::open_to_read(&home)? else {
            eprintln!("{}", nothing_in(&home));
            return Ok(None);
        };
        let selection = Selection { watch, site, since, ..Selection::default() };
        if let Some(unknown) = store.read(|tables| tables.unknown_in(&selection))? {
            bail!("{unknown}; `actiondex status` lists them");
        }
        Ok(Some((store, selection)))
    }
}

pub fn status(Status { json }: Status) -> anyhow::Result<Exit> {
    let (home, now) = (home()?, Moment::now());
    let status = Store::open_to_read(&home)?.with_context(|| nothing_in(&home))?.read(|tables| tables.status(now))?;
    let (is_running, mut output) = (home.is_served(), std::io::stdout());
    if json {
        let mut whole = serde_json::to_value(&status)?;
        whole["running"] = is_running.into();
        writeln!(output, "{whole}")?;
    } else {
        let when = |at: Option<Moment>| at.map(|at| at.relative_to(now)).unwrap_or_default();
        let watches = status.watches.iter().map(|watch| {
            let best = watch
                .cheapest
                .as_ref()
                .and_then(|best| Some(format!("{}, {}", best.price.as_ref()?, when(best.answered_at))));
            let (name, state, searches) = (watch.name.clone(), watch.state.into(), watch.searches.to_string());
            [
                name,
                state,
                searches,
                best.unwrap_or_default(),
                when(watch.answered_at),
                when(watch.checked_at),
                watch.due_at.map(|at| at.as_due(now)).unwrap_or_default(),
            ]
        });
        let sites = status.sites.iter().map(|site| {
            let answers = format!("{} of {}", site.recent_answers, site.recent_checks);
            let confidence = site.confidence.map(|score| format!("{score:.2}")).unwrap_or_default();
            [site.name.clone(), site.state.into(), answers, confidence, when(site.paused_until)]
        });
        writeln!(output, "The daemon is {}running.", if is_running { "" } else { "not " })?;
        writeln!(
            output,
            "{}",
            print::table(
                ["Watch", "State", "Searches", "Cheapest", "Last answer", "Last try", "Next"],
                &[2, 3],
                watches
            )
        )?;
        writeln!(
            output,
            "{}",
            print::table(["Site", "State", "Recent answers", "Confidence", "Pause ends"], &[2, 3], sites)
        )?;
        for problem in &status.problems {
            writeln!(
                output,
                "{}, began {}: {}",
                problem.kind,
                problem.since.relative_to(now),
                print::plain(&problem.message)
            )?;
        }
    }
    Ok(if is_running { Exit::Answered } else { Exit::Failed })
}

pub fn history(History { which, limit, json }: History) -> anyhow::Result<Exit> {
    let Some((mut store, selection)) = which.open()? else { return Ok(Exit::Answered) };
    let checks = store.read(|tables| tables.history(&Selection { with_offers: json, ..selection }, limit))?;
    if json {
        checks.iter().try_for_each(|check| writeln!(std::io::stdout(), "{}", serde_json::json!(check)))?;
    } else {
        let rows = checks.iter().map(|check| {
            let result = &check.result;
            let status = format!("{} {}", print::name(result.status), print::name(result.reason));
            let price = check.cheapest.as_ref().map(ToString::to_string).unwrap_or_default();
            [
                check.at.to_the_minute(),
                check.site.clone(),
                in_words(&result.params),
                status,
                price,
                result.trace_id.clone().unwrap_or_default(),
            ]
        });
        writeln!(
            std::io::stdout(),
            "{}",
            print::table(["When", "Site", "Search", "Status", "Cheapest", "Trace"], &[4], rows)
        )?;
    }
    Ok(Exit::Answered)
}

pub fn export(Export { format, which }: Export) -> anyhow::Result<Exit> {
    let Some((mut store, selection)) = which.open()? else { return Ok(Exit::Answered) };
    match store.export(selection, if format == "csv" { Format::Csv } else { Format::JsonLines }, std::io::stdout()) {
        Err(StoreError::Output(error)) => Err(error.into()),
        exported => Ok(exported.map(|()| Exit::Answered)?),
    }
}

pub fn backup(Backup { file }: Backup) -> anyhow::Result<Exit> {
    let home = home()?;
    if file.exists() {
        bail!("{} is there already; name a new file", file.display());
    }
    Store::open_to_read(&home)?.with_context(|| nothing_in(&home))?.back_up(&file)?;
    Ok(Exit::Answered)
}
