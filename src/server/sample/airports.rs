//! Where Skylark flies.

use serde::Serialize;

const EARTH_RADIUS_KM: f64 = 6371.0;
const MAX_SUGGESTIONS: usize = 6;

type Text = &'static str;

#[derive(Serialize)]
pub(super) struct Airport {
    pub code: Text,
    city: Text,
    name: Text,
    lat: f64,
    lon: f64,
    /// Hours ahead of UTC, in standard time.
    pub offset: i64,
}

const fn airport(code: Text, city: Text, name: Text, lat: f64, lon: f64, offset: i64) -> Airport {
    Airport { code, city, name, lat, lon, offset }
}

static AIRPORTS: &[Airport] = &[
    airport("AMS", "Amsterdam", "Schiphol", 52.3, 4.8, 1),
    airport("ATL", "Atlanta", "Hartsfield-Jackson International", 33.6, -84.4, -5),
    airport("BOS", "Boston", "Logan International", 42.4, -71.0, -5),
    airport("ORD", "Chicago", "O'Hare International", 42.0, -87.9, -6),
    airport("DFW", "Dallas", "Dallas Fort Worth International", 32.9, -97.0, -6),
    airport("DEN", "Denver", "Denver International", 39.9, -104.7, -7),
    airport("DXB", "Dubai", "Dubai International", 25.3, 55.4, 4),
    airport("FRA", "Frankfurt", "Frankfurt Airport", 50.0, 8.6, 1),
    airport("HNL", "Honolulu", "Daniel K. Inouye International", 21.3, -157.9, -10),
    airport("LHR", "London", "Heathrow", 51.5, -0.5, 0),
    airport("LAX", "Los Angeles", "Los Angeles International", 33.9, -118.4, -8),
    airport("MIA", "Miami", "Miami International", 25.8, -80.3, -5),
    airport("JFK", "New York", "John F. Kennedy International", 40.6, -73.8, -5),
    airport("EWR", "Newark", "Liberty International", 40.7, -74.2, -5),
    airport("CDG", "Paris", "Charles de Gaulle", 49.0, 2.5, 1),
    airport("SFO", "San Francisco", "San Francisco International", 37.6, -122.4, -8),
    airport("SEA", "Seattle", "Seattle-Tacoma International", 47.4, -122.3, -8),
    airport("PVG", "Shanghai", "Pudong International", 31.1, 121.8, 8),
    airport("SIN", "Singapore", "Changi", 1.4, 104.0, 8),
    airport("SYD", "Sydney", "Kingsford Smith", -33.9, 151.2, 10),
    airport("HND", "Tokyo", "Haneda", 35.6, 139.8, 9),
];

impl Airport {
    /// The great-circle distance, in kilometres.
    pub fn distance(&self, other: &Self) -> u64 {
        let (a, b, apart) = (self.lat.to_radians(), other.lat.to_radians(), (self.lon - other.lon).to_radians());
        ((a.sin() * b.sin() + a.cos() * b.cos() * apart.cos()).min(1.0).acos() * EARTH_RADIUS_KM) as u64
    }
}

pub(super) fn find(code: &str) -> Option<&'static Airport> {
    AIRPORTS.iter().find(|airport| airport.code.eq_ignore_ascii_case(code))
}

/// Airports whose code or city contains the text; those where it comes earliest are first.
pub(super) fn suggest(typed: &str) -> Vec<&'static Airport> {
    let typed = typed.trim().to_lowercase();
    let position = |airport: &Airport| format!("{} {}", airport.code, airport.city).to_lowercase().find(&typed);
    let mut found: Vec<_> =
        AIRPORTS.iter().filter(|airport| !typed.is_empty() && position(airport).is_some()).collect();
    found.sort_by_key(|airport| position(airport));
    found.truncate(MAX_SUGGESTIONS);
    found
}
