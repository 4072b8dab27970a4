//! Two datasets' launches of one curve, reduced to one number a launch for any window of sizes.

use statrs::function::erf::erf_inv;

use super::estimate::{Estimate, Noise, have_drifted};
use super::sample::{Sample, Seed};
use super::windows::{self, Window};
use crate::analysis::curve::Curve;
use crate::analysis::ranges::{Point, Rules};
use crate::analysis::statistics::{MIN_NOISE, median};
use crate::model::Bytes;

/// A launch is slow if it is this many standard deviations behind the fast ones.
const DEVIATIONS: f64 = 2.2;
/// So many are added, divided by the pairs of launches, since a few pairs can be close by luck.
const DOUBT_OF_ONE_PAIR: f64 = 8.0;
/// Of this many pairs of launches, the closest is taken to be two fast ones. That holds even if over half are slow.
const PAIRS_PER_FAST_PAIR: usize = 6;
/// Each launch is paired with so many others at most, which keeps the work linear.
const PARTNERS: usize = 8;
/// The sizes on either side of a window that help to tell its fast launches' spread.
const REACH: usize = 2;

pub struct Launches {
    /// Those that both datasets have.
    pub sizes: Vec<Option<Bytes>>,
    pub rules: Rules,
    /// For each dataset and launch, its distance from the typical curve at each size.
    costs: [Vec<Vec<f64>>; 2],
    /// The typical curve, which has been taken out of the costs.
    typical: Vec<f64>,
    /// By which the logarithm of a value is multiplied to give a cost.
    sign: f64,
    /// Places in the two datasets of launches that ran back to back.
    pairs: Vec<(usize, usize)>,
    rounding: Vec<f64>,
    /// For each size, the most by which a fast launch is behind the other fast ones.
    tolerances: Vec<f64>,
}

impl Launches {
    pub fn new(baseline: &Curve, candidate: &Curve, is_interleaved: bool, rules: Rules) -> Self {
        let sign = if baseline.is_higher_better() == Some(true) { -1.0 } else { 1.0 };
        let shared = baseline.sizes.iter().enumerate();
        let shared: Vec<_> =
            shared.filter_map(|(at, size)| Some([at, candidate.position(*size)?])).collect();
        let costs = [(0, baseline), (1, candidate)].map(|(side, curve)| {
            let costs = |values: &[f64]| {
                Vec::from_iter(shared.iter().map(|at| sign * values[at[side]].ln()))
            };
            Vec::from_iter(curve.launches.iter().map(|launch| costs(&launch.values)))
        });
        let rounding = |at: &[usize; 2]| baseline.rounding[at[0]].min(candidate.rounding[at[1]]);
        let columns = |at: usize| {
            costs.each_ref().map(|side| {
                Vec::from_iter(side.iter().map(|row| row[at]).filter(|cost| !cost.is_nan()))
            })
        };
        let mut launches = Self {
            sizes: shared.iter().map(|at| baseline.sizes[at[0]]).collect(),
            rules,
            pairs: if is_interleaved { pairs(baseline, candidate) } else { Vec::new() },
            rounding: shared.iter().map(rounding).collect(),
            tolerances: (0..shared.len()).map(|at| tolerance(&columns(at))).collect(),
            costs,
            typical: Vec::new(),
            sign,
        };
        launches.refine_tolerances();
        launches.subtract_typical_curve();
        launches
    }

    /// Slow launches make close pairs rare, and so the first tolerances too wide.
    fn refine_tolerances(&mut self) {
        let refined = |at: usize| {
            let single = self.over(&(at..at + 1));
            let fast = |side: usize| {
                Vec::from_iter(
                    single.launches[side]
                        .iter()
                        .copied()
                        .filter(|cost| *cost <= single.fast[side].max),
                )
            };
            tolerance(&[fast(0), fast(1)]).min(self.tolerances[at])
        };
        self.tolerances = (0..self.sizes.len()).map(refined).collect();
    }

    fn subtract_typical_curve(&mut self) {
        for at in 0..self.sizes.len() {
            let [baseline, candidate] = self.over(&(at..at + 1)).fast;
            let typical = (baseline.mean + candidate.mean) / 2.0;
            self.costs.iter_mut().flatten().for_each(|row| row[at] -= typical);
            self.typical.push(typical);
        }
    }

    pub fn points(&self) -> Vec<Point> {
        let point = |(at, size): (usize, &Option<Bytes>)| {
            let single = self.over(&(at..at + 1));
            let [change, median_change] =
                [single.change(), single.median_change()].map(|change| self.rules.percent(change));
            let levels = single.fast.map(|fast| (self.sign * (fast.mean + self.typical[at])).exp());
            Point { size: *size, change, median_change, levels }
        };
        self.sizes.iter().enumerate().map(point).collect()
    }

