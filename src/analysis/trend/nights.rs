//! One curve's nights as series of levels, each with its noise from night to night.
//!
//! All numbers are natural logarithms of cost, so that higher is worse and a difference is a ratio.

use std::collections::BTreeSet;
use std::ops::Range;

use super::packed_curve::PackedCurve;
use crate::analysis::jobs::ASSUMED_SPREAD;
use crate::analysis::statistics::{MIN_NOISE, lower_median, lower_quartile, median};
use crate::model::Bytes;

/// The sizes of a band. Their median is steadier than any one, and ignores a spike.
pub const BAND: usize = 5;
/// So many nights stand for the level near a given one.
pub const NEARBY: usize = 8;
/// With fewer launches than this, a few slow ones move a night's level.
pub const MIN_LAUNCHES: usize = 3;
/// How many degrees of freedom the assumed spread counts for, against the measured one.
const ASSUMED_FREEDOM: f64 = 2.0;
/// The median distance between two draws from a normal distribution, in standard deviations.
const MEDIAN_DISTANCE: f64 = 0.954;
/// With fewer differences between nights, noise can't be told from changes.
const MIN_DIFFERENCES: usize = 4;
/// A difference between neighbours of more than this many standard deviations is not noise.
const MAX_DIFFERENCE: f64 = 5.0;
/// A night that is this many standard deviations from the median night is no part of its level.
const MAX_DISTANCE: f64 = 3.0;

pub struct Nights {
    pub sizes: Vec<Option<Bytes>>,
    /// For each night, launch and size, the distance from the typical curve. NaN where it has no value.
    launches: Vec<Vec<Vec<f64>>>,
    /// For each size, the band around it and the size alone.
    pub tracks: Vec<[Track; 2]>,
}

/// The level of some neighbouring sizes, night by night.
pub struct Track {
    sizes: Range<usize>,
    /// Whether it is one size of a longer curve, which is far likelier to have spikes.
    pub is_narrow: bool,
    pub levels: Vec<f64>,
    pub noise: Noise,
}

/// The standard deviation of a night's level.
#[derive(Clone, Copy)]
pub struct Noise {
    pub spread: f64,
    pub freedom: f64,
    /// What the nights show by themselves, with nothing assumed. Zero if they are too few.
    pub measured: f64,
}

/// The mean of the nights that agree, and how many they are.
#[derive(Clone, Copy)]
pub struct Level {
    pub mean: f64,
    pub count: f64,
}

impl Nights {
    /// `are_independent` if the launches of one night have no more in common than those of two.
    pub fn new(curves: &[&PackedCurve], is_higher_better: bool, are_independent: bool) -> Self {
        let mut lists = Vec::from_iter(curves.iter().map(|curve| &curve.sizes));
        lists.dedup();
        let sizes = BTreeSet::from_iter(lists.into_iter().flat_map(|sizes| sizes.iter().copied()));
        let (sizes, sign) = (Vec::from_iter(sizes), if is_higher_better { -1.0 } else { 1.0 });
        let costs = |curve: &&PackedCurve| {
            let places = Vec::from_iter(sizes.iter().map(|size| curve.sizes.binary_search(size)));
            let launch = |values: &[f64]| {
                places.iter().map(|at| at.map_or(f64::NAN, |at| sign * values[at].ln())).collect()
            };
            curve.launches().map(launch).collect()
        };
        let mut launches: Vec<Vec<Vec<f64>>> = curves.iter().map(costs).collect();
        let mut by_size = Vec::new();
        for at in 0..sizes.len() {
            let levels = Vec::from_iter(launches.iter().map(|night| fast_level(night, at)));
            let typical = median(levels.iter().copied());
            launches.iter_mut().flatten().for_each(|launch| launch[at] -= typical);
            by_size.push(Vec::from_iter(levels.iter().map(|level| level - typical)));
        }
        let track = |at: usize, places: Range<usize>| {
            let level = |night: usize| match by_size[at][night] {
                own if own.is_nan() || places.len() == 1 => own,
                _ => median(by_size[places.clone()].iter().map(|levels| levels[night])),
            };
            let levels = Vec::from_iter((0..curves.len()).map(level));
            let assumed = are_independent.then(|| noise_of_launches(&launches, &places)).flatten();
            let noise = Noise::of(&levels, assumed.unwrap_or((ASSUMED_SPREAD, ASSUMED_FREEDOM)));
            let is_narrow = places.len() < band(at, sizes.len()).len();
            Track { sizes: places, is_narrow, levels, noise }
        };
        let tracks = (0..sizes.len())
            .map(|at| [track(at, band(at, sizes.len())), track(at, at..at + 1)])
            .collect();
        Self { sizes, launches, tracks }
    }

    pub fn count(&self) -> usize {
        self.launches.len()
    }

    pub fn launch_count(&self, night: usize) -> usize {
        self.launches[night].len()
    }

