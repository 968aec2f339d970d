//! Tells the rows of the results list from everything else with a price on it: date strips, filters, teasers.

use std::collections::BTreeMap;

use actiondex_snapshot::{Kind, Node, Term};

use super::outliers::{LEAST_SHARED_WIDTH, TALLEST_ROW, is_set_apart, is_spanned, is_titled, kindred};
use super::prices::Sheet;
use crate::domain::dates::dates_in;
use crate::index::{Epoch, View};
use crate::widgets::count_before;
use crate::widgets::popup::button;

/// A list without times that covers less than this share of the largest one's area is a side show.
const RIVAL_SHARE: f32 = 0.6;
/// A card with fewer letters than this has a price, but nothing that it is the price of.
const FEWEST_LETTERS: usize = 6;

/// The rows in document order, or `None` where two lists could each be the results.
/// `model` is a row of the list's last page: a page with one row has nothing else to tell it by.
pub fn find<'v>(
    sheet: &Sheet<'v>,
    is_fresh: impl Fn(Node<'_>) -> bool,
    model: Option<Node<'_>>,
) -> Option<Vec<Node<'v>>> {
    let prices: Vec<_> =
        sheet.prices.iter().map(|price| price.node).filter(|&node| !is_beside_the_point(node)).collect();
    let is_row = |&row: &Node<'_>| row.texts().any(&is_fresh) && !is_filter(sheet, row);
    if sheet.view.page.nodes().any(|node| node.pins().any(|name| name == "offer")) {
        let pinned = sheet
            .view
            .page
            .nodes()
            .filter(|node| node.pins().any(|name| name == "offer") && !sheet.prices_in(*node).is_empty());
        return Some(pinned.filter(|row| row.texts().any(&is_fresh)).collect());
    }
    let is_like_model = |node: &Node<'_>| model.is_some_and(|model| is_made_like(model, *node));
    let mut alike: Vec<_> =
        prices.iter().filter_map(|price| price.lineage().find(is_like_model)).filter(is_row).collect();
    alike.dedup();
    if alike.len() == 1 {
        return Some(alike);
    }
    let mut timed: Vec<_> = prices.iter().filter_map(|&price| timed_row(sheet, price)).collect();
    timed.sort_by_key(|row| row.order());
    timed.dedup();
    // What holds another row is the list, and its own price is a teaser.
    let innermost =
        timed.iter().enumerate().filter(|&(at, row)| !timed.get(at + 1).is_some_and(|next| row.contains(*next)));
    let innermost: Vec<_> = innermost.map(|(_, &row)| row).collect();
    let timed: Vec<_> = innermost.iter().map(|&row| item(sheet, row, &innermost)).filter(is_row).collect();

    let mut lists = repeated(sheet, &prices);
    lists.iter_mut().for_each(|list| list.retain(is_row));
    lists.retain(|list| !list.is_empty());
    if !lists.iter().all(|list| is_set_apart(sheet, list)) {
        lists.retain(|list| !is_set_apart(sheet, list));
    }
    lists.sort_by(|a, b| area(b).total_cmp(&area(a)));
    // A stay's card may name its check-in hours, which does not make it the only offer.
    let is_outnumbered = |list: &Vec<Node<'_>>| {
        list.len() > 2 * timed.len()
            && timed.iter().all(|row| list.contains(row))
            && list.iter().all(|&row| is_bookable(sheet, row))
    };
    if !timed.is_empty() && !lists.first().is_some_and(is_outnumbered) {
        return Some(main_column(sheet, timed));
    }
    let Some(largest) = lists.first() else {
        let mut cards: Vec<_> = prices.iter().filter_map(|&price| lone_card(sheet, price)).filter(is_row).collect();
        cards.dedup();
        return (cards.len() <= 1).then_some(cards);
    };
    let is_rival = |list: &Vec<Node<'_>>| {
        let is_nested = list.iter().any(|own| largest.iter().any(|row| row.contains(*own)));
        !is_nested && area(list) > RIVAL_SHARE * area(largest)
    };
    let mut rows = kindred(sheet, largest, &prices);
    rows.retain(is_row);
    rows.extend(largest);
    rows.sort_by_key(|row| row.order());
    let is_taken = |list: &Vec<Node<'_>>| list.iter().all(|own| rows.iter().any(|row| row.contains(*own)));
    (!lists[1..].iter().any(|list| is_rival(list) && !is_taken(list))).then_some(rows)
}

