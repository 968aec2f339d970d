//! A worker: pulls orders, searches in its own browsers, and returns the checks. It keeps nothing that would be missed.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::{AckKind, Message};
use backon::{ConstantBuilder, Retryable};
use futures_util::future::try_join_all;
use lru::LruCache;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::brief::{Brief, Briefed};
use super::link::{BETWEEN_TRIES, LARGEST_FILE, Link, Queue};
use super::wire::{self, Ask, Finished, Leave, Order, Renewal, Returned};
use super::{FleetError, Nats};
use crate::config::{Lexicons, Settings, sha256, write_private};
use crate::domain::{Reason, Stop};
use crate::engine::{Browsers, Engine, Recycling};
use crate::monitor::config::flow_among;
use crate::monitor::home::new_id;
use crate::monitor::search::in_words;
use crate::monitor::searcher::{self, Errand};
use crate::monitor::{Check, Moment, MonitorError};
use crate::trace::{Traces, name as name_of};

/// More than a watch file can have sites.
const MOST_BRIEFS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

pub struct Worker {
    name: String,
    link: Link,
    base: Settings,
    browsers: Arc<Browsers>,
    /// By the digest of its brief.
    sites: Mutex<LruCache<String, Arc<Site>>>,
    is_stopping: watch::Sender<bool>,
}

struct Site {
    brief: Brief,
    /// Where its cookies are while a search has them.
    session: PathBuf,
    briefed: Result<Briefed, Stop>,
    /// An engine's flush takes over all the traces that are being written, so a second must wait for it.
    flushing: Mutex<()>,
}

impl Worker {
    /// `base` has what the environment says. A worker without a browser would fail every search, so it does not start.
    pub async fn open(nats: &Nats, name: String, base: Settings) -> Result<Worker, MonitorError> {
        let (link, browsers) =
            (Link::connect(nats, &format!("actiondex worker {name}")).await?, Arc::<Browsers>::default());
        Engine::sharing(browsers.clone(), base.clone(), Lexicons::built_in())?.start().await?;
        Ok(Worker {
            name,
            link,
            base,
            browsers,
            sites: LruCache::new(MOST_BRIEFS).into(),
            is_stopping: Default::default(),
        })
    }

    /// Runs that many searches at a time until `stop`, and then until those under way are returned.
    pub async fn run(
        self,
        at_once: usize,
        recycling: Recycling,
        stop: impl Future<Output = ()>,
    ) -> Result<(), FleetError> {
        let upkeep = async {
            searcher::tend_until(stop, &self.browsers, || recycling).await;
            self.is_stopping.send_replace(true);
            std::future::pending().await
        };
        let ended = tokio::select! { ended = try_join_all((0..at_once).map(|_| self.work())) => ended, never = upkeep => never };
        timeout(BETWEEN_TRIES, self.link.client.flush()).await.ok();
        self.browsers.close().await;
        ended.map(drop)
    }

    /// One search at a time.
    async fn work(&self) -> Result<(), FleetError> {
        let mut is_stopping = self.is_stopping.subscribe();
        loop {
            let message = tokio::select! {
                biased;
                _ = is_stopping.wait_for(|&is_stopping| is_stopping) => return Ok(()),
                message = self.link.next(Queue::Orders) => message,
            };
            match self.link.holding(&message, self.carry_out(&message)).await {
                Err(error @ FleetError::TooNew) => return Err(error),
                Err(error) => tracing::warn!(%error, "an order was not carried out"),
                Ok(()) => {}
            }
        }
    }

    /// For as long as NATS or the scheduler is away, unless this worker is to stop.
    async fn persistently<T, F: Future<Output = Result<T, FleetError>>>(
        &self,
        work: impl FnMut() -> F,
    ) -> Result<T, FleetError> {
        let mut is_told = false;
        work.retry(ConstantBuilder::new().with_delay(BETWEEN_TRIES).without_max_times())
            .when(|error| matches!(error, FleetError::Request { .. }) && !*self.is_stopping.borrow())
            .notify(|error, _| {
                if !std::mem::replace(&mut is_told, true) {
                    tracing::warn!(%error, "waiting");
                }
            })
            .await
    }

