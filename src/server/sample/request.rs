//! From the search form's fields to a [`Search`], or to what the visitor must correct.

use jiff::civil::Date;
use serde::Deserialize;

use super::{Search, airports};

pub(super) const MAX_ADULTS: u32 = 9;
/// Each cabin's form value and its name on the page.
pub(super) const CABINS: [(&str, &str); 4] =
    [("economy", "Economy"), ("premium", "Premium Economy"), ("business", "Business"), ("first", "First")];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    trip: String,
    from: String,
    to: String,
    depart: String,
    r#return: String,
    adults: String,
    cabin: String,
    nonstop: String,
}

pub(super) enum BadRequest {
    Unreadable,
    Airport,
    SameAirport,
    Depart,
    Return,
    Adults,
    Cabin,
}

impl BadRequest {
    pub fn message(&self) -> &'static str {
        match self {
            Self::Unreadable => "We could not read that search.",
            Self::Airport => "Choose both airports from the list of suggestions.",
            Self::SameAirport => "Choose two different airports.",
            Self::Depart => "Choose a departure date that has not passed.",
            Self::Return => "Choose a return date on or after your departure.",
            Self::Adults => "Choose between one and nine adults.",
            Self::Cabin => "Choose a cabin.",
        }
    }
}

impl Fields {
    pub fn search(&self, today: Date) -> Result<Search, BadRequest> {
        let code = |text| airports::find(text).map(|airport| airport.code.to_owned()).ok_or(BadRequest::Airport);
        let since = |text: &str, first: Date| text.parse().ok().filter(|date| *date >= first);
        let (from, to) = (code(&self.from)?, code(&self.to)?);
        if from == to {
            return Err(BadRequest::SameAirport);
        }
        // The visitor's calendar may be a day behind ours.
        let depart = since(&self.depart, today.yesterday().unwrap_or(today)).ok_or(BadRequest::Depart)?;
        let r#return = match self.trip.as_str() {
            "oneway" => None,
            "round" => Some(since(&self.r#return, depart).ok_or(BadRequest::Return)?),
            _ => return Err(BadRequest::Unreadable),
        };
        let adults = self.adults.parse().ok().filter(|n| (1..=MAX_ADULTS).contains(n)).ok_or(BadRequest::Adults)?;
        let (cabin, _) = CABINS.into_iter().find(|(value, _)| *value == self.cabin).ok_or(BadRequest::Cabin)?;
        Ok(Search { from, to, depart, r#return, adults, cabin: cabin.to_owned() })
    }

    pub fn nonstop(&self) -> bool {
        !self.nonstop.is_empty()
    }
}
