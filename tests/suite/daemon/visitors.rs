//! What a site sees of the browser: proxy, locale, zone, agent and cookies.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::rig::{Dial, Hook, airline, fares, results, site};
use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, assert_refused, eventually, page, text};

#[test]
fn each_site_has_its_own_locale_zone_and_agent() {
    let (seen, kept) = Dial::at(Vec::new());
    let form = async move |headers: HeaderMap| {
        kept.change(|all| all.push(format!("{:?} {:?}", headers.get("accept-language"), headers["user-agent"])));
        let script = "const own = Intl.DateTimeFormat().resolvedOptions(); fetch(`/log?${navigator.language},${own.locale},${own.timeZone}`)";
        Html(format!("{FLIGHT_FORM}<script>{script}</script>"))
    };
    let (skylark, user) = (Site::serve(results(|form, _| Some(fares(form, 400))).route("/", get(form))), User::new());
    let own = "locale = 'de_DE'\ntimezone = 'asia/tokyo'\nuser_agent = 'FareWatch/1 (me@example.org)'";
    let daemon = user.serve(&[&site(&skylark), own, &site(&skylark).replace("site.a", "site.b")]);
    ["a", "b"].into_iter().for_each(|site| assert_ok(&daemon.execute_on(site, 9).json));
    let (seen, told) = (seen.get(), skylark.requests("/log?"));
    assert!(
        seen[0].starts_with("Some(\"de-DE")
            && seen[0].ends_with("\"FareWatch/1 (me@example.org)\"")
            && seen[1].contains("Chrome"),
        "{seen:?}"
    );
    assert!(told[0].starts_with("de-DE,de") && told[0].ends_with(",Asia/Tokyo") && !told[1].contains("de"), "{told:?}");
}

#[test]
fn a_proxy_is_logged_in_to_and_recorded_and_never_gone_round() {
    let gate = async |request: Request, next: Next| {
        let wanted = format!("Basic {}", BASE64_STANDARD.encode("me:p@ss"));
        if request.headers().get("proxy-authorization").is_some_and(|given| *given == *wanted) {
            return next.run(request).await;
        }
        (StatusCode::PROXY_AUTHENTICATION_REQUIRED, [("proxy-authenticate", "Basic realm=\"proxy\"")]).into_response()
    };
    let proxy =
        Site::serve(results(|form, _| Some(fares(form, 222))).route("/", page(FLIGHT_FORM)).layer(from_fn(gate)));
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let through = |password: &str| format!("proxy = '{}'", proxy.url.replace("//", &format!("//me:{password}@")));
    let daemon = user.serve(&[
        &site(&skylark),
        &through("p%40ss"),
        &site(&skylark).replace("site.a", "site.b"),
        &through("wrong"),
    ]);
    let result = daemon.execute(9).json;
    assert_eq!(
        (result["cheapest"]["amount"].as_str(), result["proxy"].as_str()),
        (Some("222"), proxy.url.strip_suffix('/')),
        "{result}"
    );
    let refused = daemon.execute_on("b", 9).json;
    assert!(refused["status"] == "failed" && refused["reason"] != "timeout", "{refused}");
    drop(proxy);
    assert_refused(&daemon.execute(9).json, "unreachable");
    assert!(
        skylark.requests("/").is_empty() && !format!("{:?}{:?}", user.checks(), daemon.logged("")).contains("40ss")
    );
}

#[test]
fn a_login_is_kept_and_renewed_for_its_own_site_alone() {
    // Each visit of a member gets a new cookie, and only the newest is honoured.
    let ((newest, valid), (seen, kept)) = (Dial::at(0), Dial::at(Vec::new()));
    let form = async move |headers: HeaderMap| {
        let cookie = headers.get("cookie").map(|cookie| cookie.to_str().unwrap().to_owned()).unwrap_or_default();
        kept.change(|all| all.push(cookie.clone()));
        if valid.get() == 0 || cookie == format!("member={}", valid.get()) {
            valid.change(|number| *number += 1);
            let body = format!("{FLIGHT_FORM}<script>fetch('/log?in')</script>");
            return ([("set-cookie", format!("member={}; HttpOnly", valid.get()))], Html(body)).into_response();
        }
        let wall = "<html lang=en><h1>Sign in to see prices</h1><form><label>Email <input></label><label>Password <input type=password></label><button>Sign in</button></form>";
        Html(if cookie.is_empty() { FLIGHT_FORM } else { wall }).into_response()
    };
    let (skylark, hook, user) =
        (Site::serve(results(|form, _| Some(fares(form, 400))).route("/", get(form))), Hook::new(), User::new());
    let file = user.watch_file(&[&site(&skylark), &site(&skylark).replace("site.a", "site.b"), &hook.channel()]);

    // The browser that searches has no window, so no display is needed.
    let windowless = actiondex::browser::Source::find(&actiondex::config::Settings::from_environment().unwrap());
    let mut login = user.command(env!("CARGO_BIN_EXE_actiondex"));
    login
        .env("ACTIONDEX_BROWSER", windowless.unwrap().to_string())
        .env("ACTIONDEX_BROWSER_ARGS", format!("--headless {}", crate::kit::LOOPBACK_ONLY));
    let mut login =
        login.args(["login", "a", "--config", &file]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually(|| !skylark.requests("/log?in").is_empty() || login.try_wait().unwrap().is_some());
    login.stdin.take().unwrap().write_all(b"\n").ok();
    let output = login.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert_eq!(user.home.path().join("sessions/a.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let daemon = user.serve_again();
    for (site, is_member) in [("a", true), ("b", false), ("a", true)] {
        let result = daemon.execute_on(site, 9).json;
        assert!(result["status"] == "ok" && result["signed_in"] == is_member, "{result}");
    }
    assert_eq!(seen.get(), ["", "member=1", "", "member=2"]);
    newest.set(100);
    assert_refused(&daemon.execute(9).json, "log_in");
    assert!(hook.first("blocked")["title"].as_str().unwrap().contains("the login has expired"));

    // Signing in again, a little later, ends the pause.
    assert_eq!(daemon.execute(9).status, 503);
    newest.set(0);
    let session = std::fs::File::open(user.home.path().join("sessions/a.json")).unwrap();
    session.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(10)).unwrap();
    eventually(|| daemon.execute(9).json["status"] == "ok");
}
