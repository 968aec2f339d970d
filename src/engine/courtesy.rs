//! Keeps searches of one site apart, and stays away from a site that turned one down. Both are kept in a file for each
//! host, so they hold for every process that has the same state folder.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::config::{Settings, create_private_folder, file_name, is_own_machine};
use crate::domain::{Reason, Stop};

/// Between the starts of two searches.
const GAP: Duration = Duration::from_secs(5);
/// After a block that names no time.
const PAUSE: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(30 * 24 * 3600);
const VERSION: u32 = 1;

pub struct Courtesy {
    folder: PathBuf,
    gap: Option<Duration>,
    /// What the files say, for when they cannot be written.
    known: Mutex<HashMap<String, Turns>>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Turns {
    version: u32,
    last_start: Option<Timestamp>,
    pause: Option<Pause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pause {
    pub until: Timestamp,
    /// Whether the site named that time.
    pub is_asked: bool,
}

/// The gap that a site gets, unless one is `given`.
pub fn gap_for(site: &Url, given: Option<Duration>) -> Duration {
    given.unwrap_or(if is_own_machine(site) { Duration::ZERO } else { GAP })
}

impl Courtesy {
    pub fn new(settings: &Settings) -> Courtesy {
        Courtesy { folder: settings.home.join("turns"), gap: settings.gap, known: Mutex::default() }
    }

    fn locked(&self, name: &str) -> io::Result<(File, Turns)> {
        create_private_folder(&self.folder)?;
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(self.folder.join(name))?;
        file.lock()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok((file, serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    fn with<T>(&self, site: &Url, change: impl FnOnce(&mut Turns) -> T) -> T {
        let host =
            format!("{} {}", site.host_str().unwrap_or("file"), site.port_or_known_default().unwrap_or_default());
        let name = file_name(&host);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let (file, stored) = self.locked(&name).map_or((None, Turns::default()), |(file, turns)| (Some(file), turns));
        let unsaved = known.remove(&name).unwrap_or_default();
        let mut turns = Turns {
            last_start: stored.last_start.max(unsaved.last_start),
            pause: stored.pause.max(unsaved.pause),
            ..stored
        };
        let result = change(&mut turns);
        let save = |file: File| {
            let json = serde_json::to_vec(&Turns { version: VERSION, ..turns })?;
            file.write_all_at(&json, 0).and_then(|()| file.set_len(json.len() as u64))
        };
        if turns != stored && file.is_none_or(|file| save(file).is_err()) {
            known.insert(name, turns);
        }
        result
    }

    /// Waits for the site's next turn. A pause is reported, and not waited out.
    pub async fn take_turn(&self, site: &Url) -> Result<(), Stop> {
        while let Some(wait) = self.try_turn(site, Timestamp::now())? {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// Takes the turn, or says how long it is until the next. None is booked ahead, since its process may not live to use it.
    fn try_turn(&self, site: &Url, now: Timestamp) -> Result<Option<Duration>, Stop> {
        let gap = gap_for(site, self.gap);
        self.with(site, |turns| {
            if let Some(pause) = turns.pause.filter(|pause| pause.until > now) {
                let left = pause.until.duration_since(now).as_secs() + 1;
                let message = format!("the site blocked an earlier search; try again in {left} s");
                return Err(Stop::new(Reason::Paused, message).at("open"));
            }
            // A start far in the future is from before the clock was set back.
            let since = turns.last_start.map_or(gap, |last| now.duration_since(last).unsigned_abs());
            if since >= gap && !gap.is_zero() {
                turns.last_start = Some(now);
            }
            Ok(gap.checked_sub(since).filter(|wait| !wait.is_zero()))
        })
    }

    /// The last pause, which may be over.
    pub fn last_pause(&self, site: &Url) -> Option<Pause> {
        self.with(site, |turns| turns.pause)
    }

    /// `retry_after` is the header's value: seconds, or a date.
    pub fn pause(&self, site: &Url, retry_after: Option<&str>) {
        let now = Timestamp::now();
        let asked = retry_after.and_then(crate::config::retry_after);
        if let Some(length) = asked.or((!is_own_machine(site)).then_some(PAUSE)) {
            let pause = Pause { until: now + length.min(LONGEST_PAUSE), is_asked: asked.is_some() };
            self.with(site, |turns| turns.pause = turns.pause.max(Some(pause)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_real_site_gets_a_gap_and_a_pause_from_every_process() {
        let (home, site) = (tempfile::tempdir().unwrap(), Url::parse("https://skylark.example/").unwrap());
        let (process, now) = (|| Courtesy::new(&Settings::new(home.path().into())), Timestamp::now());
        assert_eq!(process().try_turn(&site, now), Ok(None));
        assert_eq!(process().try_turn(&site, now + after(2)), Ok(Some(after(3))));
        assert_eq!(process().try_turn(&site, now + GAP), Ok(None));
        process().pause(&site, Some("120"));
        assert_eq!(process().try_turn(&site, now + after(119)).unwrap_err().reason, Reason::Paused);
        assert_eq!(process().try_turn(&site, Timestamp::now() + after(121)), Ok(None));
    }

    #[test]
    fn a_state_folder_that_cannot_be_written_costs_the_site_nothing() {
        let (file, site) = (tempfile::NamedTempFile::new().unwrap(), Url::parse("https://skylark.example/").unwrap());
        let (courtesy, now) = (Courtesy::new(&Settings::new(file.path().into())), Timestamp::now());
        assert_eq!([(); 2].map(|()| courtesy.try_turn(&site, now)), [Ok(None), Ok(Some(GAP))]);
        courtesy.pause(&site, None);
        assert!(courtesy.try_turn(&site, now + after(500)).is_err());
    }
}
