//! Waits that end on an event: a mutation, a timer, a request, a navigation. A limit only bounds them.

use std::time::{Duration, Instant};

use actiondex_snapshot::NodeId;
use serde::de::IgnoredAny;

use super::Actor;
use crate::browser::BrowserError;
use crate::index::View;
use crate::page::{Call, Notice, Whose};

/// How long the page may take over its reaction to one input before we look anyway.
const LONGEST_REACTION: Duration = Duration::from_millis(1500);
/// How long it may take over everything else that it has under way.
const LONGEST_WORK: Duration = Duration::from_secs(5);

impl Actor<'_> {
    /// Waits until the page has done the work that counts, and looks again. Returns whether it came to rest.
    pub async fn settle(&mut self, whose: Whose) -> Result<bool, BrowserError> {
        let limit = if let Whose::Input = whose { LONGEST_REACTION } else { LONGEST_WORK };
        self.live.refresh(Some(Call::Settle { whose, hurry: self.hurry, limit: limit.as_millis() })).await
    }

    /// Looks again without waiting, and says whether the page has nothing under way.
    pub async fn is_at_rest(&mut self) -> Result<bool, BrowserError> {
        let is_idle =
            self.live.refresh(Some(Call::Settle { whose: Whose::Recent, hurry: self.hurry, limit: 0 })).await?;
        Ok(is_idle && !self.live.tab.is_navigating())
    }

    /// Looks again without waiting, and says whether any timer, request or poll could still change the page.
    pub async fn may_change(&mut self) -> Result<bool, BrowserError> {
        Ok(!self.live.refresh(Some(Call::Settle { whose: Whose::All, hurry: false, limit: 0 })).await?)
    }

    /// Waits until the view yields something. It gives up once the page has been at rest for `patience`.
    pub async fn until<T>(
        &mut self,
        patience: Duration,
        mut find: impl FnMut(&View) -> Option<T>,
    ) -> Result<Option<T>, BrowserError> {
        if let Some(found) = find(&self.view()) {
            return Ok(Some(found));
        }
        // A change comes sooner than rest does, where unrelated timers are running.
        let started = Instant::now();
        let mut rested = None;
        loop {
            let is_at_rest = self.is_at_rest().await?;
            if let Some(found) = find(&self.view()) {
                return Ok(Some(found));
            }
            let is_at_rest = is_at_rest || started.elapsed() > LONGEST_WORK;
            rested = rested.or(is_at_rest.then(Instant::now));
            if rested.is_some_and(|since| since.elapsed() >= patience) && is_at_rest {
                return Ok(None);
            }
            self.live.await_change(Actor::GLANCE).await?;
        }
    }

    /// The end of a request changes nothing on the page, so a wait for a change looks up this often.
    pub const GLANCE: Duration = Duration::from_millis(50);

    /// Scrolls a node into view, and looks again once the page has seen that. Returns whether anything scrolled.
    pub async fn reveal(&mut self, node: NodeId) -> Result<bool, BrowserError> {
        let Some((world, _)) = self.live.home_of(node) else { return Ok(false) };
        let has_moved = match self.live.tab.call::<(bool,)>(world, &[Call::Reveal(node)]).await {
            Err(BrowserError::Navigated) => true,
            other => other?.0,
        };
        if has_moved {
            self.settle(Whose::Recent).await?;
        }
        Ok(has_moved)
    }

    pub fn notify(&self, notice: Notice) {
        for world in self.live.worlds() {
            drop(self.live.tab.call::<IgnoredAny>(world, &[Call::AskClock(notice)]));
        }
    }
}
