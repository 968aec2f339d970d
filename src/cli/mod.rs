//! Arguments and printing. Results go to standard output, and all else to standard error.

mod batch;
mod demo;
mod desk;
mod doctor;
mod explain;
mod history;
mod inspect;
mod mcp;
mod options;
mod print;
mod run;
mod serve;
mod signals;
mod traces;
mod tune;
mod watches;
mod worker;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::domain::{Reason, Status, Stop};

use signals::Signals;

const EXIT_CODES: &str = "Exit codes: 0 ok or no_results, 1 failed, 2 bad input, 3 needs_review, 4 blocked. \
                          A batch exits with its worst result: 1, then 4, then 3.";

/// Reads prices from travel sites, without selectors and without a model.
#[derive(Parser)]
#[command(name = "actiondex", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Search a site and print its offers
    #[command(after_help = EXIT_CODES)]
    Run(run::Arguments),
    /// Print the offers of a results page as it stands
    Extract(run::Extract),
    /// List the traces that are kept
    Traces(traces::List),
    /// Decide a trace again, offline and with today's lexicons, and show what changes
    Replay(traces::Replay),
    /// Change a site file so that the right control wins, and keep the page as a sample
    Tune(tune::Tune),
    /// Check a site file against its samples
    Check(tune::Check),
    /// Serve a sample airline site on loopback and search it
    Demo(demo::Arguments),
    /// Check the browser and the state folder
    Doctor,
    /// Write a commented watch file
    Init(watches::WatchFile),
    /// Show what a watch file would search, and whether that fits its sites' budgets
    Plan(watches::PlanArguments),
    /// Run the watches, with alerts, web pages and an HTTP API
    Serve(serve::Arguments),
    /// Serve an AI agent over MCP, on standard input and output
    Mcp(mcp::Arguments),
    /// Run searches for a `serve` elsewhere, through NATS
    Worker(worker::Arguments),
    /// Show each watch's latest price, and each site's health
    Status(history::Status),
    /// Show the latest checks
    History(history::History),
    /// Print all checks as CSV or JSON Lines
    Export(history::Export),
    /// Copy the history to a file
    Backup(history::Backup),
    /// Send a test alert
    Notify(watches::Notify),
    /// Sign in to a site by hand, and keep the session for its watches
    Login(watches::Login),
    /// Print the token of the HTTP API and the web pages
    Token,
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Answered,
    NeedsReview,
    Blocked,
    Failed,
    BadInput,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Exit {
        match status {
            Status::Ok | Status::NoResults => Exit::Answered,
            Status::NeedsReview => Exit::NeedsReview,
            Status::Blocked => Exit::Blocked,
            Status::Failed => Exit::Failed,
        }
    }
}

/// The `actiondex` binary.
pub fn main() -> ExitCode {
    finish("actiondex", async |signals| {
        // A flow's parameters are flags, so the flow must be loaded before the arguments can be read in full.
        let loaded = run::Loaded::from_arguments()?;
        let command =
            Arguments::command().mut_subcommand("run", |run| run::with_flags(run, loaded.iter().map(|own| &*own.flow)));
        let matches = command.get_matches();
        match Arguments::from_arg_matches(&matches)?.command {
            Command::Run(arguments) => run::run(arguments, loaded, matches.subcommand_matches("run")).await,
            Command::Extract(arguments) => run::extract(arguments).await,
            Command::Traces(arguments) => traces::list(arguments),
            Command::Replay(arguments) => traces::replay(arguments),
            Command::Tune(arguments) => tune::tune(arguments).await,
            Command::Check(arguments) => tune::check(arguments).await,
            Command::Demo(arguments) => demo::run(arguments, signals).await,
            Command::Doctor => doctor::run().await,
            Command::Init(arguments) => watches::init(arguments),
            Command::Plan(arguments) => watches::plan(arguments),
            Command::Serve(arguments) => serve::run(arguments, signals).await,
            Command::Mcp(arguments) => mcp::run(arguments).await,
            Command::Worker(arguments) => worker::run(arguments, signals).await,
            Command::Status(arguments) => history::status(arguments),
            Command::History(arguments) => history::history(arguments),
            Command::Export(arguments) => history::export(arguments),
            Command::Backup(arguments) => history::backup(arguments),
            Command::Notify(arguments) => watches::notify(arguments),
            Command::Login(arguments) => watches::login(arguments).await,
            Command::Token => serve::token(),
            Command::Completions { shell } => completions(shell),
        }
    })
}

/// For both binaries. The flags of `run` are those of the built-in flows.
fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let (own, mut script) = (Arguments::command().mut_subcommand("run", run::with_built_in_flags), Vec::new());
    for mut command in [own, inspect::Arguments::command()] {
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut script);
    }
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Answered)
}

/// The `index-inspect` binary.
pub fn index_inspect() -> ExitCode {
    finish("index-inspect", async |_| inspect::run(inspect::Arguments::parse()).await)
}

/// Runs a command to its end or to a signal. Either way the browser is dropped, and with it its profile.
fn finish(program: &str, command: impl AsyncFnOnce(&Signals) -> anyhow::Result<Exit>) -> ExitCode {
    const SIGNALLED: u8 = 128;
    let signals = Signals::default();
    let run = signals.or(command(&signals));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let exit =
        runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run)).unwrap_or_else(|error: anyhow::Error| {
            // A reader such as `head` that has had enough is no news to anyone.
            if error.downcast_ref::<std::io::Error>().is_some_and(|own| own.kind() == std::io::ErrorKind::BrokenPipe) {
                return Ok(Exit::Failed);
            }
            eprintln!("{program}: {}", print::plain(&error.to_string()));
            let has_failed = error.downcast_ref::<Stop>().is_some_and(|stop| stop.reason != Reason::BadInput);
            Ok(if has_failed { Exit::Failed } else { Exit::BadInput })
        });
    ExitCode::from(match exit {
        Ok(Exit::Answered) => 0,
        Ok(Exit::Failed) => 1,
        Ok(Exit::BadInput) => 2,
        Ok(Exit::NeedsReview) => 3,
        Ok(Exit::Blocked) => 4,
        Err(signal) => SIGNALLED + signal.as_raw_value() as u8,
    })
}
