//! A running `actiondex serve`, and the searches and checks that the benchmarks give it.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

use serde_json::Value;

pub const ORIGINS: &str = "['SFO', 'LAX', 'SEA', 'London', 'Tokyo']";
pub const DESTINATIONS: &str = "['JFK', 'BOS', 'DEN', 'Paris']";
pub const ROUTES: i64 = 20;
pub const OFFERS_A_CHECK: i64 = 10;
pub const STEP: &str = r#"{"id":"from","label":"select_departure_city","confidence":0.97,"tier":"high","control":"input \"From\"","value":"San Francisco (SFO)"}"#;
pub const DETAILS: &str = r#"{"name":"Skylark","number":"SY137","times":["06:45","15:33"],"duration_minutes":348,"stops":0,"link":null,"text":"SY 137 6:45 AM SFO 5h 48m Nonstop 3:33 PM JFK $248 total"}"#;

pub fn size(name: &str, usual: i64) -> i64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect("a size is a number"))
}

pub fn actiondex(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_actiondex"));
    command.env("ACTIONDEX_HOME", home).current_dir(home).args(arguments);
    command
}

pub struct Served {
    pub process: Process,
    log: Lines<BufReader<ChildStderr>>,
    url: String,
    bearer: String,
}

impl Served {
    pub fn start(home: &Path, flags: &[&str]) -> Served {
        let mut child = actiondex(home, &["serve"]).args(flags).stderr(Stdio::piped()).spawn().unwrap();
        let mut served = Served {
            log: BufReader::new(child.stderr.take().unwrap()).lines(),
            process: Process(child),
            url: String::new(),
            bearer: String::new(),
        };
        served.url = served.next_line("listening")["url"].as_str().unwrap().into();
        served.bearer = format!("Bearer {}", std::fs::read_to_string(home.join("token")).unwrap().trim());
        served.get("health");
        served
    }

    pub fn next_line(&mut self, part: &str) -> Value {
        self.log
            .find_map(|line| line.ok().filter(|line| line.contains(part)))
            .expect("the daemon has exited")
            .parse()
            .unwrap()
    }

    pub fn get(&self, path: &str) -> String {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent
            .get(format!("{}{path}", self.url))
            .header("authorization", &self.bearer)
            .call()
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap()
    }
}

/// It is killed when it is dropped.
pub struct Process(pub Child);

impl Process {
    fn about(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).unwrap()
    }

    /// Of all its threads. The kernel counts in hundredths.
    pub fn cpu_seconds(&self) -> f64 {
        self.about("stat").split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
    }

    pub fn peak_megabytes(&self) -> u64 {
        let peak = |line: &str| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok();
        self.about("status").lines().find_map(peak).unwrap() >> 10
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
