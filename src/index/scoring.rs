//! The scorer of one run: the built-in one, or an instance of a module that no other run shares.

use std::sync::{Arc, Mutex, PoisonError};

use actiondex_snapshot::{Focus, Index, Lexicon, Node, score};
use tokio::sync::SetOnce;

use super::module::Instance;
use super::{Module, ScorerError};
use crate::domain::{Reason, Stop};

#[derive(Clone, Default)]
pub struct Scoring(Option<Arc<Session>>);

struct Session {
    module: Arc<Module>,
    instance: Mutex<Option<Instance>>,
    fault: SetOnce<Stop>,
}

impl ScorerError {
    pub fn of(&self, module: &dyn std::fmt::Display) -> Stop {
        Stop::new(Reason::Scorer, format!("the scorer {module} {self}"))
    }
}

impl Scoring {
    pub fn new(module: Option<Arc<Module>>) -> Scoring {
        Scoring(module.map(|module| Arc::new(Session { module, instance: Mutex::default(), fault: SetOnce::new() })))
    }

    /// Once a module has failed, every index is empty, so that nothing is acted on before the run is stopped.
    pub fn score(&self, root: Node<'_>, lexicon: &Arc<Lexicon>, focus: Focus<'_>) -> Index {
        let Some(session) = &self.0 else { return score(root, lexicon, focus) };
        let mut slot = session.instance.lock().unwrap_or_else(PoisonError::into_inner);
        if session.fault.initialized() {
            return Index::default();
        }
        let scored = slot.take().map_or_else(|| session.module.instantiate(), Ok).and_then(|mut instance| {
            let index = instance.score(root, lexicon, focus)?;
            *slot = Some(instance);
            Ok(index)
        });
        scored.unwrap_or_else(|error| {
            session.fault.set(error.of(&session.module.name)).ok();
            Index::default()
        })
    }

    /// Whether every index so far was the scorer's own.
    pub fn check(&self) -> Result<(), Stop> {
        self.0.as_ref().and_then(|session| session.fault.get().cloned()).map_or(Ok(()), Err)
    }

    /// Runs work until the module fails, and then gives that failure whatever the work came to.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
        let Some(session) = &self.0 else { return work.await };
        tokio::select! {
            biased;
            fault = session.fault.wait() => Err(fault.clone()),
            result = work => self.check().and(result),
        }
    }
}
