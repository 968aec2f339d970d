//! Drives the real binaries, in a real browser, against sites served on loopback.

mod back_ends;
mod booking;
mod browser;
mod cli;
mod daemon;
mod dates;
mod fleet;
mod forms;
mod guard;
mod inspect;
mod jev;
mod kit;
mod locales;
mod party;
mod places;
mod results;
mod scorers;
mod shortcuts;
mod site_files;
mod stand;
mod traces;
mod tuning;
