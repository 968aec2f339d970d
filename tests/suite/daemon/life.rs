//! Starting, stopping, and what goes wrong between.

use std::time::Duration;

use axum::response::{Html, IntoResponse};
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};

use super::rig::{Dial, Hook, TRIP, airline, by_form, days, each, fares, signal, site, watch};
use crate::kit::{User, assert_ok, browsers_of, eventually, offered, text};

#[test]
fn a_server_that_never_answers_holds_up_no_other_watch_and_leaves_no_process() {
    let (silent, healthy, user) = (airline(|_, _| None), airline(|form, _| Some(fares(form, 400))), User::new());
    let other =
        (site(&healthy) + &watch("b", "1s", TRIP)).replace("site.a", "site.b").replace("site = 'a'", "site = 'b'");
    let mut daemon = user.serve(&[&site(&silent), "deadline = '2s'", &watch("a", "1s", &days(2)), &other]);
    let of = |site: &str| daemon.checked(0).into_iter().filter(|check| check["site"] == site).collect::<Vec<_>>();
    eventually(|| of("a").len() >= 4 && of("b").len() >= 4);
    assert_eq!((&each(&of("a"), "reason")[..4], &each(&of("b"), "status")[..4]), (&["timeout"; 4][..], &["ok"; 4][..]));
    eventually(|| daemon.descendants().iter().all(|&(_, state, _)| state != 'Z'));
    daemon.stop();
    eventually(|| browsers_of(&user).is_empty());
}

#[test]
fn a_killed_browser_a_frozen_browser_and_a_hung_page_each_cost_one_retry() {
    let skylark = airline(|form, number| match number {
        0 | 2 => None,
        4 => Some(Html("<p>Loading<script>for (;;);</script>").into_response()),
        _ => Some(fares(form, 400)),
    });
    let user = User::new();
    let daemon = user.serve(&[&by_form(&skylark), "deadline = '12s'"]);
    for (before, sent) in [(0, Some(Signal::KILL)), (2, Some(Signal::STOP)), (4, None)] {
        let result = std::thread::scope(|scope| {
            let search = scope.spawn(|| daemon.execute(9).json);
            eventually(|| skylark.requests("/results").len() > before);
            assert!(sent.is_none_or(|sent| daemon.signal_browser(sent)));
            search.join().unwrap()
        });
        assert_ok(&result);
        assert_eq!(skylark.requests("/results").len(), before + 2);
    }
    assert_eq!(daemon.metric("browser_launches_total"), Some(3.0));
}

#[test]
fn an_old_or_large_browser_is_replaced_and_no_search_suffers() {
    let skylark = airline(|form, _| Some(fares(form, 400)));
    let run = |limit: &str| {
        let user = User::new();
        let mut daemon = user.serve(&["[browser]", limit, &site(&skylark), &watch("w", "500ms", TRIP)]);
        eventually(|| daemon.metric("browser_launches_total") >= Some(2.0));
        eventually(|| std::fs::read_dir(user.home.path().join("profiles")).unwrap().count() == 1);
        daemon.stop();
        user.checks().iter().for_each(assert_ok);
    };
    std::thread::scope(|scope| drop(["max_age = '1s'", "max_memory_mb = 10"].map(|limit| scope.spawn(|| run(limit)))));
}

#[test]
fn sigterm_lets_the_search_under_way_finish_and_its_alert_leave() {
    let (is_held, held) = Dial::at(true);
    let skylark = airline(move |form, _| {
        eventually(|| !held.get());
        Some(fares(form, 250))
    });
    let (hook, user) = (Hook::new(), User::new());
    let alert = "alert = { below = 300, currency = 'USD' }";
    let mut daemon =
        user.serve(&[&site(&skylark), "concurrency = 1", &hook.channel(), &watch("w", "1h", &days(3)), alert]);
    eventually(|| !skylark.requests("/results").is_empty());
    signal(daemon.id(), Signal::TERM);
    eventually(|| !daemon.logged("stopping").is_empty());
    assert_eq!(daemon.execute(20).status, 503);
    is_held.set(false);
    daemon.await_exit();
    assert_eq!((each(&user.checks(), "status"), hook.alerts("price").len()), (vec!["ok"], 1));
}

