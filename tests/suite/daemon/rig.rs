//! A running daemon, a site whose fares a test sets, and hooks that keep what they are sent.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{Query, Request};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::kit::{FLIGHT_FORM, Site, User, eventually, json_lines, page, text};

/// The fields of [`FLIGHT_FORM`]: `a` and `b` are the places, and `c` is the date.
pub type Form = HashMap<String, String>;

pub const TRIP: &str = r#"params = { from = "SFO", to = "JFK", depart = "2037-03-09" }"#;

/// From the environment, where a make target asks for a larger run.
pub fn size(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// A results page for the form, with this fare and a dearer one.
pub fn fares(form: &Form, dollars: u64) -> Response {
    fares_in(form, &format!("${dollars}"), &format!("${}", dollars + 100))
}

pub fn fares_in(form: &Form, first: &str, second: &str) -> Response {
    let party =
        form.get("e").filter(|adults| *adults != "1").map(|adults| format!(", {adults} adults")).unwrap_or_default();
    let heading =
        format!("<!doctype html><html lang=en-US><h1>{} to {}, {}{party}</h1>", form["a"], form["b"], form["c"]);
    Html(format!("{heading}<ul><li>09:00 – 17:20 <b>{second}</b><li>06:15 – 14:40 <b>{first}</b></ul>")).into_response()
}

/// `answer` is given each search, and how many came before it. With none, the server never answers.
pub fn results(answer: impl Fn(&Form, usize) -> Option<Response> + Send + Sync + 'static) -> Router {
    let (answer, count) = (Arc::new(answer), Arc::new(Mutex::new(0..)));
    let results = async move |Query(form): Query<Form>| {
        let number = count.lock().unwrap().next().unwrap();
        match answer(&form, number) {
            Some(response) => response,
            None => std::future::pending().await,
        }
    };
    Router::new().route("/results", get(results))
}

pub fn airline(answer: impl Fn(&Form, usize) -> Option<Response> + Send + Sync + 'static) -> Site {
    Site::serve(results(answer).route("/", page(FLIGHT_FORM)))
}

/// A value that a test changes while its site reads it.
#[derive(Clone, Default)]
pub struct Dial<T>(Arc<Mutex<T>>);

impl<T: Clone> Dial<T> {
    pub fn at(value: T) -> (Dial<T>, Dial<T>) {
        let dial = Dial(Arc::new(Mutex::new(value)));
        (dial.clone(), dial)
    }

    pub fn get(&self) -> T {
        self.0.lock().unwrap().clone()
    }

    pub fn set(&self, value: T) {
        *self.0.lock().unwrap() = value;
    }

    pub fn change(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.0.lock().unwrap());
    }
}

#[derive(Clone)]
pub struct Post {
    pub address: String,
    pub headers: HeaderMap,
    pub body: String,
}

pub struct Hook {
    pub site: Site,
    posts: Dial<Vec<Post>>,
}

impl Hook {
    pub fn new() -> Hook {
        Hook::failing(|_| false)
    }

    /// Answers 500 to the posts, counted from 0, for which `fails` holds.
    pub fn failing(fails: impl Fn(usize) -> bool + Clone + Send + Sync + 'static) -> Hook {
        let (posts, kept) = Dial::at(Vec::new());
        let take = async move |request: Request| {
            let (parts, body) = request.into_parts();
            let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST };
            let mut number = 0;
            kept.change(|all| {
                number = all.len();
                all.push(Post { address: parts.uri.to_string(), headers: parts.headers, body: text(&body) });
            });
            if fails(number) { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK }
        };
        Hook { site: Site::serve(Router::new().fallback(take)), posts }
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.get()
    }

    pub fn alerts(&self, kind: &str) -> Vec<Value> {
        self.posts()
            .iter()
            .filter_map(|post| post.body.parse::<Value>().ok())
            .filter(|body| body["kind"] == kind)
            .collect()
    }

    #[track_caller]
    pub fn first(&self, kind: &str) -> Value {
        eventually(|| !self.alerts(kind).is_empty());
        self.alerts(kind).remove(0)
    }

    /// As the channel `team`.
    pub fn channel(&self) -> String {
        format!("[notify.team]\nwebhook = '{}'\n", self.site.url)
    }
}

/// The site `a`. Further keys of it may follow.
pub fn site(site: &Site) -> String {
    format!("[site.a]\nurl = '{}'\n", site.url)
}

/// The same for a test that counts its visits, since learning a shortcut takes a second one.
pub fn by_form(own: &Site) -> String {
    site(own) + "shortcuts = false\n"
}

/// A watch of flights on the site `a`. Further keys of it may follow.
pub fn watch(name: &str, every: &str, params: &str) -> String {
    format!("[[watch]]\nname = '{name}'\nsite = 'a'\nflow = 'flight-search'\nevery = '{every}'\n{params}\n")
}

/// For as many days from the one of [`TRIP`].
pub fn days(count: u8) -> String {
    TRIP.replace("2037-03-09", &format!("2037-03-09..2037-03-{:02}", 8 + count))
}

impl User {
    pub fn watch_file(&self, parts: &[&str]) -> String {
        self.write("actiondex.toml", format!("listen = '127.0.0.1:0'\n{}", parts.join("\n")))
    }

    pub fn serve(&self, parts: &[&str]) -> Served {
        self.watch_file(parts);
        self.serve_again()
    }

