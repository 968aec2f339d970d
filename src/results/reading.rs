//! All that one view of a results page says.

use std::collections::HashMap;
use std::sync::Arc;

use actiondex_snapshot::{Flags, Line, Node, NodeId, Term, fold};
use rust_decimal::Decimal;

use super::fare::fares;
use super::more::{More, cheaper_tab, more, stated_count};
use super::prices::Sheet;
use super::rows::is_alike;
use super::strays::{Stray, strays};
use super::verdicts::verdicts;
use super::{Asked, currency, details, feed, rows, signals, summary};
use crate::domain::{Basis, Finding, Money, Offer, Reason, Stop};
use crate::index::{Epoch, View};
use crate::widgets::count_before;

/// A list of this many rows may be the first helping of one that grows as it is scrolled.
const LONG_LIST: usize = 8;

/// A shorter "sold out", in bytes, may be said of one day in a strip.
const SHORTEST_SENTENCE: usize = 30;

/// What is known before a view is read.
pub struct Brief<'a> {
    /// Only what came after it counts.
    pub epoch: Epoch,
    pub asked: &'a Asked,
    /// The number of the list's page that is showing.
    pub page: usize,
    /// The responses for the site file's feed, so far.
    pub bodies: Vec<String>,
    /// A row of the page before.
    pub model: Option<(Arc<View>, NodeId)>,
}

#[derive(Default)]
pub struct Reading {
    /// Each with the box that is its alone.
    pub offers: Vec<(Offer, NodeId)>,
    /// The text of every row that the page may count, also those that are sold out or set aside.
    pub listed: Vec<String>,
    pub findings: Vec<Finding>,
    /// The page's word that there are no results.
    pub none: Option<String>,
    pub stated_count: Option<usize>,
    pub more: Option<More>,
    pub last_row: Option<NodeId>,
    pub may_grow_by_scrolling: bool,
    /// Whether rows from before the search are still among the new ones.
    pub is_mixed: bool,
}

impl Reading {
    pub fn is_contradicted(&self) -> bool {
        self.findings.iter().any(|finding| matches!(finding, Finding::Contradicts { .. }))
    }

