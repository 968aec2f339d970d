//! A trace as a file: two lines of JSON, compressed with Zstandard. The first line is enough for a listing.
//!
//! Every later release must open what this one writes. Fields may be added, with defaults; any other change takes a
//! new `VERSION`, and code that reads the old one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Snapshot, Span};
use crate::domain::{Params, StepReport, TraceEvent};

const VERSION: u32 = 1;
/// Of a file's content once it is decompressed, in bytes.
const LARGEST_CONTENT: u64 = 512 << 20;
const FASTEST_COMPRESSION: i32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// Empty for a page that belongs to no run, as are most of the others then.
    pub id: String,
    pub time: Timestamp,
    /// The address at which the run began.
    pub site: String,
    /// The flow's name, or `extract`.
    pub flow: String,
    pub status: String,
    /// The refusal's reason or, for an answer, why it was kept: `unsure`, `slow`, `retried`, `warning` or `sampled`.
    pub reason: String,
    /// The step to look at first.
    pub step: String,
    pub message: String,
    pub elapsed_ms: u64,
}

/// The SHA-256 of what the run was decided with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digests {
    pub dag: Option<String>,
    /// All words and weights, and the site file.
    pub lexicon: String,
    /// The module or, for the built-in scorer, its source.
    pub scorer: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    #[serde(skip)]
    pub summary: Summary,
    pub sha256: Digests,
    pub params: Params,
    /// What a bare sign was taken to mean.
    pub currency: Option<String>,
    /// The label of each of the flow's steps.
    pub labels: indexmap::IndexMap<String, String>,
    pub steps: Vec<StepReport>,
    pub(crate) spans: Vec<Span>,
    pub events: Vec<TraceEvent>,
    pub warnings: Vec<String>,
    /// The price of each offer in the answer.
    pub offers: Vec<String>,
    /// In the order in which they were seen.
    pub snapshots: Vec<Snapshot>,
}

#[derive(Serialize, Deserialize)]
struct Header<S> {
    actiondex_trace: u32,
    #[serde(flatten)]
    summary: S,
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    /// No trace has the id, or it has been removed for its age or to make room.
    #[error("there is no trace {0:?}; it may have expired. `actiondex traces` lists those that are kept")]
    Unknown(String),
    /// The file is missing, damaged or no trace.
    #[error("cannot read the trace {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    /// The run ended before it saw a page, or before the step.
    #[error("the trace has no page{0}")]
    NoPage(String),
}

impl Recording {
    pub const EXTENSION: &str = "trace";

    /// For a page that belongs to no run.
    pub fn of_page(snapshot: Snapshot) -> Recording {
        let summary = Summary { time: Timestamp::now(), site: snapshot.url.clone(), ..Summary::default() };
        Recording { summary, snapshots: vec![snapshot], ..Recording::default() }
    }

    pub fn read(path: &Path) -> Result<Recording, TraceError> {
        open(path, |summary, rest| Ok(Recording { summary, ..next_line(rest)? }))
    }

    /// Writes it whole or not at all, for the user's eyes alone.
    pub fn write(&self, path: &Path) -> Result<(), TraceError> {
        let write = || {
            let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            let mut encoder = zstd::Encoder::new(draft, FASTEST_COMPRESSION)?;
            encoder.include_checksum(true)?;
            let mut lines = BufWriter::new(encoder);
            serde_json::to_writer(&mut lines, &Header { actiondex_trace: VERSION, summary: &self.summary })?;
            writeln!(lines)?;
            serde_json::to_writer(&mut lines, self)?;
            writeln!(lines)?;
            Ok(lines.into_inner()?.finish()?.persist(path).map(drop)?)
        };
        write().map_err(|cause| TraceError::Unwritable { path: path.into(), cause })
    }

    /// The position of the last page of a step. By default, of the step to look at first.
    pub fn position_of(&self, step: Option<&str>) -> Result<usize, TraceError> {
        let wanted = step.unwrap_or(&self.summary.step);
        let found = self.snapshots.iter().rposition(|each| each.steps.iter().any(|own| own == wanted));
        found.or((step.is_none() && !self.snapshots.is_empty()).then_some(0)).ok_or_else(|| {
            let steps: Vec<_> = self.snapshots.iter().flat_map(|each| &each.steps).map(String::as_str).collect();
            TraceError::NoPage(match step {
                Some(step) if !steps.is_empty() => format!(" for the step {step:?}; use one of {}", steps.join(", ")),
                Some(_) => " for any step".into(),
                None => format!(": {}", self.summary.message),
            })
        })
    }
}

impl Summary {
    pub fn read(path: &Path) -> Result<Summary, TraceError> {
        open(path, |summary, _| Ok(summary))
    }
}

fn open<T>(path: &Path, read: impl FnOnce(Summary, &mut dyn BufRead) -> io::Result<T>) -> Result<T, TraceError> {
    let open = || {
        let mut lines = BufReader::new(zstd::Decoder::new(File::open(path)?)?.take(LARGEST_CONTENT));
        match next_line(&mut lines)? {
            Header { actiondex_trace: VERSION, summary } => read(summary, &mut lines),
            _ => Err(io::Error::other("a later version of actiondex wrote it; upgrade")),
        }
    };
    open().map_err(|cause| TraceError::Unreadable { path: path.into(), cause })
}

fn next_line<T: DeserializeOwned>(lines: &mut dyn BufRead) -> io::Result<T> {
    let damaged = |cause: &dyn std::fmt::Display| io::Error::other(format!("it is damaged, or no trace ({cause})"));
    let mut line = String::new();
    lines.read_line(&mut line).map_err(|error| damaged(&error))?;
    serde_json::from_str(&line).map_err(|error| damaged(&error))
}
