//! A site file: what a user knows of one site that its pages do not say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use actiondex_snapshot::{Layer, Lexicon};
use jiff::civil::Date;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::files::read_text;
use super::lexicons::is_built_in_label;
use super::{ConfigError, Source};
use crate::domain::money::Currency;
use crate::domain::{Basis, Query, Value};

/// The pins that are for parts of an offer, and not for labels.
pub const OFFER_PINS: [&str; 3] = ["offer", "offer_price", "offer_name"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SiteFile {
    /// The page with the form.
    pub url: Option<Url>,
    /// What a bare sign means where the page does not say.
    #[serde(deserialize_with = "currency")]
    pub currency: Option<Currency>,
    /// A template for the address of the results, which is then opened in place of the form.
    #[serde(deserialize_with = "template")]
    results_url: Option<String>,
    /// Whether results addresses are learned. Unset, they are.
    pub shortcuts: Option<bool>,
    /// CSS selectors, by label or by part of an offer.
    pub pins: BTreeMap<String, String>,
    pub feed: Option<Feed>,
    /// Words laid over the built-in lexicons.
    pub lexicon: Layer,
    /// Numbers laid over the built-in weights.
    pub(super) weights: toml::Table,
    pub scorer: Option<ScorerFile>,
    #[serde(rename = "sample")]
    pub samples: Vec<Sample>,
    #[serde(skip)]
    pub source: Source,
}

/// A WebAssembly module that scores in place of the built-in scorer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScorerFile {
    pub module: PathBuf,
    /// A site file must give it. The module is refused if its own differs.
    #[serde(deserialize_with = "digest")]
    pub sha256: Option<String>,
}

/// A page of the site, and what must be found on it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    /// A trace, or a saved page.
    pub page: PathBuf,
    /// A selector for the right control of each label.
    pub expect: BTreeMap<String, String>,
}

/// Where the offers are in a JSON response that the results page loads. All but `response` are JSON pointers.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feed {
    /// A part of the response's address.
    pub response: String,
    #[serde(deserialize_with = "pointer")]
    pub list: String,
    /// This and the next three are within one item of the list.
    #[serde(deserialize_with = "pointer")]
    pub amount: String,
    pub currency: Option<String>,
    /// Tells the same offer across several responses.
    pub id: Option<String>,
    pub name: Option<String>,
    pub basis: Option<Basis>,
}

fn currency<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Currency>, D::Error> {
    let code = String::deserialize(deserializer)?;
    let known = Currency::from_code(&code.trim().to_ascii_uppercase());
    known.map(Some).ok_or_else(|| de::Error::custom(format!("{code:?} is not an ISO 4217 code; use one such as USD")))
}

fn digest<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    const DIGITS: usize = 64;
    let digest = String::deserialize(deserializer)?.trim().to_ascii_lowercase();
    let is_valid = digest.len() == DIGITS && digest.chars().all(|c| c.is_ascii_hexdigit());
    is_valid.then_some(Some(digest)).ok_or_else(|| de::Error::custom("give the 64 digits that sha256sum prints"))
}

fn template<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let source = String::deserialize(deserializer)?;
    Environment::new().template_from_str(&source).map_err(de::Error::custom)?;
    Ok(Some(source))
}

fn pointer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let pointer = String::deserialize(deserializer)?;
    let is_valid = pointer.is_empty() || pointer.starts_with('/');
    if is_valid {
        Ok(pointer)
    } else {
        Err(de::Error::custom(format!("a JSON pointer starts with a slash: \"/{pointer}\"")))
    }
}

impl SiteFile {
    pub fn load(path: &Path) -> Result<SiteFile, ConfigError> {
        SiteFile::parse(path, &read_text(path)?)
    }

    /// From the text of the file at `path`, beside which its scorer and samples are.
    pub fn parse(path: &Path, text: &str) -> Result<SiteFile, ConfigError> {
        let source = Source::new(path.display().to_string(), text);
        let mut site: SiteFile = source.parse()?;
        let samples = site.samples.iter_mut().map(|sample| &mut sample.page);
        for named in site.scorer.iter_mut().map(|scorer| &mut scorer.module).chain(samples) {
            *named = path.parent().unwrap_or(path).join(&*named);
        }
        Ok(SiteFile { source, ..site })
    }

