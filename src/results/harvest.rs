//! Follows a list to its end.

use std::time::Duration;

use actiondex_snapshot::{Node, NodeId};

use super::Asked;
use super::more::{More, earlier_page};
use super::reader::Reader;
use super::reading::Reading;
use crate::act::Actor;
use crate::domain::{Answer, Confirmed, Filter, Finding, Offer, Reason, Stop};
use crate::index::Epoch;
use crate::page::Aim;
use crate::widgets::{Halt, click};

/// How long a page at rest, with no sign of loading, may take to show results through work that we cannot see.
const PATIENCE: Duration = Duration::from_secs(4);
/// The same, for a page that has shown results and has been asked for more.
const PATIENCE_FOR_MORE: Duration = Duration::from_secs(2);
/// How often a list is paged, extended or scrolled.
const MOST_TURNS: usize = 100;

#[derive(Default)]
pub struct Harvest {
    /// Each with the box that is its alone. Empty where the page says that there are none.
    pub offers: Vec<(Offer, NodeId)>,
    findings: Vec<Finding>,
    /// The number of the list's page that is showing.
    page: usize,
}

impl Harvest {
    /// Runs the query check, and keeps the offers that pass the filter. `needed` is what unsure steps need to be shown.
    pub fn answer(&mut self, needed: &[(String, String)], filter: &Filter) -> Result<Answer, Stop> {
        let confirmed = Confirmed::check(std::mem::take(&mut self.findings), needed)?;
        let verdicts: Vec<_> =
            self.offers.iter().map(|(offer, _)| filter.admits(&offer.details)).collect::<Result<_, _>>()?;
        let mut verdicts = verdicts.into_iter();
        self.offers.retain(|_| verdicts.next() == Some(true));
        let offers: Vec<_> = self.offers.iter().map(|(offer, _)| offer.clone()).collect();
        Ok(if offers.is_empty() { Answer::NoResults(confirmed) } else { Answer::Offers(offers, confirmed) })
    }

    /// Whether the list is past its first page.
    pub fn is_turned(&self) -> bool {
        self.page > 1
    }

    /// The box of one of the offers, after turning the list back to the page that has it.
    pub async fn turn_to(
        &self,
        actor: &mut Actor<'_>,
        epoch: Epoch,
        asked: &Asked,
        offer: &Offer,
    ) -> Result<NodeId, Stop> {
        let mut reader = Reader::new(actor, epoch, asked);
        let lost =
            || Stop::new(Reason::NotKept, format!("the list no longer shows the offer {:?}", offer.details.text));
        reader.brief.page = self.page;
        let mut reading = Reading::of(&reader.actor.view(), &reader.brief)?;
        loop {
            if let Some(&(_, cell)) = reading.offers.iter().find(|(own, _)| own == offer) {
                return Ok(cell);
            }
            let view = reader.actor.view();
            let last = reading.last_row.and_then(|row| view.page.get(row)).ok_or_else(lost)?;
            let back = earlier_page(&view, last, reader.brief.page).ok_or_else(lost)?;
            click(reader.actor, Aim::at(back)).await.map_err(|halt| halt.or(lost()))?;
            (reader.brief.page, reader.brief.model) = (reader.brief.page - 1, Some((view.clone(), last.id())));
            reading = reader.whole(PATIENCE_FOR_MORE, |next| next.listed != reading.listed).await?.ok_or_else(lost)?;
        }
    }
}

/// Reads the offers that came after the epoch.
pub async fn harvest(actor: &mut Actor<'_>, epoch: Epoch, asked: &Asked) -> Result<Harvest, Stop> {
    let mut reader = Reader::new(actor, epoch, asked);
    let is_saved = reader.is_saved();
    let mut first = reader.whole(PATIENCE, |_| true).await?;
    if first.is_none() && reader.actor.live.tab.follow_any_window() {
        first = reader.whole(PATIENCE, |_| true).await?;
    }
    let mut reading = first.ok_or_else(|| reader.nothing())?;
    let landing = reader.actor.live.tab.is_addressable().then(|| reader.actor.view().url.clone());
    reader.actor.trace.record().landing = landing;
    let is_contradicted = reading.is_contradicted();
    let findings = std::mem::take(&mut reading.findings);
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
        let leads_away = |more: &More| view.page.get(more.button()).is_some_and(Node::leads_away);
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
        if next.is_contradicted() {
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
    Ok(Harvest { offers, findings, page: reader.brief.page })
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
