//! One tab over WebDriver. What it is asked goes in a queue, and is done in that order.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use actiondex_snapshot::NodeId;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use serde_json::Value as Json;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use url::Url;

use super::bidi::Bidi;
use super::pilot::{INTO_FRAME, Pilot};
use super::session::Session;
use super::{Spares, input, lock};
use crate::browser::state::State;
use crate::browser::tab::decode;
use crate::browser::{self, BrowserError, Extent, Input, Network, Recipe, Screenshot, World};
use crate::page::{Call, Question};

/// The key under which WebDriver names an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

const NEEDS_BIDI: BrowserError = BrowserError::Unsupported(
    "an endpoint without WebDriver BiDi cannot set a locale, time zone or user agent, resume a session, keep a saved page offline, or clear a tab",
);

type Job = Box<dyn for<'p> FnOnce(&'p mut Pilot) -> BoxFuture<'p, ()> + Send>;

pub struct Tab {
    pub state: watch::Sender<State>,
    jobs: mpsc::UnboundedSender<Job>,
    worker: JoinHandle<()>,
    /// Taken only as the tab is dropped.
    session: Option<Session>,
    spares: Spares,
    recipe: Recipe,
    network: Network,
    /// Its user context.
    context: Mutex<String>,
    has_opened: AtomicBool,
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.worker.abort();
        self.session.take().into_iter().for_each(|session| self.spares.put(session));
    }
}

impl Tab {
    pub(super) async fn create(
        mut session: Session,
        spares: Spares,
        recipe: &Recipe,
        network: Network,
    ) -> Result<Tab, BrowserError> {
        let (state, (jobs, mut queue)) = (watch::Sender::default(), mpsc::unbounded_channel::<Job>());
        let mut pilot =
            Pilot::new(session.client.clone(), session.bidi.clone().ok(), &session.first_window, state.clone());
        pilot.begin(session.first_window.clone());
        let worker = tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(job) = queue.recv() => job(&mut pilot).await,
                    Some(event) = pilot.events.recv() => pilot.hear(&event),
                    else => return,
                }
            }
        });
        session.is_used = true;
        let (session, recipe, (context, has_opened)) = (Some(session), recipe.clone(), Default::default());
        let tab = Tab { state, jobs, worker, session, spares, recipe, network, context, has_opened };
        // Without BiDi, the session's own window is as clean, since such a session serves one tab.
        let Recipe { locale, timezone, user_agent, .. } = &tab.recipe;
        if tab.bidi().is_ok() || locale.is_some() || timezone.is_some() || user_agent.is_some() {
            tab.renew().await?;
        }
        Ok(tab)
    }

    fn held(&self) -> &Session {
        self.session.as_ref().expect("it is taken only as the tab is dropped")
    }

    pub fn bidi(&self) -> Result<&Bidi, BrowserError> {
        self.held().bidi.as_ref().map_err(|_| NEEDS_BIDI)
    }

    /// Queues a job at once.
    fn run<T: Send + 'static, F>(&self, job: F) -> impl Future<Output = Result<T, BrowserError>> + use<T, F>
    where
        F: for<'p> FnOnce(&'p mut Pilot) -> BoxFuture<'p, Result<T, BrowserError>> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        self.jobs.send(Box::new(|pilot| job(pilot).map(|done| drop(sender.send(done))).boxed())).ok();
        result.unwrap_or_else(|_| Err(BrowserError::Closed))
    }

    async fn renew(&self) -> Result<(), BrowserError> {
        let (context, window) = self.bidi()?.create_context(&self.recipe, self.network).await?;
        *lock(&self.context) = context;
        self.run(|pilot| async move { pilot.begin(window) }.map(Ok).boxed()).await
    }

    pub async fn open(&self, url: &Url) -> Result<(), BrowserError> {
        if self.network == Network::Offline {
            self.bidi()?;
        }
        if self.has_opened.swap(true, Ordering::Relaxed) {
            self.bidi()?.remove_contexts().await?;
            self.renew().await?;
        }
        let url = url.clone();
        self.run(|pilot| async move { pilot.navigate(&url).await }.boxed()).await
    }

    pub async fn resume(&self, session: &browser::Session) -> Result<(), BrowserError> {
        let context = lock(&self.context).clone();
        self.bidi()?.set_cookies(&context, &session.cookies).await
    }

    pub async fn session(&self) -> Result<browser::Session, BrowserError> {
        let context = lock(&self.context).clone();
        self.bidi()?.session(&context).await
    }

    pub async fn top(&self) -> Result<World, BrowserError> {
        self.run(|pilot| pilot.top().boxed()).await
    }

    pub async fn left(&self, world: &World) -> Result<(), BrowserError> {
        let world = world.clone();
        self.run(|pilot| async move { pilot.left(&world).await }.boxed()).await
    }

    pub async fn world_of(&self, frame: &str) -> Option<World> {
        let frame = frame.to_owned();
        self.run(|pilot| async move { pilot.world_of(&frame).await }.boxed()).await.ok()
    }

    pub async fn frame_in(&self, world: &World, element: NodeId) -> Result<Option<String>, BrowserError> {
        let found = self.ask(world, Question { element: Some(element), ..Question::default() }).await?;
        Ok(found[ELEMENT].as_str().map(|element| [&world.session, element].join(INTO_FRAME)))
    }

    pub fn call(&self, world: &World, calls: &[Call<'_>]) -> impl Future<Output = Result<Json, BrowserError>> + use<> {
        self.ask(world, Question { calls: Some(Call::encode(calls)), ..Question::default() })
    }

    fn ask(&self, world: &World, question: Question) -> impl Future<Output = Result<Json, BrowserError>> + use<> {
        let world = world.clone();
        self.run(|pilot| async move { pilot.ask_in(&world, question).await }.boxed())
    }

    pub async fn send_input(&self, world: &World, inputs: &[Input]) -> Result<(), BrowserError> {
        let manners = self.held().manners;
        for input in inputs {
            let actions = match *input {
                Input::Click { in_window, .. } if manners.clicks_in_window => input::click(in_window),
                Input::Click { in_frame, .. } => input::click(in_frame),
                Input::Key(key) => input::press(key, manners),
                Input::Insert(ref text) => {
                    self.call(world, &[Call::Insert(text)]).await?;
                    continue;
                }
            };
            let frame = world.session.clone();
            self.run(|pilot| async move { pilot.act(&frame, actions).await }.boxed()).await?;
        }
        Ok(())
    }

    pub fn screenshot(
        &self,
        top: &World,
        extent: Extent,
    ) -> impl Future<Output = Result<Screenshot, BrowserError>> + use<> {
        let (bidi, window, scroll) = (self.bidi().cloned(), top.session.clone(), self.call(top, &[Call::Scroll]));
        async move {
            let (scroll,) = decode(&scroll.await?)?;
            bidi?.screenshot(&window, extent.area(scroll).0).await
        }
    }
}
