//! Reads offers from the JSON that a page loaded, where a site file says where they are.

use indexmap::IndexMap;
use rust_decimal::Decimal;
use serde_json::Value as Json;

use crate::config::Feed;
use crate::domain::money::Currency;
use crate::domain::{Details, Money, Reason, Stop};

/// `bodies` are the responses, oldest first. A later one updates the offers that it repeats.
pub fn prices(feed: &Feed, bodies: &[String], fallback: Option<Currency>) -> Result<Vec<(Money, Details)>, Stop> {
    let unclear = |why: String| Stop::new(Reason::UnclearPrice, format!("the site file's [feed] does not fit: {why}"));
    let text_at = |item: &Json, pointer: &Option<String>| {
        let value = item.pointer(pointer.as_ref()?)?;
        value.as_str().map(String::from).or_else(|| value.is_number().then(|| value.to_string()))
    };
    let mut items = IndexMap::new();
    for body in bodies {
        let json: Json =
            serde_json::from_str(body).map_err(|error| unclear(format!("the response is not JSON: {error}")))?;
        let list = json
            .pointer(&feed.list)
            .and_then(Json::as_array)
            .ok_or_else(|| unclear(format!("there is no list at {:?}", feed.list)))?;
        if feed.id.is_none() && !list.is_empty() && !items.is_empty() && !items.values().eq(list) {
            return Err(unclear("several responses have offers; give `id` to tell them apart".into()));
        }
        for (at, item) in list.iter().enumerate() {
            let id = if feed.id.is_some() { text_at(item, &feed.id) } else { Some(at.to_string()) };
            items.insert(id.ok_or_else(|| unclear("an offer has no `id`".into()))?, item.clone());
        }
    }
    let price = |item: &Json| {
        let amount = text_at(item, &Some(feed.amount.clone())).and_then(|text| text.parse::<Decimal>().ok());
        let amount = amount
            .filter(|amount| amount > &Decimal::ZERO)
            .ok_or_else(|| unclear(format!("an offer has no amount at {:?}", feed.amount)))?;
        let currency = if feed.currency.is_some() {
            text_at(item, &feed.currency).and_then(|code| Currency::from_code(&code))
        } else {
            fallback
        };
        let currency = currency.ok_or_else(|| {
            Stop::new(
                Reason::UnclearCurrency,
                "an offer of the [feed] has no currency; give `currency` in the site file",
            )
        })?;
        let name = text_at(item, &feed.name);
        Ok((Money { amount, currency }, Details { text: name.clone().unwrap_or_default(), name, ..Details::default() }))
    };
    items.values().map(price).collect()
}
