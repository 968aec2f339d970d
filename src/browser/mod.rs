//! Finds, starts or attaches to a browser, and offers its tabs. It knows the page scripts' calls, but nothing of what
//! they are for.

mod cdp;
mod connection;
mod input;
mod launch;
mod memory;
mod posts;
mod process;
mod profile;
mod recipe;
mod screenshot;
mod session;
mod source;
mod state;
mod tab;
mod webdriver;

use std::path::PathBuf;

pub use input::{Input, Key};
pub use launch::{Browser, TESTED_VERSION};
pub use memory::memory_of;
pub use recipe::{Recipe, is_sandboxed};
pub use screenshot::{Extent, Screenshot};
pub use session::Session;
pub use source::Source;
pub use state::{Response, VIEWPORT, World};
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
    #[error("the browser {} is not an executable; set ACTIONDEX_BROWSER to the path of Chromium or Firefox, or unset it", .0.display())]
    NotExecutable(PathBuf),
    /// Firefox is named, and its driver is not on `PATH`.
    #[error("Firefox needs geckodriver on PATH; install it (cargo install --locked geckodriver)")]
    NoGeckodriver,
    /// The setting is an address that leads to no kind of browser.
    #[error("the address in ACTIONDEX_BROWSER cannot be used: {0}")]
    BadAddress(&'static str),
    /// Nothing at the address gave us a browser.
    #[error("cannot use the browser at {origin}: {cause}")]
    Unavailable { origin: String, cause: String },
    /// This kind of browser cannot do what was asked.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A window for a person is wanted of another kind of browser.
    #[error("signing in takes a Chromium that actiondex starts; unset ACTIONDEX_BROWSER for this command")]
    NotOwnChromium,
    /// The state folder cannot hold a profile.
    #[error("cannot write to {}: {cause}; set ACTIONDEX_HOME to a folder that you may write to", folder.display())]
    Profile { folder: PathBuf, cause: String },
    /// The process ended, or never answered.
    #[error("{} did not start: {cause}; check that it is a working Chromium or Firefox", executable.display())]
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

impl BrowserError {
    fn refused(method: &str, message: impl ToString) -> BrowserError {
        BrowserError::Refused { method: method.into(), message: message.to_string() }
    }

    /// The rest of the address may hold a password or a token.
    fn unavailable(address: &url::Url, cause: String) -> BrowserError {
        BrowserError::Unavailable { origin: address.origin().ascii_serialization(), cause }
    }
}

impl From<BrowserError> for Stop {
    fn from(error: BrowserError) -> Stop {
        let reason = if let BrowserError::Unreachable { .. } = error { Reason::Unreachable } else { Reason::Browser };
        Stop::new(reason, error.to_string())
    }
}
