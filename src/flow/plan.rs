//! Decides what to do next from the state of every step. It is asked again after each move, so it follows the page.

use actiondex_snapshot::{Control, Tier};

use crate::act::Act;
use crate::domain::Stop;
use crate::widgets::{State, Task};

/// Each names tasks by their position.
pub enum Move {
    /// One batch, with each task's part of it.
    Fire(Vec<(usize, Vec<Act>)>),
    Converse(usize, Control),
    Visit(usize, Control),
    /// The task's control is not in sight.
    Seek(usize),
    Refuse(usize, Stop),
    /// Every task holds, or needs nothing.
    Done,
}

/// A task without a state is none of this plan's business.
pub fn plan(tasks: &[Task<'_>], states: Vec<Option<State>>) -> Move {
    let position = |id: &String| tasks.iter().position(|task| task.step.id == *id);
    // A step comes later than those that it is after, so one pass settles what is ready.
    let mut is_done = vec![true; tasks.len()];
    let mut ready = Vec::new();
    let holds: Vec<_> = states.iter().map(|state| matches!(state, Some(State::Holds))).collect();
    for (at, (task, state)) in tasks.iter().zip(states).enumerate() {
        let is_needless = task.step.needless_after.as_ref().and_then(position).is_some_and(|other| holds[other]);
        let is_ready = task.earlier.iter().filter_map(|id| position(id)).all(|earlier| is_done[earlier]);
        match state {
            None | Some(State::Holds) => {}
            Some(State::Absent) if task.is_skippable || task.is_set_out_of_sight => {}
            Some(_) if is_needless => {}
            Some(state) => {
                is_done[at] = false;
                ready.extend(is_ready.then_some((at, state)));
            }
        }
    }

    let (mut batch, mut last) = (Vec::new(), None);
    for (at, state) in &mut ready {
        let State::Direct { acts, ends_batch } = state else { continue };
        if *ends_batch || tasks[*at].tier() != Some(Tier::High) {
            last = last.or(Some((*at, std::mem::take(acts))));
        } else {
            batch.push((*at, std::mem::take(acts)));
        }
    }
    batch.extend(last.filter(|(at, _)| batch.is_empty() || tasks[*at].tier() == Some(Tier::High)));
    if !batch.is_empty() {
        return Move::Fire(batch);
    }
    // What can be done comes first, since it may bring up what is missing.
    ready.sort_by_key(|(_, state)| !matches!(state, State::Dialogue(_) | State::Opens(_)));
    match ready.into_iter().next() {
        None => Move::Done,
        Some((at, State::Dialogue(control))) => Move::Converse(at, control),
        Some((at, State::Opens(control))) => Move::Visit(at, control),
        Some((at, State::Refused(stop))) => Move::Refuse(at, stop),
        Some((at, _)) => Move::Seek(at),
    }
}
