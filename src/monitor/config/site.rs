//! A site of the watch file: how to search it, and how much.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use secrecy::ExposeSecret;
use url::Url;

use super::values::Address;
use super::{Context, file, pick, require};
use crate::config::{BUILT_IN_FLOWS, Lexicons, Settings, SiteFile, Source, Visitor, parse_flow, read_flow};
use crate::domain::{Action, Flow};
use crate::engine::{gap_for, is_own_machine};
use crate::monitor::{Home, Refusal};

const PER_HOUR: u32 = 60;
const PER_DAY: u32 = 1000;
const LOOPBACK_CONCURRENCY: usize = 2;
const LARGEST_SCORER: u64 = 16 << 20;
const LONGEST_DEADLINE_SECONDS: u64 = 3600;

/// For the sites that have no words of their own.
static BUILT_IN: LazyLock<Arc<Lexicons>> = LazyLock::new(Lexicons::built_in);

pub struct Site {
    pub name: String,
    pub url: Url,
    pub settings: Settings,
    pub lexicons: Arc<Lexicons>,
    pub limits: Limits,
    pub notify: Option<Vec<String>>,
    /// What may be run on it, by the name or path given: the built-in searches, and its watches' flows.
    pub flows: BTreeMap<String, Arc<Flow>>,
    pub(in crate::monitor) texts: Texts,
}

/// Its files as they were loaded, so that workers get this version whatever is on disk by then.
pub struct Texts {
    pub lexicons: Vec<Source>,
    pub dags: Vec<Source>,
    pub scorer: Option<Vec<u8>>,
}

/// The flow of that DAG, by its SHA-256. If it has been edited since, the one of that name.
pub fn flow_among<'f>(flows: impl IntoIterator<Item = &'f Arc<Flow>>, name: &str, dag: &str) -> Option<Arc<Flow>> {
    flows.into_iter().filter(|flow| flow.name == name).max_by_key(|flow| flow.sha256 == dag).cloned()
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub concurrency: usize,
    pub gap: Duration,
    pub per_hour: Option<u32>,
    pub per_day: Option<u32>,
}

impl Site {
    /// One that no watch file has, named by its host and with every default.
    pub fn unlisted(url: &Url, base: &Settings) -> Result<Site, String> {
        let written = file::Site { url: Some(Address(url.clone())), ..file::Site::default() };
        let (folder, channels) = (std::path::Path::new("."), &BTreeMap::new());
        let mut context = Context { folder, base, timezone: jiff::tz::TimeZone::UTC, channels, reads: &mut |_| {} };
        Site::new(url.host_str().unwrap_or_default(), written, &BTreeSet::new(), &mut context)
    }

    /// A client chooses among the flows that are loaded, and so can name no file.
    pub fn flow(&self, name: &str) -> Result<Arc<Flow>, Refusal> {
        pick("flow", name, &self.flows)
    }

