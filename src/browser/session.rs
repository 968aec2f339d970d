//! The cookies of a signed-in session, in a file that only its owner can read.

use std::io;
use std::path::Path;

use chromiumoxide_cdp::cdp::browser_protocol::browser::BrowserContextId;
use chromiumoxide_cdp::cdp::browser_protocol::network::CookieParam;
use chromiumoxide_cdp::cdp::browser_protocol::storage::{GetCookiesParams, SetCookiesParams};
use serde::{Deserialize, Serialize};

use super::connection::{Connection, ROOT};
use super::{BrowserError, Tab};
use crate::config::write_private;

const VERSION: u32 = 1;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Session {
    version: u32,
    cookies: Vec<CookieParam>,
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

    pub(super) async fn of(
        connection: &Connection,
        browser_context_id: Option<BrowserContextId>,
    ) -> Result<Session, BrowserError> {
        let cookies = connection.send(ROOT, GetCookiesParams { browser_context_id }).await?.cookies;
        // A cookie as it is reported has the fields of one to be set, and more.
        let cookies = serde_json::to_value(cookies).and_then(serde_json::from_value);
        let cookies = cookies.map_err(|error| BrowserError::Refused {
            method: GetCookiesParams::IDENTIFIER.into(),
            message: error.to_string(),
        })?;
        Ok(Session { version: VERSION, cookies })
    }
}

impl Tab {
    /// For a new tab, whose first `open` finds nothing to clear.
    pub async fn resume(&self, session: &Session) -> Result<(), BrowserError> {
        let set = SetCookiesParams { cookies: session.cookies.clone(), browser_context_id: Some(self.context.clone()) };
        self.connection.send(ROOT, set).await.map(drop)
    }

    pub async fn session(&self) -> Result<Session, BrowserError> {
        Session::of(&self.connection, Some(self.context.clone())).await
    }
}
