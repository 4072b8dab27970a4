//! Summaries of small samples.

use std::cmp::Ordering;

use statrs::distribution::{DiscreteCDF, Hypergeometric};
use statrs::function::beta::ln_beta;
use statrs::function::factorial::ln_binomial;

/// One tail of a 95% interval.
pub const TAIL: f64 = 0.025;
/// Timers tick, so a few launches can agree by luck. The steadiest sizes of real perftests vary by
/// about this much.
pub const MIN_NOISE: f64 = 0.003;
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
    // Without NaN this is a total order, and takes fewer steps than `total_cmp`.
    let by_value = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(Ordering::Equal);
    let (below, upper, _) = numbers.select_nth_unstable_by(count / 2, by_value);
    if count % 2 == 1 { *upper } else { (extremes(below.iter().copied()).1 + *upper) / 2.0 }
}

/// The lower of the two in the middle. NaN if there are no numbers.
pub fn lower_median(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let mut numbers = Vec::from_iter(numbers);
    numbers.retain(|number| !number.is_nan());
    match numbers.len() {
        0 => f64::NAN,
        count => *numbers.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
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

/// Fisher's exact test: the probability that, if failures fell on any launch alike, the candidate would
/// get this many or more. Each argument is its failures and its launches.
pub fn p_value_of_failures(baseline: (usize, usize), candidate: (usize, usize)) -> f64 {
    let [all, failed, drawn] =
        [baseline.1 + candidate.1, baseline.0 + candidate.0, candidate.1].map(|count| count as u64);
    let draws = Hypergeometric::new(all, failed, drawn).expect("failures are among the launches");
    (candidate.0 as u64).checked_sub(1).map_or(1.0, |fewer| draws.sf(fewer))
}

/// The beta-binomial tail: the probability that `slow` or more of `count` launches are slow, where
/// all that is known of their share is so many slow and fast ones `seen` before.
pub fn p_value_of_slow(slow: u64, count: u64, seen: [f64; 2]) -> f64 {
    let exactly = |slow: u64| {
        let after = ln_beta(seen[0] + slow as f64, seen[1] + (count - slow) as f64);
        (ln_binomial(count, slow) + after - ln_beta(seen[0], seen[1])).exp()
    };
    (slow..=count).map(exactly).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_values_are_left_out() {
        assert_eq!(median([4.0, f64::NAN, 1.0, 2.0, 9.0]), 3.0);
    }

    #[test]
    fn four_failures_of_five_are_rarely_chance() {
        assert!((p_value_of_failures((0, 5), (4, 5)) - 5.0 / 210.0).abs() < 1e-9);
        assert_eq!(p_value_of_failures((2, 5), (0, 5)), 1.0);
    }
}
