//! What the words beside an amount say of it: what it covers, or that it is no fare.

use std::ops::Range;

use actiondex_snapshot::{Lexicon, Line, Node, Term, fold};

use super::Asked;
use super::prices::{Price, Sheet, valid_text};
use crate::domain::Basis;
use crate::widgets::{count_before, counts_beside};

/// A box with more words than this is not a price's own label.
const MOST_LABEL_WORDS: usize = 9;
/// How many words of a line, on either side of an amount, can be about it.
const NEAR_WORDS: usize = 4;

/// Miles that are earned, or flown, are fewer than this for each unit of the fare.
const POINTS_PER_COPAY: u32 = 100;

/// A lower number before an "x" counts people or nights.
const FEWEST_INSTALMENTS: u8 = 5;
const SIGNS: [char; 5] = ['+', '＋', '-', '−', '–'];

pub struct Labelled<'s, 'v> {
    pub price: &'s Price<'v>,
    pub basis: Basis,
    /// A saving, a fee or an instalment.
    pub is_extra: bool,
    /// Its nearest words are those of a fee or a saving, whatever else its line says.
    pub may_be_part: bool,
    /// The cash part of a price in points.
    pub is_copay: bool,
    /// It is for another cabin than the one asked.
    pub is_for_other: bool,
}

/// The widest box within the row that is around a node and not too wide.
pub fn own_box<'v>(row: Node<'v>, node: Node<'v>, is_too_wide: impl Fn(Node<'v>) -> bool) -> Node<'v> {
    node.lineage()
        .take_while(|&outer| outer != row && row.contains(outer) && !is_too_wide(outer))
        .filter(|outer| outer.rect().area() > 0.0)
        .last()
        .unwrap_or(node)
}

fn is_spread(line: &Line<'_>) -> bool {
    line.parts
        .windows(2)
        .filter(|pair| {
            pair[0].1.parent() != pair[1].1.parent()
                && pair[0].1.rect().gap_x(pair[1].1.rect()) > pair[0].1.rect().height
        })
        .count()
        >= 2
}

/// The texts of the line just above a list, if it has several and so heads columns.
pub fn column_heads<'v>(sheet: &Sheet<'v>, first: Node<'v>) -> Vec<Node<'v>> {
    const NEAR: f32 = 60.0;
    let Some(at) = sheet.lines.iter().rposition(|line| line.parts[0].1.order() < first.order()) else {
        return Vec::new();
    };
    let texts: Vec<_> = sheet.lines[at].parts.iter().map(|&(_, text)| text).collect();
    let is_tab =
        |text: &Node<'_>| text.lineage().any(|outer| matches!(outer.role(), "tab" | "radio") || outer.tag() == "label");
    let is_header = texts.len() > 1
        && texts.iter().all(|text| text.lineage().any(|outer| outer.tag() == "th" || outer.role() == "columnheader"));
    if (is_header || is_spread(&sheet.lines[at]))
        && !sheet.has_price(at)
        && texts[0].rect().gap_y(first.rect()) <= NEAR
        && !texts.iter().any(is_tab)
    {
        texts
    } else {
        Vec::new()
    }
}

