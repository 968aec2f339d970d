//! Real input, as either back end is asked for it.

use crate::page::Point;

#[derive(Clone, Debug)]
pub enum Input {
    Click {
        in_window: Point,
        /// The same point, in the document that is clicked.
        in_frame: Point,
    },
    Key(Key),
    /// Text as an input method commits it: all at once, with no key events.
    Insert(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    SelectAll,
    Backspace,
    Tab,
    Enter,
    Escape,
    /// What an input method sends along with its text. It types nothing, but wakes lists that listen for keys.
    Process,
    Character(char),
}