    pub fn has_pairs(&self) -> bool {
        self.pairs.len() > 1
    }

    /// Each launch's median over the window, which a spike at one size doesn't move.
    pub fn over(&self, window: &Window) -> Sample {
        self.sample(window, |row| match &row[window.clone()] {
            [only] => *only,
            costs => median(costs.iter().copied()),
        })
    }

    /// The mean of that over bands that follow each other, so that each band has its say.
    pub fn over_bands(&self, bands: &[Window]) -> Sample {
        self.sample(&windows::span(bands), |row| {
            let medians = bands.iter().map(|band| median(row[band.clone()].iter().copied()));
            medians.sum::<f64>() / bands.len() as f64
        })
    }

    /// Each launch's median over the window less that over its neighbours, which cancels whatever shifted the
    /// launch as a whole.
    /// `own` is the sample over the window.
    pub fn against_neighbours(&self, window: &Window, own: &Sample) -> Option<Sample> {
        let [before, after] = windows::neighbours(window, self.sizes.len())?;
        let mut contrasts = self.summaries(|row| {
            median(row[before.clone()].iter().chain(&row[after.clone()]).copied())
        });
        for (neighbours, own) in contrasts.iter_mut().flatten().zip(own.launches.iter().flatten()) {
            *neighbours = own - *neighbours;
        }
        Some(Sample::new(contrasts, Seed::Median, own.tolerance, own.rounding))
    }

    fn summaries(&self, summary: impl Fn(&[f64]) -> f64) -> [Vec<f64>; 2] {
        self.costs.each_ref().map(|side| side.iter().map(|row| summary(row)).collect())
    }

    fn sample(&self, window: &Window, summary: impl Fn(&[f64]) -> f64) -> Sample {
        let near = window.start.saturating_sub(REACH)..(window.end + REACH).min(self.sizes.len());
        let rounding = median(self.rounding[window.clone()].iter().copied());
        // A launch that is off by a digit, or by much less than the threshold, does no harm among the fast ones.
        let min = (DEVIATIONS * MIN_NOISE.max(rounding)).max(self.rules.limit(1.0) / 2.0);
        let of_sizes =
            [window.clone(), near].map(|sizes| median(self.tolerances[sizes].iter().copied()));
        let tolerance = of_sizes.into_iter().fold(min, f64::max);
        Sample::new(self.summaries(summary), Seed::Fastest, tolerance, rounding)
    }

    /// Pairing cancels drift, but keeps the slow launches and borrows no noise. So it is used only where
    /// the pairs have drifted, and it is the sharper.
    pub fn estimate(&self, sample: &Sample, borrowed: Noise) -> Option<Estimate> {
        let [baseline, candidate] = &sample.launches;
        let pairs = self.pairs.iter().map(|pair| [baseline[pair.0], candidate[pair.1]]);
        let unpaired = Estimate::unpaired(sample, borrowed)?;
        let paired = Estimate::paired(pairs.clone(), sample.rounding);
        Some(
            paired
                .filter(|paired| paired.error < unpaired.error && have_drifted(pairs))
                .unwrap_or(unpaired),
        )
    }
}

/// The places of launches that are of the same repeat.
fn pairs(baseline: &Curve, candidate: &Curve) -> Vec<(usize, usize)> {
    let partner =
        |repeat: u32| candidate.launches.iter().position(|launch| launch.repeat == Some(repeat));
    baseline
        .launches
        .iter()
        .enumerate()
        .filter_map(|(at, launch)| Some((at, partner(launch.repeat?)?)))
        .collect()
}

/// From the closest pairs of launches within each dataset. NaN if neither has two launches.
fn tolerance(columns: &[Vec<f64>; 2]) -> f64 {
    let mut distances = Vec::new();
    for column in columns {
        for (at, cost) in column.iter().enumerate() {
            distances
                .extend(column[at + 1..].iter().take(PARTNERS).map(|other| (cost - other).abs()));
        }
    }
    let Some(rank) = distances.len().div_ceil(PAIRS_PER_FAST_PAIR).checked_sub(1) else {
        return f64::NAN;
    };
    let quantile = (rank + 1) as f64 / (distances.len() + 1) as f64;
    // That quantile of the distance between two normal values, in standard deviations.
    let usual = 2.0 * erf_inv(quantile);
    let deviations = DEVIATIONS + DOUBT_OF_ONE_PAIR / distances.len() as f64;
    deviations * *distances.select_nth_unstable_by(rank, f64::total_cmp).1 / usual
}
