//! The traps of results pages in `tests/fixtures/results/`.

use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, HOTEL_FORM, Site, User, offered, page, root, strings};

/// The beginnings of the fixtures' names, for each test.
const KINDS: [&[&str]; 5] = [
    &["money-", "basis-", "hotel-"],
    &["offers-", "fine-"],
    &["list-"],
    &["query-"],
    &["none-", "empty-", "blocked-", "failed-"],
];

/// What is wrong with the result for a fixture, if anything.
fn fault(html: String) -> Option<String> {
    let stated = html.split_once(r#"id="expect">"#).and_then(|(_, rest)| rest.split_once("</script>")).unwrap().0;
    let expect: Value = serde_json::from_str(stated).unwrap();
    let flow = expect["flow"].as_str().unwrap_or("flight-search");
    let (form, mut params) = match flow {
        "flight-search" => (FLIGHT_FORM, json!({"from": "SFO", "to": "JFK", "depart": "2037-03-09"})),
        _ => (
            HOTEL_FORM,
            json!({"destination": "Lisbon", "check_in": "2037-03-09", "check_out": "2037-03-12", "adults": 2}),
        ),
    };
    params.as_object_mut().unwrap().extend(expect["params"].as_object().cloned().unwrap_or_default());
    let places = ["from", "to", "destination"].iter().filter_map(|name| expect["params"][name].as_str());
    let form = form.replace(
        "<option><option>",
        &format!("<option><option>{}", places.map(|place| format!("{place}<option>")).collect::<String>()),
    );
    let status = StatusCode::from_u16(expect["http"].as_u64().unwrap_or(200) as u16).unwrap();
    let site =
        Site::serve(Router::new().route("/", page(form)).route("/results", get(async move || (status, Html(html)))));

    let rounds = std::env::var("ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let flags = [strings(&expect["args"]), vec!["--concurrency", "2"]].concat();
    User::new().batch(flow, &site.url, &vec![params; rounds], &flags).iter().find_map(|result| misfit(result, &expect))
}

fn misfit(result: &Value, expect: &Value) -> Option<String> {
    let mut amounts = strings(&expect["amounts"]);
    amounts.sort_unstable();
    let all_have =
        |field: &str| expect[field].is_null() || offered(result, field).iter().all(|each| expect[field] == *each);
    let is_right = strings(&expect["status"]).contains(&result["status"].as_str().unwrap())
        && (result["status"] != "ok"
            || offered(result, "amount") == amounts && all_have("currency") && all_have("basis"));
    let offers = ["amount", "currency", "basis"].map(|field| offered(result, field).join(" "));
    (!is_right).then(|| {
        format!("wanted {expect}\n  got {} {offers:?} {} {}", result["status"], result["reason"], result["message"])
    })
}

/// `TRAP=name` runs the fixtures that have that in their name, and `ROUNDS=n` runs each that often.
fn check(prefixes: &[&str]) {
    let only = std::env::var("TRAP").unwrap_or_default();
    let files = std::fs::read_dir(root().join("tests/fixtures/results")).unwrap().map(|entry| entry.unwrap().path());
    let named = files.map(|path| (path.file_name().unwrap().to_string_lossy().into_owned(), path));
    let named = named.inspect(|(name, _)| {
        assert!(name == "README.md" || KINDS.concat().iter().any(|kind| name.starts_with(kind)), "no test runs {name}");
    });
    let own: Vec<_> = named.filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix))).collect();
    assert!(!own.is_empty());
    let chosen = own.iter().filter(|(name, _)| name.contains(&only));
    let faults: Vec<_> = chosen
        .filter_map(|(name, path)| Some(format!("{name}: {}", fault(std::fs::read_to_string(path).unwrap())?)))
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn amounts_are_exact_and_have_their_currency_and_basis() {
    check(KINDS[0]);
}

#[test]
fn only_offers_are_offers() {
    check(KINDS[1]);
}

#[test]
fn a_list_is_read_to_its_end_or_refused() {
    check(KINDS[2]);
}

#[test]
fn results_for_another_query_are_never_ok() {
    check(KINDS[3]);
}

#[test]
fn no_results_blocks_and_failures_are_told_apart() {
    check(KINDS[4]);
}
