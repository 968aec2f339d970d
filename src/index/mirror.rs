//! Keeps one document's nodes up to date from the page's reports of what changed.

use std::collections::HashMap;
use std::sync::Arc;

use actiondex_snapshot::{Entry, Facts, Flags, Rect, plain_digits};

use crate::page::Record;

/// The entries after a report. `look` is the number of this look, for the nodes that are new.
pub fn apply(old: &[Entry], records: Vec<Record>, look: u32) -> Vec<Entry> {
    let places: HashMap<_, _> = old.iter().enumerate().map(|(at, entry)| (entry.id, at)).collect();
    let mut entries = Vec::with_capacity(old.len().max(records.len()));
    for record in records {
        let place = places.get(&record.id).copied();
        if record.flags & Record::KEPT == 0 {
            entries.push(entry_of(record, place.map(|at| &old[at]), look));
        } else if let Some([root, rest @ ..]) = place.map(|at| &old[at..]) {
            let subtree = std::iter::once(root).chain(rest.iter().take_while(|entry| entry.depth > root.depth));
            entries.extend(subtree.map(|entry| Entry {
                depth: entry.depth - root.depth + record.depth,
                rect: entry.rect.moved(record.x - root.rect.x, record.y - root.rect.y),
                ..entry.clone()
            }));
        }
    }
    entries
}

fn entry_of(record: Record, before: Option<&Entry>, look: u32) -> Entry {
    let Record { id, depth, flags, x, y, width, height, tag, text, attributes, options, labelled } = record;
    let (text, options) = (plain_digits(text), options.into_iter().map(plain_digits).collect());
    let attributes = attributes.into_iter().map(|(name, value)| (name, plain_digits(value))).collect();
    let since = match before {
        Some(old) if !old.facts.flags.intersects(Flags::GONE | Flags::VEILED) && old.facts.text == text => old.since,
        None if flags & Record::OLD != 0 => 0,
        _ => look,
    };
    let mut flags = Flags::from_bits_truncate(flags);
    flags |= if tag.is_empty() && is_glyph(text.trim(), width, height) { Flags::VEILED } else { Flags::empty() };
    let facts = Arc::new(Facts { tag, text, flags, attributes, options, labelled });
    Entry { id, depth, rect: Rect { x, y, width, height }, since, facts }
}

/// An icon font draws a whole name, such as `expand_more`, as one square picture, so nobody sees its letters.
fn is_glyph(text: &str, width: f32, height: f32) -> bool {
    const FEWEST_LETTERS: usize = 5;
    const WIDEST: f32 = 1.15;
    text.len() >= FEWEST_LETTERS
        && width <= WIDEST * height
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(json: &str) -> Vec<Record> {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn the_name_of_an_icon_is_not_seen_but_a_word_is() {
        let entries = apply(&[], records(r#"[[1,0,0,0,0,18,18,"","expand_more"],[2,0,0,0,0,42,18,"","check"]]"#), 1);
        assert_eq!([0, 1].map(|at| entries[at].facts.flags), [Flags::VEILED, Flags::empty()]);
    }

    #[test]
    fn a_kept_subtree_moves_and_stays_old_while_a_rewritten_text_is_new() {
        let first = records(
            r#"[[1,0,0,0,0,9,9,"body"],[2,1,0,0,0,9,2,"p"],[3,2,0,1,1,5,1,"","kept"],[4,1,0,0,5,5,1,"","Austin"]]"#,
        );
        let second = records(r#"[[1,0,0,0,0,9,9,"body"],[2,1,16384,0,3,9,2],[4,1,0,0,5,5,1,"","Green Bay"]]"#);
        let entries = apply(&apply(&[], first, 1), second, 2);
        let seen: Vec<_> = entries.iter().map(|entry| (entry.facts.text.as_str(), entry.rect.y, entry.since)).collect();
        assert_eq!(seen, [("", 0.0, 1), ("", 3.0, 1), ("kept", 4.0, 1), ("Green Bay", 5.0, 2)]);
    }
}
