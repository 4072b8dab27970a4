//! One number for each launch, and which of the launches are the fast ones.

use crate::analysis::ranges::Rules;
use crate::analysis::statistics::{extremes, median};

/// One launch in this many may be faster than the fast ones, by luck.
const LUCKY: usize = 6;
/// A launch counts as slow if it is this many times as far behind as a fast one can be.
const CLEARLY_SLOW: f64 = 2.0;

/// The first of each pair is the baseline's. A launch that lacks the sizes has NaN.
pub struct Sample {
    pub launches: [Vec<f64>; 2],
    pub fast: [Group; 2],
    /// The most by which a launch can differ from the fast ones and still be one of them.
    pub tolerance: f64,
    /// The last printed digit, as a share of the value.
    pub rounding: f64,
}

/// Launches that agree with each other.
#[derive(Clone, Copy)]
pub struct Group {
    pub count: usize,
    pub mean: f64,
    /// The sum of squared deviations.
    pub squares: f64,
    pub max: f64,
}

/// The launch from which a group grows.
#[derive(Clone, Copy)]
pub enum Seed {
    /// Noise makes a launch slow, and seldom fast.
    Fastest,
    /// For numbers that noise can move either way.
    Median,
}

impl Group {
    /// It takes in the next launch for as long as that is within `tolerance` of its mean.
    fn of(launches: &[f64], seed: Seed, tolerance: f64) -> Self {
        let mut sorted = Vec::from_iter(launches.iter().copied().filter(|cost| !cost.is_nan()));
        sorted.sort_by(f64::total_cmp);
        let start = match seed {
            Seed::Fastest => sorted.len().saturating_sub(1) / LUCKY,
            Seed::Median => sorted.len() / 2,
        };
        let Some(mut sum) = sorted.get(start).copied() else {
            return Self { count: 0, mean: f64::NAN, squares: 0.0, max: f64::NAN };
        };
        let mut group = start..start + 1;
        loop {
            let mean = sum / group.len() as f64;
            let distance = |at: &usize| (sorted[*at] - mean).abs();
            let next = group.start.checked_sub(1).into_iter().chain(group.end..sorted.len());
            let nearest = next.take(2).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            // The mean of a few launches has its own error.
            let reach = tolerance * (1.0 + 1.0 / group.len() as f64).sqrt();
            let Some(at) = nearest.filter(|at| distance(at) <= reach) else {
                let squares = sorted[group.clone()].iter().map(|cost| (cost - mean).powi(2)).sum();
                return Self { count: group.len(), mean, squares, max: sorted[group.end - 1] };
            };
            sum += sorted[at];
            group = group.start.min(at)..group.end.max(at + 1);
        }
    }
}

impl Sample {
    pub fn new(launches: [Vec<f64>; 2], seed: Seed, tolerance: f64, rounding: f64) -> Self {
        let groups = |tolerance| launches.each_ref().map(|side| Group::of(side, seed, tolerance));
        let fast = match groups(tolerance) {
            // Where no two launches agree, none is known to be a slow one.
            [Group { count: 1, .. }, Group { count: 1, .. }] => groups(f64::INFINITY),
            fast => fast,
        };
        Self { launches, fast, tolerance, rounding }
    }

    /// Of the fast launches' level.
    pub fn change(&self) -> f64 {
        self.fast[1].mean - self.fast[0].mean
    }

    pub fn median_change(&self) -> f64 {
        let [baseline, candidate] =
            self.launches.each_ref().map(|side| median(side.iter().copied()));
        candidate - baseline
    }

    /// The least and the greatest change between any launch of the baseline and any of the candidate.
    pub fn bounds(&self) -> (f64, f64) {
        let [baseline, candidate] =
            self.launches.each_ref().map(|side| extremes(side.iter().copied()));
        (candidate.0 - baseline.1 - self.rounding, candidate.1 - baseline.0 + self.rounding)
    }

    /// A launch that is further behind than this is clearly a slow one, and by more than the threshold.
    pub fn min_clear_delay(&self, rules: Rules) -> f64 {
        (CLEARLY_SLOW * self.tolerance).max(rules.limit(1.0))
    }

    pub fn counts(&self) -> [usize; 2] {
        self.launches.each_ref().map(|side| side.iter().filter(|cost| !cost.is_nan()).count())
    }

    /// By how much each slow launch of the baseline (0) or the candidate (1) is behind its fast ones.
    pub fn delays(&self, side: usize) -> impl Iterator<Item = f64> + Clone {
        let Group { mean, max, .. } = self.fast[side];
        self.launches[side].iter().filter(move |cost| **cost > max).map(move |cost| cost - mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fast(launches: &[f64]) -> (usize, f64) {
        let group = Group::of(launches, Seed::Fastest, 3.0);
        (group.count, group.mean)
    }

    #[test]
    fn the_fast_launches_may_be_the_fewer() {
        assert_eq!(fast(&[80.0, 2.0, f64::NAN, 0.0, 81.0, 500.0]), (2, 1.0));
    }

    #[test]
    fn one_lucky_launch_of_many_makes_no_other_slow() {
        assert_eq!(fast(&[-50.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0]), (6, 2.0));
    }
}
