//! Decides what is worth telling, words it, and sends it.

mod courier;
mod drift;
mod judge;
mod notice;
mod prices;

pub use courier::{Courier, LONGEST_SEND};
pub use drift::Baseline;
pub use judge::Judge;
pub use notice::{Kind, Notice};
pub use prices::Memory;
