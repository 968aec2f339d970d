//! What a run leaves on disk, and what it must not.

use actiondex::config::Settings;
use actiondex::trace::{Recording, Traces};
use axum::Router;
use serde_json::{Value, json};

use crate::kit::*;

fn traces(user: &User) -> Traces {
    Traces::new(&Settings::new(user.home.path().into()))
}

fn id(result: &Value) -> &str {
    result["trace_id"].as_str().unwrap_or_else(|| panic!("{result:#}"))
}

fn run(user: &User, site: &Site, flags: &[&str]) -> (Value, Recording) {
    let result = user.batch("flight-search", &site.url, &[trip()], flags).remove(0);
    let recording = traces(user).open(id(&result)).unwrap();
    (result, recording)
}

fn has_picture(recording: &Recording, step: &str) -> bool {
    let page = &recording.snapshots[recording.position_of(Some(step)).unwrap()];
    page.dom.is_some() && page.screenshot.as_ref().is_some_and(|own| own.jpeg.starts_with("/9j/"))
}

#[test]
fn a_refusal_keeps_its_page_its_picture_and_what_it_was_decided_with() {
    let (site, user) = (airline_with(&FLIGHT_FORM.replace("<button>Search</button>", "")), User::new());
    let (result, recording) = run(&user, &site, &[]);
    assert_refused(&result, "not_found");
    assert!(has_picture(&recording, "search"));
    let dag = std::fs::read(root().join("dags/flight-search.toml")).unwrap();
    assert_eq!(recording.sha256.dag, Some(actiondex::config::sha256([dag])));
    let other = run(&user, &site, &["--site", &user.write("site.toml", "[weights.tiers]\nmargin = 0.1")]).1;
    assert!(other.sha256.lexicon != recording.sha256.lexicon && other.sha256.scorer == recording.sha256.scorer);
    let listed: Vec<_> =
        json_lines(&user.actiondex(&["traces", "--json"])).iter().map(|each| each["id"].clone()).collect();
    assert_eq!(listed, [other.summary.id, recording.summary.id]);
}

#[test]
fn a_page_that_hangs_at_every_try_leaves_a_trace() {
    let form = FLIGHT_FORM.replace("<button>", "<button onclick='for (;;);'>");
    let (result, recording) = run(&User::new(), &airline_with(&form), &["--deadline", "15"]);
    assert_refused(&result, "browser");
    assert!(recording.snapshots.last().unwrap().labels.contains_key("submit_search"));
}

#[test]
fn plain_answers_are_sampled_and_unsure_or_slow_ones_are_kept() {
    let (site, user) = (airline_with(FLIGHT_FORM), User::new());
    let results = user.batch("flight-search", &site.url, &[trip(), trip(), trip()], &[]);
    results.iter().for_each(assert_ok);
    // On a busy machine any of them may be slow.
    let kept = traces(&user).list();
    let sampled = kept.iter().filter(|each| each.reason == "sampled").count();
    assert_eq!(sampled, usize::from(kept.iter().filter(|each| each.reason == "slow").count() < 3), "{kept:?}");
    assert_eq!(kept.len(), results.iter().filter(|result| result["trace_id"].is_string()).count());

    let site = airline_with(&FLIGHT_FORM.replace("Search", "Whoosh"));
    let (result, unsure) = run(&user, &site, &[]);
    assert_ok(&result);
    assert_eq!((&*unsure.summary.reason, &*unsure.summary.step), ("unsure", "search"));
    assert!(unsure.snapshots[unsure.position_of(None).unwrap()].dom.is_some());
    assert!(run(&user, &site, &[]).1.snapshots.iter().all(|page| page.dom.is_none() && page.screenshot.is_none()));

    let late = "<h1>SFO to JFK</h1><ul id=list></ul><script>fetch('/delay?ms=1700').then(() => list.innerHTML = \
                '<li>06:15 - 14:40 USD 305<li>09:00 - 17:20 USD 412')</script>";
    let (_, slow) =
        run(&user, &Site::serve(Router::new().route("/", page(FLIGHT_FORM)).route("/results", page(late))), &[]);
    assert!(slow.summary.reason == "slow" && has_picture(&slow, "offers"));
}

#[test]
fn traces_can_be_turned_off_and_a_folder_that_cannot_be_written_costs_no_result() {
    let user = User::new();
    let file = user.write("empty.html", "<h1>Unusual traffic. Confirm that you are not a robot</h1>");
    let extract = |megabytes| {
        let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
        json_lines(&command.env("ACTIONDEX_TRACE_MB", megabytes).args(["extract", &file, "--json"]).output().unwrap())
            .remove(0)
    };
    assert!(extract("0")["trace_id"].is_null() && !user.home.path().join("traces").exists());
    user.write("traces", "not a folder");
    let result = extract("10");
    assert!(result["trace_id"].is_null() && result["status"] == "blocked", "{result:#}");
    assert_has(result["warnings"][0].as_str().unwrap(), &["no trace was kept"]);
}

