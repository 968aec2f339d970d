//! Finds the controls of a page: native ones, ARIA widgets, and plain elements that act as controls.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::date_parts::{date_boxes, date_selects};
use crate::{Flags, Lexicon, Node, NodeId, Term, caption, stepper};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Shows text in a box, whether or not it can be typed in.
    Text,
    /// A native `<select>`.
    Select,
    /// Is on or off: a checkbox, radio button, tab or option.
    Toggle,
    /// Anything else that takes a click.
    Button,
    /// A number between a minus and a plus.
    Stepper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Usable,
    Disabled,
    Hidden,
}

/// Where a text about a control was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// No text, but the user's own selector.
    Pin,
    Aria,
    Label,
    /// The text on a button or toggle.
    Own,
    Placeholder,
    /// The nearest free text.
    Caption,
    Title,
    /// The choices that it offers, or the one that it shows.
    Options,
    Value,
    /// The `name` and `autocomplete` attributes.
    Name,
    /// No text, but its place: the second of two place fields, or the submit button of a form.
    Structure,
    /// Its id and classes.
    Token,
}

/// An input, its label and its icon are one control.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Control {
    pub node: NodeId,
    /// What to click: the node, or the label that is drawn in its place.
    pub handle: NodeId,
    /// The box around it that holds no other control.
    pub cell: NodeId,
    pub kind: Kind,
    pub reach: Reach,
    /// A stepper's minus and plus.
    pub steps: Option<(NodeId, NodeId)>,
    pub texts: Vec<(Source, String)>,
}

impl Control {
    /// An element that is taken for a button by its words alone.
    pub fn button(node: Node<'_>) -> Control {
        let id = node.id();
        Control {
            node: id,
            handle: id,
            cell: id,
            kind: Kind::Button,
            reach: Reach::Usable,
            steps: None,
            texts: Vec::new(),
        }
    }
}

/// A control while its page is at hand.
pub(crate) struct Draft<'p> {
    pub node: Node<'p>,
    pub kind: Kind,
    pub labels: Vec<Node<'p>>,
    pub steps: Option<(Node<'p>, Node<'p>)>,
}

/// An element smaller than this, in pixels, is a stand-in for something drawn elsewhere.
const LEAST_SIZE: f32 = 2.0;

/// How far above a hidden field the box that is drawn in its place may be, and how tall in pixels.
const WRAPPER_LEVELS: usize = 4;
const TALLEST_WRAPPER: f32 = 90.0;

/// The controls in and below a node, in document order.
pub fn controls(root: Node<'_>, lexicon: &Lexicon) -> Vec<Control> {
    let mut labels = HashMap::<NodeId, Vec<Node<'_>>>::new();
    for node in root.subtree() {
        if let Some(target) = node.facts().labelled {
            labels.entry(target).or_default().push(node);
        }
    }
    let mut drafts: Vec<Draft<'_>> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut wrappers = Vec::new();
    for node in root.subtree() {
        let Some(kind) = kind_of(node) else { continue };
        while open.pop_if(|outer| !drafts[*outer].node.contains(node)).is_some() {}
        let is_segment = || {
            open.last().is_some_and(|&outer| is_segmented(drafts[outer].node))
                || kind == Kind::Select && drafts.last().is_some_and(|last| date_selects(last.node).contains(&node))
        };
        if matches!(kind, Kind::Text | Kind::Select) && is_segment() {
            continue;
        } else if is_field(node) {
            wrappers.extend(open.iter().filter(|_| is_drawn(node) && !node.has(Flags::GONE) || kind == Kind::Toggle));
        } else if node.lineage().any(|each| each.facts().labelled.is_some()) && node.role().is_empty() {
            continue;
        } else if let Some(&outer) = open.last() {
            let whole = drafts[outer].node;
            // A list that is closed may show its value as an option.
            let is_value = || whole.opens_popup() && node.role() == "option" && !whole.affirms("aria-expanded");
            let is_part = is_declared(whole) || is_value() || !is_declared(node) && whole.text() == node.text();
            if is_part {
                continue;
            } else if has_words(node) && !(whole.opens_popup() && lexicon.reads(Term::Close, node)) {
                wrappers.push(outer);
            }
        }
        open.push(drafts.len());
        let labelled = std::iter::once(node).chain(date_selects(node)).chain(date_boxes(node));
        drafts.push(Draft {
            node,
            kind,
            labels: labelled.filter_map(|each| labels.remove(&each.id())).flatten().collect(),
            steps: None,
        });
    }
    wrappers.sort_unstable();
    let kept = drafts.into_iter().enumerate().filter(|(at, _)| wrappers.binary_search(at).is_err());
    let drafts = stepper::gather(root, kept.map(|(_, draft)| draft).collect(), lexicon);
    caption::name_all(root, &drafts)
}

