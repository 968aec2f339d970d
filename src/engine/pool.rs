//! Browsers, started when they are first needed and replaced when they die, age or grow, and their idle tabs.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OwnedMutexGuard;

use crate::browser::{Browser, BrowserError, Network, Recipe, Session, Tab, memory_of};
use crate::config::Settings;

const MOST_IDLE_TABS: usize = 8;
/// An idle page may go on calling its site.
const LONGEST_IDLE_TAB: Duration = Duration::from_secs(15);
const LONGEST_IDLE_BROWSER: Duration = Duration::from_secs(60);
const LONGEST_SAVE: Duration = Duration::from_secs(2);

/// When a browser makes way for a new one. Its searches finish first.
#[derive(Clone, Copy, Debug)]
pub struct Recycling {
    pub age: Duration,
    /// The resident bytes of all its processes.
    pub memory: u64,
}

impl Default for Recycling {
    fn default() -> Recycling {
        Recycling { age: Duration::from_secs(3600), memory: 2 << 30 }
    }
}

/// The browsers of any number of engines. Engines whose settings ask for the same browser share it, and never a tab.
#[derive(Default)]
pub struct Browsers {
    running: tokio::sync::Mutex<Vec<Arc<Running>>>,
    /// By file. A site may keep a visitor's search with their session, so one search at a time has it.
    sessions: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
    launches: AtomicU64,
    pools: AtomicU64,
}

struct Running {
    recipe: Recipe,
    browser: Arc<Browser>,
    started: Instant,
    idle: Mutex<Idle>,
}

struct Idle {
    /// With the pool that each belongs to, oldest first. Clearing a used tab is three times as fast as making one.
    tabs: Vec<(u64, Instant, Tab)>,
    last_used: Instant,
}

impl Running {
    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // A browser that is killed leaves files behind. With no runtime to wait in, it is killed all the same.
        let browser = self.browser.clone();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { browser.close().await });
        }
    }
}

impl Browsers {
    pub fn launches(&self) -> u64 {
        self.launches.load(Ordering::Relaxed)
    }

    async fn following(&self, recipe: &Recipe, settings: &Settings) -> Result<Arc<Running>, BrowserError> {
        let mut running = self.running.lock().await;
        running.retain(|each| each.browser.is_running());
        if let Some(found) = running.iter().find(|each| each.recipe == *recipe) {
            return Ok(found.clone());
        }
        let (browser, now) = (Browser::launch(recipe, settings).await?.into(), Instant::now());
        self.launches.fetch_add(1, Ordering::Relaxed);
        let idle = Idle { tabs: Vec::new(), last_used: now }.into();
        let new = Arc::new(Running { recipe: recipe.clone(), browser, started: now, idle });
        running.push(new.clone());
        Ok(new)
    }

    /// Lets go of what is dead, idle, old or large. Whoever runs for long calls this every few seconds.
    pub async fn tend(&self, limits: Recycling) {
        self.running.lock().await.retain(|each| {
            let mut idle = each.idle();
            idle.tabs.retain(|(_, since, tab)| tab.is_alive() && since.elapsed() < LONGEST_IDLE_TAB);
            let is_wanted = Arc::strong_count(each) > 1 || idle.last_used.elapsed() < LONGEST_IDLE_BROWSER;
            is_wanted
                && each.browser.is_running()
                && each.started.elapsed() < limits.age
                && memory_of(&each.browser) < limits.memory
        });
    }

    /// Waits until the searches that have ended have saved their cookies to that file.
    pub async fn await_session(&self, file: &std::path::Path) {
        let turn = self.sessions.lock().unwrap_or_else(PoisonError::into_inner).get(file).cloned();
        if let Some(turn) = turn {
            tokio::time::timeout(LONGEST_SAVE, turn.lock()).await.ok();
        }
    }

