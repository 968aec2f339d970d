//! Results as an agent gets them: short, since it pays for every word.

use rmcp::model::CallToolResult;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::domain::Outcome;

const USUAL_OFFERS: usize = 20;

/// A refusal is an error, so that no client takes its empty list for "no flights".
pub fn outcome(outcome: &Outcome, limit: Option<usize>) -> CallToolResult {
    let result = brief(json!(outcome), limit.unwrap_or(USUAL_OFFERS));
    if outcome.result.is_ok() { CallToolResult::structured(result) } else { CallToolResult::structured_error(result) }
}

/// A result's JSON with its cheapest offers, and without its steps or what is null.
pub fn brief(mut result: Value, most_offers: usize) -> Value {
    if let Some(offers) = result["offers"].as_array_mut() {
        let price = |offer: &Value| offer["total"].as_str().or(offer["amount"].as_str())?.parse::<Decimal>().ok();
        offers.sort_by_cached_key(price);
        let left_out = offers.len().saturating_sub(most_offers);
        offers.truncate(most_offers);
        offers.iter_mut().filter_map(Value::as_object_mut).for_each(|offer| offer.retain(|_, value| !value.is_null()));
        result["more_offers"] = (left_out > 0).then_some(left_out).into();
    }
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|name, value| !value.is_null() && name != "steps" && name != "trace");
    }
    result
}
