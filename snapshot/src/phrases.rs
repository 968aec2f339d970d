//! Finds many phrases in a text in one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, BuildError};

use crate::fold::{fold, stands_alone};

/// Phrases, each with what it means. One phrase may mean several things.
#[derive(Debug)]
pub(crate) struct Phrases<M> {
    automaton: AhoCorasick,
    entries: Vec<(String, Vec<M>)>,
}

#[derive(Debug)]
pub(crate) struct Found<'a, M> {
    pub at: Range<usize>,
    pub phrase: &'a str,
    pub meanings: &'a [M],
}

impl<M> Phrases<M> {
    pub fn new<'a>(phrases: impl IntoIterator<Item = (&'a String, M)>) -> Result<Self, BuildError> {
        let mut entries = BTreeMap::<String, Vec<M>>::new();
        for (phrase, meaning) in phrases {
            entries.entry(fold(phrase)).or_default().push(meaning);
        }
        entries.remove("");
        let kind = Some(aho_corasick::AhoCorasickKind::ContiguousNFA);
        let automaton = AhoCorasick::builder().kind(kind).build(entries.keys())?;
        Ok(Phrases { automaton, entries: entries.into_iter().collect() })
    }

    /// Every phrase in a folded text, also those inside longer ones.
    pub fn all<'a>(&'a self, text: &str) -> impl Iterator<Item = Found<'a, M>> {
        self.automaton.find_overlapping_iter(text).filter(|hit| stands_alone(text, hit.range())).map(|hit| {
            let (phrase, meanings) = &self.entries[hit.pattern()];
            Found { at: hit.range(), phrase, meanings }
        })
    }

    /// The phrases in a folded text that are not part of a longer one: 出发日期 is a date, though 出发 is a city.
    pub fn longest(&self, text: &str) -> Vec<Found<'_, M>> {
        let mut found: Vec<_> = self.all(text).collect();
        found.sort_by_key(|hit| (hit.at.start, std::cmp::Reverse(hit.at.end)));
        let mut reached = 0;
        found.retain(|hit| {
            let goes_further = hit.at.end > reached;
            reached = reached.max(hit.at.end);
            goes_further
        });
        found
    }

    /// The phrase that a whole folded text is a misspelling or inflection of.
    pub fn nearest(&self, text: &str, likeness: f64) -> Option<Found<'_, M>> {
        const MOST_LENGTH_DIFFERENCE: usize = 2;
        let start = text.get(..text.chars().take(2).map(char::len_utf8).sum())?;
        let first = self.entries.partition_point(|(phrase, _)| phrase.as_str() < start);
        self.entries[first..]
            .iter()
            .take_while(|(phrase, _)| phrase.starts_with(start))
            .filter(|(phrase, _)| phrase.len().abs_diff(text.len()) <= MOST_LENGTH_DIFFERENCE)
            .map(|entry| (strsim::normalized_damerau_levenshtein(&entry.0, text), entry))
            .filter(|&(alike, _)| alike >= likeness)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, (phrase, meanings))| Found { at: 0..text.len(), phrase, meanings })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phrases(list: &[&str]) -> Phrases<()> {
        let owned: Vec<String> = list.iter().map(|phrase| phrase.to_string()).collect();
        Phrases::new(owned.iter().map(|phrase| (phrase, ()))).unwrap()
    }

    #[test]
    fn the_longest_phrase_wins() {
        let phrases = phrases(&["出发", "出发日期", "to", "email to"]);
        let found = |text| phrases.longest(text).iter().map(|hit| hit.phrase).collect::<Vec<_>>();
        assert_eq!(found("选择出发日期"), ["出发日期"]);
        assert_eq!(found("email to"), ["email to"]);
        assert_eq!(found("toronto"), [""; 0]);
    }

    #[test]
    fn a_near_miss_is_a_slip_and_not_another_word() {
        let phrases = phrases(&["destination", "return"]);
        assert_eq!(phrases.nearest("destinaton", 0.85).unwrap().phrase, "destination");
        assert!(phrases.nearest("retire", 0.85).is_none());
    }
}
