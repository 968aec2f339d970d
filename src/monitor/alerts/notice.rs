//! What an alert says. As JSON it is the webhook's body.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::prices::Why;
use crate::monitor::check::Quote;
use crate::monitor::home::new_id;
use crate::monitor::search::in_words;
use crate::monitor::{Moment, Price};

/// In one alert. More begin another.
const MOST_MATCHES: usize = 100;
/// In its text, which must fit a push message.
const MOST_LINES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Price,
    /// No price of a search can be compared with its watch's alert.
    Mismatch,
    Stale,
    Blocked,
    /// A site's breaker is open.
    Down,
    Changed,
    Storage,
    /// Searches wait, and no worker takes them.
    Fleet,
    /// A bad edit. It is shown, and sent to no channel.
    Config,
    Recovered,
    Test,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// The same on every channel and at every try.
    pub id: String,
    pub kind: Kind,
    pub at: Moment,
    #[serde(flatten)]
    pub facts: Map<String, Value>,
    pub title: String,
    pub text: String,
}

/// One search's reason for a price alert.
#[derive(Serialize, Deserialize)]
pub struct Match {
    #[serde(flatten)]
    pub price: Price,
    pub previous: Option<Decimal>,
    pub reason: Why,
    pub params: Value,
    pub seen_at: Moment,
    pub url: Option<String>,
    pub check: String,
    pub offer: Quote,
}

impl Notice {
    /// `facts` is an object.
    pub fn new(kind: Kind, facts: Value, title: String, text: String) -> Notice {
        let facts = if let Value::Object(facts) = facts { facts } else { Map::new() };
        Notice { id: new_id(), kind, at: Moment::now(), facts, title, text }
    }

    pub fn test() -> Notice {
        Notice::new(Kind::Test, json!({}), "A test from actiondex".into(), "Alerts will arrive like this one.".into())
    }

    /// The cheapest match gives the facts, and all are listed.
    pub(super) fn of_prices(watch: &str, site: &str, mut matches: Vec<Match>) -> Notice {
        matches.sort_by_key(|each| each.price.amount);
        let mut lines: Vec<_> = matches.iter().take(MOST_LINES).map(Match::in_words).collect();
        lines.extend((matches.len() > MOST_LINES).then(|| format!("and {} more", matches.len() - MOST_LINES)));
        lines.extend(matches[0].url.clone());
        let title = match &matches[..] {
            [only] => format!("{watch}: {}", only.price),
            all => format!("{watch}: {} prices from {}", all.len(), all[0].price),
        };
        let mut facts = json!(matches[0]);
        (facts["watch"], facts["site"], facts["matches"]) = (watch.into(), site.into(), json!(matches));
        Notice::new(Kind::Price, facts, title, lines.join("\n"))
    }

    /// Unless it has room for no more.
    pub(super) fn matches(&self) -> Option<Vec<Match>> {
        Vec::deserialize(self.facts.get("matches")?).ok().filter(|matches| matches.len() < MOST_MATCHES)
    }
}

impl Match {
    fn in_words(&self) -> String {
        let why = match self.reason {
            Why::Below => "below your limit",
            Why::Drop => "a drop",
            Why::NewLow => "a new low",
        };
        let before = self.previous.map(|previous| format!(", was {previous}")).unwrap_or_default();
        format!("{} ({why}{before}): {}, seen {}", self.price, in_words(&self.params), self.seen_at.to_the_minute())
    }
}
