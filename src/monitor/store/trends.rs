//! Prices and confidence over time. Each reads a bounded number of rows.

use rust_decimal::Decimal;

use super::{Result, Tables, Word, price_at};
use crate::monitor::Moment;
use crate::monitor::check::series;

const MOST_PRICES: u32 = 2000;
const CONFIDENCE_SAMPLES: i64 = 200;
/// A check by shortcut has no confidence, so a sample is the first of this many that has.
const MOST_WITHOUT_STEPS: u32 = 20;

#[derive(Default)]
pub struct Trend {
    /// What the points have in common, such as `USD total`.
    pub series: String,
    /// Oldest first.
    pub points: Vec<(Moment, Decimal)>,
}

/// Of prices that come newest first, those that compare with the newest.
fn latest_series(prices: Vec<(Moment, String, Decimal)>) -> Trend {
    let series = prices.first().map(|(_, series, _)| series.clone()).unwrap_or_default();
    let points = prices.into_iter().rev().filter(|(_, own, _)| *own == series).map(|(at, _, amount)| (at, amount));
    Trend { points: points.collect(), series }
}

impl Tables<'_> {
    /// The lowest price of each round.
    pub fn watch_trend(&self, watch: &str) -> Result<Trend> {
        let sql =
            "SELECT started_at, series, lowest FROM rounds WHERE watch_id = (SELECT id FROM watches WHERE name = ?)
                   ORDER BY started_at DESC LIMIT ?";
        self.all(sql, (watch, MOST_PRICES), |row| Ok((row.get(0)?, row.get(1)?, row.get::<_, Word<_>>(2)?.0)))
            .map(latest_series)
    }

    pub fn search_trend(&self, search: i64) -> Result<Trend> {
        let sql = "SELECT started_at, signed_in, proxy, amount, currency, basis FROM checks WHERE search_id = ? ORDER BY id DESC LIMIT ?";
        let prices = self.all(sql, (search, MOST_PRICES), |row| {
            let (at, signed_in, proxy): (_, _, Option<String>) = (row.get(0)?, row.get(1)?, row.get(2)?);
            Ok(price_at(row, 3)?.map(|price| (at, series(&price, signed_in, proxy.as_deref()), price.amount)))
        })?;
        Ok(latest_series(prices.into_iter().flatten().collect()))
    }

    /// Checks from all of a site's history, evenly spread.
    pub fn confidence_trend(&self, site: &str) -> Result<Trend> {
        let end = |sql| self.value::<i64>(sql, [site]).map(Option::unwrap_or_default);
        let (first, last) =
            (end("SELECT min(id) FROM checks WHERE site = ?")?, end("SELECT max(id) FROM checks WHERE site = ?")?);
        let mut points = Vec::new();
        for sample in 0..=CONFIDENCE_SAMPLES {
            let sql = "SELECT * FROM (SELECT started_at, confidence FROM checks WHERE site = ? AND id >= ? ORDER BY id LIMIT ?)
                       WHERE confidence NOT NULL LIMIT 1";
            let from = first + (last - first) * sample / CONFIDENCE_SAMPLES;
            let found = self.first(sql, (site, from, MOST_WITHOUT_STEPS), |row| row.try_into())?;
            points.extend(
                found.and_then(|(at, confidence): (Moment, Option<f64>)| Some((at, confidence?.try_into().ok()?))),
            );
        }
        points.sort();
        points.dedup();
        Ok(Trend { series: "confidence".into(), points })
    }
}
