//! Jev, TypeSafe's decision model, as an optional judge of close calls. It picks from a menu; what it picks is acted on
//! and checked like any unsure step. Nothing here knows of pages or tabs.

mod client;
mod menu;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use url::Url;

pub use menu::Menu;

use crate::config::{JevSettings, Settings, Shelf, sha256};
use crate::domain::{Answer, Query, Reason, Ruling, Secrets, Stop};
use crate::trace::Trace;

/// How long an answer that no search has verified is used again.
const LONGEST_MEMORY: Duration = Duration::from_secs(3600);
/// How long the service is left alone once it has failed.
const PAUSE: Duration = Duration::from_secs(60);
const VERSION: u32 = 1;

pub struct Jev {
    settings: JevSettings,
    /// By menu.
    precedents: Shelf<Precedent>,
    /// The most that one call may take, with its retries.
    patience: Duration,
    /// Held during a call, so that searches which run at once ask once.
    recent: tokio::sync::Mutex<Recent>,
}

/// A ruling that a search has verified.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Precedent {
    version: u32,
    ruling: Option<Ruling>,
}

#[derive(Default)]
struct Recent {
    /// By menu.
    rulings: HashMap<String, (Instant, Ruling)>,
    failed_at: Option<Instant>,
}

/// One search's dealings with Jev.
pub struct Hearing<'a> {
    jev: &'a Jev,
    site: &'a Url,
    query: &'a Query,
    /// The rulings that were acted on, by menu.
    followed: Mutex<HashMap<String, Ruling>>,
}

impl Jev {
    pub fn new(settings: &Settings) -> Option<Jev> {
        Some(Jev {
            settings: settings.jev.clone()?,
            precedents: Shelf::new(settings.home.join("jev")),
            patience: (settings.deadline / 2).min(client::LONGEST_CALL),
            recent: Default::default(),
        })
    }

    pub fn hearing<'a>(&'a self, site: &'a Url, query: &'a Query) -> Hearing<'a> {
        Hearing { jev: self, site, query, followed: Mutex::default() }
    }
}

impl Hearing<'_> {
    /// A ruling for each menu that has one. One request has all the menus that are new.
    pub async fn rule(&self, menus: &[&Menu], trace: &Trace) -> Vec<Option<Ruling>> {
        let started = Instant::now();
        trace.record().excused += self.jev.patience;
        let mut recent = self.jev.recent.lock().await;
        recent.rulings.retain(|_, (at, _)| at.elapsed() < LONGEST_MEMORY);
        let mut rulings: Vec<_> = menus.iter().map(|menu| self.recalled(menu, &recent)).collect();
        let new: Vec<_> = menus.iter().zip(&rulings).filter(|(_, own)| own.is_none()).map(|(menu, _)| *menu).collect();
        if !new.is_empty() && recent.failed_at.is_some_and(|at| at.elapsed() < PAUSE) {
            trace.note("Jev failed within the last minute, and is not asked");
        } else if !new.is_empty() {
            match self.ask(&new).await {
                Ok(answers) => {
                    for (slot, answer) in rulings.iter_mut().filter(|own| own.is_none()).zip(answers) {
                        *slot = Some(answer);
                    }
                    for (menu, ruling) in
                        menus.iter().zip(&rulings).filter_map(|(menu, own)| Some(menu).zip(own.clone()))
                    {
                        recent.rulings.entry(self.key(menu)).or_insert((Instant::now(), ruling));
                    }
                }
                Err(error) => {
                    recent.failed_at = Some(Instant::now());
                    tracing::warn!(%error, "Jev gave no answer");
                    trace.note(format!("Jev gave no answer: {error}"));
                }
            }
        }
        let excused = trace.record().excused;
        trace.record().excused = excused - self.jev.patience + started.elapsed();
        let weighed = |(menu, ruling): (&&Menu, Option<Ruling>)| {
            let ruling = ruling?;
            let is_sure = ruling.confidence >= self.jev.settings.least_confidence;
            trace.note(format!("for {}, {ruling}{}", menu.label, if is_sure { "" } else { ", which is too unsure" }));
            is_sure.then_some(ruling)
        };
        menus.iter().zip(rulings).map(weighed).collect()
    }

    async fn ask(&self, menus: &[&Menu]) -> Result<Vec<Ruling>, client::JevError> {
        let (flow, secrets) = (&self.query.flow, Secrets::of(&self.query.flow, &self.query.params));
        let (body, count) = menu::request(&self.jev.settings.model, &flow.name, menus, secrets.as_ref());
        let reply = client::send(&self.jev.settings, body, self.jev.patience).await?;
        menu::rulings(&menus[..count], &reply).ok_or(client::JevError::Malformed)
    }

    /// The same menu on another site, or for another flow, is another question.
    fn key(&self, menu: &Menu) -> String {
        let origin = self.site.origin().ascii_serialization();
        format!("{origin} {}", &sha256([&self.query.flow.name, &menu.fingerprint()])[..32])
    }

    fn recalled(&self, menu: &Menu, recent: &Recent) -> Option<Ruling> {
        let key = self.key(menu);
        let (verified, _) =
            self.jev.precedents.change(&key, |own| own.ruling.clone().filter(|_| own.version == VERSION));
        let known = verified.or_else(|| Some(recent.rulings.get(&key)?.1.clone()));
        known.map(|ruling| Ruling { cached: true, ..ruling })
    }

    pub fn follow(&self, menu: &Menu, ruling: &Ruling) {
        self.followed.lock().unwrap_or_else(PoisonError::into_inner).insert(self.key(menu), ruling.clone());
    }

    /// Keeps the rulings that led to an answer, and drops those that the page has belied.
    pub fn close(self, result: &Result<Answer, Stop>, trace: &Trace) {
        for (key, ruling) in self.followed.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let (_, saved) =
                self.jev.precedents.change(&key, |own| match result.as_ref().map_err(|stop| stop.reason) {
                    Ok(_) => *own = Precedent { version: VERSION, ruling: Some(Ruling { cached: true, ..ruling }) },
                    Err(Reason::QueryMismatch | Reason::Unconfirmed | Reason::NotKept) => own.ruling = None,
                    Err(_) => {}
                });
            if let Err(error) = saved {
                trace.note(format!("Jev's cache was not saved: {error}"));
            }
        }
    }
}
