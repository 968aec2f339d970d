//! A fleet's things in NATS: two work queues, a subject for asking the scheduler, and a bucket for what is too large
//! for a message.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::object_store::{self, GetErrorKind, InfoErrorKind, ObjectMetadata, ObjectStore};
use async_nats::jetstream::stream::{self, RetentionPolicy};
use async_nats::jetstream::{self, AckKind, Message};
use async_nats::{Client, ConnectErrorKind, Event};
use futures_util::StreamExt;
use tokio::io::AsyncReadExt;
use tokio::sync::{OnceCell, watch};
use tokio::time::{sleep, timeout};

use super::wire::{self, Ask, Leave};
use super::{FleetError, Nats, failed, useless};
use crate::config::use_tls;

/// JetStream delivers a message again once its holder has been silent for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const BETWEEN_SIGNS: Duration = Duration::from_secs(1);
const LONGEST_PULL: Duration = Duration::from_secs(5);
const BETWEEN_PINGS: Duration = Duration::from_secs(10);
pub const BETWEEN_TRIES: Duration = Duration::from_millis(500);
/// Longer than any search.
const ORDERS_LAST: Duration = Duration::from_hours(2);
pub const FILES_LAST: Duration = Duration::from_hours(48);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(60);
const LARGEST_CHUNK: usize = 128 << 10;
pub const LARGEST_FILE: u64 = 128 << 20;
/// Of searches that can be under way, or waited for.
const MOST_AT_ONCE: i64 = 1 << 16;

#[derive(Clone, Copy)]
pub enum Queue {
    Orders,
    Results,
}

impl Queue {
    /// Also that of its consumer.
    fn name(self) -> &'static str {
        match self {
            Queue::Orders => "orders",
            Queue::Results => "results",
        }
    }
}

pub struct Link {
    pub client: Client,
    jetstream: jetstream::Context,
    pub fleet: String,
    /// Whether the connection is up.
    pub state: watch::Receiver<bool>,
    /// By queue. A handle has only names, so it outlasts the server.
    consumers: [OnceCell<PullConsumer>; 2],
    bucket: OnceCell<ObjectStore>,
    /// Whether the last pull failed, so that an outage is logged once.
    is_failing: AtomicBool,
}

impl Link {
    /// A connection that is lost later is made again, for as long as that takes.
    pub async fn connect(nats: &Nats, client_name: &str) -> Result<Link, FleetError> {
        use_tls();
        let (fleet, (servers, options)) = (nats.name()?.to_owned(), nats.options()?);
        let ((states, state), last) = (watch::channel(true), Arc::new(watch::Sender::new(Event::Connected)));
        let follow = move |event: Event| {
            if last.send_replace(event.clone()) != event && event != Event::Closed {
                tracing::warn!(%event, "NATS");
            }
            if let Event::Connected | Event::Disconnected = event {
                states.send_if_modified(|is_up| std::mem::replace(is_up, event == Event::Connected) != *is_up);
            }
            async {}
        };
        let options = options.name(client_name).ping_interval(BETWEEN_PINGS).event_callback(follow);
        let client = options.connect(&servers[..]).await.map_err(|error| {
            let hint = match error.kind() {
                ConnectErrorKind::AuthorizationViolation => "; put credentials in the address, or give --nats-creds",
                ConnectErrorKind::Tls => "; see --nats-ca and --nats-plain",
                // A handshake that fails is an error of input and output.
                _ if error.to_string().to_lowercase().contains("certificate") => "; see --nats-ca and --nats-cert",
                _ => "",
            };
            let servers = servers.iter().map(|server| server.as_url_str()).collect::<Vec<_>>().join(", ");
            FleetError::Connect { servers, cause: format!("{error}{hint}") }
        })?;
        let jetstream = jetstream::new(client.clone());
        Ok(Link {
            client,
            jetstream,
            fleet,
            state,
            consumers: Default::default(),
            bucket: OnceCell::new(),
            is_failing: false.into(),
        })
    }

    pub fn subject(&self, what: &str) -> String {
        format!("{}.{what}", self.fleet)
    }

    fn stream(&self, queue: Queue) -> String {
        format!("{}_{}", self.fleet, queue.name())
    }

    /// Makes whatever is missing. What is there is left as its operator has set it, such as with more replicas.
    pub async fn set_up(&self) -> Result<(), FleetError> {
        const ACTION: &str = "make the fleet's streams (it needs JetStream: `nats-server -js`)";
        for (queue, max_age) in [(Queue::Orders, ORDERS_LAST), (Queue::Results, Duration::ZERO)] {
            let stream = stream::Config {
                name: self.stream(queue),
                subjects: vec![self.subject(queue.name())],
                retention: RetentionPolicy::WorkQueue,
                max_age,
                ..Default::default()
            };
            let consumer = pull::Config {
                durable_name: Some(queue.name().into()),
                ack_policy: AckPolicy::Explicit,
                ack_wait: LONGEST_SILENCE,
                max_ack_pending: MOST_AT_ONCE,
                max_waiting: MOST_AT_ONCE,
                ..Default::default()
            };
            let stream = self.jetstream.get_or_create_stream(stream).await.map_err(failed(ACTION))?;
            stream.get_or_create_consumer(queue.name(), consumer).await.map_err(failed(ACTION))?;
        }
        if self.jetstream.get_object_store(&self.fleet).await.is_err() {
            let bucket = object_store::Config { bucket: self.fleet.clone(), max_age: FILES_LAST, ..Default::default() };
            self.jetstream.create_object_store(bucket).await.map_err(failed(ACTION))?;
        }
        Ok(())
    }

