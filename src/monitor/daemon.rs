//! Starts the daemon's parts, and is the one way in for every interface.

use std::fs::File;
use std::path::Path;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use arc_swap::{ArcSwap, ArcSwapOption};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;

use super::config::edit;
use super::fleet::{Fleet, Relay};
use super::metrics::Metrics;
use super::reload::{Loader, Setup};
use super::schedule::{Change, Crew, Event, Hands, Record, Request, Scheduler};
use super::search::{Search, Wanted};
use super::searcher::{self, Job, OwnJob};
use super::store::{self, Entry, Problem, SearchStatus, Store, Tables, WatchStatus};
use super::{Courier, Home, Moment, MonitorError};
use crate::config::Settings;
use crate::domain::{Params, Query};
use crate::engine::Browsers;
use crate::trace::Traces;

const MOST_READERS: usize = 4;

/// A daemon that has its folder and its files, and has not begun to search.
pub struct Daemon {
    monitor: Monitor,
    scheduler: Scheduler,
    events: mpsc::Receiver<Event>,
    jobs: Jobs,
    _lock: File,
}

/// The other end of the scheduler's [`Hands`].
enum Jobs {
    Own(UnboundedReceiver<OwnJob>),
    Fleet(UnboundedReceiver<Job>, Box<(Relay, async_nats::Subscriber)>),
}

#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

pub(super) struct Shared {
    pub home: Home,
    pub traces: Traces,
    pub setup: ArcSwap<Setup>,
    pub events: mpsc::Sender<Event>,
    pub metrics: Metrics,
    /// Since when history cannot be written, and why.
    pub storage_error: ArcSwapOption<(Moment, String)>,
    browsers: Arc<Browsers>,
    loader: Arc<Mutex<Loader>>,
    readers: Semaphore,
}

/// One search that a client asks for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    site: String,
    flow: String,
    params: Params,
    #[serde(default)]
    filter: Wanted,
}

/// Why a request was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It is not well formed, or names what is not configured.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("the request is too large, or was cut short")]
    TooLarge,
    #[error("too many requests are waiting; try again shortly")]
    QueueFull,
    #[error("the budget of {site} is used up; try again in {seconds} s")]
    OverBudget { site: String, seconds: u64 },
    #[error("{site} blocked or failed earlier searches; try again in {seconds} s")]
    Paused { site: String, seconds: u64 },
    /// The daemon is stopping, or cannot use its files.
    #[error("{0}")]
    Unavailable(String),
}

impl Refusal {
    fn stopped<E>(_: E) -> Refusal {
        Refusal::Unavailable("the daemon is stopping".into())
    }
}

#[derive(Serialize)]
pub struct Health {
    /// `ok`, `degraded` while there are problems, or `failing` while nothing can be stored.
    pub status: &'static str,
    pub version: &'static str,
    pub problems: Vec<Problem>,
}

impl Health {
    pub fn is_working(&self) -> bool {
        self.status != "failing"
    }
}

impl Daemon {
    /// `base` has what the environment says.
    pub async fn open(watch_file: &Path, base: Settings) -> Result<Daemon, MonitorError> {
        Daemon::open_with(watch_file, base, None).await
    }

    /// With a fleet, its workers do all the searching.
    pub async fn open_with(watch_file: &Path, base: Settings, fleet: Option<Fleet>) -> Result<Daemon, MonitorError> {
        let ends = match fleet {
            Some(Fleet { nats, patience }) => {
                let (sender, jobs) = unbounded_channel();
                (Hands::Fleet(sender, Crew::new(patience)), Jobs::Fleet(jobs, Relay::open(&nats).await?.into()))
            }
            None => {
                let (sender, jobs) = unbounded_channel();
                (Hands::Own(sender), Jobs::Own(jobs))
            }
        };
        let watch_file = watch_file.to_owned();
        spawn_blocking(move || Daemon::open_blocking(&watch_file, base, ends))
            .await
            .map_err(|_| MonitorError::Internal)?
    }

    fn open_blocking(watch_file: &Path, base: Settings, (hands, jobs): (Hands, Jobs)) -> Result<Daemon, MonitorError> {
        let (home, browsers) = (Home(base.home.clone()), Arc::<Browsers>::default());
        let (lock, traces) = (home.lock()?, Traces::new(&base));
        let ((sender, events), has_workers) = (mpsc::channel(), matches!(jobs, Jobs::Fleet(..)));
        let (loader, setup, expansion) =
            Loader::start(watch_file, base, browsers.clone(), has_workers, sender.clone())?;
        let (store, courier) = (Store::open(&home)?, Courier::new(&home)?);
        let shared = Arc::new(Shared {
            home,
            traces,
            setup: ArcSwap::from_pointee(setup),
            events: sender,
            metrics: Metrics::new(),
            storage_error: ArcSwapOption::empty(),
            browsers,
            loader,
            readers: Semaphore::new(MOST_READERS),
        });
        let scheduler = Scheduler::new(store, shared.clone(), courier, hands, expansion)?;
        Ok(Daemon { monitor: Monitor(shared), scheduler, events, jobs, _lock: lock })
    }

    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Runs until `stop`, and then until the searches under way are stored and their alerts have had a try.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), MonitorError> {
        let Daemon { monitor: Monitor(shared), scheduler, events, jobs, _lock } = self;
        let (ended, end) = oneshot::channel();
        std::thread::spawn(move || ended.send(scheduler.run(&events)));
        let report = |check| drop(shared.events.send(Event::Change(Change::Checked(Box::new(check), None))));
        let work = async {
            match jobs {
                Jobs::Own(jobs) => searcher::work(jobs, report).await,
                Jobs::Fleet(jobs, relay) => relay.0.run(relay.1, jobs, &shared).await,
            }
        };
        let upkeep = async {
            searcher::tend_until(stop, &shared.browsers, || shared.setup.load().config.recycling).await;
            shared.events.send(Event::Stop).ok();
        };
        let ending = async {
            let mut end = pin!(end);
            tokio::select! { ended = &mut end => ended, () = upkeep => end.await }
        };
        let (ended, ()) = tokio::join!(ending, work);
        shared.browsers.close().await;
        Ok(ended.map_err(|_| MonitorError::Internal)??)
    }
}

