//! How things stand: each watch's latest prices and their age, and each site's health.

use std::time::Duration;

use serde::Serialize;

use super::{Problem, Result, Tables, price_at};
use crate::monitor::check::cheapest;
use crate::monitor::{Moment, Price};

/// A site's share of answers is taken over this many checks.
const RECENT_CHECKS: u32 = 100;

#[derive(Serialize)]
pub struct Status {
    pub watches: Vec<WatchStatus>,
    pub sites: Vec<SiteStatus>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct WatchStatus {
    pub name: String,
    pub site: String,
    pub flow: String,
    pub schedule: String,
    pub state: &'static str,
    pub searches: usize,
    pub stale: usize,
    /// How many searches got no answer at their last check.
    pub failing: usize,
    pub checked_at: Option<Moment>,
    pub answered_at: Option<Moment>,
    pub due_at: Option<Moment>,
    /// A stale price counts only if no other is there.
    pub cheapest: Option<SearchStatus>,
}

#[derive(Clone, Serialize)]
pub struct SearchStatus {
    pub id: i64,
    pub params: Params,
    pub date: Option<String>,
    pub checked_at: Option<Moment>,
    pub status: Option<String>,
    pub reason: Option<String>,
    pub answered_at: Option<Moment>,
    /// As of `answered_at`.
    pub price: Option<Price>,
    pub is_stale: bool,
    pub due_at: Option<Moment>,
}

#[derive(Serialize)]
pub struct SiteStatus {
    pub name: String,
    pub url: String,
    pub state: &'static str,
    pub paused_until: Option<Moment>,
    pub recent_checks: u32,
    pub recent_answers: u32,
    /// Of the least sure step of the last check that had steps.
    pub confidence: Option<f64>,
}

/// A JSON object, read only if it is shown. Most of a large watch's are not.
#[derive(Clone)]
pub struct Params(String);

impl Serialize for Params {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.parse::<serde_json::Value>().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl Tables<'_> {
    pub fn status(&self, now: Moment) -> Result<Status> {
        let names =
            self.all("SELECT name FROM watches WHERE position NOT NULL ORDER BY position", (), |row| row.get(0))?;
        let watches =
            names.iter().filter_map(|name: &String| self.watch(name, now).transpose().map(|found| Ok(found?.0)));
        Ok(Status { watches: watches.collect::<Result<_>>()?, sites: self.sites(now)?, problems: self.problems()? })
    }

    /// With its searches, by date.
    pub fn watch(&self, name: &str, now: Moment) -> Result<Option<(WatchStatus, Vec<SearchStatus>)>> {
        let sql = "SELECT id, site, flow, schedule, stale_after_ms, (SELECT paused_until FROM sites WHERE name = site)
                   FROM watches WHERE name = ? AND position NOT NULL";
        let Some((id, site, flow, schedule, stale_after, paused_until)): Option<(i64, _, _, _, i64, Option<Moment>)> =
            self.first(sql, [name], |row| row.try_into())?
        else {
            return Ok(None);
        };
        let sql = "SELECT id, params, date, checked_at, status, reason, answered_at, amount, currency, basis, due_at, added_at
                   FROM watch_searches JOIN searches ON id = search_id WHERE watch_id = ?";
        let mut searches = self.all(sql, [id], |row| {
            let answered_at: Option<Moment> = row.get(6)?;
            Ok(SearchStatus {
                id: row.get(0)?,
                params: Params(row.get(1)?),
                date: row.get(2)?,
                checked_at: row.get(3)?,
                status: row.get(4)?,
                reason: row.get(5)?,
                answered_at,
                price: price_at(row, 7)?,
                is_stale: now.since(answered_at.unwrap_or(row.get(11)?)) > Duration::from_millis(stale_after as u64),
                due_at: row.get::<_, Option<Moment>>(10)?.max(paused_until),
            })
        })?;
        searches.sort_by(|a, b| a.date.cmp(&b.date));
        let best = |is_stale: bool| {
            let own = searches.iter().filter(|search| search.is_stale == is_stale);
            cheapest(own.filter_map(|search| Some((search.price.clone()?, search))))
                .first()
                .map(|(_, best)| (*best).clone())
        };
        let stale = searches.iter().filter(|search| search.is_stale).count();
        let failing = searches.iter().filter(|search| search.reason.is_some()).count();
        let checked_at = searches.iter().filter_map(|search| search.checked_at).max();
        let state = match () {
            () if searches.is_empty() => "retired",
            () if stale > 0 => "stale",
            () if failing > 0 => "failing",
            () if checked_at.is_none() => "waiting",
            () => "fresh",
        };
        let watch = WatchStatus {
            name: name.into(),
            site,
            flow,
            schedule,
            state,
            searches: searches.len(),
            stale,
            failing,
            checked_at,
            answered_at: searches.iter().filter_map(|search| search.answered_at).max(),
            due_at: searches.iter().filter_map(|search| search.due_at).min(),
            cheapest: best(false).or_else(|| best(true)),
        };
        Ok(Some((watch, searches)))
    }

    pub fn sites(&self, now: Moment) -> Result<Vec<SiteStatus>> {
        self.all("SELECT name, url FROM sites WHERE url NOT NULL", (), |row| {
            let (name, url): (String, _) = row.try_into()?;
            let sql = "SELECT reason IS NULL, confidence FROM checks WHERE site = ? ORDER BY id DESC LIMIT ?";
            let recent: Vec<(bool, Option<f64>)> = self.all(sql, (&name, RECENT_CHECKS), |row| row.try_into())?;
            let breaker = self.breaker(&name)?;
            Ok(SiteStatus {
                name,
                url,
                state: breaker.state(),
                paused_until: breaker.paused_until.filter(|&until| until > now),
                recent_checks: recent.len() as u32,
                recent_answers: recent.iter().filter(|(is_answer, _)| *is_answer).count() as u32,
                confidence: recent.iter().find_map(|(_, confidence)| *confidence),
            })
        })
    }

    pub(super) fn undelivered(&self) -> Result<Vec<Problem>> {
        let sql = "SELECT channel, count(*), min(created_at), max(error) FROM deliveries JOIN alerts ON id = alert_id
                   WHERE delivered_at IS NULL GROUP BY channel HAVING max(error) NOT NULL";
        self.all(sql, (), |row| {
            let (subject, count, since, error): (String, u32, _, String) = row.try_into()?;
            let message = format!("alerts waiting for {subject}: {count} ({error})");
            Ok(Problem { kind: "undelivered".into(), subject, message, since })
        })
    }

    pub fn pending_deliveries(&self) -> Result<i64> {
        self.value("SELECT count(*) FROM deliveries WHERE delivered_at IS NULL", ()).map(Option::unwrap_or_default)
    }
}