impl<'p> Draft<'p> {
    pub fn handle(&self) -> Node<'p> {
        let is_in_sight = |node: &Node<'_>| node.is_seen() && is_drawn(*node);
        // A click on a label's link would follow the link.
        let label = self
            .labels
            .iter()
            .copied()
            .find(|label| is_in_sight(label) && !label.subtree().any(|part| part.tag() == "a"));
        if self.kind == Kind::Toggle && label.is_some() || is_in_sight(&self.node) {
            return label.filter(|_| self.kind == Kind::Toggle).unwrap_or(self.node);
        }
        // A native control that is transparent, or hidden altogether, is styled through what is around it.
        let is_snug = |outer: &Node<'_>| {
            outer.rect().height <= TALLEST_WRAPPER
                && outer
                    .subtree()
                    .skip(1)
                    .find(|&part| {
                        part != self.node
                            && !part.has(Flags::GONE)
                            && (part.is_seen() || part.tag() != "select")
                            && (is_field(part)
                                || is_declared(part) && has_words(part) && part.role() != "option"
                                || part.role() == "combobox" && !part.contains(self.node))
                    })
                    .is_none()
        };
        let mut wrappers =
            self.node.lineage().skip(1).take(WRAPPER_LEVELS).take_while(|outer| is_field(self.node) && is_snug(outer));
        let wrapper = wrappers.find(is_in_sight);
        match self.kind {
            Kind::Toggle => {
                wrapper.filter(|_| is_drawn(self.node) || wrapper.is_some_and(|outer| outer.has(Flags::POINTER)))
            }
            _ => wrapper.filter(|_| {
                !self.node.has(Flags::GONE) && (self.node.rect().right() > 0.0 || self.node.role() == "combobox")
            }),
        }
        .unwrap_or(self.node)
    }

    pub fn reach(&self) -> Reach {
        let handle = self.handle();
        if !handle.is_seen() || !is_drawn(handle) {
            Reach::Hidden
        } else if self.node.has(Flags::DISABLED) {
            Reach::Disabled
        } else {
            Reach::Usable
        }
    }

    /// A button with no words of its own: an icon beside a field, which does not end the field's cell.
    pub fn is_icon(&self) -> bool {
        self.kind == Kind::Button && !has_words(self.node)
    }
}

fn kind_of(node: Node<'_>) -> Option<Kind> {
    let kind = match (node.tag(), node.role()) {
        ("input", _) => match node.attribute("type").unwrap_or_default().to_ascii_lowercase().as_str() {
            "hidden" => return None,
            "checkbox" | "radio" => Kind::Toggle,
            "submit" | "button" | "image" | "reset" | "file" | "range" => Kind::Button,
            _ => Kind::Text,
        },
        ("select", _) if date_selects(node).is_empty() => Kind::Select,
        ("textarea", _) | (_, "textbox" | "searchbox") => Kind::Text,
        _ if node.has(Flags::EDITABLE) || is_segmented(node) => Kind::Text,
        (_, "checkbox" | "radio" | "switch" | "tab" | "option" | "menuitemradio") => Kind::Toggle,
        _ if node.attribute("aria-pressed").is_some() => Kind::Toggle,
        ("label", _) if node.facts().labelled.is_some() => return None,
        _ if is_declared(node) || node.role() == "combobox" || node.has(Flags::POINTER) => Kind::Button,
        _ if node.pins().any(|name| !name.starts_with("offer")) => Kind::Button,
        _ => return None,
    };
    // Libraries keep a copy of a widget's value in a field that they hide from everyone.
    let is_copy = kind != Kind::Toggle
        && node.lineage().take(WRAPPER_LEVELS).any(|each| each.affirms("aria-hidden"))
        && !(node.is_seen() && is_drawn(node));
    (!is_copy).then_some(kind)
}

/// One field in parts, such as a day, a month and a year.
fn is_segmented(node: Node<'_>) -> bool {
    let is_part = |part: &Node<'_>| part.role() == "spinbutton";
    node.role() == "group"
        && (2..=3).contains(&node.subtree().filter(is_part).count())
        && node.lines().len() <= 2
        && !node.subtree().any(|part| is_part(&part) && part.tag() == "input")
        || !date_selects(node).is_empty()
        || !date_boxes(node).is_empty()
}

/// Holds a value of its own, whatever is around it.
pub(crate) fn is_field(node: Node<'_>) -> bool {
    matches!(node.tag(), "input" | "select" | "textarea") || node.has(Flags::EDITABLE)
}

/// Says by its tag or role that it is one control, so that what is inside is part of it.
pub(crate) fn is_declared(node: Node<'_>) -> bool {
    matches!(node.tag(), "button" | "a" | "summary" | "input" | "select" | "textarea")
        || matches!(node.role(), "button" | "link" | "checkbox" | "radio" | "switch" | "tab" | "option")
        || matches!(node.role(), "menuitem" | "menuitemradio" | "textbox" | "searchbox")
}

fn is_drawn(node: Node<'_>) -> bool {
    node.rect().width > LEAST_SIZE && node.rect().height > LEAST_SIZE
}

/// Whether a person reads a letter or digit on it.
pub fn has_words(node: Node<'_>) -> bool {
    let worded = |each: Node<'_>| each.facts().text.chars().any(char::is_alphanumeric);
    node.texts().any(worded) || node.tag() == "input" && worded(node)
}
