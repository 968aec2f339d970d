//! Boxes on a page, in CSS pixels from its top left corner.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn area(self) -> f32 {
        self.width * self.height
    }

    pub fn moved(self, dx: f32, dy: f32) -> Rect {
        Rect { x: self.x + dx, y: self.y + dy, ..self }
    }

    /// The empty space between two boxes along the x axis; negative where they overlap.
    pub fn gap_x(self, other: Rect) -> f32 {
        self.x.max(other.x) - self.right().min(other.right())
    }

    /// The empty space between two boxes along the y axis; negative where they overlap.
    pub fn gap_y(self, other: Rect) -> f32 {
        self.y.max(other.y) - self.bottom().min(other.bottom())
    }

    /// The shortest way from edge to edge.
    pub fn distance(self, other: Rect) -> f32 {
        self.gap_x(other).max(0.0).hypot(self.gap_y(other).max(0.0))
    }

    /// Whether the two share at least a third of the shorter one's height.
    pub fn same_row(self, other: Rect) -> bool {
        -self.gap_y(other) > self.height.min(other.height) / 3.0
    }

    /// Whether a reader meets this box first.
    pub fn read_before(self, other: Rect, right_to_left: bool) -> bool {
        if self.same_row(other) { (self.x < other.x) != right_to_left } else { self.y < other.y }
    }
}
