//! Reads a results page: its offers, whether they answer the query, and whether the list is at its end.
//!
//! Only `harvest` and `reader` wait and click. The rest are pure functions of one view of the page.

mod asked;
mod bill;
mod currency;
mod details;
mod fare;
mod feed;
mod harvest;
mod labelled;
mod loading;
mod more;
mod outliers;
mod prices;
mod reader;
mod reading;
mod rows;
mod signals;
mod strays;
mod summary;
mod verdicts;

pub use asked::Asked;
pub use bill::{Survey, bill, survey};
pub use harvest::{Harvest, harvest};
pub use prices::valid_text;
pub use rows::has_list;
pub use signals::{block, notice, site_error, turned_away};
pub use verdicts::glance;
