//! What another process may do with the daemon's files, whether or not the daemon runs: read the watch file and the
//! history, add a watch, and visit a site within its budget.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::{Limits, edit};
use super::reload::{Stamp, stamp};
use super::schedule::Gate;
use super::store::{Entry, Selection, Store, Tables};
use super::{Config, Home, Moment, Plan, Refusal};
use crate::config::{Settings, create_private_folder, read_text, write_private};
use crate::domain::Params;

const VERSION: u32 = 1;

pub struct Guest {
    /// The watch file, which need not be there.
    file: PathBuf,
    base: Settings,
    home: Home,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    config: Arc<Config>,
    files: HashMap<PathBuf, Stamp>,
}

/// The latest visits that guests have made to one site, oldest first and no two at the same moment.
#[derive(Default, Serialize, Deserialize)]
struct Visits {
    version: u32,
    visits: Vec<Moment>,
}

impl Home {
    fn guest_book(&self, site: &str) -> PathBuf {
        self.0.join("visits").join(format!("{site}.json"))
    }

    pub(super) fn guest_visits(&self, site: &str) -> Vec<Moment> {
        let bytes = std::fs::read(self.guest_book(site)).unwrap_or_default();
        serde_json::from_slice::<Visits>(&bytes).unwrap_or_default().visits
    }
}

fn unavailable(error: impl ToString) -> Refusal {
    Refusal::Unavailable(error.to_string())
}

impl Guest {
    pub fn new(file: PathBuf, base: Settings) -> Guest {
        Guest { file, home: Home(base.home.clone()), base, loaded: Mutex::default() }
    }

    /// As the files now are. It is the same `Arc` for as long as they stay so.
    pub fn config(&self) -> Result<Option<Arc<Config>>, Refusal> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.take_if(|own| own.files.iter().any(|(file, old)| stamp(file) != *old));
        if loaded.is_none() && self.file.exists() {
            let mut files = HashMap::from([(self.file.clone(), stamp(&self.file))]);
            let text = read_text(&self.file).map_err(unavailable)?;
            let mut note = |file: &Path| files.extend([(file.into(), stamp(file))]);
            let config = Config::parse(&self.file, &text, &self.base, &mut note).map_err(unavailable)?;
            *loaded = Some(Loaded { config: config.into(), files });
        }
        Ok(loaded.as_ref().map(|own| own.config.clone()))
    }

    pub fn required_config(&self) -> Result<Arc<Config>, Refusal> {
        let missing = || format!("there is no watch file {}; write one with `actiondex init`", self.file.display());
        self.config()?.ok_or_else(|| Refusal::Invalid(missing()))
    }

    /// None if no daemon has run here yet.
    fn read<T>(&self, work: impl FnOnce(&Tables<'_>) -> super::store::Result<T>) -> Result<Option<T>, Refusal> {
        Store::open_to_read(&self.home)
            .and_then(|store| store.map(|mut own| own.read(work)).transpose())
            .map_err(unavailable)
    }

    /// Newest first.
    pub fn history(&self, selection: &Selection, most: u32) -> Result<Vec<Entry>, Refusal> {
        let read = self.read(|tables| Ok((tables.unknown_in(selection)?, tables.history(selection, most)?)))?;
        let (unknown, checks) = read.unwrap_or_default();
        unknown.map_or(Ok(checks), |what| Err(Refusal::NotFound(what)))
    }

    /// Each watch with its cheapest price, as the daemon last knew them.
    pub fn watches(&self) -> Result<Value, Refusal> {
        Ok(json!(self.read(|tables| Ok(tables.status(Moment::now())?.watches))?.unwrap_or_default()))
    }

    /// Holds other guests off for as long as the file is open.
    fn turn(&self) -> Result<File, Refusal> {
        let folder = self.home.0.join("visits");
        let locked =
            create_private_folder(&folder).and_then(|()| File::open(&folder)).and_then(|own| own.lock().map(|()| own));
        locked.map_err(|cause| unavailable(format!("cannot write to {}: {cause}", folder.display())))
    }

    /// Appends it to the watch file, where a running daemon finds it. Returns what it will cost.
    pub fn add_watch(&self, watch: &Params) -> Result<Value, Refusal> {
        let text = |key: &str| watch.get(key).and_then(Value::as_str).unwrap_or_default().trim();
        self.required_config()?.flow(text("site"), text("flow"))?;
        let _turn = self.turn()?;
        let edited = edit::with_watch(&read_text(&self.file).map_err(unavailable)?, watch).map_err(Refusal::Invalid)?;
        let planned = Config::parse(&self.file, &edited, &self.base, &mut |_| {})
            .and_then(|config| Ok(Plan::new(&config, &config.expand(Moment::now())?)));
        let plan = planned.map_err(|error| Refusal::Invalid(error.to_string()))?;
        let own = plan.watches.last().filter(|own| !own.searches.is_empty());
        let own = own.ok_or_else(|| Refusal::Invalid("the watch has no trip that is still to come".into()))?;
        edit::save(&self.file, &edited).map_err(unavailable)?;
        let complaint = plan.sites.iter().find(|site| site.name == own.site).and_then(|site| site.complaint());
        let idle = (!self.home.is_served()).then(|| "nothing is checked until `actiondex serve` runs".to_owned());
        let warnings: Vec<_> = complaint.into_iter().chain(idle).collect();
        Ok(json!({"added": own.name, "schedule": own.schedule, "searches": own.searches.len(), "warnings": warnings}))
    }

    /// Counts a visit, unless the daemon has paused the site, or its visits and the guests' have used up the budget.
    /// `site` is its name in the watch file, or else its host.
    pub fn admit(&self, site: &str, limits: Limits) -> Result<(), Refusal> {
        let (_turn, now) = (self.turn()?, Moment::now());
        let stored = self.read(|tables| Ok((tables.breaker(site)?, tables.visits(site, limits.visits_needed())?)))?;
        let (breaker, visits) = stored.unwrap_or_default();
        let mut gate = Gate::new(limits, breaker);
        visits.into_iter().for_each(|(at, count)| gate.count(at.min(now), count));
        gate.count_guests(&self.home, site, now);
        gate.refusal(site, now).map_or_else(|| self.sign(site, limits), Err)
    }

    /// Counts a visit that has been made already, such as a retry.
    pub fn count(&self, site: &str, limits: Limits) -> Result<(), Refusal> {
        self.turn().and_then(|_turn| self.sign(site, limits))
    }

    fn sign(&self, site: &str, limits: Limits) -> Result<(), Refusal> {
        if !limits.has_budget() {
            return Ok(());
        }
        let mut visits = self.home.guest_visits(site);
        visits.push(Moment::now().max(Moment(visits.last().map_or(0, |last| last.0 + 1))));
        visits.drain(..visits.len().saturating_sub(limits.visits_needed() as usize));
        let json = serde_json::to_vec(&Visits { version: VERSION, visits }).map_err(unavailable)?;
        write_private(&self.home.guest_book(site), &json).map_err(unavailable)
    }
}
