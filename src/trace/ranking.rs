//! An index in words: each candidate with its parts, its phrase and that phrase's line, and what became of it.

use std::collections::{BTreeMap, HashMap};

use actiondex_snapshot::{
    Absence, Candidate, Choice, Control, Doubt, Evidence, Index, NodeId, Reach, Rect, Source, Tier,
};
use serde::{Deserialize, Serialize};

use super::{Selectors, Snapshot, captions, numbered};
use crate::config::{Languages, Lexicons};
use crate::domain::rounded;

/// How many of a label's candidates are listed.
const MOST_CANDIDATES: usize = 10;

/// For each label, best first.
pub type Rankings = BTreeMap<String, Vec<Ranked>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranked {
    /// Its number among the page's controls.
    pub number: usize,
    pub selector: String,
    pub confidence: f64,
    pub tier: Tier,
    pub text: f64,
    pub position: f64,
    pub interactability: f64,
    /// The control, in a few words.
    pub control: String,
    pub reach: Reach,
    pub evidence: Evidence,
    /// `FILE:LINE` of the phrase or the pin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defined_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// Whether it is the clear winner.
    pub chosen: bool,
    /// The best usable candidate's lead over the next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
    /// Why it was chosen or passed over.
    pub verdict: String,
    /// Where it is on the page.
    pub rect: Rect,
}

/// The name that a status, a tier or a reason has in JSON.
pub fn name(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(String::from)).unwrap_or_default()
}

pub struct Explainer<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) index: &'a Index,
    lexicons: &'a Lexicons,
    languages: Languages,
    numbers: HashMap<NodeId, usize>,
    pub selectors: Selectors<'a>,
}

impl<'a> Explainer<'a> {
    pub fn new(snapshot: &'a Snapshot, index: &'a Index, lexicons: &'a Lexicons, selectors: Selectors<'a>) -> Self {
        let numbers = numbered(index).map(|(number, control)| (control.node, number)).collect();
        let languages = Languages::of_tags(&snapshot.languages);
        Explainer { snapshot, index, lexicons, languages, numbers, selectors }
    }

    pub fn rankings(&self) -> Rankings {
        let listed = |(label, all): (&String, &Vec<Candidate>)| {
            (label.clone(), all.iter().take(MOST_CANDIDATES).map(|each| self.ranked(label, each)).collect())
        };
        self.index.labels.iter().filter(|(_, all)| !all.is_empty()).map(listed).collect()
    }

    pub fn number(&self, control: &Control) -> usize {
        self.numbers.get(&control.node).copied().unwrap_or_default()
    }

    pub fn ranked(&self, label: &str, candidate: &Candidate) -> Ranked {
        let Candidate { control, evidence, .. } = candidate;
        let node = |id| self.snapshot.page.get(id);
        let mut usable = self.index.labels[label].iter().filter(|each| each.control.reach == Reach::Usable);
        let is_best = usable.next().is_some_and(|best| best.control.node == control.node);
        Ranked {
            number: self.number(control),
            selector: self.selectors.of(control.node).unwrap_or_default(),
            confidence: rounded(candidate.confidence),
            tier: candidate.tier,
            text: rounded(candidate.text),
            position: rounded(candidate.position),
            interactability: rounded(candidate.interactability),
            control: self.describe(control),
            reach: control.reach,
            evidence: evidence.clone(),
            defined_at: self.place(label, false, evidence),
            doubt: candidate.doubt,
            chosen: self.index.choose(label).clear().is_some_and(|best| best.control.node == control.node),
            margin: usable.next().filter(|_| is_best).map(|next| rounded(candidate.confidence - next.confidence)),
            verdict: self.verdict(label, candidate),
            rect: node(control.handle).map(|node| node.rect()).unwrap_or_default(),
        }
    }

    /// A field that says nothing itself goes by its caption.
    pub fn describe(&self, control: &Control) -> String {
        const MOST_CHARACTERS: usize = 60;
        let own = self.snapshot.page.get(control.node).map(|node| node.describe()).unwrap_or_default();
        match captions(control).next().filter(|_| own.ends_with('>')) {
            Some(caption) => format!("{own} \"{}\"", String::from_iter(caption.chars().take(MOST_CHARACTERS))),
            None => own,
        }
    }

    fn place(&self, label: &str, is_negative: bool, evidence: &Evidence) -> Option<String> {
        let of = |label: &str| self.lexicons.place_of(&self.languages, label, is_negative, &evidence.phrase);
        match evidence.source {
            Source::Pin => self.lexicons.place_of_pin(label),
            Source::Structure => None,
            Source::Options => self.lexicons.base().options_of(label).iter().find_map(|option| of(option)),
            _ => of(label),
        }
    }

    fn verdict(&self, label: &str, own: &Candidate) -> String {
        let tiers = self.lexicons.base().weights.tiers;
        let is_own = |other: &Candidate| other.control.node == own.control.node;
        let behind = |best: &Candidate| {
            format!("{:.2} behind no. {}", best.confidence - own.confidence, self.number(&best.control))
        };
        let tie = |other: &Candidate| format!("ties with no. {}, within {}", self.number(&other.control), tiers.margin);
        match (self.index.choose(label), own.doubt) {
            _ if own.control.reach != Reach::Usable => format!("it is {}", name(own.control.reach)),
            (Choice::Clear(best), _) if is_own(best) && own.tier == Tier::High => "chosen".into(),
            (Choice::Clear(best), _) if is_own(best) => "chosen, if the results confirm it".into(),
            (Choice::Contested(a, b), _) if is_own(a) || is_own(b) => tie(if is_own(a) { b } else { a }),
            (_, Some(Doubt::TokensOnly)) => "only its id or classes match".into(),
            (_, Some(Doubt::OutsidePanel)) => "outside the form's panel".into(),
            (Choice::Clear(best) | Choice::Contested(best, _), _) => behind(best),
            (Choice::None, _) => format!("below {}", tiers.fallback),
        }
    }

    /// Why a control is not among a label's candidates.
    pub fn absence(&self, label: &str, control: &Control) -> String {
        let cite = |evidence: &Evidence, is_negative| {
            let place = self.place(label, is_negative, evidence).map(|place| format!(" ({place})"));
            format!("{:?} in {}{}", evidence.phrase, name(evidence.source), place.unwrap_or_default())
        };
        match self.index.absence(control, label, &self.lexicons.of(&self.languages)) {
            Absence::PinnedElsewhere => "another control is pinned for it".into(),
            Absence::WrongKind(kinds) => {
                let kinds: Vec<_> = kinds.iter().map(name).collect();
                format!("its kind is {}, and the label takes only {}", name(control.kind), kinds.join(", "))
            }
            Absence::RuledOut(evidence) => format!("ruled out by {}", cite(&evidence, true)),
            Absence::NoPhrase => "none of the label's phrases is in its texts".into(),
            Absence::TakenBy(other) => format!("it fits {other} better, and a control takes one label"),
            Absence::TooWeak(evidence) => {
                format!("{} does not count: it is said in passing, or of another control", cite(&evidence, false))
            }
        }
    }
}
