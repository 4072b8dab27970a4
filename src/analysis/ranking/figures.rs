//! The figures of a test by which nodes are ranked. Each is narrow, so that a fault of one GPU, or of
//! large messages only, is not outvoted by the rest of the log.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use crate::analysis::statistics::median;
use crate::model::{Bytes, Labels, Metric, Run};

/// The fewest sizes whose median a spike at one of them doesn't move.
const SIZES: usize = 3;

/// Which of the values that a launch prints for one metric and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    Only,
    /// From 1.
    Nth(usize),
    /// For values that come in no fixed order.
    Worst,
}

pub struct Figure<'a> {
    pub series: &'a Labels,
    pub metric: &'a Metric,
    pub position: Position,
    /// The first and the last.
    pub sizes: [Option<Bytes>; 2],
    /// For each node, its median value at the last size. NaN if it has none.
    pub values: Vec<f64>,
    /// For each node and launch that has it, the logarithm of its time against the typical one.
    pub(super) costs: Vec<Vec<f64>>,
}

/// A value, with its node and that node's launch.
type Sample = (usize, usize, f64);

impl<'a> Figure<'a> {
    /// From each node's usable launches.
    pub(super) fn all_of(nodes: &[&[&'a Run]]) -> Vec<Self> {
        let mut curves: IndexMap<_, (&Metric, BTreeMap<_, Vec<Sample>>)> = IndexMap::new();
        let mut repeated = HashSet::new();
        for (node, runs) in nodes.iter().enumerate() {
            for (launch, run) in runs.iter().enumerate() {
                for ((series, name, size), (metric, values)) in tested_values(run) {
                    repeated.extend((values.len() > 1).then_some((series, name)));
                    let usable = values.iter().flatten().copied();
                    let worst = usable.max_by(|a, b| cost(metric, *a).total_cmp(&cost(metric, *b)));
                    let in_order = (1..).map(Position::Nth).zip(values);
                    for (position, value) in in_order.chain([(Position::Worst, worst)]) {
                        let Some(value) = value else { continue };
                        let curve = curves.entry((series, name, position));
                        let (_, sizes) = curve.or_insert_with(|| (metric, BTreeMap::new()));
                        sizes.entry(size).or_default().push((node, launch, value));
                    }
                }
            }
        }
        let mut figures = Vec::new();
        for ((series, name, position), (metric, sizes)) in curves {
            let position = match position {
                _ if repeated.contains(&(series, name)) => position,
                Position::Worst => continue,
                _ => Position::Only,
            };
            // From the largest size down. The last window overlaps its neighbour, so as to be whole.
            let sizes = Vec::from_iter(sizes);
            for end in (1..=sizes.len()).rev().step_by(SIZES) {
                let end = end.max(SIZES).min(sizes.len());
                let window = &sizes[end.saturating_sub(SIZES)..end];
                figures.push(Self::of(series, metric, position, window, nodes.len()));
            }
        }
        figures
    }

    fn of(
        series: &'a Labels,
        metric: &'a Metric,
        position: Position,
        window: &[(Option<Bytes>, Vec<Sample>)],
        nodes: usize,
    ) -> Self {
        let mut launches: BTreeMap<_, Vec<f64>> = BTreeMap::new();
        for (_, samples) in window {
            let typical = median(samples.iter().map(|(.., value)| cost(metric, *value)));
            for &(node, launch, value) in samples {
                launches.entry((node, launch)).or_default().push(cost(metric, value) - typical);
            }
        }
        let mut costs = vec![Vec::new(); nodes];
        launches.into_iter().for_each(|((node, _), sizes)| costs[node].push(median(sizes)));

        let (last_size, samples) = &window[window.len() - 1];
        let mut values = vec![Vec::new(); nodes];
        samples.iter().for_each(|(node, _, value)| values[*node].push(*value));
        let values = values.into_iter().map(median).collect();
        Self { series, metric, position, sizes: [window[0].0, *last_size], values, costs }
    }

    /// Of an even number of nodes, the better of the middle two.
    pub fn median_value(&self) -> Option<f64> {
        let mut values = Vec::from_iter(self.values.iter().copied().filter(|v| !v.is_nan()));
        values.sort_by(|a, b| cost(self.metric, *a).total_cmp(&cost(self.metric, *b)));
        values.get(values.len().checked_sub(1)? / 2).copied()
    }

    /// A difference of costs as a change of the metric, so that less bandwidth is below zero.
    pub fn change_percent(&self, excess: f64) -> f64 {
        100.0 * (sign(self.metric) * excess).exp_m1()
    }
}

fn sign(metric: &Metric) -> f64 {
    if metric.is_higher_better() == Some(true) { -1.0 } else { 1.0 }
}

fn cost(metric: &Metric, value: f64) -> f64 {
    sign(metric) * value.ln()
}

/// A series, the name of a metric, and a size.
type Cell<'a> = (&'a Labels, &'a str, Option<Bytes>);

/// In the order of the log. A value that measures nothing keeps its place.
fn tested_values(run: &Run) -> IndexMap<Cell<'_>, (&Metric, Vec<Option<f64>>)> {
    let mut cells: IndexMap<_, (_, Vec<_>)> = IndexMap::new();
    for (series, size, metric, value) in run.values() {
        if metric.is_tested() && metric.is_higher_better().is_some() {
            let cell = cells.entry((&series.labels, &*metric.name, size));
            let is_usable = value.defect.is_none() && value.number() > 0.0;
            cell.or_insert((metric, Vec::new())).1.push(is_usable.then(|| value.number()));
        }
    }
    cells
}
