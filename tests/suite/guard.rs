//! What a batch promises: whatever happens in mid-batch, no event reaches a wrong element, and the flow recovers.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::response::Html;
use axum::routing::get;
use serde_json::json;

use crate::kit::{FLIGHT_FORM, Site, User, assert_ok, assert_refused, echo, search, traced, trip};

/// Four adults take three clicks on the plus, which go out in one batch after the origin. `surprise` runs during the first of them.
/// Any event on an element of the class `wrong` is logged.
fn form_with(surprise: &str) -> String {
    let stepper = r#"<span id="row">Adults <button type="button">-</button> <input name="e" value="1" readonly size="2">
        <button type="button" id="plus">+</button></span>"#;
    let form =
        FLIGHT_FORM.replace(r#"<label>Adults <select name="e"><option>1<option>2<option>3</select></label>"#, stepper);
    format!(
        r#"{form}<script>
        const WATCH = `for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'mouseover', 'keydown', 'input'])
          addEventListener(type, (event) => event.target.matches('.wrong') && top.navigator.sendBeacon('/log?' + type), true);`;
        eval(WATCH);
        let isDue = true;
        addEventListener('click', (event) => {{
          if (event.target.id !== 'plus') return;
          document.forms[0].e.value++;
          if (isDue) {{ isDue = false; {surprise} }}
        }});
        </script>"#
    )
}

fn assert_recovers(surprise: &str) {
    let (result, site) = search(&form_with(surprise), json!({"adults": 4}));
    assert_ok(&result);
    assert!(traced(&result, "batch stopped after 2 of 4"), "{result:#}");
    assert_eq!(site.requests("/log?"), [""; 0]);
    let sent = site.requests("/results?");
    assert!(sent.len() == 1 && sent[0].contains("&e=4&"), "{sent:?}");
}

#[test]
fn an_overlay_in_mid_batch_gets_no_event() {
    assert_recovers(
        r#"document.body.insertAdjacentHTML('beforeend', `<div class="wrong" style="position:fixed;inset:0;background:#fff">
           <p style="margin-top:400px">Join our club <button onclick="this.closest('div').remove()">No thanks</button></div>`);"#,
    );
}

#[test]
fn a_frame_that_covers_the_target_in_mid_batch_gets_no_event() {
    assert_recovers(
        r#"const frame = document.body.appendChild(document.createElement('iframe'));
           frame.style = 'position:fixed;inset:0;width:100%;height:100%;background:#fff';
           frame.contentDocument.open();
           frame.contentDocument.write(`<html class="wrong"><body class="wrong" style="height:800px"><script>${WATCH}<\/script>
             <p style="margin-top:400px">Join our club <button onclick="frameElement.remove()">Close</button>`);
           frame.contentDocument.close();"#,
    );
}

#[test]
fn a_rerender_in_mid_batch_sends_nothing_to_what_took_the_place() {
    assert_recovers(
        r#"const old = document.getElementById('plus');
           old.insertAdjacentHTML('afterend', '<button type="button" id="plus">+</button>');
           old.outerHTML = '<button type="button" class="wrong">Help</button>';"#,
    );
}

#[test]
fn a_node_that_is_reused_in_mid_batch_gets_no_event() {
    assert_recovers(
        r#"const old = document.getElementById('plus');
           old.insertAdjacentHTML('afterend', '<button type="button" id="plus">+</button>');
           Object.assign(old, { id: '', className: 'wrong', textContent: 'Help' });"#,
    );
}

#[test]
fn an_alert_in_mid_batch_is_dismissed_and_recorded() {
    let (result, site) = search(&form_with("alert('Group fares apply')"), json!({"adults": 4}));
    assert_ok(&result);
    assert!(traced(&result, "Group fares apply") && site.requests("/results?")[0].contains("&e=4&"));
}

#[test]
fn a_box_that_will_not_close_is_named() {
    let (result, site) =
        search(&format!(r#"{FLIGHT_FORM}<div style="position:fixed;inset:0">Our newsletter</div>"#), json!({}));
    assert_refused(&result, "covered");
    assert!(result["message"].as_str().unwrap().contains("Our newsletter") && site.requests("/results").is_empty());
}

/// Runs one search on each of the forms in turn, each in a process of its own with the same state folder.
fn redesigned(forms: Vec<String>) -> (Vec<serde_json::Value>, Site) {
    let (count, visits) = (forms.len(), std::sync::Arc::new(AtomicUsize::new(0)));
    let next = async move || Html(forms[visits.fetch_add(1, Ordering::Relaxed).min(count - 1)].clone());
    let (site, user) = (Site::serve(Router::new().route("/", get(next)).route("/results", echo())), User::new());
    (
        (0..count).map(|_| user.batch("flight-search", &site.url, &[trip()], &["--no-shortcuts"]).remove(0)).collect(),
        site,
    )
}

fn field(id: &str, caption: &str, name: &str) -> String {
    format!(
        r#"<label>{caption} <select id="{id}" name="{name}"><option><option>San Francisco (SFO)<option>New York (JFK)</select></label>"#
    )
}

fn form_of(fields: &[String], date: &str, button: &str) -> String {
    let date = format!(r#"<label>{date} <input type="date" name="c"></label>"#);
    format!(
        r#"<!doctype html><html lang="en"><form action="/results">{} {date} <button>{button}</button></form>"#,
        fields.join(" ")
    )
}

#[test]
fn a_cached_locator_that_now_points_at_another_field_is_not_used() {
    const HIT: &str = "the hot cache's locators still score best";
    let before = form_of(&[field("x", "From", "a"), field("y", "To", "b")], "Depart", "Search");
    let swapped = form_of(&[field("x", "To", "b"), field("y", "From", "a")], "Depart", "Search");
    let (results, site) = redesigned(vec![before.clone(), before, swapped]);
    results.iter().for_each(assert_ok);
    assert_eq!(results.iter().map(|result| traced(result, HIT)).collect::<Vec<_>>(), [false, true, false]);
    assert!(site.requests("/results?")[2].contains("a=San+Francisco"));
}

#[test]
fn a_redesign_between_two_searches_costs_nothing() {
    let before = form_of(&[field("x", "From", "a"), field("y", "To", "b")], "Depart", "Search");
    let wrapped = |html| format!(r#"<div class="k3"><section style="display:inline-block">{html}</section></div>"#);
    let after = form_of(
        &[wrapped(field("q1", "Destination", "b")), wrapped(field("q2", "Leaving from", "a"))],
        "Outbound date",
        "Find flights",
    );
    let (results, site) = redesigned(vec![before, after]);
    results.iter().for_each(assert_ok);
    assert!(site.requests("/results?")[1].contains("a=San+Francisco"));
}

#[test]
fn when_the_origin_is_gone_it_is_not_typed_into_the_destination() {
    let before = form_of(&[field("x", "From", "a"), field("y", "To", "b")], "Depart", "Search");
    let (results, site) = redesigned(vec![before, form_of(&[field("x", "To", "b")], "Depart", "Search")]);
    assert_refused(&results[1], "not_found");
    assert_eq!(site.requests("/results").len(), 1);
}
