//! The live index: a copy of the page that follows its changes, scored on demand. It looks, and never acts.

mod hot;
mod live;
mod mirror;
mod view;

pub use hot::{SiteMemory, Sites};
pub use live::{LONGEST_LOAD, Live, Reader};
pub use view::{Epoch, View};
