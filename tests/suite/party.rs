//! Counts of people, and their ages.

use serde_json::json;

use crate::kit::{ADULTS, FLIGHT_FORM, assert_ok, assert_refused, search, sent};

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
fn each_child_gets_its_age() {
    let fields = r#"<label>Children <select name="k" onchange="g.innerHTML = [...Array(+value).keys()].map((n) =>
      `<label>Age of child ${n + 1} <select name=age><option>Choose<option>2 years<option>5 years<option>9 years</select></label>`).join('')">
      <option>0<option>1<option>2</select></label><span id="g"></span><p><button>"#;
    let query = sent("<p><button>", fields, json!({"children": 2, "child_ages": "9, 5"}));
    assert!(query.ends_with("&k=2&age=9+years&age=5+years"), "{query}");
    assert_eq!(search(FLIGHT_FORM, json!({"children": 2, "child_ages": [9]})).0["reason"], "bad_input");
}

/// A party button whose popup is drawn anew, by `row`, at every change of the count `n`.
fn popup_of(row: &str) -> String {
    format!(
        r#"<button type="button" id="o" onclick="draw(+e.value)">1 passenger</button><input type="hidden" name="e" id="e" value="1">
        <span id="k" style="position:absolute;top:150px;left:0;background:#fff"></span><script>
        const draw = (n) => {{ o.textContent = `${{(e.value = n)}} passengers`;
          k.innerHTML = `{row}<button type="button" onclick="k.innerHTML = ''">Done</button>`; }};</script>"#
    )
}

#[test]
fn a_stepper_is_read_between_its_buttons_however_often_it_is_drawn() {
    let row = r#"<p><span>Adults <small>12 and over</small></span> <button type="button" onclick="draw(${n - 1})">−</button> ${n}
      <button type="button" onclick="draw(${n + 1})">+</button></p>"#;
    assert!(sent(ADULTS, &popup_of(row), json!({"adults": 8})).contains("&e=8&"));
}

#[test]
fn a_party_may_be_a_list_of_people_that_a_button_adds_to() {
    let rows = r#"${[...Array(n).keys()].map((i) => `<p><label>Passenger ${i + 1} <select><option>Adult<option>Child</select></label>`).join('')}
      <p><button type="button" onclick="draw(${n + 1})">Add a passenger</button>"#;
    assert!(sent(ADULTS, &popup_of(rows), json!({"adults": 3})).contains("&e=3&"));
}

#[test]
fn a_popup_that_forgets_as_it_closes_is_confirmed_or_refused() {
    let popup = |button: &str| {
        let form = format!(
            r#"<button type="button" onclick="k.hidden = false; n.value = e.value">Travellers</button><input type="hidden" name="e" id="e" value="1">
            <span id="k" hidden style="position:absolute;top:150px;background:#fff"><label>Adults <select id="n"><option>1<option>2<option>3</select></label>{button}</span>
            <script>onkeydown = () => (k.hidden = true)</script>"#
        );
        search(&FLIGHT_FORM.replace(ADULTS, &form), json!({"adults": 3}))
    };
    let (result, site) = popup(r#"<button type="button" onclick="e.value = n.value; k.hidden = true">Righto</button>"#);
    assert_ok(&result);
    assert!(site.requests("/results?")[0].contains("&e=3&"));
    assert_refused(&popup("").0, "not_kept");
}

#[test]
fn a_party_of_the_right_size_that_the_page_came_with_is_still_looked_into() {
    let popup = r#"<button type="button" onclick="k.hidden = false">3 passengers</button>
      <span id="k" hidden style="position:absolute;top:150px;background:#fff"><label>Adults <select name="e"><option>1<option selected>2<option>3</select></label>
      <label>Children <select name="young"><option>0<option selected>1</select></label><button type="button" onclick="k.hidden = true">Done</button></span>"#;
    assert!(sent(ADULTS, popup, json!({"adults": 3})).contains("&e=3&young=0&"));
}
