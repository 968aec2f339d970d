//! A page that stays open while an agent reads it and acts on it by number. It begins with no cookies, never pays, and
//! uses the same index, guard and reader of offers as a search.

mod checkout;
mod deeds;
mod items;
mod listing;
mod numbers;
mod relevance;

use std::collections::BTreeMap;
use std::time::Duration;

use actiondex_snapshot::Term;
use url::Url;

pub use deeds::{Deed, Report};
pub use listing::{Scope, Wish};

use super::Engine;
use super::pool::Lease;
use crate::act::Actor;
use crate::browser::{BrowserError, Network, Tab};
use crate::domain::{Outcome, Query, Reason, Stop};
use crate::index::{Epoch, LONGEST_LOAD, Live, Scoring, Witness};
use crate::page::{Call, Whose};
use crate::results::{Asked, block, harvest};
use items::quoted;
use numbers::Numbers;

/// A page with more texts is no challenge, whatever one of them says.
const MOST_TEXTS_OF_CHALLENGE: usize = 60;

/// What a [`Visit`] borrows for as long as it lasts.
pub struct Seat {
    site: Url,
    tab: Lease,
    scoring: Scoring,
    witness: Witness,
}

pub struct Visit<'t> {
    engine: &'t Engine,
    site: &'t Url,
    actor: Actor<'t>,
    numbers: Numbers,
    /// Whether the turn that opened the page has yet to be used for sending a form or following a link, as a search does.
    has_turn: bool,
    /// Whether reading the offers has moved the list on from its first page.
    is_turned: bool,
}

impl Engine {
    /// Waits for the site's turn, and takes a tab.
    pub async fn seat(&self, site: &Url) -> Result<Seat, Stop> {
        self.courtesy.take_turn(site).await?;
        let (scoring, tab) = (self.prepare().await?, self.pool.take(Network::Online).await?);
        Ok(Seat { site: site.clone(), tab, scoring, witness: Witness::new(false, false) })
    }
}

/// A sentence for each host that the tab was kept from since the last call.
pub(super) fn kept_from(tab: &Tab) -> impl Iterator<Item = String> {
    tab.take_refused()
        .into_iter()
        .map(|origin| format!("a page or frame of {origin} was not loaded: its host is not allowed"))
}

