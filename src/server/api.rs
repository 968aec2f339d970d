//! The HTTP API, as `openapi.json` describes it.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::access::Actor;
use crate::monitor::store::Selection;
use crate::monitor::{Moment, Monitor, Refusal};

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 500;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Answer = Result<Json<Value>, Refusal>;

pub fn routes() -> Router<Monitor> {
    Router::new()
        .route("/execute", post(execute))
        .route("/watches", get(watches).post(add_watch))
        .route("/watches/{name}", get(watch).delete(remove_watch))
        .route("/sites", get(sites))
        .route("/history", get(history))
        .route("/traces/{id}", get(trace))
        .route("/alerts", get(alerts))
        .route("/audit", get(audit))
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], include_str!("openapi.json"))))
        .fallback(async || Refusal::NotFound("there is nothing at this address; see /openapi.json".into()))
}

pub fn problem(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": message}))).into_response()
}

pub fn status_of(refusal: &Refusal) -> StatusCode {
    match refusal {
        Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
        Refusal::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Refusal::NotFound(_) => StatusCode::NOT_FOUND,
        Refusal::QueueFull | Refusal::OverBudget { .. } => StatusCode::TOO_MANY_REQUESTS,
        Refusal::Paused { .. } | Refusal::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let wait = match self {
            Refusal::OverBudget { seconds, .. } | Refusal::Paused { seconds, .. } => Some(seconds),
            Refusal::QueueFull => Some(1),
            _ => None,
        };
        (wait.map(|seconds| [(RETRY_AFTER, seconds.to_string())]), problem(status_of(&self), &self.to_string()))
            .into_response()
    }
}

/// Whatever its content type says, since `curl -d` names another.
fn parsed<T: DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<T, Refusal> {
    let body = body.map_err(|_| Refusal::TooLarge)?;
    let text = encoding_rs::UTF_8.decode(&body);
    if text.2 {
        return Err(Refusal::Invalid("the body is not UTF-8".into()));
    }
    serde_json::from_str(&text.0)
        .map_err(|error| Refusal::Invalid(format!("the body is not the JSON that is expected: {error}")))
}

async fn execute(State(monitor): State<Monitor>, Actor(actor): Actor, body: Result<Bytes, BytesRejection>) -> Answer {
    let entry = monitor.execute(parsed(body)?, actor).await?;
    let mut result = json!(entry);
    // Only some answers keep their pages. The check itself has the steps of any.
    result["trace_id"] = entry.result.trace_id.unwrap_or(entry.id).into();
    Ok(Json(result))
}

async fn watches(State(monitor): State<Monitor>) -> Answer {
    Ok(Json(json!({"watches": monitor.read(|tables| tables.status(Moment::now())).await?.watches})))
}

async fn watch(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Response, Refusal> {
    #[derive(serde::Serialize)]
    struct Whole<W, S> {
        watch: W,
        searches: S,
    }
    let (watch, searches) = monitor.watch(name).await?;
    Ok(Json(Whole { watch, searches }).into_response())
}

async fn add_watch(
    State(monitor): State<Monitor>,
    Actor(actor): Actor,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Refusal> {
    let name = monitor.add_watch(parsed(body)?, actor).await?;
    Ok((StatusCode::CREATED, watch(State(monitor), Path(name)).await?).into_response())
}

async fn remove_watch(
    State(monitor): State<Monitor>,
    Actor(actor): Actor,
    Path(name): Path<String>,
) -> Result<StatusCode, Refusal> {
    monitor.remove_watch(name, actor).await.map(|()| StatusCode::NO_CONTENT)
}

async fn sites(State(monitor): State<Monitor>) -> Answer {
    Ok(Json(json!({"sites": monitor.read(|tables| tables.sites(Moment::now())).await?})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    limit: Option<u32>,
    watch: Option<String>,
    site: Option<String>,
    search: Option<i64>,
    since: Option<Moment>,
    before: Option<String>,
}

type Asked = Result<Query<Page>, QueryRejection>;

fn page(asked: Asked) -> Result<(u32, Selection), Refusal> {
    let Query(Page { limit, watch, site, search, since, before }) =
        asked.map_err(|error| Refusal::Invalid(error.body_text()))?;
    let limit = Some(limit.unwrap_or(USUAL_PAGE)).filter(|limit| (1..=LARGEST_PAGE).contains(limit));
    let limit = limit.ok_or_else(|| Refusal::Invalid(format!("`limit` is from 1 to {LARGEST_PAGE}")))?;
    Ok((limit, Selection { watch, site, search, since, beyond: before, with_offers: true, ..Selection::default() }))
}

async fn history(State(monitor): State<Monitor>, asked: Asked) -> Result<Response, Refusal> {
    #[derive(serde::Serialize)]
    struct Checks<C> {
        next: Option<String>,
        checks: C,
    }
    let (limit, selection) = page(asked)?;
    let (unknown, checks) =
        monitor.read(move |tables| Ok((tables.unknown_in(&selection)?, tables.history(&selection, limit)?))).await?;
    let next = checks.get(limit as usize - 1).map(|last| last.id.clone());
    unknown.map_or(Ok(Json(Checks { next, checks }).into_response()), |what| Err(Refusal::NotFound(what)))
}

async fn trace(State(monitor): State<Monitor>, Path(id): Path<String>) -> Answer {
    let entry = monitor.check(id).await?;
    let mut whole = json!(entry);
    whole["report"] = super::pages::report_of(&monitor, &entry).into();
    Ok(Json(whole))
}

async fn alerts(State(monitor): State<Monitor>, asked: Asked) -> Answer {
    let (limit, _) = page(asked)?;
    Ok(Json(json!({"alerts": monitor.read(move |tables| tables.alerts(limit)).await?})))
}

async fn audit(State(monitor): State<Monitor>, asked: Asked) -> Answer {
    let (limit, _) = page(asked)?;
    Ok(Json(json!({"audit": monitor.read(move |tables| tables.audit_record(limit)).await?})))
}

async fn health(State(monitor): State<Monitor>) -> Response {
    let health = monitor.health().await;
    (if health.is_working() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(health)).into_response()
}

async fn metrics(State(monitor): State<Monitor>) -> Result<Response, Refusal> {
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], monitor.metrics().await?).into_response())
}
