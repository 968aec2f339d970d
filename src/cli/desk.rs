//! Opens what a command is to look at: an address, a saved page or a trace. A browser is started only if it is needed.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use super::options::{address, start};
use crate::config::{Lexicons, Settings};
use crate::domain::money::Currency;
use crate::engine::{Engine, Examiner, Inspection};
use crate::trace::{Recording, Traces};

/// Stands for the newest trace.
const LAST: &str = "last";

pub struct Desk {
    pub settings: Settings,
    pub lexicons: Arc<Lexicons>,
    pub examiner: Examiner,
    pub traces: Traces,
    engine: Option<Engine>,
}

pub struct Subject {
    pub recording: Recording,
    /// For a page that has just been loaded.
    loaded: Option<Inspection>,
}

impl Desk {
    pub fn new(settings: Settings, lexicons: Arc<Lexicons>) -> Desk {
        let (examiner, traces) = (Examiner::new(&settings, lexicons.clone()), Traces::new(&settings));
        Desk { settings, lexicons, examiner, traces, engine: None }
    }

    pub async fn engine(&mut self) -> anyhow::Result<&Engine> {
        Ok(match &mut self.engine {
            Some(engine) => engine,
            none => none.insert(start(self.settings.clone(), self.lexicons.clone()).await?),
        })
    }

    pub async fn close(self) {
        if let Some(engine) = self.engine {
            engine.close().await;
        }
    }

    pub fn check_label(&self, label: &str) -> anyhow::Result<()> {
        let base = self.lexicons.base();
        if !base.label_names().any(|name| name == label) {
            bail!("there is no label {label:?}; use one of {}", base.label_names().collect::<Vec<_>>().join(", "));
        }
        Ok(())
    }

    /// The trace that a word names, if it names one: by its id, by its file, or as `last`.
    pub fn trace(&mut self, given: &str) -> anyhow::Result<Option<Recording>> {
        let path = Path::new(given);
        let recording = if !given.contains("://") && path.extension().is_some_and(|own| own == Recording::EXTENSION) {
            Recording::read(path)?
        } else if Traces::is_id(given) {
            self.traces.open(given)?
        } else if given == LAST {
            self.traces.open(&self.traces.list().first().context("there is no trace yet")?.id)?
        } else {
            return Ok(None);
        };
        self.examiner.currency = self.settings.currency.or(recording.currency.as_deref().and_then(Currency::from_code));
        Ok(Some(recording))
    }

    pub async fn open(&mut self, given: &str, wants_screenshot: bool) -> anyhow::Result<Subject> {
        if let Some(recording) = self.trace(given)? {
            return Ok(Subject { recording, loaded: None });
        }
        let (page, engine) = (address(given)?, self.engine().await?);
        let loaded = if wants_screenshot { engine.portray(&page).await? } else { engine.inspect(&page).await? };
        Ok(Subject { recording: Recording::of_page(loaded.page.snapshot.clone()), loaded: Some(loaded) })
    }

    /// One of a subject's pages, as it is scored today.
    pub fn inspect(&self, subject: &mut Subject, step: Option<&str>) -> anyhow::Result<Inspection> {
        let snapshot = &subject.recording.snapshots[subject.recording.position_of(step)?];
        if let Some(loaded) = subject.loaded.take() {
            return Ok(loaded);
        }
        let started = Instant::now();
        let page = self.examiner.examine(snapshot)?;
        Ok(Inspection { elapsed: started.elapsed(), set_up: Duration::ZERO, page })
    }
}
