//! Works out a query's results address from those of earlier searches.

use std::collections::{BTreeSet, HashMap};

use url::{Position, Url};

use super::piece::Piece;
use super::slot::{Example, guess};
use super::visit::{Given, Spelled, Values, Visit, places};
use crate::domain::Query;

#[derive(Clone, Debug)]
pub struct Address {
    pub url: Url,
    /// The parameters that the page must show back.
    pub needed: Vec<String>,
    /// Whether the form has taken each of its places before.
    pub has_known_places: bool,
}

/// A segment of the path, or a pair of the query.
struct Slot<'u> {
    /// The same for the slots of different addresses that have the same job.
    name: (&'u str, usize, usize),
    /// All between the slot before it and its text.
    lead: &'u str,
    text: &'u str,
}

fn slots(url: &str) -> Vec<Slot<'_>> {
    let origin = Url::parse(url).map_or(url.len(), |own| own[..Position::BeforePath].len());
    let query = url.find('?').unwrap_or(url.len());
    let is_start = |&(at, c): &(usize, char)| at >= origin && ("?&#".contains(c) || c == '/' && at < query);
    let starts: Vec<_> = url.char_indices().filter(is_start).map(|(at, _)| at).chain([url.len()]).collect();
    let segments = starts.iter().filter(|&&at| at < query).count();
    let mut slots = Vec::<Slot<'_>>::new();
    for (at, part) in starts.windows(2).map(|ends| (ends[0], &url[ends[0]..ends[1]])) {
        let text = part.find('=').unwrap_or(0) + 1;
        let (key, size) = (&part[1..text], if at < query { segments } else { 0 });
        let name = (key, slots.iter().filter(|slot| (slot.name.0, slot.name.2) == (key, size)).count(), size);
        slots.push(Slot { name, lead: &url[if slots.is_empty() { 0 } else { at }..at + text], text: &part[text..] });
    }
    slots
}

/// `is_strict` is for an address whose answer will be given with no visit to the form.
pub fn address(visits: &[Visit], query: &Query, is_strict: bool) -> Option<Address> {
    let wanted = Visit::expected(query, visits);
    let pieces = Piece::all(visits.iter().flat_map(|visit| &visit.values));
    let parsed: Vec<_> = visits.iter().map(|visit| (visit, slots(&visit.url))).collect();
    let has_same_params = |values: &Values| values.keys().eq(wanted.keys());
    let guess_for = |name| {
        let examples = parsed.iter().filter_map(|(visit, slots)| {
            Some(Example { values: &visit.values, text: slots.iter().find(|slot| slot.name == name)?.text })
        });
        let mut examples: Vec<_> = examples.collect();
        guess(&examples, &pieces, &wanted, is_strict).or_else(|| {
            // One slot may hold one date or two.
            examples.retain(|example| has_same_params(example.values));
            guess(&examples, &pieces, &wanted, is_strict)
        })
    };
    let is_shown = |param: &String| visits.iter().any(|visit| visit.shown.contains(param));
    let mut guesses = HashMap::new();
    parsed.iter().rev().filter(|(base, _)| has_same_params(&base.values)).find_map(|(base, slots)| {
        let is_changed = |param: &String| base.values[param].key() != wanted[param].key();
        let needed: Vec<_> = wanted.keys().filter(|param| is_changed(param) || !query.is_default(param)).collect();
        needed.iter().copied().all(is_shown).then_some(())?;
        let (mut url, mut written) = (String::new(), BTreeSet::new());
        for slot in slots {
            let guess = guesses.entry(slot.name).or_insert_with(|| guess_for(slot.name)).as_ref()?;
            url.extend([slot.lead, guess.text.as_ref()?]);
            written.extend(guess.params.iter().copied());
        }
        let is_covered = |(param, given): (&String, &Given)| match given {
            Given::Date(_) => written.contains(param.as_str()),
            _ if !is_changed(param) => true,
            Given::Place(place) if is_strict && !may_vary(param, place, visits) => false,
            _ => written.contains(param.as_str()),
        };
        wanted.iter().all(is_covered).then_some(())?;
        let is_known = |place: &Spelled| places(visits).any(|own| own.asked == place.asked);
        Some(Address {
            url: Url::parse(&url).ok()?,
            // A page that names the children where there are some says that there are none by leaving them out.
            needed: needed.into_iter().filter(|&param| wanted[param] != Given::Count(0)).cloned().collect(),
            has_known_places: wanted.values().filter_map(Given::place).all(is_known),
        })
    })
}

