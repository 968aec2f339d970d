//! Who may ask. A client shows the token. A browser gets a key that is made from it and opens only the pages, since
//! a cookie goes to every port of its host.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts, Query, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Form, Router};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::{api, pages};
use crate::config::sha256;
use crate::monitor::Monitor;

const COOKIE_SECONDS: u32 = 30 * 86400;

pub struct Access {
    token: SecretString,
    key: String,
    /// Another daemon on the same host has another.
    cookie: String,
}

fn is_same(given: &str, wanted: &str) -> bool {
    given.trim().as_bytes().ct_eq(wanted.as_bytes()).into()
}

impl Access {
    pub fn new(token: &SecretString) -> Access {
        let derive = |purpose| sha256([purpose, token.expose_secret()]);
        Access { token: token.clone(), key: derive("pages "), cookie: format!("actiondex-{}", &derive("cookie ")[..8]) }
    }

    /// An address that signs a browser in to the pages.
    pub fn link(&self, address: SocketAddr) -> String {
        format!("http://{address}/sign-in?token={}", self.key)
    }

    fn is_client(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && is_same(token, self.token.expose_secret())
        })
    }

    fn is_viewer(&self, headers: &HeaderMap) -> bool {
        let cookies =
            headers.get_all(COOKIE).into_iter().filter_map(|value| value.to_str().ok()).flat_map(|all| all.split(';'));
        cookies
            .filter_map(|cookie| cookie.trim().split_once('='))
            .any(|(name, key)| name == self.cookie && is_same(key, &self.key))
    }
}

/// Who is asking, for the audit record.
pub struct Actor(pub String);

impl<S: Sync> FromRequestParts<S> for Actor {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Actor, Self::Rejection> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        Ok(Actor(peer.map_or("api".into(), |peer| format!("api {}", peer.ip()))))
    }
}

pub async fn for_clients(
    State(access): State<Arc<Access>>,
    Actor(actor): Actor,
    request: Request,
    next: Next,
) -> Response {
    if access.is_client(request.headers()) {
        return next.run(request).await;
    }
    tracing::warn!(actor, path = request.uri().path(), "a request without the token was refused");
    let problem =
        api::problem(StatusCode::UNAUTHORIZED, "send `Authorization: Bearer TOKEN`; `actiondex token` prints it");
    ([(WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}

pub async fn for_viewers(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    if access.is_viewer(request.headers()) || access.is_client(request.headers()) {
        next.run(request).await
    } else {
        pages::sign_in(false)
    }
}

#[derive(Deserialize)]
struct Given {
    #[serde(default)]
    token: String,
}

pub fn routes(access: Arc<Access>) -> Router<Monitor> {
    let sign_in = move |monitor: Monitor, Actor(actor), Given { token }| {
        if !is_same(&token, access.token.expose_secret()) && !is_same(&token, &access.key) {
            return pages::sign_in(!token.is_empty());
        }
        monitor.record(actor, "sign_in");
        let cookie =
            format!("{}={}; Path=/; HttpOnly; SameSite=Lax; Max-Age={COOKIE_SECONDS}", access.cookie, access.key);
        ([(SET_COOKIE, cookie)], Redirect::to("/")).into_response()
    };
    let by_link = sign_in.clone();
    let by_link = async move |State(monitor), actor, Query(given)| by_link(monitor, actor, given);
    let by_form = async move |State(monitor), actor, Form(given)| sign_in(monitor, actor, given);
    Router::new().route("/sign-in", get(by_link).post(by_form))
}
