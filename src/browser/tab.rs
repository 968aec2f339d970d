//! One tab in a browser context of its own, with the windows that it opens.

use actiondex_snapshot::NodeId;
use chromiumoxide_cdp::cdp::browser_protocol::browser::{
    BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::dom::DescribeNodeParams;
use chromiumoxide_cdp::cdp::browser_protocol::network::{ClearBrowserCacheParams, ClearBrowserCookiesParams};
use chromiumoxide_cdp::cdp::browser_protocol::page::NavigateParams;
use chromiumoxide_cdp::cdp::browser_protocol::storage::ClearDataForOriginParams;
use chromiumoxide_cdp::cdp::browser_protocol::target::{
    CloseTargetParams, CreateBrowserContextParams, CreateTargetParams, DisposeBrowserContextParams,
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams, RemoteObject};
use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use url::Url;

use super::connection::{Connection, ROOT};
use super::events::{Follower, Following, State, Window};
use super::posts::{Posts, site_of};
use super::requests::Policy;
use super::{BrowserError, Input, Response, World};
use crate::page::{Call, ELEMENT_OF, ENTRY};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Online,
    /// For saved pages, which must not call the site that they came from.
    Offline,
}

pub struct Tab {
    pub network: Network,
    pub(super) connection: Connection,
    pub(super) context: BrowserContextId,
    pub(super) writer: watch::Sender<State>,
    state: watch::Receiver<State>,
}

const STORAGE: &str = "local_storage,indexeddb,service_workers,cache_storage";

impl Drop for Tab {
    fn drop(&mut self) {
        self.connection.post(ROOT, DisposeBrowserContextParams::new(self.context.clone()));
    }
}

impl Tab {
    pub(super) async fn create(connection: Connection, policy: Policy) -> Result<Tab, BrowserError> {
        let context = connection.send(ROOT, CreateBrowserContextParams::default()).await?.browser_context_id;
        let (writer, state) = watch::channel(State::default());
        let network = policy.network;
        Follower { connection: connection.clone(), context: context.inner().clone(), policy, state: writer.clone() }
            .start();
        let browser_context_id = Some(context.clone());
        let tab = Tab { network, connection, context, writer, state };
        let deny = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        tab.connection.post(ROOT, SetDownloadBehaviorParams { browser_context_id: browser_context_id.clone(), ..deny });
        tab.connection
            .send(ROOT, CreateTargetParams { browser_context_id, ..CreateTargetParams::new("about:blank") })
            .await?;
        tab.top().await?;
        Ok(tab)
    }

    /// Waits until the state yields something.
    async fn when<T>(&self, read: impl Fn(&State) -> Option<T>) -> Result<T, BrowserError> {
        let mut receiver = self.state.clone();
        let state = receiver
            .wait_for(|state| state.has_crashed || read(state).is_some())
            .await
            .map_err(|_| BrowserError::Closed)?;
        let gone = || if self.connection.is_closed() { BrowserError::Closed } else { BrowserError::Crashed };
        read(&state).filter(|_| !state.has_crashed).ok_or_else(gone)
    }

