//! `index-inspect` says why this element and not that one.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use axum::Router;
use axum::routing::get;
use serde_json::{Value, json};

use crate::kit::{FLIGHT_FORM, Site, User, assert_has, json_lines, page, printed, root};

#[test]
fn a_candidate_has_its_phrases_line_its_margin_and_its_verdict() {
    let user = User::new();
    let form = FLIGHT_FORM.replace(
        "<button>Search</button>",
        "<button>Search</button><a href=/x>Search</a><button disabled>Search</button>",
    );
    let index = json_lines(&user.inspect(&[&user.write("form.html", form), "--json"])).remove(0);
    let all = index["labels"]["submit_search"].as_array().unwrap();
    assert_eq!((&all[0]["chosen"], &all[0]["verdict"]), (&json!(true), &json!("chosen")));
    let lead = all[0]["confidence"].as_f64().unwrap() - all[1]["confidence"].as_f64().unwrap();
    assert!((all[0]["margin"].as_f64().unwrap() - lead).abs() < 0.002);
    assert_eq!(all[1]["verdict"], format!("{lead:.2} behind no. {}", all[0]["number"]));
    assert_eq!(all[2]["verdict"], "it is disabled");

    let (file, line) = all[0]["defined_at"].as_str().unwrap().split_once(':').unwrap();
    let lexicon = std::fs::read_to_string(root().join(file)).unwrap();
    assert!(lexicon.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().contains(r#""search""#));
}

#[test]
fn why_names_what_kept_an_element_from_a_label() {
    let user = User::new();
    let more =
        "<label>Email to <input id=mail></label><label><input type=checkbox id=box>Origin</label><p id=prose>Hello</p>";
    let file = user.write("form.html", format!("{FLIGHT_FORM}{more}"));
    let why = |element: &str, label: &str| printed(&user.inspect(&[&file, "--why", element, "--label", label]), 0);
    assert_has(&why("#mail", "select_arrival_city"), &[r#"ruled out by "email" in label (lexicons/en.toml:"#]);
    assert_has(&why("#box", "select_departure_city"), &["its kind is toggle"]);
    assert_has(&why("1", "select_cabin"), &["From", "none of the label's phrases"]);
    assert_has(&why("#prose", "select_cabin"), &["is not a control"]);
    for (element, error) in
        [("#none", "matches nothing"), ("select", "matches 4"), ("a[", "not a CSS"), ("99", "no control no. 99")]
    {
        assert_has(&printed(&user.inspect(&[&file, "--why", element]), 2), &[error]);
    }
}

#[test]
fn actions_are_a_line_each_whatever_the_site_writes_and_wherever_they_are() {
    let inner =
        "<div id=host></div><script>host.attachShadow({mode: 'open'}).innerHTML = '<p><button>Deep</button>'</script>";
    let outer =
        format!("{FLIGHT_FORM}<button aria-label='x\"&#10;[99] button &#27;[2J'></button><iframe src=/inner></iframe>");
    let (site, user) = (Site::serve(Router::new().route("/", page(outer)).route("/inner", page(inner))), User::new());
    let listing = printed(&user.inspect(&[&site.url, "--actions"]), 0);
    let lines: Vec<_> = listing.lines().filter(|line| line.starts_with('[')).collect();
    assert_eq!((lines.len(), lines[6]), (9, r#"[7] button "Search" -> submit_search 1.00"#), "{listing}");
    assert!(!listing.contains('\u{1b}'));
    let deep = json_lines(&user.inspect(&[&site.url, "--actions", "--json"])).remove(0)["actions"][8].clone();
    assert_eq!(deep["selector"].as_str().unwrap().matches(" >>> ").count(), 2, "{deep}");
    assert_has(
        &printed(&user.inspect(&[&site.url, "--why", deep["selector"].as_str().unwrap()]), 0),
        &["No. 9", "Deep"],
    );
}

#[test]
fn diff_shows_the_label_that_was_lost_and_the_control_that_came() {
    let user = User::new();
    let (old, new) =
        (user.write("old.html", FLIGHT_FORM), user.write("new.html", FLIGHT_FORM.replace("Adults", "Souls")));
    let diff = json_lines(&user.inspect(&[&new, "--diff", &old, "--json"])).remove(0);
    let lost = &diff["changes"][0];
    assert_eq!(
        (&lost["label"], &lost["before"]["tier"], &lost["after"]),
        (&json!("set_passenger_count"), &json!("high"), &Value::Null)
    );
    assert_eq!(
        (&diff["gone"], &diff["new"]),
        (&json!([r#"select "Adults" = "1""#]), &json!([r#"select "Souls" = "1""#]))
    );
    assert_has(&printed(&user.inspect(&[&old, "--diff", &old]), 0), &["No label changes"]);
}

#[test]
fn watch_prints_again_when_the_index_changes() {
    let (go, gone) = tokio::sync::watch::channel(false);
    let gate = get(async move || drop(gone.clone().wait_for(|go| *go).await));
    let script =
        "<script>new EventSource('/gate').onerror = () => document.querySelector('button').disabled = true</script>";
    let site = Site::serve(Router::new().route("/", page(format!("{FLIGHT_FORM}{script}"))).route("/gate", gate));
    let user = User::new();
    let mut command = user.command(env!("CARGO_BIN_EXE_index-inspect"));
    let mut child = command.args([&site.url, "--watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut reach = || {
        serde_json::from_str::<Value>(&lines.next()?.ok()?)
            .ok()
            .map(|index| index["labels"]["submit_search"][0]["reach"].clone())
    };
    let first = reach();
    go.send_replace(true);
    let second = reach();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!([first, second], [Some(json!("usable")), Some(json!("disabled"))]);
}
