//! Finds the amounts of money and the clock times that a page shows.

use std::collections::HashSet;
use std::ops::Range;

use actiondex_snapshot::{Flags, Line, Node};

use crate::domain::Airport;
use crate::domain::money::{Amount, is_code};
use crate::index::View;

/// A number below this, beside a code that is also an airport's, counts stops or hours.
const MOST_BESIDE_AIRPORT: u8 = 30;

pub struct Price<'v> {
    pub amount: Amount<'v>,
    /// The lowest element around it.
    pub node: Node<'v>,
    /// The height of its type, in pixels.
    pub size: f32,
    /// Its line's position in the sheet.
    pub line: usize,
}

pub struct Time<'v> {
    /// As `HH:MM`, on the 24-hour clock where the page says which half of the day is meant.
    pub clock: String,
    pub node: Node<'v>,
}

/// A page as lines of text, without what is struck out. All lists are in document order.
pub struct Sheet<'v> {
    pub view: &'v View,
    pub lines: Vec<Line<'v>>,
    pub prices: Vec<Price<'v>>,
    pub times: Vec<Time<'v>>,
}

impl<'v> Sheet<'v> {
    pub fn new(view: &'v View) -> Sheet<'v> {
        let is_caption =
            |node: Node<'_>| node.tag() == "input" && matches!(node.attribute("type"), Some("submit" | "button"));
        let is_read = |&node: &Node<'_>| {
            node.is_seen()
                && !is_void(node)
                && (node.is_text() || is_caption(node))
                && !node.facts().text.trim().is_empty()
        };
        let mut lines = Line::join(view.page.nodes().filter(is_read));
        lines.dedup_by(|below, above| {
            let is_one = is_stacked_amount(view, above.parts[above.parts.len() - 1].1, below.parts[0].1);
            if is_one {
                above.append(below);
            }
            is_one
        });
        let (mut prices, mut times) = (Vec::new(), Vec::new());
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.text.contains(char::is_numeric)) {
            let text = line.tabbed();
            let amounts = view.locale.signs.amounts_in(&text);
            let is_free =
                |part: &Range<usize>| amounts.iter().all(|each| each.at.end <= part.start || part.end <= each.at.start);
            times.extend(
                clocks(&text)
                    .filter(|(part, _)| is_free(part))
                    .map(|(part, clock)| Time { clock, node: line.node_at(part) }),
            );
            prices.extend(amounts.into_iter().map(|amount| Price {
                node: line.node_at(amount.at.clone()),
                size: line.nodes_at(amount.at.clone()).map(|text| text.rect().height).fold(0.0, f32::max),
                amount,
                line: at,
            }));
        }
        // "MAD 1 stop", on a page that is priced in something else.
        let large: HashSet<_> = prices
            .iter()
            .filter(|price| price.amount.value >= Some(MOST_BESIDE_AIRPORT.into()))
            .map(|price| &*price.amount.sign.text)
            .collect();
        prices.retain(|price| {
            let sign = &*price.amount.sign.text;
            large.is_empty() || large.contains(sign) || !is_code(sign) || Airport::with_code(sign).is_none()
        });
        Sheet { view, lines, prices, times }
    }

    pub fn prices_in(&self, node: Node<'_>) -> &[Price<'v>] {
        within(&self.prices, node, |price| price.node.order())
    }

    pub fn times_in(&self, node: Node<'_>) -> &[Time<'v>] {
        within(&self.times, node, |time| time.node.order())
    }

    pub fn has_price(&self, line: usize) -> bool {
        self.prices.binary_search_by_key(&line, |price| price.line).is_ok()
    }
}

/// Struck out, or a word that is about what is: "was" in "was ~~$340~~".
fn is_void(text: Node<'_>) -> bool {
    const MOST_NODES: usize = 8;
    let is_about_struck = |phrase: Node<'_>| {
        let mut numbers = phrase.texts().filter(|each| each.facts().text.contains(char::is_numeric)).peekable();
        numbers.peek().is_some() && numbers.all(|each| each.has(Flags::STRUCK))
    };
    text.has(Flags::STRUCK)
        || text.parent().is_some_and(|phrase| phrase.span().len() <= MOST_NODES && is_about_struck(phrase))
}

/// What a person reads in a box, without what is void.
pub fn valid_text(node: Node<'_>) -> String {
    Line::join(node.texts().filter(|&text| !is_void(text)))
        .into_iter()
        .map(|line| line.text)
        .collect::<Vec<_>>()
        .join(" ")
}

/// A currency on one line and its number on the next, or the other way round, in a box with no other number.
fn is_stacked_amount(view: &View, above: Node<'_>, below: Node<'_>) -> bool {
    const MOST_TEXTS: usize = 8;
    let (a, b) = (above.facts().text.trim(), below.facts().text.trim());
    let is_number = |text: &str| text.starts_with(char::is_numeric) && !text.contains(char::is_alphabetic);
    let is_amount = || {
        let both = Line::stacked(a, b);
        let amounts = view.locale.signs.amounts_in(&both);
        let cell = above.shared_with(below);
        matches!(&amounts[..], [only] if only.at.start < a.len() && only.at.end == both.len())
            && cell.texts().count() <= MOST_TEXTS
            && cell.texts().filter(|text| is_number(text.facts().text.trim())).count() == 1
    };
    (is_number(a) || is_number(b)) && above.rect().gap_x(below.rect()) < 0.0 && is_amount()
}

fn within<'a, T>(items: &'a [T], node: Node<'_>, order: impl Fn(&T) -> usize) -> &'a [T] {
    let position = |at| items.partition_point(|item| order(item) < at);
    let start = position(node.span().start);
    &items[start..position(node.span().end).max(start)]
}

/// `6:15 PM`, `18.15`, `18h15` and `18時15分`.
fn clocks(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    text.match_indices([':', '：', '.', 'h', '時', '时']).filter_map(|(at, mark)| {
        let (before, after) = (&text[..at], &text[at + mark.len()..]);
        let start = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let (hour, minute): (u8, u8) = (before[start..].parse().ok()?, after[..after.len() - rest.len()].parse().ok()?);
        let is_loose = mark == "." || mark == "h";
        let goes_on = is_loose && (rest.starts_with(['.', 'm']) || before[..start].ends_with('.') || at - start < 2);
        if hour > 24 || minute > 59 || after.len() - rest.len() != 2 || at - start > 2 || goes_on {
            return None;
        }
        let half: String =
            rest.trim_start().chars().filter(|&c| c != '.').take(3).collect::<String>().to_ascii_lowercase();
        let is_half = |name| half.strip_prefix(name).is_some_and(|more| !more.starts_with(char::is_alphabetic));
        let hour = match () {
            () if is_half("pm") => hour % 12 + 12,
            () if is_half("am") => hour % 12,
            () => hour,
        };
        Some((start..text.len() - rest.len(), format!("{hour:02}:{minute:02}")))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_clock_times_and_no_dates_or_durations() {
        let read = |text| super::clocks(text).map(|(_, clock)| clock).collect::<Vec<_>>();
        assert_eq!(read("6:15 AM – 1:40 p.m. 7h 25m"), ["06:15", "13:40"]);
        assert_eq!(read("06h15 → 18.40, 12:05 Amsterdam"), ["06:15", "18:40", "12:05"]);
        assert_eq!(read("09.03.2027 2h35 4.50 10h25m"), [""; 0]);
    }
}
