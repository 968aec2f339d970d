//! A watch's lists and ranges, multiplied out into searches.

use std::collections::HashSet;
use std::sync::Arc;

use actiondex_snapshot::fold;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::days::Days;
use super::{Config, Watch, require};
use crate::domain::{Flow, ParamKind, Params, Query, QueryError, Value};
use crate::monitor::search::Search;
use crate::monitor::{Moment, MonitorError};

/// Over all watches. Combinations that make no trip count too.
const MOST_SEARCHES: usize = 50_000;

/// Each in the flow's order.
pub struct Matrix {
    lists: Vec<(String, Vec<Json>)>,
    dates: Vec<(String, Vec<Days>)>,
}

pub struct Expansion {
    /// For each watch.
    pub searches: Vec<Vec<Arc<Search>>>,
    /// The next midnight at a departure place.
    pub valid_until: Moment,
}

/// A value for each of some parameters.
type Row<'n, T> = Vec<(&'n str, T)>;

fn too_many() -> String {
    format!("the watches come to more than {MOST_SEARCHES} searches; shorten their lists or ranges")
}

/// Each of `rows` with each of the values that it allows for one more parameter.
fn multiplied<'n, T: Clone>(
    rows: Vec<Row<'n, T>>,
    name: &'n str,
    room: usize,
    values: impl Fn(&Row<'n, T>) -> Vec<T>,
) -> Result<Vec<Row<'n, T>>, String> {
    let mut more = Vec::new();
    for row in rows {
        more.extend(values(&row).into_iter().map(|value| [&row[..], &[(name, value)]].concat()));
        if more.len() > room {
            return Err(too_many());
        }
    }
    Ok(more)
}

impl Matrix {
    pub(super) fn new(flow: &Flow, written: &toml::Table) -> Result<Matrix, String> {
        if let Some(name) = written.keys().find(|key| flow.params.keys().all(|name| fold(name) != fold(key))) {
            let known = flow.params.keys().cloned().collect::<Vec<_>>().join(", ");
            return Err(QueryError::Unknown { flow: flow.name.clone(), name: name.clone(), known }.to_string());
        }
        let mut matrix = Matrix { lists: Vec::new(), dates: Vec::new() };
        for (name, param) in &flow.params {
            let given: Vec<_> =
                written.iter().filter(|(key, _)| fold(key) == fold(name)).map(|(_, value)| value).collect();
            let values = match given[..] {
                [_, _, ..] => return Err(QueryError::Repeated(name.clone()).to_string()),
                // A list of numbers is one value here, and a list of such lists is several.
                [value @ toml::Value::Array(all)]
                    if param.kind == ParamKind::Counts && all.iter().all(toml::Value::is_integer) =>
                {
                    std::slice::from_ref(value)
                }
                [toml::Value::Array(values)] => &values[..],
                [value] if value.as_str().is_none_or(|text| !text.trim().is_empty()) => std::slice::from_ref(value),
                _ if param.optional || param.default.is_some() => continue,
                _ => return Err(format!("`{name}` is missing; add it to `params`")),
            };
            require(!values.is_empty(), format!("`{name}` is an empty list"))?;
            require(values.len() <= MOST_SEARCHES, too_many())?;
            let plain = values.iter().map(|value| match value {
                toml::Value::Datetime(date) => date.to_string().into(),
                value => serde_json::json!(value),
            });
            if param.kind == ParamKind::Date {
                let parse = |value: Json| {
                    Days::parse(&value.as_str().map_or_else(|| value.to_string(), String::from), flow, name)
                };
                matrix.dates.push((name.clone(), plain.map(parse).collect::<Result<_, _>>()?));
            } else {
                let checked =
                    plain.map(|value| param.parse(name, &value).map(|_| value).map_err(|error| error.to_string()));
                matrix.lists.push((name.clone(), checked.collect::<Result<_, _>>()?));
            }
        }
        Ok(matrix)
    }
}

