//! Decides a stored page as a run would today, and explains it. It needs no browser.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use actiondex_snapshot::{Entry, Focus, Index, Page};

use super::Examined;
use crate::config::{Lexicons, OFFER_PINS, Settings, SiteFile, sha256};
use crate::domain::money::Currency;
use crate::domain::{Reason, Stop};
use crate::index::{Module, Scoring, View};
use crate::results::{Asked, glance};
use crate::trace::{Digests, Snapshot};

#[derive(Clone)]
pub struct Examiner {
    pub(super) lexicons: Arc<Lexicons>,
    pub(super) site: SiteFile,
    /// What a bare sign means where the page does not say.
    pub currency: Option<Currency>,
    cache: PathBuf,
    module: Arc<OnceLock<Result<Option<Arc<Module>>, Stop>>>,
}

impl Examiner {
    pub fn new(settings: &Settings, lexicons: Arc<Lexicons>) -> Examiner {
        let (site, cache) = (settings.site.clone(), settings.home.join("compiled"));
        Examiner { lexicons, site, currency: settings.currency, cache, module: Arc::default() }
    }

    /// With other words, weights and pins, and the same scorer.
    pub(super) fn with_site(&self, mut site: SiteFile) -> Result<Examiner, crate::config::ConfigError> {
        site.scorer.clone_from(&self.site.scorer);
        Ok(Examiner { lexicons: self.lexicons.with_site(&site)?, site, ..self.clone() })
    }

    /// The site's scorer module, which is compiled by the first call.
    pub(super) fn module(&self) -> Result<Option<Arc<Module>>, Stop> {
        let load =
            |file| Module::load(file, &self.cache).map(Arc::new).map_err(|error| error.of(&file.module.display()));
        self.module.get_or_init(|| self.site.scorer.as_ref().map(load).transpose()).clone()
    }

    pub fn check_scorer(&self) -> Result<(), Stop> {
        self.module().map(drop)
    }

    /// Scores one page alone: in the site's module, if it has one.
    pub fn score(&self, page: &Page, focus: Focus<'_>) -> Result<Index, Stop> {
        let scoring = Scoring::new(self.module()?);
        let index = page.root().map(|root| scoring.score(root, &self.lexicons.base(), focus));
        scoring.check().map(|()| index.unwrap_or_default())
    }

    /// Of what pages are decided with. A DAG has no part in that.
    pub fn digests(&self) -> Digests {
        static BUILT_IN: LazyLock<String> = LazyLock::new(|| sha256([actiondex_snapshot::SOURCE]));
        let scorer = self.module().map(|module| module.map_or_else(|| BUILT_IN.clone(), |own| own.sha256.clone()));
        Digests { dag: None, lexicon: self.lexicons.sha256(), scorer: scorer.unwrap_or_default() }
    }

    pub fn examine(&self, snapshot: &Snapshot) -> Result<Examined, Stop> {
        let scoring = Scoring::new(self.module()?);
        let examined = self.examine_with(self.pinned(snapshot)?, scoring.clone());
        scoring.check().map(|()| examined)
    }

    pub(super) fn examine_with(&self, mut snapshot: Snapshot, scoring: Scoring) -> Examined {
        let view = View::of(&snapshot, &self.lexicons, scoring);
        let popup = snapshot.popup.and_then(|popup| view.page.get(popup));
        let index = popup.map_or_else(|| view.index().clone(), |popup| view.score(popup, Focus::Popup));
        if snapshot.locale.is_some() {
            snapshot.reading = glance(&view, &Asked { currency: self.currency, ..Asked::default() });
            // A run's own verdicts knew its query.
            if snapshot.rows.is_empty() {
                snapshot.rows = view.snapshot().rows;
            }
        }
        Examined::new(snapshot, index, self.lexicons.clone())
    }

    /// With today's pins marked in it. The marks of a pin that has not changed are the browser's own, and stay.
    fn pinned(&self, snapshot: &Snapshot) -> Result<Snapshot, Stop> {
        let pins = &self.site.pins;
        if *pins == snapshot.pins {
            return Ok(snapshot.clone());
        }
        let is_as_before = |name: &String| pins.get(name) == snapshot.pins.get(name);
        let (dom, mut marks) = (snapshot.dom(), HashMap::<_, Vec<_>>::new());
        for (name, selector) in pins.iter().filter(|(name, _)| !is_as_before(name)) {
            let bad = |error| self.site.source.error_at(&["pins", name], format!("{error}")).to_string();
            for node in dom.select(selector).map_err(|error| Stop::new(Reason::BadInput, bad(error)))? {
                marks.entry(node).or_default().push(("pin".to_owned(), name.clone()));
            }
        }
        let is_stale = |(key, name): &(String, String)| key == "pin" && !is_as_before(name);
        let marked = |entry: &Entry| {
            let (mut entry, own) = (entry.clone(), marks.remove(&entry.id));
            if own.is_some() || entry.facts.attributes.iter().any(is_stale) {
                let attributes = &mut Arc::make_mut(&mut entry.facts).attributes;
                attributes.retain(|each| !is_stale(each));
                attributes.extend(own.into_iter().flatten());
            }
            entry
        };
        let page = Page::new(snapshot.page.entries().iter().map(marked).collect(), snapshot.page.right_to_left);
        Ok(Snapshot { page: Arc::new(page), pins: pins.clone(), ..snapshot.clone() })
    }

    /// A warning for each label's pin that matches nothing on a page.
    pub fn unmatched_pins(&self, page: &Examined, place: &str) -> Vec<String> {
        let matched: HashSet<_> = page.snapshot.page.nodes().flat_map(|node| node.pins()).chain(OFFER_PINS).collect();
        self.site
            .pins
            .keys()
            .filter(|pin| !matched.contains(pin.as_str()))
            .map(|pin| self.unmatched(pin, place))
            .collect()
    }

    /// The warning for a pin that matches nothing. `place` says where it was looked for.
    pub(super) fn unmatched(&self, pin: &str, place: &str) -> String {
        let message = format!("the pin for {pin}, {:?}, matches nothing {place}", self.site.pins[pin]);
        self.site.source.error_at(&["pins", pin], message).to_string()
    }
}
