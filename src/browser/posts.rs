//! Whether a page's results came of something that was posted, and so cannot be had from their address alone.

use url::Url;

/// Counted from the moment at which a form is sent.
#[derive(Debug, Default)]
pub struct Posts {
    so_far: bool,
    /// As of the last document's arrival. What that document posts, it posts again whenever it is loaded.
    before_document: Option<bool>,
}

impl Posts {
    pub fn note_request(&mut self, method: &str) {
        self.so_far |= !matches!(method, "GET" | "HEAD" | "OPTIONS");
    }

    pub fn note_document(&mut self) {
        self.before_document = Some(self.so_far);
    }

    pub fn led_here(&self) -> bool {
        self.before_document.unwrap_or(self.so_far)
    }
}

/// An address's host, less its first label where it has three or more.
pub fn site_of(address: &str) -> Option<String> {
    let host = Url::parse(address).ok()?.host_str()?.to_owned();
    Some(host.split_once('.').filter(|(_, rest)| rest.contains('.')).map_or(&*host, |(_, rest)| rest).to_owned())
}