    pub async fn close(&self) {
        let sessions = std::mem::take(&mut *self.sessions.lock().unwrap_or_else(PoisonError::into_inner));
        for turn in sessions.into_values() {
            tokio::time::timeout(LONGEST_SAVE, turn.lock()).await.ok();
        }
        for each in self.running.lock().await.drain(..) {
            each.browser.close().await;
        }
    }
}

/// One engine's way to its tabs.
pub struct Pool {
    id: u64,
    browsers: Arc<Browsers>,
    recipe: Recipe,
    settings: Settings,
}

/// A tab in use. Its browser lives at least as long.
pub struct Lease {
    tab: Option<Tab>,
    running: Arc<Running>,
    resumed: Option<Resumed>,
}

struct Resumed {
    file: PathBuf,
    session: Session,
    turn: OwnedMutexGuard<()>,
}

impl Deref for Lease {
    type Target = Tab;

    fn deref(&self) -> &Tab {
        self.tab.as_ref().expect("the tab is taken only as its lease ends")
    }
}

impl Drop for Lease {
    /// Sites renew their session cookies, and may honour only the newest.
    fn drop(&mut self) {
        self.running.idle().last_used = Instant::now();
        let (Some(tab), Some(Resumed { file, session, turn }), Ok(runtime)) =
            (self.tab.take(), self.resumed.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let held = (turn, self.running.clone());
        runtime.spawn(async move {
            let _held = held;
            let Ok(renewed) = tab.session().await else { return };
            // The user may have signed in again, or out, meanwhile.
            let is_current = Session::read(&file).is_ok_and(|kept| kept.as_ref() == Some(&session));
            if is_current
                && renewed != session
                && let Err(error) = renewed.write(&file)
            {
                tracing::warn!(file = %file.display(), %error, "the renewed session was not saved");
            }
        });
    }
}

impl Pool {
    pub fn new(browsers: Arc<Browsers>, settings: &Settings) -> Result<Pool, BrowserError> {
        let id = browsers.pools.fetch_add(1, Ordering::Relaxed);
        Ok(Pool { id, browsers, recipe: Recipe::new(settings)?, settings: settings.clone() })
    }

    pub async fn browser(&self) -> Result<Arc<Browser>, BrowserError> {
        Ok(self.browsers.following(&self.recipe, &self.settings).await?.browser.clone())
    }

    pub async fn take(&self, network: Network) -> Result<Lease, BrowserError> {
        let resumed = if network == Network::Online { self.saved_session().await? } else { None };
        let running = self.browsers.following(&self.recipe, &self.settings).await?;
        let idle = {
            let tabs = &mut running.idle().tabs;
            tabs.retain(|(.., tab)| tab.is_alive());
            let own = tabs.iter().rposition(|(pool, _, tab)| *pool == self.id && tab.network == network);
            own.filter(|_| resumed.is_none()).map(|at| tabs.remove(at).2)
        };
        let tab = match idle {
            Some(tab) => tab,
            None => running.browser.new_tab(network, &self.settings).await?,
        };
        if let Some(resumed) = &resumed {
            tab.resume(&resumed.session).await?;
        }
        Ok(Lease { tab: Some(tab), running, resumed })
    }

    async fn saved_session(&self) -> Result<Option<Resumed>, BrowserError> {
        let Some(file) = self.settings.session.as_ref().filter(|file| file.exists()) else { return Ok(None) };
        let turn = self
            .browsers
            .sessions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(file.clone())
            .or_default()
            .clone();
        let turn = turn.lock_owned().await;
        Ok(Session::read(file)?.map(|session| Resumed { file: file.clone(), session, turn }))
    }

    /// Only for a tab whose search went well. Any other may be hung.
    pub fn give_back(&self, mut lease: Lease) {
        if let Some(tab) = lease.tab.take_if(|tab| tab.is_reusable() && lease.resumed.is_none()) {
            let tabs = &mut lease.running.idle().tabs;
            tabs.push((self.id, Instant::now(), tab));
            tabs.drain(..tabs.len().saturating_sub(MOST_IDLE_TABS));
        }
    }

    pub async fn close(&self) {
        self.browsers.close().await;
    }
}
