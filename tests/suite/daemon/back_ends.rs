//! The daemon on the other kinds of browser. `make browsers` runs these.

use axum::http::HeaderMap;
use axum::response::Html;
use axum::routing::get;

use super::rig::{Dial, airline, fares, results, site};
use crate::kit::{FLIGHT_FORM, Site, assert_has, assert_ok, assert_refused, eventually, printed};
use crate::stand::Stand;

#[test]
#[ignore = "slow"]
fn over_webdriver_a_site_has_its_proxy_traits_and_session() {
    for start in [Stand::firefox, || Stand::chromedriver("")] {
        let (seen, kept) = Dial::at(Vec::new());
        let form = async move |headers: HeaderMap| {
            kept.change(|all| all.push(format!("{headers:?}")));
            let script = "fetch(`/log?${navigator.language},${Intl.DateTimeFormat().resolvedOptions().timeZone}`)";
            ([("set-cookie", "member=2; HttpOnly")], Html(format!("{FLIGHT_FORM}<script>{script}</script>")))
        };
        let proxy = Site::serve(results(|form, _| Some(fares(form, 222))).route("/", get(form)));
        let (stand, skylark) = (start(), airline(|form, _| Some(fares(form, 400))));
        let user = stand.user();
        std::fs::create_dir(user.home.path().join("sessions")).unwrap();
        let cookie =
            r#"{"name": "member", "value": "1", "domain": "127.0.0.1", "path": "/", "httpOnly": true, "expires": -1}"#;
        let session = user.write("sessions/a.json", format!(r#"{{"version": 1, "cookies": [{cookie}]}}"#));
        let own =
            format!("proxy = '{}'\nlocale = 'de-DE'\ntimezone = 'Asia/Tokyo'\nuser_agent = 'FareWatch/1'", proxy.url);
        let mut daemon = user.serve(&[&site(&skylark), &own, "deadline = '90s'"]);
        for visit in 0..2 {
            let result = daemon.execute(9).json;
            assert_eq!(result["cheapest"]["amount"], "222", "{result}");
            assert_has(&seen.get()[visit], &["de-DE", "FareWatch/1", &format!("member={}", visit + 1)]);
        }
        assert_has(&std::fs::read_to_string(session).unwrap(), &[r#""value":"2""#, r#""httpOnly":true"#]);
        assert_eq!(proxy.requests(&format!("{}log?", skylark.url)), ["de-DE,Asia/Tokyo"; 2]);
        // All that the browser sends passes the proxy, so this is all of its background traffic.
        let others = Vec::from_iter(proxy.requests("").into_iter().filter(|each| !each.starts_with(&skylark.url)));
        assert!(others.is_empty() || stand.address != "firefox-esr", "{others:?}");
        drop(proxy);
        assert_refused(&daemon.execute(9).json, "unreachable");
        assert!(skylark.requests("/").is_empty());
        daemon.stop();
        eventually(|| stand.occupants(&user).is_empty());
    }
}

#[test]
#[ignore = "slow"]
fn attached_checks_count_as_signed_in_and_take_no_proxy() {
    let (stand, skylark) = (Stand::attached("about:blank"), airline(|form, _| Some(fares(form, 400))));
    let user = stand.user();
    let mut daemon = user.serve(&[&site(&skylark)]);
    let result = daemon.execute(9).json;
    assert_ok(&result);
    assert_eq!(result["signed_in"], true);
    daemon.stop();
    eventually(|| stand.occupants(&user) == ["about:blank"]);
    let file = user.watch_file(&[&site(&skylark), &format!("proxy = '{}'", skylark.url)]);
    assert_has(&printed(&user.actiondex(&["serve", "--config", &file]), 2), &["keeps its own proxy"]);
}
