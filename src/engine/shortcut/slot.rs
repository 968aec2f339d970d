//! One part of an address: what it would say for a new query, given what it said for earlier ones. Every explanation that
//! fits those is tried, and there is an answer only where they all agree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::piece::Piece;
use super::visit::{Given, Values};

/// What a slot said for one search.
#[derive(Clone, Copy)]
pub struct Example<'v> {
    pub values: &'v Values,
    pub text: &'v str,
}

#[derive(Clone, Default)]
pub struct Guess<'v> {
    /// None where explanations disagree, or need a value that was never seen.
    pub text: Option<String>,
    /// The parameters that it stands for.
    pub params: BTreeSet<&'v str>,
}

impl<'v> Guess<'v> {
    fn or(mut self, other: Guess<'v>) -> Guess<'v> {
        self.params.extend(other.params);
        Guess { text: self.text.filter(|own| Some(own) == other.text.as_ref()), ..self }
    }
}

/// None if nothing explains the examples.
pub fn guess<'v>(
    examples: &[Example<'v>],
    pieces: &[Piece<'v>],
    query: &'v Values,
    is_strict: bool,
) -> Option<Guess<'v>> {
    // A number that was seen once may be the count of a site's searches.
    spelled(examples, pieces, query, !is_strict || examples.len() > 1).or_else(|| looked_up(examples, query))
}

/// Reads all examples at once, from the left, as pieces and fixed text.
fn spelled<'v>(
    examples: &[Example<'v>],
    pieces: &[Piece<'v>],
    query: &Values,
    allows_numbers: bool,
) -> Option<Guess<'v>> {
    let start = Guess { text: Some(String::new()), ..Guess::default() };
    let mut open = BTreeMap::from([(vec![0; examples.len()], start)]);
    while let Some((places, so_far)) = open.pop_first() {
        let rests: Vec<_> = examples.iter().zip(&places).map(|(example, &at)| &example.text[at..]).collect();
        if rests.iter().all(|rest| rest.is_empty()) {
            return Some(so_far);
        }
        let lengths = |write: &dyn Fn(&Values) -> Option<String>, is_whole_run: bool| {
            let fits = |own: &String, rest: &str| {
                rest.starts_with(own.as_str())
                    && (!is_whole_run || own.is_empty() || is_plain(rest) && run(rest) == own)
            };
            let each = examples.iter().zip(&rests);
            let lengths = each.map(|(example, rest)| Some(write(example.values).filter(|own| fits(own, rest))?.len()));
            lengths.collect::<Option<Vec<_>>>().filter(|all| all.iter().any(|&length| length > 0))
        };
        let steps = |is_weak: bool| -> Vec<_> {
            let own = pieces.iter().filter(|piece| piece.is_weak == is_weak);
            own.filter_map(|piece| {
                let lengths = lengths(&|values| piece.write(values), is_weak)?;
                Some((lengths, piece.write(query), piece.is_telling.then_some(piece.param)))
            })
            .collect()
        };
        let mut next = steps(false);
        let longest = next.iter().map(|(lengths, ..)| lengths.iter().sum::<usize>()).max();
        next.retain(|(lengths, ..)| Some(lengths.iter().sum()) == longest);
        if next.is_empty() {
            let fixed = Some(run(rests[0]).to_owned());
            let fixed = fixed.filter(|text| allows_numbers || !text.starts_with(|c| ('1'..='9').contains(&c)));
            next = steps(true);
            next.extend(lengths(&|_| fixed.clone(), true).map(|lengths| (lengths, fixed, None)));
        }
        for (lengths, text, param) in next {
            let guess = Guess {
                text: so_far.text.clone().zip(text).map(|(before, own)| before + &own),
                params: so_far.params.iter().copied().chain(param).collect(),
            };
            let places: Vec<_> = places.iter().zip(lengths).map(|(at, length)| at + length).collect();
            let guess = open.remove(&places).into_iter().fold(guess, Guess::or);
            open.insert(places, guess);
        }
    }
    None
}

/// Takes the slot for the site's own name of one parameter's value: that of the parameter with the fewest values,
/// and among those for the kind of trip.
fn looked_up<'v>(examples: &[Example<'v>], query: &'v Values) -> Option<Guess<'v>> {
    // All that a table can say of a date is whether there is one.
    let key = |values: &Values, param: &str| values.get(param).map(|own| own.date().is_none().then(|| own.key()));
    let is_opaque = examples.iter().any(|example| !example.text.split_inclusive(is_gap).all(is_plain));
    let table = |param: &'v str| {
        let mut table = HashMap::new();
        for example in examples {
            if *table.entry(key(example.values, param)).or_insert(example.text) != example.text {
                return None;
            }
        }
        let text = table.get(&key(query, param)).map(|&text| text.into());
        let is_date = examples.iter().any(|example| example.values.get(param).and_then(Given::date).is_some());
        let is_explained = if is_opaque { is_id_of(param, examples) } else { table.len() > 1 };
        is_explained.then(|| {
            ((table.len(), !is_date), Guess { text, params: (!is_date).then_some(param).into_iter().collect() })
        })
    };
    let params: BTreeSet<_> = examples.iter().flat_map(|example| example.values.keys()).map(String::as_str).collect();
    let tables: Vec<_> = params.into_iter().filter_map(table).collect();
    let fewest = tables.iter().map(|(size, _)| *size).min()?;
    tables.into_iter().filter(|(size, _)| *size == fewest).map(|(_, guess)| guess).reduce(Guess::or)
}

/// Whether a token that follows a place is that place's id: it outlasts a change of dates, which neither a search's id
/// nor a signature does, and it either changes with the place or is all that the address has for it.
fn is_id_of(param: &str, examples: &[Example<'_>]) -> bool {
    let dates = |example: &Example<'_>| example.values.values().filter_map(Given::date).collect::<Vec<_>>();
    let outlasts = examples.iter().any(|a| examples.iter().any(|b| a.text == b.text && dates(a) != dates(b)));
    let varies = examples.iter().any(|example| example.text != examples[0].text);
    let fits = |example: &Example<'_>| {
        let place = example.values.get(param).and_then(Given::place);
        place.is_some_and(|place| varies || place.code.is_none() && !place.is_named)
    };
    outlasts && examples.iter().all(fits)
}

fn is_gap(c: char) -> bool {
    !c.is_ascii_alphanumeric()
}

/// The letters, the digits, the escape or the one other character at the start.
fn run(text: &str) -> &str {
    const ESCAPE: usize = "%2C".len();
    let length = match text.bytes().next() {
        Some(b'%') => ESCAPE,
        Some(first) if first.is_ascii_digit() => text.bytes().take_while(u8::is_ascii_digit).count(),
        Some(first) if first.is_ascii_alphabetic() => text.bytes().take_while(u8::is_ascii_alphabetic).count(),
        _ => 1,
    };
    text.get(..length).unwrap_or(text)
}

/// Whether the word at the start is no id or signature: a name, a small number, or one of each.
fn is_plain(text: &str) -> bool {
    const LONGEST_NAME: usize = 24;
    const MOST_DIGITS: usize = 2;
    let word = text.split(is_gap).next().unwrap_or_default();
    let is_name_and_number = run(word).len() + run(&word[run(word).len()..]).len() == word.len();
    is_name_and_number && word.len() <= LONGEST_NAME && word.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS
}
