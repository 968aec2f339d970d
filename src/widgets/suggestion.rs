//! Tells the rows of a suggestion list apart, and which of them is the place asked for. The first is often not.

use actiondex_snapshot::{Flags, Lexicon, Line, Node, Term, fold, has_word};

use crate::domain::route::codes_in;
use crate::domain::{Airport, City, Place};

/// How well a row stands for a place; later is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Another of the city's airports, the less important the higher the number.
    OtherAirport(std::cmp::Reverse<usize>),
    /// Has the name, and words that we cannot account for.
    Named,
    MainAirport,
    /// The airport, or the city itself.
    Exact,
}

pub struct Row<'p> {
    pub node: Node<'p>,
    /// Its texts, without those of any rows within it.
    pub texts: Vec<Node<'p>>,
}

/// How many levels above its text a row may be.
const MOST_LEVELS: usize = 6;
/// A taller box, in pixels, is a list and not a row.
const TALLEST_ROW: f32 = 100.0;

impl Row<'_> {
    /// With a comma between its lines, since the first of them is the name.
    pub fn text(&self) -> String {
        Line::join(self.texts.iter().copied()).into_iter().map(|line| line.tabbed()).collect::<Vec<_>>().join(", ")
    }
}

pub fn rows<'p>(texts: impl Iterator<Item = Node<'p>>) -> Vec<Row<'p>> {
    let mut rows: Vec<Row<'p>> = Vec::new();
    for node in texts.map(row_around) {
        if !rows.iter().any(|row| row.node == node) {
            rows.push(Row { node, texts: node.texts().filter(|&text| row_around(text) == node).collect() });
        }
    }
    rows
}

fn row_around(text: Node<'_>) -> Node<'_> {
    let outer = || text.element().lineage().take(MOST_LEVELS);
    let small = || outer().take_while(|node| node.rect().height <= TALLEST_ROW);
    let first_class =
        |node: Node<'_>| node.attribute("class").and_then(|class| class.split(' ').next()).map(String::from);
    let is_repeated = |node: &Node<'_>| {
        let is_twin = |other: Node<'_>| {
            other.tag() == node.tag()
                && first_class(other) == first_class(*node)
                && other.children().count() == node.children().count()
        };
        node.has(Flags::BLOCK)
            && node.parent().is_some_and(|list| list.children().any(|other| other != *node && is_twin(other)))
    };
    let declared = outer().find(|node| {
        matches!(node.tag(), "li" | "tr" | "button") || matches!(node.role(), "option" | "menuitem" | "row")
    });
    let floating = || small().position(|node| node.has(Flags::FLOATING)).map_or(MOST_LEVELS, |at| at + 1);
    declared
        .or_else(|| small().take(floating()).find(|node| node.is_clickable()))
        .or_else(|| small().take(floating()).filter(is_repeated).last())
        .or_else(|| small().take(floating()).last())
        .unwrap_or(text.element())
}

/// The best of some rows' texts, by position. Two that differ and only bear the name are no answer.
pub fn best(texts: &[String], place: &Place, lexicon: &Lexicon) -> Option<(usize, Fit)> {
    let fits: Vec<_> =
        texts.iter().enumerate().filter_map(|(at, text)| Some((at, fit(text, place, lexicon)?))).collect();
    // The rows of a name that the table lacks may say by their codes which city it is.
    let named = fits
        .iter()
        .flat_map(|&(at, _)| codes_in(&texts[at]))
        .filter_map(|(_, code)| Airport::with_code(code)?.city().or(City::with_code(code)));
    if let Some(city) = named.max_by_key(|city| city.population).filter(|_| place.codes().is_empty()) {
        return best(texts, &place.as_city(city), lexicon);
    }
    let top = fits.iter().map(|&(_, fit)| fit).max()?;
    let mut leaders = fits.into_iter().filter(|&(_, fit)| fit == top);
    let first = leaders.next()?;
    (top != Fit::Named || leaders.all(|(at, _)| fold(&texts[at]) == fold(&texts[first.0]))).then_some(first)
}

