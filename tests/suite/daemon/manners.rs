//! Budgets, back-off and the breaker.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde_json::Value;

use super::rig::{Dial, Hook, TRIP, airline, by_form, days, each, fares, site, watch};
use crate::kit::{User, assert_refused, eventually, trip};

fn milliseconds(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

pub fn gaps(checks: &[Value]) -> Vec<i64> {
    let mut starts: Vec<_> = checks.iter().map(|check| milliseconds(&check["at"])).collect();
    starts.sort_unstable();
    starts.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn a_budget_counts_retries_and_outlives_a_restart() {
    let skylark = airline(|form, number| {
        let moved = form.clone().into_iter().chain((number == 0).then(|| ("c".into(), "2037-04-20".into())));
        Some(fares(&moved.collect(), 400))
    });
    let user = User::new();
    user.watch_file(&[&by_form(&skylark), "per_hour = 3\nconcurrency = 1", &watch("w", "100ms", &days(5))]);
    for checks in [2, 0] {
        let mut daemon = user.serve_again();
        daemon.checked(checks);
        let refused = daemon.execute(20);
        assert!(
            refused.status == 429 && refused.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 3000
        );
        assert!(daemon.logged("the watches of a need")[0]["message"].as_str().unwrap().contains("`per_hour` allows 3"));
        daemon.stop();
    }
    assert_eq!((skylark.requests("/results").len(), each(&user.checks(), "status")), (3, vec!["ok"; 2]));
}

#[test]
fn retry_after_holds_for_every_watch_every_restart_and_every_other_process() {
    let skylark =
        airline(|_, _| Some((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")], "Slow down").into_response()));
    let (hook, user) = (Hook::new(), User::new());
    user.watch_file(&[
        &site(&skylark),
        "concurrency = 1",
        &hook.channel(),
        &watch("one", "100ms", TRIP),
        &watch("two", "100ms", &days(3)),
    ]);
    for _ in 0..2 {
        let mut daemon = user.serve_again();
        assert_eq!(hook.first("blocked")["site"], "a");
        assert_eq!(daemon.execute(20).status, 503);
        daemon.stop();
    }
    assert_refused(&user.batch("flight-search", &skylark.url, &[trip()], &[])[0], "paused");
    assert_eq!((skylark.requests("/results").len(), hook.posts().len()), (1, 1));
    let pause = milliseconds(&user.status()["sites"][0]["paused_until"]) - milliseconds(&user.checks()[0]["at"]);
    assert!((600_000..660_000).contains(&pause));
}

#[test]
fn a_block_with_no_time_doubles_the_pause_from_the_interval() {
    let skylark =
        airline(|form, number| Some(if number < 3 { StatusCode::FORBIDDEN.into_response() } else { fares(form, 400) }));
    let (hook, user) = (Hook::new(), User::new());
    let _daemon = user.serve(&[&site(&skylark), &hook.channel(), &watch("w", "250ms", TRIP)]);
    hook.first("recovered");
    let gaps = gaps(&user.checks());
    assert!(gaps[0] >= 500 && gaps[1] >= 1000 && gaps[2] >= 2000, "{gaps:?}");
    assert_eq!((hook.alerts("blocked").len(), hook.posts().len()), (1, 2));
}

#[test]
fn three_failures_open_the_breaker_and_a_probe_closes_it() {
    let (is_down, shown) = Dial::at(true);
    let skylark = airline(move |form, _| {
        Some(if shown.get() { (StatusCode::BAD_GATEWAY, "Bad gateway").into_response() } else { fares(form, 400) })
    });
    let (hook, user) = (Hook::new(), User::new());
    let daemon = user.serve(&[&site(&skylark), "concurrency = 1", &hook.channel(), &watch("w", "1s", &days(6))]);
    assert_eq!(hook.first("down")["reason"], "site_error");
    daemon.checked(4);
    assert_eq!(daemon.get("/sites")["sites"][0]["state"], "down");
    is_down.set(false);
    hook.first("recovered");
    eventually(|| daemon.get("/watches/w")["watch"]["state"] == "fresh");
    let gaps = gaps(&user.checks());
    assert!(gaps[2] >= 1000 && gaps[3] >= 2000 && hook.posts().len() == 2, "{gaps:?}");
}

#[test]
fn rounds_missed_while_down_are_not_made_up() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let mut daemon = user.serve(&[&site(&skylark), "gap = '400ms'", &watch("w", "1h", &days(2))]);
    daemon.checked(2);
    daemon.stop();
    let history = rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap();
    history
        .execute_batch(
            "UPDATE watches SET created_at = created_at - 864e5; UPDATE searches SET checked_at = checked_at - 864e5",
        )
        .unwrap();
    let daemon = user.serve_again();
    daemon.checked(2);
    assert!(milliseconds(&daemon.get("/watches/w")["watch"]["due_at"]) > Timestamp::now().as_millisecond() + 3_000_000);
    let gaps = gaps(&user.checks());
    assert!(gaps.len() == 3 && gaps.iter().all(|&gap| gap > 200), "{gaps:?}");
}

#[test]
fn a_search_that_a_kill_cut_off_counts_against_the_budget() {
    let (skylark, user) = (airline(|_, _| None), User::new());
    let mut daemon = user.serve(&[&site(&skylark), "per_hour = 1", &watch("w", "1h", TRIP)]);
    eventually(|| !skylark.requests("/results").is_empty());
    daemon.kill();
    assert_eq!(user.serve_again().execute(20).status, 429);
}
