//! What is sent, when, and how often.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::rig::{Dial, Hook, TRIP, airline, by_form, days, each, fares, fares_in, results, site, watch};
use crate::kit::{FLIGHT_FORM, Site, User, eventually, text};

const BELOW: &str =
    r#"alert = { below = 300, currency = "USD", further_drop = "3%", rearm_above = 315, notify = ["team"] }"#;

#[test]
fn a_threshold_alerts_three_times_whatever_blocks_and_restarts_come_between() {
    let (price, shown) = Dial::at(None);
    let skylark = airline(move |form, _| {
        Some(shown.get().map_or(StatusCode::FORBIDDEN.into_response(), |price| fares(form, price)))
    });
    let (hook, user) = (Hook::new(), User::new());
    user.watch_file(&[&site(&skylark), &hook.channel(), &watch("sfo-nyc", "100ms", TRIP), BELOW]);
    for next in [Some(310), Some(299), Some(301), Some(298), None, Some(298), Some(280), Some(320), Some(295)] {
        price.set(next);
        let mut daemon = user.serve_again();
        assert_eq!(daemon.checked(1)[0]["status"], if next.is_some() { "ok" } else { "blocked" });
        daemon.stop();
    }
    let alerts = hook.alerts("price");
    assert_eq!(each(&alerts, "amount"), ["299", "280", "295"]);
    let facts = ["watch", "currency", "basis", "previous", "reason"].map(|field| &alerts[1][field]);
    assert_eq!(json!(facts), json!(["sfo-nyc", "USD", "total", "298", "below"]));
    assert!(alerts[1]["url"].as_str().unwrap().contains("/results?") && alerts[1]["seen_at"].is_string());
}

#[test]
fn a_failing_hook_is_tried_again_under_one_id_and_holds_up_no_other() {
    let (skylark, failing, healthy) =
        (airline(|form, _| Some(fares(form, 250))), Hook::failing(|number| number < 2), Hook::new());
    let second = format!(
        "[notify.zulu]\nwebhook = '{}'\nsecret = 'whsec_{}'",
        healthy.site.url,
        BASE64_STANDARD.encode("a key")
    );
    let (user, alert) = (User::new(), "alert = { below = 300, currency = 'USD' }");
    let mut daemon = user.serve(&[&site(&skylark), &failing.channel(), &second, &watch("w", "1h", TRIP), alert]);
    eventually(|| daemon.logged("alert delivered").len() == 2);
    assert_eq!(each(&daemon.logged("alert delivered"), "channel"), ["zulu", "team"]);
    daemon.stop();
    let (tries, once) = (failing.posts(), healthy.posts());
    assert_eq!((tries.len(), once.len()), (3, 1));
    assert!(tries.iter().all(|post| post.body == once[0].body));

    let made = std::fs::read_to_string(user.home.path().join("webhook-secret")).unwrap();
    for (post, key) in [(&once[0], "a key"), (&tries[2], made.trim())] {
        let header = |name: &str| post.headers[name].to_str().unwrap();
        let signed = format!("{}.{}.{}", header("webhook-id"), header("webhook-timestamp"), post.body);
        let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(signed).finalize();
        assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes())));
        assert_eq!(post.body.parse::<Value>().unwrap()["id"], header("webhook-id"));
    }
}

/// Takes mail as an SMTP server does. Returns its port, and every line that it was sent.
fn mailbox() -> (u16, Dial<String>) {
    let (listener, (mail, kept)) = (TcpListener::bind("127.0.0.1:0").unwrap(), Dial::at(String::new()));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (lines, mut is_body) = (BufReader::new(stream.try_clone().unwrap()).lines(), false);
            stream.write_all(b"220 ready\r\n").unwrap();
            for line in lines.map_while(Result::ok) {
                kept.change(|all| *all += &format!("{line}\n"));
                let reply = if line == "DATA" {
                    "354 go on\r\n"
                } else if is_body && line != "." {
                    ""
                } else {
                    "250 ok\r\n"
                };
                is_body = !reply.starts_with("250");
                stream.write_all(reply.as_bytes()).ok();
            }
        }
    });
    (port, mail)
}

