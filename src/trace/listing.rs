//! A page's controls as a numbered list, for people to choose from and for language models to read.

use std::collections::HashMap;

use actiondex_snapshot::{Control, Flags, Index, Kind, Node, Reach, Rect, Source, Tier};
use serde::{Deserialize, Serialize};

use super::Explainer;
use crate::domain::rounded;

/// A control that is in sight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub number: usize,
    pub kind: Kind,
    /// What a person would call it.
    pub name: String,
    /// What a field shows, or whether a switch is on.
    pub value: Option<String>,
    pub reach: Reach,
    /// The label that it is a likely candidate for.
    pub label: Option<String>,
    pub confidence: Option<f64>,
    pub selector: String,
    pub rect: Rect,
}

/// A page's controls with their numbers: from 1 in document order, and the hidden ones last.
pub fn numbered(index: &Index) -> impl Iterator<Item = (usize, &Control)> {
    let those = |are_hidden| index.controls.iter().filter(move |each| (each.reach == Reach::Hidden) == are_hidden);
    (1..).zip(those(false).chain(those(true)))
}

/// The texts that name a control for a reader, the surest first.
pub fn captions(control: &Control) -> impl Iterator<Item = &str> {
    use Source::*;
    // A stepper's own names are those of its minus and its plus.
    let sources: &[_] = if control.kind == Kind::Stepper {
        &[Label, Caption, Aria]
    } else {
        &[Aria, Label, Own, Placeholder, Caption, Title]
    };
    let of = |wanted| control.texts.iter().filter(move |(source, _)| source == wanted).map(|(_, text)| text.trim());
    sources.iter().flat_map(of).filter(|text| !text.is_empty())
}

impl Explainer<'_> {
    pub fn listing(&self) -> impl Iterator<Item = Listed> {
        let mut best = HashMap::new();
        for (label, all) in &self.index.labels {
            for each in all.iter().filter(|each| each.tier > Tier::Pending) {
                let held = best.entry(each.control.node).or_insert((label, each.confidence));
                *held = if each.confidence > held.1 { (label, each.confidence) } else { *held };
            }
        }
        let listed = move |(number, control): (usize, &Control)| {
            let (node, held) = (self.snapshot.page.get(control.node)?, best.get(&control.node));
            let value = match control.kind {
                Kind::Toggle => is_on(node).then(|| "on".into()),
                Kind::Button => None,
                _ => Some(format!("{} {}", node.facts().text, node.text()).trim().to_owned()),
            };
            Some(Listed {
                number,
                kind: control.kind,
                name: captions(control).next().unwrap_or_default().to_owned(),
                value: value.filter(|value| !value.is_empty()),
                reach: control.reach,
                label: held.map(|(label, _)| (*label).clone()),
                confidence: held.map(|&(_, confidence)| rounded(confidence)),
                selector: self.selectors.of(control.node).unwrap_or_default(),
                rect: self.snapshot.page.get(control.handle)?.rect(),
            })
        };
        numbered(self.index).take_while(|(_, own)| own.reach != Reach::Hidden).filter_map(listed)
    }
}

fn is_on(node: Node<'_>) -> bool {
    node.has(Flags::CHECKED) || ["aria-checked", "aria-selected", "aria-pressed"].iter().any(|name| node.affirms(name))
}
