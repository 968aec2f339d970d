//! Money, dates, places, flows, queries and outcomes: plain types and pure functions. Nothing here knows of a browser.

pub mod dates;
mod filter;
mod flow;
mod gazetteer;
mod locale;
pub mod money;
mod outcome;
mod place;
mod query;
pub mod route;
mod secrets;

pub use filter::Filter;
pub use flow::{Action, Flow, Param, ParamKind, Step};
pub use gazetteer::{Airport, City};
pub use locale::{DateOrder, Locale, LocaleData};
pub use money::Money;
pub use outcome::{
    Answer, Basis, Confirmed, Details, Finding, Offer, Outcome, Reason, Ruling, Status, StepReport, Stop, TraceEvent,
    rounded,
};
pub use place::{Place, PlaceError};
pub use query::{Params, Query, QueryError, Value};
pub use secrets::{MASK, Secrets};
