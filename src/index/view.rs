//! The page at one moment.

use std::sync::{Arc, OnceLock};

use actiondex_snapshot::{Flags, Focus, Index, Lexicon, Node, NodeId, Page};

use super::Scoring;
use super::reader::locale_of;
use crate::browser::World;
use crate::config::{Languages, Lexicons};
use crate::domain::Locale;
use crate::trace::{Row, Snapshot};

pub struct View {
    pub page: Arc<Page>,
    /// Counts the looks that found a change. Nodes record the one at which they appeared.
    pub look: u32,
    pub focus: Option<NodeId>,
    pub url: String,
    pub title: String,
    /// The currency that the page's metadata names.
    pub currency: Option<String>,
    /// The status of the last request to the page's own origin that failed.
    pub failed_request: Option<u16>,
    pub locale: Arc<Locale>,
    pub lexicon: Arc<Lexicon>,
    pub(super) form: Option<String>,
    pub(super) languages: Languages,
    /// The browser's description of the locale.
    pub(super) description: Option<Arc<serde_json::Value>>,
    /// Its documents, each with the `<iframe>` that holds it.
    pub(super) worlds: Vec<(World, Option<NodeId>)>,
    pub(super) scoring: Scoring,
    pub(super) index: OnceLock<Index>,
    pub(super) rows: OnceLock<Vec<Row>>,
}

impl View {
    pub(super) fn blank(lexicon: Arc<Lexicon>, scoring: Scoring) -> View {
        static NO_LOCALE: OnceLock<Arc<Locale>> = OnceLock::new();
        View {
            page: Arc::default(),
            look: 0,
            focus: None,
            url: String::new(),
            title: String::new(),
            currency: None,
            failed_request: None,
            locale: NO_LOCALE.get_or_init(|| locale_of(None, &lexicon)).clone(),
            lexicon,
            form: None,
            languages: Languages::default(),
            description: None,
            worlds: Vec::new(),
            scoring,
            index: OnceLock::new(),
            rows: OnceLock::new(),
        }
    }

    /// A stored page, to be read with today's lexicons.
    pub fn of(snapshot: &Snapshot, lexicons: &Lexicons, scoring: Scoring) -> View {
        let languages = Languages::of_tags(&snapshot.languages);
        let lexicon = lexicons.of(&languages);
        View {
            page: snapshot.page.clone(),
            url: snapshot.url.clone(),
            title: snapshot.title.clone(),
            currency: snapshot.currency.clone(),
            locale: locale_of(snapshot.locale.as_deref(), &lexicon),
            form: snapshot.form.clone(),
            languages,
            ..View::blank(lexicon, scoring)
        }
    }

    /// What a trace keeps of it.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            url: self.url.clone(),
            title: self.title.clone(),
            languages: self.languages.tags(),
            form: self.form.clone(),
            page: self.page.clone(),
            currency: self.currency.clone(),
            locale: self.description.clone().filter(|_| self.rows.get().is_some()),
            rows: self.rows.get().cloned().unwrap_or_default(),
            ..Snapshot::default()
        }
    }

    /// Says that offers were sought on it, and gives each box with a price and why it is no offer.
    pub fn note_rows(&self, rows: impl FnOnce() -> Vec<Row>) {
        self.rows.get_or_init(rows);
    }

    /// Scores a part of the page.
    pub fn score(&self, root: Node<'_>, focus: Focus<'_>) -> Index {
        self.scoring.score(root, &self.lexicon, focus)
    }

    /// Scored when first asked for: paging through a calendar needs no index.
    pub fn index(&self) -> &Index {
        let focus = self.form.as_deref().map_or(Focus::Any, Focus::Form);
        self.index.get_or_init(|| self.page.root().map(|root| self.score(root, focus)).unwrap_or_default())
    }

    /// A node, if a person can see it.
    pub fn seen(&self, id: NodeId) -> Option<Node<'_>> {
        self.page.get(id).filter(|node| node.is_seen())
    }

    /// The field that typing would go to.
    pub fn focused_field(&self) -> Option<Node<'_>> {
        self.page.get(self.focus?).filter(|node| node.has(Flags::EDITABLE))
    }

    /// The texts that a person can see.
    pub fn texts(&self) -> impl Iterator<Item = Node<'_>> {
        self.page.root().into_iter().flat_map(Node::texts)
    }

    /// What has appeared since a moment, as a clause for a message.
    pub fn news_since(&self, epoch: Epoch) -> String {
        const MOST_CHARACTERS: usize = 160;
        let new: Vec<_> = self.texts().filter(|&text| epoch.precedes(text)).collect();
        let alerts: Vec<_> =
            new.iter().copied().filter(|text| text.lineage().any(|outer| outer.role() == "alert")).collect();
        let words: Vec<_> =
            if alerts.is_empty() { new } else { alerts }.into_iter().map(|text| text.facts().text.trim()).collect();
        let said: String = words.join(" ").chars().take(MOST_CHARACTERS).collect();
        if said.is_empty() { "it did not change".into() } else { format!("it says \"{said}\"") }
    }

    pub fn describe(&self, id: NodeId) -> String {
        self.page.get(id).map_or_else(|| "an element".into(), |node| node.element().describe())
    }
}

/// A moment, from which what is on the page can be told as older or newer.
#[derive(Clone, Copy, Debug)]
pub struct Epoch {
    pub(super) look: u32,
    /// Nodes of later documents have ids from this one up.
    pub(super) next_base: NodeId,
}

impl Epoch {
    /// Before any page.
    pub const BEGINNING: Epoch = Epoch { look: 0, next_base: 0 };

    pub fn precedes(self, node: Node<'_>) -> bool {
        node.id() >= self.next_base || node.is_newer_than(self.look)
    }

    /// Whether the tab has gone to another page since.
    pub fn is_left(self, view: &View) -> bool {
        view.page.root().is_some_and(|root| root.id() >= self.next_base)
    }
}
