//! The built-in lexicons, with a user's files laid over them.
//!
//! A page is read in English and its own languages only. With all of them at once, every "a", "de" and "do" would be a
//! caption.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use actiondex_snapshot::{Layer, Lexicon, LexiconError, Weights, fold};

use super::files::parse_toml;
use super::{ConfigError, SiteFile, Source, sha256, weights};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../lexicons/", $name, ".toml")))),*] };
}

const ALWAYS: [(&str, &str); 3] = built_in!("labels", "en", "months");
const LANGUAGES: &[(&str, &str)] = &built_in!(
    "zh-Hans", "zh-Hant", "ja", "ko", "de", "fr", "es", "it", "pt", "nl", "pl", "ru", "tr", "sv", "da", "ar", "th",
    "vi", "id"
);

/// How many different captions it takes to show that a page is in a language that it does not declare.
const FEWEST_CAPTIONS: usize = 2;

/// Each caption of any language, with the positions of the languages that have it. English has none.
static CAPTIONS: LazyLock<HashMap<String, Vec<usize>>> = LazyLock::new(|| {
    let mut captions = HashMap::<String, Vec<usize>>::new();
    for (at, file) in LANGUAGES.iter().enumerate() {
        layer(file).captions().for_each(|caption| captions.entry(fold(caption)).or_default().push(at));
    }
    captions.extend(layer(&ALWAYS[1]).captions().map(|caption| (fold(caption), Vec::new())));
    captions
});

static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    ALWAYS.iter().chain(LANGUAGES).map(|(name, text)| Source::new(format!("lexicons/{name}.toml"), text)).collect()
});

pub(super) fn is_built_in_label(name: &str) -> bool {
    ALWAYS[0].1.contains(&format!("[labels.{name}]"))
}

fn layer((name, text): &(&str, &str)) -> Layer {
    parse_toml(name, text).expect("a test parses every built-in lexicon")
}

/// The languages, besides English, in which a page is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Languages(BTreeSet<usize>);

impl Languages {
    /// Builds the table that [`Languages::detect`] needs, unless it is there.
    pub fn prepare() {
        LazyLock::force(&CAPTIONS);
    }

    pub fn of_tags(tags: &[String]) -> Languages {
        let mut languages = Languages::default();
        tags.iter().for_each(|tag| languages.declare(tag));
        languages
    }

    pub fn tags(&self) -> Vec<String> {
        self.0.iter().map(|&at| LANGUAGES[at].0.to_owned()).collect()
    }

    /// Adds the language of a tag such as `de-AT`. Chinese pages mix the two scripts, so they get both.
    pub fn declare(&mut self, tag: &str) {
        let primary = |tag: &str| tag.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
        self.0.extend((0..LANGUAGES.len()).filter(|&at| primary(LANGUAGES[at].0) == primary(tag)));
    }

    /// Adds the language that explains most of the texts that no known one does. Returns it if it is the page's main one.
    pub fn detect<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> Option<&'static str> {
        let found: HashSet<_> = texts.filter_map(|text| CAPTIONS.get_key_value(&fold(text))).collect();
        let (known, foreign): (Vec<_>, Vec<_>) = found
            .into_iter()
            .map(|(_, own)| own)
            .partition(|own| own.is_empty() || own.iter().any(|at| self.0.contains(at)));
        let counts = (0..LANGUAGES.len()).rev().map(|at| (at, foreign.iter().filter(|own| own.contains(&at)).count()));
        let (best, count) = counts.max_by_key(|&(_, count)| count).filter(|&(_, count)| count >= FEWEST_CAPTIONS)?;
        self.declare(LANGUAGES[best].0);
        (count > known.len()).then_some(LANGUAGES[best].0)
    }
}

pub struct Lexicons {
    /// The user's files, and last the site file.
    overlays: Vec<(Source, Layer)>,
    weights: Weights,
    built: Mutex<HashMap<Languages, Arc<Lexicon>>>,
}

impl Lexicons {
    /// The built-in lexicons alone.
    pub fn built_in() -> Arc<Lexicons> {
        Lexicons::load(&[], &SiteFile::default()).expect("a test builds every built-in lexicon")
    }

    /// `overlays` are a user's own files. They and the site's words apply in every language.
    pub fn load(overlays: &[PathBuf], site: &SiteFile) -> Result<Arc<Lexicons>, ConfigError> {
        Lexicons::parse(overlays.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>, _>>()?, site)
    }

