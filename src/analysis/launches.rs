//! Two sides' launches of one curve, reduced to one number a launch for any range of sizes.
//!
//! All numbers are natural logarithms of cost, so that higher is worse and a difference is a ratio.

use std::ops::Range;

use super::curve::Curve;
use super::statistics::{Estimate, extremes, median};
use crate::model::Bytes;

/// Timers tick, so a few launches can agree by luck. The steadiest sizes of real perftests vary by
/// about this much.
pub const LEAST_NOISE: f64 = 0.003;

pub struct Launches {
    /// Those that both sides have.
    pub sizes: Vec<Option<Bytes>>,
    /// For each size, the new side's median less the base's.
    pub changes: Vec<f64>,
    /// For each side and launch, its distance from the median of all launches at each size.
    sides: [Vec<Vec<f64>>; 2],
    /// Places in the two sides of launches that ran back to back.
    pairs: Vec<(usize, usize)>,
    rounding: Vec<f64>,
}

/// One number for each launch of each side.
pub struct Sample {
    sides: [Vec<f64>; 2],
    rounding: f64,
}

impl Launches {
    pub fn new(base: &Curve, new: &Curve, is_interleaved: bool) -> Self {
        let sign = if base.is_higher_better() == Some(true) { -1.0 } else { 1.0 };
        let shared = base.sizes.iter().enumerate();
        let shared: Vec<_> =
            shared.filter_map(|(at, size)| Some([at, new.position(*size)?])).collect();
        let mut sides = [(0, base), (1, new)].map(|(side, curve)| {
            let costs =
                |values: &[f64]| shared.iter().map(|at| sign * values[at[side]].ln()).collect();
            curve.launches.iter().map(|launch| costs(&launch.values)).collect::<Vec<Vec<f64>>>()
        });
        let mut changes = Vec::new();
        for at in 0..shared.len() {
            let [base, new] = sides.each_ref().map(|side| median(side.iter().map(|row| row[at])));
            changes.push(new - base);
            let centre = median(sides.iter().flatten().map(|row| row[at]));
            sides.iter_mut().flatten().for_each(|row| row[at] -= centre);
        }
        let partner = |(at, repeat): (usize, Option<u32>)| {
            let is_partner = |other: Option<u32>| other.is_some() && other == repeat;
            Some((at, new.launches.iter().position(|launch| is_partner(launch.repeat))?))
        };
        let repeats = base.launches.iter().map(|launch| launch.repeat).enumerate();
        Self {
            sizes: shared.iter().map(|at| base.sizes[at[0]]).collect(),
            changes,
            sides,
            pairs: repeats.filter(|_| is_interleaved).filter_map(partner).collect(),
            rounding: shared
                .iter()
                .map(|at| base.rounding[at[0]].min(new.rounding[at[1]]))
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
    pub fn against_the_rest(&self, sizes: Range<usize>, own: &Sample) -> Sample {
        let mut sample = self.reduce(sizes.clone(), |row| {
            median(row[..sizes.start].iter().chain(&row[sizes.end..]).copied())
        });
        for (rest, own) in sample.sides.iter_mut().flatten().zip(own.sides.iter().flatten()) {
            *rest = own - *rest;
        }
        sample
    }

    fn reduce(&self, sizes: Range<usize>, summary: impl Fn(&[f64]) -> f64) -> Sample {
        Sample {
            sides: self.sides.each_ref().map(|side| side.iter().map(|row| summary(row)).collect()),
            rounding: median(self.rounding[sizes].iter().copied()),
        }
    }

    /// Both the paired and the unpaired estimate, where there are pairs. Pairing cancels drift, but
    /// halves the degrees of freedom, so either can be the sharper.
    pub fn estimates(&self, sample: &Sample) -> impl Iterator<Item = Estimate> + use<> {
        let ([base, new], noise) = (&sample.sides, LEAST_NOISE.max(sample.rounding / 2.0));
        let differences = self.pairs.iter().map(|pair| new[pair.1] - base[pair.0]);
        [Estimate::unpaired(base, new, noise), Estimate::paired(differences, noise)]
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
        let [base, new] = self.sides.each_ref().map(|side| median(side.iter().copied()));
        new - base
    }

    /// The least and the greatest change between any base launch and any new one.
    pub fn bounds(&self) -> (f64, f64) {
        let [base, new] = self.sides.each_ref().map(|side| extremes(side.iter().copied()));
        (new.0 - base.1 - self.rounding, new.1 - base.0 + self.rounding)
    }

    pub fn counts(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| side.iter().filter(|number| !number.is_nan()).count())
    }
}
