//! One call of `POST /v1/systemone`, with the time-outs and retries of TypeSafe's SDK.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use secrecy::ExposeSecret;
use ureq::http::HeaderMap;

use crate::config::{JevSettings, post_to};

pub const LONGEST_CALL: Duration = Duration::from_secs(30);
const LONGEST_TRY: Duration = Duration::from_secs(10);
const RETRIES: usize = 2;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LARGEST_REPLY: u64 = 1 << 20;

/// No message holds the key, or anything that the service said.
#[derive(Debug, thiserror::Error)]
pub enum JevError {
    /// No connection, or no reply in time.
    #[error("{0}")]
    Unreachable(String),
    #[error("it answered {status}{}", if matches!(status, 401 | 403) { "; check TYPESAFE_API_KEY" } else { "" })]
    Status { status: u16, retry_after: Option<Duration> },
    /// The reply is not JSON, lacks an answer, or picks what is not on the menu.
    #[error("its reply does not answer the question")]
    Malformed,
}

impl JevError {
    fn may_pass(&self) -> bool {
        matches!(self, JevError::Unreachable(_) | JevError::Status { status: 408 | 429 | 500..=599, .. })
    }
}

pub async fn send(settings: &JevSettings, body: String, patience: Duration) -> Result<String, JevError> {
    let started = Instant::now();
    let left = move || patience.saturating_sub(started.elapsed());
    let mut tries = 0;
    let once = move || {
        let (sender, reply) = tokio::sync::oneshot::channel();
        let (settings, body, retry, limit) = (settings.clone(), body.clone(), tries, left().min(LONGEST_TRY));
        tries += 1;
        // On a thread of the runtime's, a service that hangs would hold up the program's exit.
        std::thread::spawn(move || sender.send(post(&settings, &body, retry, limit)));
        async { reply.await.unwrap_or(Err(JevError::Malformed)) }
    };
    let delay = move |error: &JevError, usual: Option<Duration>| {
        let asked = if let JevError::Status { retry_after, .. } = error { *retry_after } else { None };
        usual.map(|usual| asked.unwrap_or(usual)).filter(|delay| *delay < left())
    };
    let backoff = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(RETRIES).with_jitter();
    once.retry(backoff).when(JevError::may_pass).adjust(delay).await
}

fn post(settings: &JevSettings, body: &str, retry: u32, limit: Duration) -> Result<String, JevError> {
    let json = ["content-type", "accept"].map(|name| (name, "application/json".to_owned()));
    let key = settings.key.as_ref().map(|key| ("authorization", format!("Bearer {}", key.expose_secret())));
    let headers = json.into_iter().chain(key).chain((retry > 0).then(|| ("x-typesafe-retry-count", retry.to_string())));
    let request =
        headers.fold(post_to(&settings.endpoint, limit), |request, (name, value)| request.header(name, value));
    let unreachable = |error: ureq::Error| JevError::Unreachable(error.to_string());
    let mut response = request.send(body).map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(JevError::Status {
            status: response.status().into(),
            retry_after: retry_after(response.headers()),
        });
    }
    response.body_mut().with_config().limit(LARGEST_REPLY).read_to_string().map_err(unreachable)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let exact = header("retry-after-ms").and_then(|ms| Duration::try_from_secs_f64(ms.parse::<f64>().ok()? / 1e3).ok());
    exact.or_else(|| crate::config::retry_after(header("retry-after")?))
}