fn area(rows: &[Node<'_>]) -> f32 {
    rows.iter().map(|row| row.rect().area()).sum()
}

/// In a part of the page that says of itself that it is not the main matter. A card has its own header and footer.
pub fn is_beside_the_point(node: Node<'_>) -> bool {
    node.lineage().any(|outer| {
        let is_own_part =
            || outer.parent().is_some_and(|whole| whole.rect().height < TALLEST_ROW / 2.0 && whole.tag() != "body");
        matches!(outer.role(), "navigation" | "complementary" | "contentinfo" | "tab")
            || outer.tag() == "nav"
            || matches!(outer.tag(), "aside" | "footer") && !(is_own_part() && outer.lineage().any(is_card))
    })
}

fn is_card(node: Node<'_>) -> bool {
    matches!(node.tag(), "li" | "article")
        || node.parent().is_some_and(|list| list.children().any(|other| other != node && is_alike(other, node)))
}

/// Made from one template: the same tag and first class or, without classes, the same parts.
pub fn is_alike(a: Node<'_>, b: Node<'_>) -> bool {
    let has_class = |node: Node<'_>, class| {
        node.attribute("class").is_some_and(|own| own.split_whitespace().any(|each| each == class))
    };
    a.tag() == b.tag()
        && match (a.first_class(), b.first_class()) {
            // A table's rows may have no class but "odd" and "even".
            (Some(one), Some(other)) => {
                has_class(b, one)
                    || has_class(a, other)
                    || a.tag() == "tr" && a.parent() == b.parent() && a.children().count() == b.children().count()
            }
            _ => {
                a.parent() == b.parent()
                    && (!matches!(a.tag(), "div" | "section")
                        || a.children().map(Node::tag).eq(b.children().map(Node::tag)))
            }
        }
}

/// As [`is_alike`], for a row of another page. One with no class goes by the box within it.
fn is_made_like(model: Node<'_>, node: Node<'_>) -> bool {
    let inner = || model.children().next().zip(node.children().next());
    (model.tag(), model.entry().depth) == (node.tag(), node.entry().depth)
        && match model.first_class() {
            Some(_) => is_alike(model, node),
            None => inner().is_some_and(|(model, node)| is_made_like(model, node)),
        }
}

/// The lowest box around a price that has a departure and an arrival.
fn timed_row<'v>(sheet: &Sheet<'v>, price: Node<'v>) -> Option<Node<'v>> {
    let is_timed = |outer: Node<'_>| sheet.times_in(outer).len() >= 2;
    let is_further_fare =
        |outer: Node<'_>| is_spanned(outer) && outer.parent().is_some_and(is_timed) && is_bookable(sheet, outer);
    let row = price.lineage().find(|&outer| is_timed(outer) || is_further_fare(outer))?;
    let is_page = row.tag() == "body" || row.subtree().any(|node| node.tag() == "h1");
    (row.rect().height <= TALLEST_ROW && !is_page).then_some(row)
}

/// The list item around a row, where that holds more of the offer than its times and price.
fn item<'v>(sheet: &Sheet<'v>, row: Node<'v>, all: &[Node<'v>]) -> Node<'v> {
    let rows_in = |node: Node<'_>| {
        all.partition_point(|each| each.order() < node.span().end)
            - all.partition_point(|each| each.order() < node.order())
    };
    let is_snug =
        |outer: &Node<'_>| rows_in(*outer) == 1 && outer.rect().height <= 2.0 * row.rect().height + TALLEST_ROW / 8.0;
    let has_twin = |outer: &Node<'v>| {
        let is_twin = |other: Node<'_>| {
            other != *outer && is_alike(other, *outer) && rows_in(other) <= 1 && sheet.times_in(other).len() >= 2
        };
        outer.parent().is_some_and(|list| list.children().any(is_twin))
    };
    row.lineage().take_while(is_snug).filter(has_twin).last().unwrap_or(row)
}

pub fn is_bookable(sheet: &Sheet<'_>, row: Node<'_>) -> bool {
    let is_link = |node: Node<'_>| node.is_seen() && node.is_clickable();
    row.subtree().any(is_link) || button(row, Term::Book, &sheet.view.lexicon).is_some()
}

/// "☐ 06:00–12:00 from $120".
fn is_filter(sheet: &Sheet<'_>, row: Node<'_>) -> bool {
    let is_switch = |node: Node<'_>| {
        matches!(node.attribute("type"), Some("checkbox" | "range")) || matches!(node.role(), "checkbox" | "slider")
    };
    let has_other_control = || {
        let controls = actiondex_snapshot::controls(row, &sheet.view.lexicon);
        controls.iter().any(|control| {
            control.kind == Kind::Button
                && !row.page().get(control.node).is_some_and(|node| node.subtree().any(is_switch))
        })
    };
    row.subtree().any(is_switch) && !has_other_control()
}

/// The rows of the commonest template, and others in their column that do not repeat one of them.
fn main_column<'v>(sheet: &Sheet<'v>, rows: Vec<Node<'v>>) -> Vec<Node<'v>> {
    const SAMPLES: usize = 8;
    let kin = |sample: Node<'v>| {
        rows.iter().copied().filter(move |&row| row.parent() == sample.parent() || is_alike(row, sample))
    };
    let samples = rows.iter().step_by(rows.len().div_ceil(SAMPLES));
    let main: Vec<_> = samples
        .map(|&sample| kin(sample).collect::<Vec<_>>())
        .max_by(|a, b| area(a).total_cmp(&area(b)))
        .unwrap_or_default();
    let repeats = |row: Node<'_>, own: Node<'_>| {
        let times = |row| sheet.times_in(row).iter().take(2).map(|time| &time.clock);
        let first = sheet.prices_in(own).first().map(|price| price.amount.value);
        times(row).eq(times(own)) && sheet.prices_in(row).iter().any(|price| Some(price.amount.value) == first)
    };
    let belongs = |&row: &Node<'v>| {
        let shared_width = -row.rect().gap_x(main[0].rect());
        main.binary_search_by_key(&row.order(), |own| own.order()).is_ok()
            || shared_width > LEAST_SHARED_WIDTH * main[0].rect().width && !main.iter().any(|&own| repeats(row, own))
    };
    let mut kept: Vec<_> = rows.iter().copied().filter(belongs).collect();
    // An offer's details, once unfolded, give its times and its price again.
    kept.dedup_by(|later, earlier| !is_alike(*later, *earlier) && repeats(*later, *earlier));
    kept
}

