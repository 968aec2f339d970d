//! `actiondex serve` and `actiondex token`.

use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use secrecy::ExposeSecret;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::Exit;
use super::signals::Signals;
use super::watches::WatchFile;
use super::worker::NatsOptions;
use crate::config::Settings;
use crate::monitor::{Daemon, Fleet, Home, length_of_time};
use crate::server;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    file: WatchFile,
    /// The address to listen on, in place of the watch file's
    #[arg(long, value_name = "ADDRESS:PORT", env = "ACTIONDEX_LISTEN")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    logging: Logging,
    #[command(flatten)]
    nats: NatsOptions,
    /// How long a search may wait for a word from a worker, before that is reported and it is queued anew
    #[arg(long, value_name = "TIME", env = "ACTIONDEX_PATIENCE", default_value = "1m", value_parser = length_of_time)]
    patience: Duration,
}

#[derive(clap::Args)]
pub struct Logging {
    /// How to log [default: text on a terminal, and else json]
    #[arg(long, value_name = "FORMAT", env = "ACTIONDEX_LOG")]
    log: Option<Log>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Log {
    Text,
    Json,
}

impl Logging {
    pub fn start(self) {
        // The NATS client has a line for each try to connect.
        let wanted = Targets::new().with_default(Level::INFO).with_target("async_nats", LevelFilter::OFF);
        // A log on a full disk must not end the daemon.
        let logger =
            tracing_subscriber::fmt().log_internal_errors(false).with_writer(std::io::stderr).with_target(false);
        match self.log.unwrap_or(if std::io::stderr().is_terminal() { Log::Text } else { Log::Json }) {
            Log::Text => logger.finish().with(wanted).init(),
            Log::Json => logger.json().flatten_event(true).finish().with(wanted).init(),
        }
    }
}

pub async fn run(
    Arguments { file, listen, logging, nats, patience }: Arguments,
    signals: &Signals,
) -> anyhow::Result<Exit> {
    anyhow::ensure!(patience.as_secs() > 0, "--patience is at least 1s");
    logging.start();
    let fleet = nats.nats().map(|nats| Fleet { nats, patience });
    let announce = |address: SocketAddr| {
        tracing::info!(url = format!("http://{address}/"), "listening; `actiondex token` prints the token");
        if !address.ip().is_loopback() {
            tracing::warn!("other machines can connect, and HTTP shows them the token; put a TLS proxy in front");
        }
    };
    serve(file.path()?, Settings::from_environment()?, listen, fleet, signals, announce).await
}

pub async fn serve(
    file: &Path,
    settings: Settings,
    listen: Option<SocketAddr>,
    fleet: Option<Fleet>,
    signals: &Signals,
    announce: impl FnOnce(SocketAddr),
) -> anyhow::Result<Exit> {
    // Unhandled, a limit on the size of files would kill the process, where a full disk only fails the write.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let (stop, mut hangup) = (signals.first(), signal(SignalKind::hangup())?);
    let daemon = Daemon::open_with(file, settings, fleet).await?;
    let monitor = daemon.monitor();
    let address = listen.unwrap_or(monitor.listen());
    let listener = TcpListener::bind(address).await;
    let listener =
        listener.map_err(|error| anyhow::anyhow!("cannot listen on {address}: {error}; choose another `listen`"))?;
    monitor.home().token()?;
    announce(listener.local_addr()?);
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            monitor.reload();
        }
    });
    let ended = server::serve(daemon, listener, stop).await;
    Ok(ended.inspect_err(|error| tracing::error!(%error, "stopped")).map_or(Exit::Failed, |()| Exit::Answered))
}

pub fn token() -> anyhow::Result<Exit> {
    writeln!(std::io::stdout(), "{}", Home(Settings::from_environment()?.home).token()?.expose_secret())?;
    Ok(Exit::Answered)
}
