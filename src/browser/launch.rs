//! Starts Chromium. It talks over pipes that only we hold, and exits when they close, as they do even after SIGKILL.

use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::browser::{CloseParams, GetVersionParams};
use chromiumoxide_cdp::cdp::browser_protocol::target::{
    CreateTargetParams, FilterEntry, SetAutoAttachParams, TargetFilter,
};
use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;
use url::Url;

use super::connection::{Connection, ROOT};
use super::events::auto_attach;
use super::profile::Profile;
use super::requests::Policy;
use super::{BrowserError, Network, Recipe, Session, Tab, watchdog};
use crate::config::Settings;

pub const TESTED_VERSION: &str = include_str!("../../chromium.lock").trim_ascii();

const LONGEST_START: Duration = Duration::from_secs(30);
const LONGEST_EXIT: Duration = Duration::from_secs(3);

pub struct Browser {
    pub version: String,
    /// Its process.
    pub(super) id: Option<u32>,
    connection: Connection,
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
        kill_group(self.0.id());
    }
}

fn kill_group(leader: Option<u32>) {
    if let Some(leader) = leader.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        rustix::process::kill_process_group(leader, Signal::KILL).ok();
    }
}

impl Browser {
    pub async fn launch(recipe: &Recipe, settings: &Settings) -> Result<Browser, BrowserError> {
        let folder = settings.home.join("profiles");
        let profile =
            Profile::create(&folder).map_err(|error| BrowserError::Profile { folder, cause: error.to_string() })?;
        let failed = |cause: String| BrowserError::Launch { executable: recipe.executable.clone(), cause };
        let (mut child, connection) = spawn(recipe, &profile).map_err(|error| failed(error.to_string()))?;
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
        let id = group.0.id();
        watchdog::watch_browser(connection.clone(), watchdog::patience(settings.deadline), move || kill_group(id));
        Ok(Browser { version, id, connection, process: Process { group, _profile: profile }.into() })
    }

    pub fn is_running(&self) -> bool {
        !self.connection.is_closed()
    }

    /// A tab with cookies, storage and cache of its own.
    pub async fn new_tab(&self, network: Network, settings: &Settings) -> Result<Tab, BrowserError> {
        let policy = Policy {
            network,
            load_media: settings.load_media,
            watched: settings.site.feed.as_ref().map(|feed| feed.response.clone()),
            locale: settings.visitor.locale.clone(),
            hosts: settings.hosts.clone(),
            proxy_login: settings.visitor.proxy.as_ref().and_then(|proxy| proxy.login.clone()),
        };
        let tab = Tab::create(self.connection.clone(), policy).await?;
        watchdog::watch_tab(self.connection.clone(), tab.writer.clone(), watchdog::patience(settings.deadline));
        Ok(tab)
    }

    /// Opens a window for a person to use, with none of our scripts in it.
    pub async fn show(&self, page: &Url) -> Result<(), BrowserError> {
        self.connection
            .send(ROOT, SetAutoAttachParams { flatten: Some(true), ..SetAutoAttachParams::new(false, false) })
            .await?;
        self.connection.send(ROOT, CreateTargetParams::new(page.as_str())).await.map(drop)
    }

    /// The cookies of the windows that were shown.
    pub async fn session(&self) -> Result<Session, BrowserError> {
        Session::of(&self.connection, None).await
    }

    pub async fn close(&self) {
        self.connection.post(ROOT, CloseParams {});
        let child = &mut self.process.lock().await.group.0;
        let leader = child.id();
        timeout(LONGEST_EXIT, child.wait()).await.ok();
        // If the browser was killed, a hung page of it may be left.
        kill_group(leader);
    }
}

fn spawn(recipe: &Recipe, profile: &Profile) -> std::io::Result<(Child, Connection)> {
    let ((its_input, our_output), (our_input, its_output)) = (std::io::pipe()?, std::io::pipe()?);
    let mut data_dir = std::ffi::OsString::from("--user-data-dir=");
    data_dir.push(std::path::absolute(profile.path())?);
    let mut command = Command::new(&recipe.executable);
    command
        .arg(data_dir)
        .args(&recipe.args)
        .envs(recipe.environment.iter().cloned())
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
