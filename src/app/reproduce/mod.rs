//! `reproduce`: a folder with which someone who has no fabricbench can see a run's regressions and failures.

mod bundle;
mod columns;
mod host_names;
mod images;
mod problems;
mod script;
mod scrub;

pub use self::bundle::{Bundle, BundleOptions};