/// After any `Stop` the visit is over.
impl<'t> Visit<'t> {
    pub async fn open(engine: &'t Engine, seat: &'t Seat) -> Result<Visit<'t>, Stop> {
        let Seat { site, tab, scoring, witness } = seat;
        let load = async {
            tab.open(site).await.map_err(|error| {
                kept_from(tab).next().map_or(Stop::from(error), |why| Stop::new(Reason::Unreachable, why))
            })?;
            let live = Live::start(tab, &engine.reader, (scoring, witness), None, Vec::new()).await?;
            let actor = Actor { live, trace: &witness.trace, hurry: false };
            let mut visit =
                Visit { engine, site, actor, numbers: Numbers::default(), has_turn: true, is_turned: false };
            visit.rest().await?;
            scoring.check().and_then(|()| visit.check_page()).map(|()| visit)
        };
        within(engine.settings.deadline, load).await
    }

    /// Waits for a page that is on its way, and for what a page does once it is there.
    async fn rest(&mut self) -> Result<(), BrowserError> {
        loop {
            let settle = Call::Settle { whose: Whose::Recent, hurry: false, limit: LONGEST_LOAD.as_millis() };
            let before = self.actor.live.epoch();
            self.actor.live.refresh(Some(settle)).await?;
            if self.actor.live.tab.is_navigating() {
                self.actor.live.await_change(Actor::GLANCE).await?;
            } else if !before.is_left(&self.actor.view()) {
                return Ok(());
            }
        }
    }

    /// Ends the visit on a page that is off the list, or that turns us away.
    fn check_page(&self) -> Result<(), Stop> {
        let (view, response) = (self.actor.view(), self.actor.live.tab.response());
        // The browser makes no request for a page that it has fetched ahead.
        let page = Url::parse(&view.url).ok().filter(|page| matches!(page.scheme(), "http" | "https" | "file"));
        if page.zip(self.engine.settings.hosts.as_ref()).is_some_and(|(page, hosts)| !hosts.allows(&page)) {
            return Err(Stop::new(Reason::Unreachable, "the page went to a host that is not allowed"));
        }
        if view.page.root().is_none() {
            return Err(Stop::new(Reason::Browser, "the page has closed its window, or emptied it"));
        }
        let is_bare = || view.texts().count() <= MOST_TEXTS_OF_CHALLENGE && view.index().panel.is_none();
        let is_certain = |stop: &Stop| match stop.reason {
            // Any page may have a request of its own refused, such as the one for who is signed in.
            Reason::Refused => response.status >= 400 || view.lexicon.mentions(Term::Blocked, &view.title),
            reason => reason == Reason::Challenge,
        };
        match (response.status >= 400 || is_bare()).then(|| block(&view, &response)).flatten().filter(is_certain) {
            Some(stop) => {
                self.engine.courtesy.pause(self.site, response.retry_after.as_deref());
                Err(stop)
            }
            None => Ok(()),
        }
    }

    async fn look(&mut self) -> Result<(), Stop> {
        let deadline = self.engine.settings.deadline;
        within(deadline, async { Ok(self.actor.live.refresh(None).await?) }).await?;
        self.check_page()
    }

    /// What has happened beside the page since the last call, a line each.
    fn asides(&self) -> String {
        let dialogs =
            [std::mem::take(&mut self.actor.trace.record().dialogs), self.actor.live.tab.take_dialogs()].concat();
        let dialogs = dialogs.iter().map(|message| format!("a dialog was dismissed: {}", quoted(message)));
        kept_from(self.actor.live.tab).chain(dialogs).take(listing::MOST_ASIDES).map(|line| line + "\n").collect()
    }

    /// The page as it is now, as numbered lines.
    pub async fn index(&mut self, wish: &Wish) -> Result<String, Stop> {
        self.look().await?;
        Ok(listing::page(self.asides(), &self.actor.view(), &mut self.numbers, wish))
    }

    /// A CSS selector for each number of the last listing.
    pub async fn selectors(&self) -> Result<BTreeMap<usize, String>, Stop> {
        let listed = self.numbers.last_told();
        let found = self.actor.live.selectors(&Vec::from_iter(listed.iter().map(|&(_, node)| node))).await?;
        Ok(listed.into_iter().filter_map(|(number, node)| Some((number, found.get(&node)?.clone()))).collect())
    }

    /// Reads the offers to the list's end. Given a query, the page must show it.
    pub async fn extract(&mut self, query: Option<&Query>) -> Result<Outcome, Stop> {
        self.look().await?;
        let (settings, trace, started) = (&self.engine.settings, self.actor.trace, self.actor.trace.elapsed_ms());
        let asked = query.map_or_else(|| Asked::nothing(settings), |query| Asked::of(query, settings));
        // No field was read back, so the page must show all that was asked.
        let given = query.into_iter().flat_map(|query| query.values().filter(|(name, _)| !query.is_default(name)));
        let needed: Vec<_> = given.map(|(name, _)| (name.to_string(), "offers".to_owned())).collect();
        trace.begin("offers");
        trace.record().on_timeout = None;
        let result = if self.is_turned {
            Err(Stop::new(Reason::Partial, "the last extract moved the list past its first page; search again"))
        } else if checkout::is_asking(&self.actor.view()) {
            // Reading clears away what covers a list, perhaps by its "Confirm".
            Err(Stop::new(Reason::Covered, "a layer over the page may take a payment"))
        } else {
            let read = within(settings.deadline, harvest(&mut self.actor, Epoch::BEGINNING, &asked)).await;
            self.is_turned = match &read {
                Ok(found) => found.is_turned(),
                Err(stop) => matches!(stop.reason, Reason::Partial | Reason::Timeout),
            };
            read.and_then(|mut found| found.answer(&needed, &settings.filter))
        };
        if result.as_ref().is_err_and(|stop| matches!(stop.reason, Reason::Challenge | Reason::Refused)) {
            self.engine.courtesy.pause(self.site, self.actor.live.tab.response().retry_after.as_deref());
        }
        let params = query.map(|query| query.params.clone()).unwrap_or_default();
        let outcome = trace.finish(params, result.map_err(|stop| stop.at("offers")));
        let warnings = kept_from(self.actor.live.tab).collect();
        Ok(Outcome { elapsed_ms: outcome.elapsed_ms - started, warnings, ..outcome })
    }
}

async fn within<T>(deadline: Duration, work: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
    let late = |_| Stop::new(Reason::Timeout, format!("the page did not answer within {deadline:?}"));
    tokio::time::timeout(deadline, work).await.map_err(late)?
}
