//! Which of a list's rows is the place asked for. The first is often not.

use std::cmp::Reverse;

use actiondex_snapshot::{Lexicon, Term, find_word, fold, has_word};

use crate::domain::route::codes_in;
use crate::domain::{Airport, City, Locale, Place};

/// How well a row stands for a place; later is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Another of the city's airports, the less important the higher the number.
    OtherAirport(Reverse<usize>),
    /// Has the name, and words that we cannot account for.
    Named,
    /// The same, and names the right country.
    Located,
    MainAirport,
    /// Has the name, and says that it is a city.
    City,
    /// The airport, or the city itself.
    Exact,
}

/// Words of an airport's name that are shorter than this, in bytes, do not tell it from others.
const SHORTEST_WORD: usize = 4;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub place: &'a Place,
    pub lexicon: &'a Lexicon,
    pub locale: &'a Locale,
}

impl Judge<'_> {
    /// The best of some rows' texts, by position. Two that differ and only bear the name are no answer.
    pub fn best(self, texts: &[String]) -> Option<(usize, Fit)> {
        let is_area = self.place.is_area;
        let for_stay = |fit| if is_area && fit == Fit::MainAirport { Fit::OtherAirport(Reverse(0)) } else { fit };
        let fits: Vec<_> =
            texts.iter().enumerate().filter_map(|(at, text)| Some((at, for_stay(self.fit(text)?)))).collect();
        let fits = self.without_lent_code(texts, fits);
        // The rows of a name that the table lacks may say by their codes which city it is.
        let coded = fits.iter().flat_map(|&(at, _)| codes_in(&texts[at]));
        let cities = coded.filter_map(|(_, code)| City::with_code(code).or_else(|| Airport::with_code(code)?.city()));
        if let Some(city) =
            cities.max_by_key(|city| city.population).filter(|_| self.place.codes().is_empty() && !is_area)
        {
            let named: Vec<_> = (0..texts.len())
                .map(|at| if fits.iter().any(|&(own, _)| own == at) { texts[at].clone() } else { String::new() })
                .collect();
            return Judge { place: &self.place.as_city(city), ..self }.best(&named);
        }
        // A site that has only a smaller namesake to stay in has that to offer.
        if fits.is_empty()
            && is_area
            && let Some(smaller) = self.place.next_namesake()
        {
            return Judge { place: &smaller, ..self }.best(texts).map(|(at, fit)| (at, fit.min(Fit::City)));
        }
        let top = fits.iter().map(|&(_, fit)| fit).max()?;
        let mut leaders = fits.into_iter().filter(|&(_, fit)| fit == top);
        let first = leaders.next()?;
        let is_sure = !matches!(top, Fit::Named | Fit::Located | Fit::City);
        (is_sure || leaders.all(|(at, _)| fold(&texts[at]) == fold(&texts[first.0]))).then_some(first)
    }

    /// Some cities lend their code to one airport. Its row is the city's only if it is barer than those of the others.
    fn without_lent_code(self, texts: &[String], mut fits: Vec<(usize, Fit)>) -> Vec<(usize, Fit)> {
        let Some(city) = self.place.city.filter(|_| self.place.airport.is_none()) else { return fits };
        let Some(rank) = city.airport_codes().position(|code| code == city.code) else { return fits };
        let words = |at: usize| fold(&texts[at]).chars().count();
        let barest = fits
            .iter()
            .filter(|(_, fit)| matches!(fit, Fit::MainAirport | Fit::OtherAirport(_)))
            .map(|&(at, _)| words(at))
            .min();
        for (at, fit) in &mut fits {
            let is_lent = matches!(codes_in(&texts[*at])[..], [(_, code)] if code == city.code);
            let says_city = self.says(Term::AllAirports, &fold(&texts[*at])) || self.is_city(&texts[*at]);
            if is_lent && !says_city && barest.is_some_and(|barest| words(*at) >= barest) {
                *fit = if rank == 0 { Fit::MainAirport } else { Fit::OtherAirport(Reverse(rank)) };
            }
        }
        fits
    }

    fn says(self, term: Term, folded: &str) -> bool {
        self.lexicon.find(term, folded).next().is_some()
    }

    fn fit(self, text: &str) -> Option<Fit> {
        let (folded, place) = (fold(text), self.place);
        let says = |term| self.says(term, &folded);
        let codes: Vec<_> = codes_in(text).into_iter().map(|(_, code)| code).collect();
        let is_echo = !says(Term::Airport)
            && codes.len() <= 1
            && text.matches(['"', '“', '”', '„', '«', '»', '「', '」']).count() == 2;
        if says(Term::NoResults) || says(Term::Loading) || is_echo {
            return None;
        }
        let is_own_airport = |code: &&str| place.city.is_some_and(|city| city.airport_codes().any(|own| own == *code));
        let is_whole_city =
            says(Term::AllAirports) || codes.iter().any(|code| is_own_airport(code) && *code != codes[0]);
        let city = match (place.airport, place.city) {
            // Where a city lends its code to the airport, the site may know it only as the city's.
            (Some(airport), Some(city)) if is_whole_city && city.code == airport.code && codes == [city.code] => {
                return Some(Fit::MainAirport);
            }
            (Some(_), _) if is_whole_city => return None,
            (Some(airport), _) if codes.contains(&airport.code) => return Some(Fit::Exact),
            (Some(airport), _) => return self.fit_by_name(&folded, airport).filter(|_| codes.is_empty()),
            (None, None) => return self.fit_of_stranger(text, &folded),
            (None, Some(city)) => city,
        };
        let of_airport = |rank| if rank == 0 { Fit::MainAirport } else { Fit::OtherAirport(Reverse(rank)) };
        if let Some(&code) = codes.iter().find(|code| place.codes().contains(code)) {
            // Some cities lend their code to one of their airports.
            let is_one_airport = |airport| says(Term::Airport) || self.names_airport(&folded, airport);
            let is_city = is_whole_city || code == city.code && !Airport::with_code(code).is_some_and(is_one_airport);
            return if is_city {
                Some(Fit::Exact)
            } else {
                city.airport_codes().position(|own| own == code).map(of_airport)
            };
        }
        let is_other_code = !codes.is_empty() && !is_whole_city;
        if !place.is_named_in(&folded)
            || self.is_lesser_place(&folded)
            || is_other_code
            || self.lies_elsewhere(&folded, city)
        {
            return None;
        }
        let named = city
            .airport_codes()
            .filter_map(Airport::with_code)
            .position(|airport| self.names_airport(&folded, airport));
        let bears_name = place.names().iter().any(|name| self.is_titled(text, name));
        match named {
            _ if is_whole_city => Some(Fit::Exact),
            Some(rank) if !(place.is_area && bears_name && !says(Term::Airport)) => Some(of_airport(rank)),
            _ if self.is_accounted_for(&folded) => {
                Some(if says(Term::Airport) { Fit::MainAirport } else { Fit::Exact })
            }
            _ if !bears_name => None,
            _ if place.is_area && says(Term::Airport) => Some(Fit::MainAirport),
            _ if self.is_city(text) => Some(Fit::City),
            _ if self.countries(city).any(|name| has_word(&folded, &name)) => Some(Fit::Located),
            _ => Some(Fit::Named),
        }
    }

    /// A station, a district or a hotel, unless that is what was asked for. "1,204 hotels" is said of a city.
    fn is_lesser_place(self, folded: &str) -> bool {
        let asked = fold(&self.place.asked);
        let is_counted = |at: usize| folded[..at].trim_end().ends_with(char::is_numeric);
        self.lexicon
            .find(Term::NotAirport, folded)
            .any(|at| !has_word(&asked, &folded[at.clone()]) && !is_counted(at.start))
            && !self.says(Term::NotAirport, &asked)
    }

    /// For a place that the table lacks. What follows a comma in its name must be in the row too.
    fn fit_of_stranger(self, text: &str, folded: &str) -> Option<Fit> {
        let mut parts = self.place.asked.split([',', '，']).map(fold);
        let is_it = self.is_titled(text, &parts.next()?) && parts.all(|area| has_word(folded, &area))
            || folded == fold(&self.place.asked);
        let is_lesser = self.is_lesser_place(folded) || self.place.is_area && self.says(Term::Airport, folded);
        is_it.then_some(if is_lesser {
            Fit::OtherAirport(Reverse(0))
        } else if self.is_city(text) {
            Fit::City
        } else {
            Fit::Named
        })
    }

    fn fit_by_name(self, folded: &str, airport: &Airport) -> Option<Fit> {
        let city =
            self.place.city.filter(|city| !self.lies_elsewhere(folded, city) && !self.is_lesser_place(folded))?;
        if !self.place.is_named_in(folded) {
            None
        } else if self.names_airport(folded, airport) {
            Some(Fit::Exact)
        } else {
            (city.airport_codes().count() == 1 && self.is_accounted_for(folded)).then_some(Fit::MainAirport)
        }
    }

    /// Whether a text has a word of the airport's name that sets it apart from its city: Heathrow, Kennedy.
    fn names_airport(self, folded: &str, airport: &Airport) -> bool {
        let areas: Vec<_> = self.place.city.into_iter().flat_map(|city| self.areas(city)).collect();
        let is_own = |word: &&str| {
            let mut shared = self.place.names().iter().chain(&areas);
            word.len() >= SHORTEST_WORD
                && !self.lexicon.says(Term::Airport, word)
                && !shared.any(|name| has_word(name, word))
        };
        fold(airport.name).split(' ').filter(is_own).any(|word| has_word(folded, word))
    }

    pub fn is_its_country(self, text: &str) -> bool {
        self.place.city.is_some_and(|city| self.countries(city).any(|name| name == fold(text)))
    }

    fn countries(self, city: &City) -> impl Iterator<Item = String> {
        std::iter::once(city.country_name).chain(self.locale.countries.get(city.country).map(String::as_str)).map(fold)
    }

    fn areas(self, city: &City) -> impl Iterator<Item = String> {
        self.countries(city).chain([city.country, city.region, city.region_code].map(fold))
    }

    /// Whether a text ends with another country's name, or names a namesake's region and not the city's own.
    fn lies_elsewhere(self, folded: &str, city: &City) -> bool {
        let own: Vec<_> = self.areas(city).collect();
        let is_home = self.countries(city).any(|name| has_word(folded, &name));
        // Two letters are a word in many languages: de, la, in.
        let is_named = |area: &String| {
            has_word(folded, area)
                && (area.len() > 2 || folded.ends_with(&format!(" {area}")) || self.locale.language == "en")
        };
        let is_other =
            |area: String| !own.iter().chain(self.place.names()).any(|name| has_word(name, &area)) && is_named(&area);
        City::with_english_name(city.name).flat_map(|namesake| self.areas(namesake)).any(is_other)
            || !is_home && self.locale.countries.values().map(|name| fold(name)).any(is_other)
    }

    /// Whether a text says nothing but the city's name, where it lies, and what kind of place it is.
    fn is_accounted_for(self, folded: &str) -> bool {
        let mut rest = folded.to_owned();
        let names =
            self.place.names().iter().cloned().chain(self.place.city.into_iter().flat_map(|city| self.areas(city)));
        let kinds = [Term::Airport, Term::Place].into_iter().flat_map(|term| self.lexicon.find(term, folded));
        for at in names.filter_map(|name| find_word(folded, &name)).chain(kinds) {
            rest.replace_range(at.clone(), &" ".repeat(at.len()));
        }
        rest.trim().is_empty()
    }

    fn is_just(self, term: Term, text: &str) -> bool {
        let folded = fold(text);
        self.lexicon.find(term, &folded).any(|at| at.len() == folded.len())
    }

    /// Has a part that says only what kind of place it is, and that is neither an airport nor a station.
    fn is_city(self, text: &str) -> bool {
        parts(text).any(|part| {
            self.is_just(Term::Place, part)
                && !self.is_just(Term::Airport, part)
                && !self.is_just(Term::NotAirport, part)
        })
    }

    /// Whether a row's first part, after any word for its kind, is the name. Scripts without spaces end it with one.
    fn is_titled(self, text: &str, name: &str) -> bool {
        let is_kind = |part: &str| self.is_just(Term::Place, part) || self.is_just(Term::NotAirport, part);
        let first =
            fold(parts(text).find(|part| part.contains(char::is_alphabetic) && !is_kind(part)).unwrap_or_default());
        first == name
            || name.starts_with(|c| c >= '\u{2E80}')
                && first.trim_end_matches(['市', '시']).split(' ').next() == Some(name)
    }
}

