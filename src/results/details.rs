//! What a row says of its offer besides the price.

use actiondex_snapshot::{Node, Term};
use url::Url;

use super::prices::{Sheet, valid_text};
use crate::domain::Details;
use crate::domain::dates::dates_in;
use crate::domain::route::codes_in;
use crate::widgets::count_before;

const MINUTES_IN_AN_HOUR: u32 = 60;

/// `cell` is the part of the row that is this offer's alone.
pub fn of(sheet: &Sheet<'_>, row: Node<'_>, cell: Node<'_>) -> Details {
    let (lexicon, text) = (&sheet.view.lexicon, valid_text(row));
    let count = |term| row.texts().find_map(|own| count_before(lexicon, term, &own.element().text()));
    let duration = row.texts().map(|own| own.element().text()).find_map(|own| {
        let (hours, minutes) = (count_before(lexicon, Term::Hours, &own), count_before(lexicon, Term::Minutes, &own));
        (hours.is_some() || minutes.is_some()).then(|| hours.unwrap_or(0) * MINUTES_IN_AN_HOUR + minutes.unwrap_or(0))
    });
    let times: Vec<_> = sheet.times_in(row).iter().map(|time| time.clock.clone()).collect();
    let is_flight = times.len() >= 2;
    let address = |node: Node<'_>| {
        Url::parse(&sheet.view.url).ok()?.join(node.attribute("href").filter(|href| !href.starts_with('#'))?).ok()
    };
    let link = cell
        .subtree()
        .chain(row.subtree())
        .chain(row.lineage())
        .filter_map(address)
        .find(|url| url.scheme().starts_with("http"));
    Details {
        name: name(sheet, row),
        number: flight_number(&text).filter(|_| is_flight),
        duration_minutes: duration.filter(|_| is_flight),
        stops: count(Term::Stops).or(lexicon.mentions(Term::Nonstop, &text).then_some(0)).filter(|_| is_flight),
        times,
        link: link.map(String::from),
        text,
    }
}

/// The carrier or the hotel: the row's heading, or else its first words that are nothing else.
fn name(sheet: &Sheet<'_>, row: Node<'_>) -> Option<String> {
    const OTHER_MATTERS: [Term; 7] =
        [Term::Book, Term::Nonstop, Term::Stops, Term::Total, Term::PerPerson, Term::PerNight, Term::NotFare];
    let view = sheet.view;
    let is_name = |text: &String| {
        let letters = text.chars().filter(|c| c.is_alphabetic()).count();
        let is_other = OTHER_MATTERS.iter().any(|&term| view.lexicon.mentions(term, text))
            || count_before(&view.lexicon, Term::Hours, text).is_some()
            || !codes_in(text).is_empty() && letters == 3
            || !dates_in(text, &view.locale).is_empty();
        letters > 2 && !is_other && text.starts_with(char::is_alphabetic)
    };
    let is_plain = |node: &Node<'_>| sheet.times_in(*node).is_empty() && sheet.prices_in(*node).is_empty();
    let heading = row.subtree().filter(|node| node.is_heading() && node.is_seen()).find(is_plain).map(Node::text);
    let logo = || row.subtree().find_map(|node| node.attribute("alt")).map(String::from).filter(is_name);
    let pinned = row.subtree().find(|node| node.pins().any(|name| name == "offer_name")).map(Node::text);
    pinned
        .or(heading)
        .or_else(logo)
        .or_else(|| row.texts().map(Node::element).filter(is_plain).map(Node::text).find(is_name))
}

/// Two capitals, or a capital and a digit, and then up to four digits: `SK 512`, `U28411`.
pub fn flight_number(text: &str) -> Option<String> {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':').collect();
    words.iter().enumerate().find_map(|(at, word)| {
        let (carrier, own) = word.split_at_checked(2)?;
        let digits = if own.is_empty() { words.get(at + 1)? } else { own };
        let is_carrier = carrier.contains(|c: char| c.is_ascii_uppercase())
            && !carrier.contains(|c: char| c.is_ascii_lowercase() || c == ':');
        let is_number = (2..=4).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
        (is_carrier && is_number && !matches!(carrier, "AM" | "PM")).then(|| format!("{carrier}{digits}"))
    })
}
