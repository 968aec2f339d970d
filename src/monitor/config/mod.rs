//! The watch file, with every file that it names, loaded and checked as a whole.

mod cadence;
mod channel;
mod days;
pub mod edit;
mod file;
mod matrix;
mod plan;
mod site;
mod values;
mod watch;

use std::collections::{BTreeMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use url::Url;

pub use channel::Channel;
pub use matrix::Expansion;
pub use plan::Plan;
pub use site::{Limits, Site, flow_among, only_reading};
pub use values::{Fall, length_of_time, one_or_many};
pub use watch::{Rule, Watch};

use super::{MonitorError, Refusal};
use crate::config::{Settings, parse_toml, read_text};
use crate::domain::Flow;
use crate::engine::Recycling;

/// What `actiondex init` writes.
pub const TEMPLATE: &str = include_str!("template.toml");

const LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 7878);
const QUEUE: usize = 32;
const KEEP: Duration = Duration::from_secs(400 * 86400);
const SHORTEST_KEEP: Duration = Duration::from_secs(86400);
const MOST_SITES: usize = 200;
const MOST_CHANNELS: usize = 100;
const MOST_WATCHES: usize = 10_000;

pub struct Config {
    pub path: PathBuf,
    pub listen: SocketAddr,
    /// How many searches run at once, over all sites. What suits by default depends on where they run.
    pub concurrency: Option<usize>,
    /// How many requests of the API may wait.
    pub queue: usize,
    pub keep: Duration,
    pub timezone: TimeZone,
    pub recycling: Recycling,
    pub heartbeat: Option<(Url, Duration)>,
    pub sites: BTreeMap<String, Arc<Site>>,
    pub channels: BTreeMap<String, Arc<Channel>>,
    pub watches: Vec<Arc<Watch>>,
}

/// What the parts of a file need while they are loaded.
struct Context<'c> {
    folder: &'c Path,
    base: &'c Settings,
    timezone: TimeZone,
    channels: &'c BTreeMap<String, Arc<Channel>>,
    /// Told of each file before it is read.
    reads: &'c mut dyn FnMut(&Path),
}

impl Context<'_> {
    fn file(&mut self, given: impl AsRef<Path>) -> PathBuf {
        let path = self.folder.join(given);
        (self.reads)(&path);
        path
    }

    fn channels(&self, given: Option<values::Texts>) -> Result<Option<Vec<String>>, String> {
        let Some(mut names) = given.map(values::Texts::into_list) else { return Ok(None) };
        names.sort();
        names.dedup();
        match names.iter().find(|name| !self.channels.contains_key(*name)) {
            Some(name) => Err(format!("`notify` names {name:?}; add [notify.{name}], or correct it")),
            None => Ok(Some(names)),
        }
    }
}

