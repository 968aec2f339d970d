//! What Firefox, a WebDriver endpoint and an attached Chromium promise. `make browsers` runs the ignored tests too.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::{delete, get, post};
use rustix::process::{Pid, Signal, kill_process};

use crate::kit::{
    FLIGHT_FORM, ORIGIN, Site, User, assert_has, assert_ok, assert_refused, echo, eventually, json_lines, offered,
    page, printed, traced, trip,
};
use crate::stand::Stand;

const CACHED: [(&str, &str); 2] = [("cache-control", "max-age=3600"), ("access-control-allow-origin", "*")];

/// Each of its prices is new, and may be cached. The second comes late, from another origin, with no sign of loading.
/// It logs the cookie and the storage that each visit of its form begins with.
fn tricky_airline() -> Site {
    let [visits, price] = [0, 300].map(|first| Arc::new(AtomicUsize::new(first)));
    let next = move || price.fetch_add(1, Ordering::Relaxed);
    let (for_page, for_data) = (next.clone(), next);
    let form = async move |headers: HeaderMap| {
        let cookie = headers.get("cookie").map_or("", |cookie| cookie.to_str().unwrap());
        let script = format!(
            "<script>fetch('/log?with={cookie},' + (localStorage.last ?? '')); localStorage.last = 'SFO'</script>"
        );
        let body = match visits.fetch_add(1, Ordering::Relaxed) {
            0 => FLIGHT_FORM.replace("<button>", r#"<button onclick="alert('Fares may change')">"#),
            1 => FLIGHT_FORM.into(),
            2 => "<h1>Skylark</h1><iframe id=f style='margin:150px;width:800px;height:400px'></iframe>
                  <script>f.src = `//localhost:${location.port}/widget`</script>"
                .into(),
            _ => FLIGHT_FORM.replace("/results", "/busy"),
        };
        ([("set-cookie", "last=SFO")], Html(body + &script))
    };
    let results = async move || {
        let script = "fetch('/delay?ms=700').then(() => fetch(`//localhost:${location.port}/fare`)).then((reply) => reply.text())
            .then((fare) => (r.innerHTML += `<li>09:00 – 17:20 $${fare}`))";
        let list = format!("<ul id=r><li>06:15 – 14:40 ${}</ul>", for_page());
        (CACHED, Html(format!("<html lang=en-US><meta charset=utf-8>{list}<script>{script}</script>")))
    };
    let widget = FLIGHT_FORM
        .replace(ORIGIN, r#"<input name="a" value="Boston">"#)
        .replace(r#"/results""#, r#"/echo" target="_blank""#);
    // As React does, it takes a date only if that did not come through its own setter.
    let widget = widget.replace(r#"name="c">"#, r#"id="day"><input type="hidden" name="c">"#)
        + "<script>let isOwn; const { get, set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value');
           Object.defineProperty(day, 'value', { get, set(value) { isOwn = true; set.call(day, value) } });
           day.onchange = () => isOwn || (day.form.c.value = day.value)</script>";
    let busy = async || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "5000")], "");
    let routes = Router::new().route("/", get(form)).route("/results", get(results)).route("/widget", page(widget));
    let routes = routes.route("/fare", get(async move || (CACHED, for_data().to_string())));
    Site::serve(routes.route("/echo", echo()).route("/busy", get(busy)).route("/own", page(OWN_TAB)))
}

/// Returns what the site found at each visit.
fn search_tricky(site: &Site, stand: &Stand, sees_headers: bool) -> Vec<String> {
    let user = stand.user();
    let before = stand.occupants(&user);
    let results = user.batch(
        "flight-search",
        &site.url,
        &vec![trip(); 4 + usize::from(sees_headers)],
        &["--deadline", "90", "--no-shortcuts"],
    );
    results[..3].iter().for_each(assert_ok);
    assert_eq!([0, 1].map(|at| offered(&results[at], "amount")), [["300", "301"], ["302", "303"]]);
    assert!(traced(&results[0], "Fares may change"), "{:#}", results[0]);
    assert_eq!(offered(&results[2], "amount"), ["305", "412.50"]);
    assert!(
        matches!(&site.requests("/echo?")[..], [sent] if sent.starts_with("a=S") && sent.contains("&c=2037-03-09")),
        "{:?}",
        site.requests("/echo?")
    );
    assert_refused(&results[3], "refused");
    if sees_headers {
        let pause = results[4]["message"].as_str().unwrap().split(' ').find_map(|word| word.parse::<u32>().ok());
        assert!(pause > Some(4000), "{:#}", results[4]);
    }
    eventually(|| stand.occupants(&user) == before);
    site.requests("/log?with=")
}

const NOTHING_KEPT: [&str; 4] = [","; 4];

#[test]
fn firefox_keeps_every_promise() {
    assert_eq!(search_tricky(&tricky_airline(), &Stand::firefox(), true), NOTHING_KEPT);
}

#[test]
fn an_endpoint_keeps_every_promise() {
    assert_eq!(search_tricky(&tricky_airline(), &Stand::chromedriver(""), true), NOTHING_KEPT);
}

#[test]
#[ignore = "slow"]
fn an_endpoint_without_bidi_answers_or_says_what_it_cannot() {
    let stand = Stand::chromedriver("?webSocketUrl=false");
    assert_eq!(search_tricky(&tricky_airline(), &stand, false), NOTHING_KEPT);
    let user = stand.user();
    let refusal = user.actiondex(&["extract", &user.write("page.html", "<p>Saved")]);
    assert_has(&printed(&refusal, 1), &["warning: ", "without WebDriver BiDi", "keep a saved page offline"]);
}

/// It signs in, and then tells without end what it has.
const OWN_TAB: &str = "<script>document.cookie = 'member=me'; localStorage.last = 'BOS'; localStorage.draft = 'letter';
    setInterval(() => fetch(`/log?own=${document.cookie},${localStorage.draft}`), 200)</script>";

#[test]
fn an_attached_browser_lends_its_session_and_loses_nothing() {
    let site = tricky_airline();
    let stand = Stand::attached(&format!("{}own", site.url));
    eventually(|| !site.requests("/log?own=").is_empty());
    let found = search_tricky(&site, &stand, true);
    assert_eq!(found[..2], ["member=me,BOS", "member=me;%20last=SFO,SFO"]);
    let told = site.requests("/log?own=").len();
    eventually(|| site.requests("/log?own=").len() > told);
    assert_eq!(site.requests("/log?own=").pop().unwrap(), "member=me;%20last=SFO,letter");
    assert_eq!(site.requests("/own").len(), 1);
}

/// The signal comes while the browser waits for a server that never answers.
fn assert_leaves_nothing(stand: &Stand, signal: Signal) {
    let (site, user) = (Site::serve(Router::new().route("/", get(std::future::pending::<()>))), stand.user());
    let before = stand.occupants(&user);
    let mut child =
        user.command(env!("CARGO_BIN_EXE_index-inspect")).arg(&site.url).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| !site.requests("/").is_empty());
    assert_ne!(stand.occupants(&user), before);
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap();
    eventually(|| stand.occupants(&user) == before);
}

