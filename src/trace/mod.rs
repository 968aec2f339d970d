//! What happened in a run, and why: its notes, the pages that it saw, and the files and reports that they become.
//! It records and explains, and decides nothing.
//!
//! ```no_run
//! use actiondex::{config::Settings, trace::Traces};
//!
//! # fn newest() -> Result<(), Box<dyn std::error::Error>> {
//! let traces = Traces::new(&Settings::from_environment()?);
//! for summary in traces.list() {
//!     std::fs::write(format!("{}.html", summary.id), traces.open(&summary.id)?.html())?;
//! }
//! # Ok(())
//! # }
//! ```

mod changes;
mod dom;
mod listing;
mod ranking;
mod recording;
mod redact;
mod report;
mod run;
mod selectors;
mod snapshot;
mod store;

pub use changes::{Change, Pick, changes, changes_in_place};
pub use dom::{Dom, SelectorError};
pub use listing::Listed;
pub use ranking::{Ranked, Rankings, name};
pub use recording::{Digests, Recording, Summary, TraceError};
pub use snapshot::{Row, Snapshot};
pub use store::Traces;

pub(crate) use dom::Tree;
pub(crate) use listing::{captions, numbered};
pub(crate) use ranking::Explainer;
pub(crate) use redact::{Redactor, without_queries};
pub(crate) use run::{SLOW_MS, Span, Trace, time_of};
pub(crate) use selectors::Selectors;
pub(crate) use store::Mark;
