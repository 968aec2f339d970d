//! The HTTP API.

use serde_json::{Value, json};

use super::rig::{Hook, TRIP, airline, by_form, days, each, fares, request, site, watch};
use crate::kit::{User, assert_ok, eventually, offered};

/// Checks a value against as much of JSON Schema as the API's description uses.
fn misfit(value: &Value, schema: &Value, whole: &Value) -> Option<String> {
    if let Some(pointer) = schema["$ref"].as_str() {
        return misfit(value, whole.pointer(&pointer[1..]).unwrap(), whole);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().map(|each| misfit(value, each, whole)).collect();
    }
    let types = crate::kit::strings(&schema["type"]);
    let is = |name| types.contains(&name) && schema["enum"].as_array().is_none_or(|all| all.contains(value));
    match value {
        Value::Array(all) if is("array") => all.iter().find_map(|each| misfit(each, &schema["items"], whole)),
        Value::Object(all) if is("object") => {
            let missing = crate::kit::strings(&schema["required"]).into_iter().find(|name| !all.contains_key(*name));
            missing.map(|name| format!("no {name}")).or(all.iter().find_map(|(name, value)| {
                match schema.get("properties")?.get(name) {
                    Some(own) => misfit(value, own, whole),
                    None => (schema["additionalProperties"] != true).then(|| format!("{name} is not described")),
                }
            }))
        }
        Value::Number(number) if is("number") || is("integer") && !number.is_f64() => None,
        Value::String(_) if is("string") => None,
        Value::Bool(_) if is("boolean") => None,
        Value::Null if is("null") => None,
        _ => Some(format!("{value} is not {schema}")),
    }
}

#[test]
fn every_described_operation_needs_the_token_and_answers_as_described() {
    let (skylark, hook, user) = (airline(|form, _| Some(fares(form, 250))), Hook::new(), User::new());
    let daemon = user.serve(&[
        &site(&skylark),
        &hook.channel(),
        &watch("w", "1h", TRIP),
        "alert = { below = 300, currency = 'USD' }",
    ]);
    let (check, described) = (hook.first("price")["check"].as_str().unwrap().to_owned(), daemon.get("/openapi.json"));
    let cookie = request(
        "POST",
        &format!("{}/sign-in", daemon.url),
        &[("content-type", "application/x-www-form-urlencoded")],
        &format!("token={}", daemon.token),
    );
    let cookie = cookie.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    assert!(!cookie.contains(&daemon.token) && request("GET", &daemon.url, &[("cookie", cookie)], "").status == 200);
    assert_eq!(request("GET", &daemon.url, &[], "").status, 401);

    let intent = json!({"site": "a", "flow": "flight-search", "params": crate::kit::trip()});
    let mut new = intent.clone();
    (new["name"], new["every"]) = ("new".into(), "1h".into());
    for (path, operations) in described["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (method, path) = (method.to_uppercase(), path.replace("{name}", "w").replace("{id}", &check));
            for shown in [("accept", "*/*"), ("authorization", "Bearer wrong"), ("cookie", cookie)] {
                assert_eq!(request(&method, &format!("{}{path}", daemon.url), &[shown], "").status, 401, "{path}");
            }
            let body = if method != "POST" {
                String::new()
            } else {
                if path == "/execute" { &intent } else { &new }.to_string()
            };
            let reply = daemon.call(&method, &path, &body);
            let response = &operation["responses"][reply.status.to_string()];
            assert!(reply.status < 300 && response.is_object(), "{method} {path}: {}", reply.text);
            let schema = response.pointer("/content/application~1json/schema");
            assert_eq!(schema.and_then(|schema| misfit(&reply.json, schema, &described)), None, "{method} {path}");
        }
    }
    let audit = daemon.get("/audit");
    assert_eq!(
        each(audit["audit"].as_array().unwrap(), "action"),
        ["remove_watch", "add_watch", "execute", "sign_in", "start"]
    );
}