    pub fn of(view: &View, brief: &Brief<'_>) -> Result<Reading, Stop> {
        let Brief { epoch, asked, page, .. } = *brief;
        let model = brief.model.as_ref().and_then(|(view, row)| view.page.get(*row));
        let sheet = Sheet::new(view);
        let is_fresh = |node: Node<'_>| epoch.precedes(node);
        let mut all =
            rows::find(&sheet, is_fresh, model).or(asked.feed.as_ref().map(|_| Vec::new())).ok_or_else(|| {
                view.note_rows(|| verdicts(&sheet, &[], &[]));
                Stop::new(Reason::UnclearPrice, "the page has two lists of prices, and either could be the results")
            })?;
        // A form that comes back with a complaint has its teasers again.
        all.retain(|&row| sheet.times_in(row).len() >= 2 || !asked.form_page.contains(&row.text()));
        let strays = strays(&sheet, &all, asked);
        view.note_rows(|| verdicts(&sheet, &all, &strays));
        if strays.contains(&Some(Stray::Reversed)) && strays.contains(&None) && !asked.is_way_back {
            return Err(Stop::new(
                Reason::UnclearPrice,
                "the page prices the way out and the way back in separate lists",
            ));
        }
        let rows: Vec<_> = all.iter().zip(&strays).filter(|(_, stray)| stray.is_none()).map(|(&row, _)| row).collect();
        let begin = rows.first().or(all.first()).map_or(usize::MAX, |row| row.order());
        let is_notice =
            |text: Node<'_>| is_fresh(text) && text.order() < begin && !text.lineage().any(Node::is_clickable);
        let is_gone = |text: Node<'_>| {
            let is_sentence = all.is_empty() && text.facts().text.len() >= SHORTEST_SENTENCE;
            is_notice(text) && (is_sentence || asked.nights().is_some() && text.lineage().any(Node::is_heading))
        };
        let none =
            signals::notice(view, Term::NoResults, is_notice).or_else(|| signals::notice(view, Term::SoldOut, is_gone));
        if let Some(none) = none.as_ref().filter(|_| rows.is_empty()) {
            signals::check_none(view, none, is_notice)?;
        }
        let is_stated = |node: Node<'_>| {
            is_fresh(node) && !all.iter().take_while(|row| row.order() < begin).any(|row| row.contains(node))
        };
        let told = view.texts().find(|text| none.as_ref().is_some_and(|none| none.ends_with(text.facts().text.trim())));
        let mut findings = summary::findings(&sheet, told.map_or(begin, |text| text.order() + 1), is_stated, asked);
        let wrong = all.iter().zip(&strays).find_map(|(row, stray)| match stray {
            Some(Stray::Other(param)) => Some(Finding::Contradicts { param: param.clone(), text: row.text() }),
            Some(Stray::Reversed) => {
                Some(Finding::Contradicts { param: asked.places[0].name.clone(), text: row.text() })
            }
            _ => None,
        });
        findings.extend(wrong.filter(|_| rows.is_empty() && none.is_none()));
        if let Some(none) = none.as_ref().filter(|_| !rows.is_empty()) {
            return Err(Stop::new(Reason::QueryMismatch, format!("the page lists offers, but says \"{none}\"")));
        }

        let basis = stated_basis(&sheet, begin, all.last().map_or(usize::MAX, |row| row.span().end));
        let mut offers = Vec::new();
        if let Some((feed, root)) = asked.feed.as_ref().zip(view.page.root()) {
            let basis = feed.basis.unwrap_or(Basis::Unknown);
            for (price, details) in feed::prices(feed, &brief.bodies, asked.currency)? {
                offers.push((
                    Offer {
                        price,
                        basis,
                        total: total(price.amount, basis, asked),
                        unit_amount: None,
                        fare: None,
                        details,
                    },
                    root.id(),
                ));
            }
        }
        let printed = if asked.feed.is_some() { Vec::new() } else { fares(&sheet, &rows, asked)? };
        let mut currencies = HashMap::new();
        for (&row, fares) in rows.iter().zip(printed) {
            for fare in &fares {
                let sign = fare.price.amount.sign;
                let currency = match currencies.get(&sign.text) {
                    Some(&known) => known,
                    None => *currencies.entry(&sign.text).or_insert(currency::resolve(&sheet, sign, asked.currency)?),
                };
                let (amount, is_family) = (fare.price.amount.value.unwrap_or_default(), fares.len() > 1);
                let basis = match (fare.basis, basis) {
                    (Basis::Unknown, Basis::Unknown) if !is_family && names_stay(&sheet, row, asked) => Basis::Total,
                    (Basis::Unknown, stated) | (stated, _) => stated,
                };
                let offer = Offer {
                    price: Money { amount, currency },
                    basis,
                    total: total(amount, basis, asked),
                    unit_amount: fare.unit.and_then(|unit| unit.amount.value),
                    fare: is_family.then(|| fare.cell.text()),
                    details: details::of(&sheet, row, fare.cell),
                };
                offers.push((offer, if is_family { fare.cell } else { row }.id()));
            }
        }
        let mut lists: Vec<_> = all.iter().filter_map(|row| Some((row.parent()?, *row))).collect();
        lists.dedup_by_key(|(list, _)| *list);
        let siblings = || {
            lists.iter().flat_map(|&(list, row)| {
                list.children().filter(move |&other| other.is_seen() && (is_alike(other, row) || other == row))
            })
        };
        let unpriced: Vec<_> = siblings().filter(|&row| sheet.prices_in(row).is_empty()).collect();
        if let Some(row) = unpriced.iter().find(|&&row| asked.feed.is_none() && hides_price(&sheet, row, &rows)) {
            return Err(Stop::new(Reason::UnclearPrice, format!("a row's price cannot be read: \"{}\"", row.text())));
        }
        let lowest = offers.iter().map(|(offer, _)| offer.unit_amount.unwrap_or(offer.price.amount)).min();
        Ok(Reading {
            listed: match asked.feed {
                Some(_) => offers.iter().map(|(offer, _)| format!("{} {}", offer.details.text, offer.price)).collect(),
                None => all.iter().copied().chain(unpriced).map(Node::text).collect(),
            },
            stated_count: stated_count(&sheet, &all),
            more: more(&sheet, &all, page)
                .or_else(|| (rows.len() < all.len()).then(|| more(&sheet, &rows, page)).flatten())
                .or_else(|| cheaper_tab(&sheet, &all, lowest.filter(|_| page == 1)?)),
            last_row: all.last().map(|row| row.id()),
            may_grow_by_scrolling: all.len() >= LONG_LIST || all.last().is_some_and(|row| is_cut_off(*row)),
            is_mixed: siblings().any(|row| !sheet.prices_in(row).is_empty() && !row.texts().any(is_fresh)),
            offers,
            findings,
            none,
        })
    }
}

