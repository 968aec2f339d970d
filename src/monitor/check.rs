//! One run of a search, as plain data, and the prices in it that can be compared.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Moment;
use crate::domain::{Basis, Reason, Status};
use crate::engine::Pause;
use crate::trace::name as name_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Schedule,
    Api,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    pub origin: Origin,
    pub started_at: Moment,
    pub attempts: u32,
    /// Its address, without a password.
    pub proxy: Option<String>,
    pub signed_in: bool,
    /// The pause that the site is under, if it blocked this check.
    pub pause: Option<Pause>,
    pub result: Report,
}

/// A result in its JSON form. What the daemon does not look into is carried along.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub params: Value,
    pub offers: Vec<Quote>,
    pub url: Option<String>,
    pub elapsed_ms: u32,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    #[serde(flatten)]
    pub price: Price,
    pub total: Option<Decimal>,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub id: String,
    pub confidence: f64,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub amount: Decimal,
    pub currency: String,
    pub basis: Basis,
}

impl Price {
    /// Prices compare only if this is the same.
    pub fn unit(&self) -> (&str, Basis) {
        (&self.currency, self.basis)
    }
}

impl std::fmt::Display for Price {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.amount, self.currency)?;
        match self.basis {
            Basis::Total => Ok(()),
            Basis::Unknown => f.write_str(" (basis unknown)"),
            basis => write!(f, " {}", name_of(basis).replace('_', " ")),
        }
    }
}

impl Quote {
    /// What the whole party pays, where that is known, unless the basis that it was printed on is `wanted`.
    fn price(&self, wanted: Option<Basis>) -> Price {
        match self.total.filter(|_| wanted.is_none_or(|basis| basis == Basis::Total)) {
            Some(amount) => Price { amount, basis: Basis::Total, ..self.price.clone() },
            None => self.price.clone(),
        }
    }
}

/// The cheapest of each currency and basis, the most common of those first.
pub fn cheapest<T>(priced: impl IntoIterator<Item = (Price, T)>) -> Vec<(Price, T)> {
    let mut groups = Vec::<(usize, (Price, T))>::new();
    for each in priced {
        match groups.iter_mut().find(|(_, (best, _))| best.unit() == each.0.unit()) {
            Some((count, best)) => {
                *count += 1;
                if each.0.amount < best.0.amount {
                    *best = each;
                }
            }
            None => groups.push((1, each)),
        }
    }
    groups.sort_by_key(|&(count, _)| Reverse(count));
    groups.into_iter().map(|(_, best)| best).collect()
}

/// Names the prices that can be set beside each other over time: members and other markets get other prices.
pub fn series(price: &Price, signed_in: bool, proxy: Option<&str>) -> String {
    let (member, market) = (if signed_in { " signed-in" } else { "" }, proxy.map(|proxy| format!(" via {proxy}")));
    format!("{} {}{member}{}", price.currency, name_of(price.basis), market.unwrap_or_default())
}

impl Check {
    pub fn is_answer(&self) -> bool {
        matches!(self.result.status, Status::Ok | Status::NoResults)
    }

    pub fn cheapest(&self, basis: Option<Basis>) -> Vec<(Price, &Quote)> {
        cheapest(self.result.offers.iter().map(|quote| (quote.price(basis), quote)))
    }

    /// The one price that stands for it.
    pub fn price(&self) -> Option<Price> {
        self.cheapest(None).into_iter().next().map(|(price, _)| price)
    }

    pub fn series(&self, price: &Price) -> String {
        series(price, self.signed_in, self.proxy.as_deref())
    }

    /// By step.
    pub fn confidences(&self) -> IndexMap<&str, f64> {
        self.result.steps.iter().map(|step| (step.id.as_str(), step.confidence)).collect()
    }
}

#[cfg(test)]
impl Check {
    /// An answer with these offers: each an amount, a currency, a basis and perhaps a total.
    pub fn offering(offers: &[&str]) -> Check {
        let offer = |text: &&str| {
            let parts: Vec<_> = text.split(' ').collect();
            serde_json::json!({"amount": parts[0], "currency": parts[1], "basis": parts[2], "total": parts.get(3)})
        };
        let offers: Vec<_> = offers.iter().map(offer).collect();
        let result = serde_json::json!({"status": "ok", "params": {}, "offers": offers, "elapsed_ms": 1, "steps": []});
        let check = serde_json::json!({"id": super::home::new_id(), "origin": "schedule", "started_at": Moment::now(), "attempts": 1,
            "signed_in": false, "result": result});
        serde_json::from_value(check).unwrap()
    }

    pub fn stopped(reason: Reason, started_at: Moment) -> Check {
        let mut check = Check { started_at, ..Check::offering(&[]) };
        (check.result.status, check.result.reason) = (reason.status(), Some(reason));
        check
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_compared_and_never_with_another_currency_or_basis() {
        let check =
            Check::offering(&["40 EUR per_leg", "90 EUR per_night 270", "250 EUR total 250", "99 CHF total 99"]);
        let shown = |basis| check.cheapest(basis).iter().map(|(price, _)| price.to_string()).collect::<Vec<_>>();
        assert_eq!(shown(None), ["250 EUR", "40 EUR per leg", "99 CHF"]);
        assert!(shown(Some(Basis::PerNight)).contains(&"90 EUR per night".into()));
    }
}
