//! `actiondex serve`, with sites and hooks on loopback.

mod alerts;
mod api;
mod commands;
mod endurance;
mod life;
mod manners;
mod reload;
pub mod rig;
mod visitors;
