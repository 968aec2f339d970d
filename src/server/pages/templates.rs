//! The pages' templates, and their filters. Every value is escaped as it is written.

use std::sync::LazyLock;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::monitor::store::in_words;
use crate::monitor::{Moment, Price};

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!($name))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.add_filter("relative", |at: ViaDeserialize<Moment>| at.relative_to(Moment::now()));
    environment.add_filter("due", |at: ViaDeserialize<Moment>| at.as_due(Moment::now()));
    environment.add_filter("utc", |at: ViaDeserialize<Moment>| at.to_the_minute());
    environment.add_filter("price", |price: ViaDeserialize<Price>| price.to_string());
    environment.add_filter("words", |params: ViaDeserialize<serde_json::Value>| in_words(&params));
    environment.add_filter("segment", |name: &str| utf8_percent_encode(name, NON_ALPHANUMERIC).to_string());
    environment.add_filter("score", |score: f64| format!("{score:.2}"));
    environment.add_test("web", |link: Option<&str>| {
        link.is_some_and(|link| link.starts_with("https://") || link.starts_with("http://"))
    });
    let all = templates!(
        "layout.html",
        "parts.html",
        "overview.html",
        "watch.html",
        "search.html",
        "site.html",
        "check.html",
        "sign-in.html",
        "sorry.html"
    );
    for (name, source) in all {
        environment.add_template(name, source).expect("a test shows every page");
    }
    environment
});

pub fn render(name: &str, values: Value) -> Response {
    match TEMPLATES.get_template(name).and_then(|template| template.render(values)) {
        Ok(html) => Html(html).into_response(),
        Err(error) => {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("actiondex has a fault; please report it: {error:#}"))
                .into_response()
        }
    }
}
