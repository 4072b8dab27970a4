//! How likely launches are to be slow ones, given how many others were.

use super::peers::SlowCount;
use crate::analysis::statistics::p_value_of_slow;

/// The other tests of a report count as this many launches of a test's own, since tests differ in their luck.
const WEIGHT_OF_PEERS: f64 = 10.0;
/// What is assumed before any launch is seen: one in twenty is slow.
const ASSUMED: SlowCount = SlowCount { slow: 0.5, launches: 10.0 };

/// Polya's urn: each slow launch makes the next more likely, since their true share is not known.
#[derive(Clone, Copy)]
pub struct Urn {
    slow: f64,
    all: f64,
}

impl Urn {
    pub fn new(own: SlowCount, peers: SlowCount) -> Self {
        let share = (peers.slow + ASSUMED.slow) / (peers.launches + ASSUMED.launches);
        Self { slow: own.slow + WEIGHT_OF_PEERS * share, all: own.launches + WEIGHT_OF_PEERS }
    }

    /// The probability that the next `count` launches are all slow.
    pub fn all_slow(self, count: usize) -> f64 {
        (0..count).map(|drawn| (self.slow + drawn as f64) / (self.all + drawn as f64)).product()
    }

    /// The same urn, once `count` launches of another kind have been drawn.
    pub fn after_others(self, count: usize) -> Self {
        Self { all: self.all + count as f64, ..self }
    }

    /// The probability that `slow` or more of the next `count` launches are slow.
    pub fn at_least(self, slow: usize, count: usize) -> f64 {
        p_value_of_slow(slow as u64, count as u64, [self.slow, self.all - self.slow])
    }
}