    /// Fails as soon as the connection is lost or made, since no answer will come then.
    async fn while_connected<T>(&self, work: impl Future<Output = Result<T, FleetError>>) -> Result<T, FleetError> {
        let mut state = self.state.clone();
        if *state.borrow_and_update() {
            tokio::select! { done = work => return done, _ = state.changed() => {} }
        }
        Err(failed("be reached")("the connection is lost"))
    }

    /// Returns once JetStream has stored it.
    pub async fn publish(&self, queue: Queue, bytes: Vec<u8>) -> Result<(), FleetError> {
        let stored = async { self.jetstream.publish(self.subject(queue.name()), bytes.into()).await?.await };
        self.while_connected(async { stored.await.map(drop).map_err(failed("store a message")) }).await
    }

    /// Waits for a message, through any outage. Just one is asked for, so none waits with a holder that is busy.
    pub async fn next(&self, queue: Queue) -> Message {
        let pull = async || -> Result<_, async_nats::Error> {
            let find = || self.jetstream.get_consumer_from_stream(queue.name(), self.stream(queue));
            let consumer = self.consumers[queue as usize].get_or_try_init(find).await?;
            consumer.batch().max_messages(1).expires(LONGEST_PULL).messages().await?.next().await.transpose()
        };
        loop {
            match self.while_connected(async { pull().await.map_err(failed("deliver")) }).await {
                Ok(pulled) => {
                    self.is_failing.store(false, Ordering::Relaxed);
                    let Some(message) = pulled else { continue };
                    return message;
                }
                Err(error) => {
                    if !self.is_failing.swap(true, Ordering::Relaxed) {
                        tracing::warn!(%error, fleet = self.fleet, "waiting for NATS, or for `serve` to make the queues");
                    }
                    sleep(BETWEEN_TRIES).await;
                }
            }
        }
    }

    /// Keeps a message from being delivered again while `work` lasts, and then answers for it as `work` says.
    pub async fn holding(
        &self,
        message: &Message,
        work: impl Future<Output = Result<AckKind, FleetError>>,
    ) -> Result<(), FleetError> {
        let mut work = std::pin::pin!(work);
        let done = loop {
            match timeout(BETWEEN_SIGNS, &mut work).await {
                Ok(done) => break done,
                Err(_) if *self.state.borrow() => {
                    drop(timeout(BETWEEN_SIGNS, message.ack_with(AckKind::Progress)).await)
                }
                Err(_) => {}
            }
        };
        let answer = match &done {
            Ok(answer) => *answer,
            Err(FleetError::Useless(_)) => AckKind::Ack,
            Err(_) => AckKind::Nak(Some(BETWEEN_TRIES)),
        };
        // If this is lost, the message comes again and is found to be done.
        message.ack_with(answer).await.ok();
        done.map(drop)
    }

    pub async fn ask(&self, ask: &Ask) -> Result<Leave, FleetError> {
        let request = self.client.request(self.subject("turns"), wire::encode(ask).into());
        let reply = self.while_connected(async { request.await.map_err(failed("reach the scheduler")) }).await?;
        Ok(wire::decode(&reply.payload)?.0)
    }

    pub fn fits(&self, bytes: &[u8]) -> bool {
        bytes.len() <= self.client.max_payload()
    }

    async fn bucket(&self) -> Result<&ObjectStore, FleetError> {
        let found = self.bucket.get_or_try_init(|| self.jetstream.get_object_store(&self.fleet)).await;
        found.map_err(failed("find the fleet's files"))
    }

    /// A name stands for the same bytes for ever, so a file that is there is left alone.
    pub async fn upload(&self, name: &str, mut bytes: &[u8]) -> Result<(), FleetError> {
        const ACTION: &str = "store a file";
        let chunk_size = Some(LARGEST_CHUNK.min(self.client.max_payload() / 2));
        let upload = async {
            let bucket = self.bucket().await?;
            match bucket.info(name).await {
                Ok(known) if !known.deleted => return Ok(()),
                Err(error) if error.kind() != InfoErrorKind::NotFound => return Err(failed(ACTION)(error)),
                _ => {}
            }
            let about = ObjectMetadata { name: name.into(), chunk_size, ..Default::default() };
            bucket.put(about, &mut bytes).await.map(drop).map_err(failed(ACTION))
        };
        self.while_connected(upload).await
    }

    pub async fn download(&self, name: &str) -> Result<Vec<u8>, FleetError> {
        const ACTION: &str = "send a file";
        let download = async {
            let mut file = self.bucket().await?.get(name).await.map_err(|error| match error.kind() {
                GetErrorKind::NotFound => useless(format!("the file {name} is gone")),
                _ => failed(ACTION)(error),
            })?;
            if file.info.size as u64 > LARGEST_FILE {
                return Err(useless(format!("the file {name} is larger than {} MB", LARGEST_FILE >> 20)));
            }
            let mut bytes = Vec::new();
            let read = timeout(LONGEST_DOWNLOAD, file.read_to_end(&mut bytes)).await.map_err(failed(ACTION))?;
            read.map(|_| bytes).map_err(failed(ACTION))
        };
        self.while_connected(download).await
    }

    /// One that is missed expires.
    pub async fn delete(&self, name: &str) {
        if let Ok(bucket) = self.bucket().await {
            bucket.delete(name).await.ok();
        }
    }
}