    /// The same, from the files' texts.
    pub fn parse(overlays: impl IntoIterator<Item = Source>, site: &SiteFile) -> Result<Arc<Lexicons>, ConfigError> {
        let layers = overlays.into_iter().map(|source| source.parse().map(|layer| (source, layer)));
        Lexicons::of_layers(layers.collect::<Result<_, _>>()?, site)
    }

    /// The same files under another site file.
    pub fn with_site(&self, site: &SiteFile) -> Result<Arc<Lexicons>, ConfigError> {
        Lexicons::of_layers(self.overlays[..self.overlays.len() - 1].to_vec(), site)
    }

    fn of_layers(mut overlays: Vec<(Source, Layer)>, site: &SiteFile) -> Result<Arc<Lexicons>, ConfigError> {
        overlays.push((site.source.clone(), site.lexicon.clone()));
        let weights = weights::overlaid(&site.weights, &site.source)?;
        let lexicons = Lexicons { overlays, weights, built: Mutex::default() };
        let base = lexicons.build(&Languages::default()).map_err(|error| lexicons.located(error))?;
        site.check(&base)?;
        Ok(Arc::new(Lexicons { built: HashMap::from([(Languages::default(), base)]).into(), ..lexicons }))
    }

    /// With the file and line of the definition that is at fault.
    fn located(&self, error: LexiconError) -> ConfigError {
        let LexiconError::UnknownLabel { owner, label } = &error else { return error.into() };
        let Some((source, _)) = self.overlays.iter().find(|(source, _)| source.text.contains(label)) else {
            return error.into();
        };
        let paths = ["labels", "forms"].map(|table| ["lexicon", table, owner]);
        let paths = paths.iter().flat_map(|path| [&path[..], &path[1..]]);
        source.error_at(paths.max_by_key(|path| source.line_of(path)).unwrap_or_default(), error.to_string())
    }

    /// Of all words and weights, built in or the user's.
    pub fn sha256(&self) -> String {
        let built_in = ALWAYS.iter().chain(LANGUAGES).map(|(_, text)| *text).chain([weights::BUILT_IN]);
        sha256(built_in.chain(self.overlays.iter().map(|(source, _)| &*source.text)))
    }

    /// `FILE:LINE` of a label's phrase. Where several files have it, the one that lies on top.
    pub fn place_of(&self, languages: &Languages, label: &str, is_negative: bool, folded: &str) -> Option<String> {
        let built_in = languages.0.iter().map(|at| &SOURCES[ALWAYS.len() + at]).chain(&SOURCES[..ALWAYS.len()]);
        let mut sources = self.overlays.iter().rev().map(|(source, _)| source).chain(built_in);
        sources.find_map(|source| source.place_of_phrase(label, is_negative, folded))
    }

    /// `FILE:LINE` of a label's pin.
    pub fn place_of_pin(&self, label: &str) -> Option<String> {
        let (site, _) = self.overlays.last().filter(|(site, _)| !site.name.is_empty())?;
        Some(site.place_of(&["pins", label]))
    }

    /// English and the user's files, which between them define every label.
    pub fn base(&self) -> Arc<Lexicon> {
        self.of(&Languages::default())
    }

    pub fn of(&self, languages: &Languages) -> Arc<Lexicon> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let build =
            |languages: &Languages| self.build(languages).expect("languages add only words to a base that was built");
        built.entry(languages.clone()).or_insert_with_key(build).clone()
    }

    fn build(&self, languages: &Languages) -> Result<Arc<Lexicon>, LexiconError> {
        let built_in = ALWAYS.iter().chain(languages.0.iter().map(|&at| &LANGUAGES[at])).map(layer);
        let own = self.overlays.iter().map(|(_, layer)| layer.clone());
        Lexicon::new(built_in.chain(own), self.weights.clone()).map(Arc::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_words_for_every_label_that_english_has() {
        let keys = |text: &str, table: &str| -> Vec<String> {
            text.parse::<toml::Table>().unwrap()[table].as_table().unwrap().keys().cloned().collect()
        };
        for (at, (name, text)) in LANGUAGES.iter().enumerate() {
            Lexicons::built_in().of(&Languages([at].into()));
            for table in ["labels", "terms"] {
                let missing: Vec<_> =
                    keys(ALWAYS[1].1, table).into_iter().filter(|key| !keys(text, table).contains(key)).collect();
                assert_eq!(missing, [""; 0], "{name}");
            }
        }
    }

    #[test]
    fn captions_show_a_language_that_the_page_does_not_declare() {
        assert_eq!(Languages::default().detect(["出发城市", "到达城市", "Search"].into_iter()), Some("zh-Hans"));
        assert_eq!(Languages::default().detect(["From", "Destination", "Search"].into_iter()), None);
    }
}
