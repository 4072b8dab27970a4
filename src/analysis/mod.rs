//! From measurements to verdicts, trends and scaling. Nothing here does I/O. `docs/verdicts.md` has the method.

pub mod advice;
pub mod bisect;
#[cfg(test)]
mod calibration;
mod case;
mod compare;
mod curve;
mod curve_extremes;
mod dataset;
mod differences;
mod jobs;
mod launches;
pub mod limits;
mod matching;
pub mod nodes;
mod overview;
pub mod probe;
mod ranges;
pub mod ranking;
mod remarks;
pub mod scaling;
mod search;
mod statistics;
pub mod trend;
mod verdict;

pub use self::case::{Case, Subject};
pub use self::compare::{Comparison, CurveResult, TestResult, compare};
pub use self::curve::{Curve, Spread};
pub use self::dataset::{Dataset, Progress};
pub use self::differences::{Difference, DifferenceKind};
pub use self::jobs::{HURDLE_PERCENT, Jobs};
pub use self::overview::Overview;
pub use self::ranges::{Basis, LARGE_PERCENT, MAX_ADVISED_REPEATS, RangeResult};
pub use self::remarks::tally;
pub use self::search::{ChangeSet, Search};
pub use self::verdict::{DEFAULT_THRESHOLD, Verdict};
