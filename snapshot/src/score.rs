//! Puts text, position and interactability together, and gives each control its label.

use crate::caption::is_link;
use crate::control::{has_words, is_declared};
use crate::evidence::{Claim, claims};
use crate::lexicon::{LabelId, Role};
use crate::panel::{Panel, panels};
use crate::{
    Candidate, Control, Doubt, Evidence, Flags, Index, Kind, Lexicon, Node, Reach, Source, Term, Tier, controls,
};

/// What the caller is looking for.
#[derive(Clone, Copy, Debug)]
pub enum Focus<'a> {
    /// Whatever forms the page has.
    Any,
    /// One form of the lexicon. Panels that are another form count for nothing.
    Form(&'a str),
    /// The root is a popup that a known control opened, so all in it is in the right place.
    Popup,
}

/// How far below the `fallback` threshold a doubted candidate is held.
const HELD_BELOW: f32 = 0.01;

/// Scores every control in and below a node.
pub fn score(root: Node<'_>, lexicon: &Lexicon, focus: Focus<'_>) -> Index {
    let controls = controls(root, lexicon);
    let claims = claims(root.page(), &controls, lexicon);
    let mut panels = if let Focus::Popup = focus { Vec::new() } else { panels(root, &controls, &claims, lexicon) };
    if let Focus::Form(name) = focus {
        panels.retain(|panel| lexicon.forms[panel.form].0 == name);
    }
    panels.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let scorer = Scorer { lexicon, focus, panels };
    let mut index =
        Index { tiers: lexicon.weights.tiers, panel: scorer.panels.first().map(|p| p.node.id()), ..Index::default() };
    let cells: Vec<_> = controls
        .iter()
        .filter(|each| matches!(each.kind, Kind::Text | Kind::Select))
        .filter_map(|each| root.page().get(each.cell))
        .collect();
    let mut shared = Vec::new();
    for (control, mut claims) in controls.iter().zip(claims) {
        let Some(node) = root.page().get(control.node) else { continue };
        // The icon in a field's box is part of that field, unless it sends the form.
        if !claims.is_empty()
            && control.kind == Kind::Button
            && !has_words(node)
            && cells.iter().any(|cell| cell.contains(node))
        {
            claims.retain(|claim| lexicon.label(claim.label).role == Some(Role::Submit));
        }
        let scored: Vec<_> =
            claims.into_iter().map(|claim| (claim.label, scorer.candidate(control, node, claim))).collect();
        for (label, candidate) in &scored {
            let mut stronger = scored.iter().filter(|(_, rival)| rival.confidence > candidate.confidence);
            if stronger.clone().all(|(other, _)| scorer.may_share(*other, (*label, candidate))) {
                let name = lexicon.labels[*label].0.clone();
                if stronger.any(|(other, _)| lexicon.label(*other).shape.is_some()) {
                    shared.push((name, candidate.clone()));
                } else {
                    index.labels.entry(name).or_default().push(candidate.clone());
                }
            }
        }
    }
    // A field is both ends of a range only where the other end has no field of its own.
    for (name, candidate) in shared {
        let candidates = index.labels.entry(name).or_default();
        if !candidates.iter().any(|own| own.tier == Tier::High) {
            candidates.push(candidate);
        }
    }
    settle_ties(&mut index, lexicon);
    if let Some((label, candidate)) = scorer.lone_button(root, &controls, &index) {
        index.labels.entry(label).or_default().push(candidate);
    }
    for candidates in index.labels.values_mut() {
        candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        merge_choices(candidates, root);
        merge_icons(candidates, root);
    }
    Index { controls, ..index }
}

/// "Departure" may be a place or a date. It is the one that has no other field.
fn settle_ties(index: &mut Index, lexicon: &Lexicon) {
    let usable = |label: &str| -> Vec<_> {
        index.likely(label).filter(|each| each.control.reach == Reach::Usable).map(|each| each.control.node).collect()
    };
    let shaped: Vec<_> = index
        .labels
        .keys()
        .filter_map(|label| Some((label.clone(), lexicon.shape_of(label)?, usable(label))))
        .collect();
    for (label, shape, own) in shaped.iter().filter(|(.., own)| own.len() > 1) {
        let is_needed = |node| shaped.iter().any(|(_, other, theirs)| other != shape && *theirs == [node]);
        if own.iter().any(|&node| !is_needed(node)) {
            index.labels.entry(label.clone()).or_default().retain(|each| !is_needed(each.control.node));
        }
    }
}

