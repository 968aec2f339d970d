//! Commands, replies and events in JSON, as CDP and WebDriver BiDi both have them: over a WebSocket, or over a pair of
//! pipes, where a zero byte ends each.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chromiumoxide_types::{Command, MethodType};
use futures_util::{SinkExt, StreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::BrowserError;

/// The browser's own session, as against a page's.
pub const ROOT: &str = "";

#[derive(Clone, Debug)]
pub struct Event {
    pub session: String,
    method: String,
    params: Box<RawValue>,
}

impl Event {
    pub fn of<T: MethodType + DeserializeOwned>(&self) -> Option<T> {
        self.named(&T::method_id())
    }

    pub fn named<T: DeserializeOwned>(&self, method: &str) -> Option<T> {
        (self.method == method).then(|| serde_json::from_str(self.params.get()).ok()).flatten()
    }
}

type Reply = Result<Box<RawValue>, String>;

#[derive(Default)]
struct Routes {
    last_id: u64,
    is_closed: bool,
    replies: HashMap<u64, oneshot::Sender<Reply>>,
    listeners: Vec<(String, mpsc::UnboundedSender<Event>)>,
}

#[derive(Clone)]
pub struct Connection {
    outgoing: mpsc::UnboundedSender<String>,
    routes: Arc<Mutex<Routes>>,
}

fn lock(routes: &Mutex<Routes>) -> MutexGuard<'_, Routes> {
    routes.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connection {
    pub fn over_pipes(to_browser: pipe::Sender, from_browser: pipe::Receiver) -> Connection {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let routes = Arc::<Mutex<Routes>>::default();
        tokio::spawn(write_all(queue, to_browser));
        tokio::spawn(read_all(from_browser, Router(routes.clone())));
        Connection { outgoing, routes }
    }

    pub async fn over_socket(address: &str) -> Result<Connection, String> {
        let unlimited = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let opened = tokio_tungstenite::connect_async_with_config(address, Some(unlimited), true).await;
        let (mut sink, mut frames) = opened.map_err(|error| error.to_string())?.0.split();
        let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
        let routes = Arc::<Mutex<Routes>>::default();
        let router = Router(routes.clone());
        let write = async move {
            while let Some(message) = queue.recv().await
                && sink.send(message.into()).await.is_ok()
            {}
        };
        let read = async move {
            while let Some(Ok(frame)) = frames.next().await {
                if let Frame::Text(message) = frame {
                    router.route(message.as_bytes());
                }
            }
        };
        tokio::spawn(async {
            tokio::select! { () = write => {}, () = read => {} }
        });
        Ok(Connection { outgoing, routes })
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.routes).is_closed
    }

    /// Queues a command at once, so that commands go out in the order of these calls whenever they are awaited.
    pub fn send<C: Command>(
        &self,
        session: &str,
        command: C,
    ) -> impl Future<Output = Result<C::Response, BrowserError>> + use<C> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Request<'a, C> {
            id: u64,
            method: &'a str,
            params: C,
            #[serde(skip_serializing_if = "str::is_empty")]
            session_id: &'a str,
        }
        let (method, (sender, reply)) = (command.identifier(), oneshot::channel());
        let mut routes = lock(&self.routes);
        routes.last_id += 1;
        let id = routes.last_id;
        let message = serde_json::to_string(&Request { id, method: &method, params: command, session_id: session })
            .expect("CDP's types have only string keys");
        if !routes.is_closed && self.outgoing.send(message).is_ok() {
            routes.replies.insert(id, sender);
        }
        async move {
            let reply = reply.await.map_err(|_| BrowserError::Closed)?;
            let parsed = reply.and_then(|json| serde_json::from_str(json.get()).map_err(|error| error.to_string()));
            parsed.map_err(|message| BrowserError::Refused { method: method.into(), message })
        }
    }

    /// Sends a command whose answer does not matter.
    pub fn post<C: Command>(&self, session: &str, command: C) {
        drop(self.send(session, command));
    }

    pub fn listen(&self, session: &str, listener: mpsc::UnboundedSender<Event>) {
        let mut routes = lock(&self.routes);
        routes.listeners.retain(|(_, each)| !each.is_closed());
        routes.listeners.push((session.to_owned(), listener));
    }

    pub fn stop_listening(&self, session: &str) {
        lock(&self.routes).listeners.retain(|(own, _)| own != session);
    }
}

/// Whatever is queued goes out in one write, so that a batch reaches the browser whole.
async fn write_all(mut queue: mpsc::UnboundedReceiver<String>, mut pipe: pipe::Sender) {
    let mut messages = Vec::new();
    while queue.recv_many(&mut messages, usize::MAX).await > 0
        && pipe.write_all((messages.join("\0") + "\0").as_bytes()).await.is_ok()
    {
        messages.clear();
    }
}

async fn read_all(pipe: pipe::Receiver, router: Router) {
    let (mut reader, mut bytes) = (BufReader::with_capacity(1 << 16, pipe), Vec::new());
    while reader.read_until(0, &mut bytes).await.is_ok() && bytes.pop() == Some(0) {
        router.route(&bytes);
        bytes.clear();
    }
}

/// The reading end. The connection is closed once it is dropped.
struct Router(Arc<Mutex<Routes>>);

impl Drop for Router {
    fn drop(&mut self) {
        *lock(&self.0) = Routes { is_closed: true, ..Routes::default() };
    }
}

impl Router {
    fn route(&self, bytes: &[u8]) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Message {
            id: Option<u64>,
            result: Option<Box<RawValue>>,
            /// CDP has the message within it, and BiDi beside it.
            #[serde(default)]
            error: serde_json::Value,
            message: Option<String>,
            method: Option<String>,
            params: Option<Box<RawValue>>,
            #[serde(default)]
            session_id: String,
        }
        let (message, mut routes) = (serde_json::from_slice(bytes), lock(&self.0));
        match message {
            Ok(Message { id: Some(id), result, error, message, .. }) => {
                let reply =
                    result.ok_or_else(|| message.or(error["message"].as_str().map(Into::into)).unwrap_or_default());
                routes.replies.remove(&id).map(|waiting| waiting.send(reply));
            }
            Ok(Message { method: Some(method), params: Some(params), session_id: session, .. }) => {
                let event = Event { session, method, params };
                routes
                    .listeners
                    .retain(|(own, listener)| *own != event.session || listener.send(event.clone()).is_ok());
            }
            _ => {}
        }
    }
}
