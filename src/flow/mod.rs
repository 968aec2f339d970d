//! Walks a flow's DAG over the live index. It knows steps, labels and values, and nothing of what they are for.

mod fill;
mod plan;
mod seek;

use crate::act::Actor;
use crate::domain::money::Currency;
use crate::domain::{Action, Answer, Confirmed, Query, Stop};
use crate::page::Whose;
use crate::results::{Asked, harvest};
use crate::widgets::Task;

/// Fills the form, sends it, and reads the answer.
pub async fn run(actor: &mut Actor<'_>, query: &Query, currency: Option<Currency>) -> Result<Answer, Stop> {
    let steps = || query.flow.steps.iter().filter(|step| query.applies(step));
    let mut tasks: Vec<_> =
        steps().filter(|step| step.action != Action::ReadOffers).map(|step| Task::new(step, query)).collect();
    let sent = fill::fill_and_send(actor, &mut tasks).await;
    actor.trace.record().steps = tasks.iter().filter_map(Task::report).collect();
    let epoch = sent?;

    let unsure = tasks.iter().filter(|task| task.is_unsure());
    let needed: Vec<_> = unsure
        .flat_map(|task| task.step.witnesses().iter().map(|param| (param.clone(), task.step.id.clone())))
        .collect();
    let Some(read) = steps().find(|step| step.action == Action::ReadOffers) else {
        actor.settle(Whose::Recent).await?;
        return Ok(Answer::Offers(Vec::new(), Confirmed::check(Vec::new(), &needed)?));
    };
    actor.trace.begin(&read.id);
    let date_order = tasks.iter().find_map(|task| task.date_order).or(actor.view().locale.date_order);
    let found = harvest(actor, epoch, &Asked { date_order, currency, ..Asked::of(query) }).await?;
    let confirmed = Confirmed::check(found.findings, &needed)?;
    Ok(Answer::new(found.offers, confirmed))
}
