//! Holds on to the views that a run's steps were decided on, in case the run turns out to be worth a trace.
//!
//! That costs a pointer for each. A screenshot and the DOM are asked for only where a step is unsure or slow, and the
//! run does not wait for them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use actiondex_snapshot::{NodeId, Page, Tier};
use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::View;
use crate::browser::{Extent, Screenshot, Tab};
use crate::page::Call;
use crate::trace::{Dom, Snapshot, Trace, Tree};

/// How many pictures are taken while a run is under way.
const MOST_PICTURES: usize = 2;
const MOST_SNAPSHOTS: usize = 12;
/// A page that hangs gives no picture.
const LONGEST_PICTURE: Duration = Duration::from_millis(1500);

/// A step's control, as found on the latest view.
pub struct Sighting<'a> {
    pub step: &'a str,
    pub found: (NodeId, Tier),
    /// The popup that it was found in.
    pub popup: Option<NodeId>,
    /// Whether it has been acted on, so that the view on which it was chosen is the one to keep.
    pub is_settled: bool,
    /// Whether it is unsure or slow.
    pub is_notable: bool,
}

#[derive(Clone)]
struct Seen {
    view: Arc<View>,
    ms: u64,
    is_private: bool,
}

struct Moment {
    step: String,
    seen: Seen,
    popup: Option<NodeId>,
    found: Option<(NodeId, Tier)>,
    is_notable: bool,
}

#[derive(Default)]
struct Picture {
    screenshot: Option<Screenshot>,
    dom: Option<Dom>,
}

#[derive(Default)]
struct State {
    latest: Option<Seen>,
    /// The last page from before a secret was entered.
    public: Option<Arc<Page>>,
    moments: Vec<Moment>,
    pictures: Vec<(Arc<View>, JoinHandle<Picture>)>,
    matched_pins: BTreeSet<String>,
}

pub struct Witness {
    pub trace: Arc<Trace>,
    has_pins: bool,
    may_picture: bool,
    state: Mutex<State>,
}