pub fn label<'s, 'v>(
    sheet: &Sheet<'v>,
    row: Node<'v>,
    heads: &[Node<'v>],
    price: &'s Price<'v>,
    asked: &Asked,
) -> Labelled<'s, 'v> {
    let (lexicon, line) = (&sheet.view.lexicon, &sheet.lines[price.line]);
    let is_wordy = |node: Node<'_>| node.text().split(' ').count() > MOST_LABEL_WORDS;
    let cell = own_box(row, price.node, |outer| {
        sheet.prices_in(outer).len() > 1 || !sheet.times_in(outer).is_empty() || is_wordy(outer)
    });
    let basis_of = |text: &str| {
        let says = |term| lexicon.mentions(term, text);
        let is_stay = count_before(lexicon, Term::Nights, text)
            .is_some_and(|count| asked.nights().is_none_or(|own| own == count));
        let is_party = || {
            asked.party() > 1
                && asked.counts.iter().any(|count| counts_beside(lexicon, &count.label, text).contains(&asked.party()))
        };
        match () {
            () if says(Term::PerNight) => Basis::PerNight,
            () if says(Term::PerLeg) && asked.dates.len() != 1 => Basis::PerLeg,
            () if says(Term::PerPerson) => Basis::PerPerson,
            () if says(Term::Total) || is_stay || is_party() => Basis::Total,
            () if says(Term::Nights) && !text.contains(char::is_numeric) => Basis::PerNight,
            () if text.contains('/') && count_before(lexicon, Term::Nights, text) == Some(1) => Basis::PerNight,
            () => Basis::Unknown,
        }
    };
    let (before, after) = words_around(sheet, row, price, |text| {
        basis_of(text) != Basis::Unknown || lexicon.mentions(Term::NotFare, text)
    });
    let own = if sheet.prices_in(cell).len() > 1 || is_wordy(cell) {
        format!("{before} {after}")
    } else {
        valid_text(cell).replacen(&line.text[price.amount.at.clone()], " ", 1)
    };
    // A label may stand beside the price's box, or on a line of its own: above each amount of a stack, or else below.
    let label_at = |line: Option<usize>| {
        let next = sheet.lines.get(line.filter(|&at| !sheet.has_price(at))?)?;
        let is_own =
            cell.parent()?.contains(next.node()) && next.node().rect().gap_x(cell.rect()) < 0.0 && !is_spread(next);
        (is_own && next.text.split(' ').count() <= NEAR_WORDS && basis_of(&next.text) != Basis::Unknown)
            .then(|| next.text.clone())
    };
    let top = cell.parent().and_then(|stack| sheet.prices_in(stack).first()).map_or(price.line, |first| first.line);
    let stacked =
        label_at(if label_at(top.checked_sub(1)).is_some() { price.line.checked_sub(1) } else { Some(price.line + 1) });
    // A heading is over a column if it is over no other amount of the row.
    let column = own_box(row, price.node, |outer| sheet.prices_in(outer).len() > 1).rect();
    let is_over = |head: &&Node<'_>| {
        let middle = head.rect().x + head.rect().width / 2.0;
        (column.x..=column.right()).contains(&middle) && 2.0 * column.width < row.rect().width
    };
    let own_heads = price
        .node
        .lineage()
        .take_while(|&outer| outer != row)
        .find(|outer| outer.tag() == "tr")
        .and_then(|own| own.parent()?.children().find(|first| !sheet.prices_in(*first).is_empty()));
    let own_heads = own_heads.map(|first| column_heads(sheet, first)).unwrap_or_default();
    let over: Vec<_> = heads.iter().chain(&own_heads).filter(is_over).copied().collect();
    let head = over.iter().map(|text| text.facts().text.trim()).collect::<Vec<_>>().join(" ");
    let nearby = [own.clone(), format!("{before} {after}"), stacked.unwrap_or_default(), head.clone()];
    let basis =
        nearby.iter().map(|text| basis_of(text)).find(|&basis| basis != Basis::Unknown).unwrap_or(Basis::Unknown);

    let (lead, tail) = (line.text[..price.amount.at.start].trim_end(), line.text[price.amount.at.end..].trim_start());
    let is_points = |text: &str| lexicon.mentions(Term::Points, text);
    let is_copay =
        lead.ends_with('+') && is_points(&last_words(lead)) || tail.starts_with('+') && is_points(&first_words(tail));
    // A row's only amount is the cash part if it comes with a plus, or after thousands of points that are not earned.
    let costs_points = |text: String| {
        count_before(lexicon, Term::Points, &text)
            .is_some_and(|points| price.amount.value < Some((points / POINTS_PER_COPAY).into()))
            && !lexicon.mentions(Term::NotFare, &text)
            && !text.contains('+')
            && text.split(' ').count() == 2
    };
    let is_after_points = || {
        row.texts().take_while(|text| text.order() < price.node.order()).any(|text| costs_points(text.element().text()))
    };
    let is_copay = is_copay
        || sheet.prices_in(row).len() == 1
            && (price.node.text().starts_with('+') && price.node.text().len() <= price.amount.at.len() + 2
                || is_after_points());
    let is_signed = line.nodes_at(price.amount.at.clone()).next().is_some_and(|text| {
        let own = price.node.text();
        (own.starts_with(SIGNS) || text.facts().text.trim_start().starts_with(SIGNS)) && lead.ends_with(SIGNS)
    });
    // "$305 incl. bag" is a fare, and "incl. $40 taxes" is not.
    let is_inclusive = lexicon.mentions(Term::Including, &own) && !lexicon.mentions(Term::Including, &before);
    // "10x de R$ 84"
    let is_instalment = lead.split_whitespace().rev().take(2).any(|word| {
        word.strip_suffix(['x', '×'])
            .is_some_and(|count| count.parse::<u8>().is_ok_and(|count| count >= FEWEST_INSTALMENTS))
    });
    let is_extra = is_instalment
        || is_signed
        || lexicon.mentions(Term::NotFare, &own) && !is_inclusive && basis_of(&own) == Basis::Unknown;
    let is_extra = is_extra
        || basis == Basis::Unknown
            && lexicon.mentions(Term::NotFare, &head)
            && !lexicon.mentions(Term::Including, &head);
    let named: Vec<_> = cell.texts().chain(over).flat_map(|text| options_named(lexicon, &text.facts().text)).collect();
    let has = |option: &String| named.contains(&option.as_str());
    let is_for_other =
        asked.choices.iter().any(|choice| !has(&choice.value) && lexicon.options_of(&choice.label).iter().any(has));
    let may_be_part = basis_of(&nearby[1]) == Basis::Unknown
        && (lexicon.mentions(Term::NotFare, &nearby[1]) || lexicon.mentions(Term::Including, &before));
    Labelled { price, basis, is_extra, may_be_part, is_copay, is_for_other }
}

