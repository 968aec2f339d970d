//! Turns a hang into a crash, which a search survives by trying again.

use std::pin::pin;
use std::time::Duration;

use chromiumoxide_cdp::cdp::browser_protocol::browser::GetVersionParams;
use chromiumoxide_cdp::cdp::js_protocol::runtime::EvaluateParams;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::browser::connection::{Connection, ROOT};
use crate::browser::state::State;

const PULSE: Duration = Duration::from_secs(1);

/// How long a browser or a page may stay silent, which leaves a retry its share of the deadline.
pub fn patience(deadline: Duration) -> Duration {
    (deadline / 3).max(2 * PULSE)
}

/// Waits a pulse at a time, so that a stall of our own, as when the machine sleeps, counts only once.
async fn is_answered(reply: impl Future, patience: Duration) -> bool {
    let mut reply = pin!(reply);
    for _ in 0..patience.as_millis().div_ceil(PULSE.as_millis()) {
        if timeout(PULSE, &mut reply).await.is_ok() {
            return true;
        }
    }
    false
}

pub fn watch_browser(connection: Connection, patience: Duration, kill: impl FnOnce() + Send + 'static) {
    tokio::spawn(async move {
        while !connection.is_closed() {
            if !is_answered(connection.send(ROOT, GetVersionParams {}), patience).await {
                return kill();
            }
            sleep(PULSE).await;
        }
    });
}

pub fn watch_tab(connection: Connection, state: watch::Sender<State>, patience: Duration) {
    // A page answers nothing while it waits for a server, and that is the site's slowness.
    let at_rest = |state: &State| state.windows.first().filter(|own| !own.is_navigating).map(|own| own.session.clone());
    tokio::spawn(async move {
        while timeout(PULSE, state.closed()).await.is_err() {
            let Some(session) = at_rest(&state.borrow()) else { continue };
            let is_silent = !is_answered(connection.send(&session, EvaluateParams::new("0")), patience).await;
            if is_silent && at_rest(&state.borrow()).is_some() {
                // If the whole browser hangs, the retry must not begin before that is ended.
                connection.send(ROOT, GetVersionParams {}).await.ok();
                return state.send_modify(|state| state.has_crashed = true);
            }
        }
    });
}
