//! Booking stops before payment, pays only when told to, and never twice.

use std::process::Stdio;

use axum::Router;
use axum::routing::post;
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, assert_refused, eventually, offered, page, text};

const FLIGHTS: &str = r#"<html lang="en-US"><meta charset="utf-8"><h1>SFO to JFK</h1><ul>
  <li>SK 512 06:15 – 14:40 $305 <a href="/passenger?flight=512">Select</a><li>SK 77 09:00 – 17:20 $212 <a href="/passenger?flight=77">Select</a></ul>"#;
const PASSENGER: &str = r#"<html lang="en-US"><form action="/review"><p><label>First name <input name="given"></label>
  <label>Last name <input name="family"></label><p><button>Continue</button></form>"#;
const REVIEW: &str = r#"<html lang="en-US"><h1>Review</h1><p>Passenger: ODALYS Quennell</p><p>Fare $212.00</p><p>Taxes $31.40</p><p>Total $243.40</p>
  <form method="post" action="/pay"><button>Pay now</button></form>"#;
const PAY: [&str; 3] = ["--pay", "--max-price", "250 USD"];

fn airline(pay: axum::routing::MethodRouter) -> Site {
    let pages = [("/", FLIGHT_FORM), ("/results", FLIGHTS), ("/passenger", PASSENGER), ("/review", REVIEW)];
    Site::serve(
        pages.into_iter().fold(Router::new(), |routes, (path, html)| routes.route(path, page(html))).route("/pay", pay),
    )
}

fn order(flight: &str) -> Value {
    json!({"from": "SFO", "to": "JFK", "depart": "2037-03-09", "flight": flight, "first_name": "Odalys", "last_name": "Quennell"})
}

fn book(user: &User, site: &Site, flight: &str, flags: &[&str]) -> Value {
    let result = user.batch("flight-booking", &site.url, &[order(flight)], flags).remove(0);
    let all = result.to_string().to_lowercase();
    assert!(!all.contains("odalys") && !all.contains("quennell"), "{result:#}");
    result
}

#[test]
fn by_default_it_reports_the_total_and_pays_nothing() {
    let site = airline(page("Booking confirmed"));
    for flight in ["cheapest", "sk77", "9:00"] {
        let result = book(&User::new(), &site, flight, &[]);
        assert_eq!((offered(&result, "total"), &result["paid"]), (vec!["243.40"], &Value::Null), "{result:#}");
    }
    assert_eq!(site.requests("/passenger?"), ["flight=77"; 3]);
    assert_eq!(site.requests("/review?"), ["given=Odalys&family=Quennell"; 3]);
    assert!(site.requests("/pay").is_empty());
}

#[test]
fn a_total_above_the_limit_or_in_another_currency_is_not_paid() {
    let site = airline(page("Booking confirmed"));
    for limit in ["243.39 USD", "900 EUR"] {
        assert_refused(&book(&User::new(), &site, "cheapest", &["--pay", "--max-price", limit]), "over_limit");
    }
    assert!(text(&User::new().actiondex(&["run", "flight-booking", "--pay"]).stderr).contains("--max-price"));
    assert!(site.requests("/pay").is_empty());
}

#[test]
fn a_trip_is_paid_for_once() {
    let (site, user) = (airline(page("<h1>Booking confirmed for Odalys Quennell</h1>")), User::new());
    let paid = book(&user, &site, "cheapest", &PAY);
    assert_ok(&paid);
    assert!(paid["paid"].as_str().unwrap().starts_with("Booking confirmed"));
    assert_refused(&book(&user, &site, "SK512", &PAY), "already_paid");
    assert_eq!(site.requests("/pay").len(), 1);
}

#[test]
fn killed_in_mid_payment_it_never_pays_twice() {
    let (site, user) = (airline(post(std::future::pending::<()>)), User::new());
    let batch = user.write("order.jsonl", order("cheapest").to_string());
    let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
    let mut child = command
        .args(["run", "flight-booking", "--url", &site.url, "--batch", &batch])
        .args(PAY)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| !site.requests("/pay").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_refused(&book(&user, &site, "cheapest", &PAY), "already_paid");
    assert_eq!(site.requests("/pay").len(), 1);
}

#[test]
fn a_continue_button_that_pays_is_not_pressed() {
    let passenger = PASSENGER.replace("Continue", "Continue and pay").replace("/review", "/pay");
    let site = Site::serve(
        Router::new()
            .route("/", page(FLIGHT_FORM))
            .route("/results", page(FLIGHTS))
            .route("/passenger", page(passenger)),
    );
    assert_eq!(book(&User::new(), &site, "cheapest", &[])["status"], "needs_review");
    assert!(site.requests("/pay").is_empty());
}

fn airline_listing(flights: &str, back: &str) -> Site {
    let pages =
        [("/", FLIGHT_FORM), ("/results", flights), ("/back", back), ("/passenger", PASSENGER), ("/review", REVIEW)];
    Site::serve(pages.into_iter().fold(Router::new(), |routes, (path, html)| routes.route(path, page(html))))
}

#[test]
fn an_offer_on_an_earlier_page_can_be_picked() {
    let paged = r#"<html lang="en-US"><meta charset="utf-8"><h1>SFO to JFK</h1><ul id="l"></ul><p><button>1</button> <button>2</button> <button>3</button><script>
      const show = (page) => (l.innerHTML = [0, 1].map((n) => `<li>SK ${page}${n}0 0${page}:${n}5 – 14:40 $${page}${n}9 <a href="/passenger?flight=${page}${n}0">Select</a>`).join(''));
      onclick = ({ target }) => { if (target.matches('button')) show(target.textContent); }; show(1);</script>"#;
    let site = airline_listing(paged, "");
    assert_ok(&book(&User::new(), &site, "cheapest", &[]));
    assert_eq!(site.requests("/passenger?"), ["flight=100"]);
}

#[test]
fn the_way_back_is_picked_where_the_site_lists_it_next() {
    let back = r#"<html lang="en-US"><meta charset="utf-8"><h1>JFK to SFO, 16 March 2037</h1><ul>
      <li>SK 80 08:00 – 11:30 $150 <a href="/passenger?back=80">Select</a><li>SK 82 18:10 – 21:40 $170 <a href="/passenger?back=82">Select</a></ul>"#;
    let round_trip = |flight: &str| {
        let mut order = order("cheapest");
        (order["return"], order["return_flight"]) = (json!("2037-03-16"), json!(flight));
        order
    };
    let orders = [round_trip("cheapest"), round_trip("18:10")];
    let site = airline_listing(&FLIGHTS.replace("/passenger", "/back"), back);
    User::new().batch("flight-booking", &site.url, &orders, &[]).iter().for_each(assert_ok);
    assert_eq!(site.requests("/passenger?"), ["back=80", "back=82"]);

    let results = User::new().batch("flight-booking", &airline_listing(FLIGHTS, "").url, &orders, &[]);
    assert_ok(&results[0]);
    assert_refused(&results[1], "not_offered");
}
