//! Picks an offer, reads the total, and pays if told to.

use std::time::Duration;

use actiondex_snapshot::{Choice, Node, Term, Tier, fold};

use super::Ledger;
use super::seek::PATIENCE_FOR_FORM;
use crate::act::{Act, Actor};
use crate::domain::{Answer, Confirmed, Money, Offer, Query, Reason, Step, Stop, Value};
use crate::index::{Epoch, View};
use crate::page::{Aim, Whose};
use crate::results::{self, Asked, Harvest};
use crate::widgets::{Scene, Task, click, may_pay, overlay, popup};

/// How long a page at rest may take to say that a payment went through.
const PATIENCE_FOR_RECEIPT: Duration = Duration::from_secs(10);

/// Refuses a button whose words say that it takes the money.
pub fn check_harmless(view: &View, button: Node<'_>) -> Result<(), Stop> {
    if may_pay(view, button) {
        Err(Stop::new(Reason::Ambiguous, format!("{} may pay, which this step must not", button.describe())))
    } else {
        Ok(())
    }
}

/// A list that was read, and what it was read for.
pub struct List<'a> {
    pub found: &'a Harvest,
    pub epoch: Epoch,
    pub asked: &'a Asked,
}

/// Presses the button of the offer that the step names. Returns that offer, and the moment before.
pub async fn select(actor: &mut Actor<'_>, list: List<'_>, step: &Step, query: &Query) -> Result<(Offer, Epoch), Stop> {
    let wanted = if let Some(Value::Text(wanted)) = query.value_of(step) { wanted } else { String::new() };
    let plain = |text: &str| fold(text).replace(' ', "").trim_start_matches('0').to_owned();
    let is_it = |offer: &Offer| {
        let names = offer.details.number.iter().chain(offer.details.times.first());
        plain(&wanted) == "cheapest" || names.into_iter().any(|name| plain(name) == plain(&wanted))
    };
    let fitting = || list.found.offers.iter().map(|(offer, _)| offer).filter(|offer| is_it(offer));
    let Some(offer) = fitting().min_by_key(|offer| offer.price.amount) else {
        return Err(Stop::new(
            Reason::NotOffered,
            format!("no offer is {wanted:?}; give cheapest, a flight number or a departure time as HH:MM"),
        ));
    };
    let differs = |other: &Offer| {
        if plain(&wanted) == "cheapest" {
            (other.price.currency, other.basis) != (offer.price.currency, offer.basis)
        } else {
            other.details.text != offer.details.text
        }
    };
    if fitting().any(differs) {
        return Err(Stop::new(Reason::Ambiguous, format!("several offers could be {wanted:?}; give a flight number")));
    }

    let changed = || Stop::new(Reason::NotKept, "the offer changed before it could be picked");
    let cell = list.found.turn_to(actor, list.epoch, list.asked, offer).await?;
    let (view, epoch) = (actor.view(), actor.live.epoch());
    let cell = view.seen(cell).ok_or_else(changed)?;
    let within = || cell.lineage().take_while(|&outer| offer.details.text.contains(&results::valid_text(outer)));
    let only_button = |outer: Node<'_>| {
        let mut buttons = outer.subtree().filter(|node| node.is_seen() && node.is_clickable());
        buttons.next().filter(|first| buttons.all(|other| first.contains(other))).map(Node::id)
    };
    let worded = within().find_map(|outer| popup::button(outer, Term::Book, &view.lexicon)).map(Node::id);
    let button = worded.or_else(|| within().find_map(only_button)).and_then(|id| view.page.get(id));
    let button = button
        .ok_or_else(|| Stop::new(Reason::NotFound, format!("the offer has no button: {:?}", offer.details.text)))?;
    check_harmless(&view, button)?;
    click(actor, Aim { witness: Some(cell.id()), ..Aim::at(button.id()) }).await.map_err(|halt| halt.or(changed()))?;
    Ok((offer.clone(), epoch))
}

