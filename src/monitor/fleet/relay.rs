//! The scheduler's end of a fleet: sends out its jobs, and brings it the workers' requests and checks.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use async_nats::jetstream::{AckKind, Message};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::brief::Brief;
use super::link::{BETWEEN_TRIES, FILES_LAST, Link, Queue};
use super::wire::{self, Ask, Finished, Leave, Order, Renewal, Returned};
use super::{FleetError, Nats, failed, useless};
use crate::config::{sha256, write_private};
use crate::monitor::Moment;
use crate::monitor::config::Site;
use crate::monitor::daemon::Shared;
use crate::monitor::schedule::{Change, Event};
use crate::monitor::searcher::Job;

/// Of the results that are being stored. The rest wait in NATS, also while the disk is full.
const COLLECTORS: usize = 8;
/// How long the queues and the briefs are trusted to be there still.
const BETWEEN_LOOKS: Duration = Duration::from_secs(30);
/// For the answer of another scheduler. One that has lost its power may still have a subscription.
const LONGEST_ROLL_CALL: Duration = Duration::from_secs(3);

pub struct Relay {
    link: Link,
    /// By site.
    uploaded: Mutex<HashMap<String, Uploaded>>,
    /// Why the last order could not be sent.
    fault: watch::Sender<String>,
}

struct Uploaded {
    site: Weak<Site>,
    at: Instant,
    digest: String,
    file: String,
}

impl Relay {
    /// With the workers' requests.
    pub async fn open(nats: &Nats) -> Result<(Relay, Subscriber), FleetError> {
        let link = Link::connect(nats, "actiondex serve").await?;
        if let Ok(Ok(_)) = timeout(LONGEST_ROLL_CALL, link.ask(&Ask::default())).await {
            return Err(FleetError::AlreadyServed(link.fleet));
        }
        link.set_up().await?;
        let asks = link.client.subscribe(link.subject("turns")).await.map_err(failed("subscribe"))?;
        Ok((Relay { link, uploaded: Mutex::default(), fault: watch::Sender::default() }, asks))
    }

    /// Runs until no more jobs can come.
    pub async fn run(&self, asks: Subscriber, mut jobs: mpsc::UnboundedReceiver<Job>, shared: &Arc<Shared>) {
        let orders = stream::poll_fn(|context| jobs.poll_recv(context)).for_each_concurrent(None, async |job| {
            if let Err(error) = self.send(job).await {
                self.fault.send_replace(error.to_string());
            }
        });
        let asks = asks.for_each_concurrent(None, async |request| {
            if let (Some(reply), Ok((ask, _))) = (request.reply, wire::decode(&request.payload)) {
                self.link.client.publish(reply, wire::encode(&leave_for(ask, shared).await).into()).await.ok();
            }
        });
        let collectors = join_all([(); COLLECTORS].map(async |()| {
            loop {
                let message = self.link.next(Queue::Results).await;
                if let Err(error) = self.link.holding(&message, self.collect(&message, shared)).await {
                    tracing::warn!(%error, "a worker's check was not taken");
                }
            }
        }));
        tokio::select! { () = orders => {}, _ = async { tokio::join!(asks, collectors, self.follow(shared)) } => {} }
        // So that the last checks are not delivered again.
        timeout(BETWEEN_TRIES, self.link.client.flush()).await.ok();
    }

    /// Tells the scheduler when NATS fails, and when it can be used again. It may have come back empty.
    async fn follow(&self, shared: &Shared) {
        let (mut state, mut faults) = (self.link.state.clone(), self.fault.subscribe());
        let tell = |state| drop(shared.events.send(Event::Change(Change::Linked(state))));
        loop {
            let mut fault = tokio::select! {
                _ = state.changed() => "the connection to NATS is lost".to_owned(),
                _ = faults.changed() => faults.borrow().clone(),
                () = sleep(BETWEEN_LOOKS) => match self.link.set_up().await {
                    Ok(()) => continue,
                    Err(error) => error.to_string(),
                },
            };
            loop {
                tracing::error!(error = fault, "searches wait until NATS can be used");
                tell(Err(fault));
                sleep(BETWEEN_TRIES).await;
                state.wait_for(|&is_up| is_up).await.ok();
                match self.link.set_up().await {
                    Ok(()) => break,
                    Err(error) => fault = error.to_string(),
                }
            }
            self.uploaded.lock().await.clear();
            faults.mark_unchanged();
            tracing::info!("NATS can be used again");
            tell(Ok(()));
        }
    }

