//! How much each part of a page matters to someone who has come to fill in its form.

use std::collections::HashMap;

use actiondex_snapshot::{Control, Flags, Kind, Node, NodeId, Reach, Rect, Term};

use crate::index::View;

/// How far from the form's known controls, in pixels, its other buttons and texts may be.
const FORM_REACH: f32 = 40.0;
/// A longer text in a form, in characters, is neither a value nor a choice.
const LONGEST_FORM_TEXT: usize = 24;
const MOST_FORM_CONTROLS: usize = 30;

/// From the first to be listed to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// In a dialog, an open popup or an alert.
    Layer,
    /// Of the form that the index knows.
    Form,
    /// Of any other form.
    Field,
    Content,
    /// Navigation, header and footer.
    Margin,
}

pub struct Relevance<'v> {
    /// Of the region that each node is in, by its position in the page.
    regions: Vec<Rank>,
    /// Each control's likeliest label, and whether it is that label's best control.
    labels: HashMap<NodeId, (bool, f32, &'v str)>,
    /// Around the panel's places, dates and names. The panel itself may hold a whole list of results.
    form: Option<Rect>,
    /// Whether the panel has so few controls that they are all the form's.
    is_compact: bool,
}

pub fn is_dialog(node: Node<'_>) -> bool {
    node.tag() == "dialog" || matches!(node.role(), "dialog" | "alertdialog") || node.affirms("aria-modal")
}

impl<'v> Relevance<'v> {
    /// What has floated into sight after the look `loaded` is a popup. So are the `covers`.
    pub fn new(view: &'v View, loaded: u32, covers: &[NodeId]) -> Relevance<'v> {
        let (index, regions) = (view.index(), regions(view, loaded, covers));
        let (mut labels, mut boxes) = (HashMap::new(), Vec::new());
        for label in index.labels.keys() {
            let is_anchor = view.lexicon.shape_of(label).is_some() || label.starts_with("fill_");
            for (at, each) in index.likely(label).filter(|each| each.control.reach != Reach::Hidden).enumerate() {
                let own = (at == 0, each.confidence, label.as_str());
                let held = labels.entry(each.control.node).or_insert(own);
                *held = if own > *held { own } else { *held };
                let cell = view
                    .page
                    .get(each.control.cell)
                    .filter(|cell| at == 0 && is_anchor && regions[cell.order()] == Rank::Form);
                boxes.extend(cell.map(Node::rect));
            }
        }
        let is_in_panel =
            |control: &&Control| view.seen(control.handle).is_some_and(|own| regions[own.order()] == Rank::Form);
        let is_compact = index.controls.iter().filter(is_in_panel).count() <= MOST_FORM_CONTROLS;
        Relevance { regions, labels, is_compact, form: boxes.into_iter().reduce(around) }
    }

    pub fn label_of(&self, control: &Control) -> Option<&'v str> {
        self.labels.get(&control.node).map(|&(.., label)| label)
    }

    fn is_at_form(&self, node: Node<'_>) -> bool {
        self.form.is_some_and(|form| form.distance(node.rect()) <= FORM_REACH)
    }

    fn is_beside_form(&self, node: Node<'_>) -> bool {
        self.form.is_some_and(|form| form.distance(node.rect()) <= 2.0 * FORM_REACH)
    }

    pub fn of_control(&self, control: &Control, handle: Node<'_>, is_named: bool) -> Rank {
        let (label, is_button) = (self.labels.get(&control.node), control.kind == Kind::Button);
        match self.regions[handle.order()] {
            Rank::Layer => Rank::Layer,
            _ if label.is_some() && self.is_at_form(handle) => Rank::Form,
            // A lone field elsewhere may have the words of another form's.
            region
                if label.is_some_and(|&(is_best, _, name)| {
                    is_best
                        && (region == Rank::Form
                            || self.form.is_none()
                            || name.starts_with("open_")
                            || self.is_beside_form(handle))
                }) =>
            {
                Rank::Form
            }
            Rank::Form | Rank::Field if is_button && (handle.leads_away() || !is_named) => Rank::Content,
            Rank::Form if is_button && !self.is_at_form(handle) && !self.is_compact => Rank::Content,
            Rank::Content | Rank::Margin if !is_button && control.kind != Kind::Toggle => Rank::Field,
            other => other,
        }
    }

    /// A form may show a value, or the chosen one of its options, as plain text.
    pub fn of_text(&self, first: Node<'_>, text: &str) -> Rank {
        match self.regions[first.order()] {
            Rank::Layer => Rank::Layer,
            _ if self.is_at_form(first) && text.chars().count() <= LONGEST_FORM_TEXT => Rank::Form,
            Rank::Form | Rank::Field => Rank::Content,
            other => other,
        }
    }
}

fn around(a: Rect, b: Rect) -> Rect {
    let (x, y) = (a.x.min(b.x), a.y.min(b.y));
    Rect { x, y, width: a.right().max(b.right()) - x, height: a.bottom().max(b.bottom()) - y }
}

fn regions(view: &View, loaded: u32, covers: &[NodeId]) -> Vec<Rank> {
    let panel = view.index().panel.and_then(|panel| view.page.get(panel));
    let mut ranks: Vec<Rank> = Vec::with_capacity(view.page.entries().len());
    for node in view.page.nodes() {
        let outer = node.parent().map_or(Rank::Content, |parent| ranks[parent.order()]);
        let asks_consent = || {
            !node.lineage().skip(1).any(|each| each.has(Flags::FLOATING))
                && !panel.is_some_and(|panel| node.contains(panel))
                && view.lexicon.mentions(Term::Consent, &node.text())
        };
        let is_layer = || {
            is_dialog(node)
                || node.role() == "alert"
                || covers.contains(&node.id())
                || node.has(Flags::FLOATING) && node.is_seen() && (node.is_newer_than(loaded) || asks_consent())
        };
        let is_margin = matches!(node.tag(), "nav" | "header" | "footer")
            || matches!(node.role(), "navigation" | "banner" | "contentinfo");
        ranks.push(match outer {
            _ if panel == Some(node) && outer != Rank::Layer => Rank::Form,
            _ if outer == Rank::Layer || is_layer() => Rank::Layer,
            Rank::Content | Rank::Margin if node.tag() == "form" => Rank::Field,
            Rank::Content if is_margin => Rank::Margin,
            _ => outer,
        });
    }
    ranks
}
