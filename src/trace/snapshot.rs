//! One page at one moment, with all that it takes to decide it again without a browser.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use actiondex_snapshot::{NodeId, Page};
use serde::{Deserialize, Serialize};

use super::{Dom, Listed, Rankings};
use crate::browser::Screenshot;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// The steps that were decided on it.
    pub steps: Vec<String>,
    /// Since the run began.
    pub ms: u64,
    pub url: String,
    pub title: String,
    /// Those that it was read in, besides English.
    pub languages: Vec<String>,
    /// The form that was looked for.
    pub form: Option<String>,
    /// The popup that was scored, in place of the whole page.
    pub popup: Option<NodeId>,
    pub page: Arc<Page>,
    /// The site file's pins, which are marked in `page`.
    pub pins: BTreeMap<String, String>,
    pub dom: Option<Arc<Dom>>,
    pub screenshot: Option<Arc<Screenshot>>,
    /// Whether it was seen after a secret was entered, so that its texts are masked.
    pub is_masked: bool,
    /// The currency that its metadata names.
    pub currency: Option<String>,
    /// How its language writes dates and money. Only a page that offers were sought on has it.
    pub locale: Option<Arc<serde_json::Value>>,
    pub labels: Rankings,
    pub controls: Vec<Listed>,
    /// Each box with a price that was looked at.
    pub rows: Vec<Row>,
    /// What `extract` makes of this one view: a line for each offer, or why there is none.
    pub reading: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub node: NodeId,
    /// Why it is no offer.
    pub rejected: Option<String>,
}

impl Snapshot {
    /// The DOM that was taken or, where none was, the elements that were mirrored.
    pub fn dom(&self) -> Cow<'_, Dom> {
        self.dom.as_deref().map_or_else(|| Cow::Owned(Dom::of(&self.page)), Cow::Borrowed)
    }
}
