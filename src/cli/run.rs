//! `actiondex run` and `actiondex extract`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::{Arg, ArgMatches, Command};
use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use url::Url;

use super::options::{Options, PriceOptions, address, load_words, money, start};
use super::{Exit, batch, print};
use crate::config::{BUILT_IN_FLOWS, Lexicons, Settings, SiteFile, load_flow, read_text};
use crate::domain::{Action, Flow, Money, Outcome, Params, Query};

const MOST_CONCURRENCY: i64 = 64;

#[derive(clap::Args)]
pub struct Arguments {
    /// flight-search, hotel-search, flight-booking, or the path of a DAG file. Add --help after it for its parameters
    flow: String,
    /// The page with the form [default: the site file's]
    #[arg(long)]
    url: Option<String>,
    /// A CSV file, or one with a JSON object of parameters per line; - is standard input
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// How many searches of a batch run at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=MOST_CONCURRENCY))]
    concurrency: u8,
    /// Pay for a booking, if its total is within --max-price
    #[arg(long, requires = "max_price")]
    pay: bool,
    /// The most that --pay may pay, as in "450 USD"
    #[arg(long, value_name = "AMOUNT", requires = "pay", value_parser = money)]
    max_price: Option<Money>,
    /// Always go through the form, and never straight to a results address that was learned
    #[arg(long)]
    no_shortcuts: bool,
    #[command(flatten)]
    options: PriceOptions,
}

#[derive(clap::Args)]
pub struct Extract {
    /// A results page: its address, or a saved file, which is read offline
    #[arg(value_name = "URL-or-FILE")]
    page: String,
    #[command(flatten)]
    options: PriceOptions,
}

pub struct Loaded {
    site: SiteFile,
    lexicons: Arc<Lexicons>,
    pub flow: Arc<Flow>,
}

impl Loaded {
    /// The flow and lexicons that the process's arguments name, if they are those of `run`.
    pub fn from_arguments() -> anyhow::Result<Option<Loaded>> {
        let arguments: Vec<_> = std::env::args_os().skip(1).map(|each| each.to_string_lossy().into_owned()).collect();
        let Some(("run", mut rest)) = arguments.split_first().map(|(first, rest)| (first.as_str(), rest.iter())) else {
            return Ok(None);
        };
        let own = <Arguments as clap::Args>::augment_args(Command::new("run"));
        let is_switch = |name: &str| {
            name == "help"
                || own.get_arguments().any(|each| each.get_long() == Some(name) && !each.get_action().takes_values())
        };
        let (mut name, mut site, mut overlays) = (None, None, Vec::new());
        while let Some(argument) = rest.next() {
            match argument.strip_prefix("--").map(|flag| flag.split_once('=').ok_or(flag)) {
                Some(Ok(("lexicon", file))) => overlays.push(file.into()),
                Some(Ok(("site", file))) => site = Some(Path::new(file)),
                Some(Err("site")) => site = rest.next().map(Path::new),
                Some(Err("lexicon")) => overlays.extend(rest.next().map(PathBuf::from)),
                Some(Err(flag)) if !is_switch(flag) => drop(rest.next()),
                None if !argument.starts_with('-') => name = name.or(Some(argument)),
                _ => {}
            }
        }
        let Some(name) = name else { return Ok(None) };
        let (site, lexicons) = load_words(site, &overlays)?;
        let flow = load_flow(name, &lexicons.base())?;
        let is_taken =
            |param: &&String| *param == "help" || own.get_arguments().any(|each| each.get_id() == param.as_str());
        if let Some(taken) = flow.params.keys().find(is_taken) {
            bail!("{name}: the parameter `{taken}` has the name of an option of `run`; rename it");
        }
        Ok(Some(Loaded { site, flow, lexicons }))
    }
}

/// For completion, which cannot know the flow.
pub fn with_built_in_flags(run: Command) -> Command {
    let (names, lexicon): (Vec<_>, _) =
        (BUILT_IN_FLOWS.iter().map(|&(name, _)| name).collect(), Lexicons::built_in().base());
    let flows: Vec<_> = names.iter().filter_map(|name| load_flow(name, &lexicon).ok()).collect();
    with_flags(run, flows.iter().map(Arc::as_ref)).mut_arg("flow", |flow| flow.value_parser(names))
}

