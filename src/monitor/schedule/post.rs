//! Empties the outbox. Each channel goes at its own pace, so that a slow one holds up no other.

use super::{Change, Event, Scheduler};
use crate::monitor::Moment;
use crate::monitor::alerts::LONGEST_SEND;
use crate::monitor::store::StoreError;

impl Scheduler {
    /// Returns when the next alert is due.
    pub(super) fn post(&mut self, now: Moment) -> Result<Moment, StoreError> {
        let mut wake_at = Moment::NEVER;
        let is_last_call = self.stopping_since.is_some() && self.running.is_empty();
        for held in self.store.read(|tables| tables.held())? {
            if held.until <= now || is_last_call || !self.agenda.is_mid_round(held.watch, held.created_at) {
                self.store.write(|tables| tables.release(held.id))?;
            }
        }
        for (name, channel) in &self.setup.config.channels {
            if self.sending.contains(name) {
                continue;
            }
            let Some(delivery) = self.store.read(|tables| tables.next_delivery(name, now))? else { continue };
            // Whatever is not sent before the end is sent after the next start.
            let can_wait = self
                .stopping_since
                .is_some_and(|since| delivery.attempts > 0 || now.since(since.max(delivery.notice.at)) > LONGEST_SEND);
            if delivery.next_at > now {
                wake_at = wake_at.min(delivery.next_at);
            } else if !can_wait {
                self.sending.insert(name.clone());
                let (courier, channel, events) = (self.courier.clone(), channel.clone(), self.shared.events.clone());
                std::thread::spawn(move || {
                    let result = courier.send(&channel, &delivery.notice);
                    events.send(Event::Change(Change::Tried(delivery.into(), result))).ok();
                });
            }
        }
        Ok(wake_at)
    }
}
