//! Two datasets' launches of one curve, reduced to one number a launch for any range of sizes.
//!
//! All numbers are natural logarithms of cost, so that higher is worse and a difference is a ratio.

use std::ops::Range;

use super::curve::Curve;
use super::statistics::{Estimate, extremes, median};
use crate::model::Bytes;

/// Timers tick, so a few launches can agree by luck. The steadiest sizes of real perftests vary by
/// about this much.
pub const MIN_NOISE: f64 = 0.003;

pub struct Launches {
    /// Those that both datasets have.
    pub sizes: Vec<Option<Bytes>>,
    /// For each size, the candidate's median less the baseline's.
    pub changes: Vec<f64>,
    /// For each dataset and launch, its distance from the median of all launches at each size.
    datasets: [Vec<Vec<f64>>; 2],
    /// Places in the two datasets of launches that ran back to back.
    pairs: Vec<(usize, usize)>,
    rounding: Vec<f64>,
}

/// One number for each launch of each dataset.
pub struct Sample {
    datasets: [Vec<f64>; 2],
    rounding: f64,
}

impl Launches {
    pub fn new(baseline: &Curve, candidate: &Curve, is_interleaved: bool) -> Self {
        let sign = if baseline.is_higher_better() == Some(true) { -1.0 } else { 1.0 };
        let shared = baseline.sizes.iter().enumerate();
        let shared: Vec<_> =
            shared.filter_map(|(at, size)| Some([at, candidate.position(*size)?])).collect();
        let mut datasets = [(0, baseline), (1, candidate)].map(|(dataset, curve)| {
            let costs =
                |values: &[f64]| shared.iter().map(|at| sign * values[at[dataset]].ln()).collect();
            curve.launches.iter().map(|launch| costs(&launch.values)).collect::<Vec<Vec<f64>>>()
        });
        let mut changes = Vec::new();
        for at in 0..shared.len() {
            let [baseline, candidate] =
                datasets.each_ref().map(|dataset| median(dataset.iter().map(|row| row[at])));
            changes.push(candidate - baseline);
            let centre = median(datasets.iter().flatten().map(|row| row[at]));
            datasets.iter_mut().flatten().for_each(|row| row[at] -= centre);
        }
        let partner = |(at, repeat): (usize, Option<u32>)| {
            let is_partner = |other: Option<u32>| other.is_some() && other == repeat;
            Some((at, candidate.launches.iter().position(|launch| is_partner(launch.repeat))?))
        };
        let repeats = baseline.launches.iter().map(|launch| launch.repeat).enumerate();
        Self {
            sizes: shared.iter().map(|at| baseline.sizes[at[0]]).collect(),
            changes,
            datasets,
            pairs: repeats.filter(|_| is_interleaved).filter_map(partner).collect(),
            rounding: shared
                .iter()
                .map(|at| baseline.rounding[at[0]].min(candidate.rounding[at[1]]))
                .collect(),
        }
    }

    pub fn has_pairs(&self) -> bool {
        self.pairs.len() > 1
    }

    /// Each launch's median over the sizes, which a spike at one of them doesn't move.
    pub fn over(&self, sizes: Range<usize>) -> Sample {
        self.reduce(sizes.clone(), |row| median(row[sizes.clone()].iter().copied()))
    }

    /// The same, less the launch's median over all other sizes, which cancels whatever shifted
    /// that launch as a whole.
    pub fn against_the_rest(&self, sizes: Range<usize>, window: &Sample) -> Sample {
        let mut sample = self.reduce(sizes.clone(), |row| {
            median(row[..sizes.start].iter().chain(&row[sizes.end..]).copied())
        });
        for (rest, window) in
            sample.datasets.iter_mut().flatten().zip(window.datasets.iter().flatten())
        {
            *rest = window - *rest;
        }
        sample
    }

    fn reduce(&self, sizes: Range<usize>, summary: impl Fn(&[f64]) -> f64) -> Sample {
        Sample {
            datasets: self
                .datasets
                .each_ref()
                .map(|dataset| dataset.iter().map(|row| summary(row)).collect()),
            rounding: median(self.rounding[sizes].iter().copied()),
        }
    }

    /// Both the paired and the unpaired estimate, where there are pairs. Pairing cancels drift, but
    /// halves the degrees of freedom, so either can be the sharper.
    pub fn estimates(&self, sample: &Sample) -> impl Iterator<Item = Estimate> + use<> {
        let ([baseline, candidate], noise) =
            (&sample.datasets, MIN_NOISE.max(sample.rounding / 2.0));
        let differences = self.pairs.iter().map(|pair| candidate[pair.1] - baseline[pair.0]);
        [Estimate::unpaired(baseline, candidate, noise), Estimate::paired(differences, noise)]
            .into_iter()
            .flatten()
    }

    /// The estimate with the narrowest interval, and that interval's margin.
    pub fn sharpest(&self, sample: &Sample) -> Option<(Estimate, f64)> {
        let estimates = self.estimates(sample).map(|estimate| (estimate, estimate.margin()));
        estimates.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Sample {
    pub fn change(&self) -> f64 {
        let [baseline, candidate] =
            self.datasets.each_ref().map(|dataset| median(dataset.iter().copied()));
        candidate - baseline
    }

    /// The least and the greatest change between any base launch and any new one.
    pub fn bounds(&self) -> (f64, f64) {
        let [baseline, candidate] =
            self.datasets.each_ref().map(|dataset| extremes(dataset.iter().copied()));
        (candidate.0 - baseline.1 - self.rounding, candidate.1 - baseline.0 + self.rounding)
    }

    pub fn counts(&self) -> [usize; 2] {
        self.datasets
            .each_ref()
            .map(|dataset| dataset.iter().filter(|number| !number.is_nan()).count())
    }
}
