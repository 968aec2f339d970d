//! The daemon with a long history: start-up, idling, pages and reloads. `SEARCHES` and `OFFERS` set the size.
//!
//! The history is written straight into the store, and no search falls due, so no browser starts.

mod served;

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use served::{DESTINATIONS, DETAILS, OFFERS_A_CHECK, ORIGINS, ROUTES, STEP, Served, actiondex, size};

const IDLE: Duration = Duration::from_secs(60);
const TRIES: usize = 9;
const DAYS_A_WATCH: i64 = 5;

/// Half of the searches are one watch's, and the rest come a hundred to a watch.
fn watch_file(searches: i64, schedule: &str) -> String {
    let (days, mut text) =
        (searches / ROUTES, "listen = '127.0.0.1:0'\n[site.a]\nurl = 'http://127.0.0.1:9/'\n".to_owned());
    let small = (days / 2..days).step_by(DAYS_A_WATCH as usize).map(|first| (first, first + DAYS_A_WATCH));
    for (number, (first, end)) in [(0, days / 2)].into_iter().chain(small).enumerate() {
        text += &format!(
            "[[watch]]\nname = 'w{number}'\nsite = 'a'\nflow = 'flight-search'\n{schedule}\n\
             params = {{ from = {ORIGINS}, to = {DESTINATIONS}, depart = '+{}d..+{end}d' }}\n",
            first + 1
        );
    }
    text
}

/// Rounds of every search, a day apart, the last of them now.
fn fill(store: &Path, rounds: i64) -> rusqlite::Result<()> {
    let result = format!(
        r#","offers":[],"url":"http://127.0.0.1:9/results","elapsed_ms":900,"steps":[{}]}}"#,
        [STEP; 7].join(",")
    );
    rusqlite::Connection::open(store)?.execute_batch(&format!(
        "PRAGMA journal_mode = off; PRAGMA synchronous = off; PRAGMA foreign_keys = off; BEGIN;
         CREATE TEMP TABLE numbers AS WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up LIMIT {rounds} + {OFFERS_A_CHECK}) SELECT n FROM up;
         INSERT INTO checks (uid, search_id, site, origin, started_at, elapsed_ms, attempts, signed_in, status, amount, currency, basis, confidence, result)
           SELECT printf('%011x%016x', n, id), id, site, 'schedule', (unixepoch() - ({rounds} - 1 - n) * 86400) * 1000, 900, 1, 0, 'ok',
             200 + abs(random() % 300), 'USD', 'total', 0.97, '{{\"status\":\"ok\",\"params\":' || params || '{result}'
           FROM numbers CROSS JOIN searches WHERE n < {rounds};
         INSERT INTO offers SELECT id, n, amount + n, currency, basis, amount + n, '{DETAILS}' FROM checks CROSS JOIN numbers WHERE n < {OFFERS_A_CHECK} ORDER BY id, n;
         INSERT INTO watch_checks SELECT id, watch_id FROM checks JOIN watch_searches USING (search_id) ORDER BY id;
         INSERT INTO rounds SELECT watch_id, started_at, 'USD total', min(amount) FROM checks JOIN watch_checks ON id = check_id GROUP BY 1, 2;
         UPDATE searches SET (checked_at, answered_at, status, amount, currency, basis) =
           (SELECT started_at, started_at, status, amount, currency, basis FROM checks WHERE search_id = searches.id ORDER BY id DESC LIMIT 1);
         UPDATE watches SET created_at = created_at - 1000;
         COMMIT; PRAGMA journal_mode = wal;"
    ))?;
    std::fs::File::open(store).and_then(|file| file.sync_all()).expect("the store was just written");
    Ok(())
}

fn time(what: &str, mut work: impl FnMut()) {
    let mut times = [(); TRIES].map(|()| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64() * 1000.0
    });
    times.sort_by(f64::total_cmp);
    println!("{what:48} median {:7.1} ms, slowest {:7.1} ms", times[TRIES / 2], times[TRIES - 1]);
}

fn main() {
    let (searches, offers) = (size("SEARCHES", 10_000), size("OFFERS", 10_000_000));
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (home, store) = (folder.path(), folder.path().join("history.sqlite"));
    let write = |schedule: &str| std::fs::write(home.join("actiondex.toml"), watch_file(searches, schedule)).unwrap();
    write("cron = '0 0 29 2 *'");
    drop(Served::start(home, &[]));
    fill(&store, offers / OFFERS_A_CHECK / searches).unwrap();
    write("every = '1d'");
    println!("{searches} searches, {offers} offers, {} MB", store.metadata().unwrap().len() >> 20);

    time("start-up, until /health answers", || drop(Served::start(home, &[])));
    let mut served = Served::start(home, &[]);
    let before = served.process.cpu_seconds();
    std::thread::sleep(IDLE);
    println!(
        "idle for {IDLE:?}: {:.2}% of a core",
        (served.process.cpu_seconds() - before) / IDLE.as_secs_f64() * 100.0
    );

    let middle = format!("{:011x}{:016x}", offers / OFFERS_A_CHECK / searches / 2, searches / 2);
    let (deep, check) = (format!("history?watch=w1&before={middle}"), format!("ui/checks/{middle}"));
    let api = [
        "history",
        "history?watch=w0",
        &deep,
        "history?search=7",
        "history?site=a&since=2001-01-01T00:00Z",
        "watches",
        "watches/w0",
        "metrics",
    ];
    for path in api.into_iter().chain(["", "ui/watches/w0", "ui/watches/w1", "ui/searches/7", "ui/sites/a", &check]) {
        time(&format!("GET /{path:.42}"), || drop(served.get(path)));
    }
    for command in [
        &["status"][..],
        &["history"],
        &["plan"],
        &["export", "--watch", "w1", "--format", "jsonl"],
        &["export", "--watch", "w1"],
    ] {
        time(&command.join(" "), || {
            assert!(actiondex(home, command).stdout(Stdio::null()).status().unwrap().success())
        });
    }
    time("from saving the watch file to its being in use", || {
        write("every = '1d'");
        served.next_line("watch file loaded");
    });
    println!("peak memory: {} MB", served.process.peak_megabytes());
}
