//! Lays out a line over time, for an SVG.

use jiff::Timestamp;
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;

use crate::monitor::Moment;
use crate::monitor::store::Trend;

/// The plot's edges, within the template's view box.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 940.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 212.0;
const LEVELS: f64 = 4.0;
const TIMES: i64 = 4;
/// With more points than this, only the lowest and the last are marked.
const MOST_DOTS: usize = 60;

#[derive(Serialize)]
pub struct Chart {
    series: String,
    line: String,
    dots: Vec<Mark>,
    levels: Vec<Mark>,
    times: Vec<Mark>,
    lowest: String,
    last: String,
}

#[derive(Serialize)]
struct Mark {
    x: f64,
    y: f64,
    text: String,
}

/// The least of 1, 2, 5, 10, 20 and so on that is at least this.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|each| each * power).into_iter().find(|&step| step >= least * 0.999).unwrap_or(10.0 * power)
}

impl Chart {
    /// The scale takes in `range` as well as the points. None if there are none.
    pub fn of(trend: &Trend, range: Option<(f64, f64)>) -> Option<Chart> {
        let (first, last, lowest) =
            (trend.points.first()?, trend.points.last()?, trend.points.iter().min_by_key(|point| point.1)?);
        let values = || {
            trend.points.iter().filter_map(|point| point.1.to_f64()).chain(range.into_iter().flat_map(<[f64; 2]>::from))
        };
        let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max));
        let step = round_step(((most - least) / LEVELS).max(most / 100.0).max(0.01));
        let margin = if range.is_some() { -step / 1000.0 } else { step / 10.0 };
        let (bottom, top) = (((least - margin) / step).floor() as i64, ((most + margin) / step).ceil() as i64);
        let span = last.0.0 - first.0.0;
        let tenths = |value: f64| (value * 10.0).round() / 10.0;
        let x = |at: Moment| {
            tenths(LEFT + (RIGHT - LEFT) * if span > 0 { (at.0 - first.0.0) as f64 / span as f64 } else { 0.5 })
        };
        let y = |value: f64| tenths(BOTTOM - (BOTTOM - TOP) * (value / step - bottom as f64) / (top - bottom) as f64);
        let place = |&(at, value): &(Moment, rust_decimal::Decimal)| (x(at), y(value.to_f64().unwrap_or_default()));
        let dot = |point: &(Moment, _)| Mark {
            x: place(point).0,
            y: place(point).1,
            text: format!("{}, {}", point.1, point.0.to_the_minute()),
        };
        let digits = if step < 1.0 { 2 } else { 0 };
        let level = |at: i64| Mark { x: LEFT, y: y(at as f64 * step), text: format!("{:.digits$}", at as f64 * step) };
        let format = match span / 60_000 {
            ..10 => "%H:%M:%S",
            10..7200 => "%-d %b %H:%M",
            _ => "%-d %b %Y",
        };
        let time = |part: i64| {
            let at = Moment(first.0.0 + span * part / TIMES);
            Mark { x: x(at), y: BOTTOM, text: Timestamp::from(at).strftime(format).to_string() }
        };
        Some(Chart {
            series: trend.series.replace('_', " "),
            line: trend.points.iter().map(place).map(|(x, y)| format!("{x},{y} ")).collect(),
            dots: if trend.points.len() <= MOST_DOTS {
                trend.points.iter().map(dot).collect()
            } else {
                [lowest, last].map(dot).into()
            },
            levels: (bottom..=top).map(level).collect(),
            times: (0..=if span > 0 { TIMES } else { 0 }).map(time).collect(),
            lowest: lowest.1.to_string(),
            last: last.1.to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_point_is_within_the_plot() {
        for amounts in [&["305"][..], &["0", "0"], &["305", "305"], &["12800", "9900", "1250000"], &["0.01", "0.02"]] {
            let points =
                amounts.iter().zip(0..).map(|(amount, at)| (Moment(at * 1000), amount.parse().unwrap())).collect();
            let chart = Chart::of(&Trend { series: String::new(), points }, None).unwrap();
            assert!(
                chart.dots.iter().all(|dot| (LEFT..=RIGHT).contains(&dot.x) && (TOP..=BOTTOM).contains(&dot.y)),
                "{amounts:?}"
            );
            assert!((2..=8).contains(&chart.levels.len()), "{amounts:?}");
        }
    }
}
