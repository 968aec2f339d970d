//! Offers that are not made like the rest of their list, and lists that the page sets apart from its results.

use actiondex_snapshot::{Node, Term};

use super::prices::Sheet;

/// A taller box, in pixels, is a part of the page and not one offer.
pub const TALLEST_ROW: f32 = 800.0;
/// An offer shares at least this much of its list's width.
pub const LEAST_SHARED_WIDTH: f32 = 0.6;

pub fn is_titled(row: &Node<'_>) -> bool {
    row.subtree().any(|node| node.is_heading() || node.tag() == "img")
}

/// Whether it is a table's row that a cell of an earlier one reaches into, as a flight's times do for each of its fares.
pub fn is_spanned(row: Node<'_>) -> bool {
    const MOST_ROWS: usize = 8;
    let middle = row.rect().y + row.rect().height / 2.0;
    let earlier = || {
        let before = row.page().between(row.parent().map_or(0, Node::order)..row.order()).rev();
        before.filter(|other| other.parent() == row.parent()).take(MOST_ROWS)
    };
    row.tag() == "tr" && earlier().flat_map(Node::children).any(|cell| cell.rect().bottom() > middle)
}

/// Whether it stands under a heading such as "Similar hotels".
pub fn is_set_apart(sheet: &Sheet<'_>, list: &[Node<'_>]) -> bool {
    let before = sheet.lines.partition_point(|line| line.parts[0].1.order() < list[0].order());
    before.checked_sub(1).is_some_and(|at| sheet.view.lexicon.mentions(Term::OtherDays, &sheet.lines[at].text))
}

/// The cards in a list's column that are picked as its rows are, such as a featured one, unless they repeat a row.
pub fn kindred<'v>(sheet: &Sheet<'v>, rows: &[Node<'v>], prices: &[Node<'v>]) -> Vec<Node<'v>> {
    let lexicon = &sheet.view.lexicon;
    let buttons = |node: Node<'v>| node.subtree().filter(|own| own.is_seen() && own.is_clickable()).map(Node::text);
    let usual: Vec<_> = buttons(rows[0]).filter(|text| buttons(rows[rows.len() - 1]).any(|own| own == *text)).collect();
    let holds_row = |node: Node<'_>| {
        let next = rows.get(rows.partition_point(|row| row.span().end <= node.order()));
        next.is_some_and(|row| row.order() < node.span().end)
    };
    let is_picked_alike = |card: Node<'v>| {
        let names_basis = || [Term::Total, Term::PerNight].into_iter().any(|term| lexicon.mentions(term, &card.text()));
        buttons(card)
            .any(|text| !text.is_empty() && usual.contains(&text) || lexicon.says(Term::Book, &text) && names_basis())
    };
    let column = rows[0].shared_with(rows[rows.len() - 1]).rect();
    let is_new = |card: &Node<'_>| {
        let title = card.subtree().find(|node| node.is_heading()).map(Node::text);
        title.is_some_and(|title| !rows.iter().any(|row| row.text().contains(&title)))
    };
    let card_of = |price: &Node<'v>| {
        let mut boxes =
            price.lineage().take_while(|&outer| !holds_row(outer) && outer.rect().height <= TALLEST_ROW / 2.0);
        let card = boxes.find(|outer| outer.subtree().any(Node::is_heading)).filter(|&card| is_picked_alike(card))?;
        let is_in_column = -card.rect().gap_x(column) > LEAST_SHARED_WIDTH * column.width;
        (is_in_column && !card.subtree().any(|node| node.tag() == "h1")).then_some(card)
    };
    let mut cards: Vec<_> = prices.iter().filter_map(card_of).collect();
    cards.dedup_by(|inner, outer| outer.contains(*inner));
    cards.retain(is_new);
    cards
}
