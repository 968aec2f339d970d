//! Recognises a number between a minus and a plus as one control.

use crate::control::{Draft, has_words};
use crate::{Kind, Lexicon, Node, Term};

/// How many levels above the number the buttons may be.
const MOST_LEVELS: usize = 4;
/// A row with more nodes than this is more than a stepper.
const MOST_NODES: usize = 40;
/// How far from the number, in pixels, a button may be.
const MOST_DISTANCE: f32 = 80.0;
/// One that says that it adds or subtracts may be anywhere in a row of at most this height.
const TALLEST_ROW: f32 = 90.0;

/// Replaces each number with two buttons by a stepper.
pub(crate) fn gather<'p>(root: Node<'p>, mut drafts: Vec<Draft<'p>>, lexicon: &Lexicon) -> Vec<Draft<'p>> {
    let numbers = root.subtree().filter(|node| node.is_seen() && (node.is_text() || node.tag() == "input"));
    let is_count = |text: &str| text.split_whitespace().next().is_some_and(|first| first.parse::<u8>().is_ok());
    let mut found: Vec<_> = numbers
        .filter(|node| is_count(&node.facts().text))
        .filter_map(|number| Some((number, buttons_beside(number, &drafts, lexicon)?)))
        .collect();
    // A caption such as "12 and over" may be as near to the buttons as their number is.
    found.sort_by_key(|&(number, (minus, plus))| (minus.order(), remoteness(number, minus, plus)));
    found.dedup_by_key(|(_, (minus, _))| *minus);
    for (number, (minus, plus)) in found {
        let node = number.element();
        let around = minus.shared_with(plus);
        // The labels may be those of a field that is kept for screen readers.
        let is_part = |draft: &Draft<'_>| {
            [node, minus, plus, around].contains(&draft.node)
                || draft.node.tag() == "input" && !draft.node.is_seen() && around.contains(draft.node)
        };
        let labels = drafts.extract_if(.., |draft| is_part(draft)).flat_map(|draft| draft.labels).collect();
        let at = drafts.partition_point(|draft| draft.node.order() < node.order());
        drafts.insert(at, Draft { node, kind: Kind::Stepper, labels, steps: Some((minus, plus)) });
    }
    drafts
}

/// Least for the text that is a stepper's number.
pub fn remoteness(text: Node<'_>, minus: Node<'_>, plus: Node<'_>) -> impl Ord + use<> {
    let distance = text.rect().distance(minus.rect()) + text.rect().distance(plus.rect());
    let own = text.facts().text.trim();
    (!own.starts_with(char::is_numeric), own.parse::<u8>().is_err(), distance as u32)
}

fn buttons_beside<'p>(number: Node<'p>, drafts: &[Draft<'p>], lexicon: &Lexicon) -> Option<(Node<'p>, Node<'p>)> {
    let is_sign = |node: Node<'_>, term| {
        lexicon.reads(term, node)
            || node.attribute("aria-label").is_some_and(|name| lexicon.mentions(term, name))
            || node.subtree().any(|n| lexicon.is_coded(term, n))
    };
    let rows = number.lineage().skip(1).take(MOST_LEVELS).take_while(|row| row.span().len() <= MOST_NODES);
    for row in rows {
        let is_button = |node: Node<'_>| {
            let drafted = drafts.binary_search_by_key(&node.order(), |draft| draft.node.order());
            let signed = |term| node.children().any(|text| text.is_text() && lexicon.says(term, &text.facts().text));
            drafted.is_ok_and(|at| drafts[at].kind == Kind::Button)
                || [Term::Increase, Term::Decrease]
                    .into_iter()
                    .any(|term| signed(term) || node.is_drawn_icon() && lexicon.is_coded(term, node))
        };
        let mut buttons: Vec<Node<'p>> = Vec::new();
        for node in row.subtree().filter(|node| node.is_seen() && !node.is_text() && !node.contains(number)) {
            let is_named = || [Term::Increase, Term::Decrease].into_iter().any(|term| is_sign(node, term));
            let is_close = node.rect().same_row(number.rect()) && node.rect().distance(number.rect()) <= MOST_DISTANCE;
            let beside = is_close || row.rect().height <= TALLEST_ROW && is_named();
            let is_part = buttons.last().is_some_and(|outer| outer.contains(node));
            if beside
                && !is_part
                && is_button(node)
                && (!has_words(node) || is_sign(node, Term::Increase) || is_sign(node, Term::Decrease))
            {
                buttons.push(node);
            }
        }
        if let [first, second] = buttons[..] {
            let (a, b) = (first.rect(), second.rect());
            let says = |node, term, opposite| is_sign(node, term) && !is_sign(node, opposite);
            // The dashes of a date are no stepper.
            if [first, second].iter().all(|&each| says(each, Term::Decrease, Term::Increase)) {
                return None;
            }
            // Without a word on them, the plus is the upper one, or the later one on the line.
            let swapped = match () {
                () if says(first, Term::Increase, Term::Decrease) || says(second, Term::Decrease, Term::Increase) => {
                    true
                }
                () if says(first, Term::Decrease, Term::Increase) || says(second, Term::Increase, Term::Decrease) => {
                    false
                }
                () if a.gap_x(b) < -a.width / 2.0 => a.y < b.y,
                () => b.read_before(a, number.page().right_to_left),
            };
            return Some(if swapped { (second, first) } else { (first, second) });
        }
    }
    None
}
