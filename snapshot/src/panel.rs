//! Finds the panels of a page that could be a known form, with or without a `<form>`, and how well each fits.

use std::collections::HashMap;

use crate::evidence::Claim;
use crate::fold::{fold, fold_identifier};
use crate::lexicon::{LabelId, Role};
use crate::{Control, Flags, Kind, Lexicon, Node, Reach, Source};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Panel<'p> {
    pub node: Node<'p>,
    /// The form's position in the lexicon.
    pub form: usize,
    /// The sum of the best text score of each of the form's anchors.
    pub strength: f32,
    /// The first of its anchor fields, in document order.
    pub first_field: Node<'p>,
}

struct Anchor<'p> {
    node: Node<'p>,
    label: LabelId,
    text: f32,
    submits: bool,
}

/// One field alone is as likely a site search or a newsletter box.
const LEAST_FIELDS: usize = 2;
/// A heading this far above a panel, in pixels, is not about it.
const MOST_HEADING_DISTANCE: f32 = 80.0;

pub(crate) fn panels<'p>(
    root: Node<'p>,
    controls: &[Control],
    claims: &[Vec<Claim>],
    lexicon: &Lexicon,
) -> Vec<Panel<'p>> {
    let mut all = Vec::new();
    for form in 0..lexicon.forms.len() {
        let anchors = anchors(root, form, controls, claims, lexicon);
        let is_field =
            |name: &&String| lexicon.label_id(name).is_some_and(|id| lexicon.label(id).role != Some(Role::Submit));
        let least = lexicon.forms[form].1.anchors.iter().filter(is_field).count().clamp(1, LEAST_FIELDS);
        let mut tallies = HashMap::new();
        let mut nodes: Vec<_> = anchors
            .iter()
            .filter(|each| !each.submits)
            .filter_map(|each| around(each, &anchors, least, &mut tallies))
            .collect();
        nodes.sort_by_key(|node| node.order());
        nodes.dedup();
        // A stray field finds company only in a node that holds a real panel as well.
        let innermost =
            nodes.iter().filter(|outer| !nodes.iter().any(|inner| inner != *outer && outer.contains(*inner)));
        all.extend(innermost.filter_map(|&node| {
            let inside = inside(node, &anchors);
            let penalty = if has_other_purpose(node, form, controls, lexicon) {
                lexicon.weights.position.other_purpose
            } else {
                1.0
            };
            let strength = best_by_label(inside).iter().map(|anchor| anchor.text).sum::<f32>() * penalty;
            Some(Panel { node, form, strength, first_field: inside.iter().find(|anchor| !anchor.submits)?.node })
        }));
    }
    let is_explained_better = |panel: &Panel<'_>| {
        let shares_fields =
            |other: &Panel<'_>| other.node.contains(panel.first_field) || panel.node.contains(other.first_field);
        all.iter().any(|other| other.form != panel.form && shares_fields(other) && other.strength > panel.strength)
    };
    all.iter().filter(|panel| !is_explained_better(panel)).copied().collect()
}

/// The controls in sight that claim one of a form's anchors, each with its best such claim, in document order.
fn anchors<'p>(
    root: Node<'p>,
    form: usize,
    controls: &[Control],
    claims: &[Vec<Claim>],
    lexicon: &Lexicon,
) -> Vec<Anchor<'p>> {
    let names = &lexicon.forms[form].1.anchors;
    let counts =
        |claim: &&Claim| names.contains(&lexicon.labels[claim.label].0) && claim.text >= lexicon.weights.text.anchor;
    let in_sight = controls.iter().zip(claims).filter(|(control, _)| control.reach != Reach::Hidden);
    let anchor = |(control, claims): (&Control, &Vec<Claim>)| {
        let claim = claims.iter().filter(counts).max_by(|a, b| a.text.total_cmp(&b.text))?;
        let submits = lexicon.label(claim.label).role == Some(Role::Submit);
        let node = root.page().get(control.node).filter(|&node| submits || !crate::caption::is_link(node))?;
        Some(Anchor { node, label: claim.label, text: claim.text, submits })
    };
    in_sight.filter_map(anchor).collect()
}