/// Whether a row in which no amount was found has the sign of the other rows' amounts all the same.
fn hides_price(sheet: &Sheet<'_>, row: Node<'_>, priced: &[Node<'_>]) -> bool {
    let Some(sign) =
        priced.first().and_then(|&first| sheet.prices_in(first).first()).map(|price| &price.amount.sign.text)
    else {
        return false;
    };
    let has_sign = |text: Node<'_>| {
        !text.has(Flags::STRUCK)
            && text.facts().text.split(|c: char| c.is_numeric() || c.is_whitespace()).any(|word| word == sign)
    };
    row.texts().any(has_sign) && !sheet.view.lexicon.mentions(Term::SoldOut, &row.text())
}

/// In a box that scrolls, or below the first screen.
fn is_cut_off(row: Node<'_>) -> bool {
    row.rect().bottom() > crate::browser::VIEWPORT.1 as f32 || row.lineage().any(|outer| outer.has(Flags::SCROLLS))
}

/// "All prices are per person", above the list or else in a note below it.
fn stated_basis(sheet: &Sheet<'_>, begin: usize, end: usize) -> Basis {
    /// Each with its shortest phrase, in bytes. Shorter ones, such as "each" and "total", say this only beside an amount.
    const BASES: [(Term, Basis, usize); 3] =
        [(Term::PerPerson, Basis::PerPerson, 6), (Term::PerNight, Basis::PerNight, 6), (Term::Total, Basis::Total, 10)];
    let lexicon = &sheet.view.lexicon;
    let basis_in = |lines: Vec<String>| {
        let is_stated = |&(term, _, shortest): &(Term, Basis, usize)| {
            lines.iter().any(|line| lexicon.find(term, line).any(|at| at.len() >= shortest))
        };
        // "The total price per person" is not the party's.
        match BASES.into_iter().filter(is_stated).map(|(_, basis, _)| basis).collect::<Vec<_>>()[..] {
            [only] | [only, Basis::Total] => Some(only),
            _ => None,
        }
    };
    let is_note = |&(at, line): &(usize, &Line<'_>)| {
        let is_about_fees =
            lexicon.mentions(Term::NotFare, &line.text) && !lexicon.mentions(Term::Including, &line.text);
        line.parts[0].1.order() >= end
            && !sheet.has_price(at)
            && !is_about_fees
            && !lexicon.says(Term::PerPerson, &line.text)
    };
    basis_in(summary::lines_above(sheet, begin, |_| true).map(|line| fold(&line.text)).collect())
        .or_else(|| {
            basis_in(sheet.lines.iter().enumerate().filter(is_note).map(|(_, line)| fold(&line.text)).collect())
        })
        .unwrap_or(Basis::Unknown)
}

/// "3 nights, 1 room" somewhere on a card that says nothing of a price for each night.
fn names_stay(sheet: &Sheet<'_>, row: Node<'_>, asked: &Asked) -> bool {
    let (lexicon, text) = (&sheet.view.lexicon, row.text());
    asked.nights().is_some_and(|nights| count_before(lexicon, Term::Nights, &text) == Some(nights))
        && !lexicon.mentions(Term::PerNight, &text)
}

/// The price for the whole party or stay.
fn total(amount: Decimal, basis: Basis, asked: &Asked) -> Option<Decimal> {
    // Children pay another fare than the one printed.
    let adults = asked.counts.first().map(|count| count.value).filter(|&count| count == asked.party());
    let times = match basis {
        Basis::Total => Some(1),
        Basis::PerPerson => adults,
        Basis::PerNight => asked.nights(),
        Basis::Unknown => adults.filter(|&count| count == 1 && asked.dates.len() == 1),
        Basis::PerLeg => None,
    };
    times.map(|times| amount * Decimal::from(times))
}
