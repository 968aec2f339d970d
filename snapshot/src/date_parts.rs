//! Finds a date that is spread over several native fields.

use crate::control::is_field;
use crate::{Flags, Node};

/// The selects of a date that is chosen in two or three of them, if this is the lowest node around them or,
/// where they share that with other fields, the first of them.
pub fn date_selects(node: Node<'_>) -> Vec<Node<'_>> {
    const MOST_NODES: usize = 30;
    if node.tag() == "select" {
        return run_from(node);
    } else if !(3..=MOST_NODES).contains(&node.span().len()) || !node.is_seen() {
        return Vec::new();
    }
    let fields: Vec<_> = node.subtree().filter(|&part| is_field(part)).collect();
    let is_date = matches!(fields[..], [first, .., last] if first.shared_with(last) == node)
        && fields.len() <= 3
        && fields.iter().all(|field| field.tag() == "select")
        && fields.iter().filter(|select| has_days(select)).count() == 1;
    if is_date { fields } else { Vec::new() }
}

fn has_days(select: &Node<'_>) -> bool {
    let options = &select.facts().options;
    options.len() <= 32 && options.iter().any(|option| option.trim_end_matches(['日', '일', '.']) == "28")
}

/// A year, a month and a day, in any order and on one row.
fn run_from(first: Node<'_>) -> Vec<Node<'_>> {
    const MOST_NODES: usize = 12;
    let fields = first.page().between(first.order()..first.order() + MOST_NODES).filter(|&node| is_field(node));
    let run: Vec<_> = fields.take(3).take_while(|node| node.is_seen() && node.rect().same_row(first.rect())).collect();
    let has_months = |select: &Node<'_>| (12..=13).contains(&select.facts().options.len());
    let has_years = |select: &Node<'_>| {
        let is_year =
            |option: &String| option.trim_end_matches(['年', '년']).parse().is_ok_and(|year: u16| year > 2000);
        select.facts().options.last().is_some_and(is_year)
    };
    let parts: [fn(&Node<'_>) -> bool; 3] = [has_years, has_months, has_days];
    let is_date = parts.iter().all(|is_part| run.iter().filter(|select| is_part(select)).count() == 1);
    if is_date && run.len() == parts.len() { run } else { Vec::new() }
}

/// The inputs of a date that is typed into three small ones in a row, if this is the lowest node around them.
pub fn date_boxes(node: Node<'_>) -> Vec<Node<'_>> {
    const MOST_NODES: usize = 30;
    const WIDEST: f32 = 90.0;
    if !(4..=MOST_NODES).contains(&node.span().len()) || !node.is_seen() {
        return Vec::new();
    }
    let boxes: Vec<_> = node.subtree().filter(|&part| is_field(part) && part.is_seen()).collect();
    let is_box = |part: &Node<'_>| {
        part.tag() == "input"
            && part.has(Flags::EDITABLE)
            && part.rect().width <= WIDEST
            && part.rect().same_row(boxes[0].rect())
    };
    let is_separator =
        |text: Node<'_>| text.facts().text.chars().all(|c| !c.is_alphabetic() || "年月日년월일".contains(c));
    let is_date = matches!(boxes[..], [first, _, last] if first.shared_with(last) == node)
        && boxes.iter().all(is_box)
        && node.texts().count() >= 2
        && node.texts().all(is_separator)
        && !node.subtree().any(|part| part.tag() == "button");
    if is_date { boxes } else { Vec::new() }
}
