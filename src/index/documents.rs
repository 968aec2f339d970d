//! Follows a tab's documents: the top one, and those in its frames.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use actiondex_snapshot::{Entry, Flags, NodeId};
use futures_util::future::join_all;

use super::mirror;
use crate::browser::{BrowserError, Tab, World};
use crate::page::{Call, Look};

/// The bits of a node's id below those that name its document.
const ID_BITS: u32 = 32;
/// How long a parsed page may hold back its `load` event before we look anyway.
pub const LONGEST_LOAD: Duration = Duration::from_secs(2);
/// A smaller frame, in pixels a side, holds a tracker and no control.
const LEAST_FRAME_SIZE: f32 = 20.0;
const MOST_DOCUMENTS: usize = 12;

struct Document {
    world: World,
    base: NodeId,
    /// The `<iframe>` that holds it.
    owner: Option<NodeId>,
    entries: Vec<Entry>,
    last: Option<Look>,
}

pub struct Documents<'t> {
    tab: &'t Tab,
    pins: &'t BTreeMap<String, String>,
    /// The top one first, and each frame after the document that holds it.
    all: Vec<Document>,
    /// The frame in each `<iframe>`.
    frames: HashMap<NodeId, Option<String>>,
    last_base: NodeId,
    /// Where the hot cache says to look first. Empty once the whole page is followed.
    pub locators: Vec<String>,
}

pub struct Refreshed {
    pub is_changed: bool,
    /// Whether every wait ended in time.
    pub in_time: bool,
}

