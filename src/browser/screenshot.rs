//! Pictures of a tab.

use actiondex_snapshot::Rect;
use serde::{Deserialize, Serialize};

use super::VIEWPORT;
use crate::page::Scroll;

/// In pixels. A longer page is cut.
const TALLEST: f64 = 3000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screenshot {
    /// The part of the page that it shows.
    pub area: Rect,
    /// In Base64.
    pub jpeg: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// What is in view. The page does not notice.
    Window,
    /// From the top down. The page sees its window resized, so this is for one that we are done with.
    Page,
}

impl Screenshot {
    /// In percent.
    pub(super) const QUALITY: u8 = 70;
}

impl Extent {
    /// The part of a page to take, and whether that is more than its window shows.
    pub(super) fn area(self, Scroll { x, y, length }: Scroll) -> (Rect, bool) {
        let (width, height) = (VIEWPORT.0 as f64, VIEWPORT.1 as f64);
        let is_beyond = self == Extent::Page && length > height && y < TALLEST - height;
        let (y, height) = if is_beyond { (0.0, length.min(TALLEST)) } else { (y, height) };
        (Rect { x: x as f32, y: y as f32, width: width as f32, height: height as f32 }, is_beyond)
    }
}
