//! `actiondex demo`.

use std::io::Write;
use std::net::Ipv4Addr;

use jiff::{Timestamp, ToSpan, ZonedDateTime};
use serde_json::json;
use tokio::net::TcpListener;

use super::options::start;
use super::signals::Signals;
use super::{Exit, print};
use crate::config::{Lexicons, Settings, load_flow};
use crate::domain::Query;
use crate::monitor::Home;
use crate::server::{Access, sample};

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep the sample site up after the search, until Ctrl-C
    #[arg(long)]
    serve: bool,
    /// Keep the sample site up and watch it, with the daemon's web pages, until Ctrl-C
    #[arg(long)]
    watch: bool,
    /// The sample site's port [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub async fn run(Arguments { serve, watch, port }: Arguments, signals: &Signals) -> anyhow::Result<Exit> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(|error| anyhow::anyhow!("cannot listen on port {port}: {error}; choose another --port"))?;
    let site = format!("http://{}/", listener.local_addr()?);
    let server = tokio::spawn(axum::serve(listener, sample::router()).into_future());

    let lexicons = Lexicons::built_in();
    let in_days = |days: i64| ZonedDateTime::now().date().saturating_add(days.days()).to_string();
    let params = json!({"from": "San Francisco", "to": "JFK", "depart": in_days(45), "return": in_days(52), "adults": 2, "cabin": "business"});
    let query =
        Query::new(load_flow("flight-search", &lexicons.base())?, &serde_json::from_value(params)?, Timestamp::now())?;
    let engine = start(Settings::from_environment()?, lexicons).await?;
    eprintln!("Searching Skylark, an invented airline, at {site}. No selector of it is known.\n");
    let outcome = engine.run(&site.parse()?, &query).await;
    engine.close().await;

    let steps = if outcome.result.is_ok() { print::steps(&outcome.steps) } else { String::new() };
    writeln!(std::io::stdout(), "{steps}\n\n{}", print::outcome(&outcome))?;
    if watch {
        return watch_sample(&site, signals).await;
    } else if serve {
        eprintln!("Skylark stays up until Ctrl-C. Open {site}, or try:\n  index-inspect {site}");
        eprintln!("  actiondex run flight-search --url {site} --from LHR --to Tokyo --depart {}", in_days(30));
        server.await??;
    } else {
        eprintln!(
            "`actiondex demo --serve` keeps the site up for searches of your own, and `--watch` runs the daemon on it."
        );
    }
    Ok(outcome.status().into())
}

/// In a state folder of its own, which is gone afterwards.
async fn watch_sample(site: &str, signals: &Signals) -> anyhow::Result<Exit> {
    let folder = tempfile::Builder::new().prefix("actiondex-demo-").tempdir()?;
    let (home, file) = (Home(folder.path().join("state")), folder.path().join("actiondex.toml"));
    std::fs::write(&file, format!(include_str!("demo.toml"), site = site))?;
    let access = Access::new(&home.token()?);
    let announce = |address| {
        eprintln!("The daemon watches Skylark until Ctrl-C. Open\n  {}", access.link(address));
        eprintln!("Edit {}, or try:\n  ACTIONDEX_HOME={} actiondex status", file.display(), home.0.display());
    };
    let settings = Settings { home: home.0.clone(), ..Settings::from_environment()? };
    super::serve::serve(&file, settings, None, None, signals, announce).await
}
