//! Real input, as WebDriver's actions.

use std::time::Duration;

use fantoccini::actions::{
    Actions, InputSource, KeyAction, KeyActions, MOUSE_BUTTON_LEFT, MouseActions, PointerAction,
};
use fantoccini::key::Key as Named;

use super::session::Manners;
use crate::browser::Key;
use crate::page::Point;

pub fn click(Point { x, y }: Point) -> Actions {
    let button = MOUSE_BUTTON_LEFT;
    let moved = MouseActions::new("mouse".into()).then(PointerAction::MoveTo { duration: Some(Duration::ZERO), x, y });
    moved.then(PointerAction::Down { button }).then(PointerAction::Up { button }).into()
}

pub fn press(key: Key, manners: Manners) -> Actions {
    let chord: Vec<char> = match key {
        Key::SelectAll => vec![if manners.is_mac { Named::Meta } else { Named::Control }.into(), 'a'],
        Key::Backspace => vec![Named::Backspace.into()],
        Key::Tab => vec![Named::Tab.into()],
        Key::Enter => vec![Named::Return.into()],
        Key::Escape => vec![Named::Escape.into()],
        Key::Process => vec![Named::Null.into()],
        Key::Character(c) => vec![c],
    };
    let downs = chord.iter().map(|&value| KeyAction::Down { value });
    let ups = chord.iter().rev().map(|&value| KeyAction::Up { value });
    downs.chain(ups).fold(KeyActions::new("keys".into()), KeyActions::then).into()
}