fn inside<'a, 'p>(node: Node<'_>, anchors: &'a [Anchor<'p>]) -> &'a [Anchor<'p>] {
    let position = |order| anchors.partition_point(|anchor| anchor.node.order() < order);
    &anchors[position(node.span().start)..position(node.span().end)]
}

fn best_by_label<'a, 'p>(anchors: &'a [Anchor<'p>]) -> Vec<&'a Anchor<'p>> {
    let mut best: Vec<_> = anchors.iter().collect();
    best.sort_by(|a, b| a.label.cmp(&b.label).then(b.text.total_cmp(&a.text)));
    best.dedup_by_key(|anchor| anchor.label);
    best
}

/// The lowest node around a field that holds a whole form or, failing that, all the fields that there are.
/// `tallies` keeps, for each node, its number of different fields and where its last button is.
fn around<'p>(
    field: &Anchor<'p>,
    anchors: &[Anchor<'p>],
    least: usize,
    tallies: &mut HashMap<usize, (usize, Option<usize>)>,
) -> Option<Node<'p>> {
    let (mut fullest, mut most, mut counted) = (None, least - 1, 0);
    for node in field.node.lineage() {
        let inside = inside(node, anchors);
        if std::mem::replace(&mut counted, inside.len()) == inside.len() && node.tag() != "form" {
            continue;
        }
        let (fields, last_button) = *tallies.entry(node.order()).or_insert_with(|| {
            let fields = best_by_label(inside).iter().filter(|anchor| !anchor.submits).count();
            (fields, inside.iter().rfind(|anchor| anchor.submits).map(|anchor| anchor.node.order()))
        });
        let is_sent = last_button > Some(field.node.order());
        if fields >= least && (is_sent || node.tag() == "form") {
            return Some(node);
        } else if fields > most {
            (fullest, most) = (Some(node), fields);
        }
        // A form with a button of its own shares its fields with no other.
        if node.tag() == "form" && is_sent {
            break;
        }
    }
    fullest
}

/// Whether the panel's heading, its name or its last button says that it is, say, a flight status form.
fn has_other_purpose(panel: Node<'_>, form: usize, controls: &[Control], lexicon: &Lexicon) -> bool {
    let is_title = |node: &Node<'_>| node.is_heading() && node.is_seen();
    // A heading with a field after it is that field's.
    let is_field = |node: &Node<'_>| node.has(Flags::EDITABLE) && node.is_seen();
    let before = panel.page().between(0..panel.order()).rev().take_while(|node| !is_field(node)).find(is_title);
    let above = before.filter(|heading| heading.rect().distance(panel.rect()) <= MOST_HEADING_DISTANCE);
    let within = |control: &&Control| panel.page().get(control.node).is_some_and(|node| panel.contains(node));
    let own: Vec<_> = controls.iter().filter(within).filter(|control| control.reach != Reach::Hidden).collect();
    let first = own.first().and_then(|control| panel.page().get(control.cell));
    let opening = panel.texts().next().filter(|text| first.is_some_and(|cell| text.order() < cell.order()));
    let titles = panel.subtree().find(is_title).or(above).into_iter().chain(opening).map(|node| fold(&node.text()));
    let names = ["id", "name", "aria-label"].into_iter().filter_map(|name| panel.attribute(name)).map(fold_identifier);
    let button =
        own.iter().rfind(|control| control.kind == Kind::Button).into_iter().flat_map(|control| &control.texts);
    let on_button = button.filter(|(source, _)| *source == Source::Own).map(|(_, text)| fold(text));
    let mut texts = titles.chain(names).chain(on_button);
    texts.any(|text| lexicon.form_negatives.all(&text).any(|hit| hit.meanings.contains(&form)))
}
