//! The browser's life, and what it keeps and loads.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Html;
use axum::routing::get;

use crate::kit::{
    FLIGHT_FORM, Site, User, assert_ok, assert_refused, browsers_of, echo, eventually, offered, page, trip,
};

fn profiles_of(user: &User) -> usize {
    std::fs::read_dir(user.home.path().join("profiles")).unwrap().count()
}

#[test]
fn the_browser_exits_after_sigkill_and_its_profile_is_swept() {
    let (site, user) = (Site::serve(Router::new().route("/", get(std::future::pending::<()>))), User::new());
    let mut command = user.command(env!("CARGO_BIN_EXE_index-inspect"));
    let mut child = command.arg(&site.url).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| !site.requests("/").is_empty());
    assert!(!browsers_of(&user).is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| browsers_of(&user).is_empty());
    assert_eq!(profiles_of(&user), 1);
    assert!(user.actiondex(&["doctor"]).status.success());
    assert_eq!(profiles_of(&user), 0);
}

#[test]
fn a_repeated_search_sees_todays_price() {
    let price = Arc::new(AtomicU32::new(300));
    let next = move || price.fetch_add(1, Ordering::Relaxed);
    let (for_page, for_data) = (next.clone(), next);
    const CACHED: [(&str, &str); 2] = [("cache-control", "max-age=3600"), ("access-control-allow-origin", "*")];
    let results = async move || {
        let script = "for (const host of ['127.0.0.1', 'localhost']) fetch(`//${host}:${location.port}/fare`).then((reply) => reply.text())
            .then((fare) => (r.innerHTML += `<li>09:00 – 17:20 $${fare}`))";
        (
            CACHED,
            Html(format!(
                "<html lang=en-US><meta charset=utf-8><ul id=r><li>06:15 – 14:40 ${}</ul><script>{script}</script>",
                for_page()
            )),
        )
    };
    let routes = Router::new().route("/", page(FLIGHT_FORM)).route("/results", get(results));
    let site = Site::serve(routes.route("/fare", get(async move || (CACHED, for_data().to_string()))));
    let results = User::new().batch("flight-search", &site.url, &[trip(), trip()], &[]);
    assert_eq!(offered(&results[0], "amount"), ["300", "301", "302"]);
    assert_eq!(offered(&results[1], "amount"), ["303", "304", "305"]);
}

#[test]
fn a_search_starts_without_the_last_ones_cookies_and_loads_no_images() {
    let form = async |headers: HeaderMap| {
        let script = "<script>if (localStorage.seen || sessionStorage.seen) fetch('/log?storage'); localStorage.seen = sessionStorage.seen = 1</script>";
        let body = if headers.contains_key("cookie") {
            "<p>Welcome back".into()
        } else {
            format!("{FLIGHT_FORM}<img src='/log?image'>{script}")
        };
        ([("set-cookie", "last=SFO")], Html(body))
    };
    let site = Site::serve(Router::new().route("/", get(form)).route("/results", echo()));
    User::new().batch("flight-search", &site.url, &[trip(), trip()], &[]).iter().for_each(assert_ok);
    assert_eq!(site.requests("/log?"), [""; 0]);
    User::new().batch("flight-search", &site.url, &[trip()], &["--load-media"]);
    assert_eq!(site.requests("/log?"), ["image"]);
}

#[test]
fn after_a_block_the_rest_of_a_batch_stays_away() {
    let refusal = async || (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")], "Slow down");
    let site = Site::serve(Router::new().route("/", page(FLIGHT_FORM)).route("/results", get(refusal)));
    let results = User::new().batch("flight-search", &site.url, &[trip(), trip()], &[]);
    assert_refused(&results[0], "refused");
    assert_refused(&results[1], "paused");
    assert_eq!(site.requests("/results").len(), 1);
}

#[test]
fn a_server_that_never_answers_ends_at_the_deadline_and_the_next_search_runs() {
    let visits = Arc::new(AtomicU32::new(0));
    let form = async move || {
        if visits.fetch_add(1, Ordering::Relaxed) == 0 {
            std::future::pending::<()>().await;
        }
        Html(FLIGHT_FORM)
    };
    let site = Site::serve(Router::new().route("/", get(form)).route("/results", echo()));
    let results = User::new().batch("flight-search", &site.url, &[trip(), trip()], &["--deadline", "10"]);
    assert_refused(&results[0], "timeout");
    assert_ok(&results[1]);
}

#[test]
fn an_address_that_leads_nowhere_fails() {
    let url = Site::serve(Router::new()).url.clone();
    assert_refused(&User::new().batch("flight-search", &url, &[trip()], &[])[0], "unreachable");
}

#[test]
fn a_saved_page_is_read_offline_in_its_own_encoding() {
    let (site, user) = (Site::serve(Router::new()), User::new());
    let html = format!(
        r#"<html lang="ja"><meta charset="shift_jis"><script src="{}log?script"></script><ul><li><b>空鳥航空</b> 06:15 - 08:40 12,800円<li><b>北風航空</b> 09:00 - 11:20 9,900円</ul>"#,
        site.url
    );
    let file = user.write("page.html", encoding_rs::SHIFT_JIS.encode(&html).0);
    let result = &crate::kit::json_lines(&user.actiondex(&["extract", &file, "--json"]))[0];
    assert_eq!(
        [offered(result, "amount"), offered(result, "currency"), offered(result, "name")],
        [["12800", "9900"], ["JPY", "JPY"], ["北風航空", "空鳥航空"]]
    );
    assert!(site.requests("/").is_empty());
}
