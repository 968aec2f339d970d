//! Where Jev is, if it is wanted. The variables that TypeSafe's SDK reads mean the same here.

use secrecy::SecretString;
use url::Url;

use super::{ConfigError, is_own_machine};

const BASE_URL: &str = "https://api.typesafe.ai";
const MODEL: &str = "jev-latest";
const LEAST_CONFIDENCE: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct JevSettings {
    /// The whole address of `/v1/systemone`.
    pub endpoint: Url,
    pub key: Option<SecretString>,
    pub model: String,
    /// An answer that is less sure counts as none.
    pub least_confidence: f64,
}

impl JevSettings {
    /// A key alone, which other programs may have been given, turns nothing on.
    pub(super) fn from_variables(get: impl Fn(&str) -> Option<String>) -> Result<Option<JevSettings>, ConfigError> {
        let get = |name| get(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let bad = |name, problem| ConfigError::Environment { name, problem };
        match get("ACTIONDEX_JEV").unwrap_or_default().to_lowercase().as_str() {
            "" | "off" | "0" | "false" | "no" => return Ok(None),
            "on" | "1" | "true" | "yes" => {}
            _ => return Err(bad("ACTIONDEX_JEV", "must be on or off")),
        }
        let base = get("TYPESAFE_BASE_URL").unwrap_or(BASE_URL.into());
        let endpoint = Url::parse(&format!("{}/v1/systemone", base.trim_end_matches('/'))).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or(bad("TYPESAFE_BASE_URL", "must begin with https:// or http://"))?;
        let key = get("TYPESAFE_API_KEY");
        if key.is_none() && !is_own_machine(&endpoint) {
            return Err(bad("TYPESAFE_API_KEY", "is not set, and ACTIONDEX_JEV is on; set it, or turn that off"));
        } else if key.iter().any(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(bad("TYPESAFE_API_KEY", "must be printable ASCII with no spaces"));
        }
        let least = get("ACTIONDEX_JEV_CONFIDENCE").map_or(Some(LEAST_CONFIDENCE), |text| text.parse().ok());
        Ok(Some(JevSettings {
            endpoint,
            key: key.map(Into::into),
            model: get("TYPESAFE_DEFAULT_MODEL").unwrap_or(MODEL.into()),
            least_confidence: least
                .filter(|least| (0.0..=1.0).contains(least))
                .ok_or(bad("ACTIONDEX_JEV_CONFIDENCE", "must be from 0 to 1, such as 0.7"))?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<Option<JevSettings>, String> {
        let get = |name: &str| variables.split(';').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        JevSettings::from_variables(|name| get(name).map(String::from)).map_err(|error| error.to_string())
    }

    #[test]
    fn it_is_off_unless_turned_on_and_a_mistake_is_named() {
        assert!(read("TYPESAFE_API_KEY=k").unwrap().is_none());
        let usual = read("ACTIONDEX_JEV= On;TYPESAFE_API_KEY=k\n").unwrap().unwrap();
        assert_eq!((usual.endpoint.as_str(), &*usual.model), ("https://api.typesafe.ai/v1/systemone", MODEL));
        for (variables, cause) in [
            ("ACTIONDEX_JEV=maybe", "on or off"),
            ("ACTIONDEX_JEV=on", "TYPESAFE_API_KEY is not set"),
            ("ACTIONDEX_JEV=on;TYPESAFE_API_KEY=Bearer k", "no spaces"),
            ("ACTIONDEX_JEV=on;TYPESAFE_BASE_URL=localhost:8000", "must begin with"),
            ("ACTIONDEX_JEV=on;TYPESAFE_API_KEY=k;ACTIONDEX_JEV_CONFIDENCE=70", "from 0 to 1"),
        ] {
            assert!(read(variables).unwrap_err().contains(cause), "{variables}");
        }
    }
}
