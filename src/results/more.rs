//! Whether a list goes on: the count that the page states, a "show more", a next page.

use actiondex_snapshot::{Flags, Lexicon, Node, NodeId, Term, has_words};

use rust_decimal::Decimal;

use super::prices::Sheet;
use super::rows::is_beside_the_point;
use crate::domain::dates::dates_in;
use crate::index::View;
use crate::widgets::{count_before, is_chosen, numbers};

/// How far from the list, in pixels, its buttons and its count may be.
const NEAR: f32 = 300.0;
/// A longer text, in words, is not about the length of the list.
const MOST_WORDS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum More {
    /// Adds to the list.
    Button(NodeId),
    /// Replaces it.
    Page(NodeId),
    /// Names a lower fare than any in the list.
    Tab(NodeId),
}

impl More {
    pub fn button(self) -> NodeId {
        let (More::Button(button) | More::Page(button) | More::Tab(button)) = self;
        button
    }
}

/// The number of offers, as in "60 stays" and "1–25 of 60 results".
pub fn stated_count(sheet: &Sheet<'_>, rows: &[Node<'_>]) -> Option<usize> {
    let (first, last) = (*rows.first()?, *rows.last()?);
    let is_near = |text: &Node<'_>| {
        let edge = if text.order() < first.order() { first } else { last };
        !(first.order()..last.span().end).contains(&text.order())
            && text.rect().gap_y(edge.rect()) <= NEAR
            && text.rect().gap_x(edge.rect()) < 0.0
            && !is_beside_the_point(*text)
    };
    let boxes = sheet
        .view
        .texts()
        .filter(is_near)
        .map(|text| text.lineage().take(3).find(|outer| outer.is_heading()).unwrap_or(text.element()))
        .filter(|node| !node.contains(first) && !node.lineage().any(Node::is_clickable));
    let texts = boxes.map(Node::text).filter(|text| text.split(' ').count() <= MOST_WORDS).map(|text| {
        if dates_in(&text, &sheet.view.locale).is_empty() {
            text
        } else {
            text.split(['·', '•', '|'])
                .filter(|part| dates_in(part, &sheet.view.locale).is_empty())
                .collect::<Vec<_>>()
                .join("|")
        }
    });
    let count_after = |text: &str| {
        let (words, count) = text.trim_end_matches([')', '）']).rsplit_once(['(', '（', ':', '：'])?;
        count
            .trim()
            .parse()
            .ok()
            .filter(|_| sheet.view.lexicon.mentions(Term::Results, words) && !words.contains(char::is_numeric))
    };
    texts
        .filter_map(|text| count_before(&sheet.view.lexicon, Term::Results, &text).or_else(|| count_after(&text)))
        .max()
        .map(|count| count as usize)
}

/// A few words that end in a number and a larger one: "1 / 2", "Checked 14 of 31 sites".
pub fn is_progress(text: &str) -> bool {
    let found: Vec<_> = numbers(text).map(|(_, number)| number).collect();
    matches!(found[..], [done, all] | [_, done, all] if done < all)
        && text.split(' ').count() <= MOST_WORDS / 2
        && !text.contains([':', '.', ','])
}

/// The tab that promises a lower fare than the lowest that was read.
pub fn cheaper_tab(sheet: &Sheet<'_>, rows: &[Node<'_>], lowest: Decimal) -> Option<More> {
    let first = rows.first()?;
    let lower = sheet.prices.iter().filter(|price| {
        let is_listed =
            || rows.iter().flat_map(|&row| sheet.prices_in(row)).any(|own| own.amount.value == price.amount.value);
        price.node.order() < first.order()
            && price.amount.value.is_some_and(|value| value + Decimal::ONE <= lowest)
            && !is_listed()
    });
    let is_it = |tab: &Node<'_>| {
        let text = tab.text();
        let is_near = tab.rect().gap_y(first.rect()) <= NEAR && tab.rect().gap_x(first.rect()) < 0.0;
        is_near
            && sheet.view.lexicon.mentions(Term::Cheapest, &text)
            && dates_in(&text, &sheet.view.locale).is_empty()
            && !is_chosen(*tab, &sheet.view.lexicon)
    };
    lower
        .filter_map(|price| price.node.lineage().find(|outer| outer.is_clickable()))
        .find(is_it)
        .map(|tab| More::Tab(tab.id()))
}

