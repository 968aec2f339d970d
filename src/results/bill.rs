//! Reads the total of a page that asks for payment.

use actiondex_snapshot::{Node, NodeId, Term};

use super::prices::{Price, Sheet};
use super::{Asked, currency, details, rows, summary};
use crate::domain::{Basis, Finding, Money, Offer, Reason, Stop};
use crate::index::View;

pub struct Bill {
    pub offer: Offer,
    /// The element that shows the total.
    pub total: NodeId,
    pub findings: Vec<Finding>,
}

fn is_called_total(sheet: &Sheet<'_>, price: &Price<'_>) -> bool {
    let says = |line: usize| sheet.view.lexicon.mentions(Term::Total, &sheet.lines[line].text);
    let is_alone = sheet.lines[price.line].text.len() == price.amount.at.len();
    says(price.line)
        || is_alone && price.line.checked_sub(1).is_some_and(|above| says(above) && !sheet.has_price(above))
}

/// What a page's prices make of it, told far sooner than its offers are read.
pub struct Survey<'v> {
    /// How many rows its list has.
    pub rows: usize,
    /// The totals that are not those of offers to choose among.
    pub totals: Vec<Node<'v>>,
}

pub fn survey(view: &View) -> Survey<'_> {
    let sheet = Sheet::new(view);
    let rows = if sheet.prices.len() > 1 { rows::find(&sheet, |_| true, None).unwrap_or_default() } else { Vec::new() };
    let mut totals: Vec<_> =
        sheet.prices.iter().filter(|own| is_called_total(&sheet, own)).map(|own| own.node).collect();
    let is_offer = |row: &&Node<'_>| {
        totals.iter().any(|&total| row.contains(total))
            && (rows::is_bookable(&sheet, **row) || sheet.times_in(**row).len() >= 2)
    };
    let offers: Vec<_> = rows.iter().filter(is_offer).collect();
    totals.retain(|&total| offers.len() < 2 || !offers.iter().any(|row| row.contains(total)));
    Survey { rows: rows.len(), totals }
}

/// `button` is the one that pays, and `chosen` the offers that led here.
pub fn bill(view: &View, button: Node<'_>, asked: &Asked, chosen: &[Offer]) -> Result<Bill, Stop> {
    let sheet = Sheet::new(view);
    let is_total = |price: &&Price<'_>| button.contains(price.node) || is_called_total(&sheet, price);
    // Parts have totals too. The whole is the largest, and what the button says must be that.
    let total = sheet.prices.iter().filter(is_total).max_by_key(|price| price.amount.value);
    let unclear = |why: &str| Stop::new(Reason::UnclearPrice, why);
    let (price, amount) = total
        .and_then(|price| Some((price, price.amount.value?)))
        .ok_or_else(|| unclear("the page states no total"))?;
    if sheet.prices_in(button).iter().any(|own| own.amount.value != Some(amount)) {
        return Err(unclear("the pay button names another amount than the total"));
    } else if sheet.prices.iter().filter(is_total).any(|other| other.amount.sign.text != price.amount.sign.text) {
        return Err(unclear("the page states totals in two currencies"));
    }
    let currency = currency::resolve(
        &sheet,
        price.amount.sign,
        chosen.first().map(|offer| offer.price.currency).or(asked.currency),
    )?;

    let mut findings = summary::findings(&sheet, button.order(), |_| true, asked);
    // A review page has other dates than the journey's, such as the passenger's birth.
    let is_shown = |name: &String, all: &[Finding]| all.contains(&Finding::Shows { param: name.clone() });
    let all = findings.clone();
    findings.retain(|finding| !matches!(finding, Finding::Contradicts { param, .. } if asked.dates.iter().any(|date| date.name == *param) && is_shown(param, &all)));
    let text = view.page.root().map(Node::text).unwrap_or_default();
    for own in chosen.iter().map(|offer| &offer.details) {
        let has_time = own.times.first().is_some_and(|first| sheet.times.iter().any(|time| time.clock == *first));
        let has_number = own.number.as_ref().is_some_and(|number| text.replace(' ', "").contains(number));
        let names_other = own.number.is_some() && details::flight_number(&text).is_some() && !has_number && !has_time;
        if names_other || sheet.times.len() >= 2 && !own.times.is_empty() && !has_time {
            return Err(Stop::new(
                Reason::QueryMismatch,
                format!("the page is not for the offer that was picked, {:?}", own.text),
            ));
        }
    }
    let mut details = chosen.first().map(|offer| offer.details.clone()).unwrap_or_default();
    for back in chosen.iter().skip(1) {
        details.times.extend(back.details.times.iter().cloned());
        details.text = format!("{} {}", details.text, back.details.text);
    }
    let offer = Offer {
        price: Money { amount, currency },
        basis: Basis::Total,
        total: Some(amount),
        unit_amount: None,
        fare: None,
        details,
    };
    Ok(Bill { offer, total: price.node.id(), findings })
}
