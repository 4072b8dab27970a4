//! Change by test and size: a row for each curve, a column for each power of two.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::curves::card_id;
use crate::analysis::{CurveResult, Point, Verdict};
use crate::report::verdict::{Report, words};

#[derive(Serialize)]
pub struct HeatMap {
    /// Exponents of two; -1 stands for a test without sizes.
    columns: BTreeSet<i32>,
    pub rows: Vec<HeatRow>,
}

#[derive(Serialize)]
pub struct HeatRow {
    card: String,
    title: String,
    subtitle: String,
    verdict: Verdict,
    /// Each range's verdict, and that in words.
    ranges: Vec<(Verdict, String)>,
    /// By column: the size in bytes, its change in percent, and which range it is in.
    cells: BTreeMap<i32, (Option<u64>, f32, usize)>,
}

pub fn of(report: &Report) -> HeatMap {
    let mut rows = Vec::new();
    for (number, comparison) in report.comparisons.iter().enumerate() {
        let (baseline, candidate) = (&comparison.baseline.name, &comparison.candidate.name);
        let dataset = match &report.comparisons[..] {
            [_] => String::new(),
            all if all.iter().all(|each| each.baseline.name == *baseline) => {
                format!("{candidate}: ")
            }
            _ => format!("{candidate} against {baseline}: "),
        };
        for (place, test) in comparison.tests.iter().enumerate() {
            rows.extend(test.curves.iter().enumerate().map(|(at, curve)| {
                HeatRow {
                    card: card_id(number, place, at),
                    title: format!("{dataset}{}", test.baseline.title),
                    subtitle: words::distinct_series(test, curve),
                    verdict: curve.verdict(),
                    ranges: Vec::from_iter(
                        curve
                            .ranges
                            .iter()
                            .map(|range| (range.verdict, words::change(curve.metric, range))),
                    ),
                    cells: cells(curve),
                }
            }));
        }
    }
    HeatMap { columns: rows.iter().flat_map(|row| row.cells.keys().copied()).collect(), rows }
}

/// Where several sizes share a column, it shows the one most in need of attention.
fn cells(curve: &CurveResult) -> BTreeMap<i32, (Option<u64>, f32, usize)> {
    let mut cells = BTreeMap::new();
    let weight = |(_, change, range): (_, f32, usize)| (curve.ranges[range].verdict, change.abs());
    for (number, range) in curve.ranges.iter().enumerate() {
        for Point { size, change, .. } in &curve.points[range.places.clone()] {
            let column = size.map_or(-1, |size| (size.0.max(1) as f64).log2().round() as i32);
            let cell = (size.map(|size| size.0), ((change * 10.0).round() / 10.0) as f32, number);
            let known = cells.entry(column).or_insert(cell);
            if weight(cell) > weight(*known) {
                *known = cell;
            }
        }
    }
    cells
}
