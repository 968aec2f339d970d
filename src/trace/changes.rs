//! What differs between two rankings: of one page under two lexicons, or of two pages.

use std::collections::BTreeSet;

use actiondex_snapshot::{Rect, Tier};
use serde::Serialize;

use super::{Ranked, Rankings};

/// A confidence that moves by less has not changed.
const LEAST_CHANGE: f64 = 0.01;

#[derive(Debug, Serialize)]
pub struct Change {
    pub label: String,
    pub before: Option<Pick>,
    pub after: Option<Pick>,
}

/// A label's winner or, where it has none, its best candidate.
#[derive(Debug, Serialize)]
pub struct Pick {
    pub selector: String,
    pub control: String,
    pub confidence: f64,
    pub tier: Tier,
    pub chosen: bool,
    pub verdict: String,
    pub rect: Rect,
}

fn pick(all: &[Ranked]) -> Option<Pick> {
    let Ranked { selector, control, confidence, tier, chosen, verdict, rect, .. } =
        all.iter().find(|each| each.chosen).or(all.first())?.clone();
    Some(Pick { selector, control, confidence, tier, chosen, verdict, rect })
}

/// Between two pages, on which a control is known by its selector and its words.
pub fn changes(before: &Rankings, after: &Rankings) -> Vec<Change> {
    compare(before, after, |a, b| (&a.selector, &a.control) == (&b.selector, &b.control))
}

/// On one page. A control is known by its box, since another release may word it otherwise.
pub fn changes_in_place(before: &Rankings, after: &Rankings) -> Vec<Change> {
    compare(before, after, |a, b| a.rect == b.rect)
}

fn compare(before: &Rankings, after: &Rankings, is_same_control: fn(&Pick, &Pick) -> bool) -> Vec<Change> {
    let change = |label: &String| {
        let [before, after] = [before, after].map(|rankings| pick(rankings.get(label)?));
        let is_same = match (&before, &after) {
            (Some(a), Some(b)) => {
                is_same_control(a, b)
                    && (a.tier, a.chosen) == (b.tier, b.chosen)
                    && (a.confidence - b.confidence).abs() < LEAST_CHANGE
            }
            (a, b) => a.is_none() && b.is_none(),
        };
        (!is_same).then(|| Change { label: label.clone(), before, after })
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(change).collect()
}
