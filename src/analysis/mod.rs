//! From measurements to verdicts, trends and scaling. Once a floors file is loaded, nothing here
//! does I/O. `docs/verdicts.md` has the method.

#[cfg(test)]
mod calibration;
mod case;
mod compare;
mod curve;
mod differences;
pub mod floors;
mod launches;
mod matching;
pub mod nodes;
pub mod probe;
mod ranges;
mod remarks;
pub mod scaling;
mod side;
mod statistics;
pub mod trend;

use serde::Serialize;

pub use self::case::Case;
pub use self::compare::{Comparison, JudgedCurve, JudgedTest, compare, compare_with_earlier};
pub use self::curve::{Curve, Spread};
pub use self::differences::Difference;
pub use self::ranges::{Basis, JudgedRange, LARGE_PERCENT, MOST_REPEATS};
pub use self::remarks::tally;
pub use self::side::{Progress, Side};

/// From the least to the most in need of attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// A loss over the threshold is ruled out, and no gain is shown.
    Unchanged,
    Improved,
    Inconclusive,
    Regressed,
}

impl Verdict {
    pub const WORST_FIRST: [Self; 4] =
        [Self::Regressed, Self::Inconclusive, Self::Improved, Self::Unchanged];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Inconclusive => "inconclusive",
            Self::Improved => "improved",
            Self::Regressed => "regressed",
        }
    }

    pub fn is_change(self) -> bool {
        matches!(self, Self::Improved | Self::Regressed)
    }
}

/// The smallest change that counts, in percent, unless a flag or a sweep gives another.
pub const USUAL_THRESHOLD: f64 = 5.0;

/// The chance that a whole report calls something regressed when nothing has changed. Half of the
/// 2% that we promise, since real noise has heavier tails than the t-test allows for.
const FALSE_ALARM: f64 = 0.01;
