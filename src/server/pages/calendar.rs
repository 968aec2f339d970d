//! The cheapest price of each day of travel.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;

use crate::monitor::Price;
use crate::monitor::store::SearchStatus;

/// Besides that of the lowest price itself.
const SHADES: u8 = 3;

#[derive(Serialize)]
pub struct Month {
    name: String,
    /// From Monday, with nothing for the days of other months.
    weeks: Vec<Vec<Option<Day>>>,
}

#[derive(Clone, Serialize)]
struct Day {
    number: i8,
    best: Option<Best>,
}

#[derive(Clone, Serialize)]
struct Best {
    search: i64,
    amount: Decimal,
    /// 0 for the lowest.
    shade: u8,
    is_stale: bool,
}

/// Of the prices that compare with `lowest`.
pub fn months(searches: &[SearchStatus], lowest: &Price) -> Vec<Month> {
    let mut days = BTreeMap::<Date, (bool, Decimal, i64)>::new();
    for search in searches {
        let price = search.price.as_ref().filter(|price| price.unit() == lowest.unit());
        if let Some((date, price)) = search.date.as_ref().and_then(|date| date.parse().ok()).zip(price) {
            let own = (search.is_stale, price.amount, search.id);
            days.entry(date).and_modify(|best| *best = own.min(*best)).or_insert(own);
        }
    }
    let spread = days.values().map(|day| day.1 - lowest.amount).max().unwrap_or_default();
    let shade =
        |amount: Decimal| ((amount - lowest.amount) * Decimal::from(SHADES)).checked_div(spread)?.ceil().to_u8();
    let mut firsts: Vec<_> = days.keys().map(|date| date.first_of_month()).collect();
    firsts.dedup();
    let month = |first: Date| {
        let mut cells = vec![None; first.weekday().to_monday_zero_offset() as usize];
        cells.extend(first.series(1.day()).take(first.days_in_month() as usize).map(|date| {
            let best = days.get(&date).map(|&(is_stale, amount, search)| Best {
                search,
                amount,
                shade: shade(amount).unwrap_or(0),
                is_stale,
            });
            Some(Day { number: date.day(), best })
        }));
        Month { name: first.strftime("%B %Y").to_string(), weeks: cells.chunks(7).map(<[_]>::to_vec).collect() }
    };
    firsts.into_iter().map(month).collect()
}
