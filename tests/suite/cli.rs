//! The commands as a user types them.

use actiondex::server::sample;
use axum::Router;
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, assert_refused, echo, json_lines, offered, page, text, trip};

/// Runs a search with no browser to be found, and returns its one line of complaint.
fn complaint(user: &User, flow: &str, flags: &str) -> String {
    let mut command = user.command(env!("CARGO_BIN_EXE_actiondex"));
    command.env("PATH", "").env_remove("ACTIONDEX_BROWSER");
    let output = command
        .args(["run", flow, "--url", "http://127.0.0.1:9/"])
        .args(flags.split(' ').filter(|flag| !flag.is_empty()))
        .output()
        .unwrap();
    let said = text(&output.stderr);
    assert_eq!((output.status.code(), said.lines().count(), output.stdout.len()), (Some(2), 1, 0), "{said}");
    said
}

#[test]
fn bad_input_gets_one_line_before_any_browser_starts() {
    for (flags, cause) in [
        ("--from SFO --to JFK --depart 2020-01-01", "in the past; choose"),
        ("--from QQZ --to JFK --depart 2037-03-09", "QQZ is not a known IATA"),
        ("--from SFO --to JFK --depart 2037-03-09 --return 2037-03-01", "too early for `depart`"),
        ("--from SFO --to JFK --depart 09/03/2037", "YYYY-MM-DD"),
        ("--from NYC --to JFK --depart 2037-03-09", "the same place"),
        ("--from SFO --depart 2037-03-09", "`to` is missing"),
        ("--from SFO --to JFK --depart 2037-03-09 --currency dollars", "ISO 4217"),
        ("--from SFO --to JFK --depart 2037-03-09", "no Chromium found"),
    ] {
        let said = complaint(&User::new(), "flight-search", flags);
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_bad_dag_or_lexicon_is_named() {
    let user = User::new();
    let step = |id: &str, after: &str| {
        format!("[[step]]\nid = '{id}'\naction = 'submit'\nlabel = 'submit_search'\nafter = ['{after}']\n")
    };
    let cycle = user.write("cycle.toml", format!("name = 'x'\n{}{}", step("a", "b"), step("b", "a")));
    assert!(complaint(&user, &cycle, "").contains("form a cycle"));
    let lexicon = user.write("words.toml", "[labels.submit_search]\nwrods = ['los']\n");
    assert!(complaint(&user, "flight-search", &format!("--lexicon {lexicon}")).contains("words.toml, line 2"));
}

#[test]
fn a_bad_line_fails_alone_and_results_keep_their_order() {
    let (site, user) =
        (Site::serve(Router::new().route("/", page(FLIGHT_FORM)).route("/results", echo())), User::new());
    let lines = format!(
        "\u{FEFF}{}\r\n{{oops\r\n\r\n{}\r\n{{\"from\": \"BOS\", \"from\": \"SFO\"}}",
        trip(),
        json!({"from": "Boston", "to": "DEN", "depart": "2037-03-10"})
    );
    let output = user.actiondex(&[
        "run",
        "flight-search",
        "--url",
        &site.url,
        "--batch",
        &user.write("b", lines),
        "--concurrency",
        "3",
        "--json",
    ]);
    let results = json_lines(&output);
    assert_eq!(
        results.iter().map(|result| result["status"].as_str().unwrap()).collect::<Vec<_>>(),
        ["ok", "failed", "ok", "failed"]
    );
    assert_refused(&results[1], "bad_input");
    assert_eq!((&results[2]["params"]["from"], output.status.code()), (&json!("Boston"), Some(1)));
    assert!(results[3]["message"].as_str().unwrap().starts_with("line 5: `from` is given twice"));
}

#[test]
fn the_sample_sites_fares_are_read_exactly() {
    let site = Site::serve(Router::new().fallback_service(sample::router()));
    let depart = jiff::ZonedDateTime::now().date().saturating_add(jiff::Span::new().days(70));
    let params = json!({"from": "London", "to": "东京", "depart": depart, "adults": 3, "cabin": "premium"});
    let result = &User::new().batch("flight-search", &site.url, &[params], &[])[0];
    assert_ok(result);
    let search = sample::Search {
        from: "LHR".into(),
        to: "HND".into(),
        depart,
        r#return: None,
        adults: 3,
        cabin: "premium".into(),
    };
    let mut wanted: Vec<_> = sample::fares(&search)
        .iter()
        .map(|flight| format!("{}.{:02}", flight.cents / 100, flight.cents % 100).replace(".00", ""))
        .collect();
    wanted.sort();
    assert_eq!(offered(result, "amount"), wanted);
    assert_eq!(result["confirmed"], json!(["from", "to", "depart", "adults", "one_way", "cabin"]));
}

#[test]
fn the_demo_shows_confidence_and_fares() {
    let output = User::new().actiondex(&["demo"]);
    let shown = text(&output.stdout);
    assert!(output.status.success() && shown.contains("Confidence") && shown.matches(" USD").count() == 6, "{shown}");
}

#[test]
fn filters_choose_among_the_offers() {
    let user = User::new();
    let rows = "<li><b>Skylark Air</b> <i>SK 512</i> 6:15 AM – 2:40 PM <i>5h 25m</i> <i>Nonstop</i> <a href='https://skylark.example/512'>$305</a>
        <li><b>Northwind</b> <i>NW 77</i> 7:00 PM – 5:20 AM <i>7h 20m</i> <i>1 stop</i> $212";
    let file = user.write("page.html", format!("<html lang=en-US><meta charset=utf-8><ul>{rows}</ul>"));
    let extract =
        |flags: &[&str]| json_lines(&user.actiondex(&[&["extract", &file, "--json"], flags].concat())).remove(0);
    let first = &extract(&["--max-stops", "0"])["offers"];
    let details = ["name", "number", "times", "duration_minutes", "stops", "link"].map(|field| first[0][field].clone());
    assert_eq!(
        json!(details),
        json!(["Skylark Air", "SK512", ["06:15", "14:40"], 325, 0, "https://skylark.example/512"])
    );
    assert!(first[1].is_null());
    for flags in [["--carrier", "northwind"], ["--carrier", "NW"], ["--departs-after", "18:00"]] {
        assert_eq!(offered(&extract(&flags), "amount"), ["212"]);
    }
    assert_eq!(extract(&["--departs-before", "05:00"])["status"], "no_results");
}

#[test]
fn a_sites_text_cannot_steer_the_terminal() {
    let user = User::new();
    let file =
        user.write("page.html", "<html lang=en-US><ul><li>\x1b[2J 06:15 - 14:40 $305<li>09:00 - 17:20 $412</ul>");
    let shown = text(&user.actiondex(&["extract", &file]).stdout);
    assert!(shown.contains("305 USD") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn index_inspect_ranks_candidates_with_their_parts() {
    let user = User::new();
    let file = user.write("form.html", FLIGHT_FORM.replace(r#"name="a""#, r#"id="origin""#));
    let inspect =
        |flags: &[&str]| user.command(env!("CARGO_BIN_EXE_index-inspect")).arg(&file).args(flags).output().unwrap();
    let index: Value = json_lines(&inspect(&["--json"])).remove(0);
    let best = &index["labels"]["select_departure_city"][0];
    assert_eq!((&best["selector"], &best["tier"]), (&json!("#origin"), &json!("high")));
    let part = |name: &str| best[name].as_f64().unwrap();
    assert!(
        (0.4 * part("text") + 0.3 * part("position") + 0.3 * part("interactability") - part("confidence")).abs()
            < 0.002
    );
    assert!(index["elapsed_ms"].is_number() && text(&inspect(&[]).stdout).contains(r#""from" in label"#));
}

#[test]
fn bash_completes_the_commands_flows_and_flags_of_both_programs() {
    let user = User::new();
    let script = user.write("completions.bash", user.actiondex(&["completions", "bash"]).stdout);
    let completed = |line: &str| {
        let ask = r#"source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            [[ $(complete -p "$1") =~ -F\ ([^ ]+) ]] && ${BASH_REMATCH[1]} "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
        let output = user.command("bash").args(["-c", ask, &script]).args(line.split(' ')).output().unwrap();
        text(&output.stdout).trim().to_owned()
    };
    assert_eq!(completed("actiondex ser"), "serve");
    assert_eq!(completed("actiondex run hot"), "hotel-search");
    assert_eq!(completed("actiondex run hotel-search --check-i"), "--check-in");
    assert_eq!(completed("index-inspect --wh"), "--why");
}
