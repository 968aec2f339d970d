//! The back end for WebDriver: a Firefox that we start, or any remote endpoint.
//!
//! Classic WebDriver drives the page, one command at a time, so each tab in use has a session to itself. What it cannot
//! do is left to the session's BiDi socket: scripts at document start, a clean cookie jar, the headers of a response.

mod bidi;
mod capabilities;
mod gecko;
mod input;
mod pilot;
mod session;
mod tab;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures_util::future::join_all;
use tokio::task::JoinHandle;

pub use tab::Tab;

use super::{BrowserError, Network, Recipe};
use gecko::Gecko;
use session::Session;

pub struct Driver {
    /// With the browser's name.
    pub version: String,
    /// Why there is no BiDi socket.
    pub lack_of_bidi: Option<String>,
    recipe: Recipe,
    home: PathBuf,
    spares: Spares,
    firefoxes: Mutex<Vec<Weak<Gecko>>>,
}

/// The sessions that no tab has. Each yields itself once it is clean, or nothing once it has ended.
#[derive(Clone, Default)]
struct Spares(Arc<Mutex<Vec<JoinHandle<Option<Session>>>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Spares {
    /// With no runtime to clean it in, a session ends here.
    fn put(&self, session: Session) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let cleaning = runtime.spawn(session.cleaned());
            lock(&self.0).push(cleaning);
        }
    }

    fn pop(&self) -> Option<JoinHandle<Option<Session>>> {
        lock(&self.0).pop()
    }
}

impl Driver {
    pub async fn start(recipe: &Recipe, home: &Path) -> Result<Driver, BrowserError> {
        let session = Session::start(recipe, home).await?;
        let driver = Driver {
            version: session.version.clone(),
            lack_of_bidi: session.bidi.as_ref().err().cloned(),
            recipe: recipe.clone(),
            home: home.into(),
            spares: Spares::default(),
            firefoxes: Vec::from_iter(session.firefox()).into(),
        };
        if let Some(cause) = &driver.lack_of_bidi {
            tracing::warn!(%cause, "without WebDriver BiDi, offers that come late with no sign of loading can be missed");
        }
        driver.spares.put(session);
        Ok(driver)
    }

    pub fn processes(&self) -> Vec<u32> {
        let mut firefoxes = lock(&self.firefoxes);
        firefoxes.retain(|each| each.strong_count() > 0);
        firefoxes.iter().filter_map(|each| each.upgrade()?.id()).collect()
    }

    pub async fn new_tab(&self, network: Network) -> Result<Tab, BrowserError> {
        while let Some(spare) = self.spares.pop() {
            // It may have died, or an endpoint may have ended it for being idle.
            if let Ok(Some(session)) = spare.await {
                if session.is_answering().await {
                    return Tab::create(session, self.spares.clone(), &self.recipe, network).await;
                }
                session.end().await;
            }
        }
        let session = Session::start(&self.recipe, &self.home).await?;
        lock(&self.firefoxes).extend(session.firefox());
        Tab::create(session, self.spares.clone(), &self.recipe, network).await
    }

    pub async fn close(&self) {
        let ends = std::iter::from_fn(|| self.spares.pop()).map(async |spare| {
            if let Ok(Some(session)) = spare.await {
                session.end().await;
            }
        });
        join_all(Vec::from_iter(ends)).await;
    }
}
