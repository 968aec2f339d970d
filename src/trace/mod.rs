//! What happened in a run, and why. It records and knows nothing else.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::domain::{StepReport, Stop, TraceEvent};

/// Past this, the oldest events make room.
const MOST_EVENTS: usize = 300;

/// Shared with whoever runs the search, so that it outlasts one that is cut off at its deadline.
pub struct Trace {
    started: Instant,
    record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    /// The step under way.
    pub step: String,
    pub events: Vec<TraceEvent>,
    pub steps: Vec<StepReport>,
    pub url: Option<String>,
    pub forms_sent: usize,
    /// What to report if the deadline passes now.
    pub on_timeout: Option<Stop>,
}

impl Trace {
    pub fn new() -> Trace {
        Trace { started: Instant::now(), record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn begin(&self, step: &str) {
        step.clone_into(&mut self.record().step);
    }

    pub fn step(&self) -> String {
        self.record().step.clone()
    }

    pub fn note(&self, note: impl Into<String>) {
        let mut record = self.record();
        if record.events.len() == MOST_EVENTS {
            record.events.remove(0);
        }
        let event = TraceEvent { ms: self.elapsed_ms(), step: record.step.clone(), note: note.into() };
        record.events.push(event);
    }
}