/// The zone of the place whose clock the flow's dates go by.
fn departure_zone(flow: &Flow, route: &Params) -> Option<TimeZone> {
    let name = flow.params.values().find_map(|param| param.local_to.as_ref())?;
    let Value::Place(place) = flow.params.get(name)?.parse(name, route.get(name)?).ok()? else { return None };
    place.time_zone()
}

impl Watch {
    fn expand(
        &self,
        now: Timestamp,
        home: &TimeZone,
        room: &mut usize,
        until: &mut Moment,
    ) -> Result<Vec<Arc<Search>>, String> {
        let mut routes = vec![Row::new()];
        for (name, values) in &self.matrix.lists {
            routes = multiplied(routes, name, *room, |_| values.clone())?;
        }
        let (mut searches, mut keys, mut misfit) = (Vec::new(), HashSet::new(), None);
        for route in routes {
            let route: Params = route.into_iter().map(|(name, value)| (name.into(), value)).collect();
            let there = now.to_zoned_datetime(departure_zone(&self.flow, &route).unwrap_or_else(|| home.clone()));
            let midnight = there.tomorrow().and_then(|tomorrow| tomorrow.start_of_day());
            *until = midnight.map_or(*until, |midnight| (*until).min(midnight.timestamp().into()));
            let mut trips = vec![Row::<Date>::new()];
            for (name, ranges) in &self.matrix.dates {
                trips = multiplied(trips, name, *room, |trip| {
                    let earlier = |other: &str| trip.iter().find(|(own, _)| *own == other).map(|&(_, date)| date);
                    let dates = ranges.iter().flat_map(|days| days.dates(there.date(), &earlier));
                    dates.take(*room + 1).collect()
                })?;
            }
            *room = room.checked_sub(trips.len()).ok_or_else(too_many)?;
            let mut last: Option<Query> = None;
            for trip in trips {
                let query = match &mut last {
                    Some(query) => query.move_to(&trip, now).map(|()| query),
                    none => {
                        let dates = trip.iter().map(|&(name, date)| (name.into(), date.to_string().into()));
                        let params = route.clone().into_iter().chain(dates).collect();
                        Query::new(self.flow.clone(), &params, now).map(|query| none.insert(query))
                    }
                };
                match query {
                    Ok(query) => {
                        if searches.is_empty() {
                            self.site
                                .settings
                                .site
                                .results_url(&self.site.url, query)
                                .map_err(|error| error.to_string())?;
                        }
                        let search = Search::new(&self.site.name, query, self.wanted.clone());
                        searches.extend(keys.insert(search.key.clone()).then(|| Arc::new(search)));
                    }
                    Err(QueryError::Past { .. }) => {}
                    Err(
                        error
                        @ (QueryError::SamePlace { .. } | QueryError::TooEarly { .. } | QueryError::Length { .. }),
                    ) => misfit = Some(error),
                    Err(error) => return Err(error.to_string()),
                }
            }
        }
        // A rolling date that has overtaken a fixed one is no mistake: the watch has run its course.
        let ends = || self.matrix.dates.iter().flat_map(|(_, ranges)| ranges).map(Days::will_end);
        let is_overtaken = |error: &QueryError| {
            matches!(error, QueryError::TooEarly { .. }) && ends().any(|ends| ends) && !ends().all(|ends| ends)
        };
        match misfit.filter(|error| searches.is_empty() && !is_overtaken(error)) {
            Some(error) => Err(error.to_string()),
            None => Ok(searches),
        }
    }
}