/// Adds a flag for each of the flows' parameters.
pub fn with_flags<'f>(run: Command, flows: impl Iterator<Item = &'f Flow>) -> Command {
    let params: IndexMap<_, _> = flows.flat_map(|flow| &flow.params).collect();
    run.args(params.into_iter().map(|(name, param)| {
        let default =
            param.default.as_ref().map(|value| format!(" [default: {}]", value.to_string().trim_matches('"')));
        let help =
            param.expectation() + &default.unwrap_or(if param.optional { " [optional]".into() } else { String::new() });
        let flag = Arg::new(name)
            .long(name.replace('_', "-"))
            .value_name("VALUE")
            .help(help)
            .help_heading("Parameters")
            .allow_negative_numbers(true);
        if name.contains('_') { flag.alias(name) } else { flag }
    }))
}

pub async fn run(arguments: Arguments, loaded: Option<Loaded>, flags: Option<&ArgMatches>) -> anyhow::Result<Exit> {
    let (Loaded { site, lexicons, flow }, flags) =
        loaded.zip(flags).context("name a flow, as in `actiondex run flight-search`")?;
    let url = arguments
        .url
        .as_deref()
        .or(site.url.as_ref().map(Url::as_str))
        .context("--url is missing; give the address of the page with the form")?;
    let (site, settings) = (
        address(url)?,
        Settings {
            pay_up_to: arguments.max_price,
            shortcuts: !arguments.no_shortcuts,
            ..arguments.options.settings(site)?
        },
    );
    if arguments.pay && flow.steps.iter().all(|step| step.action != Action::Pay) {
        bail!("{} has no step that pays; leave out --pay", flow.name);
    }
    let given =
        flow.params.keys().filter_map(|name| Some((name.clone(), flags.get_one::<String>(name)?.as_str().into())));
    let params: Params = given.collect();
    let queries = match &arguments.batch {
        Some(file) => batch::queries(&read_text(file)?, &flow, &params)?,
        None => vec![Ok(Query::new(flow, &params, Timestamp::now())?)],
    };
    queries.iter().flatten().try_for_each(|query| settings.site.results_url(&site, query).map(drop))?;
    if queries.is_empty() {
        bail!("the batch has no lines; write one JSON object of parameters on each");
    }
    let engine = if queries.iter().any(Result::is_ok) {
        start(settings, lexicons).await?
    } else {
        crate::engine::Engine::new(settings, lexicons)?
    };

    let style = ProgressStyle::with_template("{spinner} searching {bar:30} {pos}/{len} {elapsed}")?;
    let progress = ProgressBar::new(queries.len() as u64).with_style(style);
    if !progress.is_hidden() {
        progress.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    let search = async |query: Result<Query, Box<Outcome>>| match query {
        Ok(query) => engine.run(&site, &query).await,
        Err(bad) => *bad,
    };
    let mut outcomes = stream::iter(queries).map(search).buffered(arguments.concurrency.into());
    let mut worst = Exit::Answered;
    while let Some(outcome) = outcomes.next().await {
        worst = worst.max(progress.suspend(|| report(&outcome, &arguments.options.common))?);
        progress.inc(1);
    }
    progress.finish_and_clear();
    engine.close().await;
    Ok(worst)
}

pub async fn extract(Extract { page, options }: Extract) -> anyhow::Result<Exit> {
    let page = address(&page)?;
    let (site, lexicons) = options.common.words()?;
    let engine = start(options.settings(site)?, lexicons).await?;
    let exit = report(&engine.extract(&page).await, &options.common)?;
    engine.close().await;
    Ok(exit)
}

fn report(outcome: &Outcome, options: &Options) -> anyhow::Result<Exit> {
    let text = if options.json { serde_json::to_string(outcome)? } else { print::outcome(outcome) };
    writeln!(std::io::stdout(), "{text}")?;
    print::warnings(&outcome.warnings);
    if let Some(id) = outcome.trace_id.as_deref().filter(|_| outcome.result.is_err()) {
        eprintln!("To see why: {}", options.command(["index-inspect", id], None));
    }
    Ok(outcome.status().into())
}
