//! All that a worker must know of a site: its settings, and the text of each of its files. It names no file of the
//! worker's, and has nothing that would allow a payment.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::{Lexicons, Proxy, Settings, SiteFile, Source, Visitor, parse_flow};
use crate::domain::money::Currency;
use crate::domain::{Flow, Reason, Stop};
use crate::engine::{Browsers, Engine};
use crate::monitor::config::{Site, only_reading};

/// A file's name, for messages, and its text.
type Text = (String, Arc<str>);

#[derive(Serialize, Deserialize)]
pub struct Brief {
    pub name: String,
    url: Url,
    file: Text,
    lexicons: Vec<Text>,
    dags: Vec<Text>,
    /// In base64.
    scorer: Option<String>,
    currency: Option<String>,
    deadline: Duration,
    gap: Option<Duration>,
    load_media: bool,
    shortcuts: bool,
    proxy: Option<String>,
    proxy_login: Option<(String, String)>,
    locale: Option<String>,
    timezone: Option<String>,
    user_agent: Option<String>,
    headed: bool,
}

/// A site as a worker searches it.
pub struct Briefed {
    pub url: Url,
    pub engine: Engine,
    pub flows: Vec<Arc<Flow>>,
}

fn text(source: &Source) -> Text {
    (source.name.clone(), source.text.clone())
}

impl Brief {
    pub fn of(site: &Site) -> Brief {
        let (settings, Visitor { proxy, locale, timezone, user_agent, headed }) =
            (&site.settings, site.settings.visitor.clone());
        let (proxy, login) = proxy.map(|proxy| (proxy.server, proxy.login)).unzip();
        Brief {
            name: site.name.clone(),
            url: site.url.clone(),
            file: text(&settings.site.source),
            lexicons: site.texts.lexicons.iter().map(text).collect(),
            dags: site.texts.dags.iter().map(text).collect(),
            scorer: site.texts.scorer.as_ref().map(|module| BASE64_STANDARD.encode(module)),
            currency: settings.currency.map(|currency| currency.code().into()),
            deadline: settings.deadline,
            gap: settings.gap,
            load_media: settings.load_media,
            shortcuts: settings.shortcuts,
            proxy,
            proxy_login: login.flatten().map(|(user, password)| (user, password.expose_secret().into())),
            locale,
            timezone,
            user_agent,
            headed,
        }
    }

    /// `base` has what the worker's own environment says. The site's cookies will be at `session`.
    pub async fn follow(&self, base: &Settings, session: PathBuf, browsers: Arc<Browsers>) -> Result<Briefed, Stop> {
        fn bad(error: impl ToString) -> Stop {
            Stop::new(Reason::BadInput, error.to_string())
        }
        if !matches!(self.url.scheme(), "http" | "https") {
            return Err(bad("a worker searches only web addresses"));
        }
        let source = |(name, text): &Text| Source::new(name, text);
        let mut site = SiteFile::parse(Path::new(&self.file.0), &self.file.1).map_err(bad)?;
        let lexicons = Lexicons::parse(self.lexicons.iter().map(source), &site).map_err(bad)?;
        let flow = |dag| only_reading(parse_flow(&source(dag), &lexicons.base()).map_err(bad)?).map_err(bad);
        let flows = self.dags.iter().map(flow).collect::<Result<_, _>>()?;

        // A module is read once, as the engine is checked.
        let mut _folder = None;
        if let Some(scorer) = &mut site.scorer {
            let unwritable = |error| Stop::new(Reason::Storage, format!("cannot keep the scorer module: {error}"));
            let folder = _folder.insert(tempfile::tempdir().map_err(unwritable)?);
            scorer.module = folder.path().join(scorer.module.file_name().unwrap_or_default());
            let module = BASE64_STANDARD.decode(self.scorer.as_deref().unwrap_or_default()).map_err(bad)?;
            std::fs::write(&scorer.module, module).map_err(unwritable)?;
        }
        let login = self.proxy_login.clone().map(|(user, password)| (user, password.into()));
        let settings = Settings {
            site,
            visitor: Visitor {
                proxy: self.proxy.clone().map(|server| Proxy { server, login }),
                locale: self.locale.clone(),
                timezone: self.timezone.clone(),
                user_agent: self.user_agent.clone(),
                headed: self.headed,
            },
            session: Some(session),
            currency: self.currency.as_deref().and_then(Currency::from_code),
            deadline: self.deadline,
            gap: self.gap,
            load_media: self.load_media,
            shortcuts: self.shortcuts,
            pay_up_to: None,
            ..base.clone()
        };
        let engine = Engine::sharing(browsers, settings, lexicons)?;
        engine.check_site().await?;
        Ok(Briefed { url: self.url.clone(), engine, flows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::read_flow;
    use crate::monitor::Config;

    #[tokio::test]
    async fn a_worker_refuses_to_book_or_to_open_its_own_files_whatever_it_is_sent() {
        let config = Config::with_watch("every = '1h'\nparams = { from = 'SFO', to = 'JFK', depart = '+1d' }").unwrap();
        let plain = || Brief::of(&config.sites["a"]);
        let booking = Brief { dags: vec![text(&read_flow("flight-booking").unwrap())], ..plain() };
        let local = Brief { url: "file:///page.html".parse().unwrap(), ..plain() };
        for (brief, cause) in [(booking, "does not book"), (local, "only web addresses")] {
            let followed = brief.follow(&Settings::new("home".into()), "session".into(), Arc::default()).await;
            assert!(followed.is_err_and(|stop| stop.message.contains(cause)));
        }
    }
}
