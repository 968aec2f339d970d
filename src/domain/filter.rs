//! Which offers count.

use actiondex_snapshot::{fold, has_word};
use jiff::civil::Time;

use super::{Details, Reason, Stop};

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub max_stops: Option<u32>,
    /// Names, or the codes with which flight numbers begin. Empty for any.
    pub carriers: Vec<String>,
    /// With `departs_before`, a window of local time that holds both its ends. It may span midnight.
    pub departs_after: Option<Time>,
    pub departs_before: Option<Time>,
}

impl Filter {
    /// An offer that does not show what the filter asks about can be neither kept nor dropped.
    pub fn admits(&self, offer: &Details) -> Result<bool, Stop> {
        let unknown = |what: &str| {
            Stop::new(
                Reason::UnclearOffer,
                format!("the filter needs {what}, which this offer does not show: {:?}", offer.text),
            )
        };
        let mut admits = true;
        if let Some(most) = self.max_stops {
            admits &= offer.stops.ok_or_else(|| unknown("the stops"))? <= most;
        }
        if !self.carriers.is_empty() {
            let text = fold(&format!("{} {}", offer.name.as_deref().unwrap_or_default(), offer.text));
            let is_it = |carrier: &String| match carrier.len() {
                2 => offer.number.as_ref().is_some_and(|number| number.starts_with(&carrier.to_ascii_uppercase())),
                _ => has_word(&text, &fold(carrier)),
            };
            let can_tell =
                |carrier: &String| if carrier.len() == 2 { offer.number.is_some() } else { offer.name.is_some() };
            if !self.carriers.iter().any(is_it) {
                admits = self.carriers.iter().all(can_tell).then_some(false).ok_or_else(|| unknown("the carrier"))?;
            }
        }
        if self.departs_after.or(self.departs_before).is_some() {
            let time: Time = offer
                .times
                .first()
                .and_then(|time| time.parse().ok())
                .ok_or_else(|| unknown("the time of departure"))?;
            let (from, to) = (self.departs_after.unwrap_or(Time::MIN), self.departs_before.unwrap_or(Time::MAX));
            admits &= if from <= to { (from..=to).contains(&time) } else { time >= from || time <= to };
        }
        Ok(admits)
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::time;

    use super::*;

    #[test]
    fn a_window_may_span_midnight() {
        let night = Filter {
            departs_after: Some(time(22, 0, 0, 0)),
            departs_before: Some(time(6, 0, 0, 0)),
            ..Filter::default()
        };
        let admits = |clock: &str| night.admits(&Details { times: vec![clock.into()], ..Details::default() }).unwrap();
        assert_eq!(["23:10", "06:00", "12:00"].map(admits), [true, true, false]);
    }

    #[test]
    fn what_an_offer_does_not_show_is_not_guessed() {
        let filter = Filter { max_stops: Some(0), ..Filter::default() };
        assert_eq!(filter.admits(&Details::default()).unwrap_err().reason, Reason::UnclearOffer);
    }
}
