//! Decides which of a row's amounts can be paid, and what each covers.

use std::ops::Range;

use actiondex_snapshot::{Line, Node, Term, fold};

use rust_decimal::Decimal;

use super::Asked;
use super::prices::{Price, Sheet};
use super::rows::is_alike;
use crate::domain::{Basis, Reason, Stop};

/// A box with more words than this is not a price's own label.
const MOST_LABEL_WORDS: usize = 9;
/// How many words of a line, on either side of an amount, can be about it.
const NEAR_WORDS: usize = 4;

/// Type this many times as tall as another stands out from it.
const LARGER: f32 = 1.15;

/// An extra costs at most one part in this many of a fare.
const MOST_SHARE_OF_EXTRA: u8 = 3;

pub struct Fare<'s, 'v> {
    pub price: &'s Price<'v>,
    pub basis: Basis,
    /// The box that holds it and no other of the row's fares.
    pub cell: Node<'v>,
    /// What the row asks for one person or one night, beside its total.
    pub unit: Option<&'s Price<'v>>,
}

/// An amount with what the words beside it say.
struct Labelled<'s, 'v> {
    price: &'s Price<'v>,
    basis: Basis,
    /// A saving, a fee or an instalment.
    is_extra: bool,
    /// The cash part of a price in points.
    is_copay: bool,
}