fn require(holds: bool, problem: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

fn pick<T: Clone>(what: &str, name: &str, all: &BTreeMap<String, T>) -> Result<T, Refusal> {
    let known = || all.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    all.get(name)
        .cloned()
        .ok_or_else(|| Refusal::Invalid(format!("there is no {what} {name:?}; use one of {}", known())))
}

impl Config {
    /// `base` has what the environment says.
    pub fn load(path: &Path, base: &Settings) -> Result<Config, MonitorError> {
        Config::parse(path, &read_text(path)?, base, &mut |_| {})
    }

    pub(super) fn parse(
        path: &Path,
        text: &str,
        base: &Settings,
        reads: &mut dyn FnMut(&Path),
    ) -> Result<Config, MonitorError> {
        let file = parse_toml(&path.display().to_string(), text)?;
        Config::checked(path, file, base, reads).map_err(|problem| MonitorError::Invalid { file: path.into(), problem })
    }

    fn checked(path: &Path, file: file::File, base: &Settings, reads: &mut dyn FnMut(&Path)) -> Result<Config, String> {
        require(!file.site.is_empty(), "there is no site; add [site.NAME] with its `url`")?;
        require(file.site.len() <= MOST_SITES, format!("there are more than {MOST_SITES} sites"))?;
        require(file.notify.len() <= MOST_CHANNELS, format!("there are more than {MOST_CHANNELS} channels"))?;
        require(file.watch.len() <= MOST_WATCHES, format!("there are more than {MOST_WATCHES} watches"))?;
        let keep = file.keep.map_or(KEEP, |keep| keep.0);
        require(keep >= SHORTEST_KEEP, r#"`keep` is less than a day; write one such as "400d""#)?;
        let heartbeat = file.heartbeat.map(|own| (own.url.0, own.every.0));
        require(
            heartbeat.as_ref().is_none_or(|(_, every)| every.as_secs() > 0),
            "a heartbeat's `every` is at least 1s",
        )?;

        let mut channels = BTreeMap::new();
        for (name, written) in file.notify {
            let channel = Channel::new(written).map_err(|problem| format!("[notify.{}]: {problem}", name.0))?;
            channels.insert(name.0, Arc::new(channel));
        }
        let timezone = file.timezone.map_or_else(TimeZone::system, |zone| zone.0);
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let mut context = Context { folder, base, timezone: timezone.clone(), channels: &channels, reads };

        let mut sites = BTreeMap::new();
        for (name, written) in file.site {
            let flows = file.watch.iter().filter(|watch| watch.site == name).map(|watch| watch.flow.trim()).collect();
            let site = Site::new(&name.0, written, &flows, &mut context);
            sites.insert(name.0.clone(), Arc::new(site.map_err(|problem| format!("[site.{}]: {problem}", name.0))?));
        }
        let (mut watches, mut names) = (Vec::new(), HashSet::new());
        for written in file.watch {
            let name = written.name.0.clone();
            require(names.insert(name.clone()), format!("two watches are named {name:?}; rename one"))?;
            let watch = Watch::new(written, &sites, &context);
            watches.push(Arc::new(watch.map_err(|problem| format!("watch {name:?}: {problem}"))?));
        }
        let usual = Recycling::default();
        Ok(Config {
            path: path.into(),
            listen: file.listen.map_or(LISTEN, |listen| listen.0),
            concurrency: file.concurrency.map(|count| count.get().into()),
            queue: file.queue.map_or(QUEUE, |count| count.get().into()),
            keep,
            timezone,
            recycling: Recycling {
                age: file.browser.max_age.map_or(usual.age, |age| age.0),
                memory: file.browser.max_memory_mb.map_or(usual.memory, |size| u64::from(size.get()) << 20),
            },
            heartbeat,
            sites,
            channels,
            watches,
        })
    }

    pub fn site(&self, name: &str) -> Result<Arc<Site>, Refusal> {
        pick("site", name, &self.sites)
    }

    pub(super) fn flow(&self, site: &str, flow: &str) -> Result<Arc<Flow>, Refusal> {
        self.site(site)?.flow(flow)
    }

    /// Who is told of a site's troubles: its own channels, or else those of its watches, each once.
    pub(super) fn audience_of(&self, site: &Site) -> Vec<String> {
        let watches = || self.watches.iter().filter(|watch| watch.site.name == site.name);
        let is_told = |channel: &&String| match &site.notify {
            Some(own) => own.contains(channel),
            None => watches().next().is_none() || watches().any(|watch| watch.notify.contains(channel)),
        };
        self.channels.keys().filter(is_told).cloned().collect()
    }
}

#[cfg(test)]
impl Config {
    /// A file with the site `a`, the channel `team`, and a flight watch `w` that has these further lines.
    pub(super) fn with_watch(lines: &str) -> Result<Config, MonitorError> {
        let text = format!(
            "timezone = 'UTC'\n[site.a]\nurl = 'https://a.example/'\n[notify.team]\nwebhook = 'https://hooks.example/'\n\
             [[watch]]\nname = 'w'\nsite = 'a'\nflow = 'flight-search'\n{lines}"
        );
        Config::parse(Path::new("w.toml"), &text, &Settings::new("home".into()), &mut |_| {})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::Moment;

    #[test]
    fn the_template_loads_as_it_is_and_with_every_option_switched_on() {
        let all: Vec<_> = TEMPLATE
            .lines()
            .map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line))
            .collect();
        for text in [TEMPLATE.to_owned(), all.join("\n")] {
            let config = Config::parse(Path::new("a.toml"), &text, &Settings::new("home".into()), &mut |_| {}).unwrap();
            assert_eq!(config.expand(Moment::now()).unwrap().searches[0].len(), 16);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        const TRIP: &str = "params = { from = 'SFO', to = 'JFK', depart = '+7d' }";
        for (lines, cause) in [
            ("every = 30", "w.toml, line 10: 30 is no length of time"),
            ("every = '1 month'", "no length of time"),
            ("", "`every` or `cron`"),
            ("cron = '61 * * * *'", "`cron`"),
            ("cron = '0 0 30 2 *'", "never comes"),
            ("every = '1h'\nevry = 1", "unknown field `evry`"),
            ("every = '1h'\nalert = { below = 300 }", "need a `currency`"),
            ("every = '1h'\nalert = { below = '1.200', currency = 'EUR' }", "is no amount"),
            ("every = '1h'\nalert = { below = 300, currency = 'USD', rearm_above = 290 }", "less than `below`"),
            ("every = '1h'\nalert = { drop = 0.1 }", "need a `currency`"),
            ("every = '1h'\nalert = { new_low = true, notify = 'taem' }", "add [notify.taem]"),
            ("every = '1h'\n[notify.b]\nslack = 'hooks.example/secret'", "no web address"),
            ("every = '1h'\n[site.b]\nurl = 'https://b.example'\nproxy = 'ftp://me:secret@x'", "write a proxy as"),
            ("every = '1h'\n[site.'../b']\nurl = 'https://b.example'", "no slash"),
        ] {
            let lines = if lines.contains("\n[") { format!("{TRIP}\n{lines}") } else { format!("{lines}\n{TRIP}") };
            let said = Config::with_watch(&lines).err().unwrap().to_string();
            assert!(said.contains(cause) && !said.contains("secret"), "{said}");
        }
    }
}
