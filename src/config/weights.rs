//! The built-in weights, with a site file's laid over them.

use actiondex_snapshot::Weights;
use toml::Table;

use super::files::parse_toml;
use super::{ConfigError, Source};

pub const BUILT_IN: &str = include_str!("../../lexicons/weights.toml");
/// How far from 1 the three parts may add up, so that thirds can be written.
const ROUNDING: f32 = 0.011;

/// `overlay` is the `[weights]` of the file `source`.
pub fn overlaid(overlay: &Table, source: &Source) -> Result<Weights, ConfigError> {
    let mut all: Table = parse_toml("weights", BUILT_IN).expect("a test parses the weights");
    let names = |table: &Table| table.keys().cloned().collect::<Vec<_>>().join(", ");
    for (group, values) in overlay {
        let (known, own) = (names(&all), all.get_mut(group).and_then(|own| own.as_table_mut()));
        let (own, values) = own.zip(values.as_table()).ok_or_else(|| {
            source.error_at(&["weights", group], format!("[weights] has no table `{group}`; use one of {known}"))
        })?;
        for (name, value) in values {
            let error = |message| source.error_at(&["weights", group, name], message);
            if !own.contains_key(name) {
                return Err(error(format!("[weights.{group}] has no `{name}`; use one of {}", names(own))));
            }
            let (most, range) = if name.ends_with("pixels") { (f64::MAX, "0 or more") } else { (1.0, "from 0 to 1") };
            let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
            if !number.is_some_and(|number| (0.0..=most).contains(&number)) {
                return Err(error(format!("`{name}` must be a number, {range}")));
            }
            own[name] = value.clone();
        }
    }
    let weights: Weights = all.try_into().map_err(|error| source.error_at(&["weights"], error.message()))?;
    let (parts, tiers) = (weights.parts, weights.tiers);
    let sum = parts.text + parts.position + parts.interactability;
    if (sum - 1.0).abs() > ROUNDING {
        let message = format!("`text`, `position` and `interactability` add up to {sum:.2}; make that 1");
        return Err(source.error_at(&["weights", "parts"], message));
    } else if tiers.fallback > tiers.high {
        let message = format!("`fallback` ({}) must not be above `high` ({})", tiers.fallback, tiers.high);
        return Err(source.error_at(&["weights", "tiers"], message));
    }
    Ok(weights)
}
