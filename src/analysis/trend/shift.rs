//! The difference between the levels of two sets of nights, and how far it can be believed.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::nights::{Level, MIN_LAUNCHES, Nights, Track};
use super::rules::Rules;
use crate::analysis::statistics::{TAIL, p_value_of_slow};
use crate::analysis::{jobs, ranges};

/// Slow and fast launches that are assumed before any is seen: one in five is slow, as on a real cluster.
const ASSUMED_LAUNCHES: [f64; 2] = [0.5, 2.0];
/// Where nights have several launches, their levels are already free of most slow ones. The count
/// of slow launches is then only a second guard, and is allowed this many times the p-value.
const COUNT_ALLOWANCE: f64 = 4.0;
/// Measured standard errors that a band's change, or a single size's, seldom comes to.
const UNUSUAL: [f64; 2] = [3.0, 5.0];
/// A change of less than this share of the threshold is of no interest, even if several add up.
const MIN_SHARE: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Nights often differ so.
    Noise,
    Unusual,
    /// It passes the t-test, but a few slow launches in a row could have made it.
    Significant,
    Confirmed,
}

#[derive(Clone, Copy)]
pub struct Shift {
    pub change: f64,
    error: f64,
    measured_error: f64,
    freedom: f64,
}

impl Shift {
    pub fn new(track: &Track, before: Level, after: Level) -> Self {
        let factor = (1.0 / before.count + 1.0 / after.count).sqrt();
        Self {
            change: after.mean - before.mean,
            error: factor * track.noise.spread,
            measured_error: factor * track.noise.measured,
            freedom: track.noise.freedom,
        }
    }

    /// None if either set lacks the track's sizes.
    pub fn between(track: &Track, before: &[usize], after: &[usize]) -> Option<Self> {
        Some(Self::new(track, track.level(before)?, track.level(after)?))
    }

    fn distribution(self) -> StudentsT {
        StudentsT::new(0.0, 1.0, self.freedom).expect("the assumed noise has a degree of freedom")
    }

    /// The change in standard errors, without its sign.
    pub fn strength(self) -> f64 {
        self.change.abs() / self.error
    }

    /// One-sided.
    pub fn p_value(self) -> f64 {
        self.distribution().sf(self.strength())
    }

    /// Half the width of the 95% interval. Until the noise is measured, it is that of two jobs.
    pub fn margin(self) -> f64 {
        match self.measured_error > 0.0 {
            true => self.distribution().inverse_cdf(1.0 - TAIL) * self.error,
            false => jobs::MARGIN * self.error,
        }
    }

    /// The upper end of that interval.
    pub fn high(self) -> f64 {
        self.change + self.margin()
    }

    pub fn exceeds(self, rules: Rules) -> bool {
        rules.change.exceeds(self.change)
    }

    pub fn matters(self, rules: Rules) -> bool {
        let threshold_percent = MIN_SHARE * rules.change.threshold_percent;
        ranges::Rules { threshold_percent, ..rules.change }.exceeds(self.change)
    }

    /// A short history asks for no more than two jobs without one do, unless its nights show the need.
    pub fn is_significant(self, level: f64) -> bool {
        let by_measured = || Normal::standard().sf(self.change.abs() / self.measured_error);
        self.p_value() < level || self.change.abs() > jobs::hurdle() && by_measured() < level
    }

    /// Of the shift between those `sets` of nights. The rules' `false_alarm` is for one band.
    pub fn evidence(
        self,
        nights: &Nights,
        track: &Track,
        sets: [&[usize]; 2],
        rules: Rules,
    ) -> Evidence {
        if !self.matters(rules) {
            return Evidence::Noise;
        }
        let is_unusual =
            self.change.abs() > UNUSUAL[usize::from(track.is_narrow)] * self.measured_error;
        let unconfirmed = if is_unusual { Evidence::Unusual } else { Evidence::Noise };
        let level = level_of(nights, track, rules.false_alarm);
        if !self.is_significant(level) {
            return unconfirmed;
        }
        let [faster, slower] = if self.change > 0.0 { sets } else { [sets[1], sets[0]] };
        let Some(fast) = track.level(faster) else { return unconfirmed };
        let halfway = fast.mean + self.change.abs() / 2.0;
        let has_launches = slower.iter().all(|night| nights.launch_count(*night) >= MIN_LAUNCHES);
        let level = if has_launches { COUNT_ALLOWANCE * level } else { level };
        let of_nights = |set: &[usize]| Tally::of(set.iter().map(|at| track.levels[*at]), halfway);
        let of_launches = |set: &[usize]| {
            Tally::of(set.iter().flat_map(|at| nights.launches(track, *at)), halfway)
        };
        // Where whole nights have been slow before, their launches are no separate pieces of evidence.
        if of_nights(faster).slow > 1 && of_nights(slower).p_value(of_nights(faster)) > level {
            return unconfirmed;
        }
        match of_launches(slower).p_value(of_launches(faster)) > level {
            true => Evidence::Significant,
            false => Evidence::Confirmed,
        }
    }
}

/// A curve's single sizes share what one of its bands is allowed.
pub fn level_of(nights: &Nights, track: &Track, of_band: f64) -> f64 {
    if track.is_narrow { of_band / nights.sizes.len() as f64 } else { of_band }
}

#[derive(Clone, Copy)]
pub struct Tally {
    pub slow: u64,
    pub all: u64,
}

impl Tally {
    fn of(levels: impl Iterator<Item = f64>, limit: f64) -> Self {
        let add = |tally: Self, level: f64| Self {
            slow: tally.slow + u64::from(level > limit),
            all: tally.all + 1,
        };
        levels.filter(|level| !level.is_nan()).fold(Self { slow: 0, all: 0 }, add)
    }

    /// The probability of so many slow ones or more, if they are as common as among the `usual`.
    pub fn p_value(self, usual: Self) -> f64 {
        let slow = usual.slow as f64 + ASSUMED_LAUNCHES[0];
        let fast = (usual.all - usual.slow) as f64 + ASSUMED_LAUNCHES[1];
        p_value_of_slow(self.slow, self.all, [slow, fast])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_launches_in_a_row_are_as_likely_as_the_history_makes_them() {
        let in_a_row = Tally { slow: 2, all: 2 }.p_value(Tally { slow: 0, all: 8 });
        assert!((in_a_row - 0.5 / 10.5 * 1.5 / 11.5).abs() < 1e-9);
        assert!((Tally { slow: 0, all: 9 }.p_value(Tally { slow: 3, all: 8 }) - 1.0).abs() < 1e-9);
    }
}
