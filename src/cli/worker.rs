//! `actiondex worker`, and the options that it shares with `serve`.

use std::num::{NonZeroU8, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;

use super::Exit;
use super::serve::Logging;
use super::signals::Signals;
use crate::config::Settings;
use crate::engine::Recycling;
use crate::monitor::{Nats, Worker, length_of_time};

#[derive(clap::Args)]
#[command(next_help_heading = "Fleet")]
pub struct NatsOptions {
    /// The NATS servers, with commas between them. One may have USER:PASSWORD@ or TOKEN@
    #[arg(long, value_name = "URL", env = "ACTIONDEX_NATS", hide_env_values = true)]
    nats: Option<String>,
    /// The fleet's name, so that several can share a server
    #[arg(long, value_name = "NAME", env = "ACTIONDEX_FLEET", default_value = "actiondex")]
    fleet: String,
    /// A .creds file, or one with an NKey's seed
    #[arg(long, value_name = "FILE", env = "ACTIONDEX_NATS_CREDS")]
    nats_creds: Option<PathBuf>,
    /// The certificates to trust, in place of the system's
    #[arg(long, value_name = "FILE", env = "ACTIONDEX_NATS_CA")]
    nats_ca: Option<PathBuf>,
    /// A certificate to show the server
    #[arg(long, value_name = "FILE", env = "ACTIONDEX_NATS_CERT", requires = "nats_key")]
    nats_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", env = "ACTIONDEX_NATS_KEY", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
    /// Do without TLS, though the server is on another machine
    #[arg(long, env = "ACTIONDEX_NATS_PLAIN", value_parser = clap::builder::BoolishValueParser::new())]
    nats_plain: bool,
}

impl NatsOptions {
    /// None if no server is named.
    pub fn nats(self) -> Option<Nats> {
        Some(Nats {
            servers: self.nats.filter(|servers| !servers.trim().is_empty())?.into(),
            fleet: self.fleet,
            credentials: self.nats_creds,
            ca: self.nats_ca,
            identity: self.nats_cert.zip(self.nats_key),
            allows_plain: self.nats_plain,
        })
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// How many searches to run at once
    #[arg(long, value_name = "N", env = "ACTIONDEX_CONCURRENCY", default_value = "4")]
    concurrency: NonZeroU8,
    /// What its checks are marked with [default: the host's name and the process's id]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// When a browser is replaced [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    max_age: Option<Duration>,
    /// The same, by the resident memory of its processes together [default: 2048]
    #[arg(long, value_name = "MB")]
    max_memory_mb: Option<NonZeroU32>,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    nats: NatsOptions,
}

pub async fn run(arguments: Arguments, signals: &Signals) -> anyhow::Result<Exit> {
    let Arguments { concurrency, name, max_age, max_memory_mb, logging, nats } = arguments;
    let nats = nats.nats().context("a worker needs its NATS server; give --nats, or set ACTIONDEX_NATS")?;
    logging.start();
    let host = || sysinfo::System::host_name().unwrap_or_default();
    let name = name.unwrap_or_else(|| format!("{}-{}", host(), std::process::id()));
    let worker = Worker::open(&nats, name.clone(), Settings::from_environment()?).await?;
    let (stop, usual) = (signals.first(), Recycling::default());
    let recycling = Recycling {
        age: max_age.unwrap_or(usual.age),
        memory: max_memory_mb.map_or(usual.memory, |size| u64::from(size.get()) << 20),
    };
    tracing::info!(name, fleet = nats.fleet, "working");
    let ended = worker.run(concurrency.get().into(), recycling, stop).await;
    Ok(ended.inspect_err(|error| tracing::error!(%error, "stopped")).map_or(Exit::Failed, |()| Exit::Answered))
}
