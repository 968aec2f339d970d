//! Gathers the texts that say what a control is for, each with its source.

use crate::control::{Draft, is_declared};
use crate::date_parts::date_selects;
use crate::{Control, Flags, Kind, Node, Reach, Source};

/// How many levels above a control its cell may reach.
const MOST_CELL_LEVELS: usize = 8;
/// How much taller than its control a cell may be, in pixels: room for a caption and a hint.
const MOST_CELL_EXTRA_HEIGHT: f32 = 90.0;
/// How many nodes before and after a cell, in document order, may hold its caption.
const NEARBY_NODES: usize = 40;
const MOST_PIXELS_BESIDE: f32 = 160.0;
const MOST_PIXELS_ABOVE: f32 = 40.0;
const MOST_PIXELS_TO_UNIT: f32 = 12.0;
/// A text longer than this is prose, not a name.
const MOST_BYTES: usize = 160;
/// A control with more texts than this is a card, named by the first few.
const MOST_TEXTS: usize = 6;

struct Surroundings<'p> {
    root: Node<'p>,
    /// Where the controls in sight are, in document order, icons aside.
    occupied: Vec<usize>,
    /// By position below the root: whether the node is part of a control or of its label.
    taken: Vec<bool>,
}

pub(crate) fn name_all(root: Node<'_>, drafts: &[Draft<'_>]) -> Vec<Control> {
    let principal = || drafts.iter().filter(|draft| !draft.is_icon() && draft.reach() != Reach::Hidden);
    let mut taken = vec![false; root.span().len()];
    for node in principal().flat_map(|draft| draft.labels.iter().chain([&draft.node])) {
        taken[node.span().start - root.order()..node.span().end - root.order()].fill(true);
    }
    let around = Surroundings { root, occupied: principal().map(|draft| draft.node.order()).collect(), taken };
    drafts.iter().map(|draft| around.name(draft)).collect()
}

impl<'p> Surroundings<'p> {
    fn name(&self, draft: &Draft<'p>) -> Control {
        let (node, reach, cell) = (draft.node, draft.reach(), self.cell(draft));
        let mut texts = Vec::new();
        let mut add = |source, text: &str| {
            if !text.trim().is_empty() && text.len() <= MOST_BYTES {
                texts.push((source, text.trim().to_owned()));
            }
        };
        for (source, text) in attributes(draft, cell) {
            add(source, text);
        }
        for label in &draft.labels {
            pieces(*label).iter().for_each(|text| add(Source::Label, text));
        }
        let is_worded = matches!(draft.kind, Kind::Button | Kind::Toggle | Kind::Stepper);
        if node.tag() == "input" && draft.kind != Kind::Toggle || node.tag() == "textarea" {
            add(if draft.kind == Kind::Button { Source::Own } else { Source::Value }, &node.facts().text);
        } else if is_worded || !date_selects(node).is_empty() {
            pieces(node).iter().for_each(|text| add(Source::Own, text));
        }
        if reach != Reach::Hidden && !is_link(node) && !draft.is_icon() {
            // The text after a checkbox with no label is its name, and not a caption that it shares.
            let is_bare = draft.kind == Kind::Toggle && draft.labels.is_empty() && node.texts().next().is_none();
            let mut captions: Vec<_> = cell.texts().filter(|&text| self.is_free(text)).take(MOST_TEXTS).collect();
            if draft.labels.is_empty() && !captions.iter().any(|text| text.facts().text.contains(char::is_alphabetic)) {
                let nearest = self.nearest_free_text(cell, is_bare);
                captions.extend(nearest.filter(|&text| draft.kind != Kind::Button || !self.names_another(text, cell)));
            }
            // A select of bare numbers may be followed by their unit: 1▾泊.
            let is_numbered = node.facts().options.first().is_some_and(|option| option.parse::<u8>().is_ok());
            let is_unit = |text: &Node<'_>| {
                text.facts().text.trim().chars().count() == 1 && text.rect().distance(node.rect()) < MOST_PIXELS_TO_UNIT
            };
            captions.extend(is_numbered.then(|| self.nearest_free_text(cell, true)).flatten().filter(is_unit));
            let source = if is_bare { Source::Label } else { Source::Caption };
            captions.iter().for_each(|text| add(source, &text.facts().text));
        }
        let steps = draft.steps.map(|(minus, plus)| (minus.id(), plus.id()));
        Control { node: node.id(), handle: draft.handle().id(), cell: cell.id(), kind: draft.kind, reach, steps, texts }
    }

    fn is_free(&self, text: Node<'_>) -> bool {
        !self.taken[text.order() - self.root.order()]
    }

    fn cell(&self, draft: &Draft<'p>) -> Node<'p> {
        let others_in = |node: Node<'_>| {
            let first = self.occupied.partition_point(|&at| at < node.order());
            self.occupied[first..]
                .iter()
                .take_while(|&&at| at < node.span().end)
                .any(|&at| !draft.node.span().contains(&at))
        };
        let most_height = draft.handle().rect().height + MOST_CELL_EXTRA_HEIGHT;
        let fits =
            |node: &Node<'_>| self.root.contains(*node) && !others_in(*node) && node.rect().height <= most_height;
        draft.node.lineage().take(MOST_CELL_LEVELS).take_while(fits).last().unwrap_or(draft.node)
    }

    /// Whether a control that follows the text is closer to it, as a field is to its caption and a shortcut is not.
    fn names_another(&self, text: Node<'p>, cell: Node<'p>) -> bool {
        let first = self.occupied.get(self.occupied.partition_point(|&at| at < text.order()));
        let other = first.filter(|&&at| at < cell.order()).and_then(|&at| cell.page().between(at..at + 1).next());
        other.is_some_and(|other| other.rect().distance(text.rect()) < cell.rect().distance(text.rect()))
    }

    /// The closest text that belongs to no control: before the cell on its row or above it, or else after it.
    fn nearest_free_text(&self, cell: Node<'p>, after: bool) -> Option<Node<'p>> {
        let (own, right_to_left) = (cell.rect(), cell.page().right_to_left);
        let start = cell.order().saturating_sub(NEARBY_NODES).max(self.root.order());
        let nearby = cell.page().between(start..(cell.span().end + NEARBY_NODES).min(self.root.span().end));
        let texts =
            nearby.filter(|&text| text.is_text() && text.is_seen() && self.is_free(text) && !cell.contains(text));
        let placed = texts.filter(|text| text.facts().text.contains(char::is_alphabetic)).filter_map(|text| {
            let rect = text.rect();
            let beside = rect.same_row(own) && rect.read_before(own, right_to_left) != after;
            let above = !after && rect.gap_x(own) < 0.0 && rect.y < own.y;
            let distance = rect.distance(own);
            (beside && distance <= MOST_PIXELS_BESIDE || above && distance <= MOST_PIXELS_ABOVE)
                .then_some((distance, text))
        });
        placed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, text)| text)
    }
}

