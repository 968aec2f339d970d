//! How each site is doing, and the problems that last.

use std::time::Duration;

use serde::Serialize;

use super::{Result, Tables, Word};
use crate::domain::Reason;
use crate::monitor::Moment;
use crate::monitor::alerts::{Baseline, Kind};
use crate::monitor::schedule::Breaker;
use crate::trace::name as name_of;

const REMINDER: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize)]
pub struct Problem {
    pub kind: String,
    /// A site, a watch or a file.
    pub subject: String,
    pub message: String,
    pub since: Moment,
}

impl Tables<'_> {
    pub(in crate::monitor) fn breaker(&self, site: &str) -> Result<Breaker> {
        let sql = "SELECT failures, blocks, tripped_at, paused_until FROM sites WHERE name = ?";
        let found = self.first(sql, [site], |row| {
            Ok(Breaker {
                failures: row.get(0)?,
                blocks: row.get(1)?,
                tripped_at: row.get(2)?,
                paused_until: row.get(3)?,
            })
        });
        found.map(Option::unwrap_or_default)
    }

    pub(in crate::monitor) fn set_breaker(&self, site: &str, breaker: &Breaker) -> Result<()> {
        let sql = "UPDATE sites SET failures = ?, blocks = ?, tripped_at = ?, paused_until = ? WHERE name = ?";
        self.run(sql, (breaker.failures, breaker.blocks, breaker.tripped_at, breaker.paused_until, site)).map(drop)
    }

    /// Why the site's last check had no answer.
    pub(in crate::monitor) fn last_reason(&self, site: &str) -> Result<Option<Reason>> {
        let sql = "SELECT reason FROM checks WHERE site = ? ORDER BY id DESC LIMIT 1";
        Ok(self.value(sql, [site])?.map(|Word(reason)| reason))
    }

    pub(in crate::monitor) fn baseline(&self, site: &str, flow: &str, step: &str) -> Result<Option<Baseline>> {
        let sql = "SELECT confidence, falls FROM baselines WHERE site = ? AND flow = ? AND step = ?";
        self.first(sql, (site, flow, step), |row| Ok(Baseline { confidence: row.get(0)?, falls: row.get(1)? }))
    }

    pub(in crate::monitor) fn set_baseline(&self, site: &str, flow: &str, step: &str, new: Baseline) -> Result<()> {
        self.run("REPLACE INTO baselines VALUES (?, ?, ?, ?, ?)", (site, flow, step, new.confidence, new.falls))
            .map(drop)
    }

    /// Records a problem, perhaps as one `search`'s. Returns whether to tell of it: at first, and then daily.
    pub(in crate::monitor) fn raise(
        &self,
        kind: Kind,
        subject: &str,
        message: &str,
        search: Option<i64>,
        now: Moment,
    ) -> Result<bool> {
        let kind = name_of(kind);
        let told_at: Option<Moment> =
            self.value("SELECT told_at FROM problems WHERE kind = ? AND subject = ?", (&kind, subject))?;
        let recently = told_at.filter(|&told_at| now.since(told_at) < REMINDER);
        self.run(
            "INSERT INTO problems VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET message = ?3, search_id = ?4, told_at = ?6",
            (kind, subject, message, search, now, recently.unwrap_or(now)),
        )?;
        Ok(recently.is_none())
    }

    /// Returns whether there was such a problem.
    pub(in crate::monitor) fn clear(&self, kind: Kind, subject: &str, search: Option<i64>) -> Result<bool> {
        let sql = "DELETE FROM problems WHERE kind = ? AND subject = ? AND search_id IS ?";
        Ok(self.run(sql, (name_of(kind), subject, search))? > 0)
    }

    /// The subjects that have the problem, each with whether a reminder is due.
    pub(in crate::monitor) fn raised(&self, kind: Kind, now: Moment) -> Result<Vec<(String, bool)>> {
        self.all("SELECT subject, told_at <= ? FROM problems WHERE kind = ?", (now - REMINDER, name_of(kind)), |row| {
            row.try_into()
        })
    }

    /// Those that last, and the channels that alerts are waiting for.
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let lasting = self.all("SELECT kind, subject, message, since FROM problems ORDER BY since", (), |row| {
            Ok(Problem { kind: row.get(0)?, subject: row.get(1)?, message: row.get(2)?, since: row.get(3)? })
        })?;
        Ok(lasting.into_iter().chain(self.undelivered()?).collect())
    }
}
