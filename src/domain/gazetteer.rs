//! The table of airports and cities in `data/`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use actiondex_snapshot::fold;

#[derive(Debug, PartialEq, Eq)]
pub struct Airport {
    pub code: &'static str,
    pub name: &'static str,
    pub timezone: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct City {
    pub name: &'static str,
    /// Its IATA code for all airports, or empty.
    pub code: &'static str,
    airports: &'static str,
    pub country: &'static str,
    pub country_name: &'static str,
    pub region: &'static str,
    pub region_code: &'static str,
    pub population: u32,
    other_names: &'static str,
}

/// By code.
static AIRPORTS: LazyLock<Vec<Airport>> = LazyLock::new(|| {
    rows(include_str!("../../data/airports.tsv"))
        .map(|[code, name, timezone]| Airport { code, name, timezone })
        .collect()
});

/// Most populous first.
static CITIES: LazyLock<Vec<City>> = LazyLock::new(|| cities(include_str!("../../data/cities.tsv")));

/// Places with no airport of their own.
static TOWNS: LazyLock<Vec<City>> = LazyLock::new(|| cities(include_str!("../../data/towns.tsv")));

fn cities(table: &'static str) -> Vec<City> {
    let city = |row: [&'static str; 9]| {
        let [name, code, airports, country, country_name, region, region_code, population, other_names] = row;
        let population = population.parse().unwrap_or_default();
        City { name, code, airports, country, country_name, region, region_code, population, other_names }
    };
    rows(table).map(city).collect()
}

/// Smaller towns' names are too often ordinary words to be recognised in a sentence.
const WELL_KNOWN: u32 = 100_000;

/// The folded English and Chinese names of well-known cities.
static WELL_KNOWN_NAMES: LazyLock<HashMap<String, &'static City>> = LazyLock::new(|| {
    let cities = CITIES.iter().filter(|city| city.population >= WELL_KNOWN).rev();
    cities
        .flat_map(|city| [Some(city.name), city.han_name()].into_iter().flatten().map(move |name| (fold(name), city)))
        .collect()
});

fn rows<const COLUMNS: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; COLUMNS]> {
    table.lines().skip(1).map(|line| {
        let mut fields = line.splitn(COLUMNS, '\t');
        std::array::from_fn(|_| fields.next().unwrap_or_default())
    })
}

impl Airport {
    pub fn with_code(code: &str) -> Option<&'static Airport> {
        AIRPORTS.binary_search_by_key(&code, |airport| airport.code).ok().map(|at| &AIRPORTS[at])
    }

    pub fn city(&self) -> Option<&'static City> {
        CITIES.iter().find(|city| city.airport_codes().any(|code| code == self.code))
    }
}

impl City {
    pub fn with_code(code: &str) -> Option<&'static City> {
        CITIES.iter().find(|city| city.code == code)
    }

    /// The cities of that name in any language, the most populous first.
    pub fn named(name: &str, with_towns: bool) -> impl Iterator<Item = &'static City> + use<> {
        /// Names in other languages include old ones, so such a namesake must be this many times as large to win.
        const FAR_LARGER: u32 = 20;
        const MOST_ACCENTS: usize = 6;
        let folded = fold(name);
        // Folding every name in every language takes a while, and most begin with another letter.
        let may_be = |own: &str| {
            own.starts_with(|first: char| {
                if first.is_ascii() {
                    folded.starts_with(first.to_ascii_lowercase())
                } else {
                    own.len().abs_diff(name.len()) <= MOST_ACCENTS
                        && (first < '\u{0250}') == folded.starts_with(|c: char| c < '\u{0250}')
                }
            })
        };
        let is_it = |own: &str| own == name || may_be(own) && fold(own) == folded;
        let towns: &[City] = if with_towns { &TOWNS } else { &[] };
        let mut found: Vec<_> = CITIES.iter().chain(towns).filter(|city| city.names().any(is_it)).collect();
        found.sort_by_key(|city| std::cmp::Reverse(city.population / if is_it(city.name) { 1 } else { FAR_LARGER }));
        found.into_iter()
    }

    /// The codes of the countries that have a city here.
    pub fn countries() -> Vec<&'static str> {
        CITIES
            .iter()
            .map(|city| city.country)
            .filter(|code| code.len() == 2)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub fn with_english_name(name: &str) -> impl Iterator<Item = &'static City> {
        CITIES.iter().filter(move |city| city.name == name)
    }

    pub fn well_known_as(folded: &str) -> Option<&'static City> {
        WELL_KNOWN_NAMES.get(folded).copied()
    }

    /// The main airport first.
    pub fn airport_codes(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.airports.split_whitespace()
    }

    /// The English name first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.other_names.split('|')).filter(|name| !name.is_empty())
    }

    pub fn han_name(&self) -> Option<&'static str> {
        self.names().nth(1).filter(|name| name.chars().all(is_han))
    }
}

pub(super) fn is_han(c: char) -> bool {
    ('\u{3400}'..='\u{9FFF}').contains(&c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_city_has_airports_with_known_time_zones() {
        assert!(AIRPORTS.is_sorted_by_key(|airport| airport.code));
        for code in CITIES.iter().flat_map(City::airport_codes) {
            let airport = Airport::with_code(code).unwrap_or_else(|| panic!("{code}"));
            assert!(jiff::tz::TimeZone::get(airport.timezone).is_ok(), "{airport:?}");
        }
    }
}
