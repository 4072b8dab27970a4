//! A range of sizes with its verdict, and the rules by which that is given.

use std::ops::Range;

use super::verdict::Verdict;
use crate::model::Bytes;

/// A slowdown that needs no measure of noise. Real launches of one stack can differ many times
/// over at a single size, but none of those recorded differs by this much at three in a row.
pub const LARGE_PERCENT: f64 = 40.0;
/// So many sizes seldom have a spike together.
pub const IN_A_ROW: usize = 3;
pub const MAX_ADVISED_REPEATS: u32 = 100;

#[derive(Clone, Copy)]
pub struct Rules {
    pub threshold_percent: f64,
    /// Whether changes are reported as a rate, so that a regression is negative.
    pub is_rate: bool,
}

/// What a range's effect and interval come from.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    Unpaired,
    Paired,
    /// The change against the other sizes of the same launches.
    Relative,
    /// The gap between the datasets; the interval spans every pair of launches.
    Gap,
    /// One launch of each, so there is no interval.
    NoiseUnknown,
    /// The interval includes the noise between jobs, as assumed or as a history shows it.
    SeparateJobs,
}

impl Basis {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A size that both datasets have, with its changes in percent.
#[derive(Clone, Copy)]
pub struct Point {
    pub size: Option<Bytes>,
    /// Of the fast launches, which is what is tested.
    pub change: f64,
    pub median_change: f64,
    /// Of the baseline's and the candidate's fast launches, in the metric that is tested.
    pub levels: [f64; 2],
}

#[derive(Clone, Debug)]
pub struct RangeResult {
    /// Places among the curve's sizes.
    pub places: Range<usize>,
    pub first: Option<Bytes>,
    pub last: Option<Bytes>,
    pub verdict: Verdict,
    /// In percent of the base, as is its 95% interval.
    pub change: f64,
    pub interval: Option<[f64; 2]>,
    /// The loss, in percent, over which any is ruled out throughout the range.
    pub max_loss: Option<f64>,
    pub basis: Basis,
    /// Inconclusive, though it would be a regression if it were the report's only test.
    pub is_suspect: bool,
    /// The repeats that would probably resolve it. None if it is resolved, or if more than
    /// `MAX_ADVISED_REPEATS` are needed.
    pub repeats_needed: Option<u32>,
}

impl Rules {
    /// A change in log cost, as a percentage of the metric that it is reported in.
    pub fn percent(self, change: f64) -> f64 {
        100.0 * if self.is_rate { -change } else { change }.exp_m1()
    }

    /// The same for a loss, without its sign. A gain is no loss.
    pub fn loss_percent(self, change: f64) -> f64 {
        self.percent(change.max(0.0)).abs()
    }

    /// The threshold in log cost, on the side of zero that `change` is on.
    pub fn limit(self, change: f64) -> f64 {
        (self.threshold_percent.copysign(self.percent(change)) / 100.0).ln_1p().abs()
    }

    pub fn is_loss(self, change: f64) -> bool {
        change > self.limit(1.0)
    }

    pub fn exceeds(self, change: f64) -> bool {
        change.abs() > self.limit(change)
    }
}
