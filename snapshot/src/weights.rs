//! The numbers of scoring. Their values, with the reason for each, are in `lexicons/weights.toml`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Source;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weights {
    pub parts: Parts,
    pub tiers: Tiers,
    pub sources: HashMap<Source, f32>,
    pub text: Text,
    pub position: Position,
    pub interactability: Interactability,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parts {
    pub text: f32,
    pub position: f32,
    pub interactability: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tiers {
    pub high: f32,
    pub fallback: f32,
    pub margin: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Text {
    pub whole: f32,
    pub part: f32,
    pub phrase_in_part: f32,
    pub phrase_in_passing: f32,
    pub short_word: f32,
    pub short_word_leading: f32,
    pub near_miss: f32,
    pub near_miss_likeness: f64,
    pub second_source: f32,
    pub wrong_shape: f32,
    pub anchor: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Position {
    pub beside_panel: f32,
    pub beside_pixels: f32,
    pub out_of_order: f32,
    pub without_form: f32,
    pub other_purpose: f32,
    pub rival: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interactability {
    pub plain_element: f32,
    pub link: f32,
    pub disabled: f32,
}
