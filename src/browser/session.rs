//! The cookies of a signed-in session, in a file that only its owner can read.

use std::io;
use std::path::Path;

use chromiumoxide_cdp::cdp::browser_protocol::network::CookieParam;
use serde::{Deserialize, Serialize};

use super::BrowserError;
use crate::config::write_private;

const VERSION: u32 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Session {
    version: u32,
    pub(super) cookies: Vec<CookieParam>,
}

impl Session {
    /// None if there is no such file.
    pub fn read(file: &Path) -> Result<Option<Session>, BrowserError> {
        let read = std::fs::read(file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        match read {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => {
                read.map(Some).map_err(|error| BrowserError::Session { file: file.into(), cause: error.to_string() })
            }
        }
    }

    pub fn write(&self, file: &Path) -> io::Result<()> {
        write_private(file, &serde_json::to_vec(self)?)
    }

    pub fn is_empty(&self) -> bool {
        self.cookies.is_empty()
    }

    /// From a list whose cookies have the fields that CDP gives them.
    pub(super) fn of(cookies: impl Serialize) -> Result<Session, BrowserError> {
        let cookies = serde_json::to_value(cookies).and_then(serde_json::from_value);
        Ok(Session { version: VERSION, cookies: cookies.map_err(|error| BrowserError::refused("its cookies", error))? })
    }
}
