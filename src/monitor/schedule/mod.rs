//! The scheduler: one thread that decides what runs when, and alone writes to the store.
//!
//! Whatever happens reaches it as a [`Change`], is written in one transaction, and only then alters what is in memory.
//! A change that cannot be written waits, and nothing new is begun meanwhile, so a full disk loses nothing.

mod agenda;
mod breaker;
mod changes;
mod chores;
mod dispatch;
mod gate;
mod post;
mod running;
mod turns;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

pub use breaker::Breaker;
pub use gate::Gate;
pub use turns::Crew;

use super::alerts::{Courier, Kind, Notice};
use super::config::Expansion;
use super::daemon::{Refusal, Shared};
use super::fleet::{Ask, Leave};
use super::reload::Setup;
use super::search::Search;
use super::searcher::{Job, OwnJob};
use super::store::{Awaited, Delivery, Store, StoreError};
use super::{Check, Moment, roughly};
use agenda::Agenda;
use running::{Run, Running};

/// The longest sleep, which bounds how late a jump of the clock is noticed.
const TICK: Duration = Duration::from_secs(1);

pub enum Event {
    Change(Change),
    Request(Request),
    /// Begin nothing more, and end once what is under way is stored.
    Stop,
}

pub enum Change {
    /// With whom to tell once it is stored, or found not to be wanted.
    Checked(Box<Check>, Option<oneshot::Sender<()>>),
    /// A worker is about to search.
    Asked(Ask, Option<oneshot::Sender<Leave>>),
    /// NATS can be used again, or cannot.
    Linked(Result<(), String>),
    Adopt {
        setup: Arc<Setup>,
        expansion: Expansion,
        record: Option<Record>,
        done: Option<oneshot::Sender<()>>,
    },
    /// The error of a bad edit.
    Rejected(String),
    Tried(Box<Delivery>, Result<(), String>),
    Record(Record),
}

/// A line of the audit record.
pub struct Record {
    pub actor: String,
    pub action: &'static str,
    pub detail: String,
}

impl Record {
    pub fn own(action: &'static str, detail: impl Into<String>) -> Record {
        Record { actor: "daemon".into(), action, detail: detail.into() }
    }
}

/// One search, out of turn. The reply is the id of its stored check.
pub struct Request {
    pub search: Arc<Search>,
    pub actor: String,
    pub reply: oneshot::Sender<Result<String, Refusal>>,
}

/// Who runs the jobs.
pub enum Hands {
    Own(UnboundedSender<OwnJob>),
    Fleet(UnboundedSender<Job>, Crew),
}

pub struct Scheduler {
    store: Store,
    shared: Arc<Shared>,
    courier: Courier,
    hands: Hands,
    setup: Arc<Setup>,
    agenda: Agenda,
    gates: HashMap<String, Gate>,
    running: Running,
    requests: VecDeque<Request>,
    /// The channels that something is being sent to.
    sending: HashSet<String>,
    unwritten: VecDeque<Change>,
    chores: chores::Due,
    started_at: Moment,
    stopping_since: Option<Moment>,
}

impl Scheduler {
    pub fn new(
        store: Store,
        shared: Arc<Shared>,
        courier: Courier,
        hands: Hands,
        expansion: Expansion,
    ) -> Result<Scheduler, StoreError> {
        let setup = shared.setup.load_full();
        let record = Some(Record::own("start", concat!("actiondex ", env!("CARGO_PKG_VERSION"))));
        let mut scheduler = Scheduler {
            store,
            shared,
            courier,
            hands,
            setup: setup.clone(),
            agenda: Agenda::default(),
            gates: HashMap::new(),
            running: Running::default(),
            requests: VecDeque::new(),
            sending: HashSet::new(),
            unwritten: [Change::Adopt { setup, expansion, record, done: None }].into(),
            chores: chores::Due::default(),
            started_at: Moment::now(),
            stopping_since: None,
        };
        scheduler.write_changes()?;
        scheduler.resume()?;
        Ok(scheduler)
    }

