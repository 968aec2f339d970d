//! Tells the rows of a suggestion list apart.

use actiondex_snapshot::{Flags, Line, Node};

pub struct Row<'p> {
    pub node: Node<'p>,
    /// Its texts, without those of any rows within it.
    pub texts: Vec<Node<'p>>,
}

/// How many levels above its text a row may be.
const MOST_LEVELS: usize = 6;
/// A taller box, in pixels, is a list and not a row.
const TALLEST_ROW: f32 = 100.0;

impl Row<'_> {
    /// Its name first, with a comma between its lines and a tab between its parts. A badge before the name is in smaller type.
    pub fn text(&self) -> String {
        let tallest = self.texts.iter().map(|text| text.rect().height).fold(0.0, f32::max);
        let badges = self
            .texts
            .iter()
            .take_while(|text| text.rect().height < tallest - 1.0 && tallest < 2.0 * text.rect().height - 2.0)
            .count();
        let lines = [&self.texts[badges..], &self.texts[..badges]]
            .into_iter()
            .flat_map(|texts| Line::join(texts.iter().copied()));
        lines.map(|line| line.tabbed()).collect::<Vec<_>>().join(", ")
    }
}

pub fn rows<'p>(texts: impl Iterator<Item = Node<'p>>) -> Vec<Row<'p>> {
    let mut rows: Vec<Row<'p>> = Vec::new();
    for node in texts.map(row_around) {
        if !rows.iter().any(|row| row.node == node) {
            rows.push(Row { node, texts: node.texts().filter(|&text| row_around(text) == node).collect() });
        }
    }
    rows
}

fn row_around(text: Node<'_>) -> Node<'_> {
    let outer = || text.element().lineage().take(MOST_LEVELS);
    let small = || outer().take_while(|node| node.rect().height <= TALLEST_ROW);
    let is_repeated = |node: &Node<'_>| {
        let is_twin = |other: Node<'_>| {
            // The marking of what was typed cuts each row's text into another number of parts.
            let is_same_class = node.attribute("class").is_some_and(|own| other.attribute("class") == Some(own));
            other.tag() == node.tag()
                && other.first_class() == node.first_class()
                && (is_same_class || other.children().count() == node.children().count())
        };
        node.has(Flags::BLOCK)
            && node.parent().is_some_and(|list| list.children().any(|other| other != *node && is_twin(other)))
    };
    let is_option = |node: &Node<'_>| node.role() == "option";
    let declared = outer().find(|node| {
        matches!(node.tag(), "li" | "tr" | "button") || matches!(node.role(), "option" | "menuitem" | "row")
    });
    let floating = || small().position(|node| node.has(Flags::FLOATING)).map_or(MOST_LEVELS, |at| at + 1);
    declared
        .or_else(|| text.lineage().find(is_option))
        .or_else(|| small().take(floating()).find(|node| node.is_clickable()))
        .or_else(|| small().take(floating()).filter(is_repeated).last())
        .or_else(|| small().take(floating()).last())
        .unwrap_or(text.element())
}