#[test]
fn no_passengers_data_is_kept_however_the_site_repeats_it() {
    const FLIGHTS: &str = r#"<html lang="en-US"><h1>SFO to JFK</h1><ul><li>SK 512 06:15 - 14:40 $305 <a href="/passenger">Select</a>
        <li>SK 77 09:00 - 17:20 $212 <a href="/passenger">Select</a></ul>"#;
    const PASSENGER: &str = r#"<html lang="en-US"><form action="/review"><p><label>First name <input name="a"></label> <label>Last name <input name="b"
        oninput="this.dataset.was = this.title = this.value; echo.textContent = 'Dear ' + this.value"></label>
        <label>Phone <input name="c"></label><p id="echo"><p><button>Continue</button></form>"#;
    const REVIEW: &str = r#"<html lang="en-US"><meta charset="utf-8"><title>Trip of Odalys</title><h1>Review</h1>
        <p id="pax-odalys" aria-label="GRUENWALD">GRUENWALD/ОДАЛИС, (415) 555-0134 <a href="/edit/Gr%C3%BCnwald">Edit</a>
        <select><option>Ms Grunwald</select><input type="hidden" value="csrf-7f3a"><p class="tel-415-555-0134">Total $243.40</p>"#;
    let pages = [("/", FLIGHT_FORM), ("/results", FLIGHTS), ("/passenger", PASSENGER), ("/review", REVIEW)];
    let site =
        Site::serve(pages.into_iter().fold(Router::new(), |routes, (path, html)| routes.route(path, page(html))));
    let mut order = trip();
    let passenger = json!({"first_name": "Odalys", "last_name": "Grünwald", "phone": "+14155550134"});
    order.as_object_mut().unwrap().extend(passenger.as_object().cloned().unwrap());
    let user = User::new();
    let result = user.batch("flight-booking", &format!("{}?key=hunter2", site.url), &[order], &[]).remove(0);
    assert_eq!((site.requests("/review").len(), &result["step"]), (1, &json!("confirm_payment")), "{result:#}");

    let mut recording = traces(&user).open(id(&result)).unwrap();
    let last = recording.snapshots.last().unwrap();
    assert!(last.is_masked && last.dom.is_some() && format!("{:?}", last.page).contains("total •••"));
    assert!(recording.snapshots.iter().all(|page| !page.is_masked || page.screenshot.is_none()));
    recording.snapshots.iter_mut().for_each(|page| (page.screenshot, page.locale) = (None, None));
    let all = format!("{}{}{}", json!(recording.summary), json!(recording), recording.html()).to_lowercase();
    for secret in ["odalys", "nwald", "одалис", "555-0134", "5550134", "csrf", "hunter2"] {
        assert!(
            !all.contains(secret),
            "{secret} in {}",
            &all[all.floor_char_boundary(all.find(secret).unwrap() - 200)..][..400]
        );
    }
}

#[test]
fn replay_needs_no_browser_and_shows_what_todays_files_change() {
    let rows =
        "<html lang=en-US><ul><li>06:15 - 14:40 <i>$40</i> <b>$305</b><li>09:00 - 17:20 <i>$45</i> <b>$412</b></ul>";
    let (site, user) =
        (Site::serve(Router::new().route("/", page(FLIGHT_FORM)).route("/results", page(rows))), User::new());
    let (result, _) = run(&user, &site, &[]);
    assert_refused(&result, "unclear_price");
    drop(site);
    let replay = |flags: &[&str]| {
        let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
        printed(
            &command
                .env("ACTIONDEX_BROWSER", "/no/browser")
                .args(["replay", id(&result)])
                .args(flags)
                .output()
                .unwrap(),
            0,
        )
    };
    assert_has(&replay(&[]), &["neither the lexicons nor the scorer", "Every page is decided as it was"]);
    let file = user.write("site.toml", "[pins]\noffer_price = 'li b'\n[lexicon.labels.select_cabin]\nnot = ['cabin']");
    let changes = [
        "Changed since: lexicons",
        "select_cabin",
        "no candidate",
        "before: unclear_price",
        "after: 305 USD unknown, 412 USD",
    ];
    assert_has(&replay(&["--site", &file]), &changes);
}

#[test]
fn a_trace_is_compared_with_the_last_answer_of_its_site() {
    let is_redesigned = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
    let flag = is_redesigned.clone();
    let form = axum::routing::get(async move || {
        let is_new = flag.swap(true, std::sync::atomic::Ordering::Relaxed);
        axum::response::Html(
            FLIGHT_FORM
                .replace(
                    "<button>Search",
                    if is_new { "<button>Help</button><button>Whoosh" } else { "<button>Search" },
                )
                .replace("<button>", "<button type=button onclick=form.submit()>"),
        )
    });
    let (site, user) = (Site::serve(Router::new().route("/", form).route("/results", echo())), User::new());
    assert_ok(&run(&user, &site, &[]).0);
    assert_refused(&run(&user, &site, &[]).0, "not_found");
    assert_has(
        &printed(&user.inspect(&["last", "--diff", "good"]), 0),
        &["submit_search", r#"- button "Search""#, r#"+ button "Whoosh""#],
    );
}

#[test]
fn the_first_format_still_opens_and_a_damaged_file_says_so() {
    let (user, first) = (User::new(), root().join("tests/suite/format-1.trace"));
    assert_has(
        &printed(&user.inspect(&[first.to_str().unwrap()]), 0),
        &["not_found at search", "select_departure_city", "Whoosh"],
    );
    assert!(has_picture(&Recording::read(&first).unwrap(), "search"));
    assert!(!printed(&user.actiondex(&["replay", first.to_str().unwrap()]), 0).contains("select_departure_city"));
    let bytes = std::fs::read(first).unwrap();
    for damaged in [&bytes[..bytes.len() / 2], b"<html>", b""] {
        assert_has(&printed(&user.inspect(&[&user.write("cut.trace", damaged)]), 2), &["cut.trace", "damaged"]);
    }
    assert_has(&printed(&user.inspect(&["20200101-000000-abcdef"]), 2), &["there is no trace"]);
}