/// The lists of two or more like boxes that each have a price and say what it is for.
fn repeated<'v>(sheet: &Sheet<'v>, prices: &[Node<'v>]) -> Vec<Vec<Node<'v>>> {
    let mut by_parent = BTreeMap::<usize, Vec<Node<'v>>>::new();
    for node in prices.iter().flat_map(|price| {
        price.lineage().take_while(|outer| outer.rect().height <= TALLEST_ROW && outer.tag() != "body")
    }) {
        let siblings = by_parent.entry(node.parent().map_or(0, Node::order)).or_default();
        if siblings.last() != Some(&node) {
            siblings.push(node);
        }
    }
    let mut lists: Vec<Vec<Node<'v>>> = Vec::new();
    for siblings in by_parent.into_values() {
        // An advert may stand anywhere among them.
        let samples = [0, siblings.len() - 1, siblings.len() / 4, siblings.len() / 2].map(|at| siblings[at]);
        let kin = |sample: &Node<'v>| siblings.iter().filter(|&&row| is_alike(row, *sample)).count();
        let model = samples.into_iter().max_by_key(kin).unwrap_or(siblings[0]);
        let mut list: Vec<_> =
            siblings.into_iter().filter(|&row| is_alike(row, model) && is_about_something(sheet, row)).collect();
        let is_same_template = |other: &&mut Vec<Node<'v>>| {
            list.first().is_some_and(|&row| is_alike(other[0], row) && other[0].entry().depth == row.entry().depth)
        };
        match lists.iter_mut().find(is_same_template) {
            Some(other) => other.append(&mut list),
            None => lists.extend(Some(list).filter(|list| !list.is_empty())),
        }
    }
    lists.retain(|list| list.len() >= 2);
    // Sections, and the rows of a grid, repeat too. What they hold has a heading or a picture of its own.
    let holds_cards = |outer: &Vec<Node<'v>>| {
        lists.iter().any(|inner| {
            let is_inside = |row: &Node<'_>| outer.iter().any(|each| each != row && each.contains(*row));
            inner.len() > outer.len() && inner.iter().all(|row| is_inside(row) && is_titled(row))
        })
    };
    let is_offers = |list: &Vec<Node<'_>>| {
        list.iter()
            .all(|row| is_titled(row) || is_bookable(sheet, *row) || row.lines().len() > 1 || row.texts().count() > 2)
    };
    lists.iter().filter(|list| !holds_cards(list) && is_offers(list)).cloned().collect()
}

/// Has more to say than a date and a price.
fn is_about_something(sheet: &Sheet<'_>, row: Node<'_>) -> bool {
    const MOST_TEXTS_OF_A_DAY: usize = 4;
    let (text, view) = (row.text(), sheet.view);
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !view.locale.is_calendar_word(word));
    let is_day = row.texts().count() <= MOST_TEXTS_OF_A_DAY
        && !dates_in(&text, &view.locale).is_empty()
        && !row.subtree().any(Node::is_heading);
    words.map(str::len).sum::<usize>() >= FEWEST_LETTERS && !is_day && !row.subtree().any(|node| node.tag() == "h1")
}

/// The one offer of a list of one: a price with a button that books it, or that the page counts.
fn lone_card<'v>(sheet: &Sheet<'v>, price: Node<'v>) -> Option<Node<'v>> {
    let lexicon = &sheet.view.lexicon;
    let is_counted = sheet.lines.iter().any(|line| count_before(lexicon, Term::Results, &line.text) == Some(1));
    let books = |node: Node<'_>| {
        node.is_seen() && node.is_clickable() && (is_counted || lexicon.mentions(Term::Book, &node.text()))
    };
    let mut boxes =
        price.lineage().take_while(|outer| outer.rect().height <= TALLEST_ROW / 2.0 && outer.tag() != "body");
    boxes.find(|&outer| {
        outer.subtree().any(Node::is_heading) && is_about_something(sheet, outer) && outer.subtree().any(books)
    })
}

/// Whether rows that can be picked have come since a moment.
pub fn has_list(view: &View, epoch: Epoch) -> bool {
    let sheet = Sheet::new(view);
    let is_pickable = |&row: &Node<'_>| sheet.times_in(row).len() >= 2 && is_bookable(&sheet, row);
    find(&sheet, |node| epoch.precedes(node), None).is_some_and(|rows| rows.iter().any(is_pickable))
}