    async fn send(&self, Job { id, origin, site, search }: Job) -> Result<(), FleetError> {
        let (brief, file) = self.brief(&site).await?;
        let (flow, dag) = (search.flow.name.clone(), search.flow.sha256.clone());
        let (params, filter) = (search.params.clone(), search.wanted.clone());
        self.link
            .publish(Queue::Orders, wire::encode(&Order { job: id, origin, brief, file, flow, dag, params, filter }))
            .await
    }

    /// Sees that it is in the bucket. Returns its digest and its file's name.
    async fn brief(&self, site: &Arc<Site>) -> Result<(String, String), FleetError> {
        let mut uploaded = self.uploaded.lock().await;
        let is_current = |own: &Uploaded| own.site.as_ptr() == Arc::as_ptr(site) && own.at.elapsed() < BETWEEN_LOOKS;
        if !uploaded.get(&site.name).is_some_and(is_current) {
            let bytes = wire::encode(&Brief::of(site));
            let digest = sha256([&bytes]);
            // It gets a new name long before the old one expires.
            let file = format!("brief-{digest}-{}", Moment::now().0 / (FILES_LAST / 2).as_millis() as i64);
            self.link.upload(&file, &bytes).await?;
            uploaded
                .insert(site.name.clone(), Uploaded { site: Arc::downgrade(site), at: Instant::now(), digest, file });
        }
        Ok((uploaded[&site.name].digest.clone(), uploaded[&site.name].file.clone()))
    }

    /// Returns once the check is in the store, or has been found not to be wanted.
    async fn collect(&self, message: &Message, shared: &Arc<Shared>) -> Result<AckKind, FleetError> {
        let parcel;
        let ((mut returned, mut trace), mut file) = (wire::decode(&message.payload)?, None);
        if let Returned::File(name) = returned {
            parcel = self.link.download(&name).await?;
            (returned, trace) = wire::decode(&parcel)?;
            file = Some(name);
        }
        let Returned::Finished(finished) = returned else { return Err(useless("a file names another")) };
        let Finished { check, session } = *finished;
        let trace = check.result.trace_id.clone().filter(|_| !trace.is_empty()).map(|id| (id, trace.to_vec()));
        if trace.is_some() || session.is_some() {
            let (shared, is_answer) = (shared.clone(), check.is_answer());
            let keep = move || {
                if let Some(Err(error)) = trace.map(|(id, bytes)| shared.traces.import(&id, &bytes, is_answer)) {
                    tracing::warn!(%error, "a worker's trace was not kept");
                }
                if let Some(Err(error)) = session.map(|renewal| renew(&renewal, &shared)) {
                    tracing::warn!(%error, "the renewed session was not saved");
                }
            };
            spawn_blocking(keep).await.ok();
        }
        let (done, stored) = oneshot::channel();
        shared.events.send(Event::Change(Change::Checked(Box::new(check), Some(done)))).ok();
        if stored.await.is_err() {
            return Ok(AckKind::Nak(Some(BETWEEN_TRIES)));
        }
        if let Some(name) = file {
            self.link.delete(&name).await;
        }
        Ok(AckKind::Ack)
    }
}

async fn leave_for(ask: Ask, shared: &Shared) -> Leave {
    let (reply, leave) = oneshot::channel();
    if shared.storage_error.load().is_some() {
        drop(reply);
    } else {
        shared.events.send(Event::Change(Change::Asked(ask, Some(reply)))).ok();
    }
    leave.await.unwrap_or(Leave::later(BETWEEN_TRIES))
}

fn renew(Renewal { site, replaces, text }: &Renewal, shared: &Shared) -> std::io::Result<()> {
    let file = shared.setup.load().config.sites.get(site).and_then(|site| site.settings.session.clone());
    // The user may have signed in again, or out, meanwhile.
    let file = file.filter(|file| std::fs::read(file).is_ok_and(|kept| sha256([kept]) == *replaces));
    file.map_or(Ok(()), |file| write_private(&file, text.as_bytes()))
}