/// Whether the page that follows a pick lists offers again, as against showing the control for the next step.
pub async fn lists_again(actor: &mut Actor<'_>, epoch: Epoch, next_label: &str) -> Result<bool, Stop> {
    let is_list = |view: &View| {
        let has_moved_on = view.index().likely(next_label).any(|each| view.seen(each.control.handle).is_some());
        if has_moved_on { Some(false) } else { results::has_list(view, epoch).then_some(true) }
    };
    Ok(actor.until(PATIENCE_FOR_FORM, is_list).await?.unwrap_or(false))
}

pub struct Order<'a> {
    pub asked: &'a Asked,
    /// The offers that were picked.
    pub chosen: &'a [Offer],
    /// What the page must show for unsure steps.
    pub needed: &'a [(String, String)],
    /// Unset, nothing is paid.
    pub limit: Option<Money>,
    pub ledger: Ledger,
    pub task: Task<'a>,
}

/// Reads the total on the page that has the pay button, and presses that once if the total is within the limit.
pub async fn check_out(actor: &mut Actor<'_>, epoch: Epoch, mut order: Order<'_>) -> Result<Answer, Stop> {
    actor.hurry = false;
    let label = &order.task.step.label;
    let has_button =
        |view: &View| view.index().likely(label).any(|each| view.seen(each.control.handle).is_some()).then_some(());
    if actor.until(PATIENCE_FOR_FORM, has_button).await?.is_none() {
        return Err(Stop::new(
            Reason::NotFound,
            format!("the page has no control for {label}; {}", actor.view().news_since(epoch)),
        ));
    }
    actor.settle(Whose::Recent).await?;
    if let Some(button) = actor.view().index().choose(label).clear().filter(|_| order.limit.is_some()) {
        overlay::clear(actor, Aim::at(button.control.handle)).await?;
    }
    let view = actor.view();
    actor.trace.record().url = Some(view.url.clone());
    let button = view.index().likely(label).find_map(|each| Some((each, view.seen(each.control.handle)?)));
    let (candidate, node) = button.ok_or_else(|| Stop::new(Reason::NotKept, "the pay button went away"))?;
    order.task.note(&Scene::whole(&view), candidate);
    actor.trace.record().steps.extend(order.task.report());
    let bill = results::bill(&view, node, order.asked, order.chosen)?;
    let (total, confirmed) = (bill.offer.price, Confirmed::check(bill.findings, order.needed)?);
    let Some(limit) = order.limit else { return Ok(Answer::Offers(vec![bill.offer], confirmed)) };

    if total.currency != limit.currency || total.amount > limit.amount {
        return Err(Stop::new(
            Reason::OverLimit,
            format!("nothing was paid: the total is {total}, and the limit is {limit}"),
        ));
    } else if !matches!(view.index().choose(label), Choice::Clear(best) if best.tier == Tier::High && best.control.node == candidate.control.node)
    {
        return Err(Stop::new(
            Reason::Ambiguous,
            format!("nothing was paid: {} is disabled, or not clearly the button that pays", node.describe()),
        ));
    }
    order.ledger.record(total)?;
    let unknown = |why: &str| {
        Stop::new(
            Reason::PaymentUnknown,
            format!("{total} may have been paid: {why}; ask the site, and do not pay again"),
        )
    };
    actor.trace.record().on_timeout = Some(unknown("the deadline passed"));
    let before = actor.live.epoch();
    let pay = async {
        // The guard lets the click through only while the total says what it said.
        actor.fire(&[Act::Click(Aim { witness: Some(bill.total), ..Aim::at(node.id()) })]).await?;
        actor
            .until(PATIENCE_FOR_RECEIPT, |view| results::notice(view, Term::Booked, |text| before.precedes(text)))
            .await
    };
    match pay.await {
        Ok(Some(receipt)) => Ok(Answer::Paid { offer: Box::new(bill.offer), confirmed, receipt }),
        Ok(None) => Err(unknown(&actor.view().news_since(before))),
        Err(error) => Err(unknown(&error.to_string())),
    }
}
