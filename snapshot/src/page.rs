//! A copy of a rendered page: its elements and texts in document order, through shadow roots and frames.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Rect;

/// Names a node for as long as its document lives.
pub type NodeId = u64;

bitflags::bitflags! {
    /// What the browser measured. `src/page/measure.js` holds the same values.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// Not rendered.
        const GONE = 1;
        /// Rendered where nobody sees it: transparent, clipped away or off the page.
        const VEILED = 1 << 1;
        /// Invites a click by its own cursor or handler.
        const POINTER = 1 << 2;
        const DISABLED = 1 << 3;
        /// Takes typed text.
        const EDITABLE = 1 << 4;
        const CHECKED = 1 << 5;
        /// Struck out.
        const STRUCK = 1 << 6;
        /// Not part of a line of text.
        const BLOCK = 1 << 7;
        /// Out of the flow, as popups are.
        const FLOATING = 1 << 8;
        /// Has more content than it shows, and scrolls.
        const SCROLLS = 1 << 9;
        /// Partly transparent, as a popup is while it fades.
        const TRANSLUCENT = 1 << 10;
        /// Has a long or endless animation, as a spinner does.
        const ANIMATED = 1 << 11;
    }
}

/// What a node is, apart from where it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// In lower case; empty for a text.
    pub tag: String,
    /// A text's characters, or a field's value.
    pub text: String,
    pub flags: Flags,
    pub attributes: Vec<(String, String)>,
    /// The choices of a native select or a `<datalist>`. Those that are disabled are empty.
    pub options: Vec<String>,
    /// The control that a `<label>` stands for.
    pub labelled: Option<NodeId>,
}

/// One node as stored. Entries are in document order, so a subtree is a slice.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: NodeId,
    pub depth: u32,
    pub rect: Rect,
    /// The look at which the node last came into sight or changed its text.
    pub since: u32,
    pub facts: Arc<Facts>,
}

#[derive(Clone, Default)]
pub struct Page {
    entries: Vec<Entry>,
    links: Vec<Links>,
    places: HashMap<NodeId, usize>,
    pub right_to_left: bool,
}

#[derive(Clone, Copy, Debug)]
struct Links {
    parent: Option<usize>,
    end: usize,
}

impl Page {
    pub fn new(entries: Vec<Entry>, right_to_left: bool) -> Page {
        let mut links: Vec<Links> = Vec::with_capacity(entries.len());
        let mut open: Vec<usize> = Vec::new();
        for (at, entry) in entries.iter().enumerate() {
            while let Some(closed) = open.pop_if(|top| entries[*top].depth >= entry.depth) {
                links[closed].end = at;
            }
            links.push(Links { parent: open.last().copied(), end: entries.len() });
            open.push(at);
        }
        let places = entries.iter().enumerate().map(|(at, entry)| (entry.id, at)).collect();
        Page { entries, links, places, right_to_left }
    }

    pub fn get(&self, id: NodeId) -> Option<Node<'_>> {
        self.places.get(&id).map(|&at| Node { page: self, at })
    }

    pub fn root(&self) -> Option<Node<'_>> {
        self.nodes().next()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator {
        (0..self.entries.len()).map(|at| Node { page: self, at })
    }

    /// The nodes at these positions in document order.
    pub fn between(&self, span: std::ops::Range<usize>) -> impl DoubleEndedIterator<Item = Node<'_>> {
        (span.start..span.end.min(self.entries.len())).map(|at| Node { page: self, at })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }
}

/// An outline, one node a line.
impl std::fmt::Debug for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.entries.iter().try_for_each(|Entry { depth, rect, since, facts, .. }| {
            let Facts { tag, text, flags, attributes, .. } = &**facts;
            let attributes: String = attributes.iter().map(|(name, value)| format!(" {name}=\"{value}\"")).collect();
            let flags: Vec<_> = flags.iter_names().map(|(name, _)| name).collect();
            let Rect { x, y, width, height } = rect;
            writeln!(
                f,
                "{:indent$}<{tag}{attributes}> \"{text}\" {x:.0},{y:.0} {width:.0}x{height:.0} @{since} {}",
                "",
                flags.join(" "),
                indent = *depth as usize
            )
        })
    }
}

/// A node within its page.
#[derive(Clone, Copy)]
pub struct Node<'p> {
    page: &'p Page,
    at: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.describe())
    }
}

