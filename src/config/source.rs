//! A TOML file's text, kept so that a key or a phrase can be traced to its line.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use actiondex_snapshot::fold;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use toml::de::DeTable;

use super::ConfigError;
use super::files::{parse_toml, read_text};

/// In lower-case hexadecimal, as `sha256sum` prints it for the parts one after another.
pub fn sha256<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let digest = parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The lines of phrases, by label, by whether they are under `not`, and by their folded form.
type Phrases = HashMap<(String, bool, String), usize>;

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub name: String,
    pub text: Arc<str>,
    phrases: Arc<OnceLock<Phrases>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Source {
        Source { name: name.into(), text: text.into(), phrases: Arc::default() }
    }

    pub fn read(path: &Path) -> Result<Source, ConfigError> {
        Ok(Source::new(path.display().to_string(), &read_text(path)?))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        parse_toml(&self.name, &self.text)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    }

    /// The line of a key, or of as much of its path as is there.
    pub fn line_of(&self, path: &[&str]) -> usize {
        let root = DeTable::parse(&self.text).ok();
        let (mut table, mut offset) = (root.as_ref().map(|root| root.get_ref()), 0);
        for name in path {
            let Some((key, value)) = table.and_then(|table| table.get_key_value(*name)) else { break };
            (table, offset) = (value.get_ref().as_table(), key.span().start);
        }
        self.line_at(offset)
    }

    /// `FILE:LINE` of a key.
    pub fn place_of(&self, path: &[&str]) -> String {
        format!("{}:{}", self.name, self.line_of(path))
    }

    pub fn error_at(&self, path: &[&str], message: impl Into<String>) -> ConfigError {
        if self.name.is_empty() {
            return ConfigError::Site(message.into());
        }
        ConfigError::Syntax { file: self.name.clone(), line: self.line_of(path), message: message.into() }
    }

    /// `FILE:LINE` of a label's phrase, in a lexicon or a site file.
    pub fn place_of_phrase(&self, label: &str, is_negative: bool, folded: &str) -> Option<String> {
        let phrases = self.phrases.get_or_init(|| self.find_phrases().unwrap_or_default());
        Some(format!("{}:{}", self.name, phrases.get(&(label.into(), is_negative, folded.into()))?))
    }

    fn find_phrases(&self) -> Option<Phrases> {
        let root = DeTable::parse(&self.text).ok()?.into_inner();
        let lexicon = root.get("lexicon").map_or(Some(&root), |own| own.get_ref().as_table())?;
        let breaks: Vec<_> = self.text.match_indices('\n').map(|(at, _)| at).collect();
        let mut phrases = Phrases::new();
        for (label, lists) in lexicon.get("labels")?.get_ref().as_table()? {
            for key in ["words", "short", "not"] {
                let list = lists.get_ref().get(key).and_then(|list| list.get_ref().as_array());
                for phrase in list.into_iter().flatten() {
                    let line = breaks.partition_point(|&at| at < phrase.span().start) + 1;
                    phrases.insert((label.get_ref().to_string(), key == "not", fold(phrase.get_ref().as_str()?)), line);
                }
            }
        }
        Some(phrases)
    }
}
