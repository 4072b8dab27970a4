//! The four verdicts, and the default rules by which they are given.

use serde::Serialize;

/// From the least to the most in need of attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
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
        self.into()
    }

    pub fn is_change(self) -> bool {
        matches!(self, Self::Improved | Self::Regressed)
    }
}

/// The smallest change that counts, in percent, unless a flag or a sweep gives another.
pub const DEFAULT_THRESHOLD: f64 = 5.0;

/// The probability that a whole report calls something regressed when nothing has changed. Half of the
/// 2% that we promise, since real noise has heavier tails than the t-test allows for.
pub const FALSE_ALARM: f64 = 0.01;