/// What stayed the same in an address may still belong to a place, until other places, and one of its kind, were seen.
fn may_vary(param: &str, place: &Spelled, visits: &[Visit]) -> bool {
    let seen: Vec<_> = visits.iter().filter_map(|visit| visit.values.get(param)?.place()).collect();
    let area = |own: &'_ Spelled| own.city.clone().unwrap_or_else(|| own.asked.clone());
    seen.iter().any(|own| area(own) != area(seen[0])) && seen.iter().any(|own| own.is_airport == place.is_airport)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::{Lexicons, load_flow};

    /// "SFO JFK 03-09", then perhaps a return date, a number of adults and a cabin.
    fn query(trip: &str) -> Query {
        let words: Vec<_> = trip.split(' ').map(|word| word.replace('_', " ")).collect();
        let mut params = json!({"from": words[0], "to": words[1], "depart": format!("2037-{}", words[2])});
        for word in &words[3..] {
            match word.len() {
                1 => params["adults"] = json!(word),
                _ if word.contains('-') => params["return"] = json!(format!("2037-{word}")),
                _ => params["cabin"] = json!(word),
            }
        }
        let flow = load_flow("flight-search", &Lexicons::built_in().base()).unwrap();
        Query::new(flow, params.as_object().unwrap(), jiff::Timestamp::UNIX_EPOCH).unwrap()
    }

    fn after(seen: &[(&str, &str)], trip: &str) -> Option<String> {
        let shown = ["from", "to", "depart", "return", "adults", "cabin"].map(String::from);
        let visit = |(trip, path): &(&str, &str)| Visit::new(&query(trip), &format!("https://a.example{path}"), &shown);
        let address = address(&seen.iter().map(visit).collect::<Vec<_>>(), &query(trip), true)?;
        Some(address.url[Position::BeforePath..].into())
    }

    const PLAIN: [(&str, &str); 3] = [
        ("SFO JFK 03-19", "/r?o=SFO&d=JFK&on=2037-03-19&back=&trip=one&n=1&rooms=1&c=Y"),
        ("Denver LAX 04-20 04-25 2", "/r?o=DEN&d=LAX&on=2037-04-20&back=2037-04-25&trip=two&n=2&rooms=1&c=Y"),
        ("Denver New_York 05-21 business", "/r?o=DEN&d=NYC&on=2037-05-21&back=&trip=one&n=1&rooms=1&c=C"),
    ];

    #[test]
    fn writes_what_was_seen_or_follows_from_it() {
        assert_eq!(
            after(&PLAIN, "Austin SEA 06-01 06-08 3").unwrap(),
            "/r?o=AUS&d=SEA&on=2037-06-01&back=2037-06-08&trip=two&n=3&rooms=1&c=Y"
        );
        assert_eq!(
            after(&PLAIN, "BOS New_York 06-01 business").unwrap(),
            "/r?o=BOS&d=NYC&on=2037-06-01&back=&trip=one&n=1&rooms=1&c=C"
        );
    }

    #[test]
    fn does_not_guess_a_cabin_or_a_city_of_several_airports() {
        for trip in ["SFO JFK 06-01 first", "SFO London 06-01", "SFO SHA 06-01"] {
            assert_eq!(after(&PLAIN, trip), None, "{trip}");
        }
    }

    #[test]
    fn reads_a_path_and_parts_that_share_a_slot() {
        let seen =
            [("SFO JFK 03-19", "/fly/sfo-jfk/190337/1adults"), ("BOS LAX 04-20 2", "/fly/bos-lax/200437/2adults")];
        assert_eq!(after(&seen, "DEN SEA 11-02 3").unwrap(), "/fly/den-sea/021137/3adults");
        assert_eq!(after(&seen, "DEN SEA 11-02 11-09"), None);
        let seen = [("SFO JFK 03-19", "/#/s?y=2037&m=3&d=19&r=SFO"), ("SFO JFK 04-20", "/#/s?y=2037&m=4&d=20&r=SFO")];
        assert_eq!(after(&seen, "SFO JFK 11-22").unwrap(), "/#/s?y=2037&m=11&d=22&r=SFO");
    }

    #[test]
    fn waits_until_an_ambiguity_is_settled() {
        let seen = [("SFO JFK 03-03", "/r?on=03%2F03%2F2037&n=1&rooms=1"); 2];
        assert_eq!(after(&seen, "SFO JFK 03-03").unwrap(), seen[0].1);
        assert_eq!([after(&seen, "SFO JFK 04-05"), after(&seen, "SFO JFK 03-03 2")], [None, None]);
        let seen = [seen[0], ("SFO JFK 04-05 2", "/r?on=04%2F05%2F2037&n=2&rooms=1")];
        assert_eq!(after(&seen, "SFO JFK 06-07 3").unwrap(), "/r?on=06%2F07%2F2037&n=3&rooms=1");
    }

    #[test]
    fn a_name_beside_a_code_is_not_carried_over_to_another_place() {
        let seen = [
            ("SFO JFK 03-19", "/r?o=San+Francisco+SFO&on=20370319"),
            ("SFO JFK 03-20", "/r?o=San+Francisco+SFO&on=20370320"),
        ];
        assert_eq!(after(&seen, "BOS JFK 03-21"), None);
    }

    #[test]
    fn an_unexplained_token_rules_an_address_out() {
        for tokens in [["7", "8"], ["9f8a7c21", "9f8a7c21"], ["48213", "48213"], ["abcxyz", "qwerty"]] {
            let urls = [19, 20].map(|day| format!("/r?o=SFO&d=JFK&on=2037-03-{day}&s={}", tokens[day - 19]));
            let seen = [("SFO JFK 03-19", &*urls[0]), ("SFO JFK 03-20", &*urls[1])];
            assert_eq!(after(&seen, "SFO JFK 03-20"), None, "{tokens:?}");
        }
        assert_eq!(after(&[("SFO JFK 03-19", "/results"); 2], "SFO JFK 03-19"), None);
    }

    #[test]
    fn the_id_of_a_place_serves_for_that_place_alone() {
        let seen =
            [("SFO JFK 03-19", "/r?o=SFO&d=20411&on=2037-03-19"), ("SFO JFK 03-20", "/r?o=SFO&d=20411&on=2037-03-20")];
        assert_eq!(after(&seen, "SFO JFK 05-01").unwrap(), "/r?o=SFO&d=20411&on=2037-05-01");
        assert_eq!([after(&seen, "SFO BOS 05-01"), after(&[seen[0]; 2], "SFO JFK 03-19")], [None, None]);
    }
}
