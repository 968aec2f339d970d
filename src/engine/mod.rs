//! One run from request to outcome: a tab, the hot cache, shortcuts, a retry, the deadline. Every interface searches through here.

mod check;
mod courtesy;
mod examined;
mod examiner;
mod inspect;
mod keeper;
mod pool;
mod prepare;
mod run;
mod search;
mod shortcut;
mod tune;
mod visit;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use url::Url;

pub use crate::config::is_own_machine;
pub use check::Checked;
pub use courtesy::{Pause, gap_for};
pub use examined::{ElementError, Examined, Standing, Why};
pub use examiner::Examiner;
pub use inspect::Inspection;
pub use pool::{Browsers, Recycling};
pub use tune::{Target, TuneError, Tuning};
pub use visit::{Deed, Report, Scope, Seat, Visit, Wish};

use crate::act::Actor;
use crate::browser::{BrowserError, Network, Tab};
use crate::config::{Languages, Lexicons, Settings};
use crate::domain::{Action, Answer, City, Outcome, Query, Reason, Status, Stop};
use crate::flow::{self, Ledger};
use crate::index::{Epoch, Live, Reader, SiteMemory, Sites};
use crate::jev::Jev;
use crate::results::{Asked, harvest};
use crate::trace::Trace;
use courtesy::Courtesy;
use keeper::Keeper;
use pool::Pool;
use run::Run;
use shortcut::{Address, Shortcuts};

pub struct Engine {
    settings: Settings,
    reader: Reader,
    pool: Arc<Pool>,
    examiner: Arc<Examiner>,
    keeper: Keeper,
    /// Set once the browser has taken every pin for a selector.
    has_valid_pins: tokio::sync::OnceCell<()>,
    sites: Sites,
    shortcuts: Shortcuts,
    courtesy: Courtesy,
    jev: Option<Jev>,
}

impl Engine {
    /// Finds the browser. It starts with the first search.
    pub fn new(settings: Settings, lexicons: Arc<Lexicons>) -> Result<Engine, BrowserError> {
        // While the browser starts, there is time for the tables that the first page needs.
        std::thread::spawn(|| (Languages::prepare(), City::well_known_as("")));
        Engine::sharing(Arc::default(), settings, lexicons)
    }

