//! The built-in lexicons, with a user's files laid over them.

use std::path::PathBuf;
use std::sync::Arc;

use actiondex_snapshot::Lexicon;

use super::ConfigError;
use super::files::{parse_toml, read_text};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../lexicons/", $name, ".toml")))),*] };
}

const LAYERS: &[(&str, &str)] = &built_in!("labels", "en", "zh-Hans");

pub fn load_lexicon(overlays: &[PathBuf]) -> Result<Arc<Lexicon>, ConfigError> {
    let built_in = LAYERS.iter().map(|(name, text)| parse_toml(name, text));
    let own = overlays.iter().map(|path| parse_toml(&path.display().to_string(), &read_text(path)?));
    let layers = built_in.chain(own).collect::<Result<Vec<_>, _>>()?;
    let weights = parse_toml("weights", include_str!("../../lexicons/weights.toml"))?;
    Ok(Arc::new(Lexicon::new(layers, weights)?))
}
