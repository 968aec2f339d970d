//! Which watches there are, and which searches each has now.

use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::{Row, params};
use serde_json::json;

use super::{Result, Tables};
use crate::monitor::Moment;
use crate::monitor::config::{Config, Expansion, Watch};
use crate::monitor::search::Search;

/// A watch as the store knows it.
pub struct Listed {
    pub id: i64,
    pub created_at: Moment,
    /// In the order of its expansion, each with the time when it joined.
    pub searches: Vec<(Stored, Moment)>,
}

#[derive(Clone, Copy)]
pub struct Stored {
    pub id: i64,
    pub due_at: Option<Moment>,
    pub checked_at: Option<Moment>,
    pub answered_at: Option<Moment>,
}

fn stored(row: &Row<'_>) -> Result<Stored> {
    Ok(Stored { id: row.get(0)?, due_at: row.get(1)?, checked_at: row.get(2)?, answered_at: row.get(3)? })
}

impl Tables<'_> {
    /// Adds it unless it is there.
    pub(in crate::monitor) fn search(&self, search: &Search) -> Result<Stored> {
        let sql = "SELECT id, due_at, checked_at, answered_at FROM searches WHERE key = ?";
        if let Some(known) = self.first(sql, [&search.key], stored)? {
            return Ok(known);
        }
        let (filter, date) = (json!(*search.wanted).to_string(), search.date.map(|date| date.to_string()));
        self.run(
            "INSERT INTO searches (key, site, flow, params, filter, date) VALUES (?, ?, ?, ?, ?, ?)",
            params![search.key, search.site, search.flow.name, search.params, filter, date],
        )?;
        Ok(Stored { id: self.0.last_insert_rowid(), due_at: None, checked_at: None, answered_at: None })
    }

    /// Makes these the current sites, watches and searches. The others keep their history.
    pub(in crate::monitor) fn list(&self, config: &Config, expansion: &Expansion, now: Moment) -> Result<Vec<Listed>> {
        self.run("UPDATE sites SET url = NULL", ())?;
        for site in config.sites.values() {
            let url = site.url.origin().ascii_serialization() + site.url.path();
            self.run(
                "INSERT INTO sites (name, url) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET url = ?2",
                (&site.name, url),
            )?;
        }
        self.run("UPDATE watches SET position = NULL", ())?;
        let watches = config.watches.iter().zip(&expansion.searches).zip(0..);
        let listed =
            watches.map(|((watch, searches), at)| self.list_watch(watch, searches, at, now)).collect::<Result<_>>()?;
        self.0.execute_batch(
            "DELETE FROM watch_searches WHERE watch_id IN (SELECT id FROM watches WHERE position IS NULL);
             UPDATE searches SET due_at = NULL WHERE due_at NOT NULL AND id NOT IN (SELECT search_id FROM watch_searches);
             DELETE FROM problems WHERE search_id NOT NULL AND search_id NOT IN (SELECT search_id FROM watch_searches);
             DELETE FROM problems WHERE kind IN ('stale', 'mismatch') AND subject NOT IN (SELECT name FROM watches WHERE position NOT NULL);
             DELETE FROM problems WHERE kind IN ('blocked', 'down', 'changed') AND subject NOT IN (SELECT name FROM sites WHERE url NOT NULL);",
        )?;
        Ok(listed)
    }

    fn list_watch(&self, watch: &Watch, searches: &[Arc<Search>], position: u32, now: Moment) -> Result<Listed> {
        let (schedule, stale_after) = (watch.cadence.to_string(), watch.stale_after.as_millis() as i64);
        let (id, created_at) = self.0.prepare_cached(
            "INSERT INTO watches (name, site, flow, schedule, stale_after_ms, position, created_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET site = ?2, flow = ?3, schedule = ?4, stale_after_ms = ?5, position = ?6
             RETURNING id, created_at",
        )?.query_row(
            params![watch.name, watch.site.name, watch.flow.name, schedule, stale_after, position, now],
            |row| row.try_into(),
        )?;
        let sql = "SELECT id, due_at, checked_at, answered_at, added_at, key
                   FROM watch_searches JOIN searches ON id = search_id WHERE watch_id = ?";
        let former = self.all(sql, [id], |row| Ok((row.get(5)?, (stored(row)?, row.get(4)?))))?;
        let mut former: HashMap<String, (Stored, Moment)> = former.into_iter().collect();
        let mut listed = Listed { id, created_at, searches: Vec::with_capacity(searches.len()) };
        for search in searches {
            listed.searches.push(match former.remove(&search.key) {
                Some(known) => known,
                None => {
                    let stored = self.search(search)?;
                    self.run("INSERT INTO watch_searches VALUES (?, ?, ?)", (id, stored.id, now))?;
                    (stored, now)
                }
            });
        }
        for (retired, _) in former.into_values() {
            self.run("DELETE FROM watch_searches WHERE watch_id = ? AND search_id = ?", (id, retired.id))?;
        }
        Ok(listed)
    }

    pub(in crate::monitor) fn set_due(&self, search: i64, due: Moment) -> Result<()> {
        self.run("UPDATE searches SET due_at = ? WHERE id = ?", (due, search)).map(drop)
    }
}
