//! The one interface to a page, whichever protocol reaches it.

use actiondex_snapshot::NodeId;
use futures_util::future::Either;
use futures_util::{FutureExt, TryFutureExt};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::sync::watch;
use url::Url;

use super::posts::Posts;
use super::state::{Following, State};
use super::{BrowserError, Extent, Input, Response, Screenshot, Session, World, cdp, webdriver};
use crate::page::{Call, ENTRY};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Online,
    /// For saved pages, which must not call the site that they came from.
    Offline,
}

/// A window, with those that it opens.
pub struct Tab {
    pub network: Network,
    pub(super) back: Back,
    pub(super) state: watch::Sender<State>,
    /// Whether the browser sees this machine's files.
    pub(super) is_local: bool,
}

pub(super) enum Back {
    Cdp(cdp::Tab),
    WebDriver(Box<webdriver::Tab>),
}

/// Awaits the same call of whichever back end it is.
macro_rules! either {
    ($tab:ident . $($call:tt)*) => {
        match &$tab.back {
            Back::Cdp(own) => Either::Left(own.$($call)*),
            Back::WebDriver(own) => Either::Right(own.$($call)*),
        }
    };
}

impl Tab {
    /// Whether it does one thing at a time: no input goes out in a batch, and no two documents wait at once.
    pub fn is_serial(&self) -> bool {
        matches!(self.back, Back::WebDriver(_))
    }

    /// Whether it is worth keeping for another search.
    pub fn is_reusable(&self) -> bool {
        matches!(&self.back, Back::Cdp(own) if own.is_own())
    }

    pub fn is_alive(&self) -> bool {
        match &self.back {
            Back::Cdp(own) => own.is_alive(),
            Back::WebDriver(_) => !self.state.borrow().has_crashed,
        }
    }

    /// Loads an address with no other windows and, unless the browser is a person's, no cookies or storage.
    pub async fn open(&self, url: &Url) -> Result<(), BrowserError> {
        if url.scheme() == "file" && !self.is_local {
            return Err(BrowserError::Unsupported(
                "a browser on another machine cannot open this one's files; serve the page, or unset ACTIONDEX_BROWSER",
            ));
        }
        either!(self.open(url)).await
    }

    /// For a new tab, whose first `open` finds nothing to clear.
    pub async fn resume(&self, session: &Session) -> Result<(), BrowserError> {
        either!(self.resume(session)).await
    }

    pub async fn session(&self) -> Result<Session, BrowserError> {
        either!(self.session()).await
    }

    /// From now on, a window that is opened on the site of the page, or of one of its documents, takes the tab's place.
    pub fn follow_windows_of(&self, document: Option<&World>) {
        self.state.send_modify(|state| {
            let frames = state.worlds.iter().filter(|&(_, world)| Some(world) == document).map(|(frame, _)| frame);
            let frames = frames.chain(state.windows.first().map(|own| &own.target));
            state.following =
                Following::Sites(frames.filter_map(|frame| state.frame_origins.get(frame).cloned()).collect());
        });
    }

    /// Turns to a window on another site, such as a booking engine's. Returns whether there is one.
    pub fn follow_any_window(&self) -> bool {
        let shown = |state: &State| state.shown().map(|window| window.target.clone());
        let before = shown(&self.state.borrow());
        self.state.send_modify(|state| state.following = Following::Any);
        shown(&self.state.borrow()) != before
    }

    /// The top document, as soon as there is one.
    pub async fn top(&self) -> Result<World, BrowserError> {
        either!(self.top()).await
    }

    /// Waits until the top document is another than this one.
    pub async fn left(&self, world: &World) -> Result<(), BrowserError> {
        either!(self.left(world)).await
    }

    /// The id of the frame that an `<iframe>` holds.
    pub async fn frame_in(&self, world: &World, element: NodeId) -> Result<Option<String>, BrowserError> {
        either!(self.frame_in(world, element)).await
    }

    /// The document that a frame has now.
    pub async fn world_of(&self, frame: &str) -> Option<World> {
        match &self.back {
            Back::Cdp(own) => own.world_of(frame),
            Back::WebDriver(own) => own.world_of(frame).await,
        }
    }

    /// Whether another document is on its way. One that is here may go on loading its frames for long.
    pub fn is_navigating(&self) -> bool {
        self.state.borrow().shown().is_some_and(|window| window.is_navigating)
    }

    pub fn response(&self) -> Response {
        self.state.borrow().shown().map(|window| window.response.clone()).unwrap_or_default()
    }

    /// The messages of the dialogs that were dismissed since the last call.
    pub fn take_dialogs(&self) -> Vec<String> {
        self.take(|state| &mut state.dialogs)
    }

    /// The bodies of the watched responses since the last call.
    pub fn take_bodies(&self) -> Vec<String> {
        self.take(|state| &mut state.bodies)
    }

    /// Marks the moment at which a form is sent.
    pub fn forget_traffic(&self) {
        self.state.send_modify(|state| (state.bodies, state.posts) = (Vec::new(), Posts::default()));
    }

    /// Whether the page is known to have come, since that moment, with nothing posted to its site.
    pub fn is_addressable(&self) -> bool {
        let is_deaf = matches!(&self.back, Back::WebDriver(own) if own.bidi().is_err());
        !is_deaf && !self.state.borrow().posts.led_here()
    }

    /// The origins of the pages and frames that the settings' `hosts` kept out since the last call.
    pub fn take_refused(&self) -> Vec<String> {
        self.take(|state| &mut state.refused)
    }

    fn take(&self, list: fn(&mut State) -> &mut Vec<String>) -> Vec<String> {
        let mut taken = Vec::new();
        self.state.send_if_modified(|state| {
            taken = std::mem::take(list(state));
            false
        });
        taken
    }

    /// Runs calls in one document, in order, and reads their answers as a tuple. They are queued at once.
    pub(crate) fn call<'t, T: DeserializeOwned>(
        &'t self,
        world: &World,
        calls: &[Call<'_>],
    ) -> impl Future<Output = Result<T, BrowserError>> + use<'t, T> {
        either!(self.call(world, calls)).map(|answers| decode(&answers?))
    }

    /// As [`Tab::call`], for an answer that may be awaited after the tab has gone, and that nothing depends on.
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        world: &World,
        calls: &[Call<'_>],
    ) -> impl Future<Output = Option<T>> + use<T> {
        let answers = match &self.back {
            Back::Cdp(own) => Either::Left(own.ask(world, calls)),
            Back::WebDriver(own) => Either::Right(own.call(world, calls).map_ok_or_else(|_| None, Some)),
        };
        answers.map(|answers| decode(&answers?).ok())
    }

    /// Sends input that is meant for a document, and returns once the page has had all of it.
    pub async fn send_input(&self, world: &World, inputs: &[Input]) -> Result<(), BrowserError> {
        match &self.back {
            Back::Cdp(own) => own.send_input(inputs).await,
            Back::WebDriver(own) => own.send_input(world, inputs).await,
        }
    }

    pub fn screenshot(
        &self,
        top: &World,
        extent: Extent,
    ) -> impl Future<Output = Result<Screenshot, BrowserError>> + use<> {
        either!(self.screenshot(top, extent))
    }
}

/// The page answers with JSON in a string.
pub(super) fn decode<T: DeserializeOwned>(answers: &Json) -> Result<T, BrowserError> {
    serde_json::from_str(answers.as_str().unwrap_or_default()).map_err(|error| BrowserError::refused(ENTRY, error))
}