impl Monitor {
    pub fn home(&self) -> &Home {
        &self.0.home
    }

    pub fn traces(&self) -> &Traces {
        &self.0.traces
    }

    pub fn listen(&self) -> std::net::SocketAddr {
        self.0.setup.load().config.listen
    }

    /// Reads the store, away from the runtime's thread.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Tables<'_>) -> store::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (_turn, home) = (self.0.readers.acquire().await, self.0.home.clone());
        let read = spawn_blocking(move || Store::open_to_read(&home)?.map(|mut store| store.read(work)).transpose());
        let read = read.await.map_err(Refusal::stopped)?.map_err(|error| Refusal::Unavailable(error.to_string()))?;
        read.ok_or_else(|| Refusal::Unavailable("the history's file has been removed; restart the daemon".into()))
    }

    /// Searches a configured site, within its limits, and stores the check like any other.
    pub async fn execute(
        &self,
        Intent { site, flow, params, filter }: Intent,
        actor: String,
    ) -> Result<Entry, Refusal> {
        let query = Query::new(self.0.setup.load().config.flow(&site, &flow)?, &params, Moment::now().into());
        let query = query.map_err(|error| Refusal::Invalid(error.to_string()))?;
        let (search, (reply, answer)) = (Search::new(&site, &query, filter.into()).into(), oneshot::channel());
        self.0.events.send(Event::Request(Request { search, actor, reply })).map_err(Refusal::stopped)?;
        self.check(answer.await.map_err(Refusal::stopped)??).await
    }

    pub async fn check(&self, id: String) -> Result<Entry, Refusal> {
        let missing = Refusal::NotFound(format!("there is no check {id:?}"));
        self.read(move |tables| tables.check(&id)).await?.ok_or(missing)
    }

    pub async fn watch(&self, name: String) -> Result<(WatchStatus, Vec<SearchStatus>), Refusal> {
        let missing = Refusal::NotFound(format!("there is no watch {name:?}"));
        self.read(move |tables| tables.watch(&name, Moment::now())).await?.ok_or(missing)
    }

    /// Appends it to the watch file, where it has the same keys. Returns its name.
    pub async fn add_watch(&self, watch: Params, actor: String) -> Result<String, Refusal> {
        let text = |key: &str| watch.get(key).and_then(|value| value.as_str()).unwrap_or_default().trim().to_owned();
        let name = text("name");
        self.0.setup.load().config.flow(&text("site"), &text("flow"))?;
        self.edit(Record { actor, action: "add_watch", detail: name.clone() }, move |text| {
            edit::with_watch(text, &watch)
        })
        .await?;
        Ok(name)
    }

    /// Takes it out of the watch file. Its history stays.
    pub async fn remove_watch(&self, name: String, actor: String) -> Result<(), Refusal> {
        self.watch(name.clone()).await?;
        self.edit(Record { actor, action: "remove_watch", detail: name.clone() }, move |text| {
            edit::without_watch(text, &name)
        })
        .await
    }

    async fn edit(
        &self,
        record: Record,
        change: impl FnOnce(&str) -> Result<String, String> + Send + 'static,
    ) -> Result<(), Refusal> {
        if let Some(error) = self.0.storage_error.load_full() {
            return Err(Refusal::Unavailable(error.1.clone()));
        }
        let loader = self.0.loader.clone();
        let saved = spawn_blocking(move || loader.lock().unwrap_or_else(PoisonError::into_inner).edit(record, change));
        saved.await.map_err(Refusal::stopped)??.await.map_err(Refusal::stopped)
    }

    /// Loads the files again, changed or not.
    pub fn reload(&self) {
        let loader = self.0.loader.clone();
        spawn_blocking(move || loader.lock().unwrap_or_else(PoisonError::into_inner).reload());
    }

    pub fn record(&self, actor: String, action: &'static str) {
        self.0.events.send(Event::Change(Change::Record(Record { actor, action, detail: String::new() }))).ok();
    }

    pub async fn health(&self) -> Health {
        let (mut problems, unreadable) = match self.read(|tables| tables.problems()).await {
            Ok(problems) => (problems, None),
            Err(error) => (Vec::new(), Some((Moment::now(), error.to_string()))),
        };
        let failure = self.0.storage_error.load_full().as_deref().cloned().or(unreadable);
        let status = match (&failure, problems.is_empty()) {
            (Some(_), _) => "failing",
            (None, false) => "degraded",
            (None, true) => "ok",
        };
        problems.extend(failure.map(|(since, message)| Problem {
            kind: "storage".into(),
            subject: "history".into(),
            message,
            since,
        }));
        Health { status, version: env!("CARGO_PKG_VERSION"), problems }
    }

    pub async fn metrics(&self) -> Result<String, Refusal> {
        let (status, pending) =
            self.read(|tables| Ok((tables.status(Moment::now())?, tables.pending_deliveries()?))).await?;
        Ok(self.0.metrics.text(&status, &self.health().await, pending, self.0.browsers.launches()))
    }
}
