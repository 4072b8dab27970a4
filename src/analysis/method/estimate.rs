//! The difference between two small samples, by Student's t.

use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor, StudentsT};

use super::sample::Sample;
use crate::analysis::statistics::{MIN_NOISE, TAIL, moments};

/// Standard errors to spare in a planned experiment. It must resolve several ranges at once, and its
/// noise is known only roughly.
const SPARE: f64 = 2.0;
/// Borrowing takes a variance no lower than its own launches allow at this level, as a test may be
/// far noisier than its peers.
const OWN_NOISE_LEVEL: f64 = 0.01;
const DRIFT_LEVEL: f64 = 0.02;

/// The variance of one launch, and the degrees of freedom with which it is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Noise {
    pub variance: f64,
    pub freedom: f64,
}

impl Noise {
    /// Of the fast launches. None if neither dataset has two.
    ///
    /// The variance is pooled: where nothing has changed, both datasets have the same. But a few noisy
    /// launches would hide behind the other dataset's many, so the smaller dataset limits the degrees of
    /// freedom, and each one's own variance is used where that gives the larger error.
    pub fn of(sample: &Sample) -> Option<Self> {
        let [a, b] = sample.fast.map(|group| (group.count as f64, group.squares));
        let freedom = a.0 + b.0 - 2.0;
        let [of_a, of_b] = [a, b].map(|(count, squares)| squares / (count - 1.0) / count);
        let apart = (of_a + of_b) / (1.0 / a.0 + 1.0 / b.0);
        let variance = ((a.1 + b.1) / freedom).max(apart).max(min_variance(sample.rounding));
        let fewer = sample.counts()[0].min(sample.counts()[1]) as f64;
        let known = if fewer > 1.0 { freedom.min(2.0 * (fewer - 1.0)) } else { freedom };
        (freedom >= 1.0 && fewer >= 1.0).then_some(Self { variance, freedom: known })
    }

    fn with(self, borrowed: Self) -> Self {
        let freedom = self.freedom + borrowed.freedom;
        let variance =
            (self.variance * self.freedom + borrowed.variance * borrowed.freedom) / freedom;
        // Finding the quantile is slow, and it is never above this.
        if variance >= self.variance / 2.0 {
            return Self { variance, freedom };
        }
        let chi = ChiSquared::new(self.freedom).expect("noise has a degree of freedom");
        let lowest = self.variance * self.freedom / chi.inverse_cdf(1.0 - OWN_NOISE_LEVEL);
        if variance < lowest { self } else { Self { variance, freedom } }
    }
}

fn min_variance(rounding: f64) -> f64 {
    MIN_NOISE.max(rounding / 2.0).powi(2)
}

/// How much higher the candidate's level is than the baseline's.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub change: f64,
    pub is_paired: bool,
    pub error: f64,
    freedom: f64,
    /// The repeats to which `error` corresponds.
    repeats: f64,
}

impl Estimate {
    /// Between the fast launches.
    pub fn unpaired(sample: &Sample, borrowed: Noise) -> Option<Self> {
        let Noise { variance, freedom } = Noise::of(sample)?.with(borrowed);
        let inverses =
            |counts: [usize; 2]| counts.iter().map(|count| 1.0 / *count as f64).sum::<f64>();
        Some(Self {
            change: sample.change(),
            is_paired: false,
            error: (variance * inverses(sample.fast.map(|group| group.count))).sqrt(),
            freedom,
            repeats: 2.0 / inverses(sample.counts()),
        })
    }

    pub fn paired(pairs: impl Iterator<Item = [f64; 2]> + Clone, rounding: f64) -> Option<Self> {
        let (count, change, squares) = moments(pairs.map(|[before, now]| now - before));
        (count >= 2.0).then(|| Self {
            change,
            is_paired: true,
            error: ((squares / (count - 1.0)).max(2.0 * min_variance(rounding)) / count).sqrt(),
            freedom: count - 1.0,
            repeats: count,
        })
    }

    fn distribution(&self) -> StudentsT {
        StudentsT::new(0.0, 1.0, self.freedom).expect("an estimate has a degree of freedom")
    }

    /// The one-sided p-value of the change.
    pub fn p_value(&self) -> f64 {
        self.distribution().sf(self.change.abs() / self.error)
    }

    /// Half the width of the 95% interval.
    pub fn margin(&self) -> f64 {
        self.distribution().inverse_cdf(1.0 - TAIL) * self.error
    }

    /// Whether so many repeats would probably show a true difference of `distance` at the one-sided `level`.
    pub fn would_show(&self, distance: f64, level: f64, repeats: u32) -> bool {
        let repeats = f64::from(repeats);
        let error = self.error * (self.repeats / repeats).sqrt();
        let freedom =
            self.freedom + (repeats - self.repeats) * if self.is_paired { 1.0 } else { 2.0 };
        Self { freedom, ..*self }.distribution().sf(distance / error - SPARE) <= level
    }
}

/// Whether two pairs or more differ from each other by more than their own two launches explain.
pub fn have_drifted(pairs: impl Iterator<Item = [f64; 2]> + Clone) -> bool {
    let (count, _, of_sums) = moments(pairs.clone().map(|[before, now]| now + before));
    let (.., of_differences) = moments(pairs.map(|[before, now]| now - before));
    let ratio = FisherSnedecor::new(count - 1.0, count - 1.0).expect("there are two pairs");
    of_sums > 0.0 && ratio.cdf(of_differences / of_sums) < DRIFT_LEVEL
}

#[cfg(test)]
mod tests {
    use super::super::sample::Seed;
    use super::*;

    fn sample(baseline: &[f64], candidate: &[f64]) -> Sample {
        Sample::new([baseline.to_vec(), candidate.to_vec()], Seed::Fastest, f64::INFINITY, 0.0)
    }

    /// Student's own sleep data, with the figures that R's `t.test` gives for it.
    #[test]
    fn estimates_match_the_textbook() {
        let baseline = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
        let candidate = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];
        let figures = |estimate: Option<Estimate>| {
            let estimate = estimate.unwrap();
            let (margin, p_value) = (estimate.margin(), 2.0 * estimate.p_value());
            format!("{:.2} {margin:.4} {p_value:.5}", estimate.change)
        };
        let unpaired = Estimate::unpaired(&sample(&baseline, &candidate), Noise::default());
        assert_eq!(figures(unpaired), "1.58 1.7839 0.07919");
        let pairs = baseline.into_iter().zip(candidate).map(<[f64; 2]>::from);
        assert_eq!(figures(Estimate::paired(pairs, 0.0)), "1.58 0.8799 0.00283");
    }

    #[test]
    fn missing_values_are_left_out() {
        assert!(Noise::of(&sample(&[1.0, f64::NAN], &[2.0])).is_none());
        assert!(Noise::of(&sample(&[f64::NAN], &[1.0, 2.0, 3.0])).is_none());
    }

    #[test]
    fn a_noisy_test_borrows_nothing_from_quiet_ones() {
        let (own, peers) =
            (Noise { variance: 25.0, freedom: 8.0 }, Noise { variance: 1.0, freedom: 40.0 });
        assert_eq!(own.with(peers).variance, 25.0);
        assert_eq!(
            Noise { variance: 4.0, ..own }.with(Noise { variance: 2.0, ..own }).variance,
            3.0
        );
    }
}
