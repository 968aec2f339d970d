//! Settings, and the loading of lexicons and flows. Built-in files and a user's own take the same way in.

mod dag;
mod edit;
mod files;
mod hosts;
mod http;
mod jev;
mod lexicons;
mod settings;
mod shelf;
mod site;
mod source;
mod visitor;
mod weights;

use std::path::PathBuf;

pub use dag::{BUILT_IN_FLOWS, load_flow, parse_flow, read_flow};
pub use edit::{Edit, edited};
pub use files::{create_private_folder, parse_toml, read_text, write_private};
pub use hosts::{HostPattern, Hosts, is_own_machine};
pub(crate) use http::{post_to, retry_after, use_tls};
pub use jev::JevSettings;
pub use lexicons::{Languages, Lexicons};
pub use settings::{Retention, Settings};
pub use shelf::{Shelf, file_name};
pub use site::{Feed, OFFER_PINS, Sample, ScorerFile, SiteFile};
pub use source::{Source, sha256};
pub use visitor::{Proxy, Visitor};

/// Each message is one line that names the cause and the fix.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// A file is missing or may not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: std::io::Error },
    /// A file is past the size limit.
    #[error("{} is larger than {} MB; split it", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    /// A file is not TOML, or not of the expected shape.
    #[error("{file}, line {line}: {message}")]
    Syntax { file: String, line: usize, message: String },
    /// A flow's parts do not fit together.
    #[error("{file}: {problem}")]
    Flow { file: String, problem: String },
    /// A site file does not fit the lexicon or the flow.
    #[error("in the site file, {0}")]
    Site(String),
    /// The name is neither built in nor a file.
    #[error("there is no flow {name:?}; use {known}, or the path of a DAG file")]
    UnknownFlow { name: String, known: String },
    #[error(transparent)]
    Lexicon(#[from] actiondex_snapshot::LexiconError),
    /// An environment variable cannot be used.
    #[error("{name} {problem}")]
    Environment { name: &'static str, problem: &'static str },
}
