//! The result of scoring: for each label, its candidates, best first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::weights::Tiers;
use crate::{Control, Evidence, NodeId, Reach, Weights};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Look again on the next change.
    Pending,
    /// Act, and let the results page confirm it.
    Fallback,
    /// Act.
    High,
}

/// Why a candidate stays `pending` whatever its parts add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Only its id or classes speak for it.
    TokensOnly,
    /// It is not in or beside the panel that best fits the label's form.
    OutsidePanel,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub control: Control,
    pub confidence: f32,
    pub tier: Tier,
    pub text: f32,
    pub position: f32,
    pub interactability: f32,
    pub evidence: Evidence,
    pub doubt: Option<Doubt>,
}

/// What the index says to do about a label.
#[derive(Clone, Copy, Debug)]
pub enum Choice<'i> {
    /// One usable candidate leads by the margin.
    Clear(&'i Candidate),
    /// The two best usable candidates are within the margin.
    Contested(&'i Candidate, &'i Candidate),
    /// No usable candidate is above `pending`.
    None,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub labels: BTreeMap<String, Vec<Candidate>>,
    /// The panel that best fits the form in focus.
    pub panel: Option<NodeId>,
    /// Every control, with or without a label.
    pub controls: Vec<Control>,
    #[serde(skip)]
    pub(crate) tiers: Tiers,
}

impl Tiers {
    pub(crate) fn of(self, confidence: f32) -> Tier {
        match confidence {
            _ if confidence > self.high => Tier::High,
            _ if confidence >= self.fallback => Tier::Fallback,
            _ => Tier::Pending,
        }
    }
}

impl Index {
    /// Puts each label's candidates in order and in their tiers, after their confidences were set by other means.
    pub fn rank(&mut self, weights: &Weights) {
        self.tiers = weights.tiers;
        for candidates in self.labels.values_mut() {
            candidates.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
            candidates.iter_mut().for_each(|each| each.tier = weights.tiers.of(each.confidence));
        }
    }

    /// A label's candidates above `pending`, also those that are hidden or disabled.
    pub fn likely<'i>(&'i self, label: &str) -> impl Iterator<Item = &'i Candidate> + use<'i> {
        self.labels.get(label).into_iter().flatten().filter(|candidate| candidate.tier > Tier::Pending)
    }

    pub fn choose(&self, label: &str) -> Choice<'_> {
        self.choose_among(label, |_| true)
    }

    /// As [`Index::choose`], among the candidates that pass a test.
    pub fn choose_among(&self, label: &str, wanted: impl Fn(&Candidate) -> bool) -> Choice<'_> {
        let mut usable = self.likely(label).filter(|each| each.control.reach == Reach::Usable && wanted(each));
        match (usable.next(), usable.next()) {
            (Some(best), Some(next)) if best.confidence - next.confidence < self.tiers.margin => {
                Choice::Contested(best, next)
            }
            (Some(best), _) => Choice::Clear(best),
            (None, _) => Choice::None,
        }
    }
}

impl<'i> Choice<'i> {
    pub fn clear(self) -> Option<&'i Candidate> {
        if let Choice::Clear(candidate) = self { Some(candidate) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Source};

    const TIERS: Tiers = Tiers { high: 0.85, fallback: 0.6, margin: 0.05 };

    fn index(candidates: &[(f32, Reach)]) -> Index {
        let candidate = |&(confidence, reach): &(f32, Reach)| Candidate {
            control: Control { node: 1, handle: 1, cell: 1, kind: Kind::Text, reach, steps: None, texts: vec![] },
            confidence,
            tier: TIERS.of(confidence),
            text: 1.0,
            position: 1.0,
            interactability: 1.0,
            evidence: Evidence { source: Source::Label, phrase: "from".into() },
            doubt: None,
        };
        let labels = BTreeMap::from([("from".to_owned(), candidates.iter().map(candidate).collect())]);
        Index { labels, tiers: TIERS, ..Index::default() }
    }

    #[test]
    fn tiers_split_at_their_thresholds() {
        assert_eq!(
            [0.59, 0.6, 0.85, 0.86].map(|c| TIERS.of(c)),
            [Tier::Pending, Tier::Fallback, Tier::Fallback, Tier::High]
        );
    }

    #[test]
    fn a_choice_needs_the_margin_over_other_usable_candidates() {
        use Reach::{Hidden, Usable};
        assert!(matches!(index(&[(0.93, Usable), (0.9, Usable)]).choose("from"), Choice::Contested(..)));
        assert!(matches!(index(&[(0.93, Usable), (0.87, Usable)]).choose("from"), Choice::Clear(_)));
        assert!(matches!(index(&[(0.72, Usable), (0.7, Hidden)]).choose("from"), Choice::Clear(_)));
        assert!(matches!(index(&[(0.7, Hidden), (0.5, Usable)]).choose("from"), Choice::None));
    }
}
