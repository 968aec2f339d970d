//! Walks a flow's DAG over the live index. It knows steps, labels and values, and nothing of what they are for.
//!
//! A flow is a row of stages. Each fills some fields, in whatever order the page allows, and ends in one step that
//! turns the page or reads it.

mod fill;
mod guess;
mod ledger;
mod plan;
mod purchase;
mod seek;
mod witness;

use actiondex_snapshot::{Node, Tier, fold, has_word};
use url::Url;

use crate::act::Actor;
use crate::config::Settings;
use crate::domain::{Action, Answer, Confirmed, Query, Reason, Status, Step, Stop, Value};
use crate::index::{Epoch, View};
use crate::jev::Hearing;
use crate::page::Whose;
use crate::results::{Asked, Harvest, harvest, site_error, turned_away};
use crate::widgets::Task;
pub use ledger::Ledger;
use purchase::List;

/// Carries out every step that applies. With `unsent`, the tab is past the first form, and the page must show those
/// parameters besides all that are not defaults.
pub async fn run(
    actor: &mut Actor<'_>,
    site: &Url,
    query: &Query,
    settings: &Settings,
    unsent: Option<&[String]>,
    hearing: Option<&Hearing<'_>>,
) -> Result<Answer, Stop> {
    let steps: Vec<_> = query.flow.steps.iter().filter(|step| query.applies(step)).collect();
    let mut asked = Asked::of(query, settings);
    let (mut epoch, mut found, mut needed) = (Epoch::BEGINNING, Harvest::default(), Vec::new());
    let (mut answer, mut chosen) = (None, Vec::new());
    actor.trace.record().steps.clear();
    for (number, stage) in steps.split_inclusive(|step| step.action.ends_stage()).enumerate() {
        let last = stage[stage.len() - 1];
        actor.trace.begin(&last.id);
        match last.action {
            // Nothing was read back, so the page must show all that was asked.
            Action::Submit if let Some(unsent) = unsent.filter(|_| number == 0) => {
                let given = stage.iter().filter_map(|step| {
                    step.param
                        .clone()
                        .filter(|name| !query.is_default(name) || unsent.contains(name))
                        .zip(Some(step.id.clone()))
                });
                needed.extend(given);
                asked.date_order = actor.view().locale.date_order;
            }
            Action::Submit => {
                let mut tasks: Vec<_> = stage.iter().flat_map(|step| Task::all(step, query)).collect();
                tasks.iter_mut().for_each(|task| task.form = task.form.filter(|_| number == 0));
                tasks.iter_mut().for_each(|task| task.put_before(hearing));
                let sent = fill::fill_and_send(actor, &mut tasks).await;
                actor.trace.record().steps.extend(tasks.iter().filter_map(Task::report));
                // What went wrong on a field that was only a guess is beside the point.
                let unfound = |stop: Stop| {
                    let own = tasks.iter().find(|task| task.step.id == actor.trace.step());
                    own.and_then(|task| task.before_guess.clone())
                        .filter(|_| stop.reason.status() == Status::NeedsReview)
                        .unwrap_or(stop)
                };
                if let Some((moment, view)) = sent.map_err(unfound)? {
                    (epoch, asked.form_page) = (moment, view.page.root().map(Node::text).unwrap_or_default());
                }
                let is_found =
                    |id: &String| tasks.iter().any(|task| task.step.id == *id && task.tier() == Some(Tier::High));
                let is_needless =
                    |task: &Task<'_>| task.attempts == 0 && task.step.needless_after.as_ref().is_some_and(is_found);
                let unsure = tasks.iter().filter(|task| task.is_unsure() && !is_needless(task));
                needed.extend(
                    unsure.flat_map(|task| task.witnesses().into_iter().map(|param| (param, task.step.id.clone()))),
                );
                let shown = tasks.iter().find_map(|task| task.date_order);
                asked.date_order = asked.date_order.or(shown).or(actor.view().locale.date_order);
            }
            Action::ReadOffers => {
                found = harvest(actor, epoch, &asked).await?;
                match found.answer(&std::mem::take(&mut needed), &settings.filter)? {
                    none @ Answer::NoResults(_) => return Ok(none),
                    offers => (answer, chosen) = (Some(offers), Vec::new()),
                }
            }
            Action::SelectOffer if chosen.is_empty() => {
                let (offer, moment) =
                    purchase::select(actor, List { found: &found, epoch, asked: &asked }, last, query).await?;
                (chosen, epoch) = (vec![offer], moment);
            }
            Action::SelectOffer => {
                let next = steps.iter().skip_while(|step| step.id != last.id).nth(1).map_or("", |step| &step.label);
                if purchase::lists_again(actor, epoch, next).await? {
                    let back = asked.way_back();
                    let mut found = harvest(actor, epoch, &back).await?;
                    found.answer(&[], &settings.filter)?;
                    let (offer, moment) =
                        purchase::select(actor, List { found: &found, epoch, asked: &back }, last, query).await?;
                    chosen.push(offer);
                    epoch = moment;
                } else if !Task::new(last, query).is_skippable {
                    return Err(Stop::new(Reason::NotOffered, "the site has no list for the way back to pick from"));
                }
            }
            Action::Pay => {
                let ledger = Ledger::new(&settings.home, site, query);
                let order = purchase::Order {
                    asked: &asked,
                    chosen: &chosen,
                    needed: &needed,
                    limit: settings.pay_up_to,
                    ledger,
                    task: Task::new(last, query),
                };
                return purchase::check_out(actor, epoch, order).await;
            }
            _ => {
                expect(actor, epoch, last, query).await?;
                needed.clear();
            }
        }
    }
    if answer.is_none() {
        actor.settle(Whose::Recent).await?;
        let (view, response) = (actor.view(), actor.live.tab.response());
        site_error(&view, &response).and_then(|_| turned_away(&view, &response)).map_or(Ok(()), Err)?;
    }
    let confirmed = Confirmed::check(Vec::new(), &needed)?;
    Ok(answer.unwrap_or(Answer::Offers(Vec::new(), confirmed)))
}

/// Waits for the control or the text that shows that a form did its work.
async fn expect(actor: &mut Actor<'_>, epoch: Epoch, step: &Step, query: &Query) -> Result<(), Stop> {
    let text = if let Some(Value::Text(text)) = query.value_of(step) { Some(text) } else { None };
    let is_there = |view: &View| match &text {
        Some(text) => view
            .page
            .root()?
            .lines()
            .iter()
            .find(|line| {
                line.parts.iter().any(|&(_, node)| epoch.precedes(node)) && has_word(&fold(&line.text), &fold(text))
            })
            .map(drop),
        None => view
            .index()
            .likely(&step.label)
            .find(|each| view.seen(each.control.handle).is_some_and(|node| epoch.precedes(node)))
            .map(drop),
    };
    if actor.until(seek::PATIENCE_FOR_FORM, is_there).await?.is_some() {
        return Ok(());
    }
    let (view, response) = (actor.view(), actor.live.tab.response());
    let missing = format!(
        "the page does not show {}; {}",
        text.as_ref().map_or(step.label.clone(), |text| format!("{text:?}")),
        view.news_since(epoch)
    );
    Err(turned_away(&view, &response).unwrap_or(Stop::new(Reason::Unconfirmed, missing)))
}
