//! The last resort for a place or a date whose field says nothing that we know: its position among the others.

use actiondex_snapshot::{Candidate, Control, Evidence, Flags, Kind, Node, Reach, Source, Tier, has_words};

use crate::domain::Action;
use crate::index::View;
use crate::widgets::Task;

/// A search form asks for its places and dates in the order of its steps. So a step takes the field that no other has,
/// and that stands where the step does among those whose fields are known.
pub fn by_position(view: &View, tasks: &[Task<'_>], at: usize) -> Option<Candidate> {
    let (index, weights) = (view.index(), &view.lexicon.weights);
    let panel = view.page.get(index.panel?)?;
    let is_in_row = |&own: &usize| matches!(tasks[own].step.action, Action::Place | Action::Date);
    let row: Vec<_> = (0..tasks.len()).filter(is_in_row).collect();
    let (before, after) = row.split_at(row.iter().position(|&own| own == at)?);
    let order_of = |&own: &usize| Some(view.page.get(tasks[own].control()?.node)?.order());
    let (start, end) = (before.iter().rev().find_map(order_of), after.iter().find_map(order_of));
    let nth = before.iter().rev().take_while(|own| order_of(own).is_none()).count();
    let unknown = nth + after.iter().take_while(|own| order_of(own).is_none()).count();

    let is_taken = |control: &Control| {
        let own = tasks.iter().map(|task| &task.step.label);
        let labels = own.flat_map(|label| view.lexicon.options_of(label).iter().chain([label]));
        let known = labels.flat_map(|label| index.likely(label)).map(|each| &each.control);
        known.chain(tasks.iter().filter_map(Task::control)).any(|own| own.cell == control.cell)
    };
    let is_free_field = |control: &&Control| {
        let is_field = |node: Node<'_>| {
            let is_between = start.is_none_or(|own| own < node.order()) && end.is_none_or(|own| node.order() < own);
            is_between
                && (control.kind != Kind::Button || has_words(node) && !node.leads_away())
                && panel.rect().distance(node.rect()) <= weights.position.beside_pixels
                && form_of(node) == form_of(panel)
                && !node.lineage().skip(1).any(|outer| outer.has(Flags::FLOATING) && !outer.contains(panel))
        };
        matches!(control.kind, Kind::Text | Kind::Select | Kind::Button)
            && control.reach == Reach::Usable
            && view.page.get(control.node).is_some_and(is_field)
            && !is_taken(control)
    };
    let fields: Vec<_> = index.controls.iter().filter(is_free_field).collect();
    let first = match (start, end) {
        (None, Some(_)) => fields.len().checked_sub(unknown)?,
        (Some(_), None) => 0,
        (Some(_), Some(_)) if fields.len() == unknown => 0,
        _ => return None,
    };
    Some(Candidate {
        control: (*fields.get(first + nth)?).clone(),
        confidence: weights.tiers.fallback,
        tier: Tier::Fallback,
        text: 0.0,
        position: 1.0,
        interactability: 1.0,
        evidence: Evidence { source: Source::Structure, phrase: "its place among the fields".into() },
        doubt: None,
    })
}

fn form_of(node: Node<'_>) -> Option<Node<'_>> {
    node.lineage().find(|outer| outer.tag() == "form")
}
