//! What actiondex serves: the daemon's API and web pages, MCP, and the demo's sample site.

mod access;
mod api;
pub mod mcp;
mod pages;
pub mod sample;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

pub use access::Access;

use crate::monitor::{Daemon, Monitor, MonitorError};

const LARGEST_BODY: usize = 64 << 10;
/// For the last answers to leave, once the daemon has stopped.
const LONGEST_GOODBYE: Duration = Duration::from_secs(2);
/// The pages have no script, so text from a site could run none even if it were taken for markup.
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

/// Runs the daemon with its API and pages, until `stop` and then until it has drained.
pub async fn serve(daemon: Daemon, listener: TcpListener, stop: impl Future<Output = ()>) -> Result<(), MonitorError> {
    let monitor = daemon.monitor();
    let access = Arc::new(Access::new(&monitor.home().token()?));
    let service = router(monitor, access).into_make_service_with_connect_info::<SocketAddr>();
    let (drained, is_drained) = oneshot::channel::<()>();
    let server = axum::serve(listener, service).with_graceful_shutdown(async { is_drained.await.unwrap_or_default() });
    let server = tokio::spawn(server.into_future());
    let ended = daemon.run(stop).await;
    drop(drained);
    tokio::time::timeout(LONGEST_GOODBYE, server).await.ok();
    ended
}

fn router(monitor: Monitor, access: Arc<Access>) -> Router {
    let api = api::routes().layer(from_fn_with_state(access.clone(), access::for_clients));
    let pages = pages::routes().route_layer(from_fn_with_state(access.clone(), access::for_viewers));
    let all = api.merge(pages).merge(pages::assets()).merge(access::routes(access));
    all.layer(DefaultBodyLimit::max(LARGEST_BODY)).layer(map_response(guarded)).with_state(monitor)
}

async fn guarded(mut response: Response) -> Response {
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