/// The labels of which a text is about nothing but a plain name: "Business Saver", and not "First bag free".
pub fn options_named<'l>(lexicon: &'l Lexicon, text: &str) -> Vec<&'l str> {
    let folded = fold(text);
    let named = lexicon
        .labels_in(&folded)
        .into_iter()
        .filter(|(label, at)| lexicon.is_all(&folded, at.clone()) && lexicon.is_distinct(label, text));
    named.map(|(label, _)| label).collect()
}

fn first_words(text: &str) -> String {
    text.split_whitespace().take(NEAR_WORDS).collect::<Vec<_>>().join(" ")
}

fn last_words(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words[words.len().saturating_sub(NEAR_WORDS)..].join(" ")
}

/// The words of an amount's line that are its own. Those between two amounts are split at a comma or a dot; without
/// one, they go to the later amount if the line's first amount has its label before it too.
fn words_around(
    sheet: &Sheet<'_>,
    row: Node<'_>,
    price: &Price<'_>,
    is_label: impl Fn(&str) -> bool,
) -> (String, String) {
    let line: &Line<'_> = &sheet.lines[price.line];
    // Words in another amount's box are that one's.
    let is_own = |text: Node<'_>| {
        row.contains(text)
            && text
                .lineage()
                .find(|&outer| !sheet.prices_in(outer).is_empty())
                .is_some_and(|outer| outer.contains(price.node))
    };
    let parts = || line.parts.iter().filter(|(_, node)| is_own(*node)).map(|(at, _)| at);
    let whole = parts().next().map_or(0, |at| at.start)..parts().next_back().map_or(0, |at| at.end);
    let fellows: Vec<&Range<usize>> = sheet
        .prices_in(row)
        .iter()
        .filter(|each| {
            each.line == price.line && whole.start <= each.amount.at.start && each.amount.at.end <= whole.end
                || each.amount.at == price.amount.at && each.line == price.line
        })
        .map(|each| &each.amount.at)
        .collect();
    let at = fellows.iter().position(|own| **own == price.amount.at).unwrap_or_default();
    let text = |from: usize, to: usize| line.text.get(from..to).unwrap_or_default();
    let is_break = |c| ['·', '•', '|', ',', ';', '(', '，', '（'].contains(&c);
    let leading = |text: &str| last_words(text.rsplit(is_break).next().unwrap_or_default());
    let trailing = |text: &str| first_words(text.split(is_break).next().unwrap_or_default());
    let labels_lead = is_label(&leading(text(whole.start, fellows[0].start)));

    let before = text(at.checked_sub(1).map_or(whole.start, |earlier| fellows[earlier].end), price.amount.at.start);
    let after = text(price.amount.at.end, fellows.get(at + 1).map_or(whole.end, |later| later.start));
    (
        if at == 0 || labels_lead || before.contains(is_break) { leading(before) } else { String::new() },
        if at + 1 == fellows.len() || !labels_lead || after.contains(is_break) {
            trailing(after)
        } else {
            String::new()
        },
    )
}
