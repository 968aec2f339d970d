//! The numbers of a visit's items. One is never given to anything else, so a stale number hits nothing.

use std::collections::{BTreeMap, HashMap, HashSet};

use actiondex_snapshot::{Node, NodeId, Rect};

use super::items::{Item, items};
use super::relevance::Relevance;
use crate::index::View;

/// An item as the agent was last told of it.
struct Told {
    key: NodeId,
    element: NodeId,
    kind: &'static str,
    name: String,
    rect: Rect,
    is_gone: bool,
}

#[derive(Default)]
pub struct Numbers {
    last: usize,
    told: BTreeMap<usize, Told>,
    by_key: HashMap<NodeId, usize>,
    /// The line of every item at the last report, whether it was in it or not.
    lines: HashMap<NodeId, String>,
    latest: Vec<usize>,
    /// The document, and the look at which it was first listed.
    page: Option<(NodeId, u32)>,
    /// Layers that were found to be in the way.
    pub covers: Vec<NodeId>,
}

impl Numbers {
    pub fn is_of(&self, view: &View) -> bool {
        self.page.map(|(root, _)| root) == view.page.root().map(Node::id)
    }

    /// The items of a view. One that the page has drawn anew, the same and in the same place, keeps its number.
    pub fn items(&mut self, view: &View) -> Vec<Item> {
        if !self.is_of(view) {
            let page = view.page.root().map(|root| (root.id(), view.look));
            *self = Numbers { last: self.last, page, ..Numbers::default() };
        }
        let all = items(view, Relevance::new(view, self.page.map_or(0, |(_, look)| look), &self.covers));
        for (&number, told) in self.told.iter_mut().filter(|(_, own)| !own.is_gone && view.page.get(own.key).is_none())
        {
            let is_heir = |item: &&Item| item.rect == told.rect && item.kind == told.kind && item.name == told.name;
            if let Some(heir) = all.iter().find(is_heir).filter(|heir| !self.by_key.contains_key(&heir.key)) {
                self.by_key.remove(&told.key);
                self.by_key.insert(heir.key, number);
                let line = self.lines.remove(&told.key);
                self.lines.extend(line.map(|line| (heir.key, line)));
                (told.key, told.element) = (heir.key, heir.element);
            }
        }
        // Whatever grows above an item moves it.
        for item in &all {
            self.by_key
                .get(&item.key)
                .and_then(|number| self.told.get_mut(number))
                .into_iter()
                .for_each(|told| told.rect = item.rect);
        }
        all
    }

    /// Whether a number has been given out, on this page or an earlier one.
    pub fn has_given(&self, number: usize) -> bool {
        (1..=self.last).contains(&number)
    }

    /// The item with a number, unless it is gone or says something else now.
    pub fn find(&mut self, view: &View, number: usize) -> Result<Item, String> {
        let all = if self.is_of(view) { self.items(view) } else { Vec::new() };
        let told = self.told.get(&number).filter(|_| self.is_of(view));
        let told = told.ok_or_else(|| format!("{number} was on an earlier page"))?;
        let item = all.into_iter().find(|item| item.key == told.key);
        let item = item.ok_or_else(|| format!("{number} is no longer in sight"))?;
        // Lists reuse their rows. A field may lose its hint, and is still that field.
        let is_same = item.name == told.name || matches!(item.kind, "field" | "date" | "picker" | "select");
        if is_same { Ok(item) } else { Err(format!("{number} says something else now")) }
    }

    pub fn is_news(&self, item: &Item) -> bool {
        self.lines.get(&item.key) != Some(&item.line())
    }

    /// The most digits that the number of any of these items can have.
    pub fn width(&self, count: usize) -> usize {
        (self.last + count).to_string().len()
    }

    /// Begins a report on these items. Returns the numbers that have gone since the last one.
    pub fn turn(&mut self, all: &[Item]) -> Vec<usize> {
        self.lines = all.iter().map(|item| (item.key, item.line())).collect();
        self.latest.clear();
        let keys: HashSet<_> = self.lines.keys().collect();
        let has_gone = |told: &mut Told| !keys.contains(&told.key) && !std::mem::replace(&mut told.is_gone, true);
        self.told.iter_mut().filter_map(|(&number, told)| has_gone(told).then_some(number)).collect()
    }

    /// The item's number, as it goes into a report.
    pub fn tell(&mut self, item: &Item) -> usize {
        let number = *self.by_key.entry(item.key).or_insert_with(|| {
            self.last += 1;
            self.last
        });
        let Item { key, element, kind, rect, .. } = *item;
        self.told.insert(number, Told { key, element, kind, name: item.name.clone(), rect, is_gone: false });
        self.latest.push(number);
        number
    }

    /// The numbers of the last report, each with its element.
    pub fn last_told(&self) -> Vec<(usize, NodeId)> {
        self.latest.iter().map(|number| (*number, self.told[number].element)).collect()
    }
}
