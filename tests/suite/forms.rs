//! Forms of a few lines each. The sites built on widget libraries are in `tests/fixtures/sites/`.

use serde_json::json;

use crate::kit::{ADULTS, DEPART, FLIGHT_FORM, assert_ok, assert_refused, search, sent};

#[test]
fn options_that_nobody_asked_for_are_turned_off() {
    let query = sent(
        "<p><button>",
        r#"<p><label><input type="checkbox" name="miles" checked> Pay with miles</label><p><button>"#,
        json!({}),
    );
    assert!(!query.contains("miles"));
}

#[test]
fn a_field_that_another_resets_is_set_again() {
    let query =
        sent(DEPART, r#"<input type="date" name="c" onchange="form.e.selectedIndex = 0">"#, json!({"adults": 3}));
    assert!(query.contains("&e=3&"));
}

#[test]
fn a_parameter_that_the_page_cannot_take_is_never_dropped() {
    for more in [json!({"children": 1}), json!({"adults": 5}), json!({"to": "LAX"})] {
        let (result, site) = search(FLIGHT_FORM, more);
        assert_eq!(result["status"], "needs_review", "{result:#}");
        assert!(site.requests("/results").is_empty());
    }
}

#[test]
fn a_field_that_does_not_keep_its_value_is_refused() {
    let (result, site) = search(
        &FLIGHT_FORM.replace(DEPART, r#"<input type="date" name="c" onchange="value = '2037-03-10'">"#),
        json!({}),
    );
    assert_refused(&result, "not_kept");
    assert!(site.requests("/results").is_empty());
}

#[test]
fn two_forms_that_fit_equally_are_refused() {
    assert_refused(&search(&FLIGHT_FORM.repeat(2), json!({})).0, "ambiguous");
}

#[test]
fn a_flight_status_form_is_passed_over() {
    let status = FLIGHT_FORM.replace(r#"action="/results">"#, r#"action="/status"><h2>Flight status</h2>"#);
    let (result, site) = search(&format!("{status}{FLIGHT_FORM}"), json!({}));
    assert_ok(&result);
    assert!(site.requests("/status").is_empty());
}

#[test]
fn a_consent_page_is_declined() {
    let wall = r#"<div id="w" lang="de"><h1>Bevor Sie fortfahren</h1><p>Wir verwenden Cookies.</p>
      <button onclick="fetch('/log?accept')">Alle akzeptieren</button>
      <button onclick="fetch('/log?reject').then(() => { w.remove(); document.forms[0].hidden = false; })">Alle ablehnen</button></div>"#;
    let form = FLIGHT_FORM.replace("<form ", "<form hidden ").replace(r#"lang="en""#, r#"lang="de""#);
    let (result, site) = search(&format!("{form}{wall}"), json!({}));
    assert_ok(&result);
    assert_eq!(site.requests("/log?"), ["reject"]);
}

#[test]
fn teasers_on_a_form_that_comes_back_are_no_offers() {
    let teasers = r#"<div><div class="t"><h3>Sunny beaches</h3>$199 <a href="/x">Book</a></div><div class="t"><h3>City lights</h3>$249 <a href="/x">Book</a></div></div>"#;
    let form = FLIGHT_FORM.replace("/results", "/").replace(r#"lang="en""#, r#"lang="en-US""#);
    assert_refused(&search(&format!("{form}{teasers}"), json!({})).0, "no_offers");
}

#[test]
fn an_earlier_searchs_results_are_not_read() {
    let script = r#"<h1 id="h">BOS to DEN</h1><ul id="r"><li>06:00 – 09:00 US$99<li>07:00 – 10:00 US$98</ul><script>
      document.forms[0].onsubmit = (event) => { event.preventDefault(); fetch('/delay?ms=300').then(() => {
        h.textContent = 'SFO to JFK'; r.innerHTML = '<li>06:15 – 14:40 US$305<li>09:00 – 17:20 US$412'; }); };</script>"#;
    assert_eq!(crate::kit::offered(&search(&format!("{FLIGHT_FORM}{script}"), json!({})).0, "amount"), ["305", "412"]);
}

#[test]
fn the_only_button_of_a_form_sends_it_whatever_it_says() {
    assert!(
        sent("<button>Search", r#"<button type="button" onclick="form.submit()">Whoosh"#, json!({}))
            .contains("c=2037-03-09")
    );
}

#[test]
fn a_form_may_ask_for_its_fields_a_few_at_a_time() {
    let form = FLIGHT_FORM.replace("<p><label>Depart", r#"<button type="button" onclick="m.hidden = false; remove()">Continue</button><div id="m" hidden><p><label>Depart"#);
    assert_ok(&search(&form, json!({})).0);
}

#[test]
fn a_button_for_another_kind_of_trip_is_left_alone() {
    let query = sent(
        "<p><label>Depart",
        r#"<button type="button" onclick="form.remove()">Multi-city</button><p><label>Depart"#,
        json!({}),
    );
    assert!(query.contains("c=2037-03-09"));
}

#[test]
fn a_prompt_is_closed_by_its_corner_or_by_the_button_that_stays() {
    for button in [
        r#"<button style="float:right;width:24px;height:24px" onclick="w.remove()"></button>"#,
        r#"<p><button onclick="w.remove()">Continue on the site for Ireland</button>"#,
    ] {
        let prompt = format!(
            r#"<div id="w" style="position:fixed;inset:0;background:#0008"><div style="margin:90px auto;width:400px;background:#fff">
            {button}<h2>You seem to be abroad</h2><a href="/elsewhere">Switch country</a></div></div>"#
        );
        assert_ok(&search(&format!("{FLIGHT_FORM}{prompt}"), json!({})).0);
    }
}

#[test]
fn a_look_alike_under_another_tab_is_left_for_the_forms_own() {
    let tabs = r#"<p><button role="tab" aria-selected="true" id="p">Flight + Hotel</button>
      <button role="tab" aria-selected="false" onclick="p.ariaSelected = false; ariaSelected = true; forms[0].action = '/results'">Flights</button></p><form "#;
    let (result, site) = search(&FLIGHT_FORM.replace("/results", "/packages").replace("<form ", tabs), json!({}));
    assert_ok(&result);
    assert!(site.requests("/packages").is_empty());
}

#[test]
fn a_field_of_the_form_next_door_is_not_set() {
    let taxi = r#"<form action="/taxi"><label>Passengers <input type="number" value="1"></label><button>Order</button></form><form "#;
    let (result, site) = search(&FLIGHT_FORM.replace(ADULTS, "").replace("<form ", taxi), json!({"adults": 2}));
    assert_refused(&result, "not_found");
    assert!(site.requests("/results").is_empty());
}
