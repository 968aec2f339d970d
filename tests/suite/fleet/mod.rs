//! `actiondex serve` and its workers, with a real `nats-server` on loopback. Each has a state folder of its own.

mod access;
mod kills;
mod rig;
mod searching;