/// For each row, its fares: one, or one for each fare family. A row that is sold out has none.
pub fn fares<'s, 'v>(sheet: &'s Sheet<'v>, rows: &[Node<'v>], asked: &Asked) -> Result<Vec<Vec<Fare<'s, 'v>>>, Stop> {
    let is_pinned = |price: &&Price<'_>| price.node.lineage().flat_map(Node::pins).any(|name| name == "offer_price");
    let has_pins = sheet.prices.iter().any(|price| is_pinned(&price));
    let mut all: Vec<Vec<_>> = rows
        .iter()
        .map(|&row| {
            let own = sheet.prices_in(row).iter().filter(|price| !has_pins || is_pinned(price));
            own.map(|price| label(sheet, row, price, asked))
                .map(|each| Labelled { is_extra: each.is_extra && !has_pins, ..each })
                .collect()
        })
        .collect();
    // "$305 incl. bag" reads as a fee, but no list has fees alone.
    let is_plain = |each: &Labelled<'_, '_>| !each.is_extra && !each.is_copay;
    if 2 * all.iter().filter(|row| row.iter().any(is_plain)).count() < all.len() {
        for row in all.iter_mut().filter(|row| !row.iter().any(is_plain)) {
            let dearest = row.iter_mut().max_by_key(|each| each.price.amount.value);
            dearest.into_iter().for_each(|each| each.is_extra = false);
        }
    }
    // So does it in one row, where it stands just where the other rows have their fares.
    let slot = |each: &Labelled<'_, 'v>| (each.price.node, each.price.node.entry().depth);
    let slots: Vec<_> = all.iter().flatten().filter(|each| is_plain(each)).map(slot).take(NEAR_WORDS).collect();
    for row in all.iter_mut().filter(|row| !row.iter().any(is_plain)) {
        let is_in_slot = |each: &&mut Labelled<'_, 'v>| {
            let (own, depth) = slot(each);
            slots.iter().any(|&(other, at)| {
                at == depth && other.tag() == own.tag() && other.attribute("class") == own.attribute("class")
            })
        };
        row.iter_mut()
            .filter(is_in_slot)
            .max_by_key(|each| each.price.amount.value)
            .into_iter()
            .for_each(|each| each.is_extra = false);
    }
    all.into_iter().zip(rows).map(|(amounts, &row)| choose(sheet, row, amounts, asked)).collect()
}

fn choose<'s, 'v>(
    sheet: &Sheet<'v>,
    row: Node<'v>,
    mut amounts: Vec<Labelled<'s, 'v>>,
    asked: &Asked,
) -> Result<Vec<Fare<'s, 'v>>, Stop> {
    let unclear = |why: &str| Err(Stop::new(Reason::UnclearPrice, format!("{why}: \"{}\"", row.text())));
    let has_copay = amounts.iter().any(|each| each.is_copay);
    let dearest_extra =
        amounts.iter().filter(|each| each.is_extra).map(|each| each.price).max_by_key(|price| price.amount.value);
    amounts.retain(|each| {
        !each.is_extra && !each.is_copay && each.price.amount.value.is_none_or(|value| !value.is_zero())
    });
    if amounts.is_empty() && has_copay {
        return unclear("the price is in points, with a part in cash");
    } else if amounts.iter().any(|each| each.price.amount.value.is_none()) {
        return unclear("an amount can be read in two ways");
    }
    let is_outdone = |extra: &Price<'_>| {
        amounts.iter().all(|each| each.price.amount.value < extra.amount.value && extra.size > LARGER * each.price.size)
    };
    if !amounts.is_empty() && dearest_extra.is_some_and(is_outdone) {
        return unclear("the amount that stands out is worded as a fee or a saving");
    }
    // A conversion into another currency follows the price, in smaller type or as a mere estimate.
    if let Some(first) = amounts.first().map(|each| each.price) {
        amounts.retain(|each| {
            let lead = sheet.lines[each.price.line].text[..each.price.amount.at.start].trim_end();
            let is_foreign =
                !each.price.amount.sign.currencies.iter().any(|own| first.amount.sign.currencies.contains(own));
            !(is_foreign && (each.price.size < first.size || lead.ends_with(['≈', '~', '(', '（'])))
        });
    }
    let is_unit = |each: &Labelled<'_, '_>| matches!(each.basis, Basis::PerPerson | Basis::PerNight | Basis::PerLeg);
    let unit = amounts.iter().find(|each| is_unit(each)).map(|each| each.price);
    let cheapest_total =
        amounts.iter().filter(|each| each.basis == Basis::Total).map(|each| each.price.amount.value).min();
    if cheapest_total.is_some() {
        amounts.retain(|each| each.basis == Basis::Total);
    } else if let Some(unit) = unit.filter(|_| !amounts.iter().all(is_unit)) {
        // An unmarked amount beside a price for one is the total only if it is a multiple of that.
        let is_multiple = |each: &Labelled<'_, '_>| {
            let ratio = each.price.amount.value.zip(unit.amount.value).map(|(whole, part)| (whole / part).round_dp(1));
            !is_unit(each) && ratio.is_some_and(|ratio| ratio.is_integer() && !ratio.is_zero())
        };
        if amounts.iter().any(is_multiple) {
            amounts.retain(is_multiple);
            amounts.iter_mut().for_each(|each| each.basis = Basis::Total);
        } else if amounts
            .iter()
            .all(|each| is_unit(each) || each.price.amount.value < unit.amount.value && each.price.size <= unit.size)
        {
            amounts.retain(is_unit);
        } else {
            return unclear("nothing says which amount is the total");
        }
    }

    let cell = |price: &Price<'v>| {
        own_box(row, price.node, |outer| {
            amounts
                .iter()
                .filter(|each| outer.contains(each.price.node))
                .any(|each| each.price.amount.value != price.amount.value)
        })
    };
    let mut fares: Vec<_> = amounts
        .iter()
        .map(|each| Fare { price: each.price, basis: each.basis, cell: cell(each.price), unit: None })
        .collect();
    if fares.iter().all(|fare| fare.price.amount.value == fares[0].price.amount.value) {
        fares.truncate(1);
        fares.iter_mut().for_each(|fare| fare.unit = unit.filter(|_| fare.basis == Basis::Total));
        return Ok(fares);
    }
    fares.dedup_by(|later, earlier| {
        later.cell == earlier.cell && later.price.amount.value == earlier.price.amount.value
    });
    let is_family = |fare: &Fare<'_, 'v>| {
        let is_named = fare.cell.tag() == "td"
            || fare.cell.subtree().any(Node::is_clickable)
            || fare.cell.texts().count() > 1
            || fare.cell.text().contains(' ');
        is_named
            && is_alike(fare.cell, fares[0].cell)
            && fares.iter().filter(|other| other.cell == fare.cell).count() == 1
    };
    if !fares.iter().all(is_family) {
        fares.sort_by_key(|fare| std::cmp::Reverse(fare.price.amount.value));
        let top = fares[0].price;
        // An extra that we have no word for costs a small part of the fare, or is in smaller type.
        let is_lesser = |fare: &Fare<'_, '_>| {
            let is_worded = fare.cell.text().chars().filter(|c| c.is_alphabetic()).count() > NEAR_WORDS;
            let is_small =
                fare.price.amount.value.map(|own| own * Decimal::from(MOST_SHARE_OF_EXTRA)) <= top.amount.value;
            top.size > LARGER * fare.price.size || is_worded && is_small && top.size >= fare.price.size
        };
        if !fares[1..].iter().all(|fare| is_lesser(fare) || fare.price.amount.value == fares[0].price.amount.value) {
            return unclear("a row has several amounts, and nothing says which is the price");
        }
        fares.truncate(1);
    }
    let is_for_other = |fare: &Fare<'_, '_>| {
        let named = sheet.view.lexicon.labels_in(&fold(&fare.cell.text()));
        let has = |option: &String| named.iter().any(|(label, _)| label == option);
        asked
            .choices
            .iter()
            .any(|choice| !has(&choice.value) && sheet.view.lexicon.options_of(&choice.label).iter().any(has))
    };
    if !fares.iter().all(is_for_other) {
        fares.retain(|fare| !is_for_other(fare));
    }
    Ok(fares)
}