    async fn carry_out(&self, message: &Message) -> Result<AckKind, FleetError> {
        let order: Order = wire::decode(&message.payload)?.0;
        let (site, ask) =
            (self.site(&order).await?, Ask { job: order.job.clone(), holder: format!("{} {}", self.name, new_id()) });
        let (at, session) = match self.persistently(|| self.link.ask(&ask)).await? {
            Leave::Go { at, session } => (at, session),
            Leave::Later { ms } => return Ok(AckKind::Nak(Some(Duration::from_millis(ms)))),
            Leave::Drop => return Ok(AckKind::Ack),
        };
        let mut check = self.search(&order, &site, at, session.as_deref()).await;
        check.result.rest.insert("worker".into(), self.name.clone().into());
        let result = &check.result;
        let (params, status, ms) = (in_words(&result.params), name_of(result.status), result.elapsed_ms);
        tracing::info!(
            check = check.id,
            site = site.brief.name,
            params,
            status,
            cause = result.message,
            ms,
            "searched"
        );

        let trace = self.trace(&site, &check).await;
        let session = match session {
            Some(lent) => self.take_back(&site, &lent).await,
            None => None,
        };
        let mut bytes = wire::encode(&Returned::Finished(Finished { check, session }.into()));
        bytes.extend(trace.filter(|trace| (bytes.len() + trace.len()) as u64 <= LARGEST_FILE).unwrap_or_default());
        let file = format!("check-{}", new_id());
        let give_back = async || {
            if self.link.fits(&bytes) {
                return self.link.publish(Queue::Results, bytes.clone()).await;
            }
            self.link.upload(&file, &bytes).await?;
            self.link.publish(Queue::Results, wire::encode(&Returned::File(file.clone()))).await
        };
        self.persistently(&give_back).await.map(|()| AckKind::Ack)
    }

    async fn site(&self, order: &Order) -> Result<Arc<Site>, FleetError> {
        let mut sites = self.sites.lock().await;
        if let Some(known) = sites.get(&order.brief) {
            return Ok(known.clone());
        }
        let brief: Brief = wire::decode(&self.link.download(&order.file).await?)?.0;
        let session = self.base.home.join("lent").join(sha256([&self.link.fleet, " ", &brief.name]) + ".json");
        let briefed = brief.follow(&self.base, session.clone(), self.browsers.clone()).await;
        let site = Arc::new(Site { brief, session, briefed, flushing: Mutex::default() });
        // What failed may have been the browser, and is tried again.
        if site.briefed.is_ok() {
            sites.put(order.brief.clone(), site.clone());
        }
        Ok(site)
    }

    /// What keeps this worker from searching is the check's failure, so that the scheduler's user hears of it.
    async fn search(&self, order: &Order, site: &Site, started_at: Moment, session: Option<&str>) -> Check {
        let errand =
            Errand { id: &order.job, origin: order.origin, started_at, params: &order.params, wanted: &order.filter };
        let prepare = || {
            let briefed = site.briefed.as_ref().map_err(Stop::clone)?;
            let unknown = || Stop::new(Reason::BadInput, format!("the site no longer has the flow {}", order.flow));
            let flow = flow_among(&briefed.flows, &order.flow, &order.dag).ok_or_else(unknown)?;
            let lent = match session {
                Some(text) => write_private(&site.session, text.as_bytes()),
                // A worker that was killed may have left one.
                None if site.session.exists() => std::fs::remove_file(&site.session),
                None => Ok(()),
            };
            lent.map_err(|error| {
                Stop::new(Reason::Storage, format!("cannot write {}: {error}", site.session.display()))
            })?;
            Ok((briefed, flow))
        };
        match prepare() {
            Ok((briefed, flow)) => errand.run(&briefed.engine, &briefed.url, flow).await,
            Err::<_, Stop>(stop) => {
                errand.refused(Stop { message: format!("on the worker {}: {stop}", self.name), ..stop }.at("open"))
            }
        }
    }

    async fn trace(&self, site: &Site, check: &Check) -> Option<Vec<u8>> {
        let (id, briefed) = check.result.trace_id.as_ref().zip(site.briefed.as_ref().ok())?;
        let _turn = site.flushing.lock().await;
        briefed.engine.flush_traces().await;
        std::fs::read(Traces::new(&self.base).path(id).ok()?).ok()
    }

    /// Removes the cookies that were `lent`, and returns them if the site has renewed them.
    async fn take_back(&self, site: &Site, lent: &str) -> Option<Renewal> {
        self.browsers.await_session(&site.session).await;
        let text = std::fs::read_to_string(&site.session).ok()?;
        std::fs::remove_file(&site.session).ok();
        (text != lent).then(|| Renewal { site: site.brief.name.clone(), replaces: sha256([lent]), text })
    }
}