#[test]
fn firefox_ends_after_sigkill() {
    assert_leaves_nothing(&Stand::firefox(), Signal::KILL);
}

#[test]
fn a_signal_ends_the_remote_session_and_closes_our_tab() {
    assert_leaves_nothing(&Stand::chromedriver(""), Signal::TERM);
    assert_leaves_nothing(&Stand::attached("about:blank"), Signal::INT);
}

#[test]
#[ignore = "slow"]
fn a_session_that_comes_after_the_signal_is_ended() {
    let stand = Stand::chromedriver("");
    let user = stand.user();
    let mut child = user.command(env!("CARGO_BIN_EXE_actiondex")).arg("doctor").stdout(Stdio::null()).spawn().unwrap();
    eventually(|| !stand.occupants(&user).is_empty());
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    child.wait().unwrap();
    eventually(|| stand.occupants(&user).is_empty());
}

#[test]
#[ignore = "slow"]
fn every_command_works_with_every_kind() {
    for start in [Stand::firefox, || Stand::chromedriver(""), || Stand::attached("about:blank")] {
        let (stand, site) = (start(), Site::serve(Router::new().route("/", page(FLIGHT_FORM))));
        let user = stand.user();
        assert_has(&printed(&user.actiondex(&["doctor"]), 0), &["a test form was indexed"]);
        assert_has(&printed(&user.inspect(&[&site.url, "--json"]), 0), &["submit_search"]);
        let calls = format!("<script src='{0}log?script'></script><script>fetch('{0}log?data')</script>", site.url);
        let saved = user.write(
            "page.html",
            format!("<html lang=en-US>{calls}<ul><li>06:15 - 14:40 $305<li>09:00 - 17:20 $412</ul>"),
        );
        assert_eq!(offered(&json_lines(&user.actiondex(&["extract", &saved, "--json"]))[0], "amount"), ["305", "412"]);
        assert_eq!(site.requests("/log?"), [""; 0]);

        let missing = &user.batch(
            "hotel-search",
            &site.url,
            &[serde_json::json!({"destination": "Lisbon", "check_in": "2037-03-09", "check_out": "2037-03-12"})],
            &[],
        )[0];
        let report = user.home.path().join("report.html").display().to_string();
        printed(&user.inspect(&[missing["trace_id"].as_str().unwrap(), "--html", &report]), 0);
        assert!(std::fs::read_to_string(report).unwrap().contains("/9j/"), "no screenshot from {}", stand.address);

        let url = site.url.clone();
        drop(site);
        assert_refused(&user.batch("flight-search", &url, &[trip()], &[])[0], "unreachable");
    }
}

