//! Decides whether a run is worth a trace, and writes it. For an answer that happens after the caller has it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use actiondex_snapshot::Tier;
use jiff::Timestamp;
use tokio::task::JoinSet;
use url::Url;

use super::Examiner;
use super::pool::Pool;
use crate::browser::Tab;
use crate::config::{OFFER_PINS, Settings};
use crate::domain::{Action, Flow, Outcome, Query, Secrets, Status};
use crate::index::{Scoring, Witness};
use crate::trace::{
    Recording, Redactor, SLOW_MS, Snapshot, Summary, TraceError, Traces, name, time_of, without_queries,
};

/// One search or extraction, with what must outlast its deadline.
pub struct Run {
    site: Url,
    flow: Option<Arc<Flow>>,
    secrets: Option<Secrets>,
    pub scoring: Scoring,
    pub witness: Witness,
    tab: Mutex<Option<Arc<Tab>>>,
}

impl Run {
    pub fn new(site: &Url, query: Option<&Query>, scoring: Scoring, settings: &Settings) -> Run {
        let witness = Witness::new(!settings.site.pins.is_empty(), Traces::new(settings).are_kept());
        let secrets = query.and_then(|query| Secrets::of(&query.flow, &query.params));
        if let Some(query) = query {
            let is_secret = |name: &String| query.flow.is_secret(name) && query.get(name).is_some();
            let steps = query.flow.steps.iter().filter(|step| step.param.as_ref().is_some_and(is_secret));
            witness.trace.record().secret_steps = steps.map(|step| step.id.clone()).collect();
        }
        Run {
            site: site.clone(),
            flow: query.map(|own| own.flow.clone()),
            secrets,
            scoring,
            witness,
            tab: Mutex::default(),
        }
    }

    pub fn hold(&self, tab: Tab) -> Arc<Tab> {
        lock(&self.tab).insert(Arc::new(tab)).clone()
    }

    /// Lets go of a failed attempt's tab, and keeps the page on which it failed.
    pub fn give_up_attempt(&self) {
        let step = self.witness.trace.step();
        self.witness.trace.record().retried = Some(step);
        self.witness.conclude(None);
        lock(&self.tab).take();
    }

    /// An address that was made from the parameters may tell the site a secret.
    pub fn opening(&self, page: &Url) {
        if *page != self.site && self.secrets.is_some() {
            self.witness.trace.record().secret_since.get_or_insert(0);
        }
    }

