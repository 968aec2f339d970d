//! The traces in the state folder, a file each. Answers have a folder of their own, so they never crowd out a refusal.

use std::fs::{self, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::{Recording, Summary, TraceError};
use crate::config::{Retention, Settings, create_private_folder, sha256, write_private};

/// Each folder, with its share of the space in quarters.
const REFUSALS: (&str, u64) = ("refusals", 3);
const ANSWERS: (&str, u64) = ("answers", 1);
const MARKS: &str = "marks";
const MOST_FILES: usize = 1000;
const MARK_LASTS: Duration = Duration::from_hours(1);

#[derive(Clone, Debug)]
pub struct Traces {
    folder: PathBuf,
    retention: Retention,
}

impl Traces {
    pub fn new(settings: &Settings) -> Traces {
        Traces { folder: settings.home.join("traces"), retention: settings.traces }
    }

    /// Newest first. A file that cannot be read is left out.
    pub fn list(&self) -> Vec<Summary> {
        let files = [REFUSALS.0, ANSWERS.0].into_iter().flat_map(|folder| files(&self.folder.join(folder)));
        let traces = files.filter(|(path, _)| path.extension().is_some_and(|own| own == Recording::EXTENSION));
        let mut all: Vec<_> = traces.filter_map(|(path, _)| Summary::read(&path).ok()).collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.time));
        all
    }

    /// An id may come from anyone: it can name nothing but a trace.
    pub fn open(&self, id: &str) -> Result<Recording, TraceError> {
        Recording::read(&self.path(id)?)
    }

    pub fn path(&self, id: &str) -> Result<PathBuf, TraceError> {
        let paths = [REFUSALS.0, ANSWERS.0].map(|folder| self.file(folder, id));
        let found = paths.into_iter().find(|path| Traces::is_id(id) && path.is_file());
        found.ok_or_else(|| TraceError::Unknown(id.into()))
    }

    /// Whether a text has the form of an id, such as `20270610-093015-5f2a9c`.
    pub fn is_id(text: &str) -> bool {
        text.split('-').map(str::len).eq([8, 6, 6]) && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
    }

    pub(crate) fn new_id(time: Timestamp) -> String {
        format!("{}-{:06x}", time.strftime("%Y%m%d-%H%M%S"), RandomState::new().hash_one(time) & 0xff_ffff)
    }

    pub(crate) fn are_kept(&self) -> bool {
        self.retention.bytes > 0 && !self.retention.age.is_zero()
    }

    fn file(&self, folder: &str, id: &str) -> PathBuf {
        self.folder.join(folder).join(format!("{id}.{}", Recording::EXTENSION))
    }

    /// Marks the last time that something was done for a site and flow.
    pub(crate) fn mark(&self, what: &str, site: &str, flow: &str) -> Mark {
        Mark(self.folder.join(MARKS).join(sha256([what, " ", site, " ", flow])))
    }

    /// Writes a trace, and removes those that are too old or no longer fit.
    pub(crate) fn keep(&self, recording: &Recording, is_answer: bool) -> Result<(), TraceError> {
        self.add(&recording.summary.id, is_answer, |path| recording.write(path))
    }

    /// The same for the file of a trace that was written elsewhere.
    pub(crate) fn import(&self, id: &str, bytes: &[u8], is_answer: bool) -> Result<(), TraceError> {
        let write = |path: &Path| {
            write_private(path, bytes).map_err(|cause| TraceError::Unwritable { path: path.into(), cause })
        };
        match Traces::is_id(id) {
            true if self.are_kept() => self.add(id, is_answer, write),
            true => Ok(()),
            false => Err(TraceError::Unknown(id.into())),
        }
    }

    fn add(
        &self,
        id: &str,
        is_answer: bool,
        write: impl FnOnce(&Path) -> Result<(), TraceError>,
    ) -> Result<(), TraceError> {
        let path = self.file(if is_answer { ANSWERS.0 } else { REFUSALS.0 }, id);
        create_folder_of(&path)?;
        write(&path)?;
        for (folder, quarters) in [REFUSALS, ANSWERS, (MARKS, 1)] {
            self.prune(folder, self.retention.bytes / 4 * quarters);
        }
        Ok(())
    }

    fn prune(&self, folder: &str, room: u64) {
        let mut files = files(&self.folder.join(folder));
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        let mut used = 0;
        for (count, (path, metadata)) in files.into_iter().enumerate() {
            if used + metadata.len() > room || count >= MOST_FILES || age(&metadata) > self.retention.age {
                // Another process may have been first.
                fs::remove_file(path).ok();
            } else {
                used += metadata.len();
            }
        }
    }
}

/// For what is done once an hour, by whichever process. It is a file, as old as the last time.
pub(crate) struct Mark(PathBuf);

impl Mark {
    pub fn is_due(&self) -> bool {
        !fs::metadata(&self.0).is_ok_and(|own| age(&own) < MARK_LASTS)
    }

    /// Whether it was due. If so, it is due again in an hour.
    pub fn take(&self) -> bool {
        self.is_due() && create_folder_of(&self.0).is_ok() && fs::write(&self.0, "\n").is_ok()
    }

    pub fn make_due(&self) {
        fs::remove_file(&self.0).ok();
    }
}

fn create_folder_of(file: &Path) -> Result<(), TraceError> {
    let created = create_private_folder(file.parent().unwrap_or(file));
    created.map_err(|cause| TraceError::Unwritable { path: file.into(), cause })
}

fn files(folder: &Path) -> Vec<(PathBuf, Metadata)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect()
}

fn age(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    /// Keeps a trace of about 100 kB, and makes it this old.
    fn keep(traces: &Traces, is_answer: bool, hours: u64) -> String {
        let noise = (0..3000).map(|n: u32| sha256([n.to_le_bytes()])).collect();
        let summary = Summary { id: Traces::new_id(Timestamp::now()), ..Summary::default() };
        traces.keep(&Recording { summary: summary.clone(), offers: noise, ..Recording::default() }, is_answer).unwrap();
        let file = fs::File::open(traces.path(&summary.id).unwrap()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
        summary.id
    }

    #[test]
    fn traces_are_private_and_bounded_and_answers_never_crowd_out_a_refusal() {
        let home = tempfile::tempdir().unwrap();
        let traces = Traces::new(&Settings { traces: Retention::new(1, 2), ..Settings::new(home.path().into()) });
        let (refusal, expired) = (keep(&traces, false, 47), keep(&traces, false, 49));
        let answers: Vec<_> = (1..10).rev().map(|hours| keep(&traces, true, hours)).collect();
        let kept = BTreeSet::from_iter(traces.list().into_iter().map(|summary| summary.id));
        assert_eq!(kept, [&refusal, &answers[7], &answers[8]].map(String::clone).into());
        assert!(matches!(traces.open(&expired), Err(TraceError::Unknown(_))));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&traces.folder), mode(&traces.path(&refusal).unwrap())), (0o700, 0o600));
        assert!(traces.open(&format!("../refusals/{refusal}")).is_err());
    }

    #[test]
    fn a_site_and_flow_is_sampled_once_an_hour() {
        let home = tempfile::tempdir().unwrap();
        let traces = Traces::new(&Settings::new(home.path().into()));
        let mark = |site| traces.mark("sample", site, "flight-search");
        assert_eq!(["a", "a", "b"].map(|site| mark(site).take()), [true, false, true]);
        fs::File::open(mark("a").0).unwrap().set_modified(SystemTime::now() - 2 * MARK_LASTS).unwrap();
        assert_eq!(["a", "a", "b"].map(|site| mark(site).take()), [true, false, false]);
    }
}