    /// The tab's own window or, once asked to follow, the last one that it opened on the same site.
    fn window<'s>(&self, state: &'s State) -> Option<&'s Window> {
        let own = state.windows.first()?;
        let is_followed = |window: &&Window| match &state.following {
            Following::None => false,
            Following::Sites(homes) => homes.iter().any(|home| site_of(home) == site_of(&window.origin)),
            // Until its page comes, a window that a script opened is blank, and has its opener's origin.
            Following::Any => !window.origin.is_empty() && !matches!(window.response.status, 0 | 300..400),
        };
        state.windows[1..].iter().rfind(is_followed).or(Some(own))
    }

    /// From now on, a window that is opened on the site of the page, or of one of its documents, takes the tab's place.
    pub fn follow_windows_of(&self, document: Option<&World>) {
        self.writer.send_modify(|state| {
            let frames = state.worlds.iter().filter(|&(_, world)| Some(world) == document).map(|(frame, _)| frame);
            let frames = frames.chain(state.windows.first().map(|own| &own.target));
            state.following =
                Following::Sites(frames.filter_map(|frame| state.frame_origins.get(frame).cloned()).collect());
        });
    }

    /// Turns to a window on another site, such as a booking engine's. Returns whether there is one.
    pub fn follow_any_window(&self) -> bool {
        let shown = |state: &State| self.window(state).map(|window| window.target.clone());
        let before = shown(&self.state.borrow());
        self.writer.send_modify(|state| state.following = Following::Any);
        shown(&self.state.borrow()) != before
    }

    /// The top document, as soon as there is one.
    pub async fn top(&self) -> Result<World, BrowserError> {
        self.when(|state| state.worlds.get(&self.window(state)?.target).cloned()).await
    }

    /// Waits until the top document is another than this one.
    pub async fn left(&self, world: &World) -> Result<(), BrowserError> {
        self.when(|state| (state.worlds.get(&self.window(state)?.target) != Some(world)).then_some(())).await
    }

    pub fn world_of(&self, frame: &str) -> Option<World> {
        self.state.borrow().worlds.get(frame).cloned()
    }

    /// Whether another document is on its way. One that is here may go on loading its frames for long.
    pub fn is_navigating(&self) -> bool {
        self.window(&self.state.borrow()).is_some_and(|window| window.is_navigating)
    }

    pub fn is_alive(&self) -> bool {
        !self.state.borrow().has_crashed && !self.connection.is_closed()
    }

    pub fn response(&self) -> Response {
        self.window(&self.state.borrow()).map(|window| window.response.clone()).unwrap_or_default()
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
        self.writer.send_modify(|state| (state.bodies, state.posts) = (Vec::new(), Posts::default()));
    }

    /// Whether the page is known to have come, since that moment, with nothing posted to its site.
    pub fn is_addressable(&self) -> bool {
        !self.state.borrow().posts.led_here()
    }

    /// The origins of the pages and frames that the settings' `hosts` kept out since the last call.
    pub fn take_refused(&self) -> Vec<String> {
        self.take(|state| &mut state.refused)
    }

    fn take(&self, list: fn(&mut State) -> &mut Vec<String>) -> Vec<String> {
        let mut taken = Vec::new();
        self.writer.send_if_modified(|state| {
            taken = std::mem::take(list(state));
            false
        });
        taken
    }

    /// Loads an address as a first visit would: no cookies, no storage, no other windows.
    pub async fn open(&self, url: &Url) -> Result<(), BrowserError> {
        tokio::select! {
            loaded = self.load(url) => loaded,
            Err(crash) = self.when(|_| None::<()>) => Err(crash),
        }
    }

    async fn load(&self, url: &Url) -> Result<(), BrowserError> {
        self.writer.send_modify(|state| state.following = Following::None);
        let before = self.top().await?;
        self.clear(&before).await?;
        // To an address that differs only after the `#`, a browser goes without loading anything.
        if url.fragment().is_some() {
            self.navigate(&before, "about:blank").await?;
        }
        self.navigate(&self.top().await?, url.as_str()).await
    }

    async fn clear(&self, top: &World) -> Result<(), BrowserError> {
        let (mut origins, mut has_data) = Default::default();
        self.writer.send_modify(|state| {
            (origins, has_data) = (std::mem::take(&mut state.origins), std::mem::take(&mut state.may_have_cached_data));
            state.dialogs.clear();
            state.bodies.clear();
            state.refused.clear();
            state.frame_origins.clear();
            state.windows.iter_mut().for_each(|window| window.response = Response::default());
            for opened in state.windows.drain(1..) {
                self.connection.post(ROOT, CloseTargetParams::new(opened.target));
            }
        });
        if origins.is_empty() {
            return Ok(());
        }
        drop(self.call::<((),)>(top, &[Call::Forget]));
        let cookies = self.connection.send(&top.session, ClearBrowserCookiesParams {});
        let cache = has_data.then(|| self.connection.send(&top.session, ClearBrowserCacheParams {}));
        try_join_all(
            origins
                .iter()
                .map(|origin| self.connection.send(&top.session, ClearDataForOriginParams::new(origin, STORAGE))),
        )
        .await?;
        try_join_all(cache).await?;
        cookies.await.map(drop)
    }

    async fn navigate(&self, from: &World, url: &str) -> Result<(), BrowserError> {
        let started = self.connection.send(&from.session, NavigateParams::new(url)).await?;
        // An error status with no body is still the site's answer.
        if let Some(cause) = started.error_text.filter(|_| self.response().status < 400) {
            return Err(BrowserError::Unreachable { url: url.into(), cause });
        }
        self.when(|state| state.worlds.get(started.frame_id.inner()).filter(|&world| world != from).map(drop)).await
    }

    /// Runs calls in one document, in order, and reads their answers as a tuple. They are queued at once.
    pub(crate) fn call<'t, T: DeserializeOwned>(
        &'t self,
        world: &World,
        calls: &[Call<'_>],
    ) -> impl Future<Output = Result<T, BrowserError>> + use<'t, T> {
        let reply = self.invoke(world, ENTRY, serde_json::to_string(calls).expect("calls are plain data").into());
        async move {
            let json = reply.await?.value.unwrap_or_default();
            serde_json::from_str(json.as_str().unwrap_or_default())
                .map_err(|error| BrowserError::Refused { method: ENTRY.into(), message: error.to_string() })
        }
    }

    /// As [`Tab::call`], for an answer that may be awaited after the tab has gone, and that nothing depends on.
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        world: &World,
        calls: &[Call<'_>],
    ) -> impl Future<Output = Option<T>> + use<T> {
        let argument = serde_json::to_string(calls).expect("calls are plain data").into();
        let reply = self.connection.send(&world.session, invocation(world, ENTRY, argument));
        async move { serde_json::from_str(reply.await.ok()?.result.value?.as_str()?).ok() }
    }

    /// The id of the frame that an `<iframe>` holds.
    pub async fn frame_in(&self, world: &World, element: NodeId) -> Result<Option<String>, BrowserError> {
        let Some(object) = self.invoke(world, ELEMENT_OF, element.into()).await?.object_id else { return Ok(None) };
        let described =
            self.connection.send(&world.session, DescribeNodeParams { object_id: Some(object), ..Default::default() });
        Ok(described.await.ok().and_then(|reply| reply.node.frame_id).map(Into::into))
    }

    fn invoke<'t>(
        &'t self,
        world: &World,
        function: &str,
        argument: serde_json::Value,
    ) -> impl Future<Output = Result<RemoteObject, BrowserError>> + use<'t> {
        let params = invocation(world, function, argument);
        let (reply, world) = (self.connection.send(&world.session, params), world.clone());
        async move {
            let reply = tokio::select! {
                biased;
                reply = reply => reply,
                left = self.when(|state| (!state.worlds.values().any(|each| *each == world)).then_some(())) => {
                    return left.and(Err(BrowserError::Navigated));
                }
            };
            match reply {
                Ok(returned) => match returned.exception_details {
                    None => Ok(returned.result),
                    Some(thrown) => {
                        let message = thrown
                            .exception
                            .and_then(|own| own.description.or(own.value?.as_str().map(String::from)))
                            .unwrap_or(thrown.text);
                        Err(BrowserError::Refused { method: ENTRY.into(), message })
                    }
                },
                // The arguments are always well formed, so what is missing is the document.
                Err(BrowserError::Refused { .. }) => Err(BrowserError::Navigated),
                Err(error) => Err(error),
            }
        }
    }

    /// Sends input without waiting between its parts, and returns once the page has had all of it.
    pub async fn send_input(&self, inputs: &[Input]) -> Result<(), BrowserError> {
        let session = self.top().await?.session;
        // With frames in other processes, the browser looks up a click's target while it lets keys go ahead.
        let is_one_process = self.state.borrow().worlds.values().all(|world| world.session == session);
        let is_click = |input: &Input| matches!(input, Input::Click { .. });
        for run in inputs.chunk_by(|a, b| is_one_process || is_click(a) == is_click(b)) {
            let acknowledged = try_join_all(run.iter().flat_map(|input| input.send(&self.connection, &session)));
            tokio::select! {
                // Input that makes the page leave may be refused; the guard's report says what arrived.
                _ = acknowledged => {}
                Err(crash) = self.when(|_| None::<()>) => return Err(crash),
            }
        }
        Ok(())
    }
}

fn invocation(world: &World, function: &str, argument: serde_json::Value) -> CallFunctionOnParams {
    CallFunctionOnParams {
        unique_context_id: Some(world.context.clone()),
        arguments: Some(vec![CallArgument { value: Some(argument), ..CallArgument::default() }]),
        await_promise: Some(true),
        ..CallFunctionOnParams::new(function)
    }
}
