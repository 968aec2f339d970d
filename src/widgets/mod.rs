//! One file per kind of control. Each reads a control, says what it lacks, and drives it by behaviour alone: what
//! appeared after a click, what a cell says. Nothing here knows a site, a library or the order of steps.

mod calendar;
mod choice;
mod close_call;
mod date;
mod date_parts;
mod date_pattern;
mod field;
mod fit;
mod numbers;
pub mod overlay;
mod party;
mod place;
pub mod popup;
mod suggestion;
mod task;
mod text;

pub use choice::{is_chosen, is_on};
pub use close_call::hear_close_calls;
pub use field::{aim_at, click, is_editable, may_pay, shown};
pub use numbers::{count_before, counts_beside, numbers};
pub use task::{Halt, Scene, State, Task};

use actiondex_snapshot::Control;

use crate::act::Actor;
use crate::domain::{Action, Value};

/// Reads a task's control, and says what is left to do.
pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>) -> State {
    let state = match (task.step.action, task.value.clone()) {
        (Action::Tick, _) => choice::inspect_switches(task, scene, true),
        (Action::Untick, _) => choice::inspect_switches(task, scene, false),
        (Action::Empty, _) => date::inspect_empty(task, scene),
        (_, Some(Value::Text(text))) => text::inspect(task, scene, &text),
        (_, Some(Value::Place(place))) => place::inspect(task, scene, &place),
        (_, Some(Value::Date(day))) => date::inspect(task, scene, day),
        (_, Some(Value::Count(count))) => party::inspect(task, scene, count),
        (_, Some(Value::Choice(option))) => choice::inspect(task, scene, &option),
        (_, None | Some(Value::Counts(_))) => {
            task.locate(scene).map(|control| State::direct([crate::act::Act::click(control.handle)], true))
        }
    };
    state.unwrap_or_else(|other| other)
}

/// As [`inspect`], within a popup. A task that it has nothing for has no state.
pub fn inspect_in_popup(task: &mut Task<'_>, scene: &Scene<'_>) -> Option<State> {
    let is_setting = task.step.action.is_setting();
    let state =
        is_setting.then(|| inspect(task, scene)).filter(|state| !matches!(state, State::Absent | State::Hidden))?;
    if let State::Holds = state {
        (task.is_set, task.is_set_out_of_sight) = (true, true);
    }
    Some(state)
}

/// Sets a control that takes several turns with the page. `at` is the task's position among all of them.
pub async fn converse(actor: &mut Actor<'_>, tasks: &mut [Task<'_>], at: usize, control: &Control) -> Result<(), Halt> {
    match tasks[at].value.clone() {
        Some(Value::Place(place)) => place::drive(actor, &mut tasks[at], control, &place).await,
        Some(Value::Date(day)) => date::drive(actor, tasks, at, control, day).await,
        _ => Ok(()),
    }
}
