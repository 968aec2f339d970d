//! Brings text to the one form in which it is compared.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Lower case, without accents, with single spaces for all punctuation. A text of signs alone (`+`, `›`) is kept.
pub fn fold(text: &str) -> String {
    let plain = fold_letters(text);
    let folded = words(plain.chars());
    if folded.is_empty() { plain.trim().to_owned() } else { folded }
}

/// Lower case and without accents, with punctuation left as it is.
pub fn fold_letters(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = text.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_accent(c));
    // These have strokes, which Unicode does not count as accents.
    let unstruck = |c| "ıđłø".chars().zip("idlo".chars()).find(|&(own, _)| own == c).map_or(c, |(_, plain)| plain);
    plain.map(unstruck).nfc().collect()
}

/// With the digits and separators of other scripts as ASCII, and without the marks that set the direction of writing.
pub fn plain_digits(text: String) -> String {
    /// Arabic, Persian, Devanagari, Bengali, Thai and full-width.
    const ZEROS: [u32; 6] = [0x660, 0x6F0, 0x966, 0x9E6, 0xE50, 0xFF10];
    if text.is_ascii() {
        return text;
    }
    let plain = |c: char| match c {
        '\u{061C}'
        | '\u{200B}'
        | '\u{200E}'
        | '\u{200F}'
        | '\u{202A}'..='\u{202E}'
        | '\u{2066}'..='\u{2069}'
        | '\u{AD}' => None,
        '\u{066B}' => Some('.'),
        '\u{066C}' => Some(','),
        _ => ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10)).or(Some(c)),
    };
    text.chars().filter_map(plain).collect()
}

/// Folds a name from source code, splitting it at its humps: `depCityName` is `dep city name`.
pub fn fold_identifier(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut last = ' ';
    for c in name.chars() {
        if c.is_uppercase() && last.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(c);
        last = c;
    }
    fold(&spaced)
}

/// Where a folded text first holds a folded phrase, other than as part of a longer word.
pub fn find_word(text: &str, phrase: &str) -> Option<Range<usize>> {
    let mut places = text.match_indices(phrase).map(|(at, _)| at..at + phrase.len());
    places.find(|place| !place.is_empty() && stands_alone(text, place.clone()))
}

pub fn has_word(text: &str, phrase: &str) -> bool {
    find_word(text, phrase).is_some()
}

/// Whether a part of a folded text begins and ends on word boundaries, in scripts that have them.
pub fn stands_alone(text: &str, part: Range<usize>) -> bool {
    let breaks = |at: usize| match (text[..at].chars().next_back(), text[at..].chars().next()) {
        (Some(a), Some(b)) => !(is_spaced_letter(a) && is_spaced_letter(b) || a.is_numeric() && b.is_numeric()),
        _ => true,
    };
    breaks(part.start) && breaks(part.end)
}

/// How much a folded text says: a letter of an alphabet counts one, a character that is a syllable or word three.
pub(crate) fn bulk(text: &str) -> usize {
    let letters = text.chars().filter(|&c| c != ' ' && !c.is_numeric());
    letters.map(|c| if c >= '\u{2E80}' { 3 } else { 1 }).sum()
}

fn words(chars: impl Iterator<Item = char>) -> String {
    let mut out = String::new();
    for c in chars {
        if c.is_alphanumeric() || is_combining_mark(c) {
            out.push(c);
        } else if !out.is_empty() && !out.ends_with(' ') {
            out.push(' ');
        }
    }
    out.truncate(out.trim_end().len());
    out
}

/// Latin, Greek and Cyrillic accents and Arabic vowel signs, which writers use or leave out at will.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{0300}'..='\u{036F}' | '\u{064B}'..='\u{065F}')
}

/// From Thai on, scripts are written without spaces, or join particles to words. Vietnamese folds to Latin.
fn is_spaced_letter(c: char) -> bool {
    c.is_alphabetic() && c < '\u{0E00}'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_case_accents_width_and_punctuation() {
        assert_eq!(fold("  Départ: One-Way! "), "depart one way");
        assert_eq!(fold("出发城市：ＳＦＯ"), "出发城市 sfo");
        assert_eq!(fold(" ＋ "), "+");
        assert_eq!(fold_identifier("SearchFields.depCityName"), "search fields dep city name");
    }

    #[test]
    fn words_end_at_boundaries_only_where_the_script_has_them() {
        assert!(has_word("fly to rome", "to"));
        assert!(!has_word("toronto", "to"));
        assert!(has_word("2adults", "adults"));
        assert!(has_word("请选择出发日期", "出发"));
    }
}
