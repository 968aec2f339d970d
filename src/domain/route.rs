//! Finds the airport codes and the city names in a text.

use std::ops::Range;

use actiondex_snapshot::{find_word, fold, stands_alone};

use super::gazetteer::is_han;
use super::{Airport, City, Place};

/// A place that a text speaks of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// Which of the places asked for it is, if any.
    pub asked: Option<usize>,
    /// Unset where it goes by its name.
    pub code: Option<String>,
}

/// The most words, or Chinese characters, in a city's name.
const LONGEST_NAME: usize = 4;

/// The IATA codes in a text. Capitals in brackets always count; others if the table has them and they are not part of
/// a phrase in capitals, such as SAN FRANCISCO.
pub fn codes_in(text: &str) -> Vec<(Range<usize>, &str)> {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let mut start = 0;
    let mut codes = Vec::new();
    for word in words.into_iter().filter(|word| !word.is_empty()) {
        let at = start + text[start..].find(word).unwrap_or_default();
        start = at + word.len();
        if word.len() != 3 || !word.bytes().all(|byte| byte.is_ascii_uppercase()) || !stands_alone(text, at..start) {
            continue;
        }
        let bracketed = text[..at].ends_with(['(', '（', '[']) && !text[start..].starts_with(' ');
        let is_known = || Airport::with_code(word).is_some() || City::with_code(word).is_some();
        if bracketed || is_known() && !is_part_of_name(text, at..start) {
            codes.push((at..start, word));
        }
    }
    codes
}

fn is_part_of_name(text: &str, word: Range<usize>) -> bool {
    let before = text[..word.start].strip_suffix(' ').and_then(|rest| rest.rsplit(' ').next());
    let after = text[word.end..].strip_prefix(' ').and_then(|rest| rest.split([' ', ',']).next());
    let pairs = [before.map(|other| (other, &text[word.clone()])), after.map(|other| (&text[word], other))];
    pairs.into_iter().flatten().any(|(a, b)| {
        let pair = format!("{a} {b}");
        !pair.contains(char::is_lowercase) && City::well_known_as(&fold(&pair)).is_some()
    })
}

/// The places in a text, in order. `is_word` tells capitals that mean something else here, such as MAR or CAD.
pub fn mentions(text: &str, asked: &[&Place], is_word: impl Fn(&str) -> bool) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut from = 0;
    for (at, code) in codes_in(text) {
        let is_its_city =
            |place: &&Place| place.city.is_some_and(|city| city.code == code) && Airport::with_code(code).is_none();
        let own = asked.iter().position(|place| place.codes().contains(&code));
        let own = own.or_else(|| asked.iter().position(is_its_city));
        if own.is_some() || !is_word(code) {
            found.extend(names_in(&fold(&text[from..at.start]), asked));
            found.push(Mention { asked: own, code: Some(code.into()) });
            from = at.end;
        }
    }
    found.extend(names_in(&fold(&text[from..]), asked));
    found
}

fn names_in(folded: &str, asked: &[&Place]) -> Vec<Mention> {
    let own = asked.iter().enumerate().flat_map(|(which, place)| {
        place.names().iter().filter_map(move |name| Some((find_word(folded, name)?, Some(which))))
    });
    let breaks =
        folded.char_indices().filter(|&(at, c)| at == 0 || c == ' ' || is_han(c) || folded[..at].ends_with(is_han));
    let breaks: Vec<_> = breaks.map(|(at, _)| at).chain([folded.len()]).collect();
    let others = (0..breaks.len()).flat_map(|first| {
        let start = breaks[first] + usize::from(folded[breaks[first]..].starts_with(' '));
        let ends = breaks[first + 1..].iter().take(LONGEST_NAME).filter(move |&&end| start < end);
        ends.filter(move |&&end| City::well_known_as(&folded[start..end]).is_some()).map(move |&end| (start..end, None))
    });
    // The longest name wins, and of equal ones the place asked for: York is not in New York.
    let mut all: Vec<_> = own.chain(others).collect();
    all.sort_by_key(|(at, _)| (at.start, std::cmp::Reverse(at.end)));
    all.dedup_by(|later, earlier| later.0.start < earlier.0.end);
    all.into_iter().map(|(_, asked)| Mention { asked, code: None }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(text: &str) -> Vec<&str> {
        codes_in(text).into_iter().map(|(_, code)| code).collect()
    }

    #[test]
    fn tells_codes_from_names_in_capitals() {
        assert_eq!(codes("DEN - Denver International, CO"), ["DEN"]);
        assert_eq!(codes("Austin, TX (AUS-Bergstrom)"), ["AUS"]);
        assert_eq!(codes("SAN FRANCISCO SFO"), ["SFO"]);
        assert_eq!(codes("Velmora（VQM）"), ["VQM"]);
        assert_eq!(codes("北京PEK"), ["PEK"]);
    }

    #[test]
    fn finds_places_in_order() {
        let (from, to) = (Place::resolve("JFK").unwrap(), Place::resolve("上海").unwrap());
        let asked = |text| mentions(text, &[&from, &to], |_| false).iter().map(|each| each.asked).collect::<Vec<_>>();
        assert_eq!(asked("New York to Shanghai"), [Some(0), Some(1)]);
        assert_eq!(asked("纽约到北京"), [Some(0), None]);
        assert_eq!(asked("EWR → PVG"), [None, Some(1)]);
    }
}
