//! A guest in a person's browser: it opens windows of its own, touches no others, and closes its own when it leaves.
//!
//! The connection has a thread to itself. So a new tab of theirs never waits for our work, and our windows can be closed
//! from `drop`, when a signal has stopped everything else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use chromiumoxide_cdp::cdp::browser_protocol::target::{
    CloseTargetParams, CreateTargetParams, DetachFromTargetParams, EventAttachedToTarget, EventDetachedFromTarget,
    TargetId,
};
use chromiumoxide_cdp::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OwnedMutexGuard, mpsc, oneshot, watch};
use tokio::time::timeout;
use url::Url;

use super::greet;
use crate::browser::BrowserError;
use crate::browser::connection::{Connection, Event, ROOT};
use crate::browser::process::{LONGEST_EXIT, LONGEST_START};

type Listener = mpsc::UnboundedSender<Event>;
/// By host.
type Turns = Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>>;

pub struct Guest {
    pub connection: Connection,
    /// Makes it leave.
    pub exit: Arc<Notify>,
    windows: Windows,
    turns: Turns,
    runtime: Handle,
    /// Closes when it has left.
    presence: watch::Receiver<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.exit.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

impl Guest {
    /// Returns the browser's version too.
    pub async fn attach(address: &Url) -> Result<(Guest, String), BrowserError> {
        let failed = |cause: String| BrowserError::unavailable(address, cause);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| failed(error.to_string()))?;
        let (handle, exit, target) = (runtime.handle().clone(), Arc::new(Notify::new()), address.clone());
        let ((entered, entry), (present, presence), told_to_leave) =
            (oneshot::channel(), watch::channel(()), exit.clone());
        let thread = std::thread::spawn(move || {
            runtime.block_on(async {
                let late = |_| Err("it does not answer".into());
                let (windows, version, usher) = match timeout(LONGEST_START, enter(target)).await.unwrap_or_else(late) {
                    Ok(inside) => inside,
                    Err(cause) => return drop(entered.send(Err(cause))),
                };
                if entered.send(Ok((windows.clone(), version))).is_ok() {
                    tokio::select! { _ = usher => {}, () = told_to_leave.notified() => {} }
                }
                timeout(LONGEST_EXIT, windows.close_all()).await.ok();
            });
            runtime.shutdown_background();
            drop(present);
        });
        let (windows, version) = entry.await.map_err(|_| BrowserError::Closed)?.map_err(failed)?;
        let (connection, turns) = (windows.connection.clone(), Turns::default());
        Ok((Guest { connection, exit, windows, turns, runtime: handle, presence, thread: Some(thread) }, version))
    }

    pub fn seat(&self) -> Seat {
        Seat { turns: self.turns.clone(), held: Default::default() }
    }

    /// The listener hears of this window and of those that it opens. They close when it does.
    pub async fn open_window(&self, listener: Listener) -> Result<(), BrowserError> {
        self.runtime.spawn(self.windows.clone().open(listener)).await.map_err(|_| BrowserError::Closed)?
    }

    pub async fn leave(&self) {
        self.exit.notify_one();
        self.presence.clone().changed().await.ok();
    }
}

async fn enter(address: Url) -> Result<(Windows, String, tokio::task::JoinHandle<()>), String> {
    let socket =
        tokio::task::spawn_blocking(move || socket_of(&address)).await.map_err(|fault| fault.to_string())??;
    let windows = Windows { connection: Connection::over_socket(&socket).await?, own: Arc::default() };
    let (listener, events) = mpsc::unbounded_channel();
    windows.connection.listen(ROOT, listener);
    let usher = tokio::spawn(windows.clone().usher(events));
    let version = greet(&windows.connection).await.map_err(|error| error.to_string())?;
    Ok((windows, version, usher))
}

/// A debugging port says where its socket is.
fn socket_of(address: &Url) -> Result<String, String> {
    if address.scheme().starts_with("ws") {
        return Ok(address.to_string());
    }
    let mut about = address.clone();
    about.set_path("/json/version");
    let agent = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let mut reply = agent.build().new_agent().get(about.as_str()).call().map_err(|error| error.to_string())?;
    let about: serde_json::Value = reply.body_mut().read_json().unwrap_or_default();
    let socket = about["webSocketDebuggerUrl"].as_str().map(String::from);
    socket
        .ok_or_else(|| "it is not Chromium's debugging port; for a WebDriver endpoint, write webdriver+http://".into())
}

/// Our windows, each with the tab that it belongs to.
#[derive(Clone)]
struct Windows {
    connection: Connection,
    own: Arc<tokio::sync::Mutex<HashMap<TargetId, Listener>>>,
}

impl Windows {
    async fn open(self, listener: Listener) -> Result<(), BrowserError> {
        // The browser tells of a window before it says that it is the one that we asked for.
        let mut own = self.own.lock().await;
        let window = CreateTargetParams {
            new_window: Some(true),
            background: Some(true),
            ..CreateTargetParams::new("about:blank")
        };
        let target = self.connection.send(ROOT, window).await?.target_id;
        self.keep(&mut own, target, listener);
        Ok(())
    }

    fn keep(&self, own: &mut HashMap<TargetId, Listener>, target: TargetId, listener: Listener) {
        own.insert(target.clone(), listener.clone());
        let windows = self.clone();
        tokio::spawn(async move {
            listener.closed().await;
            windows.connection.send(ROOT, CloseTargetParams::new(target.clone())).await.ok();
            windows.own.lock().await.remove(&target);
        });
    }

    /// Hands our windows to their tabs, and lets go of all others at once. Ends with the connection.
    async fn usher(self, mut events: mpsc::UnboundedReceiver<Event>) {
        while let Some(event) = events.recv().await {
            let mut own = self.own.lock().await;
            if let Some(EventAttachedToTarget { session_id, target_info: window, .. }) = event.of() {
                if let Some(listener) = window.opener_id.and_then(|opener| own.get(&opener)).cloned() {
                    self.keep(&mut own, window.target_id.clone(), listener);
                }
                if let Some(listener) = own.get(&window.target_id) {
                    listener.send(event).ok();
                } else {
                    self.connection.post(session_id.inner(), RunIfWaitingForDebuggerParams::default());
                    self.connection.post(ROOT, DetachFromTargetParams { session_id: Some(session_id) });
                }
            } else if event.of::<EventDetachedFromTarget>().is_some() {
                own.values().for_each(|listener| drop(listener.send(event.clone())));
            }
        }
    }

    async fn close_all(&self) {
        let own = std::mem::take(&mut *self.own.lock().await);
        join_all(own.into_keys().map(|target| self.connection.send(ROOT, CloseTargetParams::new(target)))).await;
    }
}

/// All tabs have the person's cookies, and a site may keep a search with those. So one tab at a time is on a site.
pub struct Seat {
    turns: Turns,
    held: tokio::sync::Mutex<Option<OwnedMutexGuard<()>>>,
}

impl Seat {
    pub async fn take_turn(&self, page: &Url) {
        let mut held = self.held.lock().await;
        held.take();
        if let Some(host) = page.host_str() {
            let turn =
                self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(host.into()).or_default().clone();
            *held = Some(turn.lock_owned().await);
        }
    }
}
