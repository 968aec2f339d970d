//! The commands that work from the watch file: `init`, `plan`, `notify` and `login`.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};

use super::{Exit, print};
use crate::browser::{Browser, BrowserError, Recipe, Source};
use crate::config::{Settings, Visitor};
use crate::monitor::store::in_words;
use crate::monitor::{Config, Courier, Home, Moment, Notice, Plan, TEMPLATE};

pub const USUAL_FILE: &str = "actiondex.toml";

#[derive(clap::Args)]
pub struct WatchFile {
    /// The watch file
    #[arg(long, value_name = "FILE", default_value = USUAL_FILE, env = "ACTIONDEX_CONFIG")]
    pub config: PathBuf,
}

#[derive(clap::Args)]
pub struct PlanArguments {
    #[command(flatten)]
    file: WatchFile,
    /// List every search
    #[arg(long)]
    searches: bool,
    /// Print JSON, with every search
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Notify {
    /// The channel [default: all]
    channel: Option<String>,
    #[command(flatten)]
    file: WatchFile,
}

#[derive(clap::Args)]
pub struct Login {
    /// A site of the watch file
    site: String,
    /// Delete the site's session
    #[arg(long)]
    forget: bool,
    #[command(flatten)]
    file: WatchFile,
}

impl WatchFile {
    pub fn path(&self) -> anyhow::Result<&Path> {
        if !self.config.exists() {
            bail!(
                "there is no {}; write one with `actiondex init`, or name yours with --config",
                self.config.display()
            );
        }
        Ok(&self.config)
    }

    fn load(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.path()?, &Settings::from_environment()?)?)
    }
}

pub fn init(WatchFile { config }: WatchFile) -> anyhow::Result<Exit> {
    // It will hold the addresses of hooks, which are secrets.
    let created = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&config);
    let written = created.and_then(|mut file| file.write_all(TEMPLATE.as_bytes()));
    written.map_err(|error| anyhow!("cannot create {}: {error}; name another file with --config", config.display()))?;
    eprintln!(
        "Wrote {}. Put in your site and trip, then run `actiondex plan` and `actiondex serve`.",
        config.display()
    );
    Ok(Exit::Answered)
}

pub fn plan(PlanArguments { file, searches, json }: PlanArguments) -> anyhow::Result<Exit> {
    let config = file.load()?;
    let plan = Plan::new(&config, &config.expand(Moment::now())?);
    let mut output = std::io::BufWriter::new(std::io::stdout());
    if json {
        writeln!(output, "{}", serde_json::to_string(&plan)?)?;
    } else {
        for watch in plan.watches.iter().filter(|_| searches) {
            watch
                .searches
                .iter()
                .try_for_each(|params| writeln!(output, "{}  {}", watch.name, print::plain(&in_words(params))))?;
        }
        let watches = plan.watches.iter().map(|watch| {
            let first = watch.searches.first().map_or("all its dates are past".into(), in_words);
            [watch.name.clone(), watch.site.clone(), watch.schedule.clone(), watch.searches.len().to_string(), first]
        });
        writeln!(output, "{}", print::table(["Watch", "Site", "Schedule", "Searches", "The first"], &[3], watches))?;
        let sites = plan.sites.iter().map(|site| {
            let allowed = site
                .allowed_per_hour
                .zip(site.limited_by)
                .map_or("any".into(), |(count, limit)| format!("{count:.1} ({limit})"));
            [
                site.name.clone(),
                site.searches.to_string(),
                format!("{:.1}", site.per_hour),
                allowed,
                if site.fits { "yes" } else { "no" }.into(),
            ]
        });
        writeln!(
            output,
            "{}",
            print::table(["Site", "Searches", "Needs an hour", "Allowed", "Fits"], &[1, 2, 3], sites)
        )?;
    }
    output.flush()?;
    plan.sites.iter().filter_map(|site| site.complaint()).for_each(|complaint| eprintln!("warning: {complaint}"));
    Ok(if plan.sites.iter().all(|site| site.fits) { Exit::Answered } else { Exit::Failed })
}

pub fn notify(Notify { channel, file }: Notify) -> anyhow::Result<Exit> {
    let (config, courier) = (file.load()?, Courier::new(&Home(Settings::from_environment()?.home))?);
    let chosen: Vec<_> =
        config.channels.iter().filter(|(name, _)| channel.as_ref().is_none_or(|own| own == *name)).collect();
    if chosen.is_empty() {
        bail!("{} has no [notify.{}]; add it", config.path.display(), channel.as_deref().unwrap_or("NAME"));
    }
    let mut exit = Exit::Answered;
    for (name, channel) in chosen {
        let sent = courier.send(channel, &Notice::test()).inspect_err(|_| exit = Exit::Failed);
        writeln!(std::io::stdout(), "{name}: {}", sent.map_or_else(|error| print::plain(&error), |()| "sent".into()))?;
    }
    Ok(exit)
}

pub async fn login(Login { site: name, forget, file }: Login) -> anyhow::Result<Exit> {
    let config = file.load()?;
    let site =
        config.sites.get(&name).with_context(|| format!("{} has no [site.{name}]; add it", config.path.display()))?;
    let file = Home(site.settings.home.clone()).session(&name);
    if forget {
        std::fs::remove_file(&file).map_err(|error| anyhow!("cannot delete {}: {error}", file.display()))?;
        eprintln!("Searches of {name} are no longer signed in.");
        return Ok(Exit::Answered);
    }
    let visitor = Visitor { headed: true, ..site.settings.visitor.clone() };
    let settings = Settings { visitor, load_media: true, ..site.settings.clone() };
    if !matches!(Source::find(&settings)?, Source::Chromium(_)) {
        bail!(BrowserError::NotOwnChromium);
    }
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    let browser = match Browser::launch(&Recipe::new(&settings)?, &settings).await {
        Err(_) if !has_display && cfg!(target_os = "linux") => {
            bail!(
                "there is no display for the window; sign in on a desktop, and copy its session to {}",
                file.display()
            )
        }
        launched => launched?,
    };
    browser.show(&site.url).await?;
    eprintln!("Sign in to {name} in the window. Then leave it open, and press Enter here.");
    let (pressed, enter) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || pressed.send(std::io::stdin().read_line(&mut String::new())));
    let is_confirmed = enter.await?? > 0;
    let session = browser.session().await;
    browser.close().await;
    match session.map_err(|error| anyhow!("nothing is kept, since {error}"))? {
        _ if !is_confirmed => bail!("nothing is kept, since Enter was not pressed"),
        session if session.is_empty() => bail!("nothing is kept, since the site has set no cookie"),
        session => session.write(&file).map_err(|error| anyhow!("cannot write {}: {error}", file.display()))?,
    }
    eprintln!("Searches of {name} are signed in from now on. The session is in {}.", file.display());
    Ok(Exit::Answered)
}