impl Witness {
    pub fn new(has_pins: bool, may_picture: bool) -> Witness {
        Witness { trace: Arc::new(Trace::start()), has_pins, may_picture, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn saw(&self, view: &Arc<View>) {
        let (is_private, mut state) = (self.trace.is_private(), self.state());
        state.latest = Some(Seen { view: view.clone(), ms: self.trace.elapsed_ms(), is_private });
        if !is_private {
            state.public = Some(view.page.clone());
        }
        if self.has_pins {
            state.matched_pins.extend(view.page.nodes().flat_map(|node| node.pins()).map(String::from));
        }
    }

    pub fn has_pictures(&self) -> bool {
        !self.state().pictures.is_empty()
    }

    /// Whether a pin has matched on any page so far.
    pub fn has_matched(&self, pin: &str) -> bool {
        self.state().matched_pins.contains(pin)
    }

    pub fn note(&self, tab: &Tab, Sighting { step, found, popup, is_settled, is_notable }: Sighting<'_>) {
        let mut state = self.state();
        let Some(seen) = state.latest.clone() else { return };
        let last = state.moments.iter().rfind(|own| own.step == step);
        let has_moved = last.is_none_or(|last| !is_settled && last.found != Some(found));
        let is_news = is_notable && (has_moved || last.is_some_and(|last| !last.is_notable));
        if has_moved {
            state.moments.retain(|own| own.step != step || own.found.is_none());
        }
        let is_pictured = state.pictures.iter().any(|(view, _)| Arc::ptr_eq(view, &seen.view));
        if is_news && self.may_picture && !is_pictured && state.pictures.len() < MOST_PICTURES {
            state.pictures.push((seen.view.clone(), self.picture(tab, &seen.view, Extent::Window)));
        }
        if has_moved || is_news {
            state.moments.push(Moment { step: step.into(), seen, popup, found: Some(found), is_notable });
        }
    }

    /// Keeps the latest view as the one on which the step under way ended. Given the tab, with a picture.
    pub fn conclude(&self, tab: Option<&Tab>) {
        let mut state = self.state();
        let Some(seen) = state.latest.take() else { return };
        state.pictures.extend(tab.map(|tab| (seen.view.clone(), self.picture(tab, &seen.view, Extent::Page))));
        state.moments.push(Moment { step: self.trace.step(), seen, popup: None, found: None, is_notable: true });
    }

    fn picture(&self, tab: &Tab, view: &View, extent: Extent) -> JoinHandle<Picture> {
        let (dom, trace) = (view.dom(tab), self.trace.clone());
        let top = view.worlds.first().filter(|_| !trace.is_private());
        let screenshot = top.map(|(top, _)| tab.screenshot(top, extent));
        tokio::spawn(async move {
            let screenshot = async { timeout(LONGEST_PICTURE, screenshot?).await.ok()?.ok() };
            let (dom, screenshot) = tokio::join!(timeout(LONGEST_PICTURE, dom), screenshot);
            // A secret may have been typed while the picture was on its way. The DOM was read before any input.
            Picture { screenshot: screenshot.filter(|_| !trace.is_private()), dom: dom.ok().flatten() }
        })
    }

    /// Each page that was kept, once its picture has come, and the last page from before any secret.
    pub async fn snapshots(&self) -> (Vec<Snapshot>, Option<Arc<Page>>) {
        let State { mut moments, pictures, public, .. } = std::mem::take(&mut *self.state());
        let (views, pictures): (Vec<_>, Vec<_>) = pictures.into_iter().unzip();
        let shared = |Picture { screenshot, dom }| (screenshot.map(Arc::new), dom.map(Arc::new));
        let pictures: Vec<_> =
            join_all(pictures).await.into_iter().map(|own| shared(own.unwrap_or_default())).collect();
        moments.sort_by_key(|moment| (moment.seen.ms, moment.seen.view.look, moment.popup));
        let snapshot = |same: &[Moment]| {
            let Moment { seen, popup, .. } = &same[0];
            let picture = views.iter().rposition(|view| Arc::ptr_eq(view, &seen.view));
            let (screenshot, dom) = picture.map(|at| pictures[at].clone()).unwrap_or_default();
            let steps = indexmap::IndexSet::<_>::from_iter(same.iter().map(|moment| moment.step.clone()));
            let (steps, is_masked) = (steps.into_iter().collect(), seen.is_private);
            Snapshot { steps, ms: seen.ms, popup: *popup, screenshot, dom, is_masked, ..seen.view.snapshot() }
        };
        let pages: Vec<_> =
            moments.chunk_by(|a, b| Arc::ptr_eq(&a.seen.view, &b.seen.view) && a.popup == b.popup).collect();
        (pages[pages.len().saturating_sub(MOST_SNAPSHOTS)..].iter().copied().map(snapshot).collect(), public)
    }
}

impl View {
    /// The DOM of all its documents. The request is queued at once.
    pub fn dom(&self, tab: &Tab) -> impl Future<Output = Option<Dom>> + use<> {
        let ask = |(world, owner): &(_, Option<NodeId>)| {
            let (reply, owner) = (tab.ask::<(Vec<Tree>,)>(world, &[Call::Outline]), *owner);
            async move {
                let (mut trees,) = reply.await?;
                trees.first_mut()?.host = owner;
                Some(trees)
            }
        };
        let replies = join_all(Vec::from_iter(self.worlds.iter().map(ask)));
        async move { Some(Dom(replies.await.into_iter().collect::<Option<Vec<_>>>()?.concat())) }
    }

    /// All that is kept of a page which belongs to no run, and on which offers may be sought.
    pub async fn portrait(&self, tab: &Tab, wants_screenshot: bool) -> Snapshot {
        let mut snapshot =
            Snapshot { dom: self.dom(tab).await.map(Arc::new), locale: self.description.clone(), ..self.snapshot() };
        if let Some((top, _)) = self.worlds.first().filter(|_| wants_screenshot) {
            snapshot.screenshot = tab.screenshot(top, Extent::Page).await.ok().map(Arc::new);
        }
        snapshot
    }
}
