//! Drives the real binaries, in a real browser, against sites served on loopback.

mod kit;
mod results;
