//! What all fields have in common: what they show, and how they are clicked.

use actiondex_snapshot::{Control, Flags, Kind, Line, Node, date_boxes, fold, remoteness};

use super::{Halt, overlay};
use crate::act::{Act, Actor, Missed};
use crate::index::View;
use crate::page::{Aim, Miss};

/// What a person reads as a control's value. A widget that empties its input draws the value beside it.
pub fn shown(view: &View, control: &Control) -> String {
    let (Some(node), Some(cell)) = (view.page.get(control.node), view.page.get(control.cell)) else {
        return String::new();
    };
    let is_native = matches!(node.tag(), "input" | "select" | "textarea");
    let steps = control.steps.and_then(|(minus, plus)| view.page.get(minus).zip(view.page.get(plus)));
    // A number with no element of its own shares one with its caption.
    if let Some(number) = steps.and_then(|(minus, plus)| node.texts().min_by_key(|&text| remoteness(text, minus, plus)))
    {
        return number.text();
    } else if let boxes @ [_, ..] = &date_boxes(node)[..] {
        return boxes.iter().map(|part| &*part.facts().text).collect::<Vec<_>>().join("/");
    } else if control.kind == Kind::Toggle || !is_native {
        let own = view.page.get(control.handle).map(Node::text).filter(|text| !text.is_empty());
        return own.unwrap_or_else(|| cell.text());
    } else if !node.facts().text.is_empty() {
        return node.facts().text.clone();
    }
    let drawn = view.page.get(control.handle).unwrap_or(node).rect();
    // A long value pushes the input onto a line of its own, within their box.
    let is_boxed = |text: Node<'_>| {
        node.parent().is_some_and(|outer| {
            outer != cell && cell.contains(outer) && outer.contains(text) && outer.tag() != "label"
        }) && !text.lineage().take(3).any(|outer| outer.tag() == "label" || outer.has(Flags::FLOATING))
    };
    let beside = cell.texts().filter(|&text| text.rect().same_row(drawn) || is_boxed(text));
    Line::join(beside).into_iter().map(|line| line.text).collect::<Vec<_>>().join(" ")
}

/// A click on a field, which may land on a placeholder or a value that is drawn over it.
pub fn aim_at(control: &Control) -> Aim {
    Aim { around: Some(control.cell), ..Aim::at(control.handle) }
}

pub fn is_editable(view: &View, control: &Control) -> bool {
    view.page.get(control.node).is_some_and(|node| node.has(Flags::EDITABLE))
}

/// Clicks, after clearing away whatever covers the target. A press that changes the page at once has done its work.
pub async fn click(actor: &mut Actor<'_>, aim: Aim) -> Result<(), Halt> {
    let mut missed = actor.fire(&[Act::Click(aim)]).await?;
    if let Some(Missed { begun: 0, miss: Miss::Covered { .. } }) = missed {
        overlay::clear(actor, aim).await?;
        missed = actor.fire(&[Act::Click(aim)]).await?;
    }
    if missed.is_some_and(|missed| missed.begun == 0) { Err(Halt::Replan) } else { Ok(()) }
}

/// Sends keys and text, all of which must arrive.
pub async fn enter(actor: &mut Actor<'_>, acts: impl IntoIterator<Item = Act>) -> Result<(), Halt> {
    let acts: Vec<_> = acts.into_iter().collect();
    if actor.fire(&acts).await?.is_some_and(|missed| missed.begun < acts.len()) { Err(Halt::Replan) } else { Ok(()) }
}

/// Whether a button's words say that it takes the money, which only the step that pays may have it do.
pub fn may_pay(view: &View, button: Node<'_>) -> bool {
    let names = ["aria-label", "aria-labelledby", "title", "alt"];
    let mut spoken = button.subtree().flat_map(|part| names.map(|name| part.attribute(name))).flatten();
    let says = |text: &str| view.lexicon.labels_in(&fold(text)).iter().any(|(label, _)| *label == "confirm_payment");
    says(&format!("{} {}", button.text(), button.facts().text)) || spoken.any(says)
}
