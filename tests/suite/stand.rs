//! Browsers of the other kinds, started on loopback for one test.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

use crate::kit::{LOOPBACK_ONLY, User, text};

pub struct Stand {
    /// The value of `ACTIONDEX_BROWSER`.
    pub address: String,
    server: Option<(Child, TempDir)>,
}

impl Drop for Stand {
    fn drop(&mut self) {
        if let Some((server, _)) = &mut self.server {
            kill_process_group(Pid::from_child(server), Signal::KILL).ok();
            server.wait().ok();
        }
    }
}

impl Stand {
    pub fn firefox() -> Stand {
        Stand { address: "firefox-esr".into(), server: None }
    }

    /// `query` follows its address.
    pub fn chromedriver(query: &str) -> Stand {
        let (port, server) =
            start(Command::new("chromedriver").args(["--port=0", "--url-base=wd/hub"]), "successfully on port ");
        Stand { address: format!("webdriver+http://127.0.0.1:{port}/wd/hub{query}"), server }
    }

    /// A person's Chromium, with one tab on this page.
    pub fn attached(page: &str) -> Stand {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"exec chromium --user-data-dir="$TMPDIR" "$@""#,
            "sh",
            "--remote-debugging-port=0",
            "--headless",
        ]);
        command.args([
            "--disable-gpu",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
        ]);
        command.args((!actiondex::browser::is_sandboxed()).then_some("--no-sandbox"));
        let (port, server) =
            start(command.arg(&shlex::split(LOOPBACK_ONLY).unwrap()[0]).arg(page), "listening on ws://127.0.0.1:");
        Stand { address: format!("http://127.0.0.1:{port}"), server }
    }

    pub fn user(&self) -> User {
        User { browser: Some(self.address.clone()), ..User::new() }
    }

    /// What must not outlast a command: a person's tabs by their addresses, or else the processes that we made start.
    pub fn occupants(&self, user: &User) -> Vec<String> {
        if self.address.starts_with("http") {
            let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
            let all: Vec<Value> =
                agent.get(format!("{}/json/list", self.address)).call().unwrap().body_mut().read_json().unwrap();
            return all
                .iter()
                .filter(|each| each["type"] == "page")
                .map(|each| each["url"].as_str().unwrap().into())
                .collect();
        }
        let folder = self.server.as_ref().map_or(user.home.path().join("profiles"), |(_, folder)| folder.path().into());
        let lines = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
        lines.map(|line| text(&line)).filter(|line| line.contains(folder.to_str().unwrap())).collect()
    }
}

/// Returns the port that follows the words in its log.
fn start(command: &mut Command, words: &str) -> (String, Option<(Child, TempDir)>) {
    let (folder, (log, writer)) = (TempDir::new().unwrap(), std::io::pipe().unwrap());
    command.env("TMPDIR", folder.path()).stdout(writer.try_clone().unwrap()).stderr(writer).process_group(0);
    let child = command.spawn().expect("`make tools` installs it");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut lines = BufReader::new(log).lines().map_while(Result::ok);
    let port =
        lines.find_map(|line| Some(line.split_once(words)?.1.chars().take_while(char::is_ascii_digit).collect()));
    std::thread::spawn(move || lines.for_each(drop));
    (port.expect("it names its port"), Some((child, folder)))
}
