//! Tells the witness which page each step was decided on.

use actiondex_snapshot::{NodeId, Tier};

use crate::act::Actor;
use crate::index::Sighting;
use crate::widgets::Task;

/// After the tasks have looked for their controls: on the whole page, or in a popup.
pub fn witness(actor: &Actor<'_>, tasks: &[Task<'_>], popup: Option<NodeId>) {
    let view = actor.view();
    let scene = popup.and_then(|popup| view.page.get(popup));
    for task in tasks {
        let step = &task.step.id;
        actor.trace.approach(step);
        let Some((control, tier)) = task.control().zip(task.tier()) else { continue };
        let is_in_popup = scene.zip(view.page.get(control.node)).is_some_and(|(scene, own)| scene.contains(own));
        if popup.is_none() || is_in_popup {
            let is_notable = tier < Tier::High || task.is_doubtful || actor.trace.is_slow(step);
            let is_settled = task.attempts > 0 && popup.is_none();
            actor
                .live
                .witness
                .note(actor.live.tab, Sighting { step, found: (control.node, tier), popup, is_settled, is_notable });
        }
    }
}
