//! Small here. `make soak-daemon` and `make kills` run these at full size.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use super::rig::{Dial, Form, Hook, TRIP, airline, days, fares, site, size, watch};
use crate::kit::{User, assert_ok, browsers_of, eventually, offered};

fn megabytes(process: u32, file: &str, field: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    text.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")?.parse().ok()).unwrap_or(0.0)
        / 1024.0
}

/// Every search has a fare of its own, so a wrong field or another search's page shows as a wrong one.
fn fare(site: usize, from: &str, to: &str, date: &str, adults: u64) -> u64 {
    let day =
        date.parse::<jiff::civil::Date>().unwrap().since(jiff::civil::date(2037, 1, 1)).unwrap().get_days() as u64;
    1000 + day * 100
        + site as u64 * 20
        + adults * 4
        + u64::from(from.contains("SFO")) * 2
        + u64::from(to.contains("JFK"))
}

#[test]
fn soak() {
    const A_DAY: usize = 2 * 2 * 2 * 3;
    let (length, user) = (size("SEARCHES", 48).div_ceil(A_DAY), User::new());
    let (total, (served, counted)) = (length * A_DAY, Dial::at(0));
    let sites = [0, 1].map(|number| {
        let counted = counted.clone();
        airline(move |form: &Form, _| {
            counted.change(|count| *count += 1);
            Some(fares(form, fare(number, &form["a"], &form["b"], &form["c"], form["e"].parse().unwrap())))
        })
    });
    let last = jiff::civil::date(2037, 1, 1).saturating_add(jiff::Span::new().days(length as i64 - 1));
    let params = format!(
        "params = {{ from = ['SFO', 'BOS'], to = ['JFK', 'DEN'], adults = [1, 2, 3], depart = '2037-01-01..{last}' }}"
    );
    // With DIRECT=1 the form is passed by, which takes far less time.
    let direct = "results_url = '/results?a={{ from }}&b={{ to }}&c={{ depart }}&e={{ adults }}'";
    user.write("site.toml", if size("DIRECT", 0) == 1 { direct } else { "" });
    let parts = [0, 1].map(|number| {
        let own = site(&sites[number])
            + "concurrency = 1\nfile = 'site.toml'\n"
            + &watch(&format!("w{number}"), "30d", &params);
        own.replace("site.a", &format!("site.{number}")).replace("site = 'a'", &format!("site = '{number}'"))
    });
    let mut daemon = user.serve(&[&parts[0], &parts[1]]);

    let (between_kills, started) = ((total / 20).max(30), Instant::now());
    let (mut kills, mut tenths, mut progress) = (0, BTreeMap::<usize, Vec<f64>>::new(), (0, Instant::now()));
    while served.get() < total {
        std::thread::sleep(Duration::from_millis(if total < 1000 { 50 } else { 1000 }));
        let done = served.get();
        progress = if done > progress.0 { (done, Instant::now()) } else { progress };
        assert!(progress.1.elapsed() < Duration::from_secs(120), "nothing has been searched since {done}");
        let processes = daemon.descendants().into_iter().map(|(id, ..)| id).chain([daemon.id()]);
        // A share of the program's own files would change with every other browser on the machine.
        let held = |id| megabytes(id, "smaps_rollup", "Pss_Anon:") + megabytes(id, "smaps_rollup", "Pss_Shmem:");
        tenths.entry(done * 10 / total).or_default().push(processes.map(held).sum());
        kills += usize::from(done > kills * between_kills + between_kills / 2 && daemon.signal_browser(Signal::KILL));
    }
    daemon.checked(total);
    eventually(|| daemon.descendants().iter().all(|&(_, state, _)| state != 'Z'));
    // An unoptimised program's own code is several times the size.
    let code = if cfg!(debug_assertions) { megabytes(daemon.id(), "status", "RssFile:") } else { 0.0 };
    let own = megabytes(daemon.id(), "status", "VmHWM:") - code;
    daemon.stop();
    eventually(|| browsers_of(&user).is_empty());

    let (checks, means) =
        (user.checks(), tenths.values().map(|all| all.iter().sum::<f64>() / all.len() as f64).collect::<Vec<_>>());
    println!("{total} searches in {:.0?}, {kills} browsers killed", started.elapsed());
    println!("own peak {own:.1} MB; the whole tree in each tenth, MB: {means:.0?}");
    for check in &checks {
        assert_ok(check);
        let (params, text) = (&check["params"], |value: &Value| value.as_str().unwrap().to_owned());
        let [from, to, date] = ["from", "to", "depart"].map(|name| text(&params[name]));
        let right = fare(text(&check["site"]).parse().unwrap(), &from, &to, &date, params["adults"].as_u64().unwrap());
        assert_eq!(
            HashSet::<&str>::from_iter(offered(check, "amount")),
            HashSet::from([&*right.to_string(), &(right + 100).to_string()])
        );
    }
    assert_eq!(
        (checks.len(), checks.iter().map(|check| &check["search"]).collect::<HashSet<_>>().len()),
        (total, total)
    );
    assert!(kills > 0 && own < 60.0);
    // A shorter run has too few samples in a tenth.
    assert!(total < 5000 || (means[9] / means[1] - 1.0).abs() < 0.1);
}

