//! The watch file as it is written. `docs/watches.md` says what each key means.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::num::{NonZeroU8, NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use serde::Deserialize;

use super::values::{Address, Amount, Code, Fall, Length, Name, Secret, Texts, Zone, one_or_many};
use crate::domain::Basis;
use crate::monitor::search::Wanted;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub listen: Option<Listen>,
    pub concurrency: Option<NonZeroU16>,
    pub queue: Option<NonZeroU16>,
    pub keep: Option<Length>,
    pub timezone: Option<Zone>,
    pub heartbeat: Option<Heartbeat>,
    #[serde(default)]
    pub browser: Browser,
    #[serde(default)]
    pub site: BTreeMap<Name, Site>,
    #[serde(default)]
    pub notify: BTreeMap<Name, Channel>,
    #[serde(default)]
    pub watch: Vec<Watch>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Listen, String> {
        let address = text.trim().replace("localhost:", "127.0.0.1:").parse();
        address
            .map(Listen)
            .map_err(|_| format!(r#"{text:?} is no address and port; write one such as "127.0.0.1:7878""#))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    pub url: Address,
    pub every: Length,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Browser {
    pub max_age: Option<Length>,
    pub max_memory_mb: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub url: Option<Address>,
    pub file: Option<PathBuf>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub lexicons: Vec<String>,
    pub currency: Option<Code>,
    pub concurrency: Option<NonZeroU8>,
    pub per_hour: Option<NonZeroU32>,
    pub per_day: Option<NonZeroU32>,
    pub gap: Option<Length>,
    pub deadline: Option<Length>,
    pub proxy: Option<Secret>,
    pub locale: Option<String>,
    pub timezone: Option<Zone>,
    pub user_agent: Option<String>,
    #[serde(default)]
    pub headed: bool,
    #[serde(default)]
    pub load_media: bool,
    pub shortcuts: Option<bool>,
    pub notify: Option<Texts>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub webhook: Option<Address>,
    pub secret: Option<Secret>,
    pub slack: Option<Address>,
    pub ntfy: Option<Address>,
    pub token: Option<Secret>,
    pub email: Option<Texts>,
    pub from: Option<String>,
    pub smtp: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub name: Name,
    pub site: Name,
    pub flow: String,
    pub every: Option<Length>,
    pub cron: Option<String>,
    pub jitter: Option<Length>,
    #[serde(default)]
    pub params: toml::Table,
    #[serde(default)]
    pub filter: Wanted,
    #[serde(default)]
    pub alert: Alert,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alert {
    pub below: Option<Amount>,
    pub currency: Option<Code>,
    pub basis: Option<Basis>,
    pub further_drop: Option<Fall>,
    pub rearm_above: Option<Amount>,
    pub drop: Option<Fall>,
    #[serde(default)]
    pub new_low: bool,
    pub stale_after: Option<Length>,
    pub digest: Option<Length>,
    pub notify: Option<Texts>,
}
