//! Slow spells within a log that loops over its sizes, which the median of its cycles would hide.

use super::ranges::{IN_A_ROW, LARGE_PERCENT};
use super::statistics::{lower_median, lower_quartile};

/// A spell takes up one cycle in this many, or else one in `UNBROKEN` without a break.
const SCATTERED: usize = 10;
const UNBROKEN: usize = 100;
/// The fewest cycles of either kind. One slow cycle is a spike, or the warm-up.
const MIN_SCATTERED: usize = 2;
const MIN_UNBROKEN: usize = 3;
/// Spikes at a single size seldom take up one cycle in this many.
const BEYOND_SPIKES: usize = 4;
/// A slow cycle is behind the median by this much in the logarithm of its cost.
const MIN_DELAY: f64 = 0.05;
/// It is also behind by this many times the median's distance from the lower quartile: four
/// standard deviations of normal noise.
const QUARTILES: f64 = 6.0;

/// At one size of one launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spell {
    /// Among the curve's sizes.
    pub place: usize,
    /// The value at the mean time of its slow cycles, and how much longer those take than the others, as a share.
    pub value: f64,
    pub delay: f64,
    pub slow_cycles: usize,
    pub cycles: usize,
}

impl Spell {
    /// `values` are of one size, in order of time.
    pub(super) fn find(place: usize, values: &[f64], is_higher_better: bool) -> Option<Self> {
        let sign = if is_higher_better { -1.0 } else { 1.0 };
        let costs = Vec::from_iter(values.iter().map(|value| sign * value.ln()));
        // The lower of two middle cycles, which is a fast one even if half are slow.
        let usual = lower_median(costs.iter().copied());
        let max = usual + MIN_DELAY.max(QUARTILES * (usual - lower_quartile(&costs)));
        let runs = costs.split(|cost| *cost <= max).map(<[f64]>::len);
        let (slow_cycles, cycles) = (runs.clone().sum(), costs.len());
        let is_spell = slow_cycles >= MIN_SCATTERED.max(cycles.div_ceil(SCATTERED))
            || runs.max() >= Some(MIN_UNBROKEN.max(cycles.div_ceil(UNBROKEN)));
        is_spell.then(|| {
            let times = costs.iter().filter(|cost| **cost > max).map(|cost| cost.exp());
            let slow = (times.sum::<f64>() / slow_cycles as f64).ln();
            Self {
                place,
                value: (sign * slow).exp(),
                delay: (slow - usual).exp_m1(),
                slow_cycles,
                cycles,
            }
        })
    }

    pub(super) fn is_large(self) -> bool {
        100.0 * self.delay > LARGE_PERCENT
    }

    /// How much longer its launch takes for it, as a share.
    pub(super) fn lost_time(self) -> f64 {
        self.delay * self.slow_cycles as f64 / self.cycles as f64
    }
}

/// Leaves out those of a launch's spells that are spikes at a size or two of its `count`.
pub(super) fn without_spikes(spells: &[Spell], count: usize) -> Vec<Spell> {
    let in_a_row = spells.chunk_by(|a, b| a.place + 1 == b.place);
    let is_beyond_spikes = |spell: &Spell| {
        spell.is_large()
            && spell.slow_cycles >= MIN_UNBROKEN.max(spell.cycles.div_ceil(BEYOND_SPIKES))
    };
    let stands =
        |row: &&[Spell]| row.len() >= IN_A_ROW.min(count) || row.iter().any(is_beyond_spikes);
    in_a_row.filter(stands).flatten().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The slow cycles of a bandwidth that is halved where `is_slow`.
    fn found(cycles: usize, is_slow: impl Fn(usize) -> bool) -> Option<usize> {
        let value = |at: usize| (400.0 + (at * 7 % 5) as f64) / if is_slow(at) { 2.0 } else { 1.0 };
        Some(Spell::find(0, &Vec::from_iter((0..cycles).map(value)), true)?.slow_cycles)
    }

    #[test]
    fn a_spell_is_a_tenth_of_the_cycles_or_a_hundredth_without_a_break() {
        assert_eq!(found(100, |at| at % 5 < 2), Some(40));
        assert_eq!(found(100, |at| at % 10 == 0), Some(10));
        assert_eq!(found(1000, |at| (500..510).contains(&at)), Some(10));
        assert_eq!(found(4, |at| at > 2), None);
        assert_eq!(found(100, |at| at % 20 == 0), None);
        assert_eq!(found(1000, |at| (500..509).contains(&at)), None);
    }

    #[test]
    fn mildly_slow_cycles_hide_no_severe_ones() {
        let times = [[100.0; 55].as_slice(), &[106.0; 25], &[1000.0; 20]].concat();
        assert_eq!(Spell::find(0, &times, false).unwrap().value.round(), 503.0);
    }

    #[test]
    fn a_spell_of_half_the_cycles_is_found_too() {
        assert_eq!(found(100, |at| at >= 50), Some(50));
    }
}
