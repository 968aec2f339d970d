//! The jobs that have been given out. Each is here until its check is stored, or it is taken back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::monitor::Moment;
use crate::monitor::daemon::Refusal;
use crate::monitor::search::Search;
use crate::monitor::store::Turn;

pub struct Run {
    pub search: Arc<Search>,
    pub given_at: Moment,
    /// Who asked for it, unless the schedule did.
    pub actor: Option<String>,
    pub reply: Option<oneshot::Sender<Result<String, Refusal>>>,
    /// Its last one. With none, it waits for a worker.
    pub turn: Option<Turn>,
}

#[derive(Default)]
pub struct Running {
    by_job: HashMap<String, Run>,
    by_site: HashMap<String, HashSet<String>>,
    keys: HashSet<String>,
}

impl Running {
    pub fn insert(&mut self, job: String, run: Run) {
        self.by_site.entry(run.search.site.clone()).or_default().insert(job.clone());
        self.keys.insert(run.search.key.clone());
        self.by_job.insert(job, run);
    }

    pub fn remove(&mut self, job: &str) -> Option<Run> {
        let run = self.by_job.remove(job)?;
        self.by_site.get_mut(&run.search.site).map(|jobs| jobs.remove(job));
        self.keys.remove(&run.search.key);
        Some(run)
    }

    pub fn get(&self, job: &str) -> Option<&Run> {
        self.by_job.get(job)
    }

    pub fn set_turn(&mut self, job: &str, turn: Turn) {
        if let Some(run) = self.by_job.get_mut(job) {
            run.turn = Some(turn);
        }
    }

    pub fn len(&self) -> usize {
        self.by_job.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_job.is_empty()
    }

    pub fn waiting(&self) -> usize {
        self.by_job.values().filter(|run| run.turn.is_none()).count()
    }

    pub fn has(&self, search: &Search) -> bool {
        self.keys.contains(&search.key)
    }

    pub fn count_at(&self, site: &str) -> usize {
        self.by_site.get(site).map_or(0, HashSet::len)
    }

    pub fn at(&self, site: &str) -> impl Iterator<Item = (&String, &Run)> {
        self.by_site.get(site).into_iter().flatten().map(|job| (job, &self.by_job[job]))
    }

    /// In the order in which they were given out.
    pub fn jobs_that(&self, holds: impl Fn(&Run) -> bool) -> Vec<String> {
        let mut jobs: Vec<_> = self.by_job.iter().filter(|(_, run)| holds(run)).map(|(job, _)| job.clone()).collect();
        jobs.sort();
        jobs
    }

    pub fn take_replies(&mut self) -> impl Iterator<Item = oneshot::Sender<Result<String, Refusal>>> {
        self.by_job.values_mut().filter_map(|run| run.reply.take())
    }
}
