//! Searches on other machines, through NATS JetStream. It carries jobs and checks, and decides nothing.
//!
//! The scheduler's [`Relay`] publishes an order for each job. A [`Worker`] pulls it, asks the scheduler for leave to
//! visit the site, searches, and publishes the check. Each message is acknowledged only once the next place has it.
//! The scheduler's store is the only record: whatever NATS repeats is dropped, and whatever it loses is given out again.

mod brief;
mod link;
mod nats;
mod relay;
mod wire;
mod worker;

use std::time::Duration;

pub use nats::Nats;
pub(super) use relay::Relay;
pub(super) use wire::{Ask, Leave};
pub use worker::Worker;

/// How a daemon has its searches run by workers.
pub struct Fleet {
    pub nats: Nats,
    /// How long a job may go without a word before it is given out anew, and that is reported.
    pub patience: Duration,
}

/// No message holds a password or a token.
#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    /// An address, a name or a file of credentials is not as it should be.
    #[error("{0}")]
    Setting(String),
    /// The server is not there, or refuses the credentials or the certificate.
    #[error("cannot connect to NATS at {servers}: {cause}")]
    Connect { servers: String, cause: String },
    /// A request failed or went unanswered.
    #[error("NATS cannot {action}: {cause}")]
    Request { action: &'static str, cause: String },
    /// A message is not of this program's making, or names a file that has expired.
    #[error("a message in NATS is of no use: {0}")]
    Useless(String),
    /// Two schedulers would take each other's checks.
    #[error("another actiondex serves the fleet {0:?}; stop it, or choose another --fleet")]
    AlreadyServed(String),
    /// A later actiondex has sent an order.
    #[error("the scheduler is a newer actiondex; upgrade this worker")]
    TooNew,
}

fn failed<E: ToString>(action: &'static str) -> impl Fn(E) -> FleetError {
    move |error| FleetError::Request { action, cause: error.to_string() }
}

fn useless(error: impl ToString) -> FleetError {
    FleetError::Useless(error.to_string())
}
