//! Forms of a few lines each. The sites built on widget libraries are in `tests/fixtures/sites/`.

use serde_json::json;

use crate::kit::{FLIGHT_FORM, assert_ok, assert_refused, search};

const ORIGIN: &str = r#"<select name="a"><option><option>Boston (BOS)<option>San Francisco (SFO)</select>"#;
const DEPART: &str = r#"<input type="date" name="c">"#;

/// The plain form with one part replaced, and what it sent.
fn sent(old: &str, new: &str, more: serde_json::Value) -> String {
    assert!(FLIGHT_FORM.contains(old));
    let (result, site) = search(&FLIGHT_FORM.replace(old, new), more);
    assert_ok(&result);
    site.requests("/results?").concat()
}

#[test]
fn the_exact_suggestion_is_picked_and_not_the_first() {
    let picker = r#"<input id="t"><input type="hidden" name="a" id="a"><ul id="l" style="position:absolute;background:#fff"></ul><script>
      t.oninput = () => setTimeout(() => (l.innerHTML = '<li>Velmora Bay (VBY)<li>Velmora (VQM)'), 600);
      l.onclick = (event) => { t.value = a.value = event.target.textContent; l.innerHTML = ''; };</script>"#;
    let old = format!("{ORIGIN}</label>");
    assert!(
        sent(&old, &picker.replacen("<ul", "</label><ul", 1), json!({"from": "Velmora"}))
            .starts_with("a=Velmora+%28VQM%29")
    );
}

#[test]
fn a_mask_that_listens_only_to_keys_gets_the_day_first() {
    let mask = r#"<input id="m" placeholder="DD/MM/YYYY"><input type="hidden" name="c" id="c"><script>let digits = '';
      m.onbeforeinput = (event) => event.preventDefault();
      m.onkeydown = ({ key }) => { if (/^\d$/.test(key)) digits += key;
        m.value = digits.replace(/(..)(..)?(.*)/, '$1/$2/$3'); c.value = m.value.split('/').reverse().join('-'); };</script>"#;
    assert!(sent(DEPART, mask, json!({"depart": "2037-05-04"})).contains("c=2037-05-04"));
}

#[test]
fn a_date_in_three_selects_is_set() {
    let options =
        |range: std::ops::RangeInclusive<u32>| range.map(|number| format!("<option>{number}")).collect::<String>();
    let selects = format!(
        r#"<span>Depart <span><select name="day">{}</select><select name="month"><option>January<option>February<option>March</select>
        <select name="year">{}</select></span></span>"#,
        options(1..=31),
        options(2036..=2038)
    );
    assert!(
        sent(&format!("<label>Depart {DEPART}</label>"), &selects, json!({})).contains("day=9&month=March&year=2037")
    );
}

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
fn a_disabled_day_is_reported_and_not_swapped() {
    let days: String = (1..=31)
        .map(|day| format!(r#"<button type="button" {}>{day}</button>"#, if day == 9 { "disabled" } else { "" }))
        .collect();
    let calendar = format!(
        r#"<input name="c" readonly onclick="k.hidden = false"></label><div id="k" hidden style="position:absolute;width:240px"><b>March 2037</b><div>{days}</div></div><label>"#
    );
    assert_refused(&search(&FLIGHT_FORM.replace(DEPART, &calendar), json!({})).0, "not_offered");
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
fn a_datalist_gives_the_text_to_type() {
    let field = r#"<input name="a" list="l"><datalist id="l"><option value="San Diego (SAN)"><option value="San Francisco (SFO)"></datalist>"#;
    assert!(sent(ORIGIN, field, json!({})).starts_with("a=San+Francisco+%28SFO%29"));
}

#[test]
fn a_list_that_wakes_only_for_a_letter_key_is_woken() {
    let picker = r#"<input id="t"><input type="hidden" name="a" id="a"></label><ul id="l" style="position:absolute;background:#fff"></ul><script>
      t.onkeyup = ({ key }) => { if (key.length === 1 && /^S/.test(t.value) && !event.ctrlKey) l.innerHTML = '<li>San Diego (SAN)<li>San Francisco (SFO)'; };
      l.onclick = (event) => { t.value = a.value = event.target.textContent; l.innerHTML = ''; };</script>"#;
    assert!(sent(&format!("{ORIGIN}</label>"), picker, json!({})).starts_with("a=San+Francisco+%28SFO%29"));
}

const ADULTS: &str = r#"<label>Adults <select name="e"><option>1<option>2<option>3</select></label>"#;

#[test]
fn a_count_may_be_a_row_of_buttons() {
    let radios: String = (1..=4)
        .map(|count| format!(r#"<label><input type="radio" name="e" value="{count}">{count}</label>"#))
        .collect();
    assert!(
        sent(ADULTS, &format!("<span>Adults <span>{radios}</span></span>"), json!({"adults": 3})).contains("&e=3&")
    );
}

#[test]
fn a_popup_behind_a_bare_number_is_found_and_closed_by_a_click_beside_it() {
    let popup = r#"<button type="button" onclick="k.hidden = false; event.stopPropagation()">👤 1</button>
      <span id="k" hidden style="position:absolute;left:0;top:110px;width:400px;height:90px;background:#fff" onclick="event.stopPropagation()">
      <label>Adults <select name="e"><option>1<option>2<option>3</select></label></span>
      <span style="position:absolute;top:400px">Fly with us</span><script>onclick = () => (k.hidden = true)</script>"#;
    assert!(sent(ADULTS, popup, json!({"adults": 3})).contains("&e=3&"));
}

#[test]
fn the_only_button_of_a_form_sends_it_whatever_it_says() {
    assert!(
        sent("<button>Search", r#"<button type="button" onclick="form.submit()">Whoosh"#, json!({}))
            .contains("c=2037-03-09")
    );
}

#[test]
fn each_child_gets_its_age() {
    let fields = r#"<label>Children <select name="k" onchange="g.innerHTML = [...Array(+value).keys()].map((n) =>
      `<label>Age of child ${n + 1} <select name=age><option>Choose<option>2 years<option>5 years<option>9 years</select></label>`).join('')">
      <option>0<option>1<option>2</select></label><span id="g"></span><p><button>"#;
    let query = sent("<p><button>", fields, json!({"children": 2, "child_ages": "9, 5"}));
    assert!(query.ends_with("&k=2&age=9+years&age=5+years"), "{query}");
    assert_eq!(search(FLIGHT_FORM, json!({"children": 2, "child_ages": [9]})).0["reason"], "bad_input");
}

#[test]
fn a_city_is_found_under_another_tab_of_a_panel_that_has_no_search() {
    let panel = r#"<input name="a" id="a" readonly onclick="k.hidden = false"></label><div id="k" hidden style="position:absolute;background:#fff">
      <ul><li class="on">Popular<li>A-M<li>N-Z</ul><p id="l"><button type="button">Boston</button></div><label><script>
      k.onclick = ({ target }) => { if (target.matches('button')) { a.value = target.textContent; k.hidden = true; }
        else l.innerHTML = `<button type="button">${target.textContent.includes('N-Z') ? 'San Francisco' : 'Denver'}</button>`; };</script>"#;
    assert!(sent(ORIGIN, panel, json!({})).starts_with("a=San+Francisco&"));
}