pub fn fit(text: &str, place: &Place, lexicon: &Lexicon) -> Option<Fit> {
    let (folded, own) = (fold(text), place.codes());
    let says = |term| lexicon.find(term, &folded).next().is_some();
    let codes: Vec<_> = codes_in(text).into_iter().map(|(_, code)| code).collect();
    let is_echo = |quote| {
        text.contains(quote) && !says(Term::Airport) && codes.len() <= 1 && text.matches(['"', '“', '”']).count() == 2
    };
    if says(Term::NoResults) || says(Term::Loading) || ['"', '“'].into_iter().any(is_echo) {
        return None;
    }
    let lists_several = codes
        .iter()
        .filter(|code| {
            place.city.is_some_and(|city| city.airport_codes().any(|own| own == **code)) && **code != codes[0]
        })
        .count()
        > 0;
    let is_whole_city = says(Term::AllAirports) || lists_several;
    let Some(city) = place.city.filter(|_| place.airport.is_none()) else {
        return match place.airport {
            Some(airport) if codes.contains(&airport.code) => Some(Fit::Exact).filter(|_| !is_whole_city),
            Some(airport) if codes.is_empty() && !is_whole_city => {
                fit_of_airport_by_name(&folded, airport, place, lexicon)
            }
            None if first_part(text) == fold(&place.asked) || folded == fold(&place.asked) => Some(Fit::Named),
            _ => None,
        };
    };
    let airport_in = |code: &str| city.airport_codes().position(|own| own == code);
    let of_airport = |rank| if rank == 0 { Fit::MainAirport } else { Fit::OtherAirport(std::cmp::Reverse(rank)) };
    if let Some(&code) = codes.iter().find(|code| own.contains(code)) {
        // Some cities lend their code to one of their airports.
        let is_one_airport = |airport| says(Term::Airport) || names_airport(&folded, airport, place, lexicon);
        let is_city = is_whole_city || code == city.code && !Airport::with_code(code).is_some_and(is_one_airport);
        return if is_city { Some(Fit::Exact) } else { airport_in(code).map(of_airport) };
    } else if !place.is_named_in(&folded)
        || says(Term::NotAirport)
        || !codes.is_empty() && !is_whole_city
        || lies_elsewhere(&folded, city)
    {
        return None;
    }
    let named = city
        .airport_codes()
        .filter_map(Airport::with_code)
        .position(|airport| names_airport(&folded, airport, place, lexicon));
    match named {
        _ if is_whole_city => Some(Fit::Exact),
        Some(rank) => Some(of_airport(rank)),
        None if is_accounted_for(&folded, place, lexicon) => {
            Some(if says(Term::Airport) { Fit::MainAirport } else { Fit::Exact })
        }
        None => place.names().contains(&first_part(text)).then_some(Fit::Named),
    }
}

fn fit_of_airport_by_name(folded: &str, airport: &Airport, place: &Place, lexicon: &Lexicon) -> Option<Fit> {
    let city = place
        .city
        .filter(|city| !lies_elsewhere(folded, city) && lexicon.find(Term::NotAirport, folded).next().is_none());
    let is_only_one = city?.airport_codes().count() == 1;
    if names_airport(folded, airport, place, lexicon) && place.is_named_in(folded) {
        Some(Fit::Exact)
    } else {
        (is_only_one && place.is_named_in(folded) && is_accounted_for(folded, place, lexicon))
            .then_some(Fit::MainAirport)
    }
}

/// Whether a text has a word of the airport's name that sets it apart from its city: Heathrow, Kennedy.
fn names_airport(folded: &str, airport: &Airport, place: &Place, lexicon: &Lexicon) -> bool {
    const SHORTEST_WORD: usize = 4;
    let is_own = |word: &&str| {
        word.len() >= SHORTEST_WORD
            && !lexicon.says(Term::Airport, word)
            && !place.names().iter().any(|name| has_word(name, word))
    };
    fold(airport.name).split(' ').filter(is_own).any(|word| has_word(folded, word))
}

