//! `actiondex demo`.

use std::io::Write;
use std::net::Ipv4Addr;

use jiff::{Timestamp, ToSpan, ZonedDateTime};
use serde_json::json;
use tokio::net::TcpListener;

use super::options::start;
use super::{Exit, print};
use crate::config::{Lexicons, Settings, load_flow};
use crate::domain::Query;
use crate::server::sample;

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep the sample site up after the search, until Ctrl-C
    #[arg(long)]
    serve: bool,
    /// The sample site's port [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub async fn run(Arguments { serve, port }: Arguments) -> anyhow::Result<Exit> {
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
    if serve {
        eprintln!("Skylark stays up until Ctrl-C. Open {site}, or try:\n  index-inspect {site}");
        eprintln!("  actiondex run flight-search --url {site} --from LHR --to Tokyo --depart {}", in_days(30));
        server.await??;
    } else {
        eprintln!("`actiondex demo --serve` keeps the site up for searches of your own.");
    }
    Ok(outcome.status().into())
}
