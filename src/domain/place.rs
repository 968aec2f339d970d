//! A place as a user asked for it, and how a page may spell it.

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use actiondex_snapshot::{fold, has_word};
use jiff::tz::TimeZone;
use lru::LruCache;

use super::gazetteer::{Airport, City};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub asked: String,
    /// Set where one airport was asked for.
    pub airport: Option<&'static Airport>,
    /// Unset for a name that the table lacks, which is left to the page.
    pub city: Option<&'static City>,
    /// Whether it is somewhere to stay, for which an airport is only the last resort.
    pub is_area: bool,
    /// Every name of it, folded.
    names: Arc<[String]>,
}

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum PlaceError {
    /// Three letters that are neither a code nor a city.
    #[error("{0} is not a known IATA airport or city code; check it, or give the city's name")]
    UnknownCode(String),
    /// Three small letters that are one place's code and another's name.
    #[error(
        "{asked:?} may be the code of {airport} or the city of {city}; write {code} for the one or {city} for the other"
    )]
    CodeOrName { asked: String, code: &'static str, airport: &'static str, city: &'static str },
}

/// A shorter name in an alphabet is an abbreviation that also means other things.
const SHORTEST_NAME: usize = 3;

/// A look-up goes through whole tables, and a watch or a batch names the same few places thousands of times.
fn remembered<E>(asked: &str, is_area: bool, look_up: impl FnOnce() -> Result<Place, E>) -> Result<Place, E> {
    const MOST_PLACES: NonZeroUsize = NonZeroUsize::new(2048).unwrap();
    static KNOWN: LazyLock<Mutex<LruCache<(String, bool), Place>>> =
        LazyLock::new(|| LruCache::new(MOST_PLACES).into());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).try_get_or_insert((asked.into(), is_area), look_up).cloned()
}

impl Place {
    /// From an IATA airport or city code, or a city's name, perhaps with its region or country after a comma.
    pub fn resolve(asked: &str) -> Result<Place, PlaceError> {
        remembered(asked, false, || Place::look_up(asked))
    }

