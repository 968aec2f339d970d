//! One tab over CDP, with the windows that it opens.

use actiondex_snapshot::NodeId;
use chromiumoxide_cdp::cdp::browser_protocol::browser::{
    BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::dom::DescribeNodeParams;
use chromiumoxide_cdp::cdp::browser_protocol::network::{ClearBrowserCacheParams, ClearBrowserCookiesParams};
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    CaptureScreenshotFormat, CaptureScreenshotParams, GetLayoutMetricsParams, NavigateParams, Viewport,
};
use chromiumoxide_cdp::cdp::browser_protocol::storage::{ClearDataForOriginParams, GetCookiesParams, SetCookiesParams};
use chromiumoxide_cdp::cdp::browser_protocol::target::{
    CloseTargetParams, CreateBrowserContextParams, CreateTargetParams, DisposeBrowserContextParams,
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::{CallArgument, CallFunctionOnParams, RemoteObject};
use futures_util::TryFutureExt;
use futures_util::future::try_join_all;
use serde_json::Value as Json;
use tokio::sync::{mpsc, watch};
use url::Url;

use super::attach::{Guest, Seat};
use super::events::Follower;
use super::requests::Policy;
use crate::browser::connection::{Connection, Event, ROOT};
use crate::browser::state::{Following, State};
use crate::browser::{BrowserError, Extent, Input, Response, Screenshot, Session, World};
use crate::page::{Call, ELEMENT_OF, ENTRY, Scroll};

pub struct Tab {
    connection: Connection,
    home: Home,
    pub writer: watch::Sender<State>,
    state: watch::Receiver<State>,
}

/// Whose cookies, storage and cache a tab has.
enum Home {
    Own(BrowserContextId),
    Borrowed(Seat),
}

const STORAGE: &str = "local_storage,indexeddb,service_workers,cache_storage";

impl Drop for Tab {
    fn drop(&mut self) {
        if let Home::Own(context) = &self.home {
            self.connection.post(ROOT, DisposeBrowserContextParams::new(context.clone()));
        }
    }
}

impl Tab {
    pub(super) async fn create(connection: Connection, policy: Policy) -> Result<Tab, BrowserError> {
        let context = connection.send(ROOT, CreateBrowserContextParams::default()).await?.browser_context_id;
        let browser_context_id = Some(context.clone());
        let (tab, listener) = Tab::followed(connection, Home::Own(context), policy);
        tab.connection.listen(ROOT, listener);
        let deny = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        tab.connection.post(ROOT, SetDownloadBehaviorParams { browser_context_id: browser_context_id.clone(), ..deny });
        tab.connection
            .send(ROOT, CreateTargetParams { browser_context_id, ..CreateTargetParams::new("about:blank") })
            .await?;
        tab.top().await?;
        Ok(tab)
    }

    /// A tab among a person's own.
    pub(super) async fn borrow(guest: &Guest, policy: Policy) -> Result<Tab, BrowserError> {
        let (tab, listener) = Tab::followed(guest.connection.clone(), Home::Borrowed(guest.seat()), policy);
        guest.open_window(listener).await?;
        tab.top().await?;
        Ok(tab)
    }

    fn followed(connection: Connection, home: Home, policy: Policy) -> (Tab, mpsc::UnboundedSender<Event>) {
        let (writer, state) = watch::channel(State::default());
        let tab = Tab { connection: connection.clone(), home, writer: writer.clone(), state };
        let listener = Follower { connection, context: tab.context().ok(), policy, state: writer }.start();
        (tab, listener)
    }

    /// Only one that is ours to change.
    fn context(&self) -> Result<BrowserContextId, BrowserError> {
        match &self.home {
            Home::Own(context) => Ok(context.clone()),
            Home::Borrowed(_) => Err(BrowserError::Unsupported(
                "an attached browser keeps its own session; drop the saved one with `actiondex login --forget`",
            )),
        }
    }

    pub fn is_own(&self) -> bool {
        matches!(self.home, Home::Own(_))
    }

    pub async fn resume(&self, session: &Session) -> Result<(), BrowserError> {
        let set = SetCookiesParams { cookies: session.cookies.clone(), browser_context_id: Some(self.context()?) };
        self.connection.send(ROOT, set).await.map(drop)
    }

    pub async fn session(&self) -> Result<Session, BrowserError> {
        session_of(&self.connection, Some(self.context()?)).await
    }

    pub fn screenshot(
        &self,
        top: &World,
        extent: Extent,
    ) -> impl Future<Output = Result<Screenshot, BrowserError>> + use<> {
        let (connection, session) = (self.connection.clone(), top.session.clone());
        let metrics = connection.send(&session, GetLayoutMetricsParams {});
        async move {
            let metrics = metrics.await?;
            let (window, length) = (metrics.css_visual_viewport, metrics.css_content_size.height);
            let (area, is_beyond) = extent.area(Scroll { x: window.page_x, y: window.page_y, length });
            let [x, y, width, height] = [area.x, area.y, area.width, area.height].map(f64::from);
            let capture = CaptureScreenshotParams {
                format: Some(CaptureScreenshotFormat::Jpeg),
                quality: Some(Screenshot::QUALITY.into()),
                capture_beyond_viewport: Some(is_beyond),
                optimize_for_speed: Some(true),
                clip: is_beyond.then_some(Viewport { x, y, width, height, scale: 1.0 }),
                ..CaptureScreenshotParams::default()
            };
            Ok(Screenshot { area, jpeg: connection.send(&session, capture).await?.data.into() })
        }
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

    pub async fn top(&self) -> Result<World, BrowserError> {
        self.when(|state| state.worlds.get(&state.shown()?.target).cloned()).await
    }

    pub async fn left(&self, world: &World) -> Result<(), BrowserError> {
        self.when(|state| (state.worlds.get(&state.shown()?.target) != Some(world)).then_some(())).await
    }

    pub fn world_of(&self, frame: &str) -> Option<World> {
        self.state.borrow().worlds.get(frame).cloned()
    }

    pub fn is_alive(&self) -> bool {
        !self.state.borrow().has_crashed && !self.connection.is_closed()
    }

    pub async fn open(&self, url: &Url) -> Result<(), BrowserError> {
        tokio::select! {
            loaded = self.load(url) => loaded,
            Err(crash) = self.when(|_| None::<()>) => Err(crash),
        }
    }

    async fn load(&self, url: &Url) -> Result<(), BrowserError> {
        if let Home::Borrowed(seat) = &self.home {
            seat.take_turn(url).await;
        }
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
        if origins.is_empty() || !self.is_own() {
            return Ok(());
        }
        drop(self.call(top, &[Call::Forget]));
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
        let is_answered = || self.state.borrow().shown().is_some_and(|window| window.response.is_error());
        if let Some(cause) = started.error_text.filter(|_| !is_answered()) {
            return Err(BrowserError::Unreachable { url: url.into(), cause });
        }
        self.when(|state| state.worlds.get(started.frame_id.inner()).filter(|&world| world != from).map(drop)).await
    }

    pub fn call<'t>(
        &'t self,
        world: &World,
        calls: &[Call<'_>],
    ) -> impl Future<Output = Result<Json, BrowserError>> + use<'t> {
        self.invoke(world, ENTRY, Call::encode(calls).into()).map_ok(|returned| returned.value.unwrap_or_default())
    }

    pub fn ask(&self, world: &World, calls: &[Call<'_>]) -> impl Future<Output = Option<Json>> + use<> {
        let reply = self.connection.send(&world.session, invocation(world, ENTRY, Call::encode(calls).into()));
        async move { reply.await.ok()?.result.value }
    }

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
        argument: Json,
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

pub(super) async fn session_of(
    connection: &Connection,
    browser_context_id: Option<BrowserContextId>,
) -> Result<Session, BrowserError> {
    // A cookie as it is reported has the fields of one to be set, and more.
    Session::of(connection.send(ROOT, GetCookiesParams { browser_context_id }).await?.cookies)
}

fn invocation(world: &World, function: &str, argument: Json) -> CallFunctionOnParams {
    CallFunctionOnParams {
        unique_context_id: Some(world.context.clone()),
        arguments: Some(vec![CallArgument { value: Some(argument), ..CallArgument::default() }]),
        await_promise: Some(true),
        ..CallFunctionOnParams::new(function)
    }
}
