//! Where an agent may go and what it may do there, and the engine and the budget that go with each address.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use url::Url;

use super::{Kind, Problem};
use crate::config::{HostPattern, Hosts, Settings, is_own_machine};
use crate::domain::{Params, Query};
use crate::engine::{Browsers, Engine, Recycling};
use crate::monitor::{Config, Guest, Refusal, Site};

const BETWEEN_TENDINGS: Duration = Duration::from_secs(5);

pub struct Allowed {
    /// Besides those of the watch file's sites.
    pub hosts: Hosts,
    pub kinds: Vec<Kind>,
}

pub struct Sites {
    pub guest: Arc<Guest>,
    base: Settings,
    allowed: Allowed,
    browsers: Arc<Browsers>,
    engines: Mutex<Engines>,
}

#[derive(Default)]
struct Engines {
    /// The watch file that they were made from.
    config: Option<Arc<Config>>,
    /// By the site's name, and whether it is searched signed in.
    made: HashMap<(String, bool), Arc<Engine>>,
}

/// An address that may be visited.
pub struct Place {
    pub url: Url,
    pub engine: Arc<Engine>,
    site: Arc<Site>,
    guest: Arc<Guest>,
}

impl Place {
    pub fn admit(&self) -> Result<(), Refusal> {
        self.guest.admit(&self.site.name, self.site.limits)
    }

    pub fn count_retry(&self) {
        self.guest.count(&self.site.name, self.site.limits).ok();
    }

    /// An agent chooses among the flows that are loaded, which neither book nor take a secret.
    pub fn query(&self, flow: &str, params: &Params) -> Result<Query, Problem> {
        Ok(Query::new(self.site.flow(flow.trim())?, params, Timestamp::now())?)
    }
}

impl Sites {
    pub fn new(guest: Guest, base: Settings, allowed: Allowed) -> Sites {
        Sites { guest: guest.into(), base, allowed, browsers: Arc::default(), engines: Mutex::default() }
    }

    fn engines(&self) -> MutexGuard<'_, Engines> {
        self.engines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn permit(&self, kind: Kind) -> Result<(), Problem> {
        let refusal =
            || format!("nothing was done: {} is not in this server's --allow-actions", crate::trace::name(kind));
        if self.allowed.kinds.contains(&kind) { Ok(()) } else { Err(Problem(refusal())) }
    }

    fn hosts(&self, config: Option<&Config>) -> Hosts {
        let mut hosts = self.allowed.hosts.clone();
        hosts
            .listed
            .extend(config.iter().flat_map(|own| own.sites.values()).map(|site| HostPattern::of_site(&site.url)));
        hosts
    }

    pub fn describe(&self) -> Result<Value, Problem> {
        let config = self.guest.config()?;
        let sites = config.iter().flat_map(|own| own.sites.values()).map(|site| {
            let url = crate::trace::without_queries(site.url.as_str());
            json!({"name": site.name, "url": url, "flows": Vec::from_iter(site.flows.keys())})
        });
        let Hosts { listed, loopback } = self.hosts(config.as_deref());
        let hosts = listed.iter().map(ToString::to_string).chain(loopback.then(|| "loopback".into()));
        Ok(json!({"sites": Vec::from_iter(sites), "hosts": Vec::from_iter(hosts), "actions": self.allowed.kinds}))
    }

    /// A site of the watch file, searched as its watches are.
    pub fn named(&self, name: &str) -> Result<Place, Problem> {
        let config = self.guest.required_config()?;
        let site = config.site(name)?;
        self.place(Some(config), site.url.clone(), site, true)
    }

    /// An address of the agent's own. On a configured site it has that site's words, proxy and budget, but no session.
    pub fn at(&self, address: &str) -> Result<Place, Problem> {
        let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(Problem("`url` must be a web address that begins with https:// or http://".into()))?;
        let (config, host) = (self.guest.config()?, url.host_str().unwrap_or_default());
        if !self.hosts(config.as_deref()).allows(&url) {
            let fix = "only whoever starts this server can allow it, with --allow-host";
            return Err(Problem(format!("the host {host} is not allowed; {fix}")));
        }
        let sites = config.iter().flat_map(|own| own.sites.values());
        let own = sites.filter(|site| HostPattern::of_site(&site.url).matches(&url));
        let site = match own.min_by_key(|site| (site.url != url, site.url.origin() != url.origin())) {
            Some(site) => site.clone(),
            None => Site::unlisted(&url, &self.base).map_err(Problem)?.into(),
        };
        self.place(config, url, site, false)
    }

    fn place(
        &self,
        config: Option<Arc<Config>>,
        url: Url,
        site: Arc<Site>,
        is_signed_in: bool,
    ) -> Result<Place, Problem> {
        let mut engines = self.engines();
        if engines.config.as_ref().map(Arc::as_ptr) != config.as_ref().map(Arc::as_ptr) {
            *engines = Engines { config, made: HashMap::new() };
        }
        let mut hosts = self.hosts(engines.config.as_deref());
        // A site on the web may not send the browser to this machine's own services.
        hosts.loopback &= is_own_machine(&url);
        let session = site.settings.session.clone().filter(|_| is_signed_in);
        let key = (site.name.clone(), is_signed_in);
        if !engines.made.contains_key(&key) {
            let settings = Settings { hosts: Some(hosts), session, ..site.settings.clone() };
            engines
                .made
                .insert(key.clone(), Engine::sharing(self.browsers.clone(), settings, site.lexicons.clone())?.into());
        }
        Ok(Place { url, engine: engines.made[&key].clone(), site, guest: self.guest.clone() })
    }

    /// Never ends.
    pub async fn tend(&self) {
        loop {
            tokio::time::sleep(BETWEEN_TENDINGS).await;
            self.browsers.tend(Recycling::default()).await;
        }
    }

    pub async fn close(&self) {
        let engines = std::mem::take(&mut self.engines().made);
        for engine in engines.values() {
            engine.flush_traces().await;
        }
        self.browsers.close().await;
    }
}
