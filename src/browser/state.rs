//! What is known of one tab: its windows, and their documents. Either back end keeps it up to date.

use std::collections::{HashMap, HashSet};

use chromiumoxide_cdp::cdp::browser_protocol::fetch::RequestId;

use super::posts::{Posts, site_of};

/// Width and height, in pixels.
pub const VIEWPORT: (i64, i64) = (1366, 900);

/// Where our scripts run in one document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct World {
    /// The way to it: a CDP session, or a WebDriver window and its frames.
    pub(super) session: String,
    pub(super) context: String,
}

/// What a window's document came with.
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    pub retry_after: Option<String>,
}

impl Response {
    /// With no body, the browser shows a page of its own for it. It is the site's answer all the same.
    pub(super) fn is_error(&self) -> bool {
        self.status >= 400
    }
}

#[derive(Debug, Default)]
pub struct Window {
    pub session: String,
    /// Also the id of its top frame.
    pub target: String,
    pub origin: String,
    pub is_navigating: bool,
    pub response: Response,
}

/// Which of the windows that a page opens take its place.
#[derive(Debug, Default)]
pub enum Following {
    #[default]
    None,
    /// Those on the sites of these origins.
    Sites(Vec<String>),
    Any,
}

#[derive(Debug, Default)]
pub struct State {
    /// The tab's own window, then those that it opened.
    pub windows: Vec<Window>,
    /// By frame.
    pub worlds: HashMap<String, World>,
    pub origins: HashSet<String>,
    /// By frame.
    pub frame_origins: HashMap<String, String>,
    pub following: Following,
    pub dialogs: Vec<String>,
    pub bodies: Vec<String>,
    pub posts: Posts,
    /// The origins whose pages were not loaded.
    pub refused: Vec<String>,
    pub may_have_cached_data: bool,
    pub has_crashed: bool,
    /// The requests for which a password was asked.
    pub challenged: HashSet<RequestId>,
}

impl State {
    /// What a page posts to other sites in the background is for their statistics.
    pub fn note_traffic(&mut self, method: &str, address: &str, is_page: bool) {
        let site = site_of(address);
        if is_page || self.windows.iter().any(|window| site_of(&window.origin) == site) {
            self.posts.note_request(method);
        }
        if is_page {
            self.posts.note_document();
        }
    }

    pub fn window(&mut self, frame: &str) -> Option<&mut Window> {
        self.windows.iter_mut().find(|window| window.target == frame)
    }

    /// The tab's own window or, once asked to follow, the last one that it opened on the same site.
    pub fn shown(&self) -> Option<&Window> {
        let own = self.windows.first()?;
        let is_followed = |window: &&Window| match &self.following {
            Following::None => false,
            Following::Sites(homes) => homes.iter().any(|home| site_of(home) == site_of(&window.origin)),
            // Until its page comes, a window that a script opened is blank, and has its opener's origin.
            Following::Any => !window.origin.is_empty() && !matches!(window.response.status, 0 | 300..400),
        };
        self.windows[1..].iter().rfind(is_followed).or(Some(own))
    }
}