/// The buttons of one group of choices are one candidate for the group's label.
fn merge_choices(candidates: &mut Vec<Candidate>, root: Node<'_>) {
    let mut groups = Vec::new();
    candidates.retain(|candidate| {
        let source = candidate.evidence.source;
        let is_choice =
            source == Source::Options || source == Source::Caption && candidate.control.kind == Kind::Toggle;
        let own = root.page().get(candidate.control.cell).filter(|_| is_choice).and_then(Node::parent).map(Node::id);
        let is_first = own.is_none_or(|own| !groups.contains(&own));
        groups.extend(own);
        is_first
    });
}

/// The icon in a button's box is part of that button.
fn merge_icons(candidates: &mut Vec<Candidate>, root: Node<'_>) {
    let node = |id| root.page().get(id);
    let cells: Vec<_> =
        candidates.iter().filter_map(|each| Some((each.control.node, node(each.control.cell)?))).collect();
    candidates.retain(|Candidate { control, .. }| {
        let icon = node(control.node).filter(|&own| control.kind == Kind::Button && !has_words(own));
        !icon.is_some_and(|icon| {
            cells.iter().any(|&(owner, cell)| owner != control.node && cell.contains(icon) && cell.id() != control.cell)
        })
    });
}

fn sends_form(node: Node<'_>) -> bool {
    node.attribute("type").map_or(node.tag() == "button", |kind| kind == "submit")
}

struct Scorer<'a, 'p> {
    lexicon: &'a Lexicon,
    focus: Focus<'a>,
    /// Strongest first.
    panels: Vec<Panel<'p>>,
}

impl Scorer<'_, '_> {
    fn candidate(&self, control: &Control, node: Node<'_>, claim: Claim) -> Candidate {
        let weights = &self.lexicon.weights;
        let handle = node.page().get(control.handle).unwrap_or(node);
        let (position, is_placed) =
            if claim.evidence.source == Source::Pin { (1.0, true) } else { self.position(handle, claim.label) };
        let interactability = match control.reach {
            Reach::Hidden => 0.0,
            Reach::Disabled => weights.interactability.disabled,
            Reach::Usable if is_link(node) => weights.interactability.link,
            Reach::Usable if control.kind == Kind::Button && !is_declared(node) && node.role().is_empty() => {
                weights.interactability.plain_element
            }
            Reach::Usable => 1.0,
        };
        let sum = weights.parts.text * claim.text
            + weights.parts.position * position
            + weights.parts.interactability * interactability;
        let doubt =
            if claim.tokens_only { Some(Doubt::TokensOnly) } else { (!is_placed).then_some(Doubt::OutsidePanel) };
        // Scaled, not cut off, so that doubted candidates keep their order.
        let confidence = if doubt.is_some() { sum * (weights.tiers.fallback - HELD_BELOW) } else { sum };
        let (tier, text, evidence) = (weights.tiers.of(confidence), claim.text, claim.evidence);
        Candidate { control: control.clone(), confidence, tier, text, position, interactability, evidence, doubt }
    }

