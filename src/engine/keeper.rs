//! Decides whether a run is worth a trace, and writes it. For an answer that happens after the caller has it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use actiondex_snapshot::Tier;
use tokio::task::{JoinSet, spawn_blocking};

use super::Examiner;
use super::pool::Pool;
use super::run::Run;
use crate::config::Settings;
use crate::domain::Outcome;
use crate::trace::{Digests, Recording, SLOW_MS, Traces, name, time_of};

pub struct Keeper {
    traces: Traces,
    examiner: Arc<Examiner>,
    writing: Mutex<JoinSet<()>>,
}

impl Keeper {
    pub fn new(settings: &Settings, examiner: Arc<Examiner>) -> Keeper {
        Keeper { traces: Traces::new(settings), examiner, writing: Mutex::default() }
    }

    fn writing(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.writing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the traces that are still being written.
    pub async fn flush(&self) {
        let mut writing = std::mem::take(&mut *self.writing());
        while writing.join_next().await.is_some() {}
    }

    /// Gives an outcome, whose secrets are masked already, its warnings and its trace. An answer's tab is reused.
    pub async fn keep(&self, run: Run, outcome: &mut Outcome, pool: &Arc<Pool>) {
        outcome.warnings = run.unmatched_pins(&self.examiner, outcome);
        let (mut tab, is_answer, pool) = (run.release(), outcome.result.is_ok(), pool.clone());
        let give_back = move |tab: Option<_>| tab.filter(|_| is_answer).into_iter().for_each(|tab| pool.give_back(tab));
        let occasion = self.occasion(&run, outcome);
        outcome.warnings.extend(tab.iter().flat_map(|tab| super::visit::kept_from(tab)));
        let Some((reason, step)) = occasion else { return give_back(tab) };
        let trace = &run.witness.trace;
        let is_last_page_wanted = !is_answer || trace.is_slow(&trace.step()) && run.pictures.is_due();
        run.witness.conclude(tab.as_deref().filter(|_| is_last_page_wanted));
        if !is_last_page_wanted {
            give_back(tab.take());
        }
        if !is_answer {
            run.pictures.make_due();
        } else if run.witness.has_pictures() {
            run.pictures.take();
        }
        let recording = run.recording(&self.examiner, outcome, reason, step);
        let (id, traces, examiner) = (recording.summary.id.clone(), self.traces.clone(), self.examiner.clone());
        let write = async move {
            let (seen, public) = run.witness.snapshots().await;
            give_back(tab);
            let written = spawn_blocking(move || {
                let snapshots = seen.into_iter().map(|own| run.stored(&examiner, own, public.as_deref())).collect();
                let sha256 = Digests { dag: recording.sha256.dag.clone(), ..examiner.digests() };
                traces.keep(&Recording { snapshots, sha256, ..recording }, is_answer)
            });
            written.await.map_err(|fault| fault.to_string())?.map_err(|error| error.to_string())
        };
        if is_answer {
            let mut writing = self.writing();
            while writing.try_join_next().is_some() {}
            writing.spawn(async { write.await.unwrap_or_default() });
        } else if let Err(error) = write.await {
            return outcome.warnings.push(format!("no trace was kept: {error}"));
        }
        outcome.trace_id = Some(id);
    }

    /// Why a run is worth a trace, and the step to look at first.
    fn occasion(&self, run: &Run, outcome: &Outcome) -> Option<(String, String)> {
        let record = run.witness.trace.record();
        let unsure = outcome.steps.iter().find(|step| step.tier < Tier::High);
        let slow = record.spans.iter().find(|span| time_of(&record.spans, &span.step) > SLOW_MS);
        let (reason, step) = match (&outcome.result, unsure, &record.retried, slow) {
            _ if !self.traces.are_kept() => return None,
            (Err(stop), ..) => return Some((name(stop.reason), stop.step.clone())),
            (_, Some(unsure), ..) => ("unsure", &*unsure.id),
            (_, _, Some(step), _) => ("retried", &**step),
            (_, _, _, Some(slow)) => ("slow", &*slow.step),
            _ if !outcome.warnings.is_empty() => ("warning", ""),
            _ if run.sample.take() => ("sampled", ""),
            _ => return None,
        };
        Some((reason.into(), step.into()))
    }
}
