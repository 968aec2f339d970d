//! Plain text fields, and native selects that are set by an option's text.

use actiondex_snapshot::{Control, Kind, fold, plain_digits};

use super::field::{aim_at, is_editable};
use super::{Scene, State, Task};
use crate::act::Act;

pub fn inspect(task: &mut Task<'_>, scene: &Scene<'_>, wanted: &str) -> Result<State, State> {
    let control = task.locate(scene)?;
    let node = scene.node(&control)?;
    if control.kind == Kind::Select {
        let option = node.facts().options.iter().find(|option| fold(option) == fold(wanted));
        return Ok(select(scene, &control, option, wanted));
    }
    let value = if node.tag() == "input" || node.tag() == "textarea" { node.facts().text.clone() } else { node.text() };
    // A password is read back by its length alone.
    let is_masked = node.attribute("type") == Some("password");
    Ok(
        if is_masked && task.attempts > 0 && value.chars().count() == wanted.encode_utf16().count()
            || !is_masked && value == plain_digits(wanted.into())
        {
            State::Holds
        } else if is_editable(scene.view, &control) {
            type_into(&control, wanted)
        } else {
            State::not_offered(format!("{} takes no typing", node.describe()))
        },
    )
}

pub fn type_into(control: &Control, text: &str) -> State {
    State::direct([Act::Click(aim_at(control))].into_iter().chain(Act::overwrite(control.node, text)), false)
}

/// The state of a native select, given the option that stands for what is wanted.
pub fn select(scene: &Scene<'_>, control: &Control, option: Option<&String>, wanted: &str) -> State {
    match (option, scene.view.page.get(control.node)) {
        (Some(option), Some(node)) if *option == node.facts().text => State::Holds,
        (Some(option), Some(node)) => {
            let position = node.facts().options.iter().position(|each| each == option).unwrap_or_default();
            State::direct([Act::Assign(control.node, position.to_string())], false)
        }
        // A select that is drawn by a script may hold only the option that is chosen.
        _ if control.handle != control.node => State::Opens(control.clone()),
        _ => State::not_offered(format!("{} has no option for {wanted}", scene.view.describe(control.node))),
    }
}
