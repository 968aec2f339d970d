//! Keeps searches of one site apart, and stays away from a site that turned one down.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use url::{Host, Url};

use crate::domain::{Reason, Stop};

/// Between the starts of two searches.
const GAP: Duration = Duration::from_secs(5);
/// After a block that names no time.
const PAUSE: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Default)]
pub struct Courtesy {
    sites: Mutex<HashMap<String, Turns>>,
}

#[derive(Clone, Copy, Default)]
struct Turns {
    next: Option<Instant>,
    paused_until: Option<Instant>,
}

fn is_own_machine(site: &Url) -> bool {
    match site.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => true,
    }
}

impl Courtesy {
    fn with<T>(&self, site: &Url, change: impl FnOnce(&mut Turns) -> T) -> T {
        change(self.sites.lock().unwrap_or_else(PoisonError::into_inner).entry(site.authority().into()).or_default())
    }

    /// Waits for the site's next turn. A pause is reported, and not waited out.
    pub async fn take_turn(&self, site: &Url) -> Result<(), Stop> {
        self.check_pause(site)?;
        if !is_own_machine(site) {
            let turn = self.with(site, |turns| {
                let turn = turns.next.map_or(Instant::now(), |next| next.max(Instant::now()));
                turns.next = Some(turn + GAP);
                turn
            });
            tokio::time::sleep_until(turn).await;
        }
        self.check_pause(site)
    }

    fn check_pause(&self, site: &Url) -> Result<(), Stop> {
        match self.with(site, |turns| turns.paused_until).and_then(|until| until.checked_duration_since(Instant::now()))
        {
            Some(left) => {
                let message = format!("the site blocked an earlier search; try again in {} s", left.as_secs() + 1);
                Err(Stop::new(Reason::Paused, message).at("open"))
            }
            None => Ok(()),
        }
    }

    /// `retry_after` is the header's value: seconds, or a date.
    pub fn pause(&self, site: &Url, retry_after: Option<&str>) {
        let until_date = |text: &str| {
            jiff::fmt::rfc2822::parse(text).ok()?.timestamp().duration_since(Timestamp::now()).try_into().ok()
        };
        let asked = retry_after
            .map(str::trim)
            .and_then(|text| text.parse().ok().map(Duration::from_secs).or_else(|| until_date(text)));
        if let Some(length) = asked.or((!is_own_machine(site)).then_some(PAUSE)) {
            self.with(site, |turns| turns.paused_until = Some(Instant::now() + length.min(LONGEST_PAUSE)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_real_site_gets_a_gap_and_a_pause() {
        let (courtesy, site, started) =
            (Courtesy::default(), Url::parse("https://skylark.example/").unwrap(), Instant::now());
        for _ in 0..3 {
            courtesy.take_turn(&site).await.unwrap();
        }
        assert_eq!(started.elapsed(), 2 * GAP);
        courtesy.pause(&site, Some("120"));
        assert_eq!(courtesy.take_turn(&site).await.unwrap_err().reason, Reason::Paused);
        tokio::time::advance(Duration::from_secs(121)).await;
        assert_eq!(courtesy.take_turn(&site).await, Ok(()));
    }
}