#[test]
fn slack_ntfy_and_mail_get_the_alert_as_text() {
    let (skylark, slack, ntfy, (port, mail), user) =
        (airline(|form, _| Some(fares(form, 250))), Hook::new(), Hook::new(), mailbox(), User::new());
    let channels = format!(
        "[notify.chat]\nslack = '{}'\n[notify.phone]\nntfy = '{}fares'\ntoken = 'tk'\n\
         [notify.mail]\nemail = 'me@example.org'\nsmtp = 'smtp://127.0.0.1:{port}'",
        slack.site.url, ntfy.site.url
    );
    let daemon = user.serve(&[
        &site(&skylark),
        &channels,
        &watch("<!channel>", "1h", TRIP),
        "alert = { below = 300, currency = 'USD' }",
    ]);
    eventually(|| daemon.logged("alert delivered").len() == 3);
    let said = slack.posts()[0].body.parse::<Value>().unwrap()["text"].as_str().unwrap().to_owned();
    assert!(said.starts_with("&lt;!channel&gt;: 250 USD\n250 USD (below your limit): from=SFO"), "{said}");
    let push = &ntfy.posts()[0];
    assert_eq!(
        (&*push.address, push.headers["authorization"].to_str().unwrap()),
        ("/fares?title=%3C%21channel%3E%3A+250+USD", "Bearer tk")
    );
    let id = daemon.get("/alerts")["alerts"][0]["id"].as_str().unwrap().to_owned();
    for line in ["RCPT TO:<me@example.org>", "Subject: <!channel>: 250 USD", &format!("Message-ID: <{id}@example.org>")]
    {
        assert!(mail.get().contains(line), "{}", mail.get());
    }
    let tested =
        user.actiondex(&["notify", "phone", "--config", &user.home.path().join("actiondex.toml").to_string_lossy()]);
    assert_eq!((text(&tested.stdout).as_str(), ntfy.posts().len(), slack.posts().len()), ("phone: sent\n", 2, 1));
}

#[test]
fn a_matrix_sends_one_digest_and_equal_searches_are_shared() {
    let skylark = airline(|form, _| {
        Some(fares(form, if form["c"].ends_with("09") { 350 } else { 300 - form["c"][8..].parse::<u64>().unwrap() }))
    });
    let (hook, user) = (Hook::new(), User::new());
    let same = "params = { from = 'sfo', to = 'jfk', depart = 2037-03-10, adults = 1 }";
    let mut daemon = user.serve(&[
        &by_form(&skylark),
        &hook.channel(),
        &watch("all", "1h", &days(4)),
        BELOW,
        &watch("one", "2h", same),
        BELOW,
    ]);
    eventually(|| hook.alerts("price").len() == 2);
    daemon.stop();
    let alerts = hook.alerts("price");
    let digest = alerts.iter().find(|alert| alert["watch"] == "all").unwrap();
    assert_eq!(
        (alerts.len(), &digest["amount"], each(digest["matches"].as_array().unwrap(), "amount")),
        (2, &json!("288"), vec!["288", "289", "290"])
    );
    assert_eq!(skylark.requests("/results").len(), 4);
    assert_eq!(user.checks().iter().filter(|check| check["watches"] == json!(["all", "one"])).count(), 1);
}

#[test]
fn another_currency_is_flagged_once_and_never_compared() {
    let (skylark, hook, user) = (airline(|form, _| Some(fares_in(form, "CA$212", "CA$340"))), Hook::new(), User::new());
    let mut daemon = user.serve(&[&site(&skylark), &hook.channel(), &watch("w", "100ms", TRIP), BELOW]);
    daemon.checked(3);
    daemon.stop();
    assert_eq!((hook.posts().len(), &hook.first("mismatch")["found"]["currency"]), (1, &json!("CAD")));
    assert_eq!(user.status()["problems"][0]["kind"], "mismatch");
}

#[test]
fn an_implausible_drop_is_checked_again_at_once() {
    let (skylark, hook) = (airline(|form, number| Some(fares(form, [900, 90, 900, 95, 96][number]))), Hook::new());
    let user = User::new();
    let daemon = user.serve(&[&by_form(&skylark), &hook.channel(), &watch("w", "1h", TRIP), BELOW]);
    for count in [1, 3] {
        daemon.checked(count);
        assert_eq!(daemon.execute(9).status, 200);
    }
    assert_eq!(hook.first("price")["amount"], "96");
}

