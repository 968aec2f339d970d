//! The web pages. They are drawn on the server, charts too, and only show.

mod calendar;
mod chart;
mod templates;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use minijinja::context;
use serde::Deserialize;

use super::api::status_of;
use crate::monitor::store::{Entry, Selection};
use crate::monitor::{Moment, Monitor, Refusal};
use crate::trace::Recording;
use chart::Chart;
use templates::render;

const CHECKS_A_PAGE: u32 = 25;
const ROWS_A_PAGE: usize = 100;
const RECENT_ALERTS: u32 = 10;

pub fn routes() -> Router<Monitor> {
    Router::new()
        .route("/", get(overview))
        .route("/ui/watches/{name}", get(watch))
        .route("/ui/searches/{id}", get(search))
        .route("/ui/sites/{name}", get(site))
        .route("/ui/checks/{id}", get(check))
        .route("/ui/traces/{id}", get(report))
}

pub fn assets() -> Router<Monitor> {
    Router::new()
        .route("/ui/style.css", get(async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("style.css"))))
        .route("/favicon.ico", get(async || ([(CONTENT_TYPE, "image/svg+xml")], include_str!("icon.svg"))))
}

pub fn sign_in(was_wrong: bool) -> Response {
    (StatusCode::UNAUTHORIZED, render("sign-in.html", context! { was_wrong })).into_response()
}

/// A refusal, as a page.
struct Sorry(Refusal);

impl From<Refusal> for Sorry {
    fn from(refusal: Refusal) -> Sorry {
        Sorry(refusal)
    }
}

impl IntoResponse for Sorry {
    fn into_response(self) -> Response {
        (status_of(&self.0), render("sorry.html", context! { message => self.0.to_string() })).into_response()
    }
}

#[derive(Deserialize)]
struct Position {
    /// The check that the list of checks goes on from.
    before: Option<String>,
    /// Of the list of watches or searches, from 0.
    #[serde(default)]
    page: u16,
}

impl Position {
    fn rows<T: serde::Serialize>(&self, all: &[T]) -> minijinja::Value {
        let (page, pages) = (usize::from(self.page), all.len().div_ceil(ROWS_A_PAGE));
        context! { rows => all.chunks(ROWS_A_PAGE).nth(page).unwrap_or_default(), page, pages }
    }

    async fn checks(&self, monitor: &Monitor, selection: Selection) -> Result<(Vec<Entry>, Option<String>), Refusal> {
        let selection = Selection { beyond: self.before.clone(), ..selection };
        let mut checks = monitor.read(move |tables| tables.history(&selection, CHECKS_A_PAGE + 1)).await?;
        let has_more = checks.len() > CHECKS_A_PAGE as usize;
        checks.truncate(CHECKS_A_PAGE as usize);
        let older = checks.last().filter(|_| has_more).map(|last| last.id.clone());
        Ok((checks, older))
    }
}

async fn overview(State(monitor): State<Monitor>, Query(position): Query<Position>) -> Result<Response, Sorry> {
    let (status, alerts) =
        monitor.read(|tables| Ok((tables.status(Moment::now())?, tables.alerts(RECENT_ALERTS)?))).await?;
    let (watches, problems) = (position.rows(&status.watches), monitor.health().await.problems);
    Ok(render("overview.html", context! { watches, sites => status.sites, problems, alerts }))
}

async fn watch(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Query(position): Query<Position>,
) -> Result<Response, Sorry> {
    let (watch, searches) = monitor.watch(name.clone()).await?;
    let (checks, older) =
        position.checks(&monitor, Selection { watch: Some(name.clone()), ..Selection::default() }).await?;
    let chart = Chart::of(&monitor.read(move |tables| tables.watch_trend(&name)).await?, None);
    let months =
        watch.cheapest.as_ref().and_then(|best| best.price.as_ref()).map(|best| calendar::months(&searches, best));
    Ok(render("watch.html", context! { watch, searches => position.rows(&searches), checks, older, chart, months }))
}

async fn search(
    State(monitor): State<Monitor>,
    Path(id): Path<i64>,
    Query(position): Query<Position>,
) -> Result<Response, Sorry> {
    let (checks, older) = position.checks(&monitor, Selection { search: Some(id), ..Selection::default() }).await?;
    let latest = checks.first().ok_or(Refusal::NotFound("this search has not been checked yet".into()))?;
    let chart = Chart::of(&monitor.read(move |tables| tables.search_trend(id)).await?, None);
    Ok(render("search.html", context! { latest, checks, older, chart }))
}

async fn site(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Query(position): Query<Position>,
) -> Result<Response, Sorry> {
    let (checks, older) =
        position.checks(&monitor, Selection { site: Some(name.clone()), ..Selection::default() }).await?;
    let site = monitor.read(|tables| tables.sites(Moment::now())).await?.into_iter().find(|site| site.name == name);
    let site = site.ok_or_else(|| Refusal::NotFound(format!("there is no site {name:?}")))?;
    let problems: Vec<_> =
        monitor.health().await.problems.into_iter().filter(|problem| problem.subject == name).collect();
    let chart = Chart::of(&monitor.read(move |tables| tables.confidence_trend(&name)).await?, Some((0.6, 1.0)));
    Ok(render("site.html", context! { site, problems, checks, older, chart }))
}

async fn check(State(monitor): State<Monitor>, Path(id): Path<String>) -> Result<Response, Sorry> {
    let mut check = monitor.check(id).await?;
    check.result.offers.sort_by_key(|offer| offer.total.unwrap_or(offer.price.amount));
    Ok(render("check.html", context! { report => report_of(&monitor, &check), check }))
}

/// The address of a check's trace report, while its trace is kept.
pub fn report_of(monitor: &Monitor, check: &Entry) -> Option<String> {
    check.result.trace_id.as_ref().filter(|id| monitor.traces().path(id).is_ok()).map(|id| format!("/ui/traces/{id}"))
}

async fn report(State(monitor): State<Monitor>, Path(id): Path<String>) -> Result<Response, Sorry> {
    let written = tokio::task::spawn_blocking(move || monitor.traces().open(&id).map(|trace| trace.html())).await;
    let html = written
        .map_err(|fault| Refusal::Unavailable(fault.to_string()))?
        .map_err(|error| Refusal::NotFound(error.to_string()))?;
    // A report has a script. In a sandbox, that cannot reach the other pages.
    let policy = format!("{}; sandbox allow-scripts; frame-ancestors 'none'", Recording::policy());
    Ok(([(CONTENT_SECURITY_POLICY, policy)], Html(html)).into_response())
}
