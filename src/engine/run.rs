//! One search or extraction while it is under way, and what may be told of it afterwards.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use actiondex_snapshot::Page;
use jiff::Timestamp;
use url::Url;

use super::Examiner;
use super::pool::Lease;
use crate::config::{Languages, OFFER_PINS, Settings};
use crate::domain::{Action, Flow, Outcome, Query, Secrets, Status};
use crate::index::{Scoring, Witness};
use crate::trace::{Digests, Mark, Recording, Redactor, Snapshot, Summary, Traces, name, without_queries};

/// Holds what must outlast the run's deadline.
pub struct Run {
    site: Url,
    flow: Option<Arc<Flow>>,
    secrets: Option<Secrets>,
    pub scoring: Scoring,
    pub witness: Witness,
    /// When a plain answer of this site and flow was last kept.
    pub sample: Mark,
    /// When an answer last had pictures taken. They cost the browser time, so a site that answers has them seldom.
    pub pictures: Mark,
    tab: Mutex<Option<Arc<Lease>>>,
}

impl Run {
    pub fn new(site: &Url, query: Option<&Query>, scoring: Scoring, settings: &Settings) -> Run {
        let (traces, flow) = (Traces::new(settings), query.map_or("extract", |query| &query.flow.name));
        let [sample, pictures] =
            ["sample", "pictures"].map(|what| traces.mark(what, &without_queries(site.as_str()), flow));
        let witness = Witness::new(!settings.site.pins.is_empty(), traces.are_kept() && pictures.is_due());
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
            sample,
            pictures,
            witness,
            tab: Mutex::default(),
        }
    }

    pub fn hold(&self, tab: Lease) -> Arc<Lease> {
        self.tab().insert(Arc::new(tab)).clone()
    }

    /// Lets go of a failed attempt's tab, and keeps the page on which it failed.
    pub fn give_up_attempt(&self) {
        let step = self.witness.trace.step();
        self.witness.trace.record().retried = Some(step);
        self.witness.conclude(None);
        self.release();
    }

    pub fn is_told_to_wait(&self) -> bool {
        const TOO_MANY_REQUESTS: u16 = 429;
        let response = self.tab().as_ref().map(|tab| tab.response()).unwrap_or_default();
        response.status == TOO_MANY_REQUESTS || response.retry_after.is_some()
    }

    pub fn release(&self) -> Option<Lease> {
        self.tab().take().and_then(Arc::into_inner)
    }

    fn tab(&self) -> MutexGuard<'_, Option<Arc<Lease>>> {
        self.tab.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An address that was made from the parameters may tell the site a secret.
    pub fn opening(&self, page: &Url) {
        if *page != self.site && self.secrets.is_some() {
            self.witness.trace.record().secret_since.get_or_insert(0);
        }
    }

    /// All but its pages.
    pub fn recording(&self, examiner: &Examiner, outcome: &Outcome, reason: String, step: String) -> Recording {
        let (time, record) = (Timestamp::now(), self.witness.trace.record());
        let cleaned = |text: &str, ms: u64| {
            let mut text = without_queries(text);
            self.secrets.iter().for_each(|secrets| secrets.mask(&mut text));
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
        let flow = self.flow.as_deref();
        let labelled = flow.iter().flat_map(|flow| &flow.steps).filter(|step| !step.label.is_empty());
        Recording {
            summary: Summary {
                id: Traces::new_id(time),
                time,
                site: cleaned(self.site.as_str(), 0),
                flow: flow.map_or("extract", |flow| &flow.name).into(),
                status: name(outcome.status()),
                reason,
                step,
                message: outcome.result.as_ref().err().map(|stop| cleaned(&stop.message, u64::MAX)).unwrap_or_default(),
                elapsed_ms: outcome.elapsed_ms,
            },
            sha256: Digests { dag: flow.map(|flow| flow.sha256.clone()), ..Digests::default() },
            params: outcome.params.clone(),
            currency: examiner.currency.map(|currency| currency.code().into()),
            labels: labelled.map(|step| (step.id.clone(), step.label.clone())).collect(),
            steps,
            spans: record.spans.clone(),
            events,
            warnings: outcome.warnings.clone(),
            offers: outcome.offers().iter().map(|offer| offer.price.to_string()).collect(),
            snapshots: Vec::new(),
        }
    }

    /// A page as it may be stored: without secrets, and explained from what is left.
    pub fn stored(&self, examiner: &Examiner, mut snapshot: Snapshot, public: Option<&Page>) -> Snapshot {
        let lexicon = examiner.lexicons.of(&Languages::of_tags(&snapshot.languages));
        Redactor { secrets: self.secrets.as_ref(), before: public, lexicon: &lexicon }.apply(&mut snapshot);
        snapshot.pins = examiner.site.pins.clone();
        examiner.examine_with(snapshot, self.scoring.clone()).snapshot
    }

    /// A warning for each pin that the run came far enough to need, and that matched on none of its pages.
    pub fn unmatched_pins(&self, examiner: &Examiner, outcome: &Outcome) -> Vec<String> {
        let record = self.witness.trace.record();
        let is_reported = |id: &str| outcome.steps.iter().any(|own| own.id == id);
        let is_reached = |id: &str| record.spans.iter().any(|span| span.step == id) || is_reported(id);
        let steps = || self.flow.iter().flat_map(|flow| &flow.steps).filter(|step| is_reached(&step.id));
        let has_read =
            steps().any(|step| step.action == Action::ReadOffers) || self.flow.is_none() && is_reached("offers");
        let was_needed = |pin: &str| match outcome.status() {
            Status::Blocked => false,
            status if OFFER_PINS.contains(&pin) => has_read && status != Status::NoResults,
            // The step that sends a form is begun before its fields are, and is needed only once they are set.
            _ => steps().any(|step| step.label == pin && (step.id == record.step || is_reported(&step.id))),
        };
        let pins = examiner.site.pins.keys().filter(|pin| was_needed(pin) && !self.witness.has_matched(pin));
        pins.map(|pin| examiner.unmatched(pin, "on the pages of this run")).collect()
    }
}
