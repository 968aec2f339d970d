//! Carries out the plan's moves until every field has been read back, and then sends the form.

use std::sync::Arc;

use actiondex_snapshot::{Candidate, Choice, Control, Focus, Reach, Tier};

use super::plan::{Move, plan};
use super::purchase::check_harmless;
use super::seek::{Found, Seeker};
use super::witness::witness;
use crate::act::{Act, Actor, Missed};
use crate::domain::{Action, Reason, Stop};
use crate::index::{Epoch, View};
use crate::page::{Miss, Notice};
use crate::widgets::{self, Halt, Scene, Task, overlay, popup};

/// How often one step is tried.
const MOST_ATTEMPTS: u32 = 4;
/// How many moves a form may take, for each of its steps.
const MOST_MOVES_PER_STEP: usize = 6;
/// How deep popups may open from popups.
const MOST_DEPTH: usize = 2;

/// Returns the moment before the form was sent and the page then, unless it needed no sending.
pub async fn fill_and_send(actor: &mut Actor<'_>, tasks: &mut [Task<'_>]) -> Result<Option<(Epoch, Arc<View>)>, Stop> {
    let (mut seeker, mut button) = (Seeker::default(), None);
    for _ in 0..MOST_MOVES_PER_STEP * tasks.len() {
        if seeker.switch_tab(actor, tasks).await? {
            continue;
        }
        let view = actor.view();
        let scene = Scene::whole(&view);
        // Once its fields show values in place of words, a form may no longer be known for one.
        button = tasks.last().and_then(|last| scene.index.choose(&last.step.label).clear().cloned()).or(button);
        let states = tasks
            .iter_mut()
            .map(|task| (task.step.action != Action::Submit).then(|| widgets::inspect(task, &scene)))
            .collect();
        if let Some(last) = tasks.last_mut() {
            last.contest(&scene, scene.index.choose(&last.step.label));
        }
        if widgets::hear_close_calls(tasks, actor.trace).await {
            continue;
        }
        witness(actor, tasks, None);
        let next = match plan(tasks, states) {
            // What is new after the submit can only be told on a page that was seen whole before it.
            Move::Done if actor.live.is_narrowed() => {
                actor.live.widen().await?;
                continue;
            }
            Move::Done
                if tasks
                    .last()
                    .is_some_and(|last| last.is_skippable && scene.index.likely(&last.step.label).next().is_none()) =>
            {
                return Ok(None);
            }
            Move::Done => match send(actor, tasks, &scene, button.as_ref()).await {
                Ok(Ok(epoch)) => return Ok(Some((epoch, view.clone()))),
                Ok(Err(next)) => next,
                Err(Halt::Replan) => continue,
                Err(Halt::Stop(stop)) => return Err(stop),
            },
            other => other,
        };
        let moved = match next {
            Move::Seek(at) => match seeker.seek(actor, tasks, at).await? {
                Found::Opener(opener) => visit(actor, tasks, &opener, 1, false).await,
                Found::Change => Ok(()),
            },
            other => carry_out(actor, tasks, other, 0).await,
        };
        if let Err(Halt::Stop(stop)) = moved {
            return Err(stop);
        }
    }
    Err(Stop::new(Reason::NotKept, "the form keeps changing under its fields"))
}

fn begin(actor: &Actor<'_>, task: &Task<'_>, depth: usize) -> Result<(), Stop> {
    actor.trace.begin(&task.step.id);
    // In a popup, the first attempt was to open it.
    if task.attempts > 0 && (depth == 0 || task.is_set) {
        actor.trace.note("its value did not hold, and is set again");
    }
    if task.attempts < MOST_ATTEMPTS {
        return Ok(());
    }
    let (control, value) = task.report().map(|report| (report.control, report.value)).unwrap_or_default();
    Err(Stop::new(Reason::NotKept, format!("{control} shows {value:?} after {MOST_ATTEMPTS} tries to set it")))
}

async fn carry_out(actor: &mut Actor<'_>, tasks: &mut [Task<'_>], next: Move, depth: usize) -> Result<(), Halt> {
    match next {
        Move::Fire(parts) => {
            parts.iter().rev().try_for_each(|&(at, _)| begin(actor, &tasks[at], depth))?;
            let acts: Vec<_> = parts.iter().flat_map(|(_, acts)| acts).cloned().collect();
            let missed = actor.fire(&acts).await?;
            let mut start = 0;
            for (at, own) in &parts {
                if missed.is_none_or(|missed| missed.begun > start) {
                    tasks[*at].attempt();
                    tasks[*at].is_set |= depth > 0;
                    tasks[*at].is_set_out_of_sight |= depth > 0;
                }
                start += own.len();
            }
            clear_the_way(actor, &acts, missed).await
        }
        Move::Converse(at, control) => {
            begin(actor, &tasks[at], depth)?;
            tasks[at].attempt();
            widgets::converse(actor, tasks, at, &control).await
        }
        Move::Visit(at, opener) => {
            begin(actor, &tasks[at], depth)?;
            tasks[at].attempt();
            tasks[at].is_set = false;
            let is_retry = depth == 0 && tasks[at].is_set_out_of_sight;
            Box::pin(visit(actor, tasks, &opener, depth + 1, is_retry)).await
        }
        Move::Refuse(at, stop) => {
            actor.trace.begin(&tasks[at].step.id);
            Err(stop.into())
        }
        Move::Seek(_) | Move::Done => Ok(()),
    }
}

