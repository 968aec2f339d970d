//! Edits while the daemon runs.

use super::rig::{Dial, Served, TRIP, airline, by_form, each, fares, results, site, watch};
use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, eventually, offered, page};

/// Makes an edit, and waits until it is in use.
#[track_caller]
pub fn edited(daemon: &Served, edit: impl FnOnce() -> String) {
    let before = daemon.logged("watch file loaded").len();
    edit();
    eventually(|| daemon.logged("watch file loaded").len() > before);
}

#[test]
fn a_bad_edit_is_reported_and_the_old_watches_go_on() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let daemon = user.serve(&[&site(&skylark), &watch("old", "200ms", TRIP)]);
    user.watch_file(&[&site(&skylark), &watch("new", "soon", TRIP)]);
    eventually(|| daemon.get("/health")["status"] == "degraded");
    assert!(user.status()["problems"][0]["message"].as_str().unwrap().contains("actiondex.toml, line 9"));
    daemon.checked(daemon.checked(0).len() + 2);

    // As an editor saves: to another file, which then takes the name.
    edited(&daemon, || {
        let draft = user
            .write("draft", format!("\u{FEFF}{}{}", site(&skylark), watch("new", "1h", TRIP)).replace('\n', "\r\n"));
        std::fs::rename(&draft, user.home.path().join("actiondex.toml")).map(|()| draft).unwrap()
    });
    assert_eq!(each(daemon.get("/watches")["watches"].as_array().unwrap(), "name"), ["new"]);
    assert_eq!(daemon.get("/health")["status"], "ok");
}

#[test]
fn site_files_lexicons_and_dags_are_reloaded() {
    let form =
        FLIGHT_FORM.replace("<button>Search</button>", "<button type=button>Whoosh</button><button>Zoom</button>");
    let (skylark, user) = (Site::serve(results(|form, _| Some(fares(form, 400))).route("/", page(form))), User::new());
    let dag = |name: &str| user.write("own.toml", format!("name = '{name}'\nextends = 'flight-search'\nstep = []"));
    std::fs::create_dir(user.home.path().join("words")).unwrap();
    let (_, _, _) = (user.write("a.toml", ""), user.write("words/a.toml", ""), dag("first"));
    let own =
        watch("w", "1h", TRIP).replace("flight-search", "own.toml").replace("every = '1h'", "cron = '0 0 29 2 *'");
    let daemon = user.serve(&[&site(&skylark), "file = 'a.toml'\nlexicons = 'words/a.toml'", &own]);

    edited(&daemon, || user.write("words/a.toml", "[labels.submit_search]\nwords = ['zoom']"));
    let result = daemon.execute(9).json;
    assert!(
        result["status"] == "ok" && result["steps"].as_array().unwrap().last().unwrap()["tier"] == "high",
        "{result:#}"
    );
    edited(&daemon, || user.write("a.toml", "results_url = '/results?a=SFO&b=JFK&c={{ depart }}&direct'"));
    assert_ok(&daemon.execute(9).json);
    assert!(skylark.requests("/results")[1].ends_with("&direct"));
    edited(&daemon, || dag("second"));
    assert_eq!(daemon.get("/watches/w")["watch"]["flow"], "second");
}

#[test]
fn no_request_is_lost_to_a_reload() {
    let (is_held, held) = Dial::at(true);
    let skylark = airline(move |form, _| {
        eventually(|| !held.get());
        Some(fares(form, 400))
    });
    let user = User::new();
    let daemon = &user.serve(&[&by_form(&skylark), "concurrency = 1"]);
    std::thread::scope(|scope| {
        let searches = [9, 10, 11].map(|day| scope.spawn(move || daemon.execute(day).json));
        eventually(|| {
            daemon.metric(r#"searches{state="queued"}"#) == Some(2.0) && !skylark.requests("/results").is_empty()
        });
        edited(daemon, || user.watch_file(&[&by_form(&skylark), "concurrency = 1\nlocale = 'en-GB'"]));
        is_held.set(false);
        searches.into_iter().for_each(|search| assert_eq!(offered(&search.join().unwrap(), "amount"), ["400", "500"]));
    });
    assert_eq!(skylark.requests("/results").len(), 3);
    let across = format!("/traces/{}", user.checks()[0]["trace_id"].as_str().unwrap());
    eventually(|| daemon.get(&across)["report"].is_string());
}

#[test]
fn a_scorer_module_is_swapped_in_and_a_bad_module_or_pin_is_not() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    user.write("a.toml", "");
    let daemon = user.serve(&[&site(&skylark), "file = 'a.toml'"]);
    let module = std::fs::read(crate::scorers::built("scorer")).unwrap();
    let digest = actiondex::config::sha256([&module]);
    let is_refused_for =
        |cause: &str| daemon.get("/health")["problems"][0]["message"].as_str().is_some_and(|said| said.contains(cause));
    user.write("a.toml", "[pins]\nsubmit_search = 'button['");
    eventually(|| is_refused_for("is not a CSS selector"));
    user.write("a.toml", format!("[scorer]\nmodule = 'a.wasm'\nsha256 = '{digest}'"));
    eventually(|| is_refused_for("cannot be read"));
    edited(&daemon, || user.write("a.wasm", &module));
    user.write("a.wasm", "something else");
    eventually(|| is_refused_for("SHA-256"));

    let result = daemon.execute(9).json;
    assert_ok(&result);
    let report = format!("/ui/traces/{}", result["trace_id"].as_str().unwrap());
    eventually(|| daemon.call("GET", &report, "").text.contains(&digest));
}
