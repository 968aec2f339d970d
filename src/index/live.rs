//! Follows a tab's documents, the top one and those in its frames, and joins them into one view.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use actiondex_snapshot::{Entry, Flags, Lexicon, NodeId, Page};
use futures_util::future::{join_all, select_all};
use serde::de::IgnoredAny;

use super::{Epoch, View, mirror};
use crate::browser::{BrowserError, Tab, World};
use crate::config::{Languages, Lexicons};
use crate::domain::{City, Locale, LocaleData, money};
use crate::page::{Call, Look};

/// What every page is read with.
pub struct Reader {
    lexicons: Arc<Lexicons>,
    pins: BTreeMap<String, String>,
    /// By the language that pages declare. They take the browser a while to describe, and never change.
    locales: Mutex<HashMap<(String, Languages), Arc<Locale>>>,
}

impl Reader {
    pub fn new(lexicons: Arc<Lexicons>, pins: BTreeMap<String, String>) -> Reader {
        Reader { lexicons, pins, locales: Mutex::default() }
    }
}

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

pub struct Live<'t> {
    pub tab: &'t Tab,
    reader: &'t Reader,
    /// Those of every page so far: a results page has too few captions to be told by.
    languages: Languages,
    /// The main language, where the page's captions belie what it declares.
    spoken: Option<&'static str>,
    /// The top one first, and each frame after the document that holds it.
    documents: Vec<Document>,
    /// The frame in each `<iframe>`.
    frames: HashMap<NodeId, Option<String>>,
    last_base: NodeId,
    /// Where the hot cache says to look first. Empty once the whole page is followed.
    locators: Vec<String>,
    form: Option<String>,
    view: Arc<View>,
}

