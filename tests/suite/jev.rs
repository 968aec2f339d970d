//! Jev as the judge of close calls: against `laya-serve`, and against a service whose answers a test sets.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};

use crate::daemon::rig::Dial;
use crate::kit::*;

/// Its back end without weights picks the first option, with no confidence.
struct Laya {
    process: Child,
    url: String,
}

impl Laya {
    fn start() -> Laya {
        let mut command = Command::new("python3");
        command.args(["-m", "laya_serve.cli", "--host", "127.0.0.1", "--port", "0"]);
        command.env("PYTHONPATH", root().join("target/tools/laya"));
        command.envs([("LAYA_SERVE_BACKEND", "fake"), ("LAYA_SERVE_API_KEY", "key")]);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = log.find_map(|line| line.split(' ').find(|word| word.starts_with("http://")).map(String::from));
        std::thread::spawn(move || log.count());
        Laya { process, url: url.expect("laya-serve did not start; run `make tools`") }
    }
}

impl Drop for Laya {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

struct Service {
    site: Site,
    requests: Dial<Vec<(HeaderMap, Value)>>,
}

/// `answer` is given each request, and how many came before it.
fn service(answer: impl Fn(&Value, usize) -> Response + Clone + Send + Sync + 'static) -> Service {
    let (requests, kept) = Dial::at(Vec::new());
    let take = async move |headers: HeaderMap, body: String| {
        let (body, count): (Value, _) = (body.parse().unwrap(), kept.get().len());
        kept.change(|all| all.push((headers, body.clone())));
        answer(&body, count)
    };
    Service { site: Site::serve(Router::new().route("/v1/systemone", post(take))), requests }
}

/// Picks for each question the option that holds the text.
fn picks(request: &Value, wanted: &str) -> Response {
    let answer = |(name, question): (&String, &Value)| {
        let options = question["criteria"].as_object().unwrap();
        let choice = options.iter().find(|(_, text)| text.as_str().unwrap().contains(wanted)).unwrap().0;
        let shares: Value = options.keys().map(|own| (own, if own == choice { 0.8 } else { 0.1 })).collect();
        (name.clone(), json!({"type": "choice", "choice": choice, "confidence": 0.75, "probabilities": shares}))
    };
    let answers: Value = request["questions"].as_object().unwrap().iter().map(answer).collect();
    axum::Json(json!({"model": "jev-test", "answers": answers})).into_response()
}

/// Two fields are "To", and only the one named `b` is sent. The other comes first.
fn form() -> String {
    let decoy = r#"<label>To <select name="via"><option><option>Denver (DEN)<option>New York (JFK)</select></label>"#;
    FLIGHT_FORM.replace("<label>To ", &format!("{decoy}<label>To "))
}

fn airline() -> Site {
    airline_with(&form())
}

fn run(user: &User, flow: &str, site: &Site, trips: &[Value], variables: &[(&str, &str)]) -> Vec<Value> {
    let file = user.write("trips.jsonl", trips.iter().map(|trip| format!("{trip}\n")).collect::<String>());
    let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
    command.args(["run", flow, "--url", &site.url, "--batch", &file, "--json", "--trace", "--no-shortcuts"]);
    command.args(["--concurrency", "2"]).env("TYPESAFE_API_KEY", "key").envs(variables.iter().copied());
    json_lines(&command.output().unwrap())
}

fn asking(user: &User, site: &Site, service: &str, more: &[(&str, &str)]) -> Value {
    let variables = [&[("ACTIONDEX_JEV", "on"), ("TYPESAFE_BASE_URL", service)], more].concat();
    run(user, "flight-search", site, &[trip()], &variables).remove(0)
}

fn ruling(result: &Value) -> &Value {
    &result["steps"].as_array().unwrap().iter().find(|step| step["id"] == "destination").unwrap()["jev"]
}

#[test]
fn laya_serve_takes_the_question_and_its_pick_is_verified_and_kept() {
    let (laya, site, user) = (Laya::start(), airline(), User::new());
    let refused = asking(&user, &site, &laya.url, &[("TYPESAFE_API_KEY", "wrong")]);
    assert!(traced(&refused, "401; check TYPESAFE_API_KEY"), "{refused:#}");
    let unsure = asking(&user, &site, &laya.url, &[]);
    assert_refused(&unsure, "unconfirmed");
    assert!(traced(&unsure, "too unsure"), "{unsure:#}");

    let (url, any) = (laya.url.clone(), [("ACTIONDEX_JEV_CONFIDENCE", "0")]);
    let first = asking(&user, &site, &url, &any);
    assert_ok(&first);
    let expected = json!({"choice": "option_1", "probability": 0.333, "confidence": 0.0, "margin": 0.0, "model": "laya-english", "cached": false});
    assert_eq!(ruling(&first), &expected);
    drop(laya);
    let second = asking(&user, &site, &url, &any);
    assert_ok(&second);
    assert_eq!(ruling(&second)["cached"], true);
}

#[test]
fn a_site_costs_one_call_and_none_unless_turned_on() {
    let site = airline_with(&form().replace("<button>", r#"<button name="a2">Search</button> <button name="b2">"#));
    let (service, user) = (service(|request, _| picks(request, r#"named "b"#)), User::new());
    let address = ("TYPESAFE_BASE_URL", &*service.site.url);
    assert_refused(&run(&user, "flight-search", &site, &[trip()], &[address])[0], "unconfirmed");
    assert!(service.requests.get().is_empty());
    let trips = [trip(), json!({"from": "BOS", "to": "DEN", "depart": "2037-04-01"})];
    for _process in 0..2 {
        for result in run(&user, "flight-search", &site, &trips, &[address, ("ACTIONDEX_JEV", "on")]) {
            assert_ok(&result);
            assert_eq!(["probability", "confidence", "margin"].map(|name| &ruling(&result)[name]), [0.8, 0.75, 0.7]);
        }
    }
    let [(headers, request)] = &service.requests.get()[..] else { panic!("not one call") };
    assert!(headers["authorization"] == "Bearer key" && request["model"] == "jev-latest");
    assert_has(&request.to_string(), &["enter the place", "submit search", "delegate"]);
    assert_eq!(site.requests("/results").iter().filter(|sent| sent.contains("b2=")).count(), 4);
}

#[test]
fn a_wrong_pick_is_no_answer_and_is_not_kept_and_delegate_needs_review() {
    let (site, user) = (airline(), User::new());
    let wrong = service(|request, _| picks(request, r#"named "via""#));
    assert_refused(&asking(&user, &site, &wrong.site.url, &[]), "unconfirmed");
    assert!(!user.home.path().join("jev").exists());

    let (shy, sent) = (service(|request, _| picks(request, "leave it to a person")), site.requests("/results").len());
    let result = asking(&user, &site, &shy.site.url, &[]);
    assert_refused(&result, "ambiguous");
    assert_has(result["message"].as_str().unwrap(), &["delegate (probability 0.8, confidence 0.75, margin 0.7)"]);
    assert_eq!(site.requests("/results").len(), sent);
}

#[test]
fn a_service_in_trouble_is_tried_again_and_then_done_without() {
    // Here the first field is the right one, so the search passes with nobody's help.
    let decoy = r#"<label>To <select name="via"><option><option>New York (JFK)</select></label>"#;
    let site = airline_with(&FLIGHT_FORM.replace("<p><label>Depart", &format!("{decoy}<p><label>Depart")));
    let busy = || (StatusCode::SERVICE_UNAVAILABLE, [("retry-after-ms", "1")]).into_response();
    let recovers = service(move |request, count| if count < 2 { busy() } else { picks(request, r#"named "b""#) });
    assert!(ruling(&asking(&User::new(), &site, &recovers.site.url, &[])).is_object());
    assert_eq!(recovers.requests.get()[2].0["x-typesafe-retry-count"], "2");

    let garbled = service(|_, _| "<html>".into_response());
    for (service, calls) in [(service(move |_, _| busy()), 3), (garbled, 1)] {
        let result = asking(&User::new(), &site, &service.site.url, &[]);
        assert_ok(&result);
        assert!(ruling(&result).is_null() && service.requests.get().len() == calls, "{result:#}");
    }
}

#[test]
fn a_passenger_and_a_payment_are_never_put_to_it() {
    let results = "<html lang=en-US><h1>San Francisco (SFO) to New York (JFK), 2037-03-09</h1><form action=/passenger><ul>\
        <li>06:15 – 14:40 <b>$305</b> <button>Select</button><li>09:00 – 17:20 <b>$412</b> <button>Select</button></ul></form>";
    let names = "<p><label>First name <input name=a></label> <label>Last name <input name=b></label>";
    let pay = "<p>Total $305<p><button name=a>Pay now</button> <button name=b>Buy now</button>";
    for rival in ["<label>First name <input name=c></label>", ""] {
        let passenger = page(format!("<html lang=en-US><form action=/paid>{names}{rival}{pay}</form>"));
        let routes = Router::new().route("/", page(FLIGHT_FORM)).route("/results", page(results));
        let (site, service) = (Site::serve(routes.route("/passenger", passenger)), service(|own, _| picks(own, ":")));
        let user = User::new();
        let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
        command.args(
            "run flight-booking --from SFO --to JFK --depart 2037-03-09 --first-name Ada --last-name Quennell"
                .split(' '),
        );
        command.args(["--url", &site.url, "--json", "--pay", "--max-price", "400 USD"]);
        command.envs([("ACTIONDEX_JEV", "on"), ("TYPESAFE_BASE_URL", &service.site.url)]);
        let result = json_lines(&command.output().unwrap()).remove(0);
        assert_refused(&result, "ambiguous");
        assert_eq!(result["step"], if rival.is_empty() { "confirm_payment" } else { "fill_passenger" });
        assert!(service.requests.get().is_empty() && site.requests("/paid").is_empty());
    }
}