#[test]
fn an_address_that_cannot_be_used_is_explained_without_its_password() {
    let site = Site::serve(Router::new());
    let at = |scheme: &str| site.url.replace("http://", scheme);
    for (address, advice) in [
        (at("webdriver://me:secret@"), "webdriver+http://HOST:PORT"),
        (at("webdriver+http://me:secret@"), "cannot use the browser at http://127.0.0.1:"),
        (at("http://"), "not Chromium's debugging port"),
        (at("ws://") + "devtools/page/secret", "one tab's"),
    ] {
        let said = printed(&User { browser: Some(address), ..User::new() }.actiondex(&["doctor"]), 1);
        assert!(said.contains(advice) && !said.contains("secret"), "{said}");
    }
}

#[test]
fn a_session_is_ended_with_the_endpoints_password() {
    let ends = Arc::new(AtomicUsize::new(0));
    let counted = ends.clone();
    let begin = async || axum::Json(serde_json::json!({"value": {"sessionId": "s", "capabilities": {}}}));
    let end = async move |headers: HeaderMap| {
        counted.fetch_add(
            usize::from(headers.get("authorization").is_some_and(|own| own == "Basic bWU6a2V5")),
            Ordering::Relaxed,
        );
    };
    let grid = Site::serve(Router::new().route("/session", post(begin)).route("/session/s", delete(end)));
    let browser = Some(grid.url.replace("http://", "webdriver+http://me:key@"));
    printed(&User { browser, ..User::new() }.actiondex(&["doctor"]), 1);
    assert_eq!(ends.load(Ordering::Relaxed), 1);
}

#[test]
fn a_feed_is_refused_over_webdriver() {
    let (site, user) = (Site::serve(Router::new()), Stand::firefox().user());
    let file = user.write("site.toml", "[feed]\nresponse = '/fares'\nlist = '/fares'\namount = '/price'");
    assert_has(
        &printed(&user.actiondex(&["extract", &site.url, "--site", &file]), 2),
        &["[feed] cannot be read over WebDriver"],
    );
}
