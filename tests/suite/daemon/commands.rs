//! The commands around the daemon.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse};
use serde_json::json;

use super::rig::{airline, days, site, watch};
use crate::kit::{User, json_lines, text};

#[test]
fn init_writes_a_file_that_plan_expands_and_weighs() {
    let user = User::new();
    let file = user.home.path().join("new.toml").display().to_string();
    assert_eq!([(); 2].map(|()| user.actiondex(&["init", "--config", &file]).status.code()), [Some(0), Some(2)]);
    let plan = json_lines(&user.actiondex(&["plan", "--config", &file, "--json"])).remove(0);
    let cost = ["searches", "per_hour", "fits"].map(|field| &plan["sites"][0][field]);
    assert_eq!((json!(cost), &plan["watches"][0]["searches"][8]["to"]), (json!([16, 32.0, true]), &json!("EWR")));

    user.write(
        "new.toml",
        std::fs::read_to_string(&file).unwrap().replace("every = \"30m\"", "cron = \"*/10 * * * *\""),
    );
    let output = user.actiondex(&["plan", "--config", &file]);
    assert!(
        output.status.code() == Some(1) && text(&output.stderr).contains("need 96.0 searches an hour"),
        "{output:?}"
    );
}

#[test]
fn history_is_read_while_the_daemon_runs_and_a_sites_text_is_no_formula() {
    let skylark = airline(|form, _| {
        let rows =
            "<li><b>=SUM(A1;A2)</b> 06:15 – 14:40 <b>$305</b><li><b>@Nörth, \"Wind\"</b> 09:00 – 17:20 <b>$412.50</b>";
        Some(match &*form["c"] {
            "2037-03-09" => Html(format!("<html lang=en-US><ul>{rows}</ul>")).into_response(),
            _ => (StatusCode::BAD_GATEWAY, "Bad gateway").into_response(),
        })
    });
    let user = User::new();
    assert!(user.checks().is_empty());
    let mut daemon = user.serve(&[&site(&skylark), "concurrency = 1", &watch("w", "1h", &days(2))]);
    daemon.checked(2);

    let exported = user.actiondex(&["export", "--watch", "w", "--since", "1d"]).stdout;
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(&exported[..]).deserialize().map(Result::unwrap).collect();
    let cells = |name: &str| rows.iter().map(|row| &*row[name]).collect::<Vec<_>>();
    assert_eq!(
        [cells("status"), cells("amount"), cells("reason")],
        [["ok", "ok", "failed"], ["305", "412.50", ""], ["", "", "site_error"]]
    );
    assert!(
        cells("text")[0].starts_with("'=SUM(A1;A2)") && cells("text")[1].starts_with("'@Nörth, \"Wind\""),
        "{rows:?}"
    );
    assert_eq!(user.actiondex(&["export", "--watch", "x"]).status.code(), Some(2));

    let (history, status) = (text(&user.actiondex(&["history"]).stdout), user.actiondex(&["status"]));
    assert!(history.contains("305 USD") && history.contains("failed site_error"), "{history}");
    assert!(status.status.success() && text(&status.stdout).contains("305 USD, "), "{status:?}");
    daemon.stop();
    assert_eq!((&user.status()["running"], &user.status()["watches"][0]["failing"]), (&json!(false), &json!(1)));
}

#[test]
fn a_batch_may_be_a_spreadsheets_table() {
    let (skylark, user) = (airline(|form, _| Some(super::rig::fares(form, 400))), User::new());
    let table =
        "\u{FEFF}From\tTo\tDepart\r\nsfo\tjfk\t2037-03-09\r\n\t\t\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let file = user.write("trips.txt", table.collect::<Vec<_>>());
    let results =
        json_lines(&user.actiondex(&["run", "flight-search", "--url", &skylark.url, "--batch", &file, "--json"]));
    assert_eq!(super::rig::each(&results, "status"), ["ok"]);
}