    /// Where no button says that it sends the best panel, the one button after its fields that is nothing else.
    fn lone_button(&self, root: Node<'_>, controls: &[Control], index: &Index) -> Option<(String, Candidate)> {
        let (lexicon, panel) = (self.lexicon, self.panels.first()?);
        let mut anchors = lexicon.forms[panel.form].1.anchors.iter().filter_map(|name| lexicon.label_id(name));
        let label = anchors.find(|&id| lexicon.label(id).role == Some(Role::Submit))?;
        let name = &lexicon.labels[label].0;
        if index.likely(name).any(|each| each.control.reach != Reach::Hidden) {
            return None;
        }
        let fields = lexicon.forms[panel.form].1.anchors.iter().flat_map(|name| index.likely(name));
        let end = fields.filter_map(|each| root.page().get(each.control.node)).map(Node::order).max()?;
        let mut buttons = controls
            .iter()
            .filter(|each| each.kind == Kind::Button && each.reach != Reach::Hidden)
            .filter_map(|control| {
                let node = root.page().get(control.node)?;
                let is_near = node.order() > end
                    && panel.node.rect().distance(node.rect()) <= lexicon.weights.position.beside_pixels;
                let is_labelled = || {
                    let form = &lexicon.forms[panel.form].1;
                    form.anchors
                        .iter()
                        .chain(&form.extras)
                        .flat_map(|name| index.likely(name))
                        .any(|each| each.control.node == control.node)
                };
                let opens = || node.opens_popup() || lexicon.reads(Term::MoreOptions, node);
                let is_floating =
                    || node.lineage().any(|outer| outer.has(Flags::FLOATING) && !outer.contains(panel.node));
                (is_near
                    && has_words(node)
                    && !is_link(node)
                    && !is_labelled()
                    && !opens()
                    && !is_floating()
                    && !node.text().contains(char::is_numeric))
                .then_some((control, node))
            });
        let (control, node) = buttons.next().filter(|_| buttons.next().is_none())?;
        let evidence = Evidence { source: Source::Structure, phrase: "the only button".into() };
        let claim =
            Claim { label, text: *lexicon.weights.sources.get(&Source::Structure)?, evidence, tokens_only: false };
        Some((name.clone(), self.candidate(control, node, claim)))
    }

    /// The position part, and whether the place is one where the label may be acted on.
    fn position(&self, node: Node<'_>, label: LabelId) -> (f32, bool) {
        let (weights, name) = (self.lexicon.weights.position, &self.lexicon.labels[label].0);
        let belongs_to = |form: usize| {
            let form = &self.lexicon.forms[form].1;
            form.anchors.contains(name) || form.extras.contains(name)
        };
        if let Focus::Popup = self.focus {
            return (1.0, true);
        } else if !(0..self.lexicon.forms.len()).any(belongs_to) {
            return (weights.without_form, true);
        }
        let suitable = || self.panels.iter().filter(|panel| belongs_to(panel.form));
        let holding = self.panels.iter().find(|panel| panel.node.contains(node));
        let is_teaser = is_link(node) && self.lexicon.label(label).shape.is_some();
        let own_form = node.lineage().find(|outer| outer.tag() == "form");
        let beside = |panel: &&Panel<'_>| {
            let is_sent_apart = |form: Node<'_>| !form.contains(panel.node) && form.subtree().any(sends_form);
            node.is_seen()
                && !is_teaser
                && panel.node.rect().distance(node.rect()) <= weights.beside_pixels
                && !own_form.is_some_and(is_sent_apart)
        };
        let (Some(best), Some(panel)) = (suitable().next(), holding.or_else(|| suitable().find(beside))) else {
            return (0.0, false);
        };
        let fit = if belongs_to(panel.form) { (panel.strength / best.strength).powi(2) } else { 0.0 };
        let nearness = if holding.is_some() { 1.0 } else { weights.beside_panel };
        let submits = self.lexicon.label(label).role == Some(Role::Submit);
        let order = if submits && node.order() < panel.first_field.order() { weights.out_of_order } else { 1.0 };
        (fit * nearness * order, fit >= weights.rival)
    }

    /// One control takes one label, unless the lexicon says that it can hold both.
    fn may_share(&self, winner: LabelId, (loser, weak): (LabelId, &Candidate)) -> bool {
        let allows = |a: LabelId, b: LabelId| {
            let (label, other) = (self.lexicon.label(a), &self.lexicon.labels[b].0);
            label.shares.contains(other) || label.options.contains(other)
        };
        let is_worded = !matches!(weak.evidence.source, Source::Name | Source::Token | Source::Structure);
        is_worded && (allows(winner, loser) || allows(loser, winner))
    }
}
