//! Whether a price is worth an alert, given the earlier ones of its search and series.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::domain::Basis;
use crate::monitor::Price;
use crate::monitor::config::{Fall, Rule};

/// Stored as JSON, so a field that is added needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub last: Decimal,
    lowest: Decimal,
    /// The last price alerted, or else the first one read.
    reference: Decimal,
    /// The threshold that has fired and is not armed again. An edited one is armed.
    fired: Option<Decimal>,
    /// Whether the last reading fell too far to be believed, and was set aside.
    is_doubted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Below,
    Drop,
    NewLow,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Quiet,
    /// It would alert, but is less than half the last price.
    Recheck,
    Alert(Why),
}

impl Fall {
    fn is_reached(self, from: Decimal, to: Decimal) -> bool {
        let least = match self {
            Fall::Percent(percent) => from * percent / Decimal::ONE_HUNDRED,
            Fall::Amount(amount) => amount,
        };
        to < from && from - to >= least
    }
}

impl Rule {
    /// With no basis named, a threshold is for the whole price, or for the figure on a page that does not say.
    pub(super) fn covers(&self, price: &Price) -> bool {
        let is_whole = matches!(price.basis, Basis::Total | Basis::Unknown);
        self.currency.is_none_or(|own| own.code() == price.currency)
            && self.basis.map_or(is_whole || self.below.is_none(), |own| own == price.basis)
    }

    pub(super) fn judge(&self, before: Option<&Memory>, price: Decimal) -> (Verdict, Memory) {
        let first = Memory { last: price, lowest: price, reference: price, fired: None, is_doubted: false };
        let before = before.unwrap_or(&first);
        let fired = before.fired.filter(|&fired| Some(fired) == self.below && Some(price) <= self.rearm_above);
        let is_further = self.further_drop.is_reached(before.reference, price);
        let why = if self.below.is_some_and(|below| price < below) && (fired.is_none() || is_further) {
            Some(Why::Below)
        } else if self.drop.is_some_and(|drop| drop.is_reached(before.reference, price)) {
            Some(Why::Drop)
        } else {
            (self.new_low && price < before.lowest && is_further).then_some(Why::NewLow)
        };
        let after = Memory { last: price, lowest: before.lowest.min(price), fired, is_doubted: false, ..*before };
        match why {
            None => (Verdict::Quiet, after),
            Some(_) if price * Decimal::TWO < before.last && !before.is_doubted => {
                (Verdict::Recheck, Memory { is_doubted: true, ..*before })
            }
            Some(why) => {
                let fired = if why == Why::Below { self.below } else { fired };
                (Verdict::Alert(why), Memory { reference: price, fired, ..after })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::{Check, Config};

    fn with_rule<T>(alert: &str, work: impl FnOnce(&Rule) -> T) -> T {
        let lines =
            format!("every = '1h'\nparams = {{ from = 'SFO', to = 'JFK', depart = '+1d' }}\nalert = {{ {alert} }}");
        work(&Config::with_watch(&lines).unwrap().watches[0].rule)
    }

    fn alerted_from(memory: &mut Option<Memory>, alert: &str, prices: &[u32]) -> Vec<u32> {
        with_rule(alert, |rule| {
            let alerts = |price: &u32| {
                let (verdict, after) = rule.judge(memory.as_ref(), (*price).into());
                *memory = Some(after);
                matches!(verdict, Verdict::Alert(_))
            };
            prices.iter().copied().filter(alerts).collect()
        })
    }

    fn alerted(alert: &str, prices: &[u32]) -> Vec<u32> {
        alerted_from(&mut None, alert, prices)
    }

    const BELOW: &str = "below = 300, currency = 'usd'";

    #[test]
    fn a_threshold_does_not_flap() {
        assert_eq!(alerted(BELOW, &[310, 299, 301, 298, 298, 280, 320, 295]), [299, 280, 295]);
        assert_eq!(alerted(BELOW, &[300, 299, 315, 299, 316, 299]), [299, 299]);
    }

    #[test]
    fn the_first_reading_can_alert_and_so_can_an_edited_threshold() {
        let mut memory = None;
        assert_eq!(alerted_from(&mut memory, BELOW, &[250, 250]), [250]);
        assert_eq!(alerted_from(&mut memory, "below = 260, currency = 'USD'", &[250, 250]), [250]);
    }

    #[test]
    fn a_slow_slide_is_measured_from_the_last_alert() {
        assert_eq!(alerted(BELOW, &[299, 296, 293, 290, 287, 284, 281]), [299, 290, 281]);
        assert_eq!(alerted("drop = '10%'", &[400, 385, 370, 355, 400, 355, 330, 319]), [355, 319]);
        assert_eq!(alerted("drop = 50, currency = 'USD'", &[400, 351, 350, 301]), [350]);
        assert_eq!(alerted("new_low = true", &[400, 399, 380, 420, 380, 375, 360]), [380, 360]);
    }

    #[test]
    fn a_fall_by_more_than_half_must_be_seen_twice() {
        assert_eq!(alerted(BELOW, &[400, 40, 400, 299]), [299]);
        assert_eq!(alerted(BELOW, &[400, 40, 41]), [41]);
    }

    #[test]
    fn a_threshold_is_for_its_own_currency_and_basis() {
        let check = Check::offering(&[
            "212 CAD total 212",
            "150 USD per_leg",
            "200 USD per_person 400",
            "1249.00 EUR total 1249.00",
        ]);
        let covered = |rule: &Rule| {
            let prices = check.cheapest(rule.basis).into_iter().map(|(price, _)| price);
            prices.filter(|price| rule.covers(price)).map(|price| price.to_string()).collect::<Vec<_>>()
        };
        assert_eq!(with_rule(BELOW, covered), ["400 USD"]);
        assert_eq!(with_rule(&format!("{BELOW}, basis = 'per_person'"), covered), ["200 USD per person"]);
    }
}