impl<'t> Documents<'t> {
    pub fn new(tab: &'t Tab, pins: &'t BTreeMap<String, String>, locators: Vec<String>) -> Documents<'t> {
        Documents { tab, pins, all: Vec::new(), frames: HashMap::new(), last_base: 0, locators }
    }

    /// Nodes of documents that are yet to come have ids from this one up.
    pub fn next_base(&self) -> NodeId {
        self.last_base + (1 << ID_BITS)
    }

    /// The document that a node is in, and the `<iframe>` that holds that document.
    pub fn home_of(&self, node: NodeId) -> Option<(&World, Option<NodeId>)> {
        let document = self.all.iter().find(|document| document.base >> ID_BITS == node >> ID_BITS)?;
        Some((&document.world, document.owner))
    }

    /// Each with the `<iframe>` that holds it.
    pub fn worlds(&self) -> impl ExactSizeIterator<Item = (&World, Option<NodeId>)> {
        self.all.iter().map(|document| (&document.world, document.owner))
    }

    /// The last report of each.
    pub fn looks(&self) -> impl DoubleEndedIterator<Item = &Look> {
        self.all.iter().filter_map(|document| document.last.as_ref())
    }

    /// The nodes of all, as one tree.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(self.all.iter().map(|document| document.entries.len()).sum());
        self.all.first().into_iter().for_each(|top| self.graft(top, None, &mut entries));
        entries
    }

    /// Looks at every document again, each after the wait if there is one. `look` is the number of this look.
    pub async fn refresh(&mut self, wait: Option<Call<'_>>, look: u32) -> Result<Refreshed, BrowserError> {
        let (mut is_changed, mut in_time, mut wait) = (false, true, wait);
        let mut next = 0;
        loop {
            let top = self.tab.top().await?;
            if self.all.first().is_none_or(|document| document.world != top) {
                if !self.all.is_empty() {
                    self.locators.clear();
                }
                (self.all, self.frames, next) = (vec![self.new_document(top, None)], HashMap::new(), 0);
                // What was waited for has happened, and what was under way is gone.
                (wait, in_time) = (Some(Call::Loaded(LONGEST_LOAD.as_millis())), false);
            }
            if next == self.all.len() {
                break;
            }
            let looks = join_all(self.all[next..].iter().map(|document| self.look_at(document, wait))).await;
            let mut lost = Vec::new();
            for (document, seen) in self.all[next..].iter_mut().zip(looks) {
                match seen {
                    Ok((was_in_time, mut seen)) => {
                        in_time &= was_in_time;
                        if let Some(records) = seen.records.take() {
                            document.entries = mirror::apply(&document.entries, records, look);
                            is_changed = true;
                        }
                        document.last = Some(seen);
                    }
                    Err(BrowserError::Navigated) => lost.push(document.base),
                    Err(error) => return Err(error),
                }
            }
            if lost.contains(&self.all[0].base) {
                self.tab.left(&self.all[0].world).await?;
                continue;
            }
            let count = self.all.len();
            self.keep_documents(&lost);
            (next, wait) = (self.all.len(), None);
            is_changed |= next != count;
            if lost.is_empty() {
                self.add_frames().await?;
            }
        }
        Ok(Refreshed { is_changed, in_time })
    }

    fn new_document(&mut self, world: World, owner: Option<NodeId>) -> Document {
        self.last_base += 1 << ID_BITS;
        Document { world, base: self.last_base, owner, entries: Vec::new(), last: None }
    }

    async fn look_at(&self, document: &Document, wait: Option<Call<'_>>) -> Result<(bool, Look), BrowserError> {
        let locators = if document.last.is_none() && document.owner.is_none() { &self.locators[..] } else { &[] };
        let look = Call::Look { base: document.base, locators, whole: self.locators.is_empty(), pins: self.pins };
        Ok(match wait {
            Some(wait) => {
                let (in_time, look): (Option<bool>, _) = self.tab.call(&document.world, &[wait, look]).await?;
                (in_time != Some(false), look)
            }
            None => (true, self.tab.call::<(Look,)>(&document.world, &[look]).await?.0),
        })
    }

    fn frames_in_sight(documents: &[Document]) -> impl Iterator<Item = (&World, NodeId)> {
        documents.iter().flat_map(|document| {
            let is_frame = |entry: &&Entry| {
                entry.facts.tag == "iframe" && !entry.facts.flags.intersects(Flags::GONE | Flags::VEILED)
            };
            let frames = document.entries.iter().filter(is_frame);
            frames
                .filter(|entry| entry.rect.width.min(entry.rect.height) >= LEAST_FRAME_SIZE)
                .map(|entry| (&document.world, entry.id))
        })
    }

    /// Drops the documents that are gone, and those whose frames are out of sight.
    fn keep_documents(&mut self, lost: &[NodeId]) {
        let mut kept: Vec<Document> = Vec::new();
        for document in std::mem::take(&mut self.all) {
            let is_held =
                document.owner.is_none_or(|owner| Documents::frames_in_sight(&kept).any(|(_, frame)| frame == owner));
            if is_held && !lost.contains(&document.base) {
                kept.push(document);
            }
        }
        self.all = kept;
    }

    async fn add_frames(&mut self) -> Result<(), BrowserError> {
        let is_new = |frame: &NodeId| !self.all.iter().any(|document| document.owner == Some(*frame));
        let new: Vec<_> = Documents::frames_in_sight(&self.all)
            .filter(|(_, frame)| is_new(frame))
            .map(|(world, frame)| (world.clone(), frame))
            .collect();
        for (outer, element) in new.into_iter().take(MOST_DOCUMENTS.saturating_sub(self.all.len())) {
            if !self.frames.contains_key(&element) {
                self.frames.insert(element, self.tab.frame_in(&outer, element).await.ok().flatten());
            }
            if let Some(frame) = &self.frames[&element]
                && let Some(world) = self.tab.world_of(frame).await
            {
                let document = self.new_document(world, Some(element));
                self.all.push(document);
            }
        }
        Ok(())
    }

    /// Appends a document's entries, with each frame's document below its `<iframe>`.
    fn graft(&self, document: &Document, owner: Option<&Entry>, all: &mut Vec<Entry>) {
        let (depth, x, y) = owner.map_or((0, 0.0, 0.0), |owner| (owner.depth + 1, owner.rect.x, owner.rect.y));
        for entry in &document.entries {
            let placed = Entry { depth: entry.depth + depth, rect: entry.rect.moved(x, y), ..entry.clone() };
            let inner =
                self.all[1..].iter().find(|inner| inner.owner == Some(entry.id)).map(|inner| (inner, placed.clone()));
            all.push(placed);
            if let Some((inner, placed)) = inner {
                self.graft(inner, Some(&placed), all);
            }
        }
    }

    /// A CSS selector for a node. One in a frame follows its `<iframe>`'s, after ` >>> `.
    pub async fn selectors(&self, nodes: &[NodeId]) -> Result<HashMap<NodeId, String>, BrowserError> {
        let mut selectors = HashMap::<NodeId, String>::new();
        for document in &self.all {
            let owners = self.all.iter().filter_map(|inner| inner.owner);
            let own: Vec<_> = nodes
                .iter()
                .copied()
                .chain(owners)
                .filter(|node| node >> ID_BITS == document.base >> ID_BITS)
                .collect();
            let (found,): (Vec<Option<String>>,) = self.tab.call(&document.world, &[Call::Selectors(&own)]).await?;
            let outer = document
                .owner
                .and_then(|owner| selectors.get(&owner))
                .map(|outer| format!("{outer} >>> "))
                .unwrap_or_default();
            selectors.extend(
                own.into_iter().zip(found).filter_map(|(node, selector)| Some((node, format!("{outer}{}", selector?)))),
            );
        }
        Ok(selectors)
    }
}
