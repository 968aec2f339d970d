//! `actiondex serve`, with sites and hooks on loopback.

mod alerts;
mod api;
mod back_ends;
mod commands;
mod endurance;
mod life;
pub mod manners;
pub mod reload;
pub mod rig;
mod visitors;