    /// Workers go on while the scheduler is away. Its own searches have ended with it.
    fn resume(&mut self) -> Result<(), StoreError> {
        let has_workers = matches!(self.hands, Hands::Fleet(..));
        let awaited = self.store.write(|tables| {
            if !has_workers {
                tables.clear(Kind::Fleet, turns::FLEET, None)?;
            }
            tables.awaited(&self.setup.config, has_workers)
        })?;
        for Awaited { job, search, actor, turn } in awaited {
            let run = Run { search: search.into(), given_at: turn.began_at, actor, reply: None, turn: Some(turn) };
            self.running.insert(job, run);
        }
        Ok(())
    }

    pub fn run(mut self, events: &mpsc::Receiver<Event>) -> Result<(), StoreError> {
        loop {
            let wake_at = match self.step() {
                Ok(wake_at) => wake_at,
                Err(error @ StoreError::Damaged { .. }) => return Err(error),
                Err(error) if self.stopping_since.is_some() => return Err(error),
                Err(error) => {
                    self.break_down(&error);
                    Moment::NEVER
                }
            };
            if self.stopping_since.is_some() && self.running.is_empty() && self.sending.is_empty() {
                return self.store.write(|tables| tables.audit(Moment::now(), "daemon", "stop", ""));
            }
            let first = events.recv_timeout(wake_at.since(Moment::now()).min(TICK)).ok();
            for event in first.into_iter().chain(events.try_iter()) {
                match event {
                    Event::Change(change) => self.unwritten.push_back(change),
                    Event::Request(request) => self.admit(request),
                    Event::Stop => {
                        self.stopping_since.get_or_insert(Moment::now());
                        self.take_back_waiting();
                    }
                }
            }
        }
    }

    /// Does what there is to do, and returns when there will be more.
    fn step(&mut self) -> Result<Moment, StoreError> {
        self.write_changes()?;
        let now = Moment::now();
        let wake_at = self.do_chores(now)?.min(self.post(now)?);
        self.recover()?;
        let wake_at = wake_at.min(self.dispatch()?);
        let waiting = self.running.waiting();
        self.note_attendance(waiting, now);
        self.shared.metrics.set_load(self.agenda.len(), self.running.len() - waiting, self.requests.len() + waiting);
        Ok(wake_at)
    }

    fn write_changes(&mut self) -> Result<(), StoreError> {
        while let Some(mut change) = self.unwritten.pop_front() {
            if let Err(error) = self.apply(&mut change, Moment::now()) {
                self.unwritten.push_front(change);
                return Err(error);
            }
        }
        Ok(())
    }

    fn break_down(&mut self, error: &StoreError) {
        if let Hands::Fleet(_, crew) = &mut self.hands {
            crew.excuse(Moment::now());
        }
        for reply in self.running.take_replies().chain(self.requests.drain(..).map(|request| request.reply)) {
            reply.send(Err(Refusal::Unavailable(error.to_string()))).ok();
        }
        if self.shared.storage_error.load().is_some() {
            return;
        }
        tracing::error!(%error, "history cannot be written; searches wait until it can");
        self.shared.storage_error.store(Some((Moment::now(), error.to_string()).into()));
        // The outbox is in the store, so this one notice goes out directly.
        let text = format!("{error}. Searches wait, and go on by themselves once there is room");
        let notice = Notice::new(Kind::Storage, json!({}), "actiondex cannot write its history".into(), text);
        for channel in self.setup.config.channels.values() {
            let (courier, channel, notice) = (self.courier.clone(), channel.clone(), notice.clone());
            std::thread::spawn(move || courier.send(&channel, &notice));
        }
    }

    fn recover(&mut self) -> Result<(), StoreError> {
        let Some(&(since, _)) = self.shared.storage_error.load().as_deref() else { return Ok(()) };
        let text =
            format!("History could not be written for {}. Nothing was lost", roughly(Moment::now().since(since)));
        let notice = Notice::new(Kind::Recovered, json!({}), "actiondex writes its history again".into(), text);
        let channels: Vec<_> = self.setup.config.channels.keys().cloned().collect();
        self.store.write(|tables| tables.post(&notice, &channels))?;
        tracing::info!("history is written again");
        self.shared.storage_error.store(None);
        Ok(())
    }
}
