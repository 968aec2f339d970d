//! Decides which of a row's amounts can be paid, and what each covers.

use actiondex_snapshot::{Node, Term};

use rust_decimal::Decimal;

use super::Asked;
use super::labelled::{Labelled, column_heads, label, own_box};
use super::prices::{Price, Sheet};
use super::rows::is_alike;
use crate::domain::{Basis, Reason, Stop};

/// Type this many times as tall as another stands out from it.
const LARGER: f32 = 1.15;

/// An extra costs at most one part in this many of a fare.
const MOST_SHARE_OF_EXTRA: u8 = 3;

/// One part in this many of a fare is no fare, whatever it is called.
const MOST_SHARE_OF_TRIFLE: u8 = 8;

/// How many fares show where a row has its own.
const SAMPLES: usize = 4;
/// More letters than this beside an amount say what it is for.
const LONGEST_SIGN: usize = 3;

pub struct Fare<'s, 'v> {
    pub price: &'s Price<'v>,
    pub basis: Basis,
    /// The box that holds it and no other of the row's fares.
    pub cell: Node<'v>,
    /// What the row asks for one person or one night, beside its total.
    pub unit: Option<&'s Price<'v>>,
}

/// For each row, its fares: one, or one for each fare family. A row that is sold out has none.
pub fn fares<'s, 'v>(sheet: &'s Sheet<'v>, rows: &[Node<'v>], asked: &Asked) -> Result<Vec<Vec<Fare<'s, 'v>>>, Stop> {
    let is_pinned = |price: &&Price<'_>| price.node.lineage().flat_map(Node::pins).any(|name| name == "offer_price");
    let has_pins = sheet.prices.iter().any(|price| is_pinned(&price));
    let heads = rows.first().map(|&first| column_heads(sheet, first)).unwrap_or_default();
    let mut all: Vec<Vec<_>> = rows
        .iter()
        .map(|&row| {
            let own = sheet.prices_in(row).iter().filter(|price| !has_pins || is_pinned(price));
            own.map(|price| label(sheet, row, &heads, price, asked))
                .map(|each| Labelled { is_extra: each.is_extra && !has_pins, ..each })
                .collect()
        })
        .collect();
    if let Some(other) = all
        .iter()
        .flatten()
        .find(|each| each.is_for_other)
        .filter(|_| all.iter().flatten().all(|each| each.is_for_other || each.is_extra))
    {
        let row = rows.iter().find(|row| row.contains(other.price.node)).map(|row| row.text()).unwrap_or_default();
        return Err(Stop::new(
            Reason::QueryMismatch,
            format!("every fare is for another choice than the one asked: \"{row}\""),
        ));
    }
    all.iter_mut().for_each(|row| row.retain(|each| !each.is_for_other));
    all.iter_mut().zip(rows).try_for_each(|(amounts, &row)| reassign_basis(amounts, row))?;
    mark_multiples(&mut all, asked);
    // An amount that is the same in most rows, beside a higher one that is not, is a fee whatever it is called.
    let values: Vec<_> = all.iter().flatten().map(|each| each.price.amount.value).collect();
    let is_constant = |value| 2 * values.iter().filter(|own| **own == value).count() > rows.len().max(SAMPLES);
    for row in &mut all {
        let varying =
            row.iter().map(|each| each.price.amount.value).filter(|&value| !is_constant(value)).max().flatten();
        let is_fee = |each: &&mut Labelled<'_, '_>| {
            each.basis == Basis::Unknown && is_constant(each.price.amount.value) && is_small(each.price, varying)
        };
        row.iter_mut().filter(is_fee).for_each(|each| each.is_extra = true);
    }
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
    let slots: Vec<_> = all.iter().flatten().filter(|each| is_plain(each)).map(slot).take(SAMPLES).collect();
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
    // A fare family's tile names the bags that it includes.
    for (amounts, &row) in all.iter_mut().zip(rows) {
        let Some(plain) = amounts.iter().find(|each| is_plain(each)).map(|each| each.price) else { continue };
        let tile = |price: &Price<'v>| own_box(row, price.node, |outer| sheet.prices_in(outer).len() > 1);
        for each in amounts.iter_mut().filter(|each| !is_small(each.price, plain.amount.value)) {
            let own = tile(each.price);
            each.is_extra &= !(is_parallel(each.price, plain) && is_alike(own, tile(plain)) && is_pickable(own));
        }
    }
    let lowest = all.iter().flatten().filter(|each| is_plain(each)).filter_map(|each| each.price.amount.value).min();
    let is_in_doubt = |row: &Vec<Labelled<'_, '_>>| {
        !row.iter().any(|each| !each.is_extra) && row.iter().any(|each| !is_small(each.price, lowest))
    };
    if let Some((_, row)) = all.iter().zip(rows).find(|(amounts, _)| is_in_doubt(amounts)) {
        return Err(Stop::new(
            Reason::UnclearPrice,
            format!("a row's amount is worded as a fee, and is as large as a fare: \"{}\"", row.text()),
        ));
    }
    let mut fares: Vec<_> =
        all.into_iter().zip(rows).map(|(amounts, &row)| choose(sheet, row, amounts)).collect::<Result<_, _>>()?;
    if asked.nights().is_some() {
        keep_stays(rows, &mut fares)?;
    }
    Ok(fares)
}

/// In "$305" above "total, incl. $40 in fees", the total is not $40. Nor is it ever less than the amount that stands out.
fn reassign_basis(amounts: &mut [Labelled<'_, '_>], row: Node<'_>) -> Result<(), Stop> {
    for at in 0..amounts.len() {
        let Labelled { price, basis, may_be_part, is_extra, .. } = amounts[at];
        let is_above = |other: &Labelled<'_, '_>| {
            !other.is_extra
                && !other.is_copay
                && other.price.amount.sign.text == price.amount.sign.text
                && other.price.amount.value > price.amount.value
                && (may_be_part || LARGER * other.price.size >= price.size)
                && (other.basis == Basis::Unknown || may_be_part)
        };
        let nearest = amounts[..at].iter().rposition(is_above).or_else(|| amounts.iter().position(is_above));
        let Some(main) = nearest.filter(|_| basis != Basis::Unknown && !is_extra) else {
            continue;
        };
        let main_price = amounts[main].price;
        if may_be_part || basis == Basis::Total && is_small(price, main_price.amount.value) {
            (amounts[at].is_extra, amounts[at].basis) = (true, Basis::Unknown);
            if amounts[main].basis == Basis::Unknown
                && main_price.line + 1 >= price.line
                && main_price.line <= price.line
            {
                amounts[main].basis = basis;
            }
        } else if basis == Basis::Total && main_price.size > LARGER * price.size {
            let message = format!("a row's total is less than the amount that stands out: \"{}\"", row.text());
            return Err(Stop::new(Reason::UnclearPrice, message));
        }
    }
    Ok(())
}

/// Where every row with two amounts has one that is the party's or the stay's multiple of the other, that is the total.
fn mark_multiples(all: &mut [Vec<Labelled<'_, '_>>], asked: &Asked) {
    let value = |each: &Labelled<'_, '_>| each.price.amount.value.unwrap_or_default();
    let plain = |row: &[Labelled<'_, '_>]| -> Vec<_> {
        row.iter().filter(|each| !each.is_extra && !each.is_copay).map(value).collect()
    };
    let pairs: Vec<_> = all
        .iter()
        .map(|row| plain(row))
        .filter_map(|own| if let [a, b] = own[..] { Some((a.min(b), a.max(b))) } else { None })
        .collect();
    let Some(times) = pairs.first().and_then(|&(part, whole)| times_in(whole, part)).filter(|&times| times > 1) else {
        return;
    };
    let is_expected =
        asked.nights() == Some(times) || asked.party() == times || asked.counts.is_empty() && pairs.len() >= SAMPLES;
    if !is_expected
        || 2 * pairs.len() <= all.len()
        || pairs.iter().any(|&(part, whole)| times_in(whole, part) != Some(times))
    {
        return;
    }
    for row in all.iter_mut().filter(|row| plain(row).len() == 2 && row.iter().all(|each| each.basis == Basis::Unknown))
    {
        let whole = plain(row).into_iter().max();
        for each in row.iter_mut().filter(|each| !each.is_extra) {
            let unit = if asked.nights() == Some(times) { Basis::PerNight } else { Basis::PerPerson };
            each.basis = if each.price.amount.value == whole { Basis::Total } else { unit };
        }
    }
}

/// How many parts make the whole, if each may have been rounded to a whole unit.
fn times_in(whole: Decimal, part: Decimal) -> Option<u32> {
    let times = whole.checked_div(part)?.round();
    u32::try_from(times).ok().filter(|_| !times.is_zero() && (whole - times * part).abs() <= times)
}

/// Where stays say what their price covers, a card that does not is something else: a tour, a gift card, a month.
fn keep_stays(rows: &[Node<'_>], fares: &mut [Vec<Fare<'_, '_>>]) -> Result<(), Stop> {
    let is_stated = |own: &[Fare<'_, '_>]| own.iter().any(|fare| fare.basis != Basis::Unknown);
    let stated: Vec<_> = rows.iter().zip(&*fares).filter(|(_, own)| is_stated(own)).map(|(row, _)| *row).collect();
    for (row, own) in rows.iter().zip(fares).filter(|(_, own)| !stated.is_empty() && !own.is_empty() && !is_stated(own))
    {
        let is_kin = |other: &Node<'_>| {
            other.parent() == row.parent()
                || other.entry().depth == row.entry().depth
                    && other.attribute("class").is_some_and(|own| Some(own) == row.attribute("class"))
        };
        if stated.iter().any(is_kin) {
            return Err(Stop::new(
                Reason::UnclearPrice,
                format!("a card among the stays does not say what its price covers: \"{}\"", row.text()),
            ));
        }
        own.clear();
    }
    Ok(())
}

fn choose<'s, 'v>(
    sheet: &Sheet<'v>,
    row: Node<'v>,
    mut amounts: Vec<Labelled<'s, 'v>>,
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
    if let Some(old) = amounts.windows(2).position(|pair| is_replaced(sheet, row, pair[0].price, pair[1].price)) {
        amounts.remove(old);
    }
    let is_unit = |each: &Labelled<'_, '_>| matches!(each.basis, Basis::PerPerson | Basis::PerNight | Basis::PerLeg);
    let unit = amounts.iter().find(|each| is_unit(each)).map(|each| each.price);
    let cheapest_total =
        amounts.iter().filter(|each| each.basis == Basis::Total).map(|each| each.price.amount.value).min();
    if cheapest_total.is_some() {
        amounts.retain(|each| each.basis == Basis::Total);
    } else if let Some(unit) = unit.filter(|_| !amounts.iter().all(is_unit)) {
        // An unmarked amount beside a price for one is the total only if it is a multiple of that.
        let parts: Vec<_> =
            amounts.iter().filter(|each| is_unit(each)).filter_map(|each| each.price.amount.value).collect();
        let is_multiple = |each: &Labelled<'_, '_>| {
            let whole = each.price.amount.value.filter(|_| !is_unit(each));
            parts.iter().any(|&part| whole.and_then(|whole| times_in(whole, part)).is_some())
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

    // Each fare family may have its own fee, in small type and in words that we do not know.
    if let Some(top) = amounts.iter().map(|each| each.price).max_by_key(|price| price.amount.value) {
        amounts.retain(|Labelled { price, .. }| {
            let own = own_box(row, price.node, |outer| sheet.prices_in(outer).len() > 1);
            !is_small(price, top.amount.value) || top.size <= LARGER * price.size || is_pickable(own)
        });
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
    // A fare that is a fraction of the row's first would have a button of its own.
    let first = fares.first().and_then(|first| first.price.amount.value);
    fares.retain(|fare| {
        let is_trifle = fare.price.amount.value.map(|own| own * Decimal::from(MOST_SHARE_OF_TRIFLE)) < first;
        !is_trifle || is_pickable(fare.cell)
    });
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
            || is_pickable(fare.cell)
            || fare.cell.texts().count() > 1
            || fare.cell.text().contains(' ');
        is_named
            && is_parallel(fare.price, fares[0].price)
            && is_alike(fare.cell, fares[0].cell)
            && fares.iter().filter(|other| other.cell == fare.cell).count() == 1
    };
    if !fares.iter().all(is_family) {
        fares.sort_by(|a, b| {
            b.price.amount.value.cmp(&a.price.amount.value).then(b.price.size.total_cmp(&a.price.size))
        });
        // A price of yesterday is somewhat higher, in smaller type, and has hardly a word.
        if let [old, new, ..] = &fares[..]
            && new.price.size > LARGER * old.price.size
            && !is_small(new.price, old.price.amount.value)
            && old.price.node.text().chars().filter(|c| c.is_alphabetic()).count() <= LONGEST_SIGN + 1
        {
            fares.remove(0);
        }
        let top = fares[0].price;
        // An extra that we have no word for costs a small part of the fare, or is in smaller type.
        let is_lesser = |fare: &Fare<'_, '_>| {
            let is_worded = fare.cell.text().chars().filter(|c| c.is_alphabetic()).count() > LONGEST_SIGN;
            top.size > LARGER * fare.price.size
                || is_worded && is_small(fare.price, top.amount.value) && LARGER * top.size >= fare.price.size
        };
        if !fares[1..].iter().all(|fare| is_lesser(fare) || fare.price.amount.value == fares[0].price.amount.value) {
            return unclear("a row has several amounts, and nothing says which is the price");
        }
        fares.truncate(1);
    }
    Ok(fares)
}

/// "$340 now $289", also with the word on a line of its own.
fn is_replaced(sheet: &Sheet<'_>, row: Node<'_>, old: &Price<'_>, new: &Price<'_>) -> bool {
    let printed = |price: &Price<'_>| sheet.lines[price.line].text[price.amount.at.clone()].to_owned();
    let text = old.node.shared_with(new.node).text();
    let between = text.split_once(&printed(old)).and_then(|(_, rest)| rest.split_once(&printed(new)));
    new.amount.value < old.amount.value
        && !is_small(new, old.amount.value)
        && old.node.shared_with(new.node) != row
        && between.is_some_and(|(words, _)| sheet.view.lexicon.says(Term::Now, words))
}

/// In the same type and at the same place in their boxes.
fn is_parallel(a: &Price<'_>, b: &Price<'_>) -> bool {
    a.size.max(b.size) < LARGER * a.size.min(b.size)
        && a.node.tag() == b.node.tag()
        && a.node.entry().depth == b.node.entry().depth
}

fn is_pickable(cell: Node<'_>) -> bool {
    cell.subtree().any(Node::is_clickable)
}

fn is_small(price: &Price<'_>, beside: Option<Decimal>) -> bool {
    price.amount.value.map(|own| own * Decimal::from(MOST_SHARE_OF_EXTRA)) <= beside
}
