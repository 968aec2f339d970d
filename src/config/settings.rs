//! How the engine is to run.

use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;

use super::{ConfigError, Hosts, JevSettings, SiteFile, Visitor};
use crate::domain::money::Currency;
use crate::domain::{Filter, Money};

#[derive(Clone, Debug)]
pub struct Settings {
    /// The state folder.
    pub home: PathBuf,
    /// An executable or an address, as in `docs/browsers.md`. Unset, Chromium is looked for on `PATH`.
    pub browser: Option<PathBuf>,
    pub browser_args: Vec<String>,
    /// Whether images, audio and video are loaded.
    pub load_media: bool,
    pub visitor: Visitor,
    /// A file of cookies. While it exists, searches begin signed in.
    pub session: Option<PathBuf>,
    /// Between the starts of two searches of a site. Unset, it is 5 s, and none on loopback.
    pub gap: Option<Duration>,
    /// What a bare `$`, `¥` or `kr` means where the page does not say.
    pub currency: Option<Currency>,
    pub site: SiteFile,
    /// Whether results addresses are learned, and opened in place of the form.
    pub shortcuts: bool,
    pub filter: Filter,
    /// The most that a `pay` step may pay. Unset, it only reads the total.
    pub pay_up_to: Option<Money>,
    /// How long one search may take.
    pub deadline: Duration,
    /// Whether an answer keeps its trace, as a refusal always does.
    pub always_trace: bool,
    pub traces: Retention,
    /// The only hosts whose pages and frames are loaded. Unset, all are.
    pub hosts: Option<Hosts>,
    /// Unset, close calls are put to nobody.
    pub jev: Option<JevSettings>,
}

/// How much of the traces on disk is kept.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// With 0, none is written.
    pub bytes: u64,
    pub age: Duration,
}

impl Retention {
    pub const DEFAULT_MEGABYTES: u32 = 200;
    pub const DEFAULT_DAYS: u32 = 14;

    pub fn new(megabytes: u32, days: u32) -> Retention {
        Retention { bytes: u64::from(megabytes) << 20, age: Duration::from_hours(24) * days }
    }
}

impl Settings {
    pub const DEFAULT_DEADLINE_SECONDS: u64 = 30;

    pub fn new(home: PathBuf) -> Settings {
        let deadline = Duration::from_secs(Settings::DEFAULT_DEADLINE_SECONDS);
        Settings {
            home,
            browser: None,
            browser_args: Vec::new(),
            load_media: false,
            visitor: Visitor::default(),
            session: None,
            gap: None,
            currency: None,
            site: SiteFile::default(),
            shortcuts: true,
            filter: Filter::default(),
            pay_up_to: None,
            deadline,
            always_trace: false,
            traces: Retention::new(Retention::DEFAULT_MEGABYTES, Retention::DEFAULT_DAYS),
            hosts: None,
            jev: None,
        }
    }

    /// From `ACTIONDEX_HOME`, `ACTIONDEX_BROWSER` and the other variables of `docs/cli.md`.
    pub fn from_environment() -> Result<Settings, ConfigError> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let default_home = || Some(etcetera::choose_base_strategy().ok()?.state_dir()?.join("actiondex"));
        let home =
            variable("ACTIONDEX_HOME").map(PathBuf::from).or_else(default_home).ok_or(ConfigError::Environment {
                name: "ACTIONDEX_HOME",
                problem: "is not set and there is no home folder; set it to a folder for actiondex's state",
            })?;
        let args = shlex::split(&variable("ACTIONDEX_BROWSER_ARGS").unwrap_or_default().to_string_lossy());
        let browser_args = args.ok_or(ConfigError::Environment {
            name: "ACTIONDEX_BROWSER_ARGS",
            problem: "has an open quote; close it",
        })?;
        let number = |name, default| {
            let given = variable(name).map_or(Ok(default), |text| text.to_string_lossy().trim().parse());
            given.map_err(|_| ConfigError::Environment { name, problem: "must be a whole number, such as 30" })
        };
        let traces = Retention::new(
            number("ACTIONDEX_TRACE_MB", Retention::DEFAULT_MEGABYTES)?,
            number("ACTIONDEX_TRACE_DAYS", Retention::DEFAULT_DAYS)?,
        );
        let browser = variable("ACTIONDEX_BROWSER").map(PathBuf::from);
        let jev = JevSettings::from_variables(|name| std::env::var(name).ok())?;
        Ok(Settings { browser, browser_args, traces, jev, ..Settings::new(home) })
    }
}
