//! Reads counts from phrases such as "1 room, 2 adults".

use std::ops::Range;

use actiondex_snapshot::{Lexicon, Term, fold};

/// How many bytes of a counting word may stand between a number and its noun, as 位 does in 2位成人.
const MOST_BYTES_BETWEEN: usize = 5;
/// A larger number beside "adults" is a year or a price.
const LARGEST_PARTY: u32 = 30;

/// The numbers that stand beside a label's words: first those before one, then those after.
pub fn counts_beside(lexicon: &Lexicon, label: &str, text: &str) -> Vec<u32> {
    text.split([',', '，', '、', '·', '|']).flat_map(|part| counts_in_phrase(lexicon, label, part)).collect()
}

fn counts_in_phrase(lexicon: &Lexicon, label: &str, text: &str) -> Vec<u32> {
    let folded = fold(text);
    let words: Vec<_> =
        lexicon.labels_in(&folded).into_iter().filter(|(own, _)| *own == label).map(|(_, at)| at).collect();
    let before = numbers(&folded).filter(|(at, _)| words.iter().any(|word| is_near(&folded, at.end, word.start)));
    let after = numbers(&folded).filter(|(at, _)| words.iter().any(|word| is_near(&folded, word.end, at.start)));
    // Chinese, Japanese and Korean put the number after its noun: 大人2名 子供1名.
    let is_postfix =
        words.first().is_some_and(|word| !folded[..word.start].contains(char::is_numeric)) && !folded.is_ascii();
    let (before, after): (Vec<_>, Vec<_>) = (before.collect(), after.collect());
    let ordered = if is_postfix { [after, before] } else { [before, after] };
    ordered.concat().into_iter().map(|(_, number)| number).filter(|&number| number <= LARGEST_PARTY).collect()
}

/// The number just before a term: 60 in "25 of 60 stays".
pub fn count_before(lexicon: &Lexicon, term: Term, text: &str) -> Option<u32> {
    let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
    let is_grouping = |at: usize, c: char| {
        matches!(c, ',' | '.')
            && is_digit(text[..at].chars().next_back())
            && text[at + 1..].bytes().take_while(u8::is_ascii_digit).count() == 3
    };
    // Punctuation parts a number from the next word, as in "9 March 2027, flights".
    let plain: String = text.char_indices().filter(|&(at, c)| !is_grouping(at, c)).map(|(_, c)| c).collect();
    plain.split([',', '·', '•', '|', ':']).find_map(|part| {
        let folded = fold(part);
        let words: Vec<_> = lexicon.find(term, &folded).collect();
        numbers(&folded)
            .find(|(at, _)| words.iter().any(|word| is_near(&folded, at.end, word.start)))
            .map(|(_, number)| number)
    })
}

fn is_near(folded: &str, end: usize, start: usize) -> bool {
    end <= start
        && start - end <= MOST_BYTES_BETWEEN
        && !folded[end..start].contains(|c: char| c.is_ascii_alphanumeric())
}

pub fn numbers(text: &str) -> impl Iterator<Item = (Range<usize>, u32)> {
    let starts = text
        .char_indices()
        .filter(|&(at, c)| c.is_ascii_digit() && !text[..at].ends_with(|c: char| c.is_ascii_digit()));
    starts.filter_map(|(at, _)| {
        let end = at + text[at..].bytes().take_while(u8::is_ascii_digit).count();
        Some((at..end, text[at..end].parse().ok()?))
    })
}