    fn flow_name(&self) -> &str {
        self.flow.as_ref().map_or("extract", |flow| &flow.name)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Keeper {
    traces: Traces,
    examiner: Arc<Examiner>,
    writing: Mutex<JoinSet<()>>,
}

impl Keeper {
    pub fn new(settings: &Settings, examiner: Arc<Examiner>) -> Keeper {
        Keeper { traces: Traces::new(settings), examiner, writing: Mutex::default() }
    }

    /// Waits for the traces that are still being written.
    pub async fn flush(&self) {
        let mut writing = std::mem::take(&mut *lock(&self.writing));
        while writing.join_next().await.is_some() {}
    }

    /// Gives an outcome, whose secrets are masked already, its warnings and its trace. An answer's tab is reused.
    pub async fn keep(&self, run: Run, outcome: &mut Outcome, pool: &Arc<Pool>) {
        outcome.warnings = self.unmatched_pins(&run, outcome);
        let (mut tab, is_answer) = (lock(&run.tab).take().and_then(Arc::into_inner), outcome.result.is_ok());
        let pool = pool.clone();
        let give_back =
            move |tab: Option<Tab>| tab.filter(|_| is_answer).into_iter().for_each(|tab| pool.give_back(tab));
        let Some((reason, step)) = self.occasion(&run, outcome) else { return give_back(tab) };
        let is_last_page_wanted = !is_answer || run.witness.trace.is_slow(&run.witness.trace.step());
        run.witness.conclude(tab.as_ref().filter(|_| is_last_page_wanted));
        if !is_last_page_wanted {
            give_back(tab.take());
        }
        let recording = self.recording(&run, outcome, reason, step);
        let (id, traces, examiner) = (recording.summary.id.clone(), self.traces.clone(), self.examiner.clone());
        let write = async move {
            let (snapshots, public) = run.witness.snapshots().await;
            give_back(tab);
            let write = move || {
                let finish = |mut snapshot: Snapshot| {
                    let lexicon = examiner.lexicons.of(&crate::config::Languages::of_tags(&snapshot.languages));
                    Redactor { secrets: run.secrets.as_ref(), before: public.as_deref(), lexicon: &lexicon }
                        .apply(&mut snapshot);
                    snapshot.pins = examiner.site.pins.clone();
                    examiner.examine_with(snapshot, run.scoring.clone()).snapshot
                };
                let sha256 = crate::trace::Digests { dag: recording.sha256.dag.clone(), ..examiner.digests() };
                traces.keep(
                    &Recording { snapshots: snapshots.into_iter().map(finish).collect(), sha256, ..recording },
                    is_answer,
                )
            };
            let lost =
                |fault| Err(TraceError::Unwritable { path: "the trace".into(), cause: std::io::Error::other(fault) });
            tokio::task::spawn_blocking(write).await.unwrap_or_else(lost)
        };
        if is_answer {
            let mut writing = lock(&self.writing);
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
            _ if self.traces.take_sample(&without_queries(run.site.as_str()), run.flow_name()) => ("sampled", ""),
            _ => return None,
        };
        Some((reason.into(), step.into()))
    }

    /// All but its pages.
    fn recording(&self, run: &Run, outcome: &Outcome, reason: String, step: String) -> Recording {
        let (time, record) = (Timestamp::now(), run.witness.trace.record());
        let cleaned = |text: &str, ms: u64| {
            let mut text = without_queries(text);
            run.secrets.iter().for_each(|secrets| secrets.mask(&mut text));
            if record.secret_since.is_some_and(|since| since <= ms) {
                Secrets::unquote(&mut text);
            }
            text
        };
        let mut events = outcome.trace.clone();
        events.iter_mut().for_each(|event| event.note = cleaned(&event.note, event.ms));
        let mut steps = outcome.steps.clone();
        let is_late = |id: &str| {
            record.secret_since.is_some_and(|since| record.spans.iter().all(|span| span.step != id || span.to >= since))
        };
        for step in steps.iter_mut().filter(|step| is_late(&step.id)) {
            Secrets::unquote(&mut step.control);
            step.value.clear();
        }
        let flow = run.flow.as_deref();
        let labelled = flow.iter().flat_map(|flow| &flow.steps).filter(|step| !step.label.is_empty());
        Recording {
            summary: Summary {
                id: Traces::new_id(time),
                time,
                site: cleaned(run.site.as_str(), 0),
                flow: run.flow_name().into(),
                status: name(outcome.status()),
                reason,
                step,
                message: outcome.result.as_ref().err().map(|stop| cleaned(&stop.message, u64::MAX)).unwrap_or_default(),
                elapsed_ms: outcome.elapsed_ms,
            },
            sha256: crate::trace::Digests { dag: flow.map(|flow| flow.sha256.clone()), ..Default::default() },
            params: outcome.params.clone(),
            currency: self.examiner.currency.map(|currency| currency.code().into()),
            labels: labelled.map(|step| (step.id.clone(), step.label.clone())).collect(),
            steps,
            spans: record.spans.clone(),
            events,
            warnings: outcome.warnings.clone(),
            offers: outcome.offers().iter().map(|offer| offer.price.to_string()).collect(),
            snapshots: Vec::new(),
        }
    }

    /// A warning for each pin that the run came far enough to need, and that matched on none of its pages.
    fn unmatched_pins(&self, run: &Run, outcome: &Outcome) -> Vec<String> {
        let record = run.witness.trace.record();
        let is_reached =
            |id: &str| record.spans.iter().any(|span| span.step == id) || outcome.steps.iter().any(|own| own.id == id);
        let steps = || run.flow.iter().flat_map(|flow| &flow.steps).filter(|step| is_reached(&step.id));
        let has_read =
            steps().any(|step| step.action == Action::ReadOffers) || run.flow.is_none() && is_reached("offers");
        let was_needed = |pin: &str| match outcome.status() {
            Status::Blocked => false,
            status if OFFER_PINS.contains(&pin) => has_read && status != Status::NoResults,
            _ => {
                steps().any(|step| step.label == pin) && !outcome.steps.is_empty()
                    || steps().any(|step| step.label == pin && step.id == record.step)
            }
        };
        let pins = self.examiner.site.pins.keys().filter(|pin| was_needed(pin) && !run.witness.has_matched(pin));
        pins.map(|pin| self.examiner.unmatched(pin, "on the pages of this run")).collect()
    }
}
