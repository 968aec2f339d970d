//! Waits until a results page has finished loading, and reads it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::loading::{self, Sign};
use super::reading::{Brief, Reading};
use super::{Asked, signals};
use crate::act::Actor;
use crate::browser::{Network, Response};
use crate::domain::{Reason, Stop};
use crate::index::{Epoch, View};
use crate::page::{Notice, Whose};
use crate::widgets::overlay;

/// How long a list may stay as it is while something that may be a spinner turns.
const LONGEST_LULL: Duration = Duration::from_secs(8);

pub struct Reader<'a, 't> {
    pub actor: &'a mut Actor<'t>,
    pub brief: Brief<'a>,
}

/// All that is worked out from one view, once.
struct Sight {
    view: Arc<View>,
    reading: Result<Reading, Stop>,
    /// The site's block or error.
    trouble: Option<Stop>,
    loading: Option<Sign>,
}

impl Sight {
    fn has_offers(&self) -> bool {
        self.reading.as_ref().is_ok_and(|own| !own.offers.is_empty())
    }

    /// A refusal is an answer too.
    fn has_answer(&self) -> bool {
        !self.reading.as_ref().is_ok_and(|own| own.offers.is_empty() && own.none.is_none() && !own.is_contradicted())
    }

    fn listed(&self) -> Option<&[String]> {
        self.reading.as_ref().ok().map(|own| &own.listed[..])
    }

    fn trouble(&self, response: &Response) -> Option<Stop> {
        match () {
            () if self.has_offers() => signals::challenge_over(&self.view, response),
            () if self.has_answer() && response.status < 500 => signals::block(&self.view, response),
            () => signals::turned_away(&self.view, response),
        }
    }

    fn check_requests(&self) -> Result<(), Stop> {
        let counts = |&status: &u16| status >= 500 || self.has_offers() && status != 404;
        let Some(status) = self.view.failed_request.filter(counts) else { return Ok(()) };
        let reason = if self.has_offers() { Reason::Partial } else { Reason::SiteError };
        Err(Stop::new(reason, format!("a request for results was answered with {status}")))
    }
}

impl<'a, 't> Reader<'a, 't> {
    pub fn new(actor: &'a mut Actor<'t>, epoch: Epoch, asked: &'a Asked) -> Reader<'a, 't> {
        Reader { actor, brief: Brief { epoch, asked, page: 1, bodies: Vec::new(), model: None } }
    }

    /// Whether the page is a file, which has no server to ask for more.
    pub fn is_saved(&self) -> bool {
        self.actor.live.tab.network == Network::Offline
    }

    /// The first wanted reading of a page that has finished loading, or `None` once it has rested for `patience`.
    pub async fn whole(
        &mut self,
        patience: Duration,
        is_wanted: impl Fn(&Reading) -> bool,
    ) -> Result<Option<Reading>, Stop> {
        let (mut rested, mut is_at_rest, mut has_declined) = (None::<Instant>, false, false);
        let (mut changed, mut last) = (Instant::now(), None::<Sight>);
        loop {
            let bodies = self.actor.live.tab.take_bodies();
            let sight = match last.take() {
                Some(sight) if bodies.is_empty() && self.is_current(&sight) => sight,
                before => {
                    self.brief.bodies.extend(bodies);
                    let sight = self.look();
                    if before.is_none_or(|before| before.listed() != sight.listed()) {
                        self.actor.notify(Notice::Progress);
                        (is_at_rest, rested, changed) = (false, None, Instant::now());
                    }
                    sight
                }
            };
            // A page that checks the browser and then moves on by itself has not finished.
            let is_final = |stop: &&Stop| is_at_rest || sight.has_offers() || stop.reason != Reason::Challenge;
            if let Some(stop) = sight.trouble.as_ref().filter(is_final) {
                return Err(stop.clone());
            }
            let (is_loading, has_answer) = (self.is_loading(&sight, changed).await?, sight.has_answer());
            if is_at_rest && !is_loading {
                sight.check_requests()?;
                let is_mixed = sight.reading.as_ref().is_ok_and(|own| own.is_mixed);
                if has_answer && !is_mixed && sight.reading.as_ref().map_or(true, &is_wanted) {
                    return sight.reading.map(Some);
                } else if !has_answer && !has_declined && self.brief.epoch.is_left(&sight.view) {
                    has_declined = overlay::decline_page(self.actor).await?;
                }
                if rested.get_or_insert_with(Instant::now).elapsed() >= patience {
                    let stale = Stop::new(Reason::Partial, "an earlier search's offers are still among the new ones");
                    return if is_mixed { Err(stale) } else { Ok(None) };
                }
            }
            last = Some(sight);
            if is_at_rest || !has_answer || is_loading {
                self.actor.live.await_change(Actor::GLANCE).await?;
                is_at_rest = self.actor.is_at_rest().await?;
            } else {
                is_at_rest = self.actor.settle(Whose::Recent).await? && !self.actor.live.tab.is_navigating();
            }
        }
    }

    fn look(&self) -> Sight {
        let view = self.actor.view();
        self.actor.trace.record().url = Some(view.url.clone());
        let reading = Reading::of(&view, &self.brief);
        let rows: Vec<_> = reading.iter().flat_map(|own| &own.offers).map(|&(_, row)| row).collect();
        let loading = loading::sign(&view, self.brief.epoch, &rows, self.is_saved());
        let sight = Sight { view, reading, trouble: None, loading };
        Sight { trouble: sight.trouble(&self.actor.live.tab.response()), ..sight }
    }

    fn is_current(&self, sight: &Sight) -> bool {
        Arc::ptr_eq(&sight.view, &self.actor.view())
    }

    async fn may_change(&mut self, sight: &Sight) -> Result<bool, Stop> {
        Ok(self.actor.may_change().await? || !self.is_current(sight))
    }

    /// `changed` is when the list last did.
    async fn is_loading(&mut self, sight: &Sight, changed: Instant) -> Result<bool, Stop> {
        match sight.loading {
            Some(Sign::Sure(node)) if sight.has_offers() => {
                let stop =
                    Stop::new(Reason::Partial, format!("the page was still loading: {}", sight.view.describe(node)));
                if self.is_saved() && !self.may_change(sight).await? {
                    return Err(stop);
                }
                self.actor.trace.record().on_timeout = Some(stop);
                Ok(true)
            }
            Some(Sign::Sure(_)) => Ok(true),
            Some(Sign::Likely) => Ok(changed.elapsed() < LONGEST_LULL && self.may_change(sight).await?),
            None => Ok(false),
        }
    }

    pub fn nothing(&self) -> Stop {
        let news = self.actor.view().news_since(self.brief.epoch);
        Stop::new(Reason::NoOffers, format!("the page shows neither offers nor word that there are none; {news}"))
    }
}
