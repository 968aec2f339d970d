//! Real input, as the CDP commands that make it.

use chromiumoxide_cdp::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType, InsertTextParams,
    MouseButton,
};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::browser::connection::Connection;
use crate::browser::{BrowserError, Input, Key};
use crate::page::Point;

const CONTROL: i64 = 2;

impl Input {
    /// Queues its commands, and returns their acknowledgements.
    pub(super) fn send(
        &self,
        connection: &Connection,
        session: &str,
    ) -> Vec<BoxFuture<'static, Result<(), BrowserError>>> {
        match *self {
            Input::Insert(ref text) => vec![acknowledged(connection.send(session, InsertTextParams::new(text)))],
            Input::Key(key) => key.events().map(|event| acknowledged(connection.send(session, event))).into(),
            Input::Click { in_window: Point { x, y }, .. } => {
                use DispatchMouseEventType::{MouseMoved, MousePressed, MouseReleased};
                let with_button = |kind, buttons| DispatchMouseEventParams {
                    button: Some(MouseButton::Left),
                    buttons: Some(buttons),
                    click_count: Some(1),
                    ..DispatchMouseEventParams::new(kind, x, y)
                };
                let events = [
                    DispatchMouseEventParams::new(MouseMoved, x, y),
                    with_button(MousePressed, 1),
                    with_button(MouseReleased, 0),
                ];
                events.map(|event| acknowledged(connection.send(session, event))).into()
            }
        }
    }
}

fn acknowledged<T>(
    reply: impl Future<Output = Result<T, BrowserError>> + Send + 'static,
) -> BoxFuture<'static, Result<(), BrowserError>> {
    reply.map(|result| result.map(drop)).boxed()
}

impl Key {
    fn events(self) -> [DispatchKeyEventParams; 2] {
        let (key, code, text) = match self {
            Key::SelectAll => ("a".into(), 65, None),
            Key::Backspace => ("Backspace".into(), 8, None),
            Key::Tab => ("Tab".into(), 9, None),
            Key::Enter => ("Enter".into(), 13, Some('\r')),
            Key::Escape => ("Escape".into(), 27, None),
            Key::Process => ("Process".into(), 229, None),
            Key::Character(c) if c.is_ascii_alphanumeric() => (c.to_string(), c.to_ascii_uppercase() as i64, Some(c)),
            Key::Character(c) => (c.to_string(), 0, Some(c)),
        };
        let selects = self == Key::SelectAll;
        let up = DispatchKeyEventParams {
            key: Some(key),
            windows_virtual_key_code: Some(code),
            modifiers: selects.then_some(CONTROL),
            ..DispatchKeyEventParams::new(DispatchKeyEventType::KeyUp)
        };
        let down = DispatchKeyEventParams {
            r#type: if text.is_some() { DispatchKeyEventType::KeyDown } else { DispatchKeyEventType::RawKeyDown },
            text: text.map(String::from),
            commands: selects.then(|| vec!["selectAll".into()]),
            ..up.clone()
        };
        [down, up]
    }
}
