//! Exact amounts, and reading them from text.

use std::collections::BTreeMap;
use std::ops::Range;

use actiondex_snapshot::{RAISED_DIGITS, stands_alone};
use aho_corasick::{AhoCorasick, MatchKind};
pub use iso_currency::Currency;
use iso_currency::IntoEnumIterator;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};

use super::LocaleData;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Money {
    pub amount: Decimal,
    #[serde(serialize_with = "as_code")]
    pub currency: Currency,
}

impl std::fmt::Display for Money {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.amount, self.currency.code())
    }
}

fn as_code<S: Serializer>(currency: &Currency, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(currency.code())
}

/// The codes of the currencies that one can pay in.
pub fn currency_codes() -> Vec<&'static str> {
    let is_spent =
        |currency: &Currency| !currency.is_fund() && !currency.is_special() && currency.is_superseded().is_none();
    Currency::iter().filter(is_spent).map(|currency| currency.code()).collect()
}

/// Signs that several much-used currencies share, so that none of them is the default.
const BARE_SIGNS: [&str; 5] = ["$", "¥", "￥", "kr", "kr."];
/// Languages spoken in countries with different currencies of the same sign.
const WIDESPREAD_LANGUAGES: [&str; 4] = ["en", "es", "fr", "pt"];

/// A longer number is no price, and a decimal would round it.
const MOST_DIGITS: usize = 18;

/// The signs, codes and words for money on a page of some locale.
#[derive(Debug)]
pub struct Signs {
    automaton: AhoCorasick,
    signs: Vec<Sign>,
    decimal: char,
    /// The currencies of the locale's region.
    pub home: Vec<Currency>,
}

#[derive(Debug, Default)]
pub struct Sign {
    pub text: String,
    /// Every currency that it may stand for.
    pub currencies: Vec<Currency>,
    /// The one that it stands for where nothing says otherwise.
    pub usual: Option<Currency>,
}

/// A number with a sign beside it.
#[derive(Clone, Debug)]
pub struct Amount<'s> {
    pub at: Range<usize>,
    /// Unset where the digits can be read in two ways.
    pub value: Option<Decimal>,
    pub sign: &'s Sign,
}

impl Signs {
    pub(super) fn new(data: &LocaleData, words: &BTreeMap<String, Vec<String>>) -> Signs {
        let is_implied = !WIDESPREAD_LANGUAGES.contains(&data.language.as_str());
        let region = data.region.as_ref().or(data.likely_region.as_ref().filter(|_| is_implied));
        let home = region.and_then(|region| region.parse().ok()).map(Currency::from_country).unwrap_or_default();
        let mut signs = BTreeMap::<&str, Sign>::new();
        let mut add = |text, currency: Currency, is_usual: bool| {
            let sign = signs.entry(text).or_default();
            sign.currencies.extend(Some(currency).filter(|new| !sign.currencies.contains(new)));
            sign.usual = sign.usual.or(Some(currency).filter(|_| is_usual && !BARE_SIGNS.contains(&text)));
        };
        for each in &data.signs {
            let Some(currency) = Currency::from_code(&each.code) else { continue };
            add(&*each.code, currency, true);
            add(&each.english, currency, true);
            add(&each.own, currency, home.contains(&currency));
            // Abroad, a sign of plain letters (R, K, Ft) is more often a seat, a gate or a word.
            let is_plain = each.narrow.is_ascii() && !each.narrow.contains('$') && !BARE_SIGNS.contains(&&*each.narrow);
            if !is_plain || home.contains(&currency) {
                add(&each.narrow, currency, false);
            }
            if each.narrow == "¥" {
                add("￥", currency, false);
            }
        }
        for (word, codes) in words {
            codes.iter().filter_map(|code| Currency::from_code(code)).for_each(|currency| add(word, currency, false));
        }
        let signs: Vec<_> = signs.into_iter().map(|(text, sign)| Sign { text: text.to_owned(), ..sign }).collect();
        let automaton =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(signs.iter().map(|sign| &sign.text));
        let automaton = automaton.expect("a few hundred short signs fit any automaton");
        Signs { automaton, signs, decimal: data.decimal.chars().next().unwrap_or('.'), home }
    }

