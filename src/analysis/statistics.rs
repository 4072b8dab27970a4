//! The difference between two small samples, by Student's t.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// One tail of a 95% interval.
pub const TAIL: f64 = 0.025;
/// Standard errors to spare, for an 80% chance that a planned experiment resolves its question.
const SPARE: f64 = 0.84;
/// Turns a median absolute deviation into a standard one.
pub const MAD_TO_DEVIATION: f64 = 1.4826;

/// Of one cost or more. One real launch in five can be as slow as a bad node, but few are too fast.
pub fn lower_quartile(costs: &[f64]) -> f64 {
    *costs.to_vec().select_nth_unstable_by(costs.len() / 4, f64::total_cmp).1
}

/// The median of the numbers that are not NaN, or NaN if there are none.
pub fn median(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let mut numbers = Vec::from_iter(numbers);
    numbers.retain(|number| !number.is_nan());
    let count = numbers.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, upper, _) = numbers.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { *upper } else { (extremes(below.iter().copied()).1 + *upper) / 2.0 }
}

/// The least and the greatest of the numbers that are not NaN, or NaN if there are none.
pub fn extremes(numbers: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(min, max): (f64, f64), number| (min.min(number), max.max(number));
    numbers.into_iter().fold((f64::NAN, f64::NAN), widen)
}

/// Count, mean and sum of squared deviations of the numbers that are not NaN.
pub fn moments(numbers: impl Iterator<Item = f64> + Clone) -> (f64, f64, f64) {
    let numbers = numbers.filter(|number| !number.is_nan());
    let count = numbers.clone().count() as f64;
    let mean = numbers.clone().sum::<f64>() / count;
    (count, mean, numbers.map(|number| (number - mean).powi(2)).sum())
}

/// How much higher the candidate's mean is than the baseline's.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub change: f64,
    pub is_paired: bool,
    error: f64,
    freedom: f64,
    /// The repeats to which `error` corresponds.
    repeats: f64,
}

impl Estimate {
    /// No launch is taken to be more exact than `min_noise`. None if neither dataset has two launches.
    ///
    /// The variance is pooled: where nothing has changed, both datasets have the same. But a few launches
    /// can all be odd ones, and would hide behind the other dataset's many. So the smaller dataset sets the
    /// degrees of freedom, and each dataset's own variance is used where that gives the larger error.
    pub fn unpaired(baseline: &[f64], candidate: &[f64], min_noise: f64) -> Option<Self> {
        let [baseline, candidate] =
            [baseline, candidate].map(|dataset| moments(dataset.iter().copied()));
        let (freedom, inverse) =
            (baseline.0 + candidate.0 - 2.0, 1.0 / baseline.0 + 1.0 / candidate.0);
        let pooled = ((baseline.2 + candidate.2) / freedom).sqrt().max(min_noise) * inverse.sqrt();
        let [a, b] =
            [baseline, candidate].map(|(count, _, squares)| squares / (count - 1.0) / count);
        let fewer = baseline.0.min(candidate.0);
        (freedom >= 1.0 && fewer >= 1.0).then(|| Self {
            change: candidate.1 - baseline.1,
            is_paired: false,
            error: pooled.max((a + b).sqrt()),
            freedom: if fewer > 1.0 { 2.0 * (fewer - 1.0) } else { freedom },
            repeats: 2.0 / inverse,
        })
    }

    pub fn paired(differences: impl Iterator<Item = f64> + Clone, min_noise: f64) -> Option<Self> {
        let (count, change, squares) = moments(differences);
        (count >= 2.0).then(|| Self {
            change,
            is_paired: true,
            error: ((squares / (count - 1.0)).max(2.0 * min_noise.powi(2)) / count).sqrt(),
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

    /// The fewest repeats, up to `max`, that would probably show a true difference of
    /// `distance` at the one-sided level `p_value`.
    pub fn repeats_to_show(&self, distance: f64, p_value: f64, max: u32) -> Option<u32> {
        let is_too_few = |repeats: &u32| {
            let repeats = f64::from(*repeats);
            let error = self.error * (self.repeats / repeats).sqrt();
            let freedom = (repeats - 1.0) * if self.is_paired { 1.0 } else { 2.0 };
            Self { freedom, ..*self }.distribution().sf(distance / error - SPARE) > p_value
        };
        let choices = Vec::from_iter((self.repeats.round() as u32 + 1).max(2)..=max);
        choices.get(choices.partition_point(is_too_few)).copied()
    }
}

/// Fisher's exact test: the probability that, if failures fell on any launch alike, the candidate would
/// get this many or more. Each argument is its failures and its launches.
pub fn p_value_of_failures(baseline: (usize, usize), candidate: (usize, usize)) -> f64 {
    use statrs::distribution::{DiscreteCDF, Hypergeometric};
    let [all, failed, drawn] =
        [baseline.1 + candidate.1, baseline.0 + candidate.0, candidate.1].map(|count| count as u64);
    let draws = Hypergeometric::new(all, failed, drawn).expect("failures are among the launches");
    (candidate.0 as u64).checked_sub(1).map_or(1.0, |fewer| draws.sf(fewer))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's own sleep data, with the figures that R's `t.test` gives for it.
    #[test]
    fn estimates_match_the_textbook() {
        let baseline = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0];
        let candidate = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4];
        let figures = |estimate: Option<Estimate>| {
            let estimate = estimate.unwrap();
            format!(
                "{:.2} {:.4} {:.5}",
                estimate.change,
                estimate.margin(),
                estimate.p_value() * 2.
            )
        };
        assert_eq!(figures(Estimate::unpaired(&baseline, &candidate, 0.0)), "1.58 1.7839 0.07919");
        let differences =
            candidate.iter().zip(&baseline).map(|(candidate, baseline)| candidate - baseline);
        assert_eq!(figures(Estimate::paired(differences, 0.0)), "1.58 0.8799 0.00283");
    }

    #[test]
    fn missing_values_are_left_out() {
        assert_eq!(median([4.0, f64::NAN, 1.0, 2.0, 9.0]), 3.0);
        assert!(Estimate::unpaired(&[1.0, f64::NAN], &[2.0], 0.0).is_none());
        assert!(Estimate::unpaired(&[f64::NAN], &[1.0, 2.0, 3.0], 0.0).is_none());
    }

    #[test]
    fn four_failures_of_five_are_rarely_chance() {
        assert!((p_value_of_failures((0, 5), (4, 5)) - 5.0 / 210.0).abs() < 1e-9);
        assert_eq!(p_value_of_failures((2, 5), (0, 5)), 1.0);
    }
}