    fn look_up(asked: &str) -> Result<Place, PlaceError> {
        // A code as a Chinese keyboard types it, or with a full stop.
        let plain = fold(asked).to_ascii_uppercase();
        let asked =
            if plain.len() == 3 && plain.is_ascii() && !asked.contains(char::is_lowercase) { &plain } else { asked };
        if asked.len() != 3 || !asked.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return Ok(Place::new(asked, None, city_named(asked, false)));
        }
        let code = asked.to_ascii_uppercase();
        let by_code = match Airport::with_code(&code) {
            Some(airport) => Some(Place::new(asked, Some(airport), airport.city())),
            None => City::with_code(&code).map(|city| Place::new(asked, None, Some(city))),
        };
        let by_name = if asked == code { None } else { City::named(asked, false).next() };
        match (by_code, by_name) {
            (Some(Place { airport: Some(airport), city: own, .. }), Some(city))
                if own != Some(city) && asked == asked.to_ascii_lowercase() && fold(city.name) == asked =>
            {
                Err(PlaceError::CodeOrName {
                    asked: asked.into(),
                    code: airport.code,
                    airport: airport.name,
                    city: city.name,
                })
            }
            (Some(place), _) if asked == asked.to_ascii_lowercase() => Ok(place),
            (_, Some(city)) => Ok(Place::new(asked, None, Some(city))),
            (place, None) => place.ok_or(PlaceError::UnknownCode(code)),
        }
    }

    /// From free text. Three capitals stand for the city of that code.
    pub fn area(asked: &str) -> Place {
        let by_code = || Airport::with_code(asked).and_then(Airport::city).or(City::with_code(asked));
        let find = || Place { is_area: true, ..Place::new(asked, None, by_code().or_else(|| city_named(asked, true))) };
        let Ok(place) = remembered::<Infallible>(asked, true, || Ok(find()));
        place
    }

    fn new(asked: &str, airport: Option<&'static Airport>, city: Option<&'static City>) -> Place {
        let names: Vec<_> = match city {
            Some(city) => city
                .names()
                .chain(city.names().filter_map(without_rank))
                .map(fold)
                .filter(|name| name.len() >= SHORTEST_NAME)
                .collect(),
            None => {
                vec![fold(airport.map_or(asked, |airport| airport.name).split([',', '，']).next().unwrap_or_default())]
            }
        };
        Place { asked: asked.to_owned(), airport, city, is_area: false, names: names.into() }
    }

    /// The same request, taken for the next most populous place of that name, and last for one that the table lacks.
    pub fn next_namesake(&self) -> Option<Place> {
        let own = self.city.filter(|_| !self.asked.contains([',', '，']))?;
        let next = City::named(&self.asked, true).skip_while(|&city| city != own).nth(1);
        Some(Place { is_area: self.is_area, ..Place::new(&self.asked, None, next) })
    }

    /// The same request, now known to mean that city.
    pub fn as_city(&self, city: &'static City) -> Place {
        let place = Place::new(&self.asked, None, Some(city));
        Place { names: place.names.iter().cloned().chain([fold(&self.asked)]).collect(), ..place }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn is_named_in(&self, folded: &str) -> bool {
        self.names.iter().any(|name| has_word(folded, name))
    }

    /// The codes that stand for it: the one airport's, or the city's own and then its airports', the main one first.
    pub fn codes(&self) -> Vec<&'static str> {
        match (self.airport, self.city) {
            (Some(airport), _) => vec![airport.code],
            (None, Some(city)) => {
                std::iter::once(city.code).chain(city.airport_codes()).filter(|code| !code.is_empty()).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    pub fn time_zone(&self) -> Option<TimeZone> {
        TimeZone::get(self.codes().into_iter().find_map(Airport::with_code)?.timezone).ok()
    }

    pub fn is_same_as(&self, other: &Place) -> bool {
        let codes = other.codes();
        fold(&self.asked) == fold(&other.asked) || self.codes().iter().any(|code| codes.contains(code))
    }

    /// What to type to make a page suggest it, the likeliest first. A city goes by name, since a code hides the entry
    /// for all its airports.
    pub fn spellings(&self, language: &str) -> Vec<String> {
        let Some(city) = self.city else {
            let name = self.airport.map_or(&*self.asked, |airport| airport.code);
            return vec![name.split([',', '，']).next().unwrap_or_default().to_owned()];
        };
        let in_script = |script: std::ops::RangeInclusive<char>| {
            let names = city.names().filter(|name| name.starts_with(|c| script.contains(&c)));
            names.map(|name| without_rank(name).unwrap_or(name)).min_by_key(|name| name.len())
        };
        let local = match language {
            "zh" => city.han_name(),
            "ja" => in_script('\u{30A0}'..='\u{30FF}').filter(|_| city.country != "JP").or(city.han_name()),
            "ko" => in_script('\u{AC00}'..='\u{D7AF}'),
            "ru" => in_script('\u{0400}'..='\u{04FF}'),
            "ar" => in_script('\u{0600}'..='\u{06FF}'),
            "th" => in_script('\u{0E00}'..='\u{0E7F}'),
            _ => None,
        };
        // Names of one city in different languages mostly begin alike.
        let stem = |name: &'static str| name.char_indices().nth(SHORTEST_NAME).map(|(end, _)| &name[..end]);
        let stems = [local.and_then(stem), stem(city.name)].into_iter().flatten().filter(|_| language != "en");
        let as_asked = Some(&*self.asked).filter(|asked| language != "en" && city.names().any(|name| name == *asked));
        let first = self.airport.map(|airport| airport.code);
        let mut spellings: Vec<String> = Vec::new();
        for spelling in [first, as_asked.filter(|asked| !asked.is_ascii()), local, as_asked, Some(city.name)]
            .into_iter()
            .flatten()
            .chain(self.codes().into_iter().take(if self.is_area { 0 } else { 2 }))
            .chain(stems)
        {
            if !spellings.iter().any(|known| known == spelling) {
                spellings.push(spelling.to_owned());
            }
        }
        spellings
    }
}

/// An official name has a word such as "city" or "district", which the one in use has not: 경주시, อำเภอหัวหิน.
fn without_rank(name: &str) -> Option<&str> {
    let leading = ["อำเภอเมือง", "อำเภอ", "จังหวัด", "เทศบาลนคร", "เทศบาลเมือง"];
    let rest = name.strip_suffix(['市', '시']).or_else(|| leading.iter().find_map(|rank| name.strip_prefix(rank)));
    rest.filter(|rest| rest.chars().count() > 1)
}

fn city_named(asked: &str, with_towns: bool) -> Option<&'static City> {
    let mut parts = asked.split([',', '，']).map(str::trim);
    let name = parts.next()?;
    let qualifiers: Vec<_> = parts.map(fold).collect();
    let lies_in = |city: &City, area: &str| {
        [city.country, city.country_name, city.region, city.region_code].iter().any(|own| fold(own) == area)
    };
    let find = |suffix| {
        City::named(&format!("{name}{suffix}"), with_towns)
            .find(|city| qualifiers.iter().all(|area| lies_in(city, area)))
    };
    ["", "市", "시"].into_iter().find_map(find)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(asked: &str) -> String {
        Place::resolve(asked).unwrap().codes().join(" ")
    }

    #[test]
    fn resolves_codes_and_names_in_several_languages() {
        assert_eq!(codes("sfo"), "SFO");
        assert_eq!([codes("ＳＦＯ"), codes("SFO."), codes("Roma")], ["SFO", "SFO", "ROM FCO CIA"]);
        assert_eq!(codes("NYC"), "NYC JFK EWR LGA");
        assert_eq!(codes("Denver"), "DEN");
        assert_eq!(codes("北京"), "BJS PEK PKX");
        assert_eq!(codes("München"), "MUC");
        assert_eq!(codes("MUNCHEN"), "MUC");
    }

    #[test]
    fn the_most_populous_namesake_wins_unless_a_region_is_given() {
        assert_eq!(codes("Portland"), "PDX");
        assert_eq!(codes("Portland, ME"), "PWM");
        assert_eq!(codes("London, Canada"), "YXU");
    }

    #[test]
    fn a_city_is_typed_without_its_rank() {
        assert_eq!(Place::area("Hua Hin").spellings("th")[0], "หัวหิน");
    }

    #[test]
    fn only_an_unknown_code_is_refused() {
        assert_eq!(Place::resolve("QQZ"), Err(PlaceError::UnknownCode("QQZ".into())));
        assert_eq!(Place::resolve("Velmora").unwrap().spellings("en"), ["Velmora"]);
    }

    #[test]
    fn a_three_letter_city_is_not_taken_for_a_code() {
        assert_eq!(codes("GOA"), "GOA");
        assert_ne!(codes("Goa"), "GOA");
    }
}
