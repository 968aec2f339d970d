//! Visits to sites: those that have a check, and the turns that have none yet.

use std::sync::Arc;

use super::{Json, Result, Tables, Word};
use crate::monitor::config::flow_among;
use crate::monitor::search::Search;
use crate::monitor::{Check, Config, Moment};

/// Leave to search a site once.
pub struct Turn {
    pub holder: String,
    pub began_at: Moment,
    /// By then the search has ended, whether or not anything is heard of it.
    pub ends_at: Moment,
}

/// A job whose check is still to come.
pub struct Awaited {
    pub job: String,
    pub search: Search,
    pub actor: Option<String>,
    pub turn: Turn,
}

impl Tables<'_> {
    pub(in crate::monitor) fn add_turn(
        &self,
        job: &str,
        search: &Search,
        actor: Option<&str>,
        turn: &Turn,
    ) -> Result<()> {
        let row = (&search.site, turn.began_at, turn.ends_at, job, self.search(search)?.id, actor, &turn.holder);
        self.run("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?)", row).map(drop)
    }

    /// From now on the check stands for its own turn.
    pub(in crate::monitor) fn end_turns(&self, check: &Check) -> Result<()> {
        self.run("DELETE FROM turns WHERE job = ? AND began_at = ?", (&check.id, check.started_at))?;
        self.give_up(&check.id)
    }

    pub(in crate::monitor) fn give_up(&self, job: &str) -> Result<()> {
        self.run("UPDATE turns SET job = NULL WHERE job = ?", [job]).map(drop)
    }

    /// Each with its last turn. Gives up on those that are no longer `wanted`, or whose site or flow is gone.
    pub(in crate::monitor) fn awaited(&self, config: &Config, wanted: bool) -> Result<Vec<Awaited>> {
        let sql = "SELECT job, actor, holder, max(began_at), ends_at, key, turns.site, flow, params, filter, date
                   FROM turns JOIN searches ON searches.id = search_id WHERE job NOT NULL GROUP BY job";
        let found = self.all(sql, (), |row| {
            let (job, actor, holder, began_at, ends_at, key, site, flow, params, Json(filter), date) =
                row.try_into()?;
            let (job, site, flow, date): (String, String, String, Option<Word<_>>) = (job, site, flow, date);
            let Some(flow) =
                config.sites.get(&site).and_then(|site| flow_among(site.flows.values(), &flow, "")).filter(|_| wanted)
            else {
                return Ok(Err(job));
            };
            let search = Search { key, site, flow, params, wanted: Arc::new(filter), date: date.map(|date| date.0) };
            Ok(Ok(Awaited { job, search, actor, turn: Turn { holder, began_at, ends_at } }))
        })?;
        found.iter().filter_map(|each| each.as_ref().err()).try_for_each(|job| self.give_up(job))?;
        Ok(found.into_iter().flatten().collect())
    }

    /// At least a site's last `most` visits: when each began, and how many it was with its retry.
    pub(in crate::monitor) fn visits(&self, site: &str, most: u32) -> Result<Vec<(Moment, u32)>> {
        let sql = "SELECT started_at, attempts FROM checks WHERE site = ? AND attempts > 0 ORDER BY id DESC LIMIT ?";
        let mut visits = self.all(sql, (site, most), |row| row.try_into())?;
        // A guest may read a store that the daemon has yet to migrate.
        if self.0.table_exists(None, "turns")? {
            visits.extend(
                self.all("SELECT began_at, 1 FROM turns WHERE site = ?", [site], |row| <(_, _)>::try_from(row))?,
            );
        }
        visits.sort_unstable();
        Ok(visits)
    }
}