    /// The amounts in a line. A tab stands between texts of different elements, which a number never spans.
    pub fn amounts_in(&self, text: &str) -> Vec<Amount<'_>> {
        let mut amounts: Vec<Amount<'_>> = Vec::new();
        for hit in self.automaton.find_iter(text) {
            let (sign, before, after) = (&self.signs[hit.pattern()], &text[..hit.start()], &text[hit.end()..]);
            // Scripts from Thai on put no space between words.
            let is_letter = |c: char| c.is_alphabetic() && c < '\u{0E00}';
            let glued_before = before.ends_with(is_letter)
                && (sign.text.starts_with(is_letter) || sign.text == "$" && !is_code_before(before));
            if glued_before || after.starts_with(is_letter) && sign.text.ends_with(is_letter) {
                continue;
            }
            // One character is a unit that follows its number. Before a number, it ends another word, as in 인원 2.
            let is_unit =
                sign.text.chars().count() == 1 && sign.text.starts_with(|c: char| c.is_alphabetic() && c >= '\u{2E80}');
            let leading = number_after(after).filter(|_| !is_unit).map(|at| hit.end() + at.start..hit.end() + at.end);
            let trailing = number_before(before);
            if let Some(last) =
                amounts.last_mut().filter(|last| trailing.as_ref().is_some_and(|at| at.start < last.at.end))
            {
                // "$120 USD": the code says which dollar.
                if leading.is_none() && sign.currencies.len() == 1 && last.sign.currencies.contains(&sign.currencies[0])
                {
                    (last.sign, last.at.end) = (sign, hit.end());
                    continue;
                } else if leading.is_none()
                    && is_code(&last.sign.text)
                    && !is_code(&sign.text)
                    && !sign.currencies.contains(&last.sign.currencies[0])
                {
                    // "MAD 382,00 €": the code is an airport's.
                    amounts.pop();
                }
            }
            let trailing = trailing.filter(|at| amounts.last().is_none_or(|last| last.at.end <= at.start));
            // "289€60"
            if let (Some(whole), Some(cents)) = (&trailing, &leading)
                && cents.start == hit.end()
                && cents.len() == 2
                && whole.end == hit.start()
            {
                let value =
                    parse_number(&format!("{}{RAISED_DIGITS}{}", &text[whole.clone()], &text[cents.clone()]), None);
                amounts.push(Amount { at: whole.start..cents.end, value, sign });
                continue;
            }
            let looseness = |gap: &str| gap.len() + gap.matches('\t').count();
            let number = match (leading, trailing) {
                (Some(after), Some(before)) => {
                    let (right, left) =
                        (looseness(&text[hit.end()..after.start]), looseness(&text[before.end..hit.start()]));
                    if right < left || right == left && self.decimal == '.' { after } else { before }
                }
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => continue,
            };
            let sign =
                self.code_ending(before).filter(|code| sign.currencies.contains(&code.currencies[0])).unwrap_or(sign);
            let has_mills = sign.currencies.iter().all(|currency| currency.exponent() == Some(3));
            let value = parse_number(&text[number.clone()], Some(self.decimal).filter(|_| has_mills));
            amounts.push(Amount { at: number.start.min(hit.start())..number.end.max(hit.end()), value, sign });
        }
        amounts
    }

    /// The currencies that a text names beyond doubt, by code, word or sign.
    pub fn named_in(&self, text: &str) -> Vec<Currency> {
        let hits = self.automaton.find_iter(text).filter(|hit| stands_alone(text, hit.range()));
        hits.filter_map(|hit| if let [only] = self.signs[hit.pattern()].currencies[..] { Some(only) } else { None })
            .collect()
    }

    /// The ISO code with which a text ends, as in "CAD $120".
    fn code_ending(&self, text: &str) -> Option<&Sign> {
        let text = text.trim_end();
        let code = text.get(text.len().checked_sub(3)?..).filter(|code| Currency::from_code(code).is_some())?;
        self.signs.iter().find(|sign| sign.text == code)
    }
}

/// Whether the letters before a dollar sign are a code or an ordinary word. One or two capitals are a dollar that we
/// do not know, which must not be read as a bare one.
fn is_code_before(before: &str) -> bool {
    !(1..=2).contains(&before.chars().rev().take_while(char::is_ascii_uppercase).count())
}

pub fn is_code(sign: &str) -> bool {
    Currency::from_code(sign).is_some()
}

fn is_separator(c: char) -> bool {
    matches!(c, '.' | ',' | '\'' | '’' | RAISED_DIGITS)
}

