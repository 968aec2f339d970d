//! SIGKILL in mid-run. `make kills-fleet` runs the first at full size.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use rustix::process::Signal;

use super::rig::{DIRECT, Nats};
use crate::daemon::rig::{Dial, Hook, TRIP, airline, days, each, fares, results, signal, site, size, watch};
use crate::kit::{Site, User, assert_ok, browsers_of, eventually, offered};

fn fare(date: &str) -> u64 {
    date[2..].replace('-', "").parse().unwrap()
}

/// A site that answers only as many searches as the dial says, and keeps the rest waiting.
fn turnstile() -> (Site, Dial<usize>) {
    let ((open, allowed), (count, _)) = (Dial::at(0), Dial::at(0));
    let hold = move |request: Request, next: Next| {
        let (allowed, mut number) = (allowed.clone(), 0);
        count.change(|count| number = std::mem::replace(count, *count + 1));
        async move {
            while number >= allowed.get() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            next.run(request).await
        }
    };
    (Site::serve(results(|form, _| Some(fares(form, fare(&form["c"])))).route_layer(from_fn(hold))), open)
}

#[test]
fn killing_the_scheduler_nats_or_a_worker_loses_no_search_and_stores_none_twice() {
    const BETWEEN_KILLS: usize = 6;
    let (kills, (skylark, open), user, mut nats) = (size("KILLS", 3), turnstile(), User::new(), Nats::start());
    let total = (kills + 1) * BETWEEN_KILLS;
    let last = jiff::civil::date(2037, 3, 9).saturating_add(jiff::Span::new().days(total as i64 - 1));
    let trips = TRIP.replace("2037-03-09", &format!("2037-03-09..{last}"));
    user.write("a.toml", DIRECT);
    user.watch_file(&[
        &site(&skylark),
        "file = 'a.toml'\nconcurrency = 3\ndeadline = '10s'",
        &watch("w", "30d", &trips),
    ]);
    let (mut workers, mut scheduler) = (nats.workers::<3>(&[]), nats.scheduler(&user, &[]));
    let visits = || skylark.requests("/results").len();
    for kill in 0..kills {
        // The first of each kind comes while all three workers are searching, and the others at any moment.
        let (passed, held) = if kill < 3 { (kill * BETWEEN_KILLS + 3, 3) } else { (kill * BETWEEN_KILLS + 6, 0) };
        open.set(passed);
        eventually(|| visits() >= passed + held - if kill < 3 { 0 } else { 3 });
        std::thread::sleep(Duration::from_micros(RandomState::new().hash_one(kill) % 100_000));
        let victim = &mut workers[kill / 3 % 3];
        [&mut scheduler, &mut nats.server, &mut victim.process][kill % 3].kill();
        // What was under way ends while the victim is away.
        open.set(passed + 3);
        std::thread::sleep(Duration::from_millis(500));
        match kill % 3 {
            0 => scheduler = nats.scheduler(&user, &[]),
            1 => nats.start_again(),
            _ => {
                eventually(|| browsers_of(&victim.user).is_empty());
                [*victim] = nats.workers(&[]);
            }
        }
    }
    open.set(usize::MAX);
    eventually(|| {
        scheduler.get("/watches/w")["searches"].as_array().unwrap().iter().all(|own| own["status"].is_string())
    });
    workers.iter_mut().for_each(|worker| worker.process.stop());
    scheduler.stop();

    let (checks, mut by_date) = (user.checks(), BTreeMap::<_, usize>::new());
    for check in &checks {
        assert_ok(check);
        let date = check["params"]["depart"].as_str().unwrap();
        assert_eq!(offered(check, "amount"), [fare(date).to_string(), (fare(date) + 100).to_string()]);
        *by_date.entry(date).or_default() += 1;
    }
    println!("{kills} kills, {total} searches, {} checks, {} visits", checks.len(), visits());
    assert_eq!((by_date.len(), checks.len()), (total, total));
    assert!(HashSet::<&str>::from_iter(each(&checks, "worker")).len() >= 3);
    // Only a worker takes its search with it.
    assert!((total + 1..=total + kills / 3).contains(&visits()));
}

#[test]
fn a_lack_of_workers_is_told_and_nats_may_come_back_empty() {
    let (skylark, hook, user, mut nats) =
        (airline(|form, _| Some(fares(form, 400))), Hook::new(), User::new(), Nats::start());
    user.watch_file(&[&site(&skylark), &hook.channel(), &watch("w", "1h", TRIP)]);
    let mut scheduler = nats.scheduler(&user, &["--patience", "1s"]);
    let refused = scheduler.execute(20);
    assert!(refused.status == 503 && refused.text.contains("no worker"), "{}", refused.text);
    assert!(hook.first("fleet")["text"].as_str().unwrap().contains("actiondex worker"));
    assert_eq!(scheduler.get("/health")["status"], "degraded");

    nats.server.kill();
    eventually(|| scheduler.execute(20).text.contains("NATS"));
    std::fs::remove_dir_all(nats.folder.home.path().join("data")).unwrap();
    nats.start_again();
    let _workers = nats.workers::<1>(&[]);
    hook.first("recovered");
    scheduler.checked(1);
    scheduler.stop();
    assert_eq!(
        (each(&user.checks(), "status"), skylark.requests("/results").len(), hook.posts().len()),
        (vec!["ok"], 1, 2)
    );
}

#[test]
fn sigterm_lets_a_worker_and_the_scheduler_finish_what_is_under_way() {
    let ((skylark, open), user, nats) = (turnstile(), User::new(), Nats::start());
    user.write("a.toml", DIRECT);
    user.watch_file(&[&site(&skylark), "file = 'a.toml'", &watch("w", "1h", &days(3))]);
    let ([mut worker], mut scheduler) = (nats.workers(&[]), nats.scheduler(&user, &[]));
    eventually(|| !skylark.requests("/results").is_empty());
    for process in [&worker.process, &scheduler] {
        signal(process.id(), Signal::TERM);
        eventually(|| !process.logged("stopping").is_empty());
    }
    open.set(usize::MAX);
    worker.process.await_exit();
    scheduler.await_exit();
    assert_eq!((each(&user.checks(), "status"), skylark.requests("/results").len()), (vec!["ok"], 1));
    eventually(|| browsers_of(&worker.user).is_empty());
}
