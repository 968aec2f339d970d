//! The daemon's files in the state folder.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;

use secrecy::SecretString;

use super::MonitorError;
use crate::config::{create_private_folder, read_text, write_private};

#[derive(Clone)]
pub struct Home(pub PathBuf);

impl Home {
    pub fn store(&self) -> PathBuf {
        self.0.join("history.sqlite")
    }

    pub fn session(&self, site: &str) -> PathBuf {
        self.0.join("sessions").join(format!("{site}.json"))
    }

    /// Held for as long as the file is open. The system lets go of it when the process dies.
    pub(super) fn lock(&self) -> Result<File, MonitorError> {
        let path = self.0.join("daemon.lock");
        let unwritable = |cause| MonitorError::Unwritable { path: path.clone(), cause };
        let file = create_private_folder(&self.0).and_then(|()| File::create(&path)).map_err(unwritable)?;
        // Whoever only asks whether there is a daemon holds the lock for a moment.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(10)),
                Err(TryLockError::Error(cause)) => return Err(unwritable(cause)),
            }
        }
        Err(MonitorError::AlreadyServing(self.0.clone()))
    }

    pub fn is_served(&self) -> bool {
        File::open(self.0.join("daemon.lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// What every request to the API must carry.
    pub fn token(&self) -> Result<SecretString, MonitorError> {
        self.secret("token")
    }

    /// What signs a webhook that has no `secret` of its own.
    pub fn webhook_secret(&self) -> Result<SecretString, MonitorError> {
        self.secret("webhook-secret")
    }

    /// Made on first use.
    fn secret(&self, name: &str) -> Result<SecretString, MonitorError> {
        const SHORTEST: usize = 16;
        let path = self.0.join(name);
        let make = || -> io::Result<()> {
            create_private_folder(&self.0)?;
            let turn = File::open(&self.0)?;
            turn.lock()?;
            if path.exists() { Ok(()) } else { write_private(&path, (random_hex::<32>() + "\n").as_bytes()) }
        };
        make().map_err(|cause| MonitorError::Unwritable { path: path.clone(), cause })?;
        let text = read_text(&path)?;
        if text.trim().len() < SHORTEST {
            let problem = format!("it has fewer than {SHORTEST} characters; delete it, and a new one is made");
            return Err(MonitorError::Invalid { file: path, problem });
        }
        Ok(text.trim().into())
    }
}

fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Unique across machines. Ids sort by time, which keeps their index compact.
pub(super) fn new_id() -> String {
    format!("{:011x}{}", super::Moment::now().0, random_hex::<8>())
}
