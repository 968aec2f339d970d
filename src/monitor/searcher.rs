//! Runs jobs in this process's browsers, be it the daemon's or a worker's.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use url::Url;

use super::Moment;
use super::check::{Check, Origin};
use super::config::Site;
use super::search::{Search, Wanted};
use crate::domain::{Answer, Filter, Flow, Outcome, Params, Query, Reason, Status, Stop};
use crate::engine::{Browsers, Engine, Pause, Recycling};

const BETWEEN_TENDINGS: Duration = Duration::from_secs(5);

pub struct Job {
    /// Becomes the check's.
    pub id: String,
    pub origin: Origin,
    pub site: Arc<Site>,
    pub search: Arc<Search>,
}

/// A job for this process, with its site's engine and the start of its turn.
pub type OwnJob = (Job, Arc<Engine>, Moment);

/// Runs jobs as they come, until no more can come and the last has ended.
pub async fn work(mut jobs: mpsc::UnboundedReceiver<OwnJob>, report: impl Fn(Check)) {
    let run = async |(Job { id, origin, site, search }, engine, started_at): OwnJob| {
        let errand = Errand { id: &id, origin, started_at, params: &search.params, wanted: &search.wanted };
        report(errand.run(&engine, &site.url, search.flow.clone()).await);
        // After a reload, the engine ends with its last search, and so would the writing of its traces.
        engine.flush_traces().await;
    };
    stream::poll_fn(|context| jobs.poll_recv(context)).for_each_concurrent(None, &run).await;
}

pub async fn tend_until(stop: impl Future<Output = ()>, browsers: &Browsers, limits: impl Fn() -> Recycling) {
    let mut stop = pin!(stop);
    while tokio::time::timeout(BETWEEN_TENDINGS, &mut stop).await.is_err() {
        browsers.tend(limits()).await;
    }
    tracing::info!("stopping once the searches under way have ended");
}

/// A job whose turn has begun.
pub struct Errand<'e> {
    pub id: &'e str,
    pub origin: Origin,
    /// By the scheduler's clock.
    pub started_at: Moment,
    /// A JSON object.
    pub params: &'e str,
    pub wanted: &'e Wanted,
}

impl Errand<'_> {
    pub async fn run(&self, engine: &Engine, site: &Url, flow: Arc<Flow>) -> Check {
        let (now, settings) = (Moment::now(), engine.settings());
        let signed_in = settings.session.as_ref().is_some_and(|file| file.exists())
            || crate::browser::Source::is_attached(settings);
        let mut outcome = match Query::new(flow, &self.params(), now.into()) {
            Ok(query) => engine.run(site, &query).await,
            Err(error) => Outcome::stopped(self.params(), Stop::new(Reason::BadInput, error.to_string()).at("input")),
        };
        outcome.result = outcome.result.and_then(|answer| filtered(answer, &self.wanted.clone().into()));
        let pause = (outcome.status() == Status::Blocked).then(|| engine.last_pause(site)).flatten();
        let pause = pause.filter(|pause| Moment::from(pause.until) >= now);
        Check {
            proxy: settings.visitor.proxy.as_ref().map(|proxy| proxy.server.clone()),
            signed_in,
            pause: pause
                .map(|own| Pause { until: (self.started_at + Moment::from(own.until).since(now)).into(), ..own }),
            ..self.check(&outcome)
        }
    }

    /// The check of a search that could not begin.
    pub fn refused(&self, stop: Stop) -> Check {
        self.check(&Outcome::stopped(self.params(), stop))
    }

    fn params(&self) -> Params {
        serde_json::from_str(self.params).unwrap_or_default()
    }

    fn check(&self, outcome: &Outcome) -> Check {
        Check {
            id: self.id.into(),
            origin: self.origin,
            started_at: self.started_at,
            attempts: outcome.attempts,
            proxy: None,
            signed_in: false,
            pause: None,
            result: serde_json::to_value(outcome)
                .and_then(serde_json::from_value)
                .expect("a report is a result's JSON"),
        }
    }
}

/// A site has one engine, and each of its watches a filter.
fn filtered(answer: Answer, filter: &Filter) -> Result<Answer, Stop> {
    let Answer::Offers(offers, confirmed) = answer else { return Ok(answer) };
    let judged = offers.into_iter().map(|offer| Ok(filter.admits(&offer.details)?.then_some(offer)));
    let kept: Vec<_> =
        judged.filter_map(Result::transpose).collect::<Result<_, Stop>>().map_err(|stop| stop.at("offers"))?;
    Ok(if kept.is_empty() { Answer::NoResults(confirmed) } else { Answer::Offers(kept, confirmed) })
}
