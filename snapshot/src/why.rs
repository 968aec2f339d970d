//! Why a control is no candidate for a label.

use crate::fold::{fold, fold_identifier};
use crate::lexicon::{LabelId, Sense};
use crate::{Control, Evidence, Index, Kind, Lexicon, Source};

#[derive(Clone, Debug)]
pub enum Absence {
    /// Another control is pinned for the label.
    PinnedElsewhere,
    /// The label takes only these kinds of control.
    WrongKind(Vec<Kind>),
    /// One of the label's `not` phrases matches.
    RuledOut(Evidence),
    /// None of the label's phrases is in its texts.
    NoPhrase,
    /// A phrase matches, but it is a better candidate for this other label.
    TakenBy(String),
    /// A phrase matches without counting: an everyday word in a longer text, or a caption beside a button.
    TooWeak(Evidence),
}

impl Index {
    /// Why a control that is not among a label's candidates is not.
    pub fn absence(&self, control: &Control, label: &str, lexicon: &Lexicon) -> Absence {
        let Some(id) = lexicon.label_id(label) else { return Absence::NoPhrase };
        let matching = |senses: &[Sense]| lexicon.first_match(id, control, senses);
        let kinds = &lexicon.label(id).controls;
        if self.labels.get(label).into_iter().flatten().any(|each| each.evidence.source == Source::Pin) {
            return Absence::PinnedElsewhere;
        } else if !kinds.is_empty() && !kinds.contains(&control.kind) {
            return Absence::WrongKind(kinds.clone());
        } else if let Some(evidence) = matching(&[Sense::Not]) {
            return Absence::RuledOut(evidence);
        }
        match (matching(&[Sense::Word, Sense::Short]), self.label_of(control)) {
            (None, _) => Absence::NoPhrase,
            (Some(_), Some(other)) => Absence::TakenBy(other.to_owned()),
            (Some(evidence), None) => Absence::TooWeak(evidence),
        }
    }

    /// The label for which a control scores best.
    pub fn label_of(&self, control: &Control) -> Option<&str> {
        let held = self.labels.iter().filter_map(|(label, all)| {
            Some((label, all.iter().find(|each| each.control.node == control.node)?.confidence))
        });
        held.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(label, _)| label.as_str())
    }
}

impl Lexicon {
    /// Whether any of a control's texts has a phrase of the label, for it or against it.
    pub fn is_spoken_of(&self, label: &str, control: &Control) -> bool {
        let senses = [Sense::Word, Sense::Short, Sense::Not];
        self.label_id(label).and_then(|id| self.first_match(id, control, &senses)).is_some()
    }

    fn first_match(&self, id: LabelId, control: &Control, senses: &[Sense]) -> Option<Evidence> {
        control.texts.iter().find_map(|&(source, ref text)| {
            let is_code = matches!(source, Source::Name | Source::Token);
            let folded = if is_code { fold_identifier(text) } else { fold(text) };
            let counts = |&sense: &Sense| sense != Sense::Not || source != Source::Token;
            let mut found = self.label_phrases.longest(&folded).into_iter();
            let hit = found.find(|hit| senses.iter().any(|own| counts(own) && hit.meanings.contains(&(id, *own))))?;
            Some(Evidence { source, phrase: hit.phrase.to_owned() })
        })
    }
}