/// Leads to another page, and has no role that says otherwise.
pub(crate) fn is_link(node: Node<'_>) -> bool {
    node.role().is_empty() && node.leads_away()
}

/// An element's texts one by one, and together: a caption may stand beside a value, or be split in two.
fn pieces(node: Node<'_>) -> Vec<String> {
    let is_told = |text: &Node<'_>| text.is_text() && (node.has(Flags::GONE) || !text.has(Flags::GONE));
    let mut pieces: Vec<_> = node.subtree().filter(is_told).take(MOST_TEXTS).map(|n| n.facts().text.clone()).collect();
    if pieces.len() > 1 {
        pieces.push(node.text());
    }
    pieces
}

fn attributes<'p>(draft: &Draft<'p>, cell: Node<'p>) -> impl Iterator<Item = (Source, &'p str)> {
    let node = draft.node;
    let wrappers = node.lineage().skip(1).take_while(move |outer| cell.contains(*outer));
    let buttons = draft.steps.into_iter().flat_map(|(minus, plus)| [minus, plus]);
    // A field may have a button within it, whose "Clear" is not said of the field.
    let is_own =
        move |part: &Node<'_>| !part.is_text() && !(node.opens_popup() && (is_declared(*part) || !part.is_seen()));
    let icons = node.subtree().skip(1).take(MOST_TEXTS).filter(is_own);
    let related = std::iter::once(node).chain(wrappers).chain(buttons).chain(icons);
    related.flat_map(move |each| {
        each.facts().attributes.iter().filter_map(move |(name, value)| {
            let source = match name.as_str() {
                "aria-label" | "aria-labelledby" | "label" => Source::Aria,
                "placeholder" | "aria-placeholder" | "data-placeholder" => Source::Placeholder,
                "title" | "alt" => Source::Title,
                "name" | "autocomplete" => Source::Name,
                "type" if each == node && value != "submit" => Source::Name,
                "id" | "class" => Source::Token,
                _ if name.starts_with("data-") && each == node => Source::Token,
                _ => return None,
            };
            Some((source, value.as_str()))
        })
    })
}
