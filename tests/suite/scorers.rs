//! Scorer modules: the same index as the built-in scorer, another where they mean to, and no harm when they fail.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use actiondex::config::{Lexicons, ScorerFile, Settings, load_flow, sha256};
use actiondex::domain::{Query, Reason};
use actiondex::engine::{Engine, Examiner};
use serde_json::json;
use url::Url;

use crate::kit::*;

pub fn built(name: &str) -> String {
    let path = root().join(format!("target/scorers/{name}.wasm"));
    assert!(path.exists(), "run `make scorers` first");
    path.display().to_string()
}

fn settings(user: &User, module: Option<&str>) -> Settings {
    let browser_args = shlex::split(LOOPBACK_ONLY).unwrap();
    let mut settings =
        Settings { home: user.home.path().into(), browser_args, ..Settings::from_environment().unwrap() };
    settings.site.scorer = module.map(|module| ScorerFile { module: module.into(), sha256: None });
    settings
}

/// A module whose scoring does this, and then replies with the text.
pub fn module(user: &User, scoring: &str, reply: &str) -> String {
    let text = format!(
        r#"(module (memory (export "memory") 64) (global $calls (mut i32) (i32.const 0))
          (data (i32.const 0) "{{\"ok\":null}}") (data (i32.const 16) {reply:?})
          (func (export "actiondex_input") (param i32) (result i32) i32.const 1024)
          (func (export "actiondex_configure_v1") (result i64) i64.const 11)
          (func $score (export "actiondex_score_v1") (result i64) {scoring} i64.const {}))"#,
        16 << 32 | reply.len() as u64
    );
    user.write("module.wasm", wat::parse_str(text).unwrap())
}

#[tokio::test]
async fn the_module_and_the_native_scorer_give_the_same_index_of_every_fixture() {
    let mut command = Command::new("node");
    command.current_dir(root()).args(["tests/fixtures/sites/serve.mjs"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let listed = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let sites: Vec<Url> = serde_json::from_str(&listed).unwrap();
    let files = std::fs::read_dir(root().join("tests/fixtures/results")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|own| own == "html"))
        .map(|path| Url::from_file_path(path).unwrap())
        .collect();
    assert!(sites.len() > 40 && files.len() > 100);

    let user = User::new();
    let engine = Engine::new(settings(&user, None), Lexicons::built_in()).unwrap();
    let wasm = Examiner::new(&settings(&user, Some(&built("scorer"))), Lexicons::built_in());
    let compare = async |url: &Url| {
        let native = engine.inspect(url).await.unwrap().page;
        assert_eq!(json!(wasm.examine(&native.snapshot).unwrap().index), json!(native.index), "{url}");
        native.index.labels.len()
    };
    use futures_util::StreamExt;
    let labels: Vec<_> =
        futures_util::stream::iter(sites.iter().chain(&files)).map(compare).buffered(3).collect().await;
    assert!(labels.iter().sum::<usize>() > 4 * sites.len());
    engine.close().await;
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn the_example_breaks_a_tie_and_a_site_file_names_it_by_its_hash() {
    let dead = "<label>Adults <select><option>1<option>2</select></label><p><label>Adults";
    let (site, user) = (airline_with(&FLIGHT_FORM.replace("<label>Adults", dead)), User::new());
    let trip = || json!({"from": "SFO", "to": "JFK", "depart": "2037-03-09", "adults": 2});
    assert_eq!(user.batch("flight-search", &site.url, &[trip()], &[])[0]["status"], "needs_review");
    let bytes = std::fs::read(built("last_wins")).unwrap();
    user.write("own.wasm", &bytes);
    let file = user.write("site.toml", format!("[scorer]\nmodule = 'own.wasm'\nsha256 = '{}'", sha256([&bytes])));
    user.batch("flight-search", &site.url, &[trip(), trip()], &["--site", &file]).iter().for_each(assert_ok);
    assert_eq!(site.requests("/results").iter().filter(|query| query.contains("&e=2&")).count(), 2);

    user.write("own.wasm", [&bytes[..], b"\0\x02\x01a"].concat());
    assert_has(&printed(&user.inspect(&[&site.url, "--site", &file]), 2), &["own.wasm has the SHA-256"]);
}

#[test]
fn a_module_that_misbehaves_fails_each_search_by_name() {
    let (site, user) = (airline_with(FLIGHT_FORM), User::new());
    let stranger =
        r#"{"ok":{"labels":{},"controls":[{"node":7,"handle":7,"cell":7,"kind":"text","reach":"usable","texts":[]}]}}"#;
    for (scoring, reply, message) in [
        ("unreachable", "", "trapped"),
        ("(drop (call $score))", "", "trapped: call stack exhausted"),
        ("(loop br 0)", "", "did not finish in its time"),
        ("(loop (drop (memory.grow (i32.const 100))) br 0)", "", "more memory than its 256 MB"),
        ("(return (i64.const -1))", "", "outside its memory"),
        ("", r#"{"error":"no luck"}"#, "no luck"),
        ("", "[1, 2", "no usable answer"),
        ("", stranger, "the page has no node 7"),
    ] {
        let result =
            user.batch("flight-search", &site.url, &[trip()], &["--scorer", &module(&user, scoring, reply)]).remove(0);
        assert_refused(&result, "scorer");
        assert_has(result["message"].as_str().unwrap(), &["module.wasm", message]);
        assert!(result["trace_id"].is_string());
    }
    assert!(site.requests("/results").is_empty());
}

#[test]
fn a_file_that_is_no_scorer_is_refused_before_any_search() {
    let (site, user) = (airline_with(FLIGHT_FORM), User::new());
    let assembled = |text| wat::parse_str(text).unwrap();
    for (bytes, message) in [
        (b"hello".to_vec(), "is not a scorer module"),
        (assembled(r#"(module (memory (export "memory") 1))"#), "actiondex_input"),
        (assembled(r#"(module (import "wasi" "fd_write" (func)))"#), "imports `wasi.fd_write`"),
        (assembled(r#"(module (memory (export "memory") 5000))"#), "more memory"),
    ] {
        assert_has(&printed(&user.inspect(&[&site.url, "--scorer", &user.write("bad.wasm", bytes)]), 2), &[message]);
    }
    assert!(site.requests("/").is_empty());
}

#[test]
fn each_search_gets_a_fresh_instance_and_gives_its_memory_back() {
    let (site, user) = (airline_with(FLIGHT_FORM), User::new());
    // It fills 200 MB and traps. With memory left over from another search it would be refused that much instead.
    let greedy = "(drop (memory.grow (i32.const 3200))) (memory.fill (i32.const 0) (i32.const 1) (i32.const 200000000)) unreachable";
    let lexicons = Lexicons::built_in();
    let flow = load_flow("flight-search", &lexicons.base()).unwrap();
    let query = Query::new(flow, trip().as_object().unwrap(), jiff::Timestamp::now()).unwrap();
    let engine = Engine::new(settings(&user, Some(&module(&user, greedy, ""))), lexicons).unwrap();
    let resident_megabytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    };
    let before = resident_megabytes();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        for _ in 0..6 {
            let stop = engine.run(&site.url.parse().unwrap(), &query).await.result.unwrap_err();
            assert!(stop.reason == Reason::Scorer && stop.message.contains("unreachable"), "{stop}");
        }
        assert!(resident_megabytes() < before + 600);
        engine.close().await;
    });
}
