//! Takes secrets out of a page before it is stored.
//!
//! A site repeats what it was told in its own way: a date in words, a name in capitals or in another script. So once
//! a secret has been entered, searching for it is not enough. From then on a text is kept only where it stood before,
//! or as far as the lexicon knows its words.

use std::sync::Arc;

use actiondex_snapshot::{Entry, Facts, Lexicon, Node, Page, Term, fold};

use super::Snapshot;
use crate::domain::{MASK, Secrets};

/// These name an element in the source, and say nothing to the reader.
const CODE: [&str; 8] = ["id", "class", "name", "type", "role", "for", "autocomplete", "pin"];
/// A data attribute of this many characters, with a digit and no space, may be a session's key.
const SHORTEST_TOKEN: usize = 16;
/// A name in the source with this many digits may hold a year or a phone number.
const SHORTEST_NUMBER: usize = 4;
/// The terms that say nothing of a person. Others, such as the names of months, may.
const HARMLESS: &[Term] =
    &[Term::Total, Term::Book, Term::Booked, Term::Confirm, Term::Close, Term::Trouble, Term::Blocked, Term::Consent];
/// A known phrase of fewer bytes could be somebody's initial.
const SHORTEST_PHRASE: usize = 2;

pub struct Redactor<'a> {
    pub secrets: Option<&'a Secrets>,
    /// The last page from before a secret was entered.
    pub before: Option<&'a Page>,
    pub lexicon: &'a Lexicon,
}

/// With every address in it cut after its path, and without its user and password. Keys and fields travel there.
pub fn without_queries(text: &str) -> String {
    let cut = |word: &str| match word.split_once("://") {
        Some((scheme, rest)) => {
            let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
            format!("{scheme}://{}", path_of(&rest[host.rfind('@').map_or(0, |at| at + 1)..]))
        }
        None => word.to_owned(),
    };
    text.split(' ').map(cut).collect::<Vec<_>>().join(" ")
}

/// The sign that ends the path stays, since `#` alone tells a button from a link.
fn path_of(address: &str) -> &str {
    address.split_inclusive(['?', '#', ';']).next().unwrap_or_default()
}

impl Redactor<'_> {
    pub fn apply(&self, snapshot: &mut Snapshot) {
        let is_private = snapshot.is_masked;
        let mut shows_secret = false;
        let entry = |node: Node<'_>| {
            let facts = self.facts(node, is_private);
            shows_secret |= facts.text != node.facts().text;
            Entry { facts: Arc::new(facts), ..node.entry().clone() }
        };
        snapshot.page = Arc::new(Page::new(snapshot.page.nodes().map(entry).collect(), snapshot.page.right_to_left));
        snapshot.screenshot.take_if(|_| is_private || shows_secret);
        for tree in snapshot.dom.iter_mut().flat_map(|dom| &mut Arc::make_mut(dom).0) {
            for (id, _, _, attributes) in &mut tree.elements {
                self.attributes(attributes, self.before.and_then(|page| page.get(*id)), is_private);
            }
        }
        self.text(&mut snapshot.title, is_private);
        snapshot.url = without_queries(&snapshot.url);
        if self.secrets.is_some() {
            snapshot.url =
                url::Url::parse(&snapshot.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        }
    }

    fn facts(&self, node: Node<'_>, is_private: bool) -> Facts {
        let (mut facts, before) = (node.facts().clone(), self.before.and_then(|page| page.get(node.id())));
        let is_new = is_private && before.is_none_or(|old| old.facts().text != facts.text);
        let is_value = !node.is_text() && !matches!(node.attribute("type"), Some("submit" | "button"));
        if is_new && is_value && !facts.text.is_empty() {
            facts.text = MASK.into();
        }
        self.text(&mut facts.text, is_new);
        let has_new_options = is_private && before.is_none_or(|old| old.facts().options != facts.options);
        facts.options.iter_mut().for_each(|option| self.text(option, has_new_options));
        self.attributes(&mut facts.attributes, before, is_private);
        facts
    }

    fn attributes(&self, attributes: &mut [(String, String)], before: Option<Node<'_>>, is_private: bool) {
        for (name, value) in attributes {
            let is_new = is_private && before.is_none_or(|old| old.attribute(name) != Some(value));
            let has_digit = || value.contains(|c: char| c.is_ascii_digit());
            if name == "href" {
                *value = if is_new && !value.starts_with('#') { "/".into() } else { without_queries(path_of(value)) };
            } else if name.starts_with("data-") && value.len() >= SHORTEST_TOKEN && has_digit() && !value.contains(' ')
            {
                *value = MASK.into();
            }
            // A calendar names its cells by their dates.
            if is_new && CODE.contains(&name.as_str()) {
                let is_long_number = |word: &str| word.chars().filter(char::is_ascii_digit).count() >= SHORTEST_NUMBER;
                *value = Vec::from_iter(value.split(' ').map(|word| if is_long_number(word) { MASK } else { word }))
                    .join(" ");
            }
            let is_plain = CODE.contains(&name.as_str()) || name == "href" || value == "true" || value == "false";
            self.text(value, is_new && !is_plain);
        }
    }

    fn text(&self, text: &mut String, is_suspect: bool) {
        self.secrets.into_iter().for_each(|secrets| secrets.mask(text));
        if is_suspect && text.contains(char::is_alphanumeric) {
            *text = self.known_words(text);
        }
    }

    fn known_words(&self, text: &str) -> String {
        let folded = fold(text);
        let mut is_known = vec![false; folded.len()];
        let parts =
            self.lexicon.known_parts(&folded, HARMLESS).into_iter().filter(|part| part.len() >= SHORTEST_PHRASE);
        parts.for_each(|part| is_known[part].fill(true));
        let mut kept = String::new();
        for (at, c) in folded.char_indices() {
            if is_known[at] && !c.is_numeric() || c == ' ' {
                kept.push(c);
            } else if !kept.trim_end().ends_with(MASK) {
                kept.push_str(MASK);
            }
        }
        if kept == folded { text.to_owned() } else { kept.split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Lexicons;

    #[test]
    fn after_a_secret_only_the_lexicons_words_are_kept() {
        let lexicon = Lexicons::built_in().base();
        let redactor = Redactor { secrets: None, before: None, lexicon: &lexicon };
        let texts = ["Pay now", "Total $243.40", "MUELLER, J., 4 May 1990", "Passenger: 张伟"];
        assert_eq!(texts.map(|text| redactor.known_words(text)), ["Pay now", "total •••", "•••", "passenger •••"]);
    }

    #[test]
    fn an_address_loses_its_password_and_its_query() {
        let message = "cannot load https://me:p@ss@sky.example/a@b;jsessionid=1?key=2 at all";
        assert_eq!(without_queries(message), "cannot load https://sky.example/a@b; at all");
    }
}
