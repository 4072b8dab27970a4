//! The inside of the `fabricbench` binary, exposed for its tests and fuzzing. Not a public API.
//!
//! Imports go one way, and only `cli` prints: see `docs/development/architecture.md`.
#![cfg(feature = "cli")]
#![doc(hidden)]
#![forbid(unsafe_code)]

mod analysis;
mod app;
mod backend;
pub mod cli;
mod image;
pub mod logs;
pub mod model;
mod report;
mod stack;
mod store;
mod suites;
mod sweep;
mod util;
