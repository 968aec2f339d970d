//! Starts Chromium. It talks over pipes that only we hold, and exits when they close, as they do even after SIGKILL.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::browser::{CloseParams, GetVersionParams};
use chromiumoxide_cdp::cdp::browser_protocol::target::{FilterEntry, TargetFilter};
use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;

use super::connection::{Connection, ROOT};
use super::events::auto_attach;
use super::profile::Profile;
use super::requests::Policy;
use super::{BrowserError, Network, Tab};
use crate::config::Settings;

pub const TESTED_VERSION: &str = include_str!("../../chromium.lock").trim_ascii();

/// The headless shell starts and loads pages several times faster than the full browser.
const EXECUTABLES: [&str; 7] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "headless_shell",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
];

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    // No traffic but the site's.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--password-store=basic",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--mute-audio",
    "--hide-scrollbars",
    "--disable-smooth-scrolling",
    // Every tab runs at full speed, and takes input before its first frame is drawn.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--allow-pre-commit-input",
    // We never go back, and keeping pages for that costs a new frame or process at each navigation.
    "--disable-back-forward-cache",
    "--disable-features=BackForwardCache,RenderDocument,PaintHolding,Translate,MediaRouter,OptimizationHints,DeferRendererTasksAfterInput",
];

const LONGEST_START: Duration = Duration::from_secs(30);
const LONGEST_EXIT: Duration = Duration::from_secs(3);

pub struct Browser {
    pub version: String,
    connection: Connection,
    policy: Policy,
    process: tokio::sync::Mutex<Process>,
}

/// Dropped in this order: the process first, so that nothing writes to the profile while it is removed.
struct Process {
    group: Group,
    _profile: Profile,
}

/// A packaged browser is a script that starts the real one, so the whole process group is what must end.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            rustix::process::kill_process_group(leader, Signal::KILL).ok();
        }
    }
}

pub fn find_executable(settings: &Settings) -> Result<PathBuf, BrowserError> {
    match &settings.browser {
        Some(named) => which::which(named).map_err(|_| BrowserError::NotExecutable(named.clone())),
        None => EXECUTABLES.iter().find_map(|name| which::which(name).ok()).ok_or(BrowserError::NotInstalled),
    }
}

/// Chromium will not start as root with its sandbox on.
pub fn is_sandboxed() -> bool {
    !rustix::process::geteuid().is_root()
}

impl Browser {
    pub async fn launch(executable: &Path, settings: &Settings) -> Result<Browser, BrowserError> {
        let folder = settings.home.join("profiles");
        let profile =
            Profile::create(&folder).map_err(|error| BrowserError::Profile { folder, cause: error.to_string() })?;
        let failed = |cause: String| BrowserError::Launch { executable: executable.into(), cause };
        let (mut child, connection) =
            spawn(executable, &profile, settings).map_err(|error| failed(error.to_string()))?;
        let complaint = tokio::spawn(last_words(child.stderr.take()));
        let group = Group(child);
        let pages = TargetFilter::new(vec![FilterEntry { exclude: None, r#type: Some("page".into()) }]);
        connection.post(ROOT, auto_attach(pages));
        let product = match timeout(LONGEST_START, connection.send(ROOT, GetVersionParams {})).await {
            Ok(Ok(version)) => version.product,
            Ok(Err(_)) => {
                let said = timeout(LONGEST_EXIT, complaint).await.ok().and_then(Result::ok).flatten();
                return Err(failed(said.unwrap_or_else(|| "it exited at once".into())));
            }
            Err(_) => return Err(failed("it does not answer".into())),
        };
        let version = product.rsplit('/').next().unwrap_or_default().to_owned();
        Ok(Browser {
            version,
            connection,
            policy: Policy {
                network: Network::Online,
                load_media: settings.load_media,
                watched: settings.site.feed.as_ref().map(|feed| feed.response.clone()),
            },
            process: Process { group, _profile: profile }.into(),
        })
    }

    pub fn is_running(&self) -> bool {
        !self.connection.is_closed()
    }

    /// A tab with cookies, storage and cache of its own.
    pub async fn new_tab(&self, network: Network) -> Result<Tab, BrowserError> {
        Tab::create(self.connection.clone(), Policy { network, ..self.policy.clone() }).await
    }

    pub async fn close(&self) {
        self.connection.post(ROOT, CloseParams {});
        timeout(LONGEST_EXIT, self.process.lock().await.group.0.wait()).await.ok();
    }
}

fn spawn(executable: &Path, profile: &Profile, settings: &Settings) -> std::io::Result<(Child, Connection)> {
    let ((its_input, our_output), (our_input, its_output)) = (std::io::pipe()?, std::io::pipe()?);
    let mut data_dir = std::ffi::OsString::from("--user-data-dir=");
    data_dir.push(std::path::absolute(profile.path())?);
    let mut command = Command::new(executable);
    command.args(FLAGS).arg(data_dir);
    command.args((!is_sandboxed()).then_some("--no-sandbox"));
    command.args((!settings.load_media).then_some("--blink-settings=imagesEnabled=false"));
    command
        .args(&settings.browser_args)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .process_group(0);
    let pipes = [(OwnedFd::from(its_input), 3), (OwnedFd::from(its_output), 4)];
    command
        .fd_mappings(pipes.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd }).into())
        .map_err(std::io::Error::other)?;
    let child = command.spawn()?;
    Ok((
        child,
        Connection::new(
            pipe::Sender::from_owned_fd(our_output.into())?,
            pipe::Receiver::from_owned_fd(our_input.into())?,
        ),
    ))
}

/// Drains the browser's log, and keeps the line that says why it gave up.
async fn last_words(log: Option<ChildStderr>) -> Option<String> {
    let (mut lines, mut last) = (BufReader::new(log?).split(b'\n'), None::<String>);
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.is_empty() && !last.as_ref().is_some_and(|kept| kept.contains("FATAL")) {
            last = Some(String::from_utf8_lossy(&line).into_owned());
        }
    }
    last
}