fn parts(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\t', ',', '，', '、', '،', '(', '（', ')', '·', '|', '–']).flat_map(|part| part.split(" - "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick<'r>(asked: &str, rows: &[&'r str]) -> Option<&'r str> {
        let lexicon = {
            let mut languages = crate::config::Languages::default();
            languages.declare("zh");
            crate::config::Lexicons::built_in().of(&languages)
        };
        let texts: Vec<_> = rows.iter().map(|row| row.to_string()).collect();
        let place = asked.strip_prefix("stay in ").map_or_else(|| Place::resolve(asked).unwrap(), Place::area);
        Judge { place: &place, lexicon: &lexicon, locale: &Locale::sample(None, "day", ".") }
            .best(&texts)
            .map(|(at, _)| rows[at])
    }

    #[test]
    fn a_city_is_itself_or_else_its_main_airport() {
        assert_eq!(
            pick("Denver", &["APA - Denver Arapahoe", "DEN - Denver International"]),
            Some("DEN - Denver International")
        );
        assert_eq!(pick("Houston", &["Houston (HOU)", "Houston (IAH)"]), Some("Houston (IAH)"));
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

    #[test]
    fn a_stay_is_in_the_city_and_not_at_its_airport() {
        let rows = [
            "Lisbon Airport (LIS)",
            "Lisbon\tStation",
            "Lisbon, Ohio, United States",
            "Lisbon, Lisbon Region, Portugal",
        ];
        assert_eq!(pick("stay in Lisbon", &rows), Some(rows[3]));
        assert_eq!(pick("stay in Bruges", &["Bruges\tStation", "Bruges, Belgium"]), Some("Bruges, Belgium"));
        assert_eq!(
            pick("stay in Cordoba", &["Córdoba (provincia)\tSpain", "Córdoba\tCity · Spain"]),
            Some("Córdoba\tCity · Spain")
        );
        assert_eq!(pick("stay in Kanazawa", &["金沢駅", "金沢, 市区町村"]), Some("金沢, 市区町村"));
        assert_eq!(pick("London", &["Londres, Canada", "Londres, Royaume-Uni"]), Some("Londres, Royaume-Uni"));
    }
}
