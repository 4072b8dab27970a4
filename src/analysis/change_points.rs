//! Where one curve, measured in many versions, moves to a new level.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::curve::Curve;
use super::launches::{Launches, MIN_NOISE};
use super::ranges::{self, RangeResult, Rules};
use super::statistics::{median, running_squares};
use crate::model::Bytes;

/// The place of each first curve on a new level, with the ranges that changed there.
///
/// Neighbours are compared first, which finds even a change that the next version takes back. The
/// segments between those change points are then split, which finds changes too small for two versions
/// alone to show.
pub fn find(curves: &[Curve], rules: Rules) -> BTreeMap<usize, Vec<RangeResult>> {
    let mut found = BTreeMap::new();
    let mut try_change_point = |segment: Range<usize>, at: usize| {
        let [before, after] = [segment.start..at, at..segment.end]
            .map(|part| Curve::pooled(&Vec::from_iter(&curves[part])));
        let ranges = ranges::changed_ranges(&Launches::new(&before, &after, false), rules);
        let has_changed = !ranges.is_empty();
        found.extend(has_changed.then_some((at, ranges)));
        has_changed
    };
    let (mut segments, mut start) = (Vec::new(), 0);
    for at in 1..curves.len() {
        if try_change_point(at - 1..at + 1, at) {
            segments.push(start..at);
            start = at;
        }
    }
    segments.push(start..curves.len());
    while let Some(segment) = segments.pop() {
        let split =
            (segment.len() > 2).then(|| segment.start + likeliest_split(&curves[segment.clone()]));
        if let Some(at) = split.filter(|at| try_change_point(segment.clone(), *at)) {
            segments.extend([segment.start..at, at..segment.end]);
        }
    }
    found
}

/// The boundary that explains the most of the variation among the curves.
fn likeliest_split(curves: &[Curve]) -> usize {
    let sizes: BTreeSet<Option<Bytes>> =
        curves.iter().flat_map(|curve| &curve.sizes).copied().collect();
    let level = |size, curve: &Curve| {
        curve.position(size).map_or(f64::NAN, |at| curve.spread(at).median.ln())
    };
    let centred = |size| {
        let levels: Vec<_> = curves.iter().map(|curve| level(size, curve)).collect();
        let centre = median(levels.iter().copied());
        levels.into_iter().map(|level| level - centre).collect()
    };
    let levels: Vec<Vec<f64>> = sizes.into_iter().map(centred).collect();
    // The median of three neighbouring sizes leaves out the spikes of single launches.
    let smooth = |sizes: &[Vec<f64>]| {
        (0..curves.len()).map(|at| median(sizes.iter().map(|levels| levels[at]))).collect()
    };
    let bands: Vec<Vec<f64>> = levels.windows(levels.len().min(3)).map(smooth).collect();
    let (count, min) = (curves.len(), curves.len() as f64 * MIN_NOISE.powi(2));
    let mut unexplained = vec![0.0; count];
    for band in bands {
        let before = running_squares(band.iter().copied());
        let after = running_squares(band.iter().rev().copied());
        for (at, sum) in unexplained.iter_mut().enumerate() {
            // By the logarithm, so that a noisy band has no more say than a steady one.
            *sum += (before[at] + after[count - at] + min).ln();
        }
    }
    (1..count).min_by(|a, b| unexplained[*a].total_cmp(&unexplained[*b])).unwrap_or(1)
}
