//! The inside of the `fabricbench` binary, exposed for its tests and fuzzing. Not a public API.
//!
//! Imports go one way, and only `cli` prints: see `docs/architecture.md`.
#![cfg(feature = "cli")]
#![doc(hidden)]
#![forbid(unsafe_code)]

mod analysis;
pub mod cli;
pub mod config;
mod image;
mod investigate;
mod launch;
pub mod measurement;
mod report;
mod schema;
mod stack;
mod store;
pub mod suites;
mod sweep;
