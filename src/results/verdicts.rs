//! What a trace tells of a results page: which prices were taken for offers, and why the others were not.

use actiondex_snapshot::Node;

use super::Asked;
use super::prices::Sheet;
use super::reading::{Brief, Reading};
use super::strays::Stray;
use crate::index::{Epoch, View};
use crate::trace::{Row, name};

/// The rows of the list, and then each price outside them.
pub fn verdicts(sheet: &Sheet<'_>, rows: &[Node<'_>], strays: &[Option<Stray>]) -> Vec<Row> {
    let why = |stray: &Stray| match stray {
        Stray::Advert => "advert".into(),
        Stray::SoldOut => "sold out".into(),
        Stray::Alternative => "an alternative".into(),
        Stray::Other(param) => format!("another `{param}`"),
        Stray::Reversed => "the way back".into(),
    };
    let is_listed = |price: Node<'_>| {
        rows[..rows.partition_point(|row| row.order() <= price.order())].last().is_some_and(|row| row.contains(price))
    };
    let outside = sheet.prices.iter().filter(|price| !is_listed(price.node));
    let listed = rows.iter().zip(strays).map(|(row, stray)| Row { node: row.id(), rejected: stray.as_ref().map(why) });
    listed.chain(outside.map(|price| Row { node: price.node.id(), rejected: Some("not in the list".into()) })).collect()
}

/// What one view says as it stands, with no waiting or paging: a line for each offer, or why there is none.
pub fn glance(view: &View, asked: &Asked) -> Vec<String> {
    match Reading::of(view, &Brief { epoch: Epoch::BEGINNING, asked, page: 1, bodies: Vec::new(), model: None }) {
        Ok(Reading { none: Some(_), .. }) => vec!["no_results".into()],
        Ok(reading) => {
            reading.offers.iter().map(|(offer, _)| format!("{} {}", offer.price, name(offer.basis))).collect()
        }
        Err(stop) => vec![format!("{}: {}", name(stop.reason), stop.message)],
    }
}
