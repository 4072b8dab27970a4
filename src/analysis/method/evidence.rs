//! What one curve's launches show at a window, with the noise that the whole report lends.

use statrs::function::factorial::binomial;

use super::estimate::Estimate;
use super::launches::Launches;
use super::peers::{Measure, Peers, SlowCount};
use super::sample::Sample;
use super::urn::Urn;
use super::windows::Window;

/// A slow launch resembles a change if its delay is within this factor of the change.
pub const RESEMBLANCE: f64 = 1.4;

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub launches: &'a Launches,
    pub peers: &'a Peers,
}

/// An estimate, and half the width of its interval.
#[derive(Clone, Copy)]
pub struct Interval {
    pub estimate: Estimate,
    pub margin: f64,
}

impl Interval {
    pub fn low(self) -> f64 {
        self.estimate.change - self.margin
    }

    pub fn high(self) -> f64 {
        self.estimate.change + self.margin
    }
}

impl Evidence<'_> {
    pub fn estimate(self, window: &Window, sample: &Sample, measure: Measure) -> Option<Estimate> {
        self.launches.estimate(sample, self.peers.noise(self.launches, window, measure))
    }

    pub fn interval(self, window: &Window, sample: &Sample, measure: Measure) -> Option<Interval> {
        let estimate = self.estimate(window, sample, measure)?;
        Some(Interval { estimate, margin: estimate.margin() })
    }

    /// The probability that nothing has changed, and that all launches of the slower dataset happen to be
    /// slow ones: its fast launches by about the `change`, and its others by more.
    pub fn chance_of_bad_luck(self, window: &Window, sample: &Sample, change: f64) -> f64 {
        let slower = usize::from(change > 0.0);
        let (agreeing, others) = (sample.fast[slower].count, sample.delays(slower).count());
        let [alike, any] =
            [RESEMBLANCE, f64::INFINITY].map(|max| self.urn(window, sample, change, max));
        let ways = binomial((agreeing + others) as u64, others as u64);
        ways * alike.all_slow(agreeing) * any.after_others(agreeing).all_slow(others)
    }

    /// Of launches that are slow by from somewhat less than the `change` to `max` times that.
    pub fn urn(self, window: &Window, sample: &Sample, change: f64, max: f64) -> Urn {
        let (faster, delays) = (usize::from(change < 0.0), delays_like(change, max));
        let slow = sample.delays(faster).filter(|delay| (delays[0]..delays[1]).contains(delay));
        let own = SlowCount { slow: slow.count() as f64, launches: sample.counts()[faster] as f64 };
        Urn::new(own, self.peers.slow_count(self.launches, window, delays))
    }

    /// Whether any launch of the report is about as slow as the `change`, or slower.
    pub fn has_slow_launches(self, window: &Window, change: f64) -> bool {
        self.peers.slow_count(self.launches, window, delays_like(change, f64::INFINITY)).slow > 0.0
    }
}

fn delays_like(change: f64, max: f64) -> [f64; 2] {
    [change.abs() / RESEMBLANCE, change.abs() * max]
}