#[test]
fn execute_gives_a_result_with_a_trace_id_and_history_pages_through_it() {
    let (skylark, user) = (airline(|form, number| Some(fares(form, 400 + number as u64))), User::new());
    let daemon = user.serve(&[&by_form(&skylark)]);
    let results = [9, 10, 11].map(|day| daemon.execute(day).json);
    for result in &results {
        assert_ok(result);
        assert_eq!(daemon.get(&format!("/traces/{}", result["trace_id"].as_str().unwrap()))["steps"], result["steps"]);
    }
    assert_eq!(offered(&results[2], "amount"), ["402", "502"]);
    let first = daemon.get("/history?site=a&limit=2");
    let second = daemon.get(&format!("/history?site=a&limit=2&before={}", first["next"].as_str().unwrap()));
    assert_eq!(
        [&second["checks"][0], &first["checks"][1], &first["checks"][0]].map(|check| &check["id"]),
        results.each_ref().map(|result| &result["id"])
    );
    assert_eq!(
        daemon.get(&format!("/history?since={}", results[1]["at"].as_str().unwrap()))["checks"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!((&second["next"], daemon.metric(r#"checks_total{site="a",status="ok"}"#)), (&Value::Null, Some(3.0)));

    let early = json!({"site": "a", "flow": "flight-search", "params": crate::kit::trip(), "filter": {"departs_after": "08:00"}});
    assert_eq!(offered(&daemon.call("POST", "/execute", &early.to_string()).json, "amount"), ["503"]);
}

#[test]
fn only_configured_sites_are_searched_and_nothing_is_booked() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let (daemon, dag) =
        (user.serve(&[&site(&skylark)]), user.write("own.toml", "name = 'own'\nextends = 'flight-search'\nstep = []"));
    for (change, cause) in [
        (json!({"site": skylark.url}), "there is no site"),
        (json!({"url": skylark.url}), "unknown field `url`"),
        (json!({"pay": true}), "unknown field `pay`"),
        (json!({"flow": "flight-booking"}), "there is no flow"),
        (json!({"flow": dag}), "there is no flow"),
        (json!({"params": {"from": "SFO", "to": "QQZ", "depart": "2037-03-09"}}), "QQZ is not a known"),
    ] {
        for (path, mut body) in [("/execute", json!({})), ("/watches", json!({"name": "w", "every": "1h"}))] {
            let usual = json!({"site": "a", "flow": "flight-search", "params": crate::kit::trip()});
            body.as_object_mut()
                .unwrap()
                .extend([usual, change.clone()].into_iter().flat_map(|part| part.as_object().unwrap().clone()));
            let reply = daemon.call("POST", path, &body.to_string());
            assert!(reply.status == 400 && reply.json["error"].as_str().unwrap().contains(cause), "{}", reply.text);
        }
    }
    let statuses = [
        ("POST", "/execute", "{"),
        ("POST", "/execute", &" ".repeat(66_000)),
        ("GET", "/history?limit=0", ""),
        ("GET", "/history?watch=x", ""),
    ];
    assert_eq!(statuses.map(|(method, path, body)| daemon.call(method, path, body).status), [400, 413, 400, 404]);
    assert!(skylark.requests("/").is_empty());
}

#[test]
fn a_full_queue_answers_429() {
    let (silent, user) = (airline(|_, _| None), User::new());
    let daemon = user.serve(&["queue = 1", &site(&silent), "concurrency = 1", &watch("w", "1h", &days(1))]);
    eventually(|| !silent.requests("/results").is_empty());
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| daemon.execute(10).status);
        eventually(|| daemon.metric(r#"searches{state="queued"}"#) == Some(1.0));
        let refused = daemon.execute(11);
        assert!(refused.status == 429 && refused.headers.contains_key("retry-after"));
        super::rig::signal(daemon.id(), rustix::process::Signal::TERM);
        assert_eq!(waiting.join().unwrap(), 503);
    });
}

#[test]
fn a_watch_is_added_to_the_file_and_taken_out_again() {
    let (skylark, user) = (airline(|form, _| Some(fares(form, 400))), User::new());
    let daemon = user.serve(&[
        "# Our airline",
        &site(&skylark),
        "# Our trip",
        &watch("w", "1h", TRIP),
        "[notify.x] # Last\nwebhook = 'http://127.0.0.1:9/'\n",
    ]);
    let read = || std::fs::read_to_string(user.home.path().join("actiondex.toml")).unwrap();
    let before = read();
    let params = json!({"from": "BOS", "to": ["DEN", "JFK"], "depart": "+30d"});
    let new = json!({"name": "a \"new\" one", "site": "a", "flow": "flight-search", "every": "1h", "params": params})
        .to_string();
    assert_eq!([(); 2].map(|()| daemon.call("POST", "/watches", &new).status), [201, 400]);
    daemon.checked(3);
    assert!(read().contains(r#"params = { from = "BOS", to = ["DEN", "JFK"], depart = "+30d" }"#), "{}", read());
    assert_eq!([(); 2].map(|()| daemon.call("DELETE", "/watches/a%20%22new%22%20one", "").status), [204, 404]);
    assert_eq!((read(), user.checks().len()), (before, 3));
}
