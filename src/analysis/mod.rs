//! From measurements to verdicts, trends and scaling. Nothing here does I/O. `docs/concepts/verdicts.md` has the method.

pub mod advice;
pub mod assess;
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
pub mod limits;
mod loss_bound;
mod matching;
mod method;
pub mod nodes;
mod overview;
pub mod probe;
mod ranges;
pub mod ranking;
mod release_search;
mod remarks;
pub mod scaling;
mod search;
mod spells;
mod statistics;
mod test_result;
pub mod trend;
mod verdict;
pub mod wire;

pub use self::case::{Case, Subject};
pub use self::compare::{Comparison, compare};
pub use self::curve::{Curve, Spread};
pub use self::dataset::{Dataset, Progress};
pub use self::differences::{Difference, DifferenceKind};
pub use self::jobs::{HURDLE_PERCENT, Jobs};
pub use self::loss_bound::LossBound;
pub use self::overview::Overview;
pub use self::ranges::{Basis, LARGE_PERCENT, MAX_ADVISED_REPEATS, Point, RangeResult};
pub use self::release_search::ReleaseSearch;
pub use self::remarks::tally;
pub use self::search::{ChangeSet, Search};
pub use self::statistics::median;
pub use self::test_result::{CurveResult, TestResult};
pub use self::verdict::{DEFAULT_THRESHOLD, Verdict};
