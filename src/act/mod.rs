//! Guarded batches and event-driven waits. It sends what it is told to and reports what arrived; it does not know why.

mod batch;
mod wait;

pub use batch::{Act, Missed};

use std::sync::Arc;

use crate::index::{Live, View};
use crate::trace::Trace;

/// Acts on one tab for one search.
pub struct Actor<'t> {
    pub live: Live<'t>,
    pub trace: &'t Trace,
    /// Whether timers and animations that our input starts are cut short.
    pub hurry: bool,
}

impl Actor<'_> {
    /// The page as of the last look.
    pub fn view(&self) -> Arc<View> {
        self.live.view()
    }
}