    pub fn serve_again(&self) -> Served {
        self.listening(self.spawn_daemon())
    }

    pub fn listening(&self, mut served: Served) -> Served {
        eventually(|| !served.logged("listening").is_empty() || served.child.try_wait().unwrap().is_some());
        let listening = served.logged("listening").pop().unwrap_or_else(|| panic!("{:?}", served.log.get()));
        served.url = listening["url"].as_str().unwrap().trim_end_matches('/').into();
        served.token = text(&self.actiondex(&["token"]).stdout).trim().into();
        served
    }

    pub fn serving(&self) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_actiondex"));
        command.arg("serve").arg("--config").arg(self.home.path().join("actiondex.toml"));
        command
    }

    pub fn spawn_daemon(&self) -> Served {
        Served::spawn(&mut self.serving())
    }

    pub fn checks(&self) -> Vec<Value> {
        let output = self.actiondex(&["export", "--format", "jsonl"]);
        assert!(output.status.success(), "{}", text(&output.stderr));
        json_lines(&output)
    }

    pub fn status(&self) -> Value {
        json_lines(&self.actiondex(&["status", "--json"])).remove(0)
    }
}

pub struct Served {
    child: Child,
    log: Dial<Vec<String>>,
    pub url: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build().new_agent();
    let request = headers
        .iter()
        .fold(Request::builder().method(method).uri(url), |request, &(name, value)| request.header(name, value));
    let mut response = agent.run(request.body(body).unwrap()).unwrap();
    let text = response.body_mut().read_to_string().unwrap();
    Reply {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        json: text.parse().unwrap_or_default(),
        text,
    }
}

pub fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process as i32).unwrap(), signal).ok();
}

impl Served {
    /// Any process that logs to its standard error.
    pub fn spawn(command: &mut Command) -> Served {
        let spawned = command.stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}; `make test` installs it"));
        let ((log, kept), lines) = (Dial::at(Vec::new()), BufReader::new(child.stderr.take().unwrap()).lines());
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| kept.change(|all| all.push(line))));
        Served { child, log, url: String::new(), token: String::new() }
    }

    pub fn lines(&self) -> Vec<String> {
        self.log.get()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn call(&self, method: &str, path: &str, body: &str) -> Reply {
        request(method, &format!("{}{path}", self.url), &[("authorization", &format!("Bearer {}", self.token))], body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, "").json
    }

    /// Searches the site `a` for a day of March 2037.
    pub fn execute(&self, day: u8) -> Reply {
        self.execute_on("a", day)
    }

    pub fn execute_on(&self, site: &str, day: u8) -> Reply {
        let params = serde_json::json!({"from": "SFO", "to": "JFK", "depart": format!("2037-03-{day:02}")});
        self.call(
            "POST",
            "/execute",
            &serde_json::json!({"site": site, "flow": "flight-search", "params": params}).to_string(),
        )
    }

    /// The value of a line of `/metrics`.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.call("GET", "/metrics", "")
            .text
            .lines()
            .find_map(|line| line.strip_prefix("actiondex_")?.strip_prefix(name)?.trim().parse().ok())
    }

    /// The log's lines whose message starts like this.
    pub fn logged(&self, start: &str) -> Vec<Value> {
        let lines = self.log.get().into_iter().filter_map(|line| line.parse::<Value>().ok());
        lines.filter(|line| line["message"].as_str().unwrap().starts_with(start)).collect()
    }

    /// Waits until it has stored at least this many checks, and returns its log of them.
    #[track_caller]
    pub fn checked(&self, count: usize) -> Vec<Value> {
        eventually(|| self.logged("checked").len() >= count);
        self.logged("checked")
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    #[track_caller]
    pub fn stop(&mut self) {
        signal(self.id(), Signal::TERM);
        self.await_exit();
    }

    #[track_caller]
    pub fn await_exit(&mut self) {
        eventually(|| self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success(), "{:?}", self.log.get().last());
    }

    /// Its children, their children and so on, each with its state and its command line.
    pub fn descendants(&self) -> Vec<(u32, char, String)> {
        let read = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            let mut fields = stat.rsplit_once(") ")?.1.split(' ');
            let (state, parent) = (fields.next()?.chars().next()?, fields.next()?.parse::<u32>().ok()?);
            Some((entry.file_name().to_str()?.parse::<u32>().ok()?, (parent, state)))
        };
        let all: HashMap<_, _> = std::fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect();
        let is_own =
            |id: u32| std::iter::successors(Some(id), |id| Some(all.get(id)?.0)).skip(1).any(|each| each == self.id());
        let command = |id| text(&std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default());
        all.iter().filter(|(id, _)| is_own(**id)).map(|(&id, &(_, state))| (id, state, command(id))).collect()
    }

    /// The browser's main process, and the script that started it, if any. Returns whether there was one.
    pub fn signal_browser(&self, sent: Signal) -> bool {
        let main = self
            .descendants()
            .into_iter()
            .filter(|(.., line)| line.contains("--remote-debugging-pipe") && !line.contains("--type="));
        main.inspect(|&(id, ..)| signal(id, sent)).count() > 0
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            self.log.get().iter().rev().take(12).rev().for_each(|line| eprintln!("{line}"));
        }
    }
}

/// One field of each.
pub fn each<'v>(values: &'v [Value], field: &str) -> Vec<&'v str> {
    values.iter().map(|value| value[field].as_str().unwrap_or_default()).collect()
}
