//! The HTTP client of everything that is not a site.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::is_own_machine;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, and the provider that has takes minutes to build")]
pub fn use_tls() {
    // It fails only if the program has chosen a provider already.
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// A POST that takes any status for an answer.
pub fn post_to(url: &Url, limit: Duration) -> ureq::RequestBuilder<ureq::typestate::WithBody> {
    use_tls();
    let settings = ureq::Agent::config_builder()
        .timeout_global(Some(limit))
        // A redirect would turn the POST into a GET that succeeds and delivers nothing.
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("actiondex/", env!("CARGO_PKG_VERSION")))
        .proxy(ureq::Proxy::try_from_env().filter(|_| !is_own_machine(url)))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    settings.build().new_agent().post(url.as_str())
}

/// The value of a `Retry-After` header: seconds, or a date.
pub fn retry_after(text: &str) -> Option<Duration> {
    let until_date = || {
        jiff::fmt::rfc2822::parse(text.trim()).ok()?.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until_date)
}
