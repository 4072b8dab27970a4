//! The floor under every other module: errors, users' YAML, built-in data and small vocabularies.

pub mod builtin;
mod error;
pub mod files;
pub mod interrupt;
pub mod names;
pub mod template;
pub mod text;
pub mod variables;
mod version;
mod written;
pub mod yaml;

pub use error::{Error, Result, WithContext};
pub use version::{Version, VersionRange};
pub use written::Written;
