//! What has been ruled out where a verdict is still open.

use std::collections::BTreeSet;

use super::ranges::{IN_A_ROW, RangeResult};
use super::test_result::TestResult;
use super::verdict::Verdict;
use crate::model::Bytes;

/// No loss is over `percent` at these sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LossBound {
    pub percent: f64,
    /// Each is None where the bound reaches that end of the curves.
    pub first: Option<Bytes>,
    pub last: Option<Bytes>,
}

impl LossBound {
    /// Over the most sizes in a row that all the tests have resolved, or else over all sizes. None if
    /// something is in doubt that no range tells of, such as a failure, or if noise was not measured.
    pub fn of(tests: &[&TestResult]) -> Option<Self> {
        if tests.iter().any(|test| test.has_doubt_beyond_ranges()) {
            return None;
        }
        let curves = tests.iter().flat_map(|test| &test.curves);
        let ranges = Vec::from_iter(curves.clone().flat_map(|curve| &curve.ranges));
        let sizes = curves.flat_map(|curve| &curve.points).map(|point| point.size);
        let sizes = Vec::from_iter(BTreeSet::from_iter(sizes));
        let mut is_open = vec![false; sizes.len()];
        for range in ranges.iter().filter(|range| range.verdict >= Verdict::Inconclusive) {
            let start = sizes.partition_point(|size| *size < range.first);
            let end = sizes.partition_point(|size| *size <= range.last);
            // A figure without a size may be of any.
            is_open[if range.first.is_some() { start..end } else { 0..sizes.len() }].fill(true);
        }
        let places = Vec::from_iter(0..sizes.len());
        let resolved = places.split(|at| is_open[*at]).filter(|row| row.len() >= IN_A_ROW);
        let row = resolved.max_by_key(|row| row.len()).unwrap_or(&places);
        let (first, last) = (*row.first()?, *row.last()?);
        let is_there =
            |range: &&&RangeResult| range.last >= sizes[first] && range.first <= sizes[last];
        let losses: Option<Vec<_>> =
            ranges.iter().filter(is_there).map(|range| range.max_loss).collect();
        Some(Self {
            percent: losses?.into_iter().reduce(f64::max)?,
            first: sizes[first].filter(|_| first > 0),
            last: sizes[last].filter(|_| last + 1 < sizes.len()),
        })
    }
}
