//! Finds and launches Chromium, and offers its tabs. It knows the page scripts' calls, but nothing of what they are for.

mod connection;
mod events;
mod input;
mod launch;
mod memory;
mod posts;
mod profile;
mod recipe;
mod requests;
mod screenshot;
mod session;
mod tab;
mod watchdog;

use std::path::PathBuf;

pub use events::{Response, VIEWPORT, World};
pub use input::{Input, Key};
pub use launch::{Browser, TESTED_VERSION};
pub use memory::memory_of;
pub use recipe::{Recipe, find_executable, is_sandboxed};
pub use screenshot::{Extent, Screenshot};
pub use session::Session;
pub use tab::{Network, Tab};

use crate::domain::{Reason, Stop};

#[derive(Clone, Debug, thiserror::Error)]
pub enum BrowserError {
    /// No setting names a browser, and none is on `PATH`.
    #[error(
        "no Chromium found on PATH; install it (apt install chromium-headless-shell) or set ACTIONDEX_BROWSER to its path"
    )]
    NotInstalled,
    /// A window is wanted, and only the headless shell is on `PATH`.
    #[error("a window needs the full Chromium; install it (apt install chromium) or set ACTIONDEX_BROWSER to its path")]
    NoWindows,
    /// A saved session is there and cannot be used.
    #[error("cannot read the session {}: {cause}; sign in again, or delete it", file.display())]
    Session { file: PathBuf, cause: String },
    /// The setting names something that cannot be run.
    #[error("the browser {} is not an executable; set ACTIONDEX_BROWSER to Chromium's path, or unset it", .0.display())]
    NotExecutable(PathBuf),
    /// The state folder cannot hold a profile.
    #[error("cannot write to {}: {cause}; set ACTIONDEX_HOME to a folder that you may write to", folder.display())]
    Profile { folder: PathBuf, cause: String },
    /// The process ended, or never answered.
    #[error("{} did not start: {cause}; check that it is a working Chromium", executable.display())]
    Launch { executable: PathBuf, cause: String },
    /// The browser has exited.
    #[error("the browser exited")]
    Closed,
    /// The page's process has died, or has stopped answering.
    #[error("the page crashed or hung")]
    Crashed,
    /// The document that a call was for is gone.
    #[error("the page went to another address")]
    Navigated,
    /// No page came from the address.
    #[error("cannot load {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// The browser turned down a command, or one of our scripts threw.
    #[error("the browser refused {method}: {message}")]
    Refused { method: String, message: String },
}

impl From<BrowserError> for Stop {
    fn from(error: BrowserError) -> Stop {
        let reason = if let BrowserError::Unreachable { .. } = error { Reason::Unreachable } else { Reason::Browser };
        Stop::new(reason, error.to_string())
    }
}
