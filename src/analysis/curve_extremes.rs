//! The lowest and the highest median and launch in any range of a curve's sizes, found without visiting each size.

use std::ops::Range;

use super::curve::{Curve, Spread};

/// A look-up visits at most two blocks size by size, and only the extremes of those between them.
const BLOCK: usize = 64;

pub struct CurveExtremes {
    /// A launch with a slow spell counts at the speed of that.
    pub spreads: Vec<Spread>,
    /// For each block, the places of its lowest and its highest median and launch.
    blocks: Vec<[usize; 4]>,
    /// The places of the sizes that some launch lacks, rising.
    gaps: Vec<usize>,
}

impl CurveExtremes {
    pub fn of(curve: &Curve) -> Self {
        let places = 0..curve.sizes.len();
        let sustained =
            |at| Spread::of(curve.launches.iter().map(move |launch| launch.sustained(at)));
        let spreads = Vec::from_iter(places.clone().map(sustained));
        let block = |start: usize| {
            let lowest = |key: fn(Spread) -> f64| {
                let block = start..spreads.len().min(start + BLOCK);
                block.min_by(|a, b| key(spreads[*a]).total_cmp(&key(spreads[*b]))).unwrap_or(start)
            };
            [
                lowest(|at| at.median),
                lowest(|at| -at.median),
                lowest(|at| at.min),
                lowest(|at| -at.max),
            ]
        };
        let has_gap = |at: &usize| curve.launches.iter().any(|launch| launch.values[*at].is_nan());
        let blocks = places.clone().step_by(BLOCK).map(block).collect();
        Self { blocks, gaps: places.filter(has_gap).collect(), spreads }
    }

    /// Places in the range, among which are those of its extremes.
    pub fn contenders(&self, places: Range<usize>) -> impl Iterator<Item = usize> {
        let head_end = places.start.next_multiple_of(BLOCK).min(places.end);
        let tail_start = (places.end / BLOCK * BLOCK).max(head_end);
        let between = self.blocks[head_end / BLOCK..tail_start / BLOCK].iter().flatten().copied();
        (places.start..head_end).chain(between).chain(tail_start..places.end)
    }

    pub fn is_in_every_launch(&self, places: &Range<usize>) -> bool {
        let next = self.gaps.partition_point(|gap| *gap < places.start);
        self.gaps.get(next).is_none_or(|gap| *gap >= places.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::curve::LaunchValues;
    use crate::model::{Bytes, Labels, Metric};

    #[test]
    fn the_contenders_of_any_range_hold_its_extremes() {
        let values = Vec::from_iter((0..200).map(|at| f64::from(at * 7919 % 1009)));
        let extremes = CurveExtremes::of(&Curve {
            series: Labels::default(),
            metric: Metric::BUSBW,
            sizes: (1..=200).map(|size| Some(Bytes(size))).collect(),
            launches: vec![LaunchValues {
                source: String::new(),
                repeat: None,
                values: values.clone(),
                spells: Vec::new(),
            }],
            rounding: Vec::new(),
        });
        let ends = |places: Vec<usize>| {
            let values = Vec::from_iter(places.into_iter().map(|at| values[at] as u32));
            (values.iter().min().copied(), values.iter().max().copied())
        };
        for range in (0..=200).flat_map(|end| (0..=end).map(move |start| start..end)) {
            assert_eq!(ends(extremes.contenders(range.clone()).collect()), ends(range.collect()));
        }
    }
}
