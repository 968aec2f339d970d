//! Reads prices from travel sites without selectors and without a model.
//!
//! An [`engine::Engine`] takes a [`domain::Query`] and a site's address and returns a [`domain::Outcome`]. An outcome
//! marked `ok` is the answer to the question asked; when that is in doubt, it says why instead.
//!
//! ```no_run
//! use actiondex::{config, domain::Query, engine::Engine};
//!
//! # async fn search() -> Result<(), Box<dyn std::error::Error>> {
//! let lexicons = config::Lexicons::built_in();
//! let flow = config::load_flow("flight-search", &lexicons.base())?;
//! let params = serde_json::from_str(r#"{"from": "SFO", "to": "New York", "depart": "2030-05-04"}"#)?;
//! let query = Query::new(flow, &params, jiff::Timestamp::now())?;
//!
//! let engine = Engine::new(config::Settings::from_environment()?, lexicons)?;
//! let outcome = engine.run(&"https://skylark.example/".parse()?, &query).await;
//! println!("{:?}: {} offers", outcome.status(), outcome.offers().len());
//! engine.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! A module imports only those declared above it.

pub mod domain;

pub mod config;

mod page;

pub mod browser;

pub mod trace;

mod jev;

mod index;

mod act;

mod widgets;

mod results;

mod flow;

pub mod engine;

pub mod monitor;

pub mod server;

pub mod cli;

pub use actiondex_snapshot as snapshot;