/// The widest box within the row that is around a node and not too wide.
fn own_box<'v>(row: Node<'v>, node: Node<'v>, is_too_wide: impl Fn(Node<'v>) -> bool) -> Node<'v> {
    node.lineage()
        .take_while(|&outer| outer != row && row.contains(outer) && !is_too_wide(outer))
        .last()
        .unwrap_or(node)
}

fn label<'s, 'v>(sheet: &Sheet<'v>, row: Node<'v>, price: &'s Price<'v>, asked: &Asked) -> Labelled<'s, 'v> {
    let (lexicon, line) = (&sheet.view.lexicon, &sheet.lines[price.line]);
    let is_wordy = |node: Node<'_>| node.text().split(' ').count() > MOST_LABEL_WORDS;
    let cell = own_box(row, price.node, |outer| {
        sheet.prices_in(outer).len() > 1 || !sheet.times_in(outer).is_empty() || is_wordy(outer)
    });
    let basis_of = |text: &str| {
        let says = |term| lexicon.mentions(term, text);
        let is_stay = crate::widgets::count_before(lexicon, Term::Nights, text)
            .is_some_and(|count| asked.nights().is_none_or(|own| own == count));
        match () {
            () if says(Term::PerNight) => Basis::PerNight,
            () if says(Term::PerLeg) && asked.dates.len() != 1 => Basis::PerLeg,
            () if says(Term::PerPerson) => Basis::PerPerson,
            () if says(Term::Total) || is_stay => Basis::Total,
            () if says(Term::Nights) && !text.contains(char::is_numeric) => Basis::PerNight,
            () => Basis::Unknown,
        }
    };
    let (before, after) = words_around(sheet, row, price, |text| {
        basis_of(text) != Basis::Unknown || lexicon.mentions(Term::NotFare, text)
    });
    let own = if sheet.prices_in(cell).len() > 1 || is_wordy(cell) {
        format!("{before} {after}")
    } else {
        cell.text().replacen(&line.text[price.amount.at.clone()], " ", 1)
    };
    // A label may stand beside the price's box, or under it.
    let below = sheet.lines.get(price.line + 1).filter(|next| {
        !sheet.has_price(price.line + 1)
            && cell.parent().is_some_and(|outer| outer.contains(next.node()))
            && next.text.split(' ').count() <= NEAR_WORDS
    });
    let nearby = [own.clone(), format!("{before} {after}"), below.map(|next| next.text.clone()).unwrap_or_default()];
    let basis =
        nearby.iter().map(|text| basis_of(text)).find(|&basis| basis != Basis::Unknown).unwrap_or(Basis::Unknown);

    let (head, tail) = (line.text[..price.amount.at.start].trim_end(), line.text[price.amount.at.end..].trim_start());
    let is_points = |text: &str| lexicon.mentions(Term::Points, text);
    let is_copay =
        head.ends_with('+') && is_points(&last_words(head)) || tail.starts_with('+') && is_points(&first_words(tail));
    let is_signed = line.nodes_at(price.amount.at.clone()).next().is_some_and(|text| {
        let own = price.node.text();
        (own.starts_with(['+', '-', '−']) || text.facts().text.trim_start().starts_with(['+', '-', '−']))
            && head.ends_with(['+', '-', '−'])
    });
    // "$305 incl. bag" is a fare, and "incl. $40 taxes" is not.
    let is_inclusive = lexicon.mentions(Term::Including, &own) && !lexicon.mentions(Term::Including, &before);
    let is_extra =
        is_signed || lexicon.mentions(Term::NotFare, &own) && !is_inclusive && basis_of(&own) == Basis::Unknown;
    Labelled { price, basis, is_extra, is_copay }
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
    let parts = || line.parts.iter().filter(|(_, node)| row.contains(*node)).map(|(at, _)| at);
    let whole = parts().next().map_or(0, |at| at.start)..parts().next_back().map_or(0, |at| at.end);
    let fellows: Vec<&Range<usize>> =
        sheet.prices_in(row).iter().filter(|each| each.line == price.line).map(|each| &each.amount.at).collect();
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
