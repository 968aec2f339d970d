//! A page's elements as CSS sees them, so that a selector can be matched without a browser.

use actiondex_snapshot::{Node, NodeId, Page};
use html5ever::{Attribute, QualName, ns};
use scraper::{ElementRef, Html, Selector};
use serde::{Deserialize, Serialize};

/// Stands between the selector of a frame or a shadow host and that of an element in it.
pub(super) const INTO: &str = " >>> ";

/// The top document's tree first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dom(pub(crate) Vec<Tree>);

/// A document or a shadow root. `src/page/outline.js` reports them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tree {
    /// Its `<iframe>` or its shadow host.
    pub host: Option<NodeId>,
    pub elements: Vec<Element>,
}

/// Its id in the mirror or else 0, its depth, its tag and its attributes.
pub(crate) type Element = (NodeId, usize, String, Vec<(String, String)>);

#[derive(Debug, thiserror::Error)]
pub enum SelectorError {
    /// It is malformed, or needs a browser.
    #[error("{0:?} is not a CSS selector that a stored page can answer; use tags, ids, classes and attributes")]
    Unusable(String),
    #[error("{0:?} matches nothing that is drawn on the page")]
    Nothing(String),
    #[error("{0:?} matches {1} elements; make it match one")]
    Several(String, usize),
}

impl Tree {
    pub(super) fn is_document(&self) -> bool {
        self.host.is_none() || self.elements.first().is_some_and(|(_, _, tag, _)| tag == "html")
    }

    fn select(&self, selector: &Selector) -> Vec<NodeId> {
        let element = |tag: &str, attributes: &[(String, String)]| {
            let attribute = |(name, value): &(String, String)| Attribute {
                name: QualName::new(None, ns!(), name.as_str().into()),
                value: value.as_str().into(),
            };
            let name = QualName::new(None, ns!(html), tag.into());
            scraper::Node::Element(scraper::node::Element::new(name, attributes.iter().map(attribute).collect()))
        };
        let mut html = Html::new_document();
        let mut root = html.tree.root_mut();
        let mut open = vec![if self.is_document() { root.id() } else { root.append(element("host", &[])).id() }];
        let mut placed = Vec::with_capacity(self.elements.len());
        for (id, depth, tag, attributes) in &self.elements {
            open.truncate(depth.saturating_add(1));
            let mut parent = html.tree.get_mut(open[open.len() - 1]).expect("it was added above");
            open.push(parent.append(element(tag, attributes)).id());
            placed.push((*id, open[open.len() - 1]));
        }
        let matches = |at| html.tree.get(at).and_then(ElementRef::wrap).is_some_and(|own| selector.matches(&own));
        placed.into_iter().filter(|&(id, at)| id != 0 && matches(at)).map(|(id, _)| id).collect()
    }
}

impl Dom {
    /// From the mirror, which leaves out scripts and hidden inputs, and does not tell shadow roots from other children.
    pub fn of(page: &Page) -> Dom {
        let is_top = |node: &Node<'_>| node.parent().is_none_or(|outer| outer.tag() == "iframe");
        let tree = |top: Node<'_>| {
            let mut frame_end = 0;
            let is_own = |node: &Node<'_>| {
                let is_own = node.order() >= frame_end && !node.is_text();
                if is_own && node.tag() == "iframe" {
                    frame_end = node.span().end;
                }
                is_own
            };
            let element = |node: Node<'_>| {
                let attributes = node.facts().attributes.iter().filter(|(name, _)| name != "pin").cloned().collect();
                (node.id(), (node.entry().depth - top.entry().depth) as usize, node.tag().into(), attributes)
            };
            Tree { host: top.parent().map(Node::id), elements: top.subtree().filter(is_own).map(element).collect() }
        };
        Dom(page.nodes().filter(is_top).map(tree).collect())
    }

    /// What a selector matches in each tree.
    fn select_by_tree(&self, selector: &str) -> Result<Vec<Vec<NodeId>>, SelectorError> {
        let mut found: Option<Vec<Vec<NodeId>>> = None;
        for part in selector.split(INTO.trim()) {
            let parsed = Selector::parse(&part.replace(":host", ":root"));
            let parsed = parsed.map_err(|_| SelectorError::Unusable(selector.into()))?;
            let hosts = found.map(|found| found.concat());
            let is_entered =
                |tree: &Tree| hosts.as_ref().is_none_or(|hosts| tree.host.is_some_and(|own| hosts.contains(&own)));
            let within = |tree: &Tree| if is_entered(tree) { tree.select(&parsed) } else { Vec::new() };
            found = Some(self.0.iter().map(within).collect());
        }
        Ok(found.unwrap_or_default())
    }

    /// The elements that a selector matches, in any frame or shadow root, as a pin does.
    pub fn select(&self, selector: &str) -> Result<Vec<NodeId>, SelectorError> {
        Ok(self.select_by_tree(selector)?.concat())
    }

    /// The one element that a selector matches. The top document goes before the others.
    pub fn find(&self, selector: &str) -> Result<NodeId, SelectorError> {
        let by_tree = self.select_by_tree(selector)?;
        match by_tree.first().filter(|top| !top.is_empty()).cloned().unwrap_or_else(|| by_tree.concat())[..] {
            [] => Err(SelectorError::Nothing(selector.into())),
            [one] => Ok(one),
            ref all => Err(SelectorError::Several(selector.into(), all.len())),
        }
    }
}
