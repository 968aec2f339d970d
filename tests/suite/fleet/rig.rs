//! A NATS server, and the processes that use it.

use std::process::Command;

use crate::daemon::rig::Served;
use crate::kit::{User, eventually};

/// A site file with which each search is a single request.
pub const DIRECT: &str = "results_url = '/results?a={{ from }}&b={{ to }}&c={{ depart }}'";

pub struct Nats {
    pub server: Served,
    pub folder: User,
    port: String,
}

pub struct Worker {
    pub process: Served,
    pub user: User,
}

impl Nats {
    pub fn start() -> Nats {
        Nats::with(User::new(), "jetstream { store_dir: data }")
    }

    /// Paths in `settings` are within the folder.
    pub fn with(folder: User, settings: &str) -> Nats {
        folder.write("nats.conf", settings);
        let (server, port) = launch(&folder, "-1");
        Nats { server, folder, port }
    }

    pub fn start_again(&mut self) {
        self.server = launch(&self.folder, &self.port).0;
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// With the user's watch file, and no browser.
    pub fn scheduler(&self, user: &User, flags: &[&str]) -> Served {
        let mut command = user.serving();
        command.env("ACTIONDEX_BROWSER", "none").env("ACTIONDEX_NATS", self.url()).args(flags);
        user.listening(Served::spawn(&mut command))
    }

    /// Each runs one search at a time.
    pub fn workers<const N: usize>(&self, flags: &[&str]) -> [Worker; N] {
        let workers = [(); N].map(|()| {
            let user = User::new();
            let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
            command.env("ACTIONDEX_NATS", self.url()).args(["worker", "--concurrency", "1"]).args(flags);
            Worker { process: Served::spawn(&mut command), user }
        });
        eventually(|| workers.iter().all(|worker| !worker.process.logged("working").is_empty()));
        workers
    }
}

fn launch(folder: &User, port: &str) -> (Served, String) {
    let mut command = Command::new("nats-server");
    let server =
        Served::spawn(command.current_dir(folder.home.path()).args(["-c", "nats.conf", "-a", "127.0.0.1", "-p", port]));
    eventually(|| server.lines().iter().any(|line| line.ends_with("Server is ready")));
    let port = server.lines().iter().find_map(|line| Some(line.split_once("connections on 127.0.0.1:")?.1.to_owned()));
    (server, port.unwrap())
}