#[test]
fn stale_data_is_told_once_and_so_is_its_end() {
    let (is_wrong, shown) = Dial::at(true);
    let skylark = airline(move |form, _| {
        let moved = form.clone().into_iter().chain(shown.get().then(|| ("c".into(), "2037-04-20".into())));
        Some(fares(&moved.collect(), 400))
    });
    let (hook, pulse, user) = (Hook::new(), Hook::new(), User::new());
    let heartbeat = format!("heartbeat = {{ url = '{}', every = '1s' }}", pulse.site.url);
    let _daemon = user.serve(&[
        &heartbeat,
        &site(&skylark),
        &hook.channel(),
        &watch("w", "500ms", TRIP),
        "alert = { stale_after = '4s' }",
    ]);
    assert_eq!(hook.first("stale")["watch"], "w");
    assert_eq!(user.status()["watches"][0]["state"], "stale");
    is_wrong.set(false);
    assert_eq!(hook.first("recovered")["watch"], "w");
    assert!(hook.alerts("stale").len() == 1 && pulse.posts().len() > 1);
}

#[test]
fn falling_confidence_is_one_notice_for_the_site_while_searches_still_succeed() {
    let (form, shown) = Dial::at(FLIGHT_FORM.to_owned());
    let skylark =
        Site::serve(results(|form, _| Some(fares(form, 400))).route("/", get(async move || Html(shown.get()))));
    let (hook, user) = (Hook::new(), User::new());
    let mut daemon =
        user.serve(&[&site(&skylark), &hook.channel(), &watch("one", "100ms", TRIP), &watch("two", "100ms", &days(2))]);
    daemon.checked(1);
    form.set(FLIGHT_FORM.replace(
        "<label>Depart <input",
        "<label><input id=\"depart-date\" title=\"When will you depart on your journey\"",
    ));
    let notice = hook.first("changed");
    daemon.checked(daemon.checked(1).len() + 4);
    daemon.stop();
    assert!(notice["text"].as_str().unwrap().contains("`depart` from"), "{notice}");
    assert!(hook.posts().len() == 1 && user.checks().iter().all(|check| check["status"] == "ok"));
}

#[test]
fn a_price_that_is_to_be_checked_again_is_so_after_a_restart() {
    let (skylark, hook) = (airline(|form, number| Some(fares(form, [900, 90, 91][number]))), Hook::new());
    let (user, rest) = (User::new(), hook.channel() + &watch("w", "1h", TRIP) + BELOW);
    let mut daemon = user.serve(&[&by_form(&skylark), "per_hour = 2", &rest]);
    daemon.checked(1);
    assert_eq!(daemon.execute(9).status, 200);
    daemon.stop();
    let _daemon = user.serve(&[&by_form(&skylark), &rest]);
    assert_eq!(hook.first("price")["amount"], "91");
}

#[test]
fn stale_data_is_told_by_a_daemon_that_never_runs_for_long() {
    let (skylark, hook, user) =
        (airline(|_, _| Some(StatusCode::BAD_GATEWAY.into_response())), Hook::new(), User::new());
    let mut daemon = user.serve(&[&site(&skylark), &hook.channel(), &watch("w", "1d", TRIP)]);
    daemon.checked(1);
    daemon.stop();
    let four_days_ago =
        "UPDATE watch_searches SET added_at = added_at - 3456e5; UPDATE searches SET checked_at = checked_at - 3456e5";
    rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap().execute_batch(four_days_ago).unwrap();
    let _daemon = user.serve_again();
    assert_eq!(hook.first("stale")["watch"], "w");
}

#[test]
fn a_rounds_lowest_price_follows_a_fall_a_rise_and_a_flight_that_sells_out() {
    let skylark = airline(|form, number| {
        let none = format!("<html lang=en><h1>{} to {}, {}</h1><p>No flights found", form["a"], form["b"], form["c"]);
        Some([400, 350, 300, 500].get(number).map_or(Html(none).into_response(), |&fare| fares(form, fare)))
    });
    let user = User::new();
    let daemon = user.serve(&[&by_form(&skylark), "concurrency = 1", &watch("w", "1h", &days(2))]);
    daemon.checked(2);
    let history = rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap();
    let lowest = [9, 9, 10].map(|day| {
        daemon.execute(day);
        history.query_row("SELECT lowest FROM rounds", (), |row| row.get::<_, String>(0)).unwrap()
    });
    assert_eq!(lowest, ["300", "350", "500"]);
}