#[test]
fn sigkill() {
    // Each price is lower than the one before, so every check calls for an alert.
    let (skylark, hook, user) = (
        airline(|form, number| Some(fares(form, 900_000 - number as u64))),
        Hook::failing(|number| number % 9 == 4),
        User::new(),
    );
    let alert = "alert = { below = 1000000, currency = 'USD', further_drop = 1 }";
    let base = site(&skylark) + &hook.channel();
    user.watch_file(&[&base, &watch("one", "100ms", TRIP), alert, &watch("many", "100ms", &days(3)), alert]);
    let (kills, mut reported) = (size("KILLS", 6), HashSet::new());
    for round in 0..kills {
        let mut daemon = user.spawn_daemon();
        // Every other kill comes once checks are being stored, however slow the machine.
        daemon.checked(round % 2);
        std::thread::sleep(Duration::from_micros(RandomState::new().hash_one(round) % 800_000));
        daemon.kill();
        reported.extend(daemon.logged("checked").into_iter().map(|line| line["check"].clone()));
    }
    let mut daemon = user.serve(&[&base]);
    eventually(|| daemon.metric("outbox") == Some(0.0));
    daemon.stop();
    eventually(|| browsers_of(&user).is_empty());

    let (checks, alerts) = (user.checks(), hook.alerts("price"));
    assert!(reported.is_subset(&checks.iter().map(|check| check["id"].clone()).collect()));
    assert!(checks.iter().all(|check| check["status"] == "ok" && offered(check, "amount").len() == 2));
    let (mut bodies, mut ids, mut accepted) = (HashMap::new(), HashMap::<_, HashSet<_>>::new(), HashSet::new());
    for (number, alert) in alerts.iter().enumerate() {
        assert_eq!(*bodies.entry(&alert["id"]).or_insert(alert), alert);
        accepted.extend((number % 9 != 4).then_some(&alert["id"]));
        for found in alert["matches"].as_array().unwrap() {
            ids.entry((&found["check"], &alert["watch"])).or_default().insert(&alert["id"]);
        }
    }
    let called_for =
        checks.iter().flat_map(|check| check["watches"].as_array().unwrap().iter().map(|watch| (&check["id"], watch)));
    assert_eq!(ids.keys().copied().collect::<HashSet<_>>(), called_for.collect());
    assert!(ids.values().all(|own| own.len() == 1) && accepted.len() == bodies.len());
    let history = rusqlite::Connection::open(user.home.path().join("history.sqlite")).unwrap();
    assert_eq!(history.query_row("PRAGMA integrity_check", (), |row| row.get(0)), Ok("ok".to_owned()));
    println!("{kills} kills, {} checks, {} alerts in {} posts", checks.len(), bodies.len(), alerts.len());
}
