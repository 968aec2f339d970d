//! Writes checks and the audit record, and forgets them when they are old.

use rusqlite::params;
use serde_json::json;

use super::{Result, Tables};
use crate::monitor::check::Report;
use crate::monitor::{Check, Moment};
use crate::trace::name as name_of;

/// Few enough that no check waits long for its turn to be written.
const FORGOTTEN_AT_ONCE: u32 = 200;

impl Tables<'_> {
    pub(in crate::monitor) fn add_check(&self, search: i64, site: &str, check: &Check) -> Result<i64> {
        let (result, price) = (&check.result, check.price());
        let (status, reason) = (name_of(result.status), result.reason.map(name_of));
        let amount = price.as_ref().map(|price| price.amount.to_string());
        let series = price.as_ref().map(|price| check.series(price));
        let (currency, basis) = price.map(|price| (price.currency, name_of(price.basis))).unzip();
        let confidence = check.confidences().into_values().min_by(f64::total_cmp);
        let rest = json!(Report { offers: Vec::new(), ..result.clone() }).to_string();
        self.run(
            "INSERT INTO checks (uid, search_id, site, origin, started_at, elapsed_ms, attempts, proxy, signed_in, status,
               reason, amount, currency, basis, confidence, trace_id, result)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                check.id, search, site, name_of(check.origin), check.started_at, result.elapsed_ms, check.attempts,
                check.proxy, check.signed_in, status, reason, amount, currency, basis, confidence, result.trace_id, rest
            ],
        )?;
        let id = self.0.last_insert_rowid();
        for (offer, position) in result.offers.iter().zip(0..) {
            let (price, total) = (&offer.price, offer.total.map(|total| total.to_string()));
            self.run(
                "INSERT INTO offers VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    id,
                    position,
                    price.amount.to_string(),
                    &price.currency,
                    name_of(price.basis),
                    total,
                    json!(offer.details).to_string(),
                ),
            )?;
        }
        self.run(
            "UPDATE searches SET checked_at = ?, status = ?, reason = ? WHERE id = ?",
            (check.started_at, status, reason, search),
        )?;
        if check.is_answer() {
            self.run(
                "UPDATE searches SET answered_at = ?, amount = ?, currency = ?, basis = ?, series = ? WHERE id = ?",
                (check.started_at, amount, currency, basis, series, search),
            )?;
        }
        Ok(id)
    }

    /// The series and the amount of a search's last answer.
    pub(in crate::monitor) fn last_price(&self, search: i64) -> Result<Option<(String, String)>> {
        self.first("SELECT series, amount FROM searches WHERE id = ? AND series NOT NULL", [search], |row| {
            row.try_into()
        })
    }

    /// Counts a check towards a watch.
    pub(in crate::monitor) fn credit(&self, watch: i64, check: i64) -> Result<()> {
        self.run("INSERT INTO watch_checks VALUES (?, ?)", (check, watch)).map(drop)
    }

    /// A round has the lowest of its watch's prices that were read since `fresh_since`, so one that missed the cheapest
    /// search does not show as a rise. They are all looked at only as it begins, and when its lowest is `replaced`.
    pub(in crate::monitor) fn update_round(
        &self,
        watch: i64,
        round: Moment,
        fresh_since: Moment,
        replaced: &Option<(String, String)>,
        check: &Check,
    ) -> Result<()> {
        let look_at_all = |series: &str| {
            let sql = "REPLACE INTO rounds SELECT watch_id, ?, series, amount FROM watch_searches JOIN searches ON id = search_id
                       WHERE watch_id = ? AND series = ? AND answered_at >= ? ORDER BY CAST(amount AS REAL) LIMIT 1";
            self.run(sql, (round, watch, series, fresh_since)).map(drop)
        };
        let new = check.price().map(|price| (check.series(&price), price.amount.to_string()));
        let sql = "DELETE FROM rounds WHERE watch_id = ? AND started_at = ? AND series = ? AND lowest = ?";
        if let Some((series, amount)) = replaced.as_ref().filter(|_| *replaced != new)
            && self.run(sql, (watch, round, series, amount))? > 0
        {
            look_at_all(series)?;
        }
        let Some((series, amount)) = new else { return Ok(()) };
        let sql = "UPDATE rounds SET lowest = iif(CAST(?4 AS REAL) < CAST(lowest AS REAL), ?4, lowest)
                   WHERE watch_id = ?1 AND started_at = ?2 AND series = ?3";
        if self.run(sql, (watch, round, &series, amount))? == 0 { look_at_all(&series) } else { Ok(()) }
    }

    pub(in crate::monitor) fn audit(&self, at: Moment, actor: &str, action: &str, detail: &str) -> Result<()> {
        self.run("INSERT INTO audit (at, actor, action, detail) VALUES (?, ?, ?, ?)", (at, actor, action, detail))
            .map(drop)
    }

    /// Deletes some of what is older. Returns whether there may be more.
    pub(in crate::monitor) fn forget_before(&self, limit: Moment) -> Result<bool> {
        let mut has_more = false;
        for sql in [
            "DELETE FROM checks WHERE id IN (SELECT id FROM checks WHERE started_at < ? LIMIT ?)",
            "DELETE FROM alerts WHERE id IN (SELECT id FROM alerts WHERE created_at < ? LIMIT ?)",
            "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE at < ? LIMIT ?)",
        ] {
            has_more |= self.run(sql, (limit, FORGOTTEN_AT_ONCE))? == FORGOTTEN_AT_ONCE as usize;
        }
        if !has_more {
            self.run("DELETE FROM rounds WHERE watch_id IN (SELECT id FROM watches) AND started_at < ?", [limit])?;
            self.run("DELETE FROM turns WHERE job IS NULL AND began_at < ?", [limit])?;
            self.run(
                "DELETE FROM searches WHERE due_at IS NULL AND coalesce(checked_at, 0) < ?
                   AND id NOT IN (SELECT search_id FROM turns)
                   AND NOT EXISTS (SELECT 1 FROM checks WHERE search_id = searches.id)",
                [limit],
            )?;
        }
        Ok(has_more)
    }
}
