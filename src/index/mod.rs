//! The live index: a copy of the page that follows its changes, scored on demand. It looks, and never acts.

mod documents;
mod hot;
mod live;
mod mirror;
mod module;
mod reader;
mod scoring;
mod view;
mod witness;

pub use hot::{SiteMemory, Sites};
pub use live::Live;
pub use module::{Module, ScorerError};
pub use reader::Reader;
pub use scoring::Scoring;
pub use view::{Epoch, View};
pub use witness::{Sighting, Witness};

pub use documents::LONGEST_LOAD;
