//! What actiondex serves over HTTP.

pub mod sample;
