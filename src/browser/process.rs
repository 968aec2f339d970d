//! The processes that a browser runs in.

use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr};

pub const LONGEST_START: Duration = Duration::from_secs(30);
pub const LONGEST_EXIT: Duration = Duration::from_secs(3);

/// A packaged browser is a script that starts the real one, so the whole process group is what must end.
pub struct Group(pub Child);

impl Drop for Group {
    fn drop(&mut self) {
        kill_group(self.0.id());
    }
}

pub fn kill_group(leader: Option<u32>) {
    if let Some(leader) = leader.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        rustix::process::kill_process_group(leader, Signal::KILL).ok();
    }
}

/// Drains the browser's log, and keeps the line that says why it gave up.
pub async fn last_words(log: Option<ChildStderr>) -> Option<String> {
    let (mut lines, mut last) = (BufReader::new(log?).split(b'\n'), None::<String>);
    while let Ok(Some(line)) = lines.next_segment().await {
        if !line.is_empty() && !last.as_ref().is_some_and(|kept| kept.contains("FATAL")) {
            last = Some(String::from_utf8_lossy(&line).into_owned());
        }
    }
    last
}
