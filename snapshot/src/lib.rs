//! Scores the controls of a page into an index of meanings: "this is the departure city, 0.93".
//!
//! The input is a [`Page`], a plain copy of what a browser rendered, and a [`Lexicon`]. The crate does no I/O and
//! has no clock, so the same page always gives the same [`Index`], with or without a browser.
//!
//! The page is a whole tree and not a list of ready-made features. That keeps every judgement (what is a control,
//! which text is its caption, where a form ends) here, where it can be tested and replayed.

mod caption;
mod control;
mod date_parts;
mod evidence;
mod fold;
mod geometry;
mod index;
mod lexicon;
mod lines;
pub mod module;
mod page;
mod panel;
mod phrases;
mod score;
mod stepper;
mod stored;
mod terms;
mod weights;
mod why;

pub use control::{Control, Kind, Reach, Source, controls, has_words};
pub use date_parts::{date_boxes, date_selects};
pub use evidence::Evidence;
pub use fold::{find_word, fold, fold_identifier, fold_letters, has_word, plain_digits, stands_alone};
pub use geometry::Rect;
pub use index::{Candidate, Choice, Doubt, Index, Tier};
pub use lexicon::{Layer, Lexicon, LexiconError};
pub use lines::{Line, RAISED_DIGITS};
pub use page::{Entry, Facts, Flags, Node, NodeId, Page};
pub use score::{Focus, score};
pub use stepper::remoteness;
pub use terms::Term;
pub use weights::Weights;
pub use why::Absence;

/// The files of `src/`, in the order of their names. Its hash tells one build of the scorer from another.
pub const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/source.txt"));