#[test]
fn a_second_daemon_is_refused_and_a_damaged_or_newer_store_is_kept_as_it_is() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let file = user.watch_file(&[&site(&skylark), &watch("w", "1h", TRIP)]);
    let complaint = || {
        let output = user.actiondex(&["serve", "--config", &file]);
        assert_eq!(output.status.code(), Some(2));
        text(&output.stderr)
    };
    let mut daemon = user.serve_again();
    assert!(complaint().contains("another actiondex serves"));
    daemon.checked(1);
    daemon.stop();

    let store = user.home.path().join("history.sqlite");
    let whole = std::fs::read(&store).unwrap();
    let mut newer = whole.clone();
    newer[63] += 1;
    for (bytes, cause) in
        [(&whole[..whole.len() / 2], "damaged"), (&whole[..50], "damaged"), (&[], "damaged"), (&newer, "newer")]
    {
        std::fs::write(&store, bytes).unwrap();
        assert!(complaint().contains(cause) && std::fs::read(&store).unwrap() == bytes, "{}", complaint());
        assert!(text(&user.actiondex(&["export"]).stderr).contains(cause));
    }
}

#[test]
fn a_store_that_cannot_be_written_is_reported_and_loses_nothing() {
    let (skylark, hook, user) =
        (airline(|form, number| Some(fares(form, 900 - number as u64))), Hook::new(), User::new());
    let alert = "alert = { below = 1000, currency = 'USD', further_drop = 1 }";
    let mut daemon = user.serve(&[&by_form(&skylark), &hook.channel(), &watch("w", "100ms", TRIP), alert]);
    daemon.checked(2);
    let limit_files = |current| {
        prlimit(Pid::from_raw(daemon.id() as i32), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    limit_files(Some(1));
    hook.first("storage");
    assert_eq!((daemon.call("GET", "/health", "").status, daemon.execute(20).status), (503, 503));
    let searched = skylark.requests("/results").len();
    std::thread::sleep(Duration::from_millis(1500));
    assert!(skylark.requests("/results").len() <= searched + 1);

    limit_files(None);
    hook.first("recovered");
    daemon.checked(searched + 2);
    assert_eq!(daemon.get("/health")["status"], "ok");
    daemon.stop();
    let served: Vec<_> = (0..skylark.requests("/results").len()).map(|number| (900 - number).to_string()).collect();
    assert_eq!(
        user.checks().iter().map(|check| check["cheapest"]["amount"].as_str().unwrap()).collect::<Vec<_>>(),
        served
    );
    assert_eq!(each(&hook.alerts("price"), "amount"), served);
}

#[test]
fn old_checks_go_with_their_offers_and_a_backup_has_the_rest() {
    let (skylark, user) = (airline(|form, number| Some(fares(form, 400 + number as u64))), User::new());
    let mut daemon = user.serve(&["keep = '30d'", &by_form(&skylark), "concurrency = 1", &watch("w", "1h", &days(2))]);
    daemon.checked(2);
    daemon.stop();
    let history = rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap();
    history.execute("UPDATE checks SET started_at = started_at - (33 - 2 * id) * 864e5", ()).unwrap();
    let _daemon = user.serve_again();
    eventually(|| user.checks().len() == 1);
    assert_eq!(history.query_row("SELECT count(*) FROM offers", (), |row| row.get(0)), Ok(2));

    let other = User::new();
    assert!(user.actiondex(&["backup", &other.home.path().join("history.sqlite").to_string_lossy()]).status.success());
    let _restored = other.serve(&[&by_form(&skylark)]);
    assert_eq!(offered(&other.checks()[0], "amount"), ["401", "501"]);
}

#[test]
fn a_store_of_the_first_version_is_read_as_it_is_and_migrated_by_the_daemon() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let rows = r#"INSERT INTO searches (key, site, flow, params, filter) VALUES ('k', 'a', 'flight-search', '{}', '{}');
        INSERT INTO checks (uid, search_id, site, origin, started_at, elapsed_ms, attempts, signed_in, status, result)
        VALUES ('old', 1, 'a', 'api', unixepoch() * 1000, 1, 1, 0, 'no_results',
                '{"status": "no_results", "params": {}, "offers": [], "elapsed_ms": 1, "steps": []}');
        PRAGMA user_version = 1"#;
    let history = rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap();
    history.execute_batch(&[include_str!("../../../src/monitor/store/1.sql"), rows].concat()).unwrap();
    drop(history);
    assert_eq!(each(&user.checks(), "id"), ["old"]);
    assert_ok(&user.serve(&[&site(&skylark)]).execute(9).json);
    assert_eq!(each(&user.checks(), "status"), ["no_results", "ok"]);
}
