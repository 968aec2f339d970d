//! Words and what they mean, merged from layers: the labels' definitions, one layer per language, then a user's own.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::fold::{bulk, fold, fold_identifier};
use crate::phrases::Phrases;
use crate::{Flags, Kind, Node, Term, Weights};

/// One lexicon file. A later layer adds words to the earlier ones, and replaces the definitions that it repeats.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    labels: BTreeMap<String, Label>,
    forms: BTreeMap<String, Form>,
    terms: BTreeMap<Term, Vec<String>>,
    /// Words for money, with the ISO 4217 codes that each may mean.
    currencies: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Label {
    /// Phrases that count anywhere in a text.
    words: Vec<String>,
    /// Everyday words that count only where they are about all that a text says.
    short: Vec<String>,
    /// Phrases that rule the label out.
    not: Vec<String>,
    /// The kinds of control that can take the label; any, if empty.
    pub controls: Vec<Kind>,
    pub role: Option<Role>,
    /// The term that tells this label's kind of field from others with the same caption.
    pub shape: Option<Term>,
    /// The label whose field comes just before this one's.
    pub follows: Option<String>,
    /// The labels of the choices that this label's control offers.
    pub options: Vec<String>,
    /// Labels that one control may hold together with this one.
    pub shares: Vec<String>,
    /// Labels that take a control from this one, as "adults" does in "adults per room".
    pub yields_to: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Holds a value, and may be named by a caption near it. The default.
    Field,
    /// One choice or switch, named by its own text.
    Option,
    /// Sends the form; named by its own text.
    Submit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Form {
    /// The labels by which the form is recognised.
    pub anchors: Vec<String>,
    /// The other labels that belong to it.
    pub extras: Vec<String>,
    /// Phrases in a heading or on a button which show that a look-alike has another purpose.
    not: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum LexiconError {
    /// A definition names a label that no layer has.
    #[error("`{owner}` refers to the label `{label}`, which no lexicon has; add [labels.{label}]")]
    UnknownLabel { owner: String, label: String },
    /// The phrases are more than the matcher can hold.
    #[error("the lexicons are too large: {0}")]
    TooLarge(#[from] aho_corasick::BuildError),
}

/// A label's position in the lexicon.
pub(crate) type LabelId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sense {
    Word,
    Short,
    Not,
}

#[derive(Debug)]
pub struct Lexicon {
    pub(crate) labels: Vec<(String, Label)>,
    pub(crate) forms: Vec<(String, Form)>,
    pub(crate) label_phrases: Phrases<(LabelId, Sense)>,
    pub(crate) form_negatives: Phrases<usize>,
    terms: Phrases<Term>,
    /// All its layers as one.
    pub(crate) merged: Layer,
    pub weights: Weights,
}

impl Lexicon {
    pub fn new(layers: impl IntoIterator<Item = Layer>, weights: Weights) -> Result<Lexicon, LexiconError> {
        let all = layers.into_iter().fold(Layer::default(), Layer::overlaid);
        all.check_references()?;
        let (labels, forms) = (Vec::from_iter(all.labels.clone()), Vec::from_iter(all.forms.clone()));
        let label_phrases = Phrases::new(labels.iter().enumerate().flat_map(|(id, (_, label))| {
            [(&label.words, Sense::Word), (&label.short, Sense::Short), (&label.not, Sense::Not)]
                .into_iter()
                .flat_map(move |(phrases, sense)| phrases.iter().map(move |phrase| (phrase, (id, sense))))
        }))?;
        let negatives = forms.iter().enumerate().flat_map(|(id, (_, form))| form.not.iter().map(move |not| (not, id)));
        let form_negatives = Phrases::new(negatives)?;
        let terms = Phrases::new(all.terms.iter().flat_map(|(&term, list)| list.iter().map(move |word| (word, term))))?;
        Ok(Lexicon { labels, forms, label_phrases, form_negatives, terms, merged: all, weights })
    }

    pub fn label_names(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(|(name, _)| name.as_str())
    }

    pub fn form_names(&self) -> impl Iterator<Item = &str> {
        self.forms.iter().map(|(name, _)| name.as_str())
    }

    pub fn currency_words(&self) -> &BTreeMap<String, Vec<String>> {
        &self.merged.currencies
    }

    pub(crate) fn label_id(&self, name: &str) -> Option<LabelId> {
        self.labels.binary_search_by(|(each, _)| each.as_str().cmp(name)).ok()
    }

    pub(crate) fn label(&self, id: LabelId) -> &Label {
        &self.labels[id].1
    }

    /// The labels of the choices that a label's control offers.
    pub fn options_of(&self, label: &str) -> &[String] {
        self.label_id(label).map_or(&[], |id| &self.label(id).options)
    }

    /// The term for the kind of value that a label's field holds.
    pub fn shape_of(&self, label: &str) -> Option<Term> {
        self.label(self.label_id(label)?).shape
    }

    /// For the second label of a pair, the first.
    pub fn leader_of(&self, label: &str) -> Option<&str> {
        self.label(self.label_id(label)?).follows.as_deref()
    }

    /// For the first label of a pair, the second.
    pub fn follower_of(&self, label: &str) -> Option<&str> {
        self.labels.iter().find(|(_, other)| other.follows.as_deref() == Some(label)).map(|(name, _)| name.as_str())
    }

    /// Whether a folded word is another form of one of a label's own.
    pub(crate) fn is_inflected(&self, label: LabelId, word: &str) -> bool {
        let is_alike = |own: &String| {
            strsim::normalized_damerau_levenshtein(&fold(own), word) >= self.weights.text.near_miss_likeness
        };
        self.label(label).words.iter().chain(&self.label(label).short).any(is_alike)
    }

    /// The labels whose words a folded text holds, each with where it stands.
    pub fn labels_in(&self, folded: &str) -> Vec<(&str, Range<usize>)> {
        let found = self.label_phrases.longest(folded);
        let meanings = || found.iter().flat_map(|hit| hit.meanings.iter().map(move |&meaning| (meaning, &hit.at)));
        let ruled_out = |id| meanings().any(|(meaning, _)| meaning == (id, Sense::Not));
        meanings()
            .filter(|&((id, _), _)| !ruled_out(id))
            .map(|((id, _), at)| (&*self.labels[id].0, at.clone()))
            .collect()
    }

    /// Whether a text holds one of a label's own phrases, as against an everyday word that may also stand for it.
    pub fn is_distinct(&self, label: &str, text: &str) -> bool {
        let own = self.label_id(label).map(|id| (id, Sense::Word));
        self.label_phrases.longest(&fold(text)).iter().any(|hit| own.is_some_and(|own| hit.meanings.contains(&own)))
    }

    /// Whether a part of a folded text is about all that it says.
    pub fn is_all(&self, folded: &str, part: Range<usize>) -> bool {
        self.share(folded, part) >= self.weights.text.whole
    }

    /// Where a folded text holds the term.
    pub fn find(&self, term: Term, folded: &str) -> impl Iterator<Item = Range<usize>> {
        self.terms.all(folded).filter(move |hit| hit.meanings.contains(&term)).map(|hit| hit.at)
    }

    /// Where a folded text holds any phrase of a label, or of one of these terms.
    pub fn known_parts(&self, folded: &str, terms: &[Term]) -> Vec<Range<usize>> {
        let of_terms = self.terms.all(folded).filter(|hit| hit.meanings.iter().any(|term| terms.contains(term)));
        self.label_phrases.all(folded).map(|hit| hit.at).chain(of_terms.map(|hit| hit.at)).collect()
    }

    /// Whether the text holds the term anywhere.
    pub fn mentions(&self, term: Term, text: &str) -> bool {
        self.find(term, &fold(text)).next().is_some()
    }

    /// Whether the term is about all that the text says.
    pub fn says(&self, term: Term, text: &str) -> bool {
        let folded = fold(text);
        self.find(term, &folded).any(|at| self.is_all(&folded, at))
    }

    /// Whether the term is about all of an element's text, or of the name that it gives to screen readers.
    pub fn reads(&self, term: Term, node: Node<'_>) -> bool {
        let names = node.subtree().flat_map(|each| ["aria-label", "title", "alt"].map(|name| each.attribute(name)));
        let caption = (node.tag() == "input").then_some(node.facts().text.as_str());
        let is_spoken = |each: &Node<'_>| each.is_text() && each.has(Flags::VEILED) && !each.has(Flags::GONE);
        let spoken = node.subtree().filter(is_spoken).map(|text| text.facts().text.as_str());
        self.says(term, &node.text())
            || names.chain([caption]).flatten().chain(spoken).any(|name| self.says(term, name))
    }

    /// Whether the names that an element has in the source (id, class, data attributes) hold the term.
    pub fn is_coded(&self, term: Term, node: Node<'_>) -> bool {
        let coded = |name: &str| name == "id" || name == "class" || name.starts_with("data-");
        let mut values = node.facts().attributes.iter().filter(|(name, _)| coded(name)).map(|(_, value)| value);
        // A class such as `disabled:opacity-50` names a state that the element may one day be in.
        values.any(|value| {
            let mut names = value.split(' ').filter(|name| !name.contains(':'));
            names.any(|name| self.find(term, &fold_identifier(name)).next().is_some())
        })
    }

    /// How much of a folded text, fillers and numbers aside, a part of it makes up: 0 to 1.
    pub(crate) fn share(&self, folded: &str, part: Range<usize>) -> f32 {
        if part.len() == folded.len() {
            return 1.0;
        }
        let mut rest = folded.to_owned();
        for gone in self.find(Term::Filler, folded).chain([part.clone()]) {
            rest.replace_range(gone.clone(), &" ".repeat(gone.len()));
        }
        let own = bulk(&folded[part]).max(1);
        own as f32 / (own + bulk(&rest)) as f32
    }
}

impl Layer {
    /// The phrases that a page in this layer's language is likely to show just as they are.
    pub fn captions(&self) -> impl Iterator<Item = &String> {
        let terms = [Term::Book, Term::Nonstop, Term::PerPerson, Term::PerNight, Term::Total, Term::NoResults];
        let of_labels = self.labels.values().flat_map(|label| label.words.iter().chain(&label.short));
        of_labels.chain(terms.into_iter().filter_map(|term| self.terms.get(&term)).flatten())
    }

    /// The labels that it gives words to, without saying what they are.
    pub fn worded_labels(&self) -> impl Iterator<Item = &str> {
        let is_defined = |label: &Label| !label.controls.is_empty() || label.role.is_some() || label.shape.is_some();
        self.labels.iter().filter(move |(_, label)| !is_defined(label)).map(|(name, _)| name.as_str())
    }

    fn overlaid(mut self, later: Layer) -> Layer {
        for (name, new) in later.labels {
            let label = self.labels.entry(name).or_default();
            label.words.extend(new.words);
            label.short.extend(new.short);
            label.not.extend(new.not);
            label.options.extend(new.options);
            label.shares.extend(new.shares);
            label.yields_to.extend(new.yields_to);
            if !new.controls.is_empty() {
                label.controls = new.controls;
            }
            label.role = new.role.or(label.role);
            label.shape = new.shape.or(label.shape);
            label.follows = new.follows.or(label.follows.take());
        }
        for (name, new) in later.forms {
            let form = self.forms.entry(name).or_default();
            form.anchors.extend(new.anchors);
            form.extras.extend(new.extras);
            form.not.extend(new.not);
        }
        for (term, words) in later.terms {
            self.terms.entry(term).or_default().extend(words);
        }
        for (word, codes) in later.currencies {
            self.currencies.entry(word).or_default().extend(codes);
        }
        self
    }

    fn check_references(&self) -> Result<(), LexiconError> {
        let by_labels = self.labels.iter().flat_map(|(owner, label)| {
            label
                .follows
                .iter()
                .chain(&label.options)
                .chain(&label.shares)
                .chain(&label.yields_to)
                .map(move |name| (owner, name))
        });
        let by_forms = self
            .forms
            .iter()
            .flat_map(|(owner, form)| form.anchors.iter().chain(&form.extras).map(move |n| (owner, n)));
        match by_labels.chain(by_forms).find(|(_, name)| !self.labels.contains_key(*name)) {
            Some((owner, label)) => Err(LexiconError::UnknownLabel { owner: owner.clone(), label: label.clone() }),
            None => Ok(()),
        }
    }
}
