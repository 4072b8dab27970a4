//! Plumbing that knows nothing of benchmarks: errors, files, text, signals, templates and YAML.

pub mod builtin;
pub mod deadline;
mod error;
pub mod files;
pub mod host_list;
pub mod interrupt;
pub mod names;
pub mod numbers;
pub mod process;
pub mod template;
pub mod text;
pub mod trace;
pub mod variables;
mod version;
pub mod window;
mod written;
pub mod yaml;

pub use self::error::{Error, ErrorKind, Result, WithContext};
pub use self::version::{Version, VersionRange};
pub use self::written::Written;
