//! Place fields and their suggestions.

use serde_json::json;

use crate::kit::{FLIGHT_FORM, HOTEL_FORM, ORIGIN, User, airline_with, assert_ok, assert_refused, search, sent};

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

#[test]
fn a_city_is_found_under_another_tab_of_a_panel_that_has_no_search() {
    let panel = r#"<input name="a" id="a" readonly onclick="k.hidden = false"></label><div id="k" hidden style="position:absolute;background:#fff">
      <ul><li class="on">Popular<li>A-M<li>N-Z</ul><p id="l"><button type="button">Boston</button></div><label><script>
      k.onclick = ({ target }) => { if (target.matches('button')) { a.value = target.textContent; k.hidden = true; }
        else l.innerHTML = `<button type="button">${target.textContent.includes('N-Z') ? 'San Francisco' : 'Denver'}</button>`; };</script>"#;
    assert!(sent(ORIGIN, panel, json!({})).starts_with("a=San+Francisco&"));
}

#[test]
fn a_heading_among_suggestions_is_not_picked() {
    let picker = r#"<input id="t"><input type="hidden" name="a" id="a"></label><div id="l" style="position:absolute;background:#fff"></div><script>
      t.oninput = () => (l.innerHTML = '<div>Singapore</div><div role="option">Singapore Changi SIN</div>');
      l.onclick = ({ target }) => { if (target.role) { t.value = a.value = 'SIN'; l.innerHTML = ''; } };</script>"#;
    assert!(sent(&format!("{ORIGIN}</label>"), picker, json!({"from": "Singapore"})).starts_with("a=SIN&"));
}

#[test]
fn a_list_that_escapes_a_box_with_no_height_is_seen() {
    let picker = r#"<input id="t"><input type="hidden" name="a" id="a"></label>
      <div style="overflow:hidden;height:0"><ul id="l" style="position:absolute;background:#fff"></ul></div><script>
      t.oninput = () => (l.innerHTML = '<li>San Diego (SAN)<li>San Francisco (SFO)');
      l.onclick = (event) => { t.value = a.value = event.target.textContent; l.innerHTML = ''; };</script>"#;
    assert!(sent(&format!("{ORIGIN}</label>"), picker, json!({})).starts_with("a=San+Francisco+%28SFO%29"));
}

#[test]
fn a_chip_that_hides_its_input_is_removed_first() {
    let picker = r#"<label for="t">From</label><div><span id="k"></span><input id="t" hidden></div><input type="hidden" name="a" id="a">
      <ul id="l" style="position:absolute;background:#fff"></ul><script>
      const hold = (code) => { a.value = code; t.value = l.innerHTML = ''; t.hidden = Boolean(code);
        k.innerHTML = code && `<span>${code} <button type="button" onclick="hold('')">×</button></span>`; };
      t.oninput = () => (l.innerHTML = '<li>SFO'); l.onclick = () => hold('SFO'); hold('DEN');</script>"#;
    assert!(
        sent(&format!("<label>From {ORIGIN}</label>"), &format!("<div>{picker}</div>"), json!({}))
            .starts_with("a=SFO&")
    );
}

#[test]
fn fields_in_unknown_words_are_tried_by_position_and_the_results_must_confirm_them() {
    let form = FLIGHT_FORM.replace(">From <", ">Whence <").replace(">To <", ">Whither <");
    let (result, site) = search(&form, json!({}));
    assert_ok(&result);
    assert!(site.requests("/results?")[0].starts_with("a=San+Francisco+%28SFO%29&b=New+York"));
    assert_refused(&search(&form.replace(r#"name="a""#, r#"name="x""#), json!({})).0, "unconfirmed");
    assert_refused(&search(&form.replace("San Francisco (SFO)", "Window"), json!({})).0, "not_found");
}

#[test]
fn neither_a_clear_button_in_a_field_nor_the_heading_of_the_form_before_it_hides_the_form() {
    let status = r#"<form><h3>Flight status</h3><input aria-label="Number"></form><form action="/results">"#;
    let field = r#"<div role="combobox" aria-label="From" onclick="l.hidden = false"><span id="t">Choose</span> <i role="button" aria-label="Clear">x</i></div>
      <input type="hidden" name="a" id="a"><ul id="l" hidden style="position:absolute;background:#fff"
        onclick="t.textContent = a.value = event.target.textContent; l.hidden = true"><li>Boston (BOS)<li>San Francisco (SFO)</ul>"#;
    let form = FLIGHT_FORM
        .replace(r#"<form action="/results">"#, status)
        .replace(&format!("<label>From {ORIGIN}</label>"), field);
    let (result, _) = search(&form, json!({}));
    assert_ok(&result);
    assert_eq!(result["steps"][0]["tier"], "high");
}

#[test]
fn rows_in_which_the_typed_text_is_marked_are_told_apart() {
    let picker = r#"<input id="t"><input type="hidden" name="a" id="a"></label><div id="l" style="position:absolute;background:#fff"></div><label><script>
      t.oninput = () => (l.innerHTML = '<div><div class="row"><u>Lisbon</u> Airport</div><div class="row"><u>Lisbon</u></div></div>');
      l.onclick = (event) => { t.value = a.value = event.target.closest('.row').textContent; l.innerHTML = ''; };</script>"#;
    let site =
        airline_with(&HOTEL_FORM.replace(r#"<select name="a"><option><option>Lisbon<option>Porto</select>"#, picker));
    let stay = json!({"destination": "Lisbon", "check_in": "2037-03-09", "check_out": "2037-03-12"});
    User::new().batch("hotel-search", &site.url, &[stay], &[]);
    assert!(site.requests("/results?")[0].starts_with("a=Lisbon&"));
}
