//! Rows that look like offers and answer another question: adverts, other days, other airports.

use actiondex_snapshot::{Flags, Node, Term, fold, has_word};

use super::Asked;
use super::asked::Wanted;
use super::details::flight_number;
use super::outliers::is_spanned;
use super::prices::Sheet;
use super::summary::{is_asked, is_near_miss, is_neighbour, places_in};
use crate::domain::dates::dates_in;
use crate::domain::route::Mention;
use crate::domain::{Airport, Place};
use crate::widgets::count_before;
use crate::widgets::popup::button;

#[derive(Clone, Debug, PartialEq)]
pub enum Stray {
    Advert,
    SoldOut,
    /// The page itself sets it apart as an alternative.
    Alternative,
    /// It has another value of this parameter.
    Other(String),
    /// It is the way back, priced by itself.
    Reversed,
}

/// For each row, why it is not an offer, if it is not.
pub fn strays(sheet: &Sheet<'_>, rows: &[Node<'_>], asked: &Asked) -> Vec<Option<Stray>> {
    let mut strays: Vec<_> = rows
        .iter()
        .map(|&row| {
            advert(sheet, row)
                .or_else(|| sold_out(sheet, row))
                .or_else(|| by_route(sheet, row, asked))
                .or_else(|| by_date(sheet, row, asked))
        })
        .collect();
    for (at, line) in sheet.lines.iter().enumerate() {
        let node = line.node();
        let next = rows.partition_point(|row| row.order() <= line.parts[0].1.order());
        let is_in_row = next > 0 && rows[next - 1].contains(line.parts[0].1);
        let Some(&row) = rows.get(next).filter(|_| !is_in_row && !sheet.has_price(at)) else { continue };
        let is_next_to_rows =
            !sheet.prices.iter().any(|price| (node.order()..row.order()).contains(&price.node.order()));
        if !is_next_to_rows || node.lineage().any(Node::is_clickable) {
            continue;
        }
        let lexicon = &sheet.view.lexicon;
        let dates = dates_in(&line.text, &sheet.view.locale);
        let names_other_day = next > 0 && !dates.is_empty() && dates.iter().all(|&date| is_near_miss(date, asked));
        let is_way_back = || {
            let ends: Vec<_> = places_in(sheet, &line.text, asked).iter().filter_map(|each| each.asked).collect();
            // With times, it is the second leg of the offer above it.
            asked.dates.len() == 2
                && sheet.times_in(node).is_empty()
                && ends.first() == Some(&1)
                && ends.last() == Some(&0)
        };
        let stray = match () {
            () if lexicon.says(Term::Advert, &line.text)
                && !node.shared_with(row).contains(rows[if next > 0 { 0 } else { rows.len() - 1 }]) =>
            {
                Stray::Advert
            }
            () if lexicon.mentions(Term::OtherDays, &line.text) || names_other_day => Stray::Alternative,
            () if next > 0 && is_way_back() => Stray::Reversed,
            () => continue,
        };
        let section = node.shared_with(row);
        let headed = rows.iter().zip(&mut strays).skip(next).take_while(|(row, _)| section.contains(**row));
        headed.for_each(|(_, own)| *own = Some(stray.clone()));
    }
    // Rows without times are told from a card beside them by saying something of a flight.
    if let [_, _] = asked.places[..] {
        let is_flight = |row: &Node<'_>| {
            let says = |term| sheet.view.lexicon.mentions(term, &row.text());
            let ends = places_in(sheet, &row.text(), asked);
            sheet.times_in(*row).len() >= 2
                || is_spanned(*row)
                || says(Term::Nonstop)
                || says(Term::Stops)
                || ends.iter().any(|end| end.asked == Some(0))
                || flight_number(&row.text()).is_some()
        };
        let teasers = strays.iter().filter(|stray| **stray == Some(Stray::Alternative)).count();
        if rows.iter().any(is_flight) || 2 * teasers >= rows.len() {
            rows.iter()
                .zip(&mut strays)
                .filter(|(row, stray)| {
                    stray.is_none() && !is_flight(row) && !(has_duration(sheet, **row) && teasers == 0)
                })
                .for_each(|(_, stray)| *stray = Some(Stray::Advert));
        }
    }
    strays
}

fn has_duration(sheet: &Sheet<'_>, row: Node<'_>) -> bool {
    count_before(&sheet.view.lexicon, Term::Hours, &row.text()).is_some()
}

fn advert(sheet: &Sheet<'_>, row: Node<'_>) -> Option<Stray> {
    const LONGEST_MARK: usize = 3;
    let lexicon = &sheet.view.lexicon;
    let is_mark = |text: &str| {
        let folded = fold(text);
        let leads = |at: std::ops::Range<usize>| at.start == 0 && (at.end > LONGEST_MARK || at.end == folded.len());
        // Two capitals are a carrier's code.
        lexicon.find(Term::Advert, &folded).any(leads)
            && !(text.trim().len() == 2 && !text.contains(char::is_lowercase) && sheet.times_in(row).len() >= 2)
    };
    // A row's box may be wrapped, together with its mark, in one that holds nothing else.
    let whole = row
        .lineage()
        .take(3)
        .take_while(|&outer| {
            sheet.prices_in(outer).len() == sheet.prices_in(row).len()
                && outer.texts().count() <= row.texts().count() + 2
        })
        .last()?;
    let names = whole.attribute("aria-label").into_iter();
    whole.texts().map(|text| &*text.facts().text).chain(names).any(is_mark).then_some(Stray::Advert)
}

