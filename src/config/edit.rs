//! Changes a site file's text, and leaves its comments and its layout as they are.

use std::collections::BTreeMap;

use serde::Serialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    /// Adds a phrase to a label's `words`.
    Word { label: String, phrase: String },
    /// Adds a phrase to a label's `not`.
    Not { label: String, phrase: String },
    /// Sets a label's pin.
    Pin { label: String, selector: String },
    /// Adds a sample, or replaces what the one of that page expects.
    Sample { page: String, expect: BTreeMap<String, String> },
}

impl std::fmt::Display for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Edit::Word { label, phrase } => write!(f, "added {phrase:?} to the words of {label}"),
            Edit::Not { label, phrase } => write!(f, "added {phrase:?} to what rules out {label}"),
            Edit::Pin { label, selector } => write!(f, "pinned {label} to {selector}"),
            Edit::Sample { page, expect } => {
                write!(f, "kept the page as {page}, with {} labels to check", expect.len())
            }
        }
    }
}

/// `None` if the text is no site file.
pub fn edited<'e>(text: &str, edits: impl IntoIterator<Item = &'e Edit>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for edit in edits {
        edit.apply(document.as_table_mut())?;
    }
    let new = document.to_string();
    Some(if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new })
}

impl Edit {
    fn apply(&self, root: &mut Table) -> Option<()> {
        match self {
            Edit::Word { label, phrase } | Edit::Not { label, phrase } => {
                let key = if let Edit::Word { .. } = self { "words" } else { "not" };
                let lists = ["lexicon", "labels", label].into_iter().try_fold(root as &mut dyn TableLike, table)?;
                lists.entry(key).or_insert(value(Array::new())).as_array_mut()?.push(phrase);
            }
            Edit::Pin { label, selector } => {
                let pin = table(root, "pins")?.entry(label).or_insert(value("")).as_value_mut()?;
                let comments = pin.decor().clone();
                *pin = selector.into();
                *pin.decor_mut() = comments;
            }
            Edit::Sample { page, expect } => {
                let mut samples = root
                    .remove("sample")
                    .map_or(Ok(ArrayOfTables::new()), Item::into_array_of_tables)
                    .unwrap_or_default();
                let is_it = |sample: &Table| sample.get("page").and_then(Item::as_str) == Some(page);
                if !samples.iter().any(is_it) {
                    samples.push(Table::from_iter([("page", page)]));
                }
                let mut expected = Table::from_iter(expect);
                expected.set_dotted(true);
                samples.iter_mut().find(|sample| is_it(sample))?.insert("expect", Item::Table(expected));
                root.insert("sample", Item::ArrayOfTables(samples));
            }
        }
        Some(())
    }
}

/// The table at a key, which is made if it is not there.
fn table<'t>(outer: &'t mut dyn TableLike, key: &str) -> Option<&'t mut dyn TableLike> {
    if !outer.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        outer.insert(key, Item::Table(new));
    }
    outer.get_mut(key)?.as_table_like_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_fit_any_way_of_writing_the_tables_and_keep_comments() {
        let edits = [
            Edit::Word { label: "a".into(), phrase: "say \"new\"".into() },
            Edit::Not { label: "b".into(), phrase: "no".into() },
            Edit::Pin { label: "a".into(), selector: "#new".into() },
            Edit::Sample { page: "p".into(), expect: [("a".into(), "#new".into())].into() },
        ];
        let wanted: toml::Table = toml::toml! {
            lexicon.labels = { a.words = ["old", "say \"new\""], b.not = ["no"] }
            pins.a = "#new"
            sample = [{ page = "p", expect.a = "#new" }]
        };
        for text in [
            "[pins]\r\na = '#old' # mine\r\n[lexicon.labels.a]\r\nwords = ['old']\r\n",
            "lexicon = { labels = { a = { words = ['old'] } } } # mine\nsample = [{ page = 'p', expect = {} }]",
            "lexicon.labels.a.words = [\n  'old', # mine\n]",
        ] {
            let new = edited(text, &edits).unwrap();
            assert_eq!(new.parse::<toml::Table>().unwrap(), wanted, "{new}");
            assert!(new.contains("# mine") && new.contains('\r') == text.contains('\r'), "{new}");
        }
    }
}
