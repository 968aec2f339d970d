//! The daemon: what to search and when, the history, and alerts. It knows nothing of how it is served or printed.
//!
//! One thread, the scheduler, makes every decision and every write. It hands jobs to [`searcher`] or [`fleet`] and gets [`Check`]s back,
//! which are plain data. Everything that is shown is read from the store, so it needs no running daemon.

mod alerts;
mod check;
mod config;
mod daemon;
mod fleet;
mod guest;
mod home;
mod metrics;
mod moment;
mod reload;
mod schedule;
mod search;
mod searcher;
pub mod store;

use std::path::PathBuf;

pub use alerts::{Courier, Notice};
pub use check::{Check, Price};
pub use config::{Config, Limits, Plan, Site, TEMPLATE, length_of_time};
pub use daemon::{Daemon, Health, Intent, Monitor, Refusal};
pub use fleet::{Fleet, FleetError, Nats, Worker};
pub use guest::Guest;
pub use home::Home;
pub use moment::{Moment, roughly};

use crate::browser::BrowserError;
use crate::config::ConfigError;

/// Each message is one line that names the cause and the fix.
#[derive(Debug, thiserror::Error)]
pub enum MonitorError {
    /// The watch file, or a file that it names, cannot be read.
    #[error(transparent)]
    File(#[from] ConfigError),
    /// The watch file's parts do not fit together.
    #[error("{}: {problem}", file.display())]
    Invalid { file: PathBuf, problem: String },
    #[error(transparent)]
    Browser(#[from] BrowserError),
    #[error(transparent)]
    Store(#[from] store::StoreError),
    #[error(transparent)]
    Fleet(#[from] FleetError),
    /// Another daemon holds the state folder's lock.
    #[error("another actiondex serves from {}; stop it, or set ACTIONDEX_HOME to another folder", .0.display())]
    AlreadyServing(PathBuf),
    /// A file of the state folder, or the watch file, cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: std::io::Error },
    /// The system will not report changes of files.
    #[error("cannot watch files for changes: {0}")]
    Watcher(#[from] notify::Error),
    /// The scheduler's thread has panicked.
    #[error("actiondex has a fault that stopped its scheduler; please report it")]
    Internal,
}