    /// How many launches of that night are slower than its level by over `limit`, at a band's sizes in a row.
    pub fn slow_launches(&self, night: usize, limit: f64) -> usize {
        let is_slow = |launch: &&Vec<f64>| {
            let is_over = |at: usize| launch[at] - self.tracks[at][1].levels[night] > limit;
            let width = BAND.min(launch.len());
            (width..=launch.len()).any(|end| (end - width..end).all(is_over))
        };
        self.launches[night].iter().filter(is_slow).count()
    }

    /// The level of each launch of that night.
    pub fn launches(&self, track: &Track, night: usize) -> impl Iterator<Item = f64> {
        let level = |launch: &Vec<f64>| median(launch[track.sizes.clone()].iter().copied());
        self.launches[night].iter().map(level).filter(|level| !level.is_nan())
    }
}

/// Noise is one-sided, so a night's level is that of its fast launches.
fn fast_level(launches: &[Vec<f64>], at: usize) -> f64 {
    let costs = launches.iter().map(|launch| launch[at]).filter(|cost| !cost.is_nan());
    let costs = Vec::from_iter(costs);
    if costs.is_empty() { f64::NAN } else { lower_quartile(&costs) }
}

/// The sizes around one. At a curve's ends they are three.
fn band(at: usize, count: usize) -> Range<usize> {
    if count < 3 {
        return at..at + 1;
    }
    let middle = at.clamp(1, count - 2);
    let reach = (BAND / 2).min(middle).min(count - 1 - middle);
    middle - reach..middle + reach + 1
}

/// The spread of a level that independent launches lead one to expect, and its degrees of freedom.
fn noise_of_launches(nights: &[Vec<Vec<f64>>], sizes: &Range<usize>) -> Option<(f64, f64)> {
    let level = |launch: &Vec<f64>| median(launch[sizes.clone()].iter().copied());
    let pairs = nights.iter().flat_map(|launches| launches.windows(2));
    let distances = Vec::from_iter(pairs.map(|pair| (level(&pair[1]) - level(&pair[0])).abs()));
    let fewest = nights.iter().map(Vec::len).min().filter(|fewest| *fewest > 1)?;
    // A quartile has about half the efficiency of a mean, and a median distance that of a variance.
    let spread = median(distances.iter().copied()) / MEDIAN_DISTANCE * (2.0 / fewest as f64).sqrt();
    Some((spread.max(MIN_NOISE), distances.len() as f64 / 2.0))
}

impl Noise {
    /// From the differences between neighbours. A step or a lone bad night makes only one or two
    /// of them large, and those are left out. Creep moves them all alike, and is taken off.
    fn of(levels: &[f64], (assumed, assumed_freedom): (f64, f64)) -> Self {
        let known = Vec::from_iter(levels.iter().copied().filter(|level| !level.is_nan()));
        let mut differences = Vec::from_iter(known.windows(2).map(|pair| pair[1] - pair[0]));
        let is_measurable = differences.len() >= MIN_DIFFERENCES;
        let creep = if is_measurable { lower_median(differences.iter().copied()) } else { 0.0 };
        differences.iter_mut().for_each(|difference| *difference = (*difference - creep).abs());
        let rough = lower_median(differences.iter().copied()) / MEDIAN_DISTANCE;
        let rough = if is_measurable { rough } else { rough.min(assumed) };
        let limit = (MAX_DIFFERENCE * rough).max(2.0 * assumed);
        differences.retain(|difference| *difference <= limit);
        let count = differences.len() as f64;
        let variance =
            differences.iter().map(|each| each * each).sum::<f64>() / 2.0 / count.max(1.0);
        // Neighbouring differences share a night, so each is worth less than a degree of freedom.
        let own_freedom = count * 2.0 / 3.0;
        let freedom = own_freedom + assumed_freedom;
        let squares = own_freedom * variance + assumed_freedom * assumed.powi(2);
        Self {
            spread: (squares / freedom).sqrt().max(MIN_NOISE),
            freedom,
            measured: if is_measurable { variance.sqrt() } else { 0.0 },
        }
    }
}

impl Track {
    /// None if none of the nights has these sizes.
    pub fn level(&self, nights: &[usize]) -> Option<Level> {
        let levels = nights.iter().map(|night| self.levels[*night]);
        let middle = lower_median(levels.clone());
        let near =
            levels.filter(|level| (level - middle).abs() <= MAX_DISTANCE * self.noise.spread);
        let (count, sum) = near.fold((0.0, 0.0), |(count, sum), level| (count + 1.0, sum + level));
        (count > 0.0).then(|| Level { mean: sum / count, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_creep_or_a_bad_night_is_not_taken_for_noise() {
        let measured = |more: fn(usize) -> f64| {
            let level = |night: usize| 0.01 * (night * night % 7) as f64 + more(night);
            Noise::of(&Vec::from_iter((0..30).map(level)), (ASSUMED_SPREAD, ASSUMED_FREEDOM))
                .measured
        };
        let changes: [fn(usize) -> f64; 3] = [
            |night| if night > 12 { 0.3 } else { 0.0 },
            |night| 0.02 * night as f64,
            |night| if night == 12 { 0.7 } else { 0.0 },
        ];
        for change in changes {
            assert!((measured(change) / measured(|_| 0.0) - 1.0).abs() < 0.1);
        }
    }
}
