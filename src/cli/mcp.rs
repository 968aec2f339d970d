//! `actiondex mcp`.

use std::path::PathBuf;

use clap::ValueEnum;

use super::Exit;
use super::watches::{USUAL_FILE, WatchFile};
use crate::config::{HostPattern, Hosts, Settings};
use crate::server::mcp::{self, Allowed, Kind};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    file: WatchFile,
    /// Allow a host besides the watch file's sites: example.com, *.example.com or HOST:PORT; may be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    allow_host: Vec<HostPattern>,
    /// Do not allow every port of this machine
    #[arg(long)]
    no_loopback: bool,
    /// Allow only these, besides reading; with none named, only reading [default: all]
    #[arg(long, value_name = "KIND", value_delimiter = ',', num_args = 0..)]
    allow_actions: Option<Vec<Kind>>,
}

pub async fn run(Arguments { file, allow_host, no_loopback, allow_actions }: Arguments) -> anyhow::Result<Exit> {
    // Only the usual file may be missing.
    let watch_file: PathBuf = if file.config == *USUAL_FILE { USUAL_FILE.into() } else { file.path()?.into() };
    let hosts = Hosts { listed: allow_host, loopback: !no_loopback };
    let allowed = Allowed { hosts, kinds: allow_actions.unwrap_or_else(|| Kind::value_variants().into()) };
    mcp::serve(watch_file, Settings::from_environment()?, allowed).await?;
    Ok(Exit::Answered)
}
