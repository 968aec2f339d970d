//! Scoring alone, and a whole search in a real browser. `docs/performance.md` has the figures.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use actiondex::config::{Lexicons, ScorerFile, Settings, load_flow};
use actiondex::domain::{Query, Status};
use actiondex::engine::{Engine, Examiner};
use actiondex::server::sample;
use actiondex::snapshot::{Entry, Facts, Flags, Focus, Page, Rect, Tier};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use jiff::{Timestamp, ToSpan, ZonedDateTime};

/// A search form, and below it cards of a heading, a text, a link and a button, up to about that many nodes.
fn page(nodes: usize) -> Page {
    let mut entries = Vec::new();
    let mut add = |depth, (x, y): (f32, f32), tag: &str, text: &str, attributes: &[(&str, &str)]| {
        let attributes = attributes.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let flags = if tag == "input" { Flags::EDITABLE } else { Flags::BLOCK };
        let facts = Arc::new(Facts { tag: tag.into(), text: text.into(), flags, attributes, ..Facts::default() });
        let rect = Rect { x, y, width: 140.0, height: if depth < 2 { 100.0 } else { 20.0 } };
        entries.push(Entry { id: entries.len() as u64, depth, rect, since: 0, facts });
    };
    add(0, (0.0, 0.0), "body", "", &[]);
    add(1, (0.0, 0.0), "form", "", &[]);
    for (column, caption) in ["From", "To", "Departure date", "Return date", "Passengers"].into_iter().enumerate() {
        add(2, (150.0 * column as f32, 0.0), "input", "", &[("aria-label", caption)]);
    }
    add(2, (750.0, 0.0), "button", "", &[]);
    add(3, (750.0, 0.0), "", "Search flights", &[]);
    let parts = [
        ("h3", "A weekend away"),
        ("p", "Fly from your city, and return rested"),
        ("a", "Read more"),
        ("button", "Save"),
    ];
    for card in 0..nodes / (2 * parts.len() + 1) {
        let top = 300.0 + 110.0 * card as f32;
        add(1, (0.0, top), "div", "", &[("class", "card promo-card")]);
        for (row, (tag, text)) in parts.into_iter().enumerate() {
            add(2, (0.0, top + 22.0 * row as f32), tag, "", &[("class", "card-part")]);
            add(3, (0.0, top + 22.0 * row as f32), "", &format!("{text} {card}"), &[]);
        }
    }
    Page::new(entries, false)
}

/// Settings for the built-in scorer, and for the same as the module that `make scorers` builds.
fn scorers(home: &Path) -> [(&'static str, Settings); 2] {
    let browser_args = vec!["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into()];
    let native =
        Settings { home: home.into(), browser_args, shortcuts: false, ..Settings::from_environment().unwrap() };
    let mut wasm = native.clone();
    wasm.site.scorer = Some(ScorerFile { module: "target/scorers/scorer.wasm".into(), sha256: None });
    [("native", native), ("wasm", wasm)]
}

fn scoring(criterion: &mut Criterion) {
    let (home, mut group) = (tempfile::tempdir().unwrap(), criterion.benchmark_group("score"));
    for (name, settings) in scorers(home.path()) {
        let examiner = Examiner::new(&settings, Lexicons::built_in());
        for nodes in [1_000, 10_000, 100_000] {
            let page = page(nodes);
            let index = || examiner.score(black_box(&page), Focus::Any).unwrap();
            assert_eq!(index().choose("select_departure_city").clear().map(|best| best.tier), Some(Tier::High));
            group.sample_size(10).throughput(Throughput::Elements(nodes as u64));
            group.bench_function(BenchmarkId::new(name, nodes), |bencher| bencher.iter(index));
        }
    }
}

/// A round trip on the sample site, on a running browser and a warm hot cache.
fn search(criterion: &mut Criterion) {
    let (runtime, home) = (tokio::runtime::Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let site = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
    runtime.spawn(axum::serve(listener, sample::router()).into_future());

    let lexicons = Lexicons::built_in();
    let in_days = |days: i64| ZonedDateTime::now().date().saturating_add(days.days());
    let params =
        serde_json::json!({"from": "SFO", "to": "New York", "depart": in_days(45), "return": in_days(52), "adults": 2});
    let flow = load_flow("flight-search", &lexicons.base()).unwrap();
    let query = Query::new(flow, params.as_object().unwrap(), Timestamp::now()).unwrap();
    let mut group = criterion.benchmark_group("search");
    for (name, settings) in scorers(home.path()) {
        let engine = Engine::new(settings, lexicons.clone()).unwrap();
        group.sample_size(20).bench_function(name, |bencher| {
            bencher.iter(|| assert_eq!(runtime.block_on(engine.run(&site, &query)).status(), Status::Ok));
        });
        runtime.block_on(engine.close());
    }
}

criterion_group!(benches, scoring, search);
criterion_main!(benches);
