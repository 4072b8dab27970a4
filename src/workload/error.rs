//! How a workload fails.

/// An error is a message that names its remedy.
pub type Result<T = ()> = std::result::Result<T, String>;
