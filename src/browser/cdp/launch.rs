//! Starts Chromium. It talks over pipes that only we hold, and exits when they close, as they do even after SIGKILL.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::Stdio;

use chromiumoxide_cdp::cdp::browser_protocol::browser::CloseParams;
use command_fds::{CommandFdExt, FdMapping};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::greet;
use crate::browser::connection::{Connection, ROOT};
use crate::browser::process::{Group, LONGEST_EXIT, LONGEST_START, kill_group, last_words};
use crate::browser::profile::Profile;
use crate::browser::{BrowserError, Recipe};

const FLAGS: [&str; 2] = ["--remote-debugging-pipe", "--no-startup-window"];

/// Dropped in this order: the process first, so that nothing writes to the profile while it is removed.
pub struct Process {
    pub id: Option<u32>,
    group: tokio::sync::Mutex<Group>,
    _profile: Profile,
}

impl Process {
    /// Returns the browser's version too.
    pub async fn launch(
        executable: &Path,
        recipe: &Recipe,
        home: &Path,
    ) -> Result<(Process, Connection, String), BrowserError> {
        let profile = Profile::create(home)?;
        let failed = |cause: String| BrowserError::Launch { executable: executable.into(), cause };
        let (mut child, connection) = spawn(executable, recipe, &profile).map_err(|error| failed(error.to_string()))?;
        let complaint = tokio::spawn(last_words(child.stderr.take()));
        let process = Process { id: child.id(), group: Group(child).into(), _profile: profile };
        match timeout(LONGEST_START, greet(&connection)).await {
            Ok(Ok(version)) => Ok((process, connection, version)),
            Ok(Err(_)) => {
                let said = timeout(LONGEST_EXIT, complaint).await.ok().and_then(Result::ok).flatten();
                Err(failed(said.unwrap_or_else(|| "it exited at once".into())))
            }
            Err(_) => Err(failed("it does not answer".into())),
        }
    }

    pub async fn close(&self, connection: &Connection) {
        connection.post(ROOT, CloseParams {});
        let child = &mut self.group.lock().await.0;
        let leader = child.id();
        timeout(LONGEST_EXIT, child.wait()).await.ok();
        // If the browser was killed, a hung page of it may be left.
        kill_group(leader);
    }
}

fn spawn(executable: &Path, recipe: &Recipe, profile: &Profile) -> std::io::Result<(Child, Connection)> {
    let ((its_input, our_output), (our_input, its_output)) = (std::io::pipe()?, std::io::pipe()?);
    let mut data_dir = std::ffi::OsString::from("--user-data-dir=");
    data_dir.push(profile.path());
    let mut command = Command::new(executable);
    command
        .arg(data_dir)
        .args(FLAGS)
        .args(recipe.chromium_switches())
        .envs(recipe.chromium_environment())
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
        Connection::over_pipes(
            pipe::Sender::from_owned_fd(our_output.into())?,
            pipe::Receiver::from_owned_fd(our_input.into())?,
        ),
    ))
}