    /// Checks that each pin and sample is for something that exists, and that no label is misspelled.
    pub(super) fn check(&self, lexicon: &Lexicon) -> Result<(), ConfigError> {
        /// A new label that is this few edits from another is taken for a slip.
        const SLIP: usize = 2;
        let is_label = |name: &str| lexicon.label_names().any(|label| label == name);
        let near = |name: &str| {
            let others = lexicon.label_names().chain(OFFER_PINS).filter(|other| *other != name);
            let distances = others.map(|other| (strsim::damerau_levenshtein(other, name), other));
            distances.min().filter(|&(edits, _)| edits <= SLIP).map(|(_, other)| other)
        };
        let hint = |name: &str| near(name).map(|other| format!("; did you mean `{other}`?")).unwrap_or_default();
        if let Some(name) = self.pins.keys().find(|name| !is_label(name) && !OFFER_PINS.contains(&name.as_str())) {
            let parts = OFFER_PINS.join(", ");
            let message = format!("[pins] has `{name}`, which is neither a label nor one of {parts}{}", hint(name));
            return Err(self.source.error_at(&["pins", name], message));
        }
        if let Some(name) = self.samples.iter().flat_map(|sample| sample.expect.keys()).find(|name| !is_label(name)) {
            let message = format!("a sample expects `{name}`, which is not a label{}", hint(name));
            return Err(self.source.error_at(&["sample"], message));
        }
        let is_slip = |name: &&str| !is_built_in_label(name) && near(name).is_some_and(is_built_in_label);
        self.lexicon.worded_labels().find(is_slip).map_or(Ok(()), |name| {
            let message = format!("there is no label `{name}`{} To define a new one, list its `controls`", hint(name));
            Err(self.source.error_at(&["lexicon", "labels", name], message))
        })
    }

    pub fn has_results_url(&self) -> bool {
        self.results_url.is_some()
    }

    /// The address of a query's results, if there is a template. One without a host is taken from `site`.
    pub fn results_url(&self, site: &Url, query: &Query) -> Result<Option<Url>, ConfigError> {
        let Some(source) = &self.results_url else { return Ok(None) };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_filter("date", |date: &str, format: &str| {
            let written = date.parse::<Date>().and_then(|date| jiff::fmt::strtime::format(format, date));
            written.map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()))
        });
        environment.set_formatter(|output, _, value| {
            if value.is_undefined() {
                return Err(ErrorKind::UndefinedError.into());
            }
            let encoded: String = url::form_urlencoded::byte_serialize(value.to_string().as_bytes()).collect();
            Ok(output.write_str(&encoded.replace('+', "%20"))?)
        });
        let written = |name: &String| match query.get(name) {
            Some(Value::Place(place)) if !place.is_area => {
                place.codes().first().map_or(&*place.asked, |code| code).into()
            }
            Some(Value::Place(place)) => place.asked.as_str().into(),
            Some(Value::Text(text)) => text.into(),
            Some(Value::Date(date)) => date.to_string().into(),
            Some(Value::Count(count)) => (*count).into(),
            Some(Value::Choice(label)) => {
                query.flow.params[name].choices.iter().find(|(_, own)| *own == label).map(|(key, _)| key).into()
            }
            Some(Value::Counts(counts)) => counts.clone().into(),
            None => minijinja::Value::from(""),
        };
        let values: BTreeMap<_, _> = query.flow.params.keys().map(|name| (name, written(name))).collect();
        let address = environment.render_str(source, values).map_err(|error| error.to_string());
        let url = address.and_then(|address| site.join(address.trim()).map_err(|error| error.to_string()));
        url.map(Some).map_err(|problem| ConfigError::Site(format!("`results_url` gives no address: {problem}")))
    }
}