    /// One of several engines that have their browsers in common. Closing one closes them for all.
    pub fn sharing(
        browsers: Arc<Browsers>,
        settings: Settings,
        lexicons: Arc<Lexicons>,
    ) -> Result<Engine, BrowserError> {
        let (pool, sites) = (Pool::new(browsers, &settings)?, Sites::new(&settings.home));
        let examiner = Arc::new(Examiner::new(&settings, lexicons.clone()));
        Ok(Engine {
            keeper: Keeper::new(&settings, examiner.clone()),
            examiner,
            has_valid_pins: Default::default(),
            reader: Reader::new(lexicons, settings.site.pins.clone()),
            courtesy: Courtesy::new(&settings),
            shortcuts: Shortcuts::new(&settings),
            jev: Jev::new(&settings),
            settings,
            pool: Arc::new(pool),
            sites,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Starts the browser unless it is running, and returns its version.
    pub async fn start(&self) -> Result<String, BrowserError> {
        Ok(self.pool.browser().await?.version.clone())
    }

    /// Waits for the traces of answers, which are written after the answer is given.
    pub async fn flush_traces(&self) {
        self.keeper.flush().await;
    }

    pub async fn close(&self) {
        self.flush_traces().await;
        self.pool.close().await;
    }

    /// The last pause that a site was given, which may be over.
    pub fn last_pause(&self, site: &Url) -> Option<Pause> {
        self.courtesy.last_pause(site)
    }

    /// Runs one search. Searches that run at once have a browser context each.
    pub async fn run(&self, site: &Url, query: &Query) -> Outcome {
        let paying =
            query.flow.steps.iter().find(|step| step.action == Action::Pay && self.settings.pay_up_to.is_some());
        let unpaid = paying.map_or(Ok(()), |step| {
            Ledger::new(&self.settings.home, site, query).check().map_err(|stop| stop.at(&step.id))
        });
        if let Err(stop) = if unpaid.is_ok() { self.courtesy.take_turn(site).await } else { unpaid } {
            return Outcome::stopped(query.params.clone(), stop).without_secrets(&query.flow);
        }
        self.traced(site, Some(query), async |run, _| self.search(site, query, run).await).await
    }

    /// Reads the offers of a results page as it stands.
    pub async fn extract(&self, page: &Url) -> Outcome {
        self.traced(page, None, async |run, trace| {
            let tab = run.hold(self.pool.take(network_for(page)).await?);
            let mut actor = Actor { live: self.open(&tab, page, None, Vec::new(), run).await?, trace, hurry: false };
            trace.begin("offers");
            harvest(&mut actor, Epoch::BEGINNING, &Asked::nothing(&self.settings))
                .await?
                .answer(&[], &self.settings.filter)
        })
        .await
    }

    /// Runs work under the deadline, and makes an outcome and perhaps a trace of whatever comes of it.
    async fn traced(
        &self,
        site: &Url,
        query: Option<&Query>,
        work: impl AsyncFnOnce(&Run, &Trace) -> Result<Answer, Stop>,
    ) -> Outcome {
        let params = query.map(|query| query.params.clone()).unwrap_or_default();
        let prepared = self.prepare().await;
        let run = Run::new(site, query, prepared.clone().unwrap_or_default(), &self.settings);
        let trace = &*run.witness.trace;
        trace.begin("open");
        let work = async { prepared?.guard(work(&run, trace)).await };
        // A page that trips a fault of ours costs its own search, and not the rest of a batch.
        let fault =
            |_| Err(Stop::new(Reason::Internal, "actiondex has a fault that this page brings out; please report it"));
        let guarded = AssertUnwindSafe(work).catch_unwind().map(|result| result.unwrap_or_else(fault));
        let result = trace.within(self.settings.deadline, guarded).await.unwrap_or_else(|| {
            let late =
                || Stop::new(Reason::Timeout, format!("no answer within {:?}; see --deadline", self.settings.deadline));
            Err(trace.record().on_timeout.take().unwrap_or_else(late))
        });
        let result = result.map_err(|stop| stop.at(&trace.step()));
        if let Err(stop) = &result {
            trace.note(&stop.message);
        }
        let mut outcome = trace.finish(params, result);
        if let Some(query) = query {
            outcome = outcome.without_secrets(&query.flow);
        }
        self.keeper.keep(run, &mut outcome, &self.pool).await;
        if outcome.result.is_ok() && !self.settings.always_trace {
            outcome.trace.clear();
        }
        outcome
    }

    async fn open<'t>(
        &'t self,
        tab: &'t Tab,
        page: &Url,
        form: Option<String>,
        locators: Vec<String>,
        run: &'t Run,
    ) -> Result<Live<'t>, BrowserError> {
        let trace = &run.witness.trace;
        trace.begin("open");
        run.opening(page);
        tab.open(page).await?;
        let live = Live::start(tab, &self.reader, (&run.scoring, &run.witness), form, locators).await?;
        trace.record().url = Some(live.view().url.clone());
        trace.note("the page has loaded");
        Ok(live)
    }

    /// One visit to the site.
    async fn attempt(
        &self,
        site: &Url,
        query: &Query,
        memory: &SiteMemory,
        shortcut: Option<&Address>,
        run: &Run,
    ) -> Result<Answer, Stop> {
        let trace = &*run.witness.trace;
        trace.begin("open");
        trace.record().attempts += 1;
        let tab = run.hold(self.pool.take(network_for(site)).await?);
        let direct = self
            .settings
            .site
            .results_url(site, query)
            .map_err(|error| Stop::new(Reason::BadInput, error.to_string()))?;
        let direct = direct.or(shortcut.map(|own| own.url.clone()));
        let (live, memory) = match &direct {
            Some(results) => (self.open(&tab, results, None, Vec::new(), run).await?, memory.clone()),
            None => {
                let mut live = self.open(&tab, site, query.flow.form.clone(), memory.locators(), run).await?;
                let memory = refreshed(memory, &mut live, query, trace).await?;
                (live, memory)
            }
        };
        let mut actor = Actor { live, trace, hurry: !memory.needs_patience };
        let unsent = direct.map(|_| shortcut.map_or(&[][..], |own| &own.needed));
        let hearing = self.jev.as_ref().map(|jev| jev.hearing(site, query));
        let result = flow::run(&mut actor, site, query, &self.settings, unsent, hearing.as_ref()).await;
        hearing.into_iter().for_each(|hearing| hearing.close(&result, trace));
        match &result {
            Ok(_) => {
                if let Err(error) = self.sites.keep(site, &query.flow.name, &memory.after_success()) {
                    trace.note(format!("the hot cache was not saved: {error}"));
                }
            }
            // A site may turn away a visitor who skips its form, and no other.
            Err(stop) if stop.reason.status() == Status::Blocked && (shortcut.is_none() || run.is_told_to_wait()) => {
                self.courtesy.pause(site, tab.response().retry_after.as_deref())
            }
            Err(_) => {}
        }
        result
    }
}

/// The hot cache's memory as of this page. Where it misses, the whole page is followed.
async fn refreshed(
    memory: &SiteMemory,
    live: &mut Live<'_>,
    query: &Query,
    trace: &Trace,
) -> Result<SiteMemory, BrowserError> {
    if let Some(confirmed) = memory.hit(live) {
        trace.note("the hot cache's locators still score best");
        return Ok(confirmed);
    }
    live.widen().await?;
    let labels: Vec<_> = query.flow.steps.iter().map(|step| step.label.clone()).collect();
    Ok(memory.updated(live, &labels).await.unwrap_or_else(|_| memory.clone()))
}

fn network_for(page: &Url) -> Network {
    if page.scheme() == "file" { Network::Offline } else { Network::Online }
}

/// A server runs searches on any thread.
const _: fn(&Engine, &Url, &Query) = |engine, site, query| drop::<Box<dyn Send>>(Box::new(engine.run(site, query)));