    pub(super) fn new(
        name: &str,
        written: file::Site,
        flows: &BTreeSet<&str>,
        context: &mut Context<'_>,
    ) -> Result<Site, String> {
        let said = |error: crate::config::ConfigError| error.to_string();
        let visitor = visitor(&written)?;
        let own = written.file.map(|path| SiteFile::load(&context.file(path))).transpose().map_err(said)?;
        own.iter().flat_map(|own| &own.scorer).for_each(|scorer| (context.reads)(&scorer.module));
        // The engine says what is wrong with one that is missing or too large.
        let scorer = own.iter().flat_map(|own| &own.scorer).find_map(|scorer| {
            let is_small = scorer.module.metadata().is_ok_and(|file| file.len() <= LARGEST_SCORER);
            is_small.then(|| std::fs::read(&scorer.module).ok())?
        });
        let overlays = written.lexicons.iter().map(|path| Source::read(&context.file(path)));
        let overlays: Vec<_> = overlays.collect::<Result<_, _>>().map_err(said)?;
        let is_plain = own.is_none() && overlays.is_empty();
        let own = own.unwrap_or_default();
        let lexicons =
            if is_plain { BUILT_IN.clone() } else { Lexicons::parse(overlays.clone(), &own).map_err(said)? };
        let url = written.url.map(|url| url.0).or(own.url.clone()).filter(|url| url.scheme().starts_with("http"));
        let url = url.ok_or("`url` is missing; give the web address of the page with the form")?;

        let (mut loaded, mut dags) = (BTreeMap::new(), Vec::new());
        for given in flows | &["flight-search", "hotel-search"].into() {
            let is_file = BUILT_IN_FLOWS.iter().all(|(own, _)| *own != given)
                && (given.contains(['/', '.']) || context.folder.join(given).exists());
            let source = if is_file { context.file(given).display().to_string() } else { given.into() };
            let dag = read_flow(&source).map_err(said)?;
            loaded.insert(given.into(), only_reading(parse_flow(&dag, &lexicons.base()).map_err(said)?)?);
            dags.push(dag);
        }
        let deadline = written.deadline.map_or(context.base.deadline, |deadline| deadline.0);
        require((1..=LONGEST_DEADLINE_SECONDS).contains(&deadline.as_secs()), "`deadline` is from 1s to 1h")?;
        let (is_real, gap) = (!is_own_machine(&url), written.gap.map(|gap| gap.0));
        let per_hour = written.per_hour.map(Into::into);
        Ok(Site {
            name: name.into(),
            limits: Limits {
                concurrency: written
                    .concurrency
                    .map_or(if is_real { 1 } else { LOOPBACK_CONCURRENCY }, |count| count.get().into()),
                gap: gap_for(&url, gap),
                per_hour: per_hour.or(is_real.then_some(PER_HOUR)),
                // Who names an hourly budget means to get it.
                per_day: written.per_day.map(Into::into).or((is_real && per_hour.is_none()).then_some(PER_DAY)),
            },
            url,
            settings: Settings {
                currency: written.currency.map(|code| code.0).or(own.currency),
                site: own,
                visitor,
                session: Some(Home(context.base.home.clone()).session(name)),
                load_media: written.load_media,
                shortcuts: written.shortcuts.unwrap_or(context.base.shortcuts),
                pay_up_to: None,
                deadline,
                gap,
                ..context.base.clone()
            },
            lexicons,
            notify: context.channels(written.notify)?,
            flows: loaded,
            texts: Texts { lexicons: overlays, dags, scorer },
        })
    }
}

fn visitor(written: &file::Site) -> Result<Visitor, String> {
    let locale = written.locale.as_ref().map(|tag| tag.trim().replace('_', "-"));
    let is_tag = |tag: &String| {
        let is_part =
            |part: &str| (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        tag.split('-').all(is_part) && tag.split('-').next().is_some_and(|language| language.len() <= 3)
    };
    require(locale.iter().all(is_tag), r#"`locale` is no language tag; write one such as "de-DE""#)?;
    require(
        written.user_agent.iter().all(|text| !text.contains(char::is_control)),
        "`user_agent` has a control character",
    )?;
    Ok(Visitor {
        proxy: written.proxy.as_ref().map(|proxy| proxy.0.expose_secret().parse()).transpose()?,
        locale,
        timezone: written.timezone.as_ref().and_then(|zone| zone.0.iana_name()).map(String::from),
        user_agent: written.user_agent.clone(),
        headed: written.headed,
    })
}

pub fn only_reading(flow: Arc<Flow>) -> Result<Arc<Flow>, String> {
    let (name, has) = (&flow.name, |action| flow.steps.iter().any(|step| step.action == action));
    require(
        has(Action::ReadOffers) && !has(Action::SelectOffer) && !has(Action::Pay),
        format!("the flow {name} cannot be watched; use one that reads offers and does not book"),
    )?;
    require(
        flow.params.values().all(|param| !param.secret),
        format!("the flow {name} has a secret parameter, which history would keep; sign in with `actiondex login`"),
    )?;
    Ok(flow)
}
