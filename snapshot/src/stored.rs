//! A page as JSON, for traces and scorer modules. Traces outlive releases, so fields may be added but never changed.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Entry, Facts, Flags, NodeId, Page, Rect};

#[derive(Serialize, Deserialize)]
struct Stored<'p> {
    right_to_left: bool,
    nodes: Vec<Row<'p>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Row<'p> {
    id: NodeId,
    depth: u32,
    rect: [f32; 4],
    since: u32,
    flags: u32,
    #[serde(skip_serializing_if = "str::is_empty")]
    tag: Cow<'p, str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    text: Cow<'p, str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    attributes: Cow<'p, [(String, String)]>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    options: Cow<'p, [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labelled: Option<NodeId>,
}

impl<'p> From<&'p Entry> for Row<'p> {
    fn from(&Entry { id, depth, rect, since, ref facts }: &'p Entry) -> Row<'p> {
        let Facts { tag, text, flags, attributes, options, labelled } = &**facts;
        Row {
            id,
            depth,
            rect: [rect.x, rect.y, rect.width, rect.height],
            since,
            flags: flags.bits(),
            tag: tag.into(),
            text: text.into(),
            attributes: attributes.into(),
            options: options.into(),
            labelled: *labelled,
        }
    }
}

impl From<Row<'_>> for Entry {
    fn from(row: Row<'_>) -> Entry {
        let facts = Facts {
            tag: row.tag.into(),
            text: row.text.into(),
            flags: Flags::from_bits_truncate(row.flags),
            attributes: row.attributes.into(),
            options: row.options.into(),
            labelled: row.labelled,
        };
        let [x, y, width, height] = row.rect;
        let rect = Rect { x, y, width, height };
        Entry { id: row.id, depth: row.depth, rect, since: row.since, facts: Arc::new(facts) }
    }
}

impl Serialize for Page {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.entries().iter().map(Row::from).collect();
        Stored { right_to_left: self.right_to_left, nodes }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Page {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Page, D::Error> {
        let Stored { right_to_left, nodes } = Stored::deserialize(deserializer)?;
        Ok(Page::new(nodes.into_iter().map(Entry::from).collect(), right_to_left))
    }
}
