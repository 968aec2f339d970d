//! Skylark, the invented airline whose site `actiondex demo` serves and searches.
//!
//! It is built as any real site is, with no hooks for automation, and knows nothing of the rest of actiondex.

mod airports;
mod fares;
mod pages;
mod request;

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use jiff::ZonedDateTime;
use serde::Deserialize;

pub use fares::{Flight, Search, fares};
use request::{BadRequest, Fields};

const SCRIPT: &str = include_str!("site.js");
const STYLES: &str = include_str!("site.css");

/// The whole site. Its links are absolute paths, so serve it at the root of an origin.
pub fn router() -> Router {
    Router::new()
        .route("/", get(async || pages::home()))
        .route("/flights", get(flights))
        .route("/airports", get(async |Query(typed): Query<Typed>| Json(airports::suggest(&typed.q))))
        .route("/newsletter", post(async || pages::notice(StatusCode::OK, "Thank you", "Skylark sends no mail.")))
        .route("/site.js", get(async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT)))
        .route("/site.css", get(async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], STYLES)))
        .fallback(async || pages::notice(StatusCode::NOT_FOUND, "Page not found", "There is nothing at this address."))
        .layer(map_response(no_store))
}

#[derive(Deserialize)]
struct Typed {
    q: String,
}

async fn flights(query: Result<Query<Fields>, QueryRejection>) -> Response {
    let page = query.map_err(|_| BadRequest::Unreadable).and_then(|Query(fields)| {
        let search = fields.search(ZonedDateTime::now().date())?;
        Ok(pages::flights(&search, fields.nonstop()))
    });
    page.unwrap_or_else(|fault| pages::notice(StatusCode::BAD_REQUEST, "Check your search", fault.message()))
}

async fn no_store(mut response: Response) -> Response {
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