async fn clear_the_way(actor: &mut Actor<'_>, acts: &[Act], missed: Option<Missed>) -> Result<(), Halt> {
    if let Some(Missed { begun, miss: Miss::Covered { .. } | Miss::Lost }) = missed
        && let Some(&Act::Click(aim)) = acts.get(begun)
    {
        overlay::clear(actor, aim).await?;
    }
    Ok(())
}

/// Sets what a popup holds. Closing it may discard that, so it is read again unless its opener shows a change.
async fn visit(
    actor: &mut Actor<'_>,
    tasks: &mut [Task<'_>],
    opener: &Control,
    depth: usize,
    is_retry: bool,
) -> Result<(), Halt> {
    let before = widgets::shown(&actor.view(), opener);
    for round in 0..MOST_ATTEMPTS {
        let has_changed = set_within(actor, tasks, opener, depth, is_retry || round > 0).await?;
        let view = actor.view();
        if !has_changed || view.seen(opener.handle).is_none() || widgets::shown(&view, opener) != before {
            return Ok(());
        }
    }
    Err(Stop::new(
        Reason::NotKept,
        format!("the popup of {} forgets what is set in it", actor.view().describe(opener.node)),
    )
    .into())
}

/// Opens a popup, sets whatever it holds, and closes it. Returns whether we closed it on a change.
async fn set_within(
    actor: &mut Actor<'_>,
    tasks: &mut [Task<'_>],
    opener: &Control,
    depth: usize,
    is_retry: bool,
) -> Result<bool, Halt> {
    let Some(mut id) = popup::open(actor, opener).await? else { return Ok(false) };
    let (mut view, mut has_changed) = (actor.view(), false);
    for _ in 0..MOST_MOVES_PER_STEP * tasks.len() {
        let before = std::mem::replace(&mut view, actor.view());
        let Some(node) = popup::followed(&view, &before, id).and_then(|own| view.seen(own)) else { return Ok(false) };
        id = node.id();
        let index = view.score(node, Focus::Popup);
        let scene = Scene { view: &view, index: &index, popup: Some(node) };
        let states = tasks.iter_mut().map(|task| widgets::inspect_in_popup(task, &scene)).collect();
        if widgets::hear_close_calls(tasks, actor.trace).await {
            continue;
        }
        witness(actor, tasks, Some(id));
        match plan(tasks, states) {
            Move::Done | Move::Seek(_) => break,
            Move::Visit(..) if depth == MOST_DEPTH => break,
            next => carry_out(actor, tasks, next, depth).await?,
        }
        has_changed = true;
    }
    popup::close(actor, id, opener, is_retry).await?;
    Ok(has_changed && !popup::is_open(&actor.view(), id))
}

/// Sends the form in a batch of its own, or says what must happen first.
async fn send(
    actor: &mut Actor<'_>,
    tasks: &mut [Task<'_>],
    scene: &Scene<'_>,
    earlier: Option<&Candidate>,
) -> Result<Result<Epoch, Move>, Halt> {
    let at = tasks.len() - 1;
    let task = &mut tasks[at];
    begin(actor, task, 0)?;
    let is_usable = |own: &&Candidate| {
        scene.index.controls.iter().any(|each| each.node == own.control.node && each.reach == Reach::Usable)
    };
    let kept = earlier.filter(is_usable).filter(|_| scene.index.panel.is_none() && task.form.is_some());
    let button = match scene.index.choose(&task.step.label) {
        Choice::None if let Some(kept) = kept => kept,
        Choice::None => return Ok(Err(Move::Seek(at))),
        Choice::Clear(best) if best.tier == Tier::High || !task.is_near_payment => best,
        Choice::Clear(best) => {
            let message = format!(
                "{} is not clearly {}, and a wrong button here could pay",
                scene.view.describe(best.control.node),
                task.step.label
            );
            return Err(Stop::new(Reason::Ambiguous, message).into());
        }
        contested if let Some(ruled) = task.close_call.decide(scene, contested) => ruled?,
        // A search can be tried, since its results show whether it was the right button.
        Choice::Contested(best, _) if !task.step.confirmed_by.is_empty() => {
            task.is_doubtful = true;
            best
        }
        contested => {
            return Ok(Err(task
                .accept(scene, contested)
                .err()
                .and_then(|state| state.refusal())
                .map_or(Move::Seek(at), |stop| Move::Refuse(at, stop))));
        }
    };
    task.note(scene, button);
    witness(actor, std::slice::from_ref(task), None);
    scene.view.page.get(button.control.handle).map_or(Ok(()), |node| check_harmless(scene.view, node))?;
    let (epoch, acts) = (actor.live.epoch(), [Act::click(button.control.handle)]);
    actor.live.tab.follow_windows_of(actor.live.home_of(button.control.handle).map(|(world, _)| world));
    actor.live.tab.forget_traffic();
    let form = actor.live.set_form(None);
    actor.notify(Notice::Submit);
    actor.trace.record().forms_sent += 1;
    let missed = actor.fire(&acts).await?;
    if missed.is_some_and(|missed| missed.begun == 0 || matches!(missed.miss, Miss::Covered { .. }))
        && !epoch.is_left(&actor.view())
    {
        actor.live.set_form(form);
        actor.notify(Notice::Unsent);
        actor.trace.record().forms_sent -= 1;
        clear_the_way(actor, &acts, missed).await?;
        return Err(Halt::Replan);
    }
    task.attempt();
    Ok(Ok(epoch))
}
