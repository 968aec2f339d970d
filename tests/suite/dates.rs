//! Date fields and calendars.

use axum::Router;
use serde_json::{Value, json};

use crate::kit::{DEPART, FLIGHT_FORM, HOTEL_FORM, Site, User, assert_refused, page, search, sent};

/// What the plain form sent with these buttons, which call `show()`, in place of its date fields. A calendar then opens
/// on January 2037. `title` and `above` are script for a month `m`'s heading and for what stands over it.
fn picked(buttons: &str, title: &str, above: &str, more: Value) -> String {
    let calendar = format!(
        r#"{buttons}<input type="hidden" name="c" id="c"><div id="k" hidden style="position:absolute;width:260px;background:#fff"></div><script>
        const show = (m = 1) => {{ k.hidden = false; k.innerHTML = `<div>{above}</div><b>{title}</b><div>` +
          [...Array(28).keys()].map((d) => `<button type="button" onclick="pick(${{m}}, ${{d + 1}})">${{d + 1}}</button>`).join('') + '</div>'; }};
        const pick = (m, d) => {{ c.value = `2037-0${{m}}-0${{d}}`; k.hidden = true;
          f.outerHTML = `<button type="button" id="f" onclick="show()">${{d}} ${{['', 'Jan', 'Feb', 'Mar'][m]}}</button>`; }};</script>"#
    );
    sent(
        &format!(r#"<label>Depart {DEPART}</label> <label>Return <input type="date" name="d"></label>"#),
        &calendar,
        more,
    )
}

const OPENER: &str = r#"<button type="button" id="f" onclick="show()">Departure date</button>"#;
const TITLE: &str = "${['', 'January', 'February', 'March'][m]} 2037";
const ARROW: &str = r#"<button type="button" onclick="show(${m + 1})">›</button>"#;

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
fn three_selects_of_a_date_may_share_their_box_with_another_field() {
    let options = |last: u32| (1..=last).map(|number| format!("<option>{number}")).collect::<String>();
    let selects = format!(
        r#"Depart <select name="y"><option>2036<option>2037</select><select name="m">{}</select><select name="c">{}</select>"#,
        options(12),
        options(31)
    );
    let form = FLIGHT_FORM.replace(&format!("<label>Depart {DEPART}</label>"), &selects);
    assert!(search(&form, json!({})).1.requests("/results?")[0].contains("y=2037&m=3&c=9"));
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
fn a_field_with_no_words_is_known_by_the_date_that_it_shows() {
    assert!(picked(&OPENER.replace("Departure date", "Mon 5 Jan"), TITLE, ARROW, json!({})).contains("c=2037-03-09"));
}

#[test]
fn a_shortcut_under_a_field_does_not_take_its_caption() {
    let field = format!(
        r#"Leaving on<br>{}<br><button type="button">Today</button>"#,
        OPENER.replace("Departure date", "5 Jan")
    );
    assert!(picked(&field, TITLE, ARROW, json!({})).contains("c=2037-03-09"));
}

#[test]
fn a_month_may_be_in_numbers_and_its_arrow_in_words() {
    assert!(
        picked(OPENER, "2037.0${m}.", &ARROW.replace('›', "Show the next 4 weeks"), json!({})).contains("c=2037-03-09")
    );
}

#[test]
fn one_way_is_chosen_inside_the_calendar() {
    let above = format!(
        r#"<label><input type="checkbox" onchange="c.name = 'single'" ${{c.name == 'single' ? 'checked' : ''}}> One way</label> {ARROW}"#
    );
    assert!(picked(OPENER, TITLE, &above, json!({})).contains("single=2037-03-09"));
}

#[test]
fn a_date_in_three_small_inputs_is_typed_part_by_part() {
    let boxes = ["day", "month", "year"].map(|name| format!(r#"<input name="{name}" size="3">"#)).join("/");
    let query = sent(
        &format!("<label>Depart {DEPART}</label>"),
        &format!("<span>Depart <span>{boxes}</span></span>"),
        json!({}),
    );
    assert!(query.contains("day=09&month=03&year=2037"), "{query}");
}

#[test]
fn a_stay_may_be_asked_for_by_its_nights() {
    let nights = r#"<label>Nights <select name="n"><option>1<option>2<option>3</select></label>"#;
    let form = HOTEL_FORM.replace(r#"<label>Check-out <input type="date" name="d"></label>"#, nights);
    let site = Site::serve(Router::new().route("/", page(form)).route("/results", page("<h1>No hotels found</h1>")));
    let stay = json!({"destination": "Porto", "check_in": "2037-02-27", "check_out": "2037-03-02"});
    assert_eq!(User::new().batch("hotel-search", &site.url, &[stay], &[])[0]["status"], "no_results");
    assert_eq!(site.requests("/results?"), ["a=Porto&c=2037-02-27&n=3&e=1"]);
}

#[test]
fn a_list_of_months_that_ignores_its_first_touch_is_not_taken_for_a_range() {
    let days: String =
        (1..=31).map(|day| format!(r#"<button type="button" onclick="pick({day})">{day}</button>"#)).collect();
    let calendar = format!(
        r#"<input name="c" id="c" readonly onclick="k.hidden = false; isRolling = true"></label>
        <div id="k" hidden style="position:absolute;top:200px;width:240px;height:90px;overflow:auto"><b>March 2037</b><div>{days}</div></div>
        <script>const pick = (day) => {{ if (!isRolling) {{ c.value = `2037-03-${{day}}`; k.hidden = true; }} isRolling = false; }};</script><label>"#
    );
    assert!(
        sent(DEPART, &calendar, json!({"depart": "2037-03-13", "return": "2037-03-15"}))
            .contains("c=2037-03-13&d=2037-03-15")
    );
}

#[test]
fn a_field_that_shows_a_typed_date_and_keeps_it_from_its_form_gets_it_from_the_calendar() {
    let days: String =
        (1..=31).map(|day| format!(r#"<button type="button" onclick="pick({day})">{day}</button>"#)).collect();
    let field = format!(
        r#"<input id="m" placeholder="DD/MM/YYYY" onclick="k.hidden = false" onchange="k.hidden = true"></label><input type="hidden" name="c" id="c">
        <div id="k" hidden style="position:absolute;top:200px;width:240px"><b>March 2037</b><div>{days}</div></div><script>
        const pick = (day) => {{ c.value = `2037-03-${{day}}`; m.value = `${{day}}/03/2037`; k.hidden = true; }};
        document.forms[0].onsubmit = () => Boolean(c.value);</script><label>"#
    );
    assert!(sent(DEPART, &field, json!({"depart": "2037-03-13"})).contains("c=2037-03-13"));
}
