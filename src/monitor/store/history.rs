//! Reads checks, alerts and the audit record back.

use rusqlite::ToSql;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Json, Result, Tables, Word, price_at};
use crate::monitor::check::{Quote, Report};
use crate::monitor::{Moment, Price};

/// Checks are stored as they end, so none can overtake one that began this much earlier.
const LONGEST_CHECK_MS: i64 = 2 * 3600 * 1000;

/// Which checks to read. Whatever is unset takes all.
#[derive(Clone, Default)]
pub struct Selection {
    pub id: Option<String>,
    pub watch: Option<String>,
    pub site: Option<String>,
    pub search: Option<i64>,
    pub since: Option<Moment>,
    /// The id of a check. Only those beyond it are read, in the direction of reading.
    pub beyond: Option<String>,
    pub oldest_first: bool,
    pub with_offers: bool,
}

/// A result as `run --json` gives it, and what it was a check of.
#[derive(Serialize)]
pub struct Entry {
    pub id: String,
    pub at: Moment,
    pub site: String,
    pub flow: String,
    pub search: i64,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub filter: Map<String, Value>,
    pub watches: Vec<String>,
    pub origin: String,
    pub proxy: Option<String>,
    pub signed_in: bool,
    pub cheapest: Option<Price>,
    #[serde(flatten)]
    pub result: Report,
}

#[derive(Serialize)]
pub struct AlertRecord {
    #[serde(flatten)]
    pub body: Map<String, Value>,
    pub deliveries: Vec<DeliveryRecord>,
}

#[derive(Serialize)]
pub struct DeliveryRecord {
    channel: String,
    attempts: u32,
    delivered_at: Option<Moment>,
    error: Option<String>,
}

#[derive(Serialize)]
pub struct AuditRecord {
    at: Moment,
    actor: String,
    action: String,
    detail: String,
}

impl Tables<'_> {
    pub fn history(&self, selection: &Selection, most: u32) -> Result<Vec<Entry>> {
        // Each way in has an index in the order of the checks, so a page costs the same however long the history is.
        let (source, id) = match (&selection.watch, selection.search) {
            (Some(_), None) => ("watch_checks CROSS JOIN checks ON checks.id = check_id", "check_id"),
            (Some(_), Some(_)) => ("checks CROSS JOIN watch_checks ON checks.id = check_id", "checks.id"),
            (None, _) => ("checks", "checks.id"),
        };
        let (beyond, order) = if selection.oldest_first { (">", "ASC") } else { ("<", "DESC") };
        let first = match selection.since.filter(|_| !(selection.oldest_first && selection.beyond.is_some())) {
            Some(since) => {
                let sql = "SELECT min(id) FROM checks INDEXED BY checks_by_time WHERE started_at
                           BETWEEN ?1 AND (SELECT min(started_at) FROM checks WHERE started_at >= ?1) + ?2";
                // An export can afford to look at all, which is right even if the clock was once set back.
                let window = if selection.oldest_first { i64::MAX / 2 } else { LONGEST_CHECK_MS };
                Some(self.value(sql, (since, window))?.unwrap_or(i64::MAX))
            }
            None => None,
        };
        fn given<T: ToSql>(value: &Option<T>) -> Option<&dyn ToSql> {
            value.as_ref().map(|value| value as _)
        }
        let conditions = [
            ("uid = ?".into(), given(&selection.id)),
            ("watch_id = (SELECT id FROM watches WHERE name = ?)".into(), given(&selection.watch)),
            ("checks.site = ?".into(), given(&selection.site)),
            ("search_id = ?".into(), given(&selection.search)),
            ("+started_at >= ?".into(), given(&selection.since)),
            (format!("{id} >= ?"), given(&first)),
            (format!("{id} {beyond} (SELECT id FROM checks WHERE uid = ?)"), given(&selection.beyond)),
        ];
        let (clauses, values): (String, Vec<_>) =
            conditions.into_iter().filter_map(|(clause, value)| Some((format!(" AND {clause}"), value?))).unzip();
        let sql = format!(
            "SELECT checks.id, uid, started_at, checks.site, flow, search_id, filter, origin, proxy, signed_in,
               checks.amount, checks.currency, checks.basis, result
             FROM {source} CROSS JOIN searches ON searches.id = search_id WHERE true {clauses} ORDER BY {id} {order} LIMIT {most}"
        );
        self.all(&sql, &values[..], |row| {
            let (check, Json::<Report>(result)): (i64, _) = (row.get(0)?, row.get(13)?);
            let watches = "SELECT name FROM watch_checks JOIN watches ON id = watch_id WHERE check_id = ?";
            Ok(Entry {
                id: row.get(1)?,
                at: row.get(2)?,
                site: row.get(3)?,
                flow: row.get(4)?,
                search: row.get(5)?,
                filter: row.get::<_, Json<_>>(6)?.0,
                watches: self.all(watches, [check], |row| row.get(0))?,
                origin: row.get(7)?,
                proxy: row.get(8)?,
                signed_in: row.get(9)?,
                cheapest: price_at(row, 10)?,
                result: Report {
                    offers: if selection.with_offers { self.offers(check)? } else { Vec::new() },
                    ..result
                },
            })
        })
    }

    /// By its own id, or its trace's.
    pub fn check(&self, id: &str) -> Result<Option<Entry>> {
        let id = self.value("SELECT uid FROM checks WHERE trace_id = ?", [id])?.unwrap_or(id.to_owned());
        Ok(self.history(&Selection { id: Some(id), with_offers: true, ..Selection::default() }, 1)?.pop())
    }

    fn offers(&self, check: i64) -> Result<Vec<Quote>> {
        let sql = "SELECT amount, currency, basis, total, details FROM offers WHERE check_id = ? ORDER BY position";
        self.all(sql, [check], |row| {
            let (Word(amount), currency, Word(basis), total, Json(details)): (_, _, _, Option<Word<_>>, _) =
                row.try_into()?;
            Ok(Quote { price: Price { amount, currency, basis }, total: total.map(|total| total.0), details })
        })
    }

    /// Names a watch or a site of the selection that the store has never heard of.
    pub fn unknown_in(&self, selection: &Selection) -> Result<Option<String>> {
        for (what, sql, name) in [
            ("watch", "SELECT 1 FROM watches WHERE name = ?", &selection.watch),
            ("site", "SELECT 1 FROM sites WHERE name = ?", &selection.site),
        ] {
            if let Some(name) = name
                && self.value::<bool>(sql, [name])?.is_none()
            {
                return Ok(Some(format!("there is no {what} {name:?}")));
            }
        }
        Ok(None)
    }

    /// Newest first.
    pub fn alerts(&self, most: u32) -> Result<Vec<AlertRecord>> {
        self.all("SELECT id, body FROM alerts ORDER BY id DESC LIMIT ?", [most], |row| {
            let sql = "SELECT channel, attempts, delivered_at, error FROM deliveries WHERE alert_id = ?";
            let deliveries = self.all(sql, [row.get::<_, i64>(0)?], |row| {
                let (channel, attempts, delivered_at, error) = row.try_into()?;
                Ok(DeliveryRecord { channel, attempts, delivered_at, error })
            })?;
            Ok(AlertRecord { body: row.get::<_, Json<_>>(1)?.0, deliveries })
        })
    }

    /// Newest first.
    pub fn audit_record(&self, most: u32) -> Result<Vec<AuditRecord>> {
        self.all("SELECT at, actor, action, detail FROM audit ORDER BY id DESC LIMIT ?", [most], |row| {
            let (at, actor, action, detail) = row.try_into()?;
            Ok(AuditRecord { at, actor, action, detail })
        })
    }
}
