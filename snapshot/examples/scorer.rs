//! The built-in scorer as a module.

actiondex_snapshot::export_scorer!(actiondex_snapshot::score);
