//! The options that every command with a browser has, and the engine that they make.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, bail};
use jiff::civil::Time;
use rust_decimal::Decimal;
use url::Url;

use crate::config::{Lexicons, ScorerFile, Settings, SiteFile};
use crate::domain::money::Currency;
use crate::domain::{Filter, Money};
use crate::engine::Engine;

const LONGEST_DEADLINE_SECONDS: u64 = 3600;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, one result per line
    #[arg(long)]
    pub json: bool,
    /// A site file: its address, currency, words and pinned selectors
    #[arg(long, value_name = "FILE")]
    pub site: Option<PathBuf>,
    /// A lexicon to lay over the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    pub lexicon: Vec<PathBuf>,
    /// Score in this WebAssembly module, in place of the built-in scorer or the site file's
    #[arg(long, value_name = "FILE.wasm")]
    scorer: Option<PathBuf>,
    /// How long one page or search may take
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::DEFAULT_DEADLINE_SECONDS,
          value_parser = clap::value_parser!(u64).range(1..=LONGEST_DEADLINE_SECONDS))]
    deadline: u64,
    /// Load images, audio and video
    #[arg(long)]
    load_media: bool,
}

/// For commands that read prices.
#[derive(clap::Args)]
pub struct PriceOptions {
    /// What a bare $, ¥ or kr means where the page does not say
    #[arg(long, value_name = "CODE")]
    currency: Option<String>,
    /// Count only offers with at most this many stops
    #[arg(long, value_name = "N", help_heading = "Filters")]
    max_stops: Option<u32>,
    /// Count only this carrier's offers, by name or two-letter code; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    carrier: Vec<String>,
    /// Count only offers that leave at or after this local time
    #[arg(long, value_name = "HH:MM", help_heading = "Filters", value_parser = clock)]
    departs_after: Option<Time>,
    /// Count only offers that leave at or before this local time
    #[arg(long, value_name = "HH:MM", help_heading = "Filters", value_parser = clock)]
    departs_before: Option<Time>,
    /// Put the trace in the JSON of an answer too, as it is in a refusal's
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    pub common: Options,
}

/// The site file, and the lexicons with its words and the user's other files laid over them.
pub fn load_words(site: Option<&Path>, overlays: &[PathBuf]) -> anyhow::Result<(SiteFile, Arc<Lexicons>)> {
    let site = site.map(SiteFile::load).transpose()?.unwrap_or_default();
    let lexicons = Lexicons::load(overlays, &site)?;
    Ok((site, lexicons))
}

impl Options {
    pub fn words(&self) -> anyhow::Result<(SiteFile, Arc<Lexicons>)> {
        load_words(self.site.as_deref(), &self.lexicon)
    }

    /// A command to paste into a shell, with the same files as these options. `site` stands in if they name none.
    pub fn command<'w>(&self, words: impl IntoIterator<Item = &'w str>, site: Option<&str>) -> String {
        let site = self.site.as_deref().or(site.map(Path::new)).map(|file| ("--site", file));
        let lexicons = self.lexicon.iter().map(|file| ("--lexicon", &**file));
        let files = site.into_iter().chain(lexicons).chain(self.scorer.as_deref().map(|file| ("--scorer", file)));
        let quoted = |word: &str| match word.ends_with("=NUMBER") {
            true => word.to_owned(),
            false => shlex::try_quote(word).unwrap_or_default().into_owned(),
        };
        let flags = files.map(|(flag, file)| format!("{flag} {}", quoted(&file.to_string_lossy())));
        words.into_iter().map(quoted).chain(flags).collect::<Vec<_>>().join(" ")
    }

    pub fn settings(&self, mut site: SiteFile) -> anyhow::Result<Settings> {
        site.scorer = self.scorer.clone().map(|module| ScorerFile { module, sha256: None }).or(site.scorer);
        let deadline = Duration::from_secs(self.deadline);
        Ok(Settings {
            deadline,
            load_media: self.load_media,
            currency: site.currency,
            site,
            ..Settings::from_environment()?
        })
    }
}

impl PriceOptions {
    pub fn settings(&self, site: SiteFile) -> anyhow::Result<Settings> {
        let currency = self.currency.as_ref().map(|code| {
            Currency::from_code(&code.to_ascii_uppercase())
                .ok_or_else(|| anyhow!("--currency {code:?} is not an ISO 4217 code; use one such as USD"))
        });
        Ok(Settings {
            currency: currency.transpose()?.or(site.currency),
            always_trace: self.trace,
            filter: Filter {
                max_stops: self.max_stops,
                carriers: self.carrier.clone(),
                departs_after: self.departs_after,
                departs_before: self.departs_before,
            },
            ..self.common.settings(site)?
        })
    }
}

fn clock(text: &str) -> Result<Time, &'static str> {
    Time::strptime("%H:%M", text).map_err(|_| "write a time such as 06:30")
}

/// An amount and its currency, as in `450 USD`.
pub fn money(text: &str) -> Result<Money, &'static str> {
    let (digits, code): (String, String) =
        text.chars().filter(|c| !c.is_whitespace()).partition(|c| !c.is_alphabetic());
    let currency = Currency::from_code(&code.to_ascii_uppercase());
    let amount = digits.parse::<Decimal>().ok().filter(|amount| amount.is_sign_positive());
    // 1.200 is a thousand and more in half the world.
    let money =
        amount.zip(currency).filter(|(amount, currency)| amount.scale() <= currency.exponent().unwrap_or(0).into());
    money
        .map(|(amount, currency)| Money { amount, currency })
        .ok_or("write an amount without separators, and its currency, such as \"1250.50 USD\"")
}

pub async fn start(settings: Settings, lexicons: Arc<Lexicons>) -> anyhow::Result<Engine> {
    let engine = Engine::new(settings, lexicons)?;
    if let Some(warning) = engine.browser_warning().await? {
        eprintln!("warning: {warning}");
    }
    if let Err(stop) = engine.check_site().await {
        engine.close().await;
        bail!(stop.message);
    }
    Ok(engine)
}

/// A web address, or the path of a saved page.
pub fn address(given: &str) -> anyhow::Result<Url> {
    let path = match Url::parse(given) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(url) if url.scheme() == "file" => url.to_file_path().unwrap_or_default(),
        _ => Path::new(given).to_owned(),
    };
    if !path.is_file() {
        bail!(
            "{given:?} is neither a file nor a web address; give a saved page, or an address that starts with https://"
        );
    }
    Url::from_file_path(path.canonicalize()?)
        .map_err(|()| anyhow!("{given:?} cannot be opened in a browser; rename it"))
}
