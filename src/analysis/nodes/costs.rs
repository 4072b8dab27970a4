//! From a launch's curves to the two numbers that a node check keeps of it.

use std::collections::HashMap;

use crate::analysis::statistics::median;
use crate::model::{Bytes, Labels, Run};

/// The fewest sizes whose median a spike at one of them doesn't move.
const MIN_SIZES: usize = 3;

/// Medians of the logarithm of a launch's time against the typical one.
#[derive(Clone, Copy)]
pub struct Cost {
    pub all_sizes: f64,
    /// Over the largest third. A slow rail shows only where bandwidth sets the time.
    pub large_sizes: f64,
}

/// A series, the name of a metric, and a size.
type Cell<'a> = (&'a Labels, &'a str, Option<Bytes>);

fn cells(run: &Run) -> impl Iterator<Item = (Cell<'_>, f64)> {
    let tested =
        run.values().filter(|(.., metric, value)| metric.is_tested() && value.defect.is_none());
    tested.filter_map(|(series, size, metric, value)| {
        let sign = if metric.is_higher_better()? { -1.0 } else { 1.0 };
        Some(((&series.labels, &*metric.name, size), sign * value.number().ln()))
    })
}

/// Of each run, against the `typical` runs.
pub fn costs(runs: &[&Run], typical: &[&Run]) -> Vec<Cost> {
    let mut all: HashMap<_, Vec<f64>> = HashMap::new();
    for (cell, cost) in typical.iter().flat_map(|run| cells(run)) {
        all.entry(cell).or_default().push(cost);
    }
    let medians: HashMap<_, _> =
        all.into_iter().map(|(cell, costs)| (cell, median(costs))).collect();

    let mut sizes = Vec::from_iter(medians.keys().map(|(.., size)| *size));
    sizes.sort();
    sizes.dedup();
    let large = &sizes[sizes.len().saturating_sub((sizes.len() / 3).max(MIN_SIZES))..];

    let cost_of = |run: &&Run| {
        let relative = |(cell, cost): (Cell, f64)| Some((cell.2, cost - medians.get(&cell)?));
        let cells = Vec::from_iter(cells(run).filter_map(relative));
        let over = |sizes: &[Option<Bytes>]| {
            let costs = cells.iter().filter(|(size, _)| sizes.contains(size));
            Some(median(costs.map(|(_, cost)| *cost))).filter(|cost| cost.is_finite())
        };
        // A command without metrics only passes or fails.
        let all_sizes = over(&sizes).unwrap_or(0.0);
        Cost { all_sizes, large_sizes: over(large).unwrap_or(all_sizes) }
    };
    runs.iter().map(cost_of).collect()
}
