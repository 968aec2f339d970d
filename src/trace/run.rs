//! The notes of a run that is under way.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::domain::{Answer, Outcome, Params, StepReport, Stop, TraceEvent};

/// Past this, the oldest events make room.
const MOST_EVENTS: usize = 300;
/// A step that takes longer, in all, is worth a trace.
pub const SLOW_MS: u64 = 1500;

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
    /// The address of the first page of results, unless they came of a POST.
    pub landing: Option<String>,
    pub forms_sent: usize,
    pub attempts: u32,
    /// What to report if the deadline passes now.
    pub on_timeout: Option<Stop>,
    /// The step at which the first attempt failed.
    pub retried: Option<String>,
    /// The last one is still open.
    pub spans: Vec<Span>,
    /// The steps whose parameters are secret.
    pub secret_steps: Vec<String>,
    is_near_secret: bool,
    /// When the site may first have been told a secret.
    pub secret_since: Option<u64>,
    /// Time that went to Jev, or may yet, and does not count against the deadline.
    pub excused: Duration,
    /// The messages of the dialogs that were dismissed.
    pub dialogs: Vec<String>,
}

/// A stretch of time that went to one step, in milliseconds since the run began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub step: String,
    pub from: u64,
    pub to: u64,
}

impl Trace {
    pub fn start() -> Trace {
        Trace { started: Instant::now(), record: Mutex::default() }
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// Runs work for that long, and for the time that is excused meanwhile.
    pub async fn within<T>(&self, deadline: Duration, work: impl Future<Output = T>) -> Option<T> {
        /// What is excused shrinks when a call ends early.
        const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
        let (started, mut work) = (tokio::time::Instant::now(), std::pin::pin!(work));
        loop {
            let left =
                (deadline + self.record().excused).checked_sub(started.elapsed()).filter(|left| !left.is_zero())?;
            if let Ok(done) = tokio::time::timeout(left.min(BETWEEN_LOOKS), &mut work).await {
                return Some(done);
            }
        }
    }

    pub fn begin(&self, step: &str) {
        self.approach(step);
        let (now, mut record) = (self.elapsed_ms(), self.record());
        record.spans.last_mut().into_iter().for_each(|open| open.to = now);
        if record.step != step {
            record.spans.push(Span { step: step.into(), from: now, to: now });
            step.clone_into(&mut record.step);
        }
    }

    /// Says that the next input may be for this step.
    pub fn approach(&self, step: &str) {
        let mut record = self.record();
        record.is_near_secret |= record.secret_steps.iter().any(|own| own == step);
    }

    /// Says that something is about to be sent to the site.
    pub fn sending(&self) {
        let mut record = self.record();
        if record.is_near_secret {
            record.secret_since.get_or_insert(self.elapsed_ms());
        }
    }

    /// Whether the page could show a secret by now.
    pub fn is_private(&self) -> bool {
        self.record().secret_since.is_some()
    }

    pub fn is_slow(&self, step: &str) -> bool {
        let record = self.record();
        let open = record.spans.last().filter(|open| open.step == step).map_or(0, |open| self.elapsed_ms() - open.to);
        time_of(&record.spans, step) + open > SLOW_MS
    }

    pub fn step(&self) -> String {
        self.record().step.clone()
    }

    /// Ends the last span, and hands over the steps and events.
    pub fn finish(&self, params: Params, result: Result<Answer, Stop>) -> Outcome {
        self.begin(&self.step());
        let mut record = self.record();
        Outcome {
            params,
            result,
            steps: std::mem::take(&mut record.steps),
            trace: std::mem::take(&mut record.events),
            trace_id: None,
            warnings: Vec::new(),
            url: record.url.take(),
            elapsed_ms: self.elapsed_ms(),
            attempts: record.attempts,
        }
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

pub fn time_of(spans: &[Span], step: &str) -> u64 {
    spans.iter().filter(|span| span.step == step).map(|span| span.to.saturating_sub(span.from)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn excused_time_does_not_count_against_the_deadline() {
        let (trace, seconds) = (Trace::start(), Duration::from_secs);
        trace.record().excused = seconds(15);
        assert!(trace.within(seconds(30), tokio::time::sleep(seconds(44))).await.is_some());
        assert!(trace.within(seconds(30), tokio::time::sleep(seconds(46))).await.is_none());
    }
}
