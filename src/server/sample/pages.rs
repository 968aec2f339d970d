//! Skylark's HTML.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use jiff::civil::Date;
use minijinja::{AutoEscape, Environment, Value, context};

use super::request::{CABINS, MAX_ADULTS};
use super::{Flight, Search, airports, fares};

pub(super) fn home() -> Response {
    render(StatusCode::OK, include_str!("home.html"), context! { cabins => CABINS, max_adults => MAX_ADULTS })
}

pub(super) fn flights(search: &Search, nonstop: bool) -> Response {
    let day = |date: Date| date.strftime("%a, %b %-d, %Y").to_string();
    let values = context! {
        origin => airports::find(&search.from),
        destination => airports::find(&search.to),
        depart => day(search.depart),
        back => search.r#return.map(day),
        adults => search.adults,
        cabin => CABINS.into_iter().find(|(value, _)| *value == search.cabin).map(|(_, name)| name),
        nonstop,
        flights => fares(search).iter().filter(|flight| !nonstop || flight.stops == 0).map(card).collect::<Value>(),
    };
    render(StatusCode::OK, include_str!("flights.html"), values)
}

pub(super) fn notice(status: StatusCode, title: &str, message: &str) -> Response {
    render(status, include_str!("notice.html"), context! { title, message })
}

fn card(flight: &Flight) -> Value {
    context! {
        number => flight.number,
        departs => flight.departs.strftime("%-I:%M %p").to_string(),
        arrives => flight.arrives.strftime("%-I:%M %p").to_string(),
        days_later => (flight.arrives.date() - flight.departs.date()).get_days(),
        duration => format!("{}h {:02}m", flight.minutes / 60, flight.minutes % 60),
        stops => flight.stops,
        price => dollars(flight.cents),
        was => flight.was_cents.map(dollars),
    }
}

fn dollars(cents: u64) -> String {
    let whole = match cents / 100 {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", large / 1000, large % 1000),
    };
    match cents % 100 {
        0 => format!("${whole}"),
        rest => format!("${whole}.{rest:02}"),
    }
}

fn render(status: StatusCode, template: &str, values: Value) -> Response {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    let layout = templates.add_template("layout.html", include_str!("layout.html"));
    match layout.and_then(|()| templates.render_str(template, values)) {
        Ok(html) => (status, Html(html)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
