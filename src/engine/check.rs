//! Whether the right controls win on a site's sample pages.

use std::collections::BTreeMap;

use actiondex_snapshot::{Choice, NodeId, Tier};
use serde::Serialize;

use super::Examined;

/// What became of one label on one page.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub label: String,
    pub selector: String,
    /// Unset if the control wins clearly, with high confidence.
    pub problem: Option<String>,
}

impl Examined {
    /// `expect` has a selector for the right control of each label.
    pub fn check(&self, expect: &BTreeMap<String, String>) -> Vec<Checked> {
        let checked = |(label, selector): (&String, &String)| {
            let problem = self
                .element(selector)
                .map_or_else(|error| Some(error.to_string()), |own| self.problem(label, own.id()));
            Checked { label: label.clone(), selector: selector.clone(), problem }
        };
        expect.iter().map(checked).collect()
    }

    /// The control that is a label's clear winner, with high confidence.
    pub(super) fn winner(&self, label: &str) -> Option<NodeId> {
        self.index.choose(label).clear().filter(|best| best.tier == Tier::High).map(|best| best.control.node)
    }

    pub(super) fn wins(&self, label: &str, element: NodeId) -> bool {
        self.winner(label).is_some_and(|winner| self.control_at(element).is_some_and(|own| own.node == winner))
    }

    /// Why an element is not a label's clear winner, if it is not.
    pub(super) fn problem(&self, label: &str, element: NodeId) -> Option<String> {
        let element = self.snapshot.page.get(element).filter(|_| !self.wins(label, element))?;
        let why = self.why(element, Some(label));
        let own = match why.labels.first() {
            None => "is not a control".into(),
            Some(standing) => match &standing.candidate {
                Some(own) if own.chosen => format!("wins with only {:.2}", own.confidence),
                Some(own) => format!("has {:.2}: {}", own.confidence, own.verdict),
                None => format!("is no candidate: {}", standing.verdict),
            },
        };
        let rival = match self.index.choose(label) {
            Choice::Clear(best) if self.control_at(element.id()).is_none_or(|own| own.node != best.control.node) => {
                self.snapshot.page.get(best.control.node).map(|node| format!("; {} wins", node.describe()))
            }
            _ => None,
        };
        Some(format!("{} {own}{}", why.control, rival.unwrap_or_default()))
    }
}