/// `page` is the number of the page that is showing.
pub fn more(sheet: &Sheet<'_>, rows: &[Node<'_>], page: usize) -> Option<More> {
    let (view, last) = (sheet.view, *rows.last()?);
    let list = rows[0].shared_with(last).parent()?;
    // Rows without a price, and adverts, may follow the last offer.
    let end = last.parent()?.rect().bottom().max(last.rect().bottom());
    let is_usable = |node: &Node<'_>| {
        let is_off =
            node.lineage().take(2).any(|each| each.has(Flags::DISABLED) || view.lexicon.is_coded(Term::Disabled, each));
        let is_near =
            node.rect().y >= last.rect().y && node.rect().y <= end + NEAR && node.rect().gap_x(list.rect()) < 0.0;
        let is_aside = node.lineage().any(|outer| outer.tag() == "aside" || outer.role() == "complementary");
        node.is_seen() && node.is_clickable() && is_near && !is_off && !is_aside
    };
    let below: Vec<_> = view.page.nodes().skip(last.span().end).filter(is_usable).collect();
    // Under such a list, a bare "Next" goes on to the checkout.
    let is_picked_by_radio =
        last.subtree().any(|node| node.attribute("type") == Some("radio") || node.role() == "radio");
    let is_next = |node: &&Node<'_>| {
        let is_sign = view.lexicon.reads(Term::Next, **node)
            || node.texts().next().is_none()
                && node.lineage().take(2).any(|each| view.lexicon.is_coded(Term::Next, each));
        let beside = || {
            view.texts().filter(|text| {
                text.rect().same_row(node.rect()) && text.rect().distance(node.rect()) <= NEAR && !node.contains(*text)
            })
        };
        let is_after_count = || {
            beside().any(|text| {
                is_progress(&text.element().text()) && text.rect().read_before(node.rect(), view.page.right_to_left)
            })
        };
        view.lexicon.reads(Term::NextPage, **node) && !(is_picked_by_radio && view.lexicon.reads(Term::Next, **node))
            || is_sign && beside().any(|text| text.facts().text.contains(char::is_numeric))
            || node.texts().next().is_none()
                && is_after_count()
                && !view.lexicon.reads(Term::Previous, **node)
                && !node.subtree().any(|part| view.lexicon.is_coded(Term::Previous, part))
    };
    let is_following = |node: &&Node<'_>| node.text().parse() == Ok(page + 1);
    // Above the list, only a row of page numbers counts: arrows there may turn the day.
    let above = view
        .page
        .nodes()
        .take(rows[0].order())
        .filter(|node| node.is_seen() && node.is_clickable() && node.rect().gap_y(rows[0].rect()) <= NEAR / 2.0);
    let numbered: Vec<_> = above
        .filter(|node| node.text().parse::<u8>().is_ok() && !node.lineage().any(|outer| outer.tag() == "label"))
        .collect();
    let has_page_before = |node: &&Node<'_>| {
        view.texts().any(|text| text.rect().same_row(node.rect()) && text.facts().text.trim().parse() == Ok(page))
    };
    let on_top = || numbered.iter().filter(is_following).find(has_page_before);
    let turn = || {
        below
            .iter()
            .find(is_next)
            .or_else(|| below.iter().find(is_following))
            .or_else(on_top)
            .map(|node| More::Page(node.id()))
    };
    // Where the page counts more than it shows, the one button under the list brings them, whatever it says.
    let only = || {
        let mut buttons = below.iter().filter(|node| {
            node.attribute("href").is_none()
                && node.text().contains(char::is_alphabetic)
                && !is_beside_the_point(**node)
        });
        let is_short = page == 1 && stated_count(sheet, rows).is_some_and(|count| count > rows.len());
        buttons.next().filter(|first| {
            is_short && buttons.all(|other| first.contains(*other)) && !view.lexicon.mentions(Term::Book, &first.text())
        })
    };
    let as_button = |node: &Node<'_>| More::Button(node.id());
    below
        .iter()
        .find(|&&node| offers_more(node, &view.lexicon))
        .map(as_button)
        .or_else(turn)
        .or_else(|| only().map(as_button))
}

/// "Show more (12)", or a button that speaks of further results: "12 more flights", "Load all hotels".
fn offers_more(button: Node<'_>, lexicon: &Lexicon) -> bool {
    let text = button.text();
    let uncounted = text.split(['(', '（']).next().unwrap_or_default().replace(char::is_numeric, "");
    let counts_rest =
        text.starts_with(|c: char| c.is_numeric() || c == '+') && text.split(' ').count() <= MOST_WORDS / 2;
    let is_further = lexicon.mentions(Term::ShowMore, &text)
        || !button.leads_away() && (counts_rest || lexicon.mentions(Term::Increase, &text));
    lexicon.reads(Term::ShowMore, button)
        || lexicon.says(Term::ShowMore, &uncounted)
        || is_further && lexicon.mentions(Term::Results, &text)
}

/// The button that turns back from the page with that number, below its last row.
pub fn earlier_page(view: &View, last: Node<'_>, page: usize) -> Option<NodeId> {
    let before = page.checked_sub(1).filter(|&before| before > 0)?;
    let below = || {
        let nodes = view.page.nodes().skip(last.span().end);
        nodes.filter(|node| node.is_seen() && node.is_clickable() && !node.has(Flags::DISABLED))
    };
    let is_previous = |node: &Node<'_>| {
        view.lexicon.reads(Term::Previous, *node) || !has_words(*node) && view.lexicon.is_coded(Term::Previous, *node)
    };
    below().find(|node| node.text().parse() == Ok(before)).or_else(|| below().find(is_previous)).map(Node::id)
}
