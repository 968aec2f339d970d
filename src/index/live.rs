//! Turns what a tab's documents report into one view after another, each read in the page's languages.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actiondex_snapshot::{Entry, Flags, NodeId, Page};
use futures_util::future::select_all;
use serde::de::IgnoredAny;

use super::documents::Documents;
use super::{Epoch, Reader, Scoring, View, Witness};
use crate::browser::{BrowserError, Tab, World};
use crate::config::Languages;
use crate::page::Call;

pub struct Live<'t> {
    pub tab: &'t Tab,
    pub witness: &'t Witness,
    reader: &'t Reader,
    documents: Documents<'t>,
    /// Those of every page so far: a results page has too few captions to be told by.
    languages: Languages,
    /// The main language, where the page's captions belie what it declares.
    spoken: Option<&'static str>,
    form: Option<String>,
    view: Arc<View>,
    /// The time that went into tables which are built once for all pages.
    pub set_up: Duration,
}

impl<'t> Live<'t> {
    /// Waits for the tab's page to load, and looks at it: only around the locators, if any of them is there.
    pub async fn start(
        tab: &'t Tab,
        reader: &'t Reader,
        (scoring, witness): (&Scoring, &'t Witness),
        form: Option<String>,
        locators: Vec<String>,
    ) -> Result<Live<'t>, BrowserError> {
        let mut live = Live {
            tab,
            witness,
            reader,
            documents: Documents::new(tab, &reader.pins, locators),
            languages: Languages::default(),
            spoken: None,
            form,
            view: Arc::new(View::blank(reader.lexicons.base(), scoring.clone())),
            set_up: Duration::ZERO,
        };
        live.refresh(None).await?;
        Ok(live)
    }

    pub fn view(&self) -> Arc<View> {
        self.view.clone()
    }

    /// The element at a locator that was given at the start.
    pub fn located(&self, locator: &str) -> Option<NodeId> {
        let at = self.documents.locators.iter().position(|each| each == locator)?;
        *self.documents.looks().next()?.located.get(at)?
    }

    /// From the next change on, scores for this form, or for any. Returns the one before.
    pub fn set_form(&mut self, form: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.form, form)
    }

    pub fn epoch(&self) -> Epoch {
        Epoch { look: self.view.look, next_base: self.documents.next_base() }
    }

    /// Whether only the region that the hot cache named is followed.
    pub fn is_narrowed(&self) -> bool {
        !self.documents.locators.is_empty()
    }

    /// From now on, follows the whole page.
    pub async fn widen(&mut self) -> Result<(), BrowserError> {
        let was_whole = std::mem::take(&mut self.documents.locators).is_empty();
        if was_whole { Ok(()) } else { self.refresh(None).await.map(drop) }
    }

    /// The document that a node is in, and the `<iframe>` that holds that document.
    pub fn home_of(&self, node: NodeId) -> Option<(&World, Option<NodeId>)> {
        self.documents.home_of(node)
    }

    pub fn worlds(&self) -> impl ExactSizeIterator<Item = &World> {
        self.documents.worlds().map(|(world, _)| world)
    }

    /// A CSS selector for each node, as the hot cache keeps them.
    pub async fn selectors(&self, nodes: &[NodeId]) -> Result<HashMap<NodeId, String>, BrowserError> {
        self.documents.selectors(nodes).await
    }

    /// Waits until any document has changed, or for the limit, and looks again.
    pub async fn await_change(&mut self, limit: Duration) -> Result<(), BrowserError> {
        let wait = Call::Change(limit.as_millis());
        if self.worlds().len() <= 1 {
            return self.refresh(Some(wait)).await.map(drop);
        }
        // Where documents cannot wait at once, the top one waits for a moment, and the others are looked at after it.
        const MOMENT: Duration = Duration::from_millis(50);
        let (wait, most) =
            if self.tab.is_serial() { (Call::Change(limit.min(MOMENT).as_millis()), 1) } else { (wait, usize::MAX) };
        // A document that is gone has changed too; the look after it deals with that.
        select_all(self.worlds().take(most).map(|world| Box::pin(self.tab.call::<IgnoredAny>(world, &[wait]))))
            .await
            .0
            .ok();
        self.refresh(None).await.map(drop)
    }

    /// Looks at every document again, each after the wait if there is one. Returns whether every wait ended in time.
    pub async fn refresh(&mut self, wait: Option<Call<'_>>) -> Result<bool, BrowserError> {
        let refreshed = self.documents.refresh(wait, self.view.look + 1).await?;
        self.compose(refreshed.is_changed).await?;
        Ok(refreshed.in_time)
    }

    async fn compose(&mut self, is_changed: bool) -> Result<(), BrowserError> {
        let looks = || self.documents.looks();
        let Some(top) = looks().next() else { return Ok(()) };
        let (focus, failed_request) = (
            looks().rev().find_map(|look| look.focus),
            looks().map(|look| look.failed_request).find(|&status| status > 0),
        );
        let old = &self.view;
        if !is_changed && (focus, failed_request, &top.url) == (old.focus, old.failed_request, &old.url) {
            return Ok(());
        }
        let entries = self.documents.entries();
        let language =
            looks().map(|look| &look.language).find(|language| !language.is_empty()).unwrap_or(&top.language);
        self.languages.declare(language);

        let started = Instant::now();
        Languages::prepare();
        self.set_up += started.elapsed();
        let is_new = |entry: &&Entry| entry.since > old.look || old.page.get(entry.id).is_none();
        self.spoken = self.languages.detect(entries.iter().filter(is_new).flat_map(captions)).or(self.spoken);
        let started = Instant::now();
        let lexicon = self.reader.lexicons.of(&self.languages);
        let (locale, description) =
            self.reader.locale(self.tab, self.spoken.unwrap_or(language), &self.languages).await?;
        self.set_up += started.elapsed();

        self.view = Arc::new(View {
            page: Arc::new(Page::new(entries, top.right_to_left)),
            look: old.look + 1,
            focus,
            url: top.url.clone(),
            title: top.title.clone(),
            currency: looks().find_map(|look| look.currency.clone()),
            failed_request,
            locale,
            description: Some(description),
            languages: self.languages.clone(),
            form: self.form.clone(),
            worlds: self.documents.worlds().map(|(world, owner)| (world.clone(), owner)).collect(),
            ..View::blank(lexicon, old.scoring.clone())
        });
        self.witness.saw(&self.view);
        Ok(())
    }
}

/// The texts of a node that could be a caption.
fn captions(entry: &Entry) -> impl Iterator<Item = &str> {
    const LONGEST_CAPTION: usize = 48;
    let named = entry.facts.attributes.iter().filter(|(name, _)| name == "placeholder" || name == "aria-label");
    let texts = named.map(|(_, value)| value.as_str()).chain([entry.facts.text.as_str()]);
    texts.filter(|text| (2..=LONGEST_CAPTION).contains(&text.len()) && !entry.facts.flags.contains(Flags::GONE))
}
