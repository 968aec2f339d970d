//! Follows what happens in one tab: its windows and frames, their documents, and what they ask for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chromiumoxide_cdp::cdp::browser_protocol::browser::BrowserContextId;
use chromiumoxide_cdp::cdp::browser_protocol::emulation::{
    MediaFeature, SetDeviceMetricsOverrideParams, SetEmulatedMediaParams, SetFocusEmulationEnabledParams,
    SetLocaleOverrideParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::fetch::{
    ContinueRequestParams, EventAuthRequired, EventRequestPaused, GetResponseBodyParams, RequestId,
};
use chromiumoxide_cdp::cdp::browser_protocol::inspector::EventTargetCrashed;
use chromiumoxide_cdp::cdp::browser_protocol::network::{
    self, ResourceType, SetBypassServiceWorkerParams, SetCacheDisabledParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::page::{
    self, AddScriptToEvaluateOnNewDocumentParams, DialogType, EventFrameStartedLoading, EventFrameStoppedLoading,
    EventJavascriptDialogOpening, HandleJavaScriptDialogParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::target::{
    CloseTargetParams, EventAttachedToTarget, EventDetachedFromTarget, FilterEntry, SetAutoAttachParams, TargetFilter,
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::{
    self, EventExecutionContextCreated, EventExecutionContextDestroyed, EventExecutionContextsCleared,
    RunIfWaitingForDebuggerParams,
};
use tokio::sync::{mpsc, watch};

use super::requests::Policy;
use crate::browser::connection::{Connection, Event, ROOT};
use crate::browser::state::{Response, State, VIEWPORT, Window, World};
use crate::page::{AGENT, CLOCK};

const WORLD_NAME: &str = "actiondex";

/// Makes each new target of this type wait for us.
pub fn auto_attach(kind: &str) -> SetAutoAttachParams {
    SetAutoAttachParams {
        auto_attach: true,
        wait_for_debugger_on_start: true,
        flatten: Some(true),
        filter: Some(TargetFilter::new(vec![FilterEntry { exclude: None, r#type: Some(kind.into()) }])),
    }
}

pub struct Follower {
    pub connection: Connection,
    /// The tab's own. Without one, it is in a person's, and is told of no windows but its own.
    pub context: Option<BrowserContextId>,
    pub policy: Policy,
    pub state: watch::Sender<State>,
}

impl Follower {
    /// Returns where to send the browser's own events. It listens until the tab is dropped or the browser exits.
    pub fn start(self) -> mpsc::UnboundedSender<Event> {
        let (sender, mut events) = mpsc::unbounded_channel();
        let listener = sender.downgrade();
        tokio::spawn(async move {
            while let Some(event) = tokio::select! { event = events.recv() => event, () = self.state.closed() => None }
            {
                self.state.send_modify(|state| self.handle(&event, state, &listener));
            }
            self.state.send_modify(|state| state.has_crashed = true);
        });
        sender
    }

    fn handle(&self, event: &Event, state: &mut State, listener: &mpsc::WeakUnboundedSender<Event>) {
        let session = event.session.as_str();
        if let Some(paused) = event.of::<EventRequestPaused>() {
            let is_page =
                paused.resource_type == ResourceType::Document && state.window(paused.frame_id.inner()).is_some();
            state.note_traffic(&paused.request.method, &paused.request.url, is_page);
            if let Some(origin) = self.policy.fence(&self.connection, session, &paused) {
                return self.note_refused(state, origin, paused.frame_id.inner());
            } else if self.policy.watches(&paused) {
                return self.keep_body(session, paused.request_id);
            }
            state.may_have_cached_data |= self.policy.decide(&self.connection, session, &paused);
            if let (Some(status), Some(window)) = (paused.response_status_code, state.window(paused.frame_id.inner())) {
                let pause = paused
                    .response_headers
                    .into_iter()
                    .flatten()
                    .find(|each| each.name.eq_ignore_ascii_case("retry-after"));
                window.response = Response { status: status as u16, retry_after: pause.map(|header| header.value) };
            }
        } else if let Some(asked) = event.of::<EventAuthRequired>() {
            let is_repeated = !state.challenged.insert(asked.request_id.clone());
            self.connection.post(session, self.policy.log_in(asked, is_repeated));
        } else if let Some(EventExecutionContextCreated { context }) = event.of() {
            let Some(frame) = context.aux_data.as_ref().and_then(|data| data["frameId"].as_str()) else { return };
            if context.name == WORLD_NAME {
                state.window(frame).into_iter().for_each(|window| window.is_navigating = false);
                state.worlds.insert(frame.into(), World { session: session.into(), context: context.unique_id });
            } else if context.origin.starts_with("http") {
                state.origins.insert(context.origin.clone());
                state.frame_origins.insert(frame.into(), context.origin.clone());
                state.window(frame).into_iter().for_each(|window| window.origin.clone_from(&context.origin));
            }
        } else if let Some(gone) = event.of::<EventExecutionContextDestroyed>() {
            state.worlds.retain(|_, world| world.context != gone.execution_context_unique_id);
        } else if event.of::<EventExecutionContextsCleared>().is_some() {
            state.worlds.retain(|_, world| world.session != session);
        } else if let Some(EventFrameStartedLoading { frame_id }) = event.of() {
            state.window(frame_id.inner()).into_iter().for_each(|window| window.is_navigating = true);
        } else if let Some(EventFrameStoppedLoading { frame_id }) = event.of() {
            state.window(frame_id.inner()).into_iter().for_each(|window| window.is_navigating = false);
        } else if let Some(dialog) = event.of::<EventJavascriptDialogOpening>() {
            // An open dialog leaves our input unacknowledged. Only "leave this page?" is agreed to.
            self.connection.post(session, HandleJavaScriptDialogParams::new(dialog.r#type == DialogType::Beforeunload));
            state.dialogs.push(dialog.message);
        } else if let Some(EventAttachedToTarget { session_id, target_info, .. }) = event.of() {
            let is_ours = self.context.is_none() || target_info.browser_context_id == self.context;
            let Some(listener) = listener.upgrade().filter(|_| is_ours || session != ROOT) else { return };
            self.connection.listen(session_id.inner(), listener);
            self.prepare(session_id.inner(), session == ROOT);
            if session == ROOT {
                state.windows.push(Window {
                    session: session_id.into(),
                    target: target_info.target_id.into(),
                    ..Window::default()
                });
            }
        } else if let Some(EventDetachedFromTarget { session_id }) = event.of() {
            self.connection.stop_listening(session_id.inner());
            state.worlds.retain(|_, world| world.session != *session_id.inner());
            state.has_crashed |= state.windows.first().is_some_and(|own| own.session == *session_id.inner());
            state.windows.retain(|window| window.session != *session_id.inner());
        } else if event.of::<EventTargetCrashed>().is_some() {
            state.worlds.retain(|_, world| world.session != session);
            state.has_crashed |= state.windows.iter().any(|window| window.session == session);
        }
    }

    /// A window that was opened for that page alone would stay empty, and is closed.
    fn note_refused(&self, state: &mut State, origin: String, frame: &str) {
        const MOST_REFUSED: usize = 8;
        if state.refused.len() < MOST_REFUSED && !state.refused.contains(&origin) {
            state.refused.push(origin);
        }
        let is_empty = |window: &Window| window.target == frame && !(200..300).contains(&window.response.status);
        if let Some(at) = state.windows.iter().position(is_empty).filter(|&at| at > 0) {
            self.connection.post(ROOT, CloseTargetParams::new(state.windows.remove(at).target));
        }
    }

    /// The page gets the response only once its body is kept, so a page at rest has none outstanding.
    fn keep_body(&self, session: &str, request: RequestId) {
        let body = self.connection.send(session, GetResponseBodyParams::new(request.clone()));
        let (connection, session, state) = (self.connection.clone(), session.to_owned(), self.state.clone());
        tokio::spawn(async move {
            let bytes = body.await.map(|reply| {
                if reply.base64_encoded {
                    BASE64_STANDARD.decode(reply.body).unwrap_or_default()
                } else {
                    reply.body.into()
                }
            });
            state.send_modify(|state| {
                state.bodies.push(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
            });
            connection.post(&session, ContinueRequestParams::new(request));
        });
    }

    /// Sets up a new window, or a frame in a process of its own, before any of its scripts runs.
    fn prepare(&self, session: &str, is_window: bool) {
        let connection = &self.connection;
        let script = |source: &str, world: Option<&str>| AddScriptToEvaluateOnNewDocumentParams {
            world_name: world.map(Into::into),
            run_immediately: Some(true),
            ..AddScriptToEvaluateOnNewDocumentParams::new(source)
        };
        connection.post(session, page::EnableParams::default());
        connection.post(session, runtime::EnableParams::default());
        connection.post(session, script(AGENT, Some(WORLD_NAME)));
        connection.post(session, script(CLOCK, None));
        connection.post(session, self.policy.interception());
        connection.post(session, auto_attach("iframe"));
        // A person's cache and service workers may hold old prices, and are not ours to clear.
        if self.context.is_none() {
            connection.post(session, network::EnableParams::default());
            connection.post(session, SetCacheDisabledParams::new(true));
            connection.post(session, SetBypassServiceWorkerParams::new(true));
        }
        let features = Some(vec![MediaFeature::new("prefers-reduced-motion", "reduce")]);
        connection.post(session, SetEmulatedMediaParams { media: Some("screen".into()), features });
        // The headless shell has no translations, and so keeps `Intl` in English whatever `--lang` says.
        if let locale @ Some(_) = self.policy.locale.clone() {
            connection.post(session, SetLocaleOverrideParams { locale });
        }
        if is_window {
            connection.post(session, SetDeviceMetricsOverrideParams::new(VIEWPORT.0, VIEWPORT.1, 1.0, false));
            connection.post(session, SetFocusEmulationEnabledParams::new(true));
        }
        connection.post(session, RunIfWaitingForDebuggerParams::default());
    }
}