impl Config {
    pub fn expand(&self, now: Moment) -> Result<Expansion, MonitorError> {
        let (mut room, mut valid_until) = (MOST_SEARCHES, Moment::NEVER);
        let searches = self.watches.iter().map(|watch| {
            watch.expand(now.into(), &self.timezone, &mut room, &mut valid_until).map_err(|problem| {
                MonitorError::Invalid { file: self.path.clone(), problem: format!("watch {:?}: {problem}", watch.name) }
            })
        });
        Ok(Expansion { searches: searches.collect::<Result<_, _>>()?, valid_until })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::search::in_words;

    /// In San Francisco it is still the 9th.
    const NOW: &str = "2027-03-10T01:30Z";

    fn expansion(params: &str) -> Result<Expansion, MonitorError> {
        Config::with_watch(&format!("every = '1h'\nparams = {{ {params} }}"))?
            .expand(NOW.parse::<Timestamp>().unwrap().into())
    }

    fn searches(params: &str) -> Vec<String> {
        expansion(params).unwrap().searches[0].iter().map(|each| in_words(&each.params.parse().unwrap())).collect()
    }

    #[test]
    fn today_is_the_departure_places() {
        assert_eq!(
            searches("from = ['SFO', 'HND'], to = 'JFK', depart = [2027-03-09, '+7d']"),
            [
                "from=SFO to=JFK depart=2027-03-09",
                "from=SFO to=JFK depart=2027-03-16",
                "from=HND to=JFK depart=2027-03-17"
            ]
        );
        let until = expansion("from = ['SFO', 'HND'], to = 'JFK', depart = 'today'").unwrap().valid_until;
        assert_eq!(until.to_string(), "2027-03-10T08:00:00Z");
    }

    #[test]
    fn fridays_for_eight_weeks_and_two_or_three_nights() {
        let all = searches(
            "from = ['SFO', 'OAK', 'SJC'], to = ['JFK', 'BOS', 'ORD', 'MIA'], depart = '+1d..+8w Fridays', return = 'depart+2d..depart+3d'",
        );
        assert_eq!((all.len(), all[1].as_str()), (192, "from=SFO to=JFK depart=2027-03-12 return=2027-03-15"));
    }

    #[test]
    fn what_is_past_retires_and_what_makes_no_trip_is_left_out() {
        assert_eq!(searches("from = 'SFO', to = 'JFK', depart = '2027-03-01..2027-03-10'").len(), 2);
        assert_eq!(searches("from = 'SFO', to = 'JFK', depart = '2027-03-01'").len(), 0);
        assert_eq!(searches("from = 'SFO', to = 'JFK', depart = '+30d', return = '2027-03-20'").len(), 0);
        assert_eq!(searches("from = ['SFO', 'JFK'], to = ['SFO', 'JFK'], depart = '+1d'").len(), 2);
    }

    #[test]
    fn spellings_of_one_search_have_the_key_that_is_stored() {
        let all = expansion(
            "From = ['SFO', 'sfo'], to = 'New  York', depart = ['2027-05-04', '4 May 2027'], adults = [1, '1']",
        )
        .unwrap();
        let keys: Vec<_> = all.searches[0].iter().map(|search| &search.key).collect();
        assert_eq!(keys, [r#"["a","flight-search",{"depart":"2027-05-04","from":"SFO","to":"new york"},{}]"#]);
    }

    #[test]
    fn a_mistake_is_named() {
        for (params, cause) in [
            ("from = 'SFO', to = 'QQZ', depart = '+1d'", "QQZ is not a known"),
            ("from = 'SFO', to = 'SFO', depart = '+1d'", "the same place"),
            ("from = 'SFO', depart = '+1d'", "`to` is missing"),
            ("from = 'SFO', to = 'JFK', depart = '+3m'", "write YYYY-MM-DD"),
            ("from = 'SFO', to = 'JFK', depart = '04/05/2027'", "write YYYY-MM-DD"),
            ("from = 'SFO', to = 'JFK', depart = '+9d..+2d'", "ends before it begins"),
            ("from = 'SFO', to = 'JFK', depart = '+30d', return = '+7d'", "too early"),
            ("from = 'SFO', to = 'JFK', depart = '+1d..+700d', return = '+1d..+700d'", "more than 50000 searches"),
        ] {
            let said = expansion(params).err().unwrap().to_string();
            assert!(said.contains(cause), "{said}");
        }
    }
}
