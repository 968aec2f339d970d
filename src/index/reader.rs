//! What every page is read with: the lexicons, the pins, and how each language writes dates and money.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use actiondex_snapshot::Lexicon;
use serde::Deserialize;

use crate::browser::{BrowserError, Tab};
use crate::config::{Languages, Lexicons};
use crate::domain::{City, Locale, LocaleData, money};
use crate::page::Call;

/// A locale, and the browser's description from which a trace can make it again.
pub type Described = (Arc<Locale>, Arc<serde_json::Value>);

pub struct Reader {
    pub(super) lexicons: Arc<Lexicons>,
    pub(super) pins: BTreeMap<String, String>,
    /// By the language that pages declare. They take the browser a while to describe, and never change.
    locales: Mutex<HashMap<(String, Languages), Described>>,
}

impl Reader {
    pub fn new(lexicons: Arc<Lexicons>, pins: BTreeMap<String, String>) -> Reader {
        Reader { lexicons, pins, locales: Mutex::default() }
    }

    pub(super) async fn locale(
        &self,
        tab: &Tab,
        language: &str,
        languages: &Languages,
    ) -> Result<Described, BrowserError> {
        let known = || self.locales.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (language.to_owned(), languages.clone());
        loop {
            if let Some(locale) = known().get(&key) {
                return Ok(locale.clone());
            }
            let (top, currencies, countries) = (tab.top().await?, money::currency_codes(), City::countries());
            match tab
                .call(&top, &[Call::DescribeLocale { language, currencies: &currencies, countries: &countries }])
                .await
            {
                Ok((description,)) => {
                    let locale = locale_of(Some(&description), &self.lexicons.of(languages));
                    known().insert(key.clone(), (locale, Arc::new(description)));
                }
                Err(BrowserError::Navigated) => tab.left(&top).await?,
                Err(error) => return Err(error),
            }
        }
    }
}

/// Without a description, it knows no month and no sign.
pub(super) fn locale_of(description: Option<&serde_json::Value>, lexicon: &Lexicon) -> Arc<Locale> {
    Arc::new(match description.and_then(|own| LocaleData::deserialize(own).ok()) {
        Some(data) => Locale::new(data, lexicon.currency_words()),
        None => Locale::new(LocaleData::default(), &BTreeMap::new()),
    })
}
