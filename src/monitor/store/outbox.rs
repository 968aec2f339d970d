//! Alerts on their way out, and what each watch remembers of its prices.

use std::time::Duration;

use serde_json::json;

use super::{Json, Result, Tables};
use crate::monitor::Moment;
use crate::monitor::alerts::{Memory, Notice};
use crate::trace::name as name_of;

const LONGEST_RETRY: Duration = Duration::from_secs(15 * 60);
/// A channel gets its alerts in order. But one that has failed this often may be at fault itself, and is passed by.
const TRIES_IN_ORDER: u32 = 10;

pub struct Delivery {
    alert: i64,
    pub channel: String,
    pub attempts: u32,
    pub next_at: Moment,
    pub notice: Notice,
}

pub struct Held {
    pub id: i64,
    pub watch: i64,
    pub created_at: Moment,
    pub until: Moment,
}

impl Tables<'_> {
    pub(in crate::monitor) fn memory(&self, search: i64, watch: i64, series: &str) -> Result<Option<Memory>> {
        let sql = "SELECT state FROM alert_states WHERE search_id = ? AND watch_id = ? AND series = ?";
        Ok(self.value(sql, (search, watch, series))?.map(|Json(memory)| memory))
    }

    /// The searches whose last price was set aside until it is seen again.
    pub(in crate::monitor) fn doubted(&self) -> Result<Vec<i64>> {
        self.all("SELECT search_id FROM alert_states WHERE state ->> 'is_doubted'", (), |row| row.get(0))
    }

    pub(in crate::monitor) fn remember(&self, search: i64, watch: i64, series: &str, memory: &Memory) -> Result<()> {
        self.run("REPLACE INTO alert_states VALUES (?, ?, ?, ?)", (search, watch, series, json!(memory).to_string()))
            .map(drop)
    }

    pub(in crate::monitor) fn post(&self, notice: &Notice, channels: &[String]) -> Result<i64> {
        self.run(
            "INSERT INTO alerts (uid, kind, created_at, body) VALUES (?, ?, ?, ?)",
            (&notice.id, name_of(notice.kind), notice.at, json!(notice).to_string()),
        )?;
        let id = self.0.last_insert_rowid();
        for channel in channels {
            self.run("INSERT INTO deliveries VALUES (?, ?, 0, 0, NULL, NULL)", (id, channel))?;
        }
        Ok(id)
    }

    /// Keeps an alert back, so that others of its watch and series can join it.
    pub(in crate::monitor) fn hold(&self, alert: i64, watch: i64, series: &str, until: Moment) -> Result<()> {
        self.run(
            "UPDATE alerts SET watch_id = ?, series = ?, held_until = ? WHERE id = ?",
            (watch, series, until, alert),
        )
        .map(drop)
    }

    pub(in crate::monitor) fn held_for(&self, watch: i64, series: &str) -> Result<Option<Notice>> {
        let sql = "SELECT body FROM alerts WHERE held_until NOT NULL AND watch_id = ? AND series = ? ORDER BY id DESC";
        Ok(self.value(sql, (watch, series))?.map(|Json(notice)| notice))
    }

    pub(in crate::monitor) fn amend(&self, held: &Notice) -> Result<()> {
        self.run("UPDATE alerts SET body = ? WHERE uid = ?", (json!(held).to_string(), &held.id)).map(drop)
    }

    pub(in crate::monitor) fn held(&self) -> Result<Vec<Held>> {
        self.all("SELECT id, watch_id, created_at, held_until FROM alerts WHERE held_until NOT NULL", (), |row| {
            Ok(Held { id: row.get(0)?, watch: row.get(1)?, created_at: row.get(2)?, until: row.get(3)? })
        })
    }

    pub(in crate::monitor) fn release(&self, alert: i64) -> Result<()> {
        self.run("UPDATE alerts SET held_until = NULL WHERE id = ?", [alert]).map(drop)
    }

    /// What a channel is to get next, which may not be due yet.
    pub(in crate::monitor) fn next_delivery(&self, channel: &str, now: Moment) -> Result<Option<Delivery>> {
        let sql = "SELECT alert_id, attempts, next_at, body FROM deliveries JOIN alerts ON alerts.id = alert_id
                   WHERE channel = ? AND delivered_at IS NULL AND held_until IS NULL AND (attempts < ? OR next_at <= ?)
                   ORDER BY alert_id LIMIT 1";
        self.first(sql, (channel, TRIES_IN_ORDER, now), |row| {
            let Json(notice) = row.get(3)?;
            Ok(Delivery {
                alert: row.get(0)?,
                channel: channel.into(),
                attempts: row.get(1)?,
                next_at: row.get(2)?,
                notice,
            })
        })
    }

    /// After a failure the wait doubles, from a second.
    pub(in crate::monitor) fn tried(&self, delivery: &Delivery, error: Option<&str>, now: Moment) -> Result<()> {
        let wait = Duration::from_secs(2u64.saturating_pow(delivery.attempts)).min(LONGEST_RETRY);
        self.run(
            "UPDATE deliveries SET attempts = attempts + 1, next_at = ?, delivered_at = ?, error = ? WHERE alert_id = ? AND channel = ?",
            (now + wait, error.is_none().then_some(now), error, delivery.alert, &delivery.channel),
        )
        .map(drop)
    }

    /// Gives up on the older alerts of every channel but these.
    pub(in crate::monitor) fn abandon(&self, channels: &[&String], before: Moment) -> Result<()> {
        let sql =
            "DELETE FROM deliveries WHERE delivered_at IS NULL AND channel NOT IN (SELECT value FROM json_each(?))
                   AND (SELECT created_at FROM alerts WHERE id = alert_id) < ?";
        self.run(sql, (json!(channels).to_string(), before)).map(drop)
    }

    /// For when a channel may have been mended.
    pub(in crate::monitor) fn retry_now(&self) -> Result<()> {
        self.run("UPDATE deliveries SET next_at = 0 WHERE delivered_at IS NULL", ()).map(drop)
    }
}
