//! A browser's own folder. Its owner holds a lock on it, so one that is not locked was left by a process that was killed.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

use super::BrowserError;
use crate::config::create_private_folder;

pub struct Profile {
    folder: TempDir,
    _lock: File,
}

impl Profile {
    /// Makes a new profile in the state folder, and removes the stale ones there.
    pub fn create(home: &Path) -> Result<Profile, BrowserError> {
        let folder = home.join("profiles");
        let made = std::path::absolute(&folder).and_then(|folder| Profile::create_in(&folder));
        made.map_err(|error| BrowserError::Profile { folder, cause: error.to_string() })
    }

    fn create_in(profiles: &Path) -> io::Result<Profile> {
        create_private_folder(profiles)?;
        // Without this, another process could sweep a profile between its making and its locking.
        let turn = File::open(profiles)?;
        turn.lock()?;
        for entry in fs::read_dir(profiles)?.flatten() {
            if File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                // A browser that is still exiting may be writing to it; the next start tries again.
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        let folder = tempfile::Builder::new().prefix("browser-").tempdir_in(profiles)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Profile { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
