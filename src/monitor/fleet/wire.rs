//! What the scheduler and its workers say to each other, as JSON.
//!
//! Workers are upgraded one by one, and messages outlive a restart. So fields may be added, with defaults; any other
//! change takes a new `VERSION`.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FleetError, useless};
use crate::monitor::check::Origin;
use crate::monitor::search::Wanted;
use crate::monitor::{Check, Moment};

const VERSION: u32 = 1;

/// One job, in the stream of orders.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: String,
    pub origin: Origin,
    /// The SHA-256 of its site's brief, and the name of the file that holds that.
    pub brief: String,
    pub file: String,
    /// The flow's name, and the SHA-256 of its DAG.
    pub flow: String,
    pub dag: String,
    /// A JSON object.
    pub params: String,
    pub filter: Arc<Wanted>,
}

/// A worker's request to the scheduler, just before it searches. It is not stored, and nor is the answer.
#[derive(Default, Serialize, Deserialize)]
pub struct Ask {
    pub job: String,
    /// New for each delivery of the order, and the same when an answer is lost and the worker asks again.
    pub holder: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "leave", rename_all = "snake_case")]
pub enum Leave {
    Go {
        /// By the scheduler's clock, which is the only one in the history.
        at: Moment,
        /// The text of the site's file of cookies.
        session: Option<String>,
    },
    Later {
        ms: u64,
    },
    /// It is done, or has been taken back.
    Drop,
}

impl Leave {
    pub fn later(wait: Duration) -> Leave {
        Leave::Later { ms: wait.as_millis() as u64 + 1 }
    }
}

/// In the stream of results.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Returned {
    /// The bytes of its trace, if it has one, follow its line.
    Finished(Box<Finished>),
    /// It is too large for a message, and is in the file of this name.
    File(String),
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub check: Check,
    pub session: Option<Renewal>,
}

/// A site's cookies as a search has left them.
#[derive(Serialize, Deserialize)]
pub struct Renewal {
    pub site: String,
    /// The SHA-256 of those that it began with.
    pub replaces: String,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    body: T,
}

/// One line.
pub fn encode(body: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(&Versioned { version: VERSION, body }).expect("every key is text");
    line.push(b'\n');
    line
}

/// The first line, and the bytes after it.
pub fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), FleetError> {
    let (line, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| at + 1));
    let Versioned::<&serde_json::value::RawValue> { version, body } = serde_json::from_slice(line).map_err(useless)?;
    if version > VERSION {
        return Err(FleetError::TooNew);
    }
    Ok((serde_json::from_str(body.get()).map_err(useless)?, rest))
}
