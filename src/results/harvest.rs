//! Waits for the results to be whole, and follows the list to its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use actiondex_snapshot::NodeId;

use super::loading::{self, Sign};
use super::more::More;
use super::reading::{Brief, Reading};
use super::{Asked, signals};
use crate::act::Actor;
use crate::browser::Network;
use crate::domain::{Filter, Finding, Offer, Reason, Stop};
use crate::index::{Epoch, View};
use crate::page::{Aim, Notice, Whose};
use crate::widgets::{Halt, click, overlay};

/// How long a page at rest, with no sign of loading, may take to show results through work that we cannot see.
const PATIENCE: Duration = Duration::from_secs(4);
/// The same, for a page that has shown results and has been asked for more.
const PATIENCE_FOR_MORE: Duration = Duration::from_secs(2);
/// How long a list may stay as it is while something that may be a spinner turns.
const LONGEST_LULL: Duration = Duration::from_secs(8);
/// How often a list is paged, extended or scrolled.
const MOST_TURNS: usize = 100;

#[derive(Default)]
pub struct Harvest {
    /// Each with the box that is its alone. Empty where the page says that there are none.
    pub offers: Vec<(Offer, NodeId)>,
    pub findings: Vec<Finding>,
}

impl Harvest {
    pub fn keep(&mut self, filter: &Filter) -> Result<(), Stop> {
        let verdicts: Vec<_> =
            self.offers.iter().map(|(offer, _)| filter.admits(&offer.details)).collect::<Result<_, _>>()?;
        let mut verdicts = verdicts.into_iter();
        self.offers.retain(|_| verdicts.next() == Some(true));
        Ok(())
    }
}

/// Reads the offers that came after the epoch.
pub async fn harvest(actor: &mut Actor<'_>, epoch: Epoch, asked: &Asked) -> Result<Harvest, Stop> {
    let is_saved = actor.live.tab.network == Network::Offline;
    let mut reader =
        Reader { actor, brief: Brief { epoch, asked, page: 1, bodies: Vec::new(), model: None }, is_saved };
    let mut first = reader.whole(PATIENCE, |_| true).await?;
    if first.is_none() && reader.actor.live.tab.follow_any_window() {
        first = reader.whole(PATIENCE, |_| true).await?;
    }
    let mut reading = first.ok_or_else(|| reader.nothing())?;
    let findings = std::mem::take(&mut reading.findings);
    let is_contradicted = findings.iter().any(|finding| matches!(finding, Finding::Contradicts { .. }));
    let (mut offers, mut listed, stated) = (reading.offers.clone(), reading.listed.clone(), reading.stated_count);
    for turn in 0.. {
        let is_short = stated.is_some_and(|stated| listed.len() < stated);
        let partial = |why: &str| {
            let of = stated.map(|stated| format!(" of {stated}")).unwrap_or_default();
            Stop::new(Reason::Partial, format!("{why} after {}{of} offers", listed.len()))
        };
        reader.actor.trace.record().on_timeout = Some(partial("the deadline passed"));
        if is_contradicted {
            break;
        } else if turn == MOST_TURNS {
            return Err(partial("the list still went on"));
        }
        let is_other = |next: &Reading| next.listed != reading.listed;
        let view = reader.actor.view();
        reader.brief.model = reading.last_row.map(|row| (view.clone(), row));
        let leads_away = |more: &More| {
            view.page
                .get(more.button())
                .and_then(|node| node.attribute("href"))
                .is_some_and(|href| !href.starts_with('#'))
        };
        let patience = if is_saved { Duration::ZERO } else { PATIENCE_FOR_MORE };
        let next = match (reading.more.filter(|more| !(is_saved && leads_away(more))), reading.last_row) {
            (Some(more), _) => {
                match click(reader.actor, Aim::at(more.button())).await {
                    Err(Halt::Stop(stop)) => return Err(stop),
                    Err(Halt::Replan) => {
                        reading = reader
                            .whole(PATIENCE_FOR_MORE, |_| true)
                            .await?
                            .ok_or_else(|| partial("the list went away"))?;
                        continue;
                    }
                    Ok(()) if matches!(more, More::Tab(_)) => reader.brief.page = 1,
                    Ok(()) => reader.brief.page += usize::from(matches!(more, More::Page(_))),
                }
                let next = reader
                    .whole(patience, |next| {
                        is_other(next)
                            || next.more.is_none() && !next.offers.is_empty() && matches!(more, More::Button(_))
                    })
                    .await?;
                if next.is_none() && !is_saved {
                    return Err(partial("the list's button brought nothing more"));
                }
                next
            }
            (None, Some(last)) if is_short || reading.may_grow_by_scrolling && stated.is_none() => {
                reader.actor.reveal(last).await?;
                reader.whole(if is_short { patience } else { Duration::ZERO }, is_other).await?
            }
            _ => None,
        };
        let Some(next) = next else {
            if is_short {
                return Err(partial("the list ended"));
            }
            break;
        };
        if next.findings.iter().any(|finding| matches!(finding, Finding::Contradicts { .. })) {
            return Err(partial("the list went on with another search"));
        }
        // A list that grew holds all that was read of it, at today's prices.
        let has_grown = next.listed.len() > listed.len() && !matches!(reading.more, Some(More::Page(_) | More::Tab(_)));
        if has_grown
            && reading.listed.len() == listed.len()
            && next.offers.first().map(|(_, row)| row) == offers.first().map(|(_, row)| row)
            && next.listed.first() == listed.first()
        {
            (offers, listed) = Default::default();
        }
        unite(&mut offers, &next.offers, |a, b| a.0 == b.0);
        unite(&mut listed, &next.listed, String::eq);
        reading = next;
    }
    reader.actor.trace.record().on_timeout = None;
    Ok(Harvest { offers, findings })
}

