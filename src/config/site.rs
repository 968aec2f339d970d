//! A site file: what a user knows of one site that its pages do not say.

use std::collections::BTreeMap;
use std::path::Path;

use actiondex_snapshot::{Layer, Lexicon};
use jiff::civil::Date;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::ConfigError;
use super::files::{parse_toml, read_text};
use crate::domain::money::Currency;
use crate::domain::{Basis, Query, Value};

/// The pins that are for parts of an offer, and not for labels.
const OFFER_PINS: [&str; 3] = ["offer", "offer_price", "offer_name"];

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
    /// CSS selectors, by label or by part of an offer.
    pub pins: BTreeMap<String, String>,
    pub feed: Option<Feed>,
    /// Words laid over the built-in lexicons.
    pub lexicon: Layer,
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
        parse_toml(&path.display().to_string(), &read_text(path)?)
    }

    /// Checks that each pin is for something that exists.
    pub fn check(&self, lexicon: &Lexicon) -> Result<(), ConfigError> {
        let is_known = |name: &str| OFFER_PINS.contains(&name) || lexicon.label_names().any(|label| label == name);
        match self.pins.keys().find(|name| !is_known(name)) {
            Some(name) => Err(ConfigError::Site(format!(
                "[pins] has `{name}`, which is neither a label nor one of {}",
                OFFER_PINS.join(", ")
            ))),
            None => Ok(()),
        }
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