fn first_part(text: &str) -> String {
    fold(
        text.split(['\t', ',', '，', '(', '（', '·', '|', '–'])
            .next()
            .unwrap_or_default()
            .split(" - ")
            .next()
            .unwrap_or_default(),
    )
}

fn areas(city: &City) -> impl Iterator<Item = String> {
    [city.country_name, city.country, city.region, city.region_code].into_iter().map(fold)
}

/// Whether a text names a namesake's region or country, and not one that the city shares with it.
fn lies_elsewhere(folded: &str, city: &City) -> bool {
    let own: Vec<_> = areas(city).collect();
    City::with_english_name(city.name).flat_map(areas).any(|area| !own.contains(&area) && has_word(folded, &area))
}

/// Whether a text says nothing but the city's name, where it lies, and that it is an airport.
fn is_accounted_for(folded: &str, place: &Place, lexicon: &Lexicon) -> bool {
    let mut rest = folded.to_owned();
    let names = place.names().iter().cloned().chain(place.city.into_iter().flat_map(areas));
    let found = names
        .filter_map(|name| actiondex_snapshot::find_word(folded, &name))
        .chain(lexicon.find(Term::Airport, folded));
    for at in found {
        rest.replace_range(at.clone(), &" ".repeat(at.len()));
    }
    rest.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick<'r>(asked: &str, rows: &[&'r str]) -> Option<&'r str> {
        let lexicon = {
            let mut languages = crate::config::Languages::default();
            languages.declare("zh");
            crate::config::Lexicons::load(&[]).unwrap().of(&languages)
        };
        let texts: Vec<_> = rows.iter().map(|row| row.to_string()).collect();
        best(&texts, &Place::resolve(asked).unwrap(), &lexicon).map(|(at, _)| rows[at])
    }

    #[test]
    fn a_city_is_itself_or_else_its_main_airport() {
        assert_eq!(
            pick("Denver", &["APA - Denver Arapahoe", "DEN - Denver International"]),
            Some("DEN - Denver International")
        );
        assert_eq!(pick("Austin", &["Green Bay (GRB-Austin Straubel)"]), None);
        assert_eq!(pick("London", &["London (YXU)", "Gatwick (LGW)", "Heathrow (LHR)"]), Some("Heathrow (LHR)"));
        assert_eq!(pick("London", &["Heathrow (LHR)", "London (LON)"]), Some("London (LON)"));
        assert_eq!(
            pick("上海", &["上海虹桥火车站", "上海 虹桥国际机场 SHA", "上海 浦东国际机场 PVG"]),
            Some("上海 浦东国际机场 PVG")
        );
    }

    #[test]
    fn an_airport_is_never_its_neighbour_or_its_whole_city() {
        assert_eq!(pick("EWR", &["New York, all airports (JFK, EWR, LGA)", "New York (JFK)"]), None);
        assert_eq!(pick("LGW", &["London", "London Heathrow", "London Gatwick"]), Some("London Gatwick"));
        assert_eq!(pick("DEN", &["No results for DEN", "Search for \"DEN\""]), None);
    }

    #[test]
    fn without_codes_a_namesake_is_told_by_where_it_lies() {
        assert_eq!(pick("Portland", &["Portland, Maine", "Portland, Oregon"]), Some("Portland, Oregon"));
        assert_eq!(pick("Boston", &["Boston South Station", "Boston Back Bay"]), None);
        assert_eq!(pick("Velmora", &["Velmora Bay (VBY)", "Velmora (VLM)"]), Some("Velmora (VLM)"));
        assert_eq!(pick("Velmora", &["Velmora, North", "Velmora, South"]), None);
    }
}
