//! The built-in lexicons, with a user's files laid over them.
//!
//! A page is read in English and its own languages only. With all of them at once, every "a", "de" and "do" would be a
//! caption.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use actiondex_snapshot::{Layer, Lexicon, LexiconError, fold};

use super::files::{parse_toml, read_text};
use super::{ConfigError, SiteFile};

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

fn layer((name, text): &(&str, &str)) -> Layer {
    parse_toml(name, text).expect("a test parses every built-in lexicon")
}

/// The languages, besides English, in which a page is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Languages(BTreeSet<usize>);

impl Languages {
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
    overlays: Vec<Layer>,
    built: Mutex<HashMap<Languages, Arc<Lexicon>>>,
}

impl Lexicons {
    /// The built-in lexicons alone.
    pub fn built_in() -> Arc<Lexicons> {
        Lexicons::load(&[], &SiteFile::default()).expect("a test builds every built-in lexicon")
    }

    /// `overlays` are a user's own files. They and the site's words apply in every language.
    pub fn load(overlays: &[PathBuf], site: &SiteFile) -> Result<Arc<Lexicons>, ConfigError> {
        let overlays = overlays.iter().map(|path| parse_toml(&path.display().to_string(), &read_text(path)?));
        let overlays = overlays.chain([Ok(site.lexicon.clone())]).collect::<Result<_, _>>()?;
        let lexicons = Lexicons { overlays, built: Mutex::default() };
        let base = lexicons.build(&Languages::default())?;
        site.check(&base)?;
        Ok(Arc::new(Lexicons { built: HashMap::from([(Languages::default(), base)]).into(), ..lexicons }))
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
        let weights =
            parse_toml("weights", include_str!("../../lexicons/weights.toml")).expect("a test parses the weights");
        Lexicon::new(built_in.chain(self.overlays.iter().cloned()), weights).map(Arc::new)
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
