//! What reaches the workers, what comes back, and what the sites see.

use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use serde_json::json;

use super::rig::{DIRECT, Nats};
use crate::daemon::manners::gaps;
use crate::daemon::reload::edited;
use crate::daemon::rig::{Dial, TRIP, airline, days, each, fares, results, site, watch};
use crate::kit::{FLIGHT_FORM, Site, User, assert_has, assert_ok, assert_refused, eventually, page, printed, trip};

#[test]
fn a_gap_a_budget_and_a_pause_hold_across_workers_and_go_by_when_a_search_begins() {
    let skylark = airline(|form, _| Some(fares(form, 400)));
    let strict =
        airline(|_, _| Some((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")], "Slow down").into_response()));
    let (user, nats) = (User::new(), Nats::start());
    user.write("a.toml", DIRECT);
    let other = |name: &str, url: &Site, limits: &str| {
        (site(url) + "file = 'a.toml'\n" + limits + &watch(name, "100ms", &days(5)))
            .replace("site.a", &format!("site.{name}"))
            .replace("site = 'a'", &format!("site = '{name}'"))
    };
    user.watch_file(&[
        &other("gap", &skylark, "concurrency = 3\ngap = '500ms'\nper_hour = 3\n"),
        &other("budget", &skylark, "concurrency = 3\nper_hour = 1\n"),
        &other("strict", &strict, "concurrency = 1\n"),
    ]);
    // The jobs are waiting when the workers come.
    let mut scheduler = nats.scheduler(&user, &[]);
    eventually(|| scheduler.metric(r#"searches{state="queued"}"#) == Some(5.0));
    let _workers = nats.workers::<3>(&[]);
    scheduler.checked(5);
    assert_eq!(["gap", "budget", "strict"].map(|site| scheduler.execute_on(site, 20).status), [429, 429, 503]);
    scheduler.stop();
    assert_eq!((skylark.requests("/results").len(), strict.requests("/results").len()), (4, 1));
    let spaced: Vec<_> = user.checks().into_iter().filter(|check| check["site"] == "gap").collect();
    assert!(spaced.len() == 3 && gaps(&spaced).iter().all(|&gap| gap >= 500), "{:?}", gaps(&spaced));
}

#[test]
fn a_sites_files_reach_a_worker_and_its_trace_comes_back_though_neither_fits_a_message() {
    let form =
        FLIGHT_FORM.replace("<button>Search</button>", "<button type=button>Whoosh</button><button>Zoom</button>");
    let (skylark, user) = (Site::serve(results(|form, _| Some(fares(form, 400))).route("/", page(form))), User::new());
    let nats = Nats::with(User::new(), "jetstream { store_dir: data }\nmax_payload: 4096");
    user.write("words.toml", "[labels.submit_search]\nwords = ['zoom']");
    user.write("own.toml", "name = 'own'\nextends = 'flight-search'\nstep = []");
    user.write("a.toml", "");
    let own = watch("w", "1h", TRIP).replace("flight-search", "own.toml");
    user.watch_file(&[&site(&skylark), "file = 'a.toml'\nlexicons = 'words.toml'", &own]);
    let (_workers, scheduler) = (nats.workers::<1>(&["--name", "far"]), nats.scheduler(&user, &[]));

    scheduler.checked(1);
    let check = user.checks().remove(0);
    assert_ok(&check);
    assert_eq!(
        [&check["flow"], &check["worker"], &check["steps"].as_array().unwrap().last().unwrap()["tier"]],
        ["own", "far", "high"]
    );
    let trace = check["trace_id"].as_str().unwrap();
    assert!(user.home.path().join(format!("traces/answers/{trace}.trace")).metadata().unwrap().len() > 4096);
    assert!(scheduler.call("GET", &format!("/ui/traces/{trace}"), "").text.contains("Whoosh"));

    let module = std::fs::read(crate::scorers::module(&user, "", r#"{"error":"no luck"}"#)).unwrap();
    let digest = actiondex::config::sha256([&module]);
    edited(&scheduler, || user.write("a.toml", format!("[scorer]\nmodule = 'module.wasm'\nsha256 = '{digest}'")));
    let refused = scheduler.execute(9).json;
    assert_refused(&refused, "scorer");
    assert_has(refused["message"].as_str().unwrap(), &["module.wasm", "no luck"]);
    assert_has(&printed(&user.actiondex(&["traces"]), 0), &[refused["trace_id"].as_str().unwrap()]);
    user.write("module.wasm", "something else");
    let is_refused_for = |cause| scheduler.get("/health")["problems"].to_string().contains(cause);
    eventually(|| is_refused_for("SHA-256"));

    let booking = json!({"site": "a", "flow": "flight-booking", "params": trip()});
    assert_eq!(scheduler.call("POST", "/execute", &booking.to_string()).status, 400);
    user.write("own.toml", include_str!("../../../dags/flight-booking.toml"));
    eventually(|| is_refused_for("does not book"));
}

#[test]
fn a_login_goes_from_worker_to_worker_one_at_a_time_and_stays_with_none() {
    let (seen, kept) = Dial::at(Vec::new());
    let form = async move |headers: HeaderMap| {
        kept.change(|all| all.push(headers.get("cookie").map_or("", |cookie| cookie.to_str().unwrap()).to_owned()));
        ([("set-cookie", format!("member={}", kept.get().len()))], Html(FLIGHT_FORM))
    };
    let skylark = Site::serve(results(|form, _| Some(fares(form, 400))).route("/", get(form)));
    let (user, nats) = (User::new(), Nats::start());
    std::fs::create_dir(user.home.path().join("sessions")).unwrap();
    let cookie = json!({"name": "member", "value": "0", "domain": "127.0.0.1", "path": "/"});
    user.write("sessions/a.json", json!({"version": 1, "cookies": [cookie]}).to_string());
    user.watch_file(&[&site(&skylark), &watch("w", "1h", &days(4))]);
    let (workers, scheduler) = (nats.workers::<2>(&[]), nats.scheduler(&user, &[]));
    assert_eq!(each(&scheduler.checked(4), "status"), ["ok"; 4]);
    assert_eq!(seen.get(), ["member=0", "member=1", "member=2", "member=3"]);
    assert!(user.checks().iter().all(|check| check["signed_in"] == true));
    let left = workers.iter().flat_map(|worker| std::fs::read_dir(worker.user.home.path().join("lent"))).flatten();
    assert_eq!(left.count(), 0);
}