/// The first number of a text, if only white space comes before it.
fn number_after(text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().len();
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = start + digits(start);
    while let Some(c) = text[end..].chars().next().filter(|_| end > start) {
        let more = digits(end + c.len_utf8());
        let groups = c == ' ' && more == 3 && !text[start..end].contains(is_separator);
        // One raised digit is a footnote's mark.
        if more == 0 || !(is_separator(c) || groups) || c == RAISED_DIGITS && more != 2 {
            break;
        }
        end += c.len_utf8() + more;
    }
    // "MAD 10:40" and "MAD 2h" are no amounts.
    let goes_on =
        text[end..].starts_with([':', '%']) || start > 0 && text[end..].starts_with(|c: char| c.is_ascii_lowercase());
    (end > start && !goes_on).then_some(start..end)
}

/// The last number of a text, if only white space comes after it.
fn number_before(text: &str) -> Option<Range<usize>> {
    let text = text.trim_end().trim_end_matches([',', '-', '–']);
    let tail = text.trim_end_matches(|c: char| c.is_ascii_digit() || is_separator(c) || c == ' ').len();
    let mut starts = text[tail..].char_indices().map(|(at, _)| tail + at);
    starts.find_map(|start| {
        let begins = !text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == ':' || is_separator(c));
        let at = number_after(&text[start..]).filter(|at| begins && at.start == 0 && start + at.end == text.len())?;
        Some(start..start + at.end)
    })
}

/// The last separator is a decimal point if one or two digits follow it, or three in a currency that has thousandths.
fn parse_number(text: &str, decimal_before_three: Option<char>) -> Option<Decimal> {
    let is_mark = |c: char| !c.is_ascii_digit();
    let (whole, fraction) = match text.char_indices().rfind(|&(_, c)| is_mark(c)) {
        Some((at, mark)) if text.len() - at - mark.len_utf8() < 3 || Some(mark) == decimal_before_three => {
            (&text[..at], &text[at + mark.len_utf8()..])
        }
        _ => (text, ""),
    };
    let whole = if fraction.is_empty() { whole } else { whole.trim_end_matches(is_mark) };
    let groups: Vec<_> = whole.split(is_mark).collect();
    let one_mark = whole
        .chars()
        .filter(|&c| is_mark(c))
        .all(|c| c != RAISED_DIGITS && whole.matches(c).count() == groups.len() - 1);
    let is_grouped = match groups[..] {
        [_] => true,
        // Indian numbers have groups of two before the last three.
        [first, ref middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|each| matches!(each.len(), 2 | 3))
        }
        [] => false,
    };
    let digits = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    digits.parse().ok().filter(|_| one_mark && is_grouped && digits.len() <= MOST_DIGITS)
}

#[cfg(test)]
mod tests {
    use crate::domain::Locale;

    fn read(text: &str, decimal: &str) -> String {
        let locale = Locale::sample(None, "day", decimal);
        let amounts = locale.signs.amounts_in(text);
        let value = |amount: &super::Amount<'_>| amount.value.map_or("?".into(), |value| value.to_string());
        amounts.iter().map(|amount| format!("{} {}", value(amount), amount.sign.text)).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn reads_separators_by_their_shape() {
        assert_eq!(read("Book for $1,249", "."), "1249 $");
        assert_eq!(read("1.249,00 €", ","), "1249.00 €");
        assert_eq!(read("1 249,5 €", ","), "1249.5 €");
        assert_eq!(read("ab 89,- €", ","), "89 €");
        assert_eq!(read("£1,23,456.70", "."), "123456.70 £");
        assert_eq!(read("KWD 12.500", "."), "12.500 KWD");
        assert_eq!(read("$148\u{2063}60", "."), "148.60 $");
        assert_eq!(read("1 289€60", ","), "1289.60 €");
        assert_eq!(read("$1234,567", "."), "? $");
        assert_eq!(read("$219\u{2063}1", "."), "219 $");
        assert_eq!(read("KWD5125015045050120550505012050.000", "."), "? KWD");
    }

    #[test]
    fn a_sign_takes_the_number_that_it_belongs_to() {
        assert_eq!(read("12:40 $305 2 stops", "."), "305 $");
        assert_eq!(read("12:40 305 €", ","), "305 €");
        assert_eq!(read("Stops 1\t305 €\t2 seats", ","), "305 €");
        assert_eq!(read("$365 $305", "."), "365 $; 305 $");
        assert_eq!(read("365 € 305 €", ","), "365 €; 305 €");
    }

    #[test]
    fn a_code_says_which_dollar() {
        assert_eq!(read("$212 CAD", "."), "212 CAD");
        assert_eq!(read("CAD $212", "."), "212 CAD");
        assert_eq!(read("CA$212", "."), "212 CA$");
        assert_eq!(read("S$212", "."), "");
        assert_eq!(read("9:35 CAD\t382,00 €", ","), "382.00 €");
    }
}