/// A row that gives one end by its code gives the other too. Any other codes are stops, or carriers such as KLM.
fn by_route(sheet: &Sheet<'_>, row: Node<'_>, asked: &Asked) -> Option<Stray> {
    let [from, to] = &asked.places[..] else { return None };
    let mut codes = places_in(sheet, &row.text(), asked);
    let is_teaser = sheet.times_in(row).len() < 2
        && codes.iter().any(|each| each.asked.is_none())
        && codes.iter().all(|each| each.asked != Some(1));
    if is_teaser {
        return Some(Stray::Alternative);
    }
    codes.retain(|each| each.code.is_some());
    let position = |end| codes.iter().position(|each| each.asked == Some(end));
    let strangers: Vec<&Mention> = codes.iter().filter(|each| each.asked.is_none()).collect();
    let is_pair = || {
        strangers.windows(2).any(|pair| {
            let (Some(a), Some(b)) = (&pair[0].code, &pair[1].code) else { return false };
            ["-", "–", "—", "→", ">"].iter().any(|link| row.text().replace(' ', "").contains(&format!("{a}{link}{b}")))
        })
    };
    let has_codes = |end: &Wanted<Place>| !end.value.codes().is_empty();
    if let Some(end) = [from, to].into_iter().find(|end| strangers.iter().any(|each| is_neighbour(each, &end.value))) {
        return Some(Stray::Other(end.name.clone()));
    }
    let folded = fold(&row.text());
    let names_neighbour = |&(at, end): &(usize, &Wanted<Place>)| {
        let (Some(own), Some(city)) = (end.value.airport, end.value.city) else { return false };
        // The first word of its name that is not the city's: Newark, Gatwick.
        let is_named = |airport: &Airport| {
            let is_telling = |word: &&str| {
                word.len() > 3
                    && !has_word(&fold(city.name), word)
                    && ![Term::Airport, Term::Place].iter().any(|&term| sheet.view.lexicon.says(term, word))
            };
            fold(airport.name).split(' ').find(is_telling).is_some_and(|word| has_word(&folded, word))
        };
        position(at).is_none() && !is_named(own) && city.airport_codes().filter_map(Airport::with_code).any(is_named)
    };
    if let Some((_, end)) = [from, to].into_iter().enumerate().find(names_neighbour) {
        return Some(Stray::Other(end.name.clone()));
    }
    match (position(0), position(1)) {
        (Some(first), Some(last)) => (last < first).then_some(Stray::Reversed),
        (Some(_), None) if !strangers.is_empty() && has_codes(to) => Some(Stray::Other(to.name.clone())),
        (None, Some(_)) if !strangers.is_empty() && has_codes(from) => Some(Stray::Other(from.name.clone())),
        (None, None) if has_codes(from) && is_pair() => Some(Stray::Other(from.name.clone())),
        _ => None,
    }
}

/// A date before a row's first time is the day on which it leaves. Later ones are arrivals and deadlines.
/// A stay's row is for another stay if it names other dates or another length.
fn by_date(sheet: &Sheet<'_>, row: Node<'_>, asked: &Asked) -> Option<Stray> {
    let (first, lexicon) = (asked.dates.first()?, &sheet.view.lexicon);
    let dates =
        |text: &str| dates_in(text, &sheet.view.locale).into_iter().filter(|date| !date.is_bare()).collect::<Vec<_>>();
    let texts = || row.texts().map(|text| text.element().text());
    let is_other = match (asked.nights(), sheet.times_in(row).first()) {
        (Some(nights), _) => {
            let is_other_stay =
                |text: String| matches!(dates(&text)[..], [a, b] if !is_asked(a, asked) || !is_asked(b, asked));
            let lengths: Vec<_> = texts()
                .filter(|text| !lexicon.mentions(Term::PerNight, text))
                .filter_map(|text| count_before(lexicon, Term::Nights, &text))
                .collect();
            texts().any(is_other_stay)
                || lengths.iter().any(|&own| own > 1) && !lengths.contains(&nights) && sheet.prices_in(row).len() == 1
        }
        (None, Some(time)) => {
            let opening: Vec<_> = row
                .texts()
                .take_while(|text| text.order() < time.node.span().end)
                .map(|text| &*text.facts().text)
                .collect();
            let is_captioned = |text: &String| {
                lexicon.labels_in(&fold(text)).iter().any(|(label, at)| *label == first.label && at.start == 0)
            };
            let stated = texts().filter(is_captioned).chain([opening.join(" ")]);
            stated.filter_map(|text| dates(&text).into_iter().next()).any(|date| !is_asked(date, asked))
        }
        (None, None) => false,
    };
    is_other.then(|| Stray::Other(first.name.clone()))
}

/// Says so, or has only buttons that are disabled.
fn sold_out(sheet: &Sheet<'_>, row: Node<'_>) -> Option<Stray> {
    let mut buttons = row.subtree().filter(|node| node.is_seen() && node.is_clickable()).peekable();
    let is_disabled = buttons.peek().is_some() && buttons.all(|button| button.has(Flags::DISABLED));
    let says_so = sheet.prices_in(row).len() == 1
        && row.texts().any(|text| sheet.view.lexicon.says(Term::SoldOut, &text.facts().text));
    // Another fare of the row is gone, and this one has a button of its own.
    let is_own_button =
        |node: Node<'_>| !sheet.prices_in(node).is_empty() && !sheet.view.lexicon.mentions(Term::SoldOut, &node.text());
    let has_columns = row
        .subtree()
        .any(|node| node.is_clickable() && !node.has(Flags::DISABLED) && (row.tag() == "tr" || is_own_button(node)));
    (is_disabled || says_so && !has_columns && button(row, Term::Book, &sheet.view.lexicon).is_none())
        .then_some(Stray::SoldOut)
}
