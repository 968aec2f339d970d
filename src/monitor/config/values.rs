//! The kinds of value in a watch file. Each is checked as it is read, so that an error has its line.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo};
use rust_decimal::Decimal;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

use crate::domain::money::Currency;

const LONGEST_NAME: usize = 80;
const LONGEST_LENGTH: Duration = Duration::from_secs(100 * 366 * 86400);

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into())
}

/// Of a site, a watch or a channel. It goes into addresses and the names of files.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Name, String> {
        let name = text.trim();
        let is_plain = !name.starts_with('.') && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'));
        if is_plain && (1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Ok(Name(name.into()));
        }
        Err(format!("a name has 1 to {LONGEST_NAME} characters, no slash, and no dot at its start"))
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct Length(pub Duration);

impl TryFrom<Value> for Length {
    type Error = String;

    fn try_from(value: Value) -> Result<Length, String> {
        let signed =
            text_of(&value).parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let length = signed.ok().and_then(|signed| signed.try_into().ok()).filter(|&length| length <= LONGEST_LENGTH);
        length
            .map(Length)
            .ok_or_else(|| format!(r#"{value} is no length of time; write one such as "30s", "15m", "2h" or "7d""#))
    }
}

/// As a watch file has it, such as `90s`.
pub fn length_of_time(text: &str) -> Result<Duration, String> {
    Length::try_from(Value::from(text)).map(|length| length.0)
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Amount(pub Decimal);

impl TryFrom<Value> for Amount {
    type Error = String;

    fn try_from(value: Value) -> Result<Amount, String> {
        // 1.200 is a thousand and more in half the world.
        let is_clear =
            |amount: &Decimal| *amount >= Decimal::ZERO && *amount < Decimal::from(i64::MAX) && amount.scale() != 3;
        let amount = text_of(&value).parse().ok().filter(is_clear);
        amount.map(Amount).ok_or_else(|| format!("{value} is no amount; write a plain number such as 1250 or 1250.50"))
    }
}

/// How far a price must fall.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Fall {
    Percent(Decimal),
    Amount(Decimal),
}

impl TryFrom<Value> for Fall {
    type Error = String;

    fn try_from(value: Value) -> Result<Fall, String> {
        let Some(digits) = text_of(&value).strip_suffix('%').map(|digits| digits.trim().replace(',', ".")) else {
            return Amount::try_from(value).map(|amount| Fall::Amount(amount.0));
        };
        let percent = digits.parse().ok().filter(|percent| (Decimal::ZERO..Decimal::ONE_HUNDRED).contains(percent));
        percent.map(Fall::Percent).ok_or_else(|| format!(r#"{value} is no share of a price; write one such as "5%""#))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Code(pub Currency);

impl TryFrom<String> for Code {
    type Error = String;

    fn try_from(code: String) -> Result<Code, String> {
        let known = Currency::from_code(&code.trim().to_ascii_uppercase());
        known.map(Code).ok_or_else(|| format!("{code:?} is not an ISO 4217 code; use one such as USD"))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Zone, String> {
        let zone = TimeZone::get(name.trim());
        zone.map(Zone).map_err(|_| format!("{name:?} is not a known time zone; use one such as Europe/Berlin"))
    }
}

/// Written out, or as `{ env = "NAME" }`. No message repeats it.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Secret(pub SecretString);

impl TryFrom<Value> for Secret {
    type Error = String;

    fn try_from(value: Value) -> Result<Secret, String> {
        let text = match (value.as_str(), value["env"].as_str()) {
            (Some(text), _) => text.to_owned(),
            (_, Some(name)) => {
                std::env::var(name).map_err(|_| format!("the environment variable {name} is not set"))?
            }
            _ => return Err(r#"write text in quotes, or { env = "NAME" }"#.into()),
        };
        if text.trim().is_empty() {
            Err("this is empty; fill it in, or leave it out".into())
        } else {
            Ok(Secret(text.trim().into()))
        }
    }
}

/// A web address, which may hold a secret.
#[derive(Deserialize)]
#[serde(try_from = "Secret")]
pub struct Address(pub Url);

impl TryFrom<Secret> for Address {
    type Error = &'static str;

    fn try_from(Secret(text): Secret) -> Result<Address, Self::Error> {
        let url = Url::parse(text.expose_secret()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Address).ok_or("this is no web address; write one that starts with https://")
    }
}

/// A list of texts, for which one alone may stand.
pub fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Texts::deserialize(deserializer).map(Texts::into_list)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "write text in quotes, or a list of such")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Texts {
    pub fn into_list(self) -> Vec<String> {
        let list = match self {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        };
        list.iter().map(|text| text.trim().into()).collect()
    }
}
