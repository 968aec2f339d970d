//! Loads the watch file and all that it names, and does so again whenever one of them changes.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::config::{Expansion, edit};
use super::daemon::Refusal;
use super::schedule::{Change, Event, Record};
use super::{Config, Moment, MonitorError};
use crate::config::{Settings, read_text};
use crate::domain::Reason;
use crate::engine::{Browsers, Engine, Examiner};

/// An editor saves in several steps. A file is read once it has stayed the same for this long.
const SETTLING: Duration = Duration::from_millis(20);

/// One version of the files. A search keeps the one that it began with.
pub struct Setup {
    pub config: Config,
    /// By site, as are `audiences`. There are none if workers do the searching.
    pub engines: HashMap<String, Arc<Engine>>,
    pub audiences: HashMap<String, Vec<String>>,
}

/// What tells one state of a file from the next.
pub type Stamp = Option<[i64; 4]>;

pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| [file.ino() as i64, file.len() as i64, file.ctime(), file.ctime_nsec()])
}

pub struct Loader {
    path: PathBuf,
    base: Settings,
    browsers: Arc<Browsers>,
    has_workers: bool,
    events: mpsc::Sender<Event>,
    /// The files of the last try, each as it was just before it was read.
    files: HashMap<PathBuf, Stamp>,
    watcher: RecommendedWatcher,
    runtime: Handle,
}

impl Loader {
    /// It follows the files for as long as it is kept.
    pub fn start(
        path: &Path,
        base: Settings,
        browsers: Arc<Browsers>,
        has_workers: bool,
        events: mpsc::Sender<Event>,
    ) -> Result<(Arc<Mutex<Loader>>, Setup, Expansion), MonitorError> {
        let (stirred, stirs) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                stirred.try_send(()).ok();
            }
        })?;
        let mut loader = Loader {
            path: path.into(),
            base,
            browsers,
            has_workers,
            events,
            files: HashMap::new(),
            watcher,
            runtime: Handle::current(),
        };
        let (setup, expansion) = loader.load()?;
        let loader = Arc::new(Mutex::new(loader));
        let weak = Arc::downgrade(&loader);
        std::thread::spawn(move || follow(&weak, &stirs));
        Ok((loader, setup, expansion))
    }

    /// Files are watched through their folders, since saving often replaces one. For a link, that is two folders.
    fn note(&mut self, file: &Path) {
        let places = [std::path::absolute(file), file.canonicalize()];
        let folders: BTreeSet<_> = places.iter().flatten().filter_map(|place| place.parent()).collect();
        for folder in folders.into_iter().filter(|folder| folder.exists()) {
            if let Err(error) = self.watcher.watch(folder, RecursiveMode::NonRecursive) {
                tracing::warn!(%error, "edits here will not be noticed; send SIGHUP after one");
            }
        }
        self.files.entry(file.into()).or_insert_with(|| stamp(file));
    }

    fn load(&mut self) -> Result<(Setup, Expansion), MonitorError> {
        let path = self.path.clone();
        self.files.clear();
        self.note(&path);
        self.build(&read_text(&path)?)
    }

    fn build(&mut self, text: &str) -> Result<(Setup, Expansion), MonitorError> {
        let config = Config::parse(&self.path.clone(), text, &self.base.clone(), &mut |file| self.note(file))?;
        let (mut engines, mut audiences) = (HashMap::new(), HashMap::new());
        for (name, site) in &config.sites {
            let engine = match Engine::sharing(self.browsers.clone(), site.settings.clone(), site.lexicons.clone()) {
                // Then only its pins go unchecked.
                Err(_) if self.has_workers => None,
                engine => Some(engine?),
            };
            let checked = match &engine {
                Some(engine) => self.runtime.block_on(engine.check_site()),
                None => Examiner::new(&site.settings, site.lexicons.clone()).check_scorer(),
            };
            // A browser that fails just now says nothing against the files.
            if let Err(stop) = checked
                && stop.reason != Reason::Browser
            {
                return Err(MonitorError::Invalid {
                    file: self.path.clone(),
                    problem: format!("[site.{name}]: {stop}"),
                });
            }
            engines.extend(engine.filter(|_| !self.has_workers).map(|engine| (name.clone(), engine.into())));
            audiences.insert(name.clone(), config.audience_of(site));
        }
        let expansion = config.expand(Moment::now())?;
        Ok((Setup { config, engines, audiences }, expansion))
    }

    fn hand_over(&self, (setup, expansion): (Setup, Expansion), record: Record) -> oneshot::Receiver<()> {
        let (done, adopted) = oneshot::channel();
        let change = Change::Adopt { setup: setup.into(), expansion, record: Some(record), done: Some(done) };
        self.events.send(Event::Change(change)).ok();
        adopted
    }

    pub fn reload(&mut self) {
        match self.load() {
            Ok(loaded) => drop(self.hand_over(loaded, Record::own("reload", self.path.display().to_string()))),
            Err(error) => {
                tracing::error!(%error, "the edit is not taken; the last good version stays in use");
                self.events.send(Event::Change(Change::Rejected(error.to_string()))).ok();
            }
        }
    }

    /// Saves an edit of the watch file, if the result is a good one. The answer comes once it is in use.
    pub fn edit(
        &mut self,
        record: Record,
        change: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<oneshot::Receiver<()>, Refusal> {
        let text = read_text(&self.path).map_err(|error| Refusal::Unavailable(error.to_string()))?;
        let text = change(&text).map_err(Refusal::Invalid)?;
        let loaded = self.build(&text).map_err(|error| Refusal::Invalid(error.to_string()))?;
        edit::save(&self.path, &text).map_err(|error| Refusal::Unavailable(error.to_string()))?;
        self.files.insert(self.path.clone(), stamp(&self.path));
        Ok(self.hand_over(loaded, record))
    }

    fn stamps(&self) -> HashMap<PathBuf, Stamp> {
        self.files.keys().map(|file| (file.clone(), stamp(file))).collect()
    }
}

fn follow(loader: &Weak<Mutex<Loader>>, stirs: &mpsc::Receiver<()>) {
    while stirs.recv().is_ok()
        && let Some(loader) = loader.upgrade()
    {
        let mut loader = loader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut seen = loader.files.clone();
        loop {
            let now = loader.stamps();
            if now == seen {
                break;
            }
            seen = now;
            std::thread::sleep(SETTLING);
        }
        if seen != loader.files {
            loader.reload();
        }
    }
}
