//! Runs the scheduler's jobs in this process's browsers.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

use super::Moment;
use super::check::{Check, Origin};
use super::config::Site;
use super::search::Search;
use crate::domain::{Answer, Filter, Outcome, Reason, Status, Stop};
use crate::engine::Engine;

pub struct Job {
    /// Becomes the check's.
    pub id: String,
    pub origin: Origin,
    pub site: Arc<Site>,
    pub engine: Arc<Engine>,
    pub search: Arc<Search>,
}

/// Runs jobs as they come, until no more can come and the last has ended.
pub async fn work(mut jobs: mpsc::UnboundedReceiver<Job>, report: impl Fn(Check)) {
    let finish = async |job: Job| {
        let engine = job.engine.clone();
        report(run(job).await);
        // After a reload, the engine ends with its last search, and so would the writing of its traces.
        engine.flush_traces().await;
    };
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(job) = jobs.recv() => running.push(finish(job)),
            Some(()) = running.next() => {}
            else => return,
        }
    }
}

async fn run(Job { id, origin, site, engine, search }: Job) -> Check {
    let started_at = Moment::now();
    let signed_in = site.settings.session.as_ref().is_some_and(|file| file.exists());
    let mut outcome = match search.query(started_at.into()) {
        Ok(query) => engine.run(&site.url, &query).await,
        Err(error) => Outcome::stopped(
            serde_json::from_str(&search.params).unwrap_or_default(),
            Stop::new(Reason::BadInput, error.to_string()).at("input"),
        ),
    };
    outcome.result = outcome.result.and_then(|answer| filtered(answer, &(*search.wanted).clone().into()));
    let pause = (outcome.status() == Status::Blocked).then(|| engine.last_pause(&site.url)).flatten();
    Check {
        id,
        origin,
        started_at,
        attempts: outcome.attempts,
        proxy: site.settings.visitor.proxy.as_ref().map(|proxy| proxy.server.clone()),
        signed_in,
        pause: pause.filter(|pause| Moment::from(pause.until) >= started_at),
        result: serde_json::to_value(&outcome).and_then(serde_json::from_value).expect("a report is a result's JSON"),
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