/// Adds what is new. Equal items within one view are separate offers; across views they are the same.
fn unite<T: Clone>(all: &mut Vec<T>, next: &[T], is_same: impl Fn(&T, &T) -> bool) {
    let mut unmatched = all.clone();
    for item in next {
        match unmatched.iter().position(|known| is_same(known, item)) {
            Some(at) => drop(unmatched.swap_remove(at)),
            None => all.push(item.clone()),
        }
    }
}

struct Reader<'a, 't> {
    actor: &'a mut Actor<'t>,
    brief: Brief<'a>,
    /// Whether the page is a file, which has no server to ask for more.
    is_saved: bool,
}

impl Reader<'_, '_> {
    /// The first wanted reading of a page that has finished loading, or `None` once it has rested for `patience`.
    async fn whole(
        &mut self,
        patience: Duration,
        is_wanted: impl Fn(&Reading) -> bool,
    ) -> Result<Option<Reading>, Stop> {
        let (mut rested, mut is_at_rest, mut has_declined) = (None::<Instant>, false, false);
        let mut changed = Instant::now();
        let mut last: Option<(Arc<View>, Result<Reading, Stop>)> = None;
        loop {
            let (view, tab) = (self.actor.view(), self.actor.live.tab);
            let known = self.brief.bodies.len();
            self.brief.bodies.extend(tab.take_bodies());
            let (seen, reading) = match last.take() {
                Some((seen, reading)) if Arc::ptr_eq(&seen, &view) && known == self.brief.bodies.len() => {
                    (seen, reading)
                }
                before => {
                    let reading = Reading::of(&view, &self.brief);
                    let listed = |reading: &Result<Reading, Stop>| reading.as_ref().map(|own| own.listed.clone()).ok();
                    if before.is_none_or(|(_, before)| listed(&before) != listed(&reading)) {
                        self.actor.notify(Notice::Progress);
                        (is_at_rest, rested, changed) = (false, None, Instant::now());
                    }
                    (view.clone(), reading)
                }
            };
            self.actor.trace.record().url = Some(view.url.clone());
            let has_answer = !reading.as_ref().is_ok_and(|own| {
                own.offers.is_empty()
                    && own.none.is_none()
                    && !own.findings.iter().any(|each| matches!(each, Finding::Contradicts { .. }))
            });
            let has_offers = reading.as_ref().is_ok_and(|own| !own.offers.is_empty());
            if let Some(stop) = signals::challenge_over(&view, &tab.response()).filter(|_| has_offers) {
                return Err(stop);
            } else if !has_offers
                && let Some(stop) = signals::block(&view, &tab.response()).or_else(|| {
                    signals::site_error(&view, &tab.response()).filter(|_| !has_answer || tab.response().status >= 500)
                })
            {
                // A page that checks the browser and then moves on by itself has not finished.
                if is_at_rest || stop.reason != Reason::Challenge {
                    return Err(stop);
                }
            }
            let rows: Vec<_> = reading.iter().flat_map(|own| &own.offers).map(|&(_, row)| row).collect();
            let is_loading = match loading::sign(&view, self.brief.epoch, &rows, self.is_saved) {
                Some(Sign::Sure(node)) if has_offers => {
                    let stop = Stop::new(
                        Reason::Partial,
                        format!("the page was still loading: {}", node.element().describe()),
                    );
                    if self.is_saved && !self.actor.may_change().await? && Arc::ptr_eq(&view, &self.actor.view()) {
                        return Err(stop);
                    }
                    self.actor.trace.record().on_timeout = Some(stop);
                    true
                }
                Some(Sign::Sure(_)) => true,
                None if !loading::shows_progress(&view, self.brief.epoch, &rows) => false,
                _ => {
                    changed.elapsed() < LONGEST_LULL
                        && (self.actor.may_change().await? || !Arc::ptr_eq(&view, &self.actor.view()))
                }
            };
            let is_mixed = reading.as_ref().is_ok_and(|own| own.is_mixed);
            if is_at_rest && !is_loading {
                if let Some(status) = view.failed_request.filter(|&status| status >= 500 || has_offers && status != 404)
                {
                    let reason = if has_offers { Reason::Partial } else { Reason::SiteError };
                    return Err(Stop::new(reason, format!("a request for results was answered with {status}")));
                } else if has_answer && !is_mixed && reading.as_ref().map_or(true, &is_wanted) {
                    return reading.map(Some);
                } else if !has_answer && !has_declined && self.brief.epoch.is_left(&view) {
                    has_declined = overlay::decline_page(self.actor).await?;
                }
                if rested.get_or_insert_with(Instant::now).elapsed() >= patience {
                    let stale = Stop::new(Reason::Partial, "an earlier search's offers are still among the new ones");
                    return if is_mixed { Err(stale) } else { Ok(None) };
                }
            }
            last = Some((seen, reading));
            if is_at_rest || !has_answer || is_loading {
                self.actor.live.await_change(Actor::GLANCE).await?;
                is_at_rest = self.actor.is_at_rest().await?;
            } else {
                is_at_rest = self.actor.settle(Whose::Recent).await? && !tab.is_navigating();
            }
        }
    }

    fn nothing(&self) -> Stop {
        let news = self.actor.view().news_since(self.brief.epoch);
        Stop::new(Reason::NoOffers, format!("the page shows neither offers nor word that there are none; {news}"))
    }
}