impl<'p> Node<'p> {
    pub fn entry(self) -> &'p Entry {
        &self.page.entries[self.at]
    }

    pub fn facts(self) -> &'p Facts {
        &self.entry().facts
    }

    pub fn page(self) -> &'p Page {
        self.page
    }

    pub fn id(self) -> NodeId {
        self.entry().id
    }

    /// Its position in document order.
    pub fn order(self) -> usize {
        self.at
    }

    /// The positions of the node and all below it.
    pub fn span(self) -> std::ops::Range<usize> {
        self.at..self.page.links[self.at].end
    }

    pub fn rect(self) -> Rect {
        self.entry().rect
    }

    pub fn tag(self) -> &'p str {
        &self.facts().tag
    }

    pub fn is_text(self) -> bool {
        self.tag().is_empty()
    }

    pub fn has(self, any: Flags) -> bool {
        self.facts().flags.intersects(any)
    }

    pub fn is_seen(self) -> bool {
        !self.has(Flags::GONE | Flags::VEILED)
    }

    /// Whether it came into sight, or changed its text, after the given look.
    pub fn is_newer_than(self, look: u32) -> bool {
        self.is_seen() && self.entry().since > look
    }

    pub fn attribute(self, name: &str) -> Option<&'p str> {
        self.facts().attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The names under which the user has pinned it with a selector.
    pub fn pins(self) -> impl Iterator<Item = &'p str> {
        self.facts().attributes.iter().filter(|(key, _)| key == "pin").map(|(_, value)| value.as_str())
    }

    pub fn role(self) -> &'p str {
        self.attribute("role").unwrap_or_default()
    }

    /// Whether an ARIA state such as `aria-busy` is on.
    pub fn affirms(self, attribute: &str) -> bool {
        self.attribute(attribute) == Some("true")
    }

    /// Whether it invites a click.
    pub fn is_clickable(self) -> bool {
        crate::control::is_declared(self) || self.has(Flags::POINTER)
    }

    /// Whether a click on it leads to another page.
    pub fn leads_away(self) -> bool {
        let stays = |href: &str| href.is_empty() || href.starts_with('#') || href.starts_with("javascript:");
        self.attribute("href").is_some_and(|href| !stays(href))
    }

    /// An empty box that a style sheet draws. It shows no cursor of its own where the box around it has the same.
    pub fn is_drawn_icon(self) -> bool {
        !self.is_text() && self.span().len() == 1 && self.lineage().any(|outer| outer.has(Flags::POINTER))
    }

    /// Whether it says that it brings up more.
    pub fn opens_popup(self) -> bool {
        self.role() == "combobox" || self.attribute("aria-haspopup").or(self.attribute("aria-expanded")).is_some()
    }

    /// The class that usually names the template it was made from.
    pub fn first_class(self) -> Option<&'p str> {
        self.attribute("class")?.split_whitespace().next()
    }

    pub fn is_heading(self) -> bool {
        matches!(self.tag(), "h1" | "h2" | "h3" | "h4" | "legend") || self.role() == "heading"
    }

    pub fn parent(self) -> Option<Node<'p>> {
        self.page.links[self.at].parent.map(|at| Node { at, ..self })
    }

    /// The node itself, then its parent, and so on.
    pub fn lineage(self) -> impl Iterator<Item = Node<'p>> + Clone {
        std::iter::successors(Some(self), |node| node.parent())
    }

    /// The node itself and all below it.
    pub fn subtree(self) -> impl DoubleEndedIterator<Item = Node<'p>> {
        self.span().map(move |at| Node { at, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Node<'p>> {
        let within = move |at: usize| (at < self.span().end).then_some(Node { at, ..self });
        std::iter::successors(within(self.at + 1), move |child| within(child.span().end))
    }

    /// The texts below it that a person sees.
    pub fn texts(self) -> impl DoubleEndedIterator<Item = Node<'p>> {
        self.subtree().filter(|node| node.is_text() && node.is_seen())
    }

    pub fn contains(self, other: Node<'_>) -> bool {
        self.span().contains(&other.at)
    }

    /// The lowest node that contains both.
    pub fn shared_with(self, other: Node<'p>) -> Node<'p> {
        self.lineage().find(|node| node.contains(other)).unwrap_or(self)
    }

    /// The node itself or, for a text, the element around it.
    pub fn element(self) -> Node<'p> {
        if self.is_text() { self.parent().unwrap_or(self) } else { self }
    }

    /// A few words by which a person finds the node again.
    pub fn describe(self) -> String {
        const MOST_CHARACTERS: usize = 60;
        let id = self.attribute("id").map(|id| format!("#{id}")).unwrap_or_default();
        let named = ["aria-label", "title", "placeholder"].into_iter().find_map(|name| self.attribute(name));
        let text: String = named.map_or_else(|| self.text(), String::from).chars().take(MOST_CHARACTERS).collect();
        if text.is_empty() { format!("<{}{id}>", self.tag()) } else { format!("<{}{id}> \"{text}\"", self.tag()) }
    }
}
