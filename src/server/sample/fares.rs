//! Skylark's timetable and prices: a pure function of the search, so a caller can check what was read off the page.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::airports;

/// The day's departures: the hour, and the number of stops.
const TIMETABLE: [(i8, u8); 6] = [(6, 0), (8, 1), (11, 0), (14, 1), (17, 0), (21, 0)];
const UNKNOWN_ROUTE_KM: u64 = 3000;
const KM_PER_MINUTE: u64 = 14;
const TAXI_MINUTES: u64 = 35;
const LAYOVER_MINUTES: u64 = 70;
const BASE_CENTS: u64 = 5900;
const CENTS_PER_KM: u64 = 4;
const STOP_DISCOUNT_PERCENT: u64 = 15;

/// What a visitor asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    /// The IATA code of the origin, in capitals.
    pub from: String,
    /// The IATA code of the destination, in capitals.
    pub to: String,
    /// The day of the outbound flight.
    pub depart: Date,
    /// The day of the flight back; none for one way.
    pub r#return: Option<Date>,
    /// The size of the party.
    pub adults: u32,
    /// `economy`, `premium`, `business` or `first`.
    pub cabin: String,
}

/// An outbound flight, priced for the whole trip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flight {
    /// The flight number, such as `SY 214`.
    pub number: String,
    /// Local time at the origin.
    pub departs: DateTime,
    /// Local time at the destination.
    pub arrives: DateTime,
    /// Minutes from gate to gate, layovers included.
    pub minutes: u64,
    /// Zero for a nonstop flight.
    pub stops: u8,
    /// The payable total for the party, in US cents.
    pub cents: u64,
    /// The earlier total that the page strikes out, if the flight is on sale.
    pub was_cents: Option<u64>,
}

/// The six flights for a search, by time of departure. Every field of the search bears on the prices.
pub fn fares(query: &Search) -> Vec<Flight> {
    let Search { from, to, depart, r#return, adults, cabin } = query;
    let route = airports::find(from).zip(airports::find(to));
    let (km, hours_ahead) = route.map_or((UNKNOWN_ROUTE_KM, 0), |(a, b)| (a.distance(b), b.offset - a.offset));
    let back = r#return.map(|date| date.to_string()).unwrap_or_default();
    let legs = if r#return.is_some() { 2 } else { 1 };
    let cabin_percent = match cabin.as_str() {
        "premium" => 170,
        "business" => 340,
        "first" => 520,
        _ => 100,
    };
    let seat = (BASE_CENTS + km * CENTS_PER_KM) * legs * cabin_percent / 100;

    let flight = |(slot, (hour, stops)): (u64, (i8, u8))| {
        let schedule = hash(&format!("{slot} {from} {to}"));
        let demand = hash(&format!("{slot} {from} {to} {depart} {back} {adults} {cabin}"));
        let minutes = TAXI_MINUTES + km / KM_PER_MINUTE + u64::from(stops) * LAYOVER_MINUTES + schedule % 20;
        let departs = depart.at(hour, (schedule % 12 * 5) as i8, 0, 0);
        let fare = seat * (850 + demand % 600) / 1000 * (100 - u64::from(stops) * STOP_DISCOUNT_PERCENT) / 100;
        let fare = if slot % 2 == 0 { fare / 100 * 100 } else { fare };
        let cents = fare * u64::from(*adults);
        Flight {
            number: format!("SY {}", 100 * (slot + 1) + schedule % 100),
            departs,
            arrives: departs.saturating_add(SignedDuration::from_mins(minutes as i64 + hours_ahead * 60)),
            minutes,
            stops,
            cents,
            was_cents: (slot % 3 == 1).then_some(cents * 6 / 5 / 100 * 100),
        }
    };
    (0..).zip(TIMETABLE).map(flight).collect()
}

/// FNV-1a, because the standard hasher may change between Rust releases. Its low bits mix poorly and are dropped.
fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |sum: u64, byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        >> 16
}
