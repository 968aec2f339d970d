//! A server for a test's pages, and the binaries as a user runs them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, Request};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::Html;
use axum::routing::{any, get};
use serde_json::Value;
use tempfile::TempDir;

/// A switch for Chromium, and a preference for Firefox.
pub const LOOPBACK_ONLY: &str =
    "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost' --setpref=network.dns.disabled=true";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Site {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Site {
    /// Besides the routes given, `/delay?ms=N&status=S` answers late, and `/log?...` only records its address.
    pub fn serve(routes: Router) -> Site {
        let delay = async |Query(query): Query<HashMap<String, u16>>| {
            tokio::time::sleep(Duration::from_millis(query.get("ms").copied().unwrap_or(0).into())).await;
            (StatusCode::from_u16(query.get("status").copied().unwrap_or(200)).unwrap(), "{}")
        };
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = requests.clone();
        let record = move |request: Request, next: Next| {
            seen.lock().unwrap().push(request.uri().to_string());
            next.run(request)
        };
        let routes = routes.route("/delay", get(delay)).route("/log", any(async || "")).layer(from_fn(record));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Site { url, requests, _runtime: runtime }
    }

    /// The requests so far whose address starts like this, without that start.
    pub fn requests(&self, start: &str) -> Vec<String> {
        self.requests.lock().unwrap().iter().filter_map(|each| each.strip_prefix(start).map(String::from)).collect()
    }
}

pub fn page(html: impl Into<String>) -> axum::routing::MethodRouter {
    let html = html.into();
    any(async move || Html(html))
}

/// A state folder, and the binaries set up to use it.
pub struct User {
    pub home: TempDir,
    /// The value of `ACTIONDEX_BROWSER`.
    pub browser: Option<String>,
}

impl User {
    pub fn new() -> User {
        User { home: TempDir::new().unwrap(), browser: None }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("ACTIONDEX_HOME", self.home.path()).env("ACTIONDEX_BROWSER_ARGS", LOOPBACK_ONLY);
        command.envs(self.browser.iter().map(|browser| ("ACTIONDEX_BROWSER", browser)));
        command
    }

    pub fn actiondex(&self, arguments: &[&str]) -> Output {
        self.command(env!("CARGO_BIN_EXE_actiondex")).args(arguments).output().unwrap()
    }

    pub fn inspect(&self, arguments: &[&str]) -> Output {
        self.command(env!("CARGO_BIN_EXE_index-inspect")).args(arguments).output().unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path: PathBuf = self.home.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Runs a batch, and returns its results.
    pub fn batch(&self, flow: &str, url: &str, lines: &[Value], flags: &[&str]) -> Vec<Value> {
        let file = self.write("batch.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
        let output =
            self.actiondex(&[&["run", flow, "--url", url, "--batch", &file, "--json", "--trace"], flags].concat());
        let results = json_lines(&output);
        assert_eq!(results.len(), lines.len(), "{}", text(&output.stderr));
        results
    }
}

/// The processes that have the user's state folder on their command line.
pub fn browsers_of(user: &User) -> Vec<String> {
    let profile = format!("--user-data-dir={}", user.home.path().display());
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let own = processes
        .filter(|entry| std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| text(&line).contains(&profile)));
    own.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn json_lines(output: &Output) -> Vec<Value> {
    text(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// What a command printed, which must have ended with this code.
#[track_caller]
pub fn printed(output: &Output, code: i32) -> String {
    let all = text(&output.stdout) + &text(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{all}");
    all
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Serves a form whose results are [`echo`]'s.
pub fn airline_with(form: &str) -> Site {
    Site::serve(Router::new().route("/", page(form)).route("/results", echo()))
}

/// A list of strings, or one.
pub fn strings(value: &Value) -> Vec<&str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str).collect()
}

/// One field of every offer, sorted.
pub fn offered<'r>(result: &'r Value, field: &str) -> Vec<&'r str> {
    let mut values: Vec<_> =
        result["offers"].as_array().unwrap().iter().map(|offer| offer[field].as_str().unwrap()).collect();
    values.sort_unstable();
    values
}

/// The smallest form that takes any flight search, and sends it to `/results`.
pub const FLIGHT_FORM: &str = r#"<!doctype html><html lang="en"><form action="/results">
<p><label>From <select name="a"><option><option>Boston (BOS)<option>San Francisco (SFO)</select></label>
<label>To <select name="b"><option><option>Denver (DEN)<option>New York (JFK)</select></label>
<p><label>Depart <input type="date" name="c"></label> <label>Return <input type="date" name="d"></label>
<p><label>Adults <select name="e"><option>1<option>2<option>3</select></label>
<label>Cabin <select name="f"><option>Economy<option>Premium economy<option>Business<option>First</select></label>
<p><button>Search</button></form>"#;

pub const HOTEL_FORM: &str = r#"<!doctype html><html lang="en"><form action="/results">
<p><label>Destination <select name="a"><option><option>Lisbon<option>Porto</select></label>
<p><label>Check-in <input type="date" name="c"></label> <label>Check-out <input type="date" name="d"></label>
<p><label>Adults <select name="e"><option>1<option>2<option>3</select></label>
<p><button>Search</button></form>"#;

/// Answers any search with its own query and two fares.
pub fn echo() -> axum::routing::MethodRouter {
    get(async |Query(query): Query<HashMap<String, String>>| {
        let field = |name: &str| query.get(name).cloned().unwrap_or_default();
        let rows = "<li>06:15 – 14:40 <b>$305</b><li>09:00 – 17:20 <b>$412.50</b>";
        Html(format!(
            "<!doctype html><html lang=en-US><h1>{} to {}, {}</h1><ul>{rows}</ul>",
            field("a"),
            field("b"),
            field("c")
        ))
    })
}

pub fn trip() -> Value {
    serde_json::json!({"from": "SFO", "to": "JFK", "depart": "2037-03-09"})
}

/// Searches a form page whose results are [`echo`]'s. `more` is laid over [`trip`].
pub fn search(form: &str, more: Value) -> (Value, Site) {
    let site = airline_with(form);
    let mut params = trip();
    params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    (User::new().batch("flight-search", &site.url, &[params], &[]).remove(0), site)
}

#[track_caller]
pub fn assert_ok(result: &Value) {
    assert_eq!(result["status"], "ok", "{result:#}");
}

#[track_caller]
pub fn assert_refused(result: &Value, reason: &str) {
    assert_eq!(result["reason"], reason, "{result:#}");
    assert!(
        offered(result, "amount").is_empty() && result["step"].is_string() && result["trace"].is_array(),
        "{result:#}"
    );
}

/// Whether a note of the trace holds the text.
pub fn traced(result: &Value, text: &str) -> bool {
    result["trace"].as_array().unwrap().iter().any(|event| event["note"].as_str().unwrap().contains(text))
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub const ORIGIN: &str = r#"<select name="a"><option><option>Boston (BOS)<option>San Francisco (SFO)</select>"#;
pub const DEPART: &str = r#"<input type="date" name="c">"#;
pub const ADULTS: &str = r#"<label>Adults <select name="e"><option>1<option>2<option>3</select></label>"#;

/// The plain form with one part replaced, and what it sent.
pub fn sent(old: &str, new: &str, more: Value) -> String {
    assert!(FLIGHT_FORM.contains(old));
    let (result, site) = search(&FLIGHT_FORM.replace(old, new), more);
    assert_ok(&result);
    site.requests("/results?").concat()
}
