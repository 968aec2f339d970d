//! Results addresses that are learned. Every site here prices a search by what it takes the query to be.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::Router;
use axum::extract::{Form, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, offered, page, traced};

type Fields = HashMap<String, String>;

fn form() -> String {
    let codes = ["BOS", "SFO", "DEN", "JFK"];
    codes.iter().fold(FLIGHT_FORM.into(), |form: String, code| {
        let start = form[..form.find(&format!("({code})")).unwrap()].rfind("<option>").unwrap();
        format!("{}<option value={code}{}", &form[..start], &form[start + "<option".len()..])
    })
}

/// The fare is the day of the month, after the number of adults, and `more`.
fn results(query: &Fields, more: u32) -> Response {
    let (day, adults) = (&query["c"][8..], &query["e"]);
    let fare = format!("{adults}{day}").parse::<u32>().unwrap() + more;
    Html(format!(
        "<html lang=en-US><h1>{} to {}, {}, {adults} adults</h1><ul><li>06:15 – 14:40 <b>${fare}</b><li>09:00 – 17:20 <b>$999</b></ul>",
        query["a"], query["b"], query["c"]
    ))
    .into_response()
}

fn site(answer: impl Fn(Fields, HeaderMap) -> Response + Clone + Send + Sync + 'static) -> Site {
    let results = get(async move |Query(query), headers| answer(query, headers));
    Site::serve(Router::new().route("/form", page(form())).route("/results", results))
}

/// Searches those days of March, and returns how often the form was loaded for it.
#[track_caller]
fn search(user: &User, site: &Site, days: &[u32], flags: &[&str]) -> (usize, Vec<Value>) {
    let before = site.requests("/form").len();
    let trip =
        |day: &u32| json!({"from": "SFO", "to": "JFK", "depart": format!("2037-03-{day}"), "adults": 1 + day % 3});
    let trips: Vec<_> = days.iter().map(trip).collect();
    let results = user.batch("flight-search", &format!("{}form", site.url), &trips, flags);
    for (result, day) in results.iter().zip(days) {
        assert_ok(result);
        assert_eq!(offered(result, "amount")[0], format!("{}{day}", 1 + day % 3), "{result:#}");
    }
    (site.requests("/form").len() - before, results)
}

const LEARNING: [u32; 3] = [13, 14, 16];

#[test]
fn a_learned_address_outlasts_the_process_and_can_be_turned_off() {
    let (user, site) = (User::new(), site(|query, _| results(&query, 0)));
    search(&user, &site, &LEARNING, &[]);
    assert_eq!(search(&user, &site, &[21, 22, 23], &[]).0, 0);
    assert_eq!(search(&user, &site, &[24], &["--no-shortcuts"]).0, 1);
    assert_eq!(search(&user, &site, &[24], &["--site", &user.write("site.toml", "shortcuts = false")]).0, 1);
}

#[test]
fn a_shortcut_that_stops_working_is_dropped_and_the_form_answers_in_the_same_search() {
    for way_of_failing in [1, 2] {
        let state = Arc::new(AtomicU32::new(0));
        let shared = state.clone();
        let site = site(move |mut query, headers| {
            match shared.load(Ordering::SeqCst) * u32::from(!headers.contains_key(header::REFERER)) {
                1 => query.insert("c".into(), "2037-03-20".into()),
                2 => return StatusCode::FORBIDDEN.into_response(),
                _ => None,
            };
            results(&query, 0)
        });
        let user = User::new();
        search(&user, &site, &LEARNING, &[]);
        state.store(way_of_failing, Ordering::SeqCst);
        let (forms, results) = search(&user, &site, &[21, 22], &[]);
        assert!(forms == 2 && traced(&results[0], "in place of the shortcut"), "{results:#?}");
    }
}

#[test]
fn a_site_that_asks_us_to_wait_is_not_asked_again_through_its_form() {
    let site = site(|query, _| match &*query["c"] {
        "2037-03-21" => (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "60")]).into_response(),
        _ => results(&query, 0),
    });
    let user = User::new();
    let (forms, _) = search(&user, &site, &LEARNING, &[]);
    let trip = json!({"from": "SFO", "to": "JFK", "depart": "2037-03-21"});
    let results = user.batch("flight-search", &format!("{}form", site.url), &[trip.clone(), trip], &[]);
    assert_eq!([&results[0]["reason"], &results[1]["reason"]], ["refused", "paused"]);
    assert_eq!(site.requests("/form").len(), forms);
}

#[test]
fn an_address_that_shows_the_query_at_other_prices_is_never_trusted() {
    let site = site(|query, headers| results(&query, if headers.contains_key(header::REFERER) { 0 } else { 40 }));
    assert_eq!(search(&User::new(), &site, &[13, 14, 16, 17, 18], &[]).0, 5);
}

#[test]
fn a_search_that_is_posted_or_has_an_id_always_goes_through_the_form() {
    let searches = Arc::new(AtomicU32::new(0));
    let onward =
        |query: &Fields| format!("/results?a={}&b={}&c={}&e={}", query["a"], query["b"], query["c"], query["e"]);
    let numbered = get(async move |Query(query): Query<Fields>| {
        Redirect::to(&format!("{}&s={}", onward(&query), searches.fetch_add(1, Ordering::SeqCst)))
    });
    let posted = post(async move |Form(query): Form<Fields>| Redirect::to(&onward(&query)));
    let by_script =
        r#"action="/results" onsubmit="fetch('/log', {method: 'POST'}).then(() => this.submit()); return false""#;
    for action in [r#"action="/send" method="post""#, r#"action="/send""#, by_script] {
        let routes = Router::new()
            .route("/form", page(form().replace(r#"action="/results""#, action)))
            .route("/send", numbered.clone().merge(posted.clone()))
            .route("/results", get(async |Query(query)| results(&query, 0)));
        assert_eq!(search(&User::new(), &Site::serve(routes), &[13, 14, 16, 16, 16], &[]).0, 5, "{action}");
    }
}

#[test]
fn a_party_that_the_page_does_not_show_back_goes_through_the_form() {
    let site = site(|query, _| {
        let fare = format!("{}{}", query["e"], &query["c"][8..]);
        let rows = format!("<li>06:15 – 14:40 <b>${fare}</b><li>09:00 – 17:20 <b>$999</b>");
        Html(format!("<html lang=en-US><h1>SFO to JFK, {}</h1><ul>{rows}</ul>", query["c"])).into_response()
    });
    let user = User::new();
    search(&user, &site, &[15, 18, 13], &[]);
    assert_eq!([search(&user, &site, &[21], &[]).0, search(&user, &site, &[22], &[]).0], [0, 1]);
}