impl<'t> Live<'t> {
    /// Waits for the tab's page to load, and looks at it: only around the locators, if any of them is there.
    pub async fn start(
        tab: &'t Tab,
        reader: &'t Reader,
        form: Option<String>,
        locators: Vec<String>,
    ) -> Result<Live<'t>, BrowserError> {
        static NO_LOCALE: OnceLock<Arc<Locale>> = OnceLock::new();
        let view = Arc::new(View {
            page: Page::default(),
            look: 0,
            focus: None,
            url: String::new(),
            title: String::new(),
            currency: None,
            failed_request: None,
            locale: NO_LOCALE.get_or_init(|| Arc::new(Locale::new(LocaleData::default(), &Default::default()))).clone(),
            lexicon: reader.lexicons.base(),
            form: None,
            index: OnceLock::new(),
        });
        let (documents, frames) = Default::default();
        let mut live = Live {
            tab,
            reader,
            languages: Languages::default(),
            spoken: None,
            documents,
            frames,
            last_base: 0,
            locators,
            form,
            view,
        };
        live.refresh(None).await?;
        Ok(live)
    }

    pub fn view(&self) -> Arc<View> {
        self.view.clone()
    }

    /// The element at a locator that was given at the start.
    pub fn located(&self, locator: &str) -> Option<NodeId> {
        let at = self.locators.iter().position(|each| each == locator)?;
        *self.documents.first()?.last.as_ref()?.located.get(at)?
    }

    /// From the next change on, scores for this form, or for any. Returns the one before.
    pub fn set_form(&mut self, form: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.form, form)
    }

    pub fn epoch(&self) -> Epoch {
        Epoch { look: self.view.look, next_base: self.last_base + (1 << ID_BITS) }
    }

    /// Whether only the region that the hot cache named is followed.
    pub fn is_narrowed(&self) -> bool {
        !self.locators.is_empty()
    }

    /// From now on, follows the whole page.
    pub async fn widen(&mut self) -> Result<(), BrowserError> {
        if std::mem::take(&mut self.locators).is_empty() { Ok(()) } else { self.refresh(None).await.map(drop) }
    }

    /// The document that a node is in, and the `<iframe>` that holds that document.
    pub fn home_of(&self, node: NodeId) -> Option<(&World, Option<NodeId>)> {
        let document = self.documents.iter().find(|document| document.base >> ID_BITS == node >> ID_BITS)?;
        Some((&document.world, document.owner))
    }

    pub fn worlds(&self) -> impl Iterator<Item = &World> {
        self.documents.iter().map(|document| &document.world)
    }

    /// Waits until any document has changed, or for the limit, and looks again.
    pub async fn await_change(&mut self, limit: Duration) -> Result<(), BrowserError> {
        let wait = Call::Change(limit.as_millis());
        if self.documents.len() <= 1 {
            return self.refresh(Some(wait)).await.map(drop);
        }
        // A document that is gone has changed too; the look after it deals with that.
        select_all(self.worlds().map(|world| Box::pin(self.tab.call::<IgnoredAny>(world, &[wait])))).await.0.ok();
        self.refresh(None).await.map(drop)
    }

    /// Looks at every document again, each after the wait if there is one. Returns whether every wait ended in time.
    pub async fn refresh(&mut self, wait: Option<Call<'_>>) -> Result<bool, BrowserError> {
        let (mut is_changed, mut in_time, mut wait) = (false, true, wait);
        let mut next = 0;
        loop {
            let top = self.tab.top().await?;
            if self.documents.first().is_none_or(|document| document.world != top) {
                if !self.documents.is_empty() {
                    self.locators.clear();
                }
                (self.documents, self.frames, next) = (vec![self.new_document(top, None)], HashMap::new(), 0);
                // What was waited for has happened, and what was under way is gone.
                (wait, in_time) = (Some(Call::Loaded(LONGEST_LOAD.as_millis())), false);
            }
            if next == self.documents.len() {
                break;
            }
            let looks = join_all(self.documents[next..].iter().map(|document| self.look_at(document, wait))).await;
            let mut lost = Vec::new();
            for (document, look) in self.documents[next..].iter_mut().zip(looks) {
                match look {
                    Ok((was_in_time, mut look)) => {
                        in_time &= was_in_time;
                        if let Some(records) = look.records.take() {
                            document.entries = mirror::apply(&document.entries, records, self.view.look + 1);
                            is_changed = true;
                        }
                        document.last = Some(look);
                    }
                    Err(BrowserError::Navigated) => lost.push(document.base),
                    Err(error) => return Err(error),
                }
            }
            if lost.contains(&self.documents[0].base) {
                self.tab.left(&self.documents[0].world).await?;
                continue;
            }
            let count = self.documents.len();
            self.keep_documents(&lost);
            (next, wait) = (self.documents.len(), None);
            is_changed |= next != count;
            if lost.is_empty() {
                self.add_frames().await?;
            }
        }
        self.compose(is_changed).await?;
        Ok(in_time)
    }

    fn new_document(&mut self, world: World, owner: Option<NodeId>) -> Document {
        self.last_base += 1 << ID_BITS;
        Document { world, base: self.last_base, owner, entries: Vec::new(), last: None }
    }

    async fn look_at(&self, document: &Document, wait: Option<Call<'_>>) -> Result<(bool, Look), BrowserError> {
        let locators = if document.last.is_none() && document.owner.is_none() { &self.locators[..] } else { &[] };
        let look =
            Call::Look { base: document.base, locators, whole: self.locators.is_empty(), pins: &self.reader.pins };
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
        for document in std::mem::take(&mut self.documents) {
            let is_held =
                document.owner.is_none_or(|owner| Live::frames_in_sight(&kept).any(|(_, frame)| frame == owner));
            if is_held && !lost.contains(&document.base) {
                kept.push(document);
            }
        }
        self.documents = kept;
    }

    async fn add_frames(&mut self) -> Result<(), BrowserError> {
        let is_new = |frame: &NodeId| !self.documents.iter().any(|document| document.owner == Some(*frame));
        let new: Vec<_> = Live::frames_in_sight(&self.documents)
            .filter(|(_, frame)| is_new(frame))
            .map(|(world, frame)| (world.clone(), frame))
            .collect();
        for (outer, element) in new.into_iter().take(MOST_DOCUMENTS.saturating_sub(self.documents.len())) {
            if !self.frames.contains_key(&element) {
                self.frames.insert(element, self.tab.frame_in(&outer, element).await.ok().flatten());
            }
            if let Some(world) = self.frames[&element].as_ref().and_then(|frame| self.tab.world_of(frame)) {
                let document = self.new_document(world, Some(element));
                self.documents.push(document);
            }
        }
        Ok(())
    }

    async fn compose(&mut self, is_changed: bool) -> Result<(), BrowserError> {
        let looks = || self.documents.iter().filter_map(|document| document.last.as_ref());
        let Some(top) = looks().next() else { return Ok(()) };
        let (focus, failed_request) = (
            looks().rev().find_map(|look| look.focus),
            looks().map(|look| look.failed_request).find(|&status| status > 0),
        );
        let old = &self.view;
        if !is_changed && (focus, failed_request, &top.url) == (old.focus, old.failed_request, &old.url) {
            return Ok(());
        }
        let mut entries = Vec::with_capacity(self.documents.iter().map(|document| document.entries.len()).sum());
        self.graft(&self.documents[0], None, &mut entries);
        let language =
            looks().map(|look| &look.language).find(|language| !language.is_empty()).unwrap_or(&top.language);
        self.languages.declare(language);
        let is_new = |entry: &&Entry| entry.since > old.look || old.page.get(entry.id).is_none();
        self.spoken = self.languages.detect(entries.iter().filter(is_new).flat_map(captions)).or(self.spoken);
        let lexicon = self.reader.lexicons.of(&self.languages);
        self.view = Arc::new(View {
            page: Page::new(entries, top.right_to_left),
            look: old.look + 1,
            focus,
            url: top.url.clone(),
            title: top.title.clone(),
            currency: looks().find_map(|look| look.currency.clone()),
            failed_request,
            locale: self.locale(self.spoken.unwrap_or(language), &lexicon).await?,
            lexicon,
            form: self.form.clone(),
            index: OnceLock::new(),
        });
        Ok(())
    }

    /// Appends a document's entries, with each frame's document below its `<iframe>`.
    fn graft(&self, document: &Document, owner: Option<&Entry>, all: &mut Vec<Entry>) {
        let (depth, x, y) = owner.map_or((0, 0.0, 0.0), |owner| (owner.depth + 1, owner.rect.x, owner.rect.y));
        for entry in &document.entries {
            let placed = Entry { depth: entry.depth + depth, rect: entry.rect.moved(x, y), ..entry.clone() };
            let inner = self.documents[1..]
                .iter()
                .find(|inner| inner.owner == Some(entry.id))
                .map(|inner| (inner, placed.clone()));
            all.push(placed);
            if let Some((inner, placed)) = inner {
                self.graft(inner, Some(&placed), all);
            }
        }
    }

    async fn locale(&self, language: &str, lexicon: &Lexicon) -> Result<Arc<Locale>, BrowserError> {
        let known = || self.reader.locales.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (language.to_owned(), self.languages.clone());
        loop {
            if let Some(locale) = known().get(&key) {
                return Ok(locale.clone());
            }
            let top = self.tab.top().await?;
            match self
                .tab
                .call(
                    &top,
                    &[Call::DescribeLocale {
                        language,
                        currencies: &money::currency_codes(),
                        countries: &City::countries(),
                    }],
                )
                .await
            {
                Ok((data,)) => drop(known().insert(key.clone(), Arc::new(Locale::new(data, lexicon.currency_words())))),
                Err(BrowserError::Navigated) => self.tab.left(&top).await?,
                Err(error) => return Err(error),
            }
        }
    }

    /// A CSS selector for a node. One in a frame follows its `<iframe>`'s, after ` >>> `.
    pub async fn selectors(&self, nodes: &[NodeId]) -> Result<HashMap<NodeId, String>, BrowserError> {
        let mut selectors = HashMap::<NodeId, String>::new();
        for document in &self.documents {
            let owners = self.documents.iter().filter_map(|inner| inner.owner);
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

/// The texts of a node that could be a caption.
fn captions(entry: &Entry) -> impl Iterator<Item = &str> {
    const LONGEST_CAPTION: usize = 48;
    let named = entry.facts.attributes.iter().filter(|(name, _)| name == "placeholder" || name == "aria-label");
    let texts = named.map(|(_, value)| value.as_str()).chain([entry.facts.text.as_str()]);
    texts.filter(|text| (2..=LONGEST_CAPTION).contains(&text.len()) && !entry.facts.flags.contains(Flags::GONE))
}
