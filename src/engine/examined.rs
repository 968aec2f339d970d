//! A page with its index, and the questions that people ask of it.

use std::sync::Arc;

use actiondex_snapshot::{Control, Index, Kind, Node, NodeId, Source};
use serde::Serialize;

use crate::config::{Languages, Lexicons};
use crate::trace::{Explainer, Listed, Ranked, SelectorError, Selectors, Snapshot, numbered};

/// How many of a page's controls its snapshot lists.
const MOST_CONTROLS: usize = 400;

pub struct Examined {
    /// With the rankings of `index`.
    pub snapshot: Snapshot,
    pub index: Index,
    lexicons: Arc<Lexicons>,
}

/// How one element fares.
#[derive(Debug, Serialize)]
pub struct Why {
    pub selector: String,
    pub control: String,
    /// Unset for an element that is no control.
    pub number: Option<usize>,
    pub kind: Option<Kind>,
    pub texts: Vec<(Source, String)>,
    pub labels: Vec<Standing>,
}

#[derive(Debug, Serialize)]
pub struct Standing {
    pub label: String,
    pub verdict: String,
    pub candidate: Option<Ranked>,
}

#[derive(Debug, thiserror::Error)]
pub enum ElementError {
    #[error("the page has no control no. {0}; `index-inspect --actions` lists them")]
    NoSuchNumber(usize),
    #[error(transparent)]
    Selector(#[from] SelectorError),
}

impl Examined {
    pub(super) fn new(snapshot: Snapshot, index: Index, lexicons: Arc<Lexicons>) -> Examined {
        let mut examined = Examined { snapshot, index, lexicons };
        (examined.snapshot.labels, examined.snapshot.controls) =
            examined.explain(|explainer| (explainer.rankings(), explainer.listing().take(MOST_CONTROLS).collect()));
        examined
    }

    fn explain<T>(&self, ask: impl FnOnce(&Explainer<'_>) -> T) -> T {
        ask(&Explainer::new(&self.snapshot, &self.index, &self.lexicons, Selectors::new(&self.snapshot.dom())))
    }

    /// The element with a control's number, or the one that a selector matches.
    pub fn element(&self, given: &str) -> Result<Node<'_>, ElementError> {
        let id = match given.trim().parse() {
            Ok(wanted) => {
                numbered(&self.index)
                    .find(|&(number, _)| number == wanted)
                    .ok_or(ElementError::NoSuchNumber(wanted))?
                    .1
                    .node
            }
            Err(_) => self.snapshot.dom().find(given)?,
        };
        Ok(self.snapshot.page.get(id).ok_or_else(|| SelectorError::Nothing(given.into()))?)
    }

    /// The control that an element is, is a part or the label of, or is the box of.
    pub fn control_at(&self, element: NodeId) -> Option<&Control> {
        let (page, controls) = (&self.snapshot.page, &self.index.controls);
        let element = page.get(element)?;
        let is_it = |outer: Node<'_>| {
            controls.iter().find(|own| {
                [Some(outer.id()), outer.facts().labelled].contains(&Some(own.node)) || own.handle == outer.id()
            })
        };
        element.lineage().find_map(is_it).or_else(|| {
            let holds = |own: &&Control| page.get(own.node).is_some_and(|node| element.contains(node));
            controls.iter().filter(holds).find(|own| page.get(own.cell).is_some_and(|cell| cell.contains(element)))
        })
    }

    /// Every control in sight.
    pub fn actions(&self) -> Vec<Listed> {
        self.explain(|explainer| explainer.listing().collect())
    }

    /// For one label or, without one, for all that it is a candidate for or that any of its texts speak of.
    pub fn why(&self, element: Node<'_>, label: Option<&str>) -> Why {
        let (control, lexicon) =
            (self.control_at(element.id()), self.lexicons.of(&Languages::of_tags(&self.snapshot.languages)));
        let node = control.and_then(|own| self.snapshot.page.get(own.node)).unwrap_or(element);
        self.explain(|explainer| {
            let standing = |name: &str| {
                let control = control?;
                let own =
                    self.index.labels.get(name).into_iter().flatten().find(|each| each.control.node == control.node);
                let candidate = own.map(|own| explainer.ranked(name, own));
                let verdict =
                    candidate.as_ref().map_or_else(|| explainer.absence(name, control), |own| own.verdict.clone());
                let is_wanted = label
                    .map_or_else(|| candidate.is_some() || lexicon.is_spoken_of(name, control), |label| label == name);
                is_wanted.then(|| Standing { label: name.into(), verdict, candidate })
            };
            Why {
                selector: explainer.selectors.of(node.id()).unwrap_or_default(),
                control: control.map_or_else(|| node.describe(), |own| explainer.describe(own)),
                number: control.map(|own| explainer.number(own)),
                kind: control.map(|own| own.kind),
                texts: control.map(|own| own.texts.clone()).unwrap_or_default(),
                labels: lexicon.label_names().filter_map(standing).collect(),
            }
        })
    }
}
