//! From launches to one number for each, and from those to how slow each pair is for its distance.

use std::collections::{BTreeMap, HashMap};

use super::check::{NodeCheck, Trial};
use crate::analysis::statistics::{MAD_TO_DEVIATION, lower_quartile, median};
use crate::model::{Labels, Run};

/// Of this many pairs, most can have a slow node, so those far behind the fastest are left out of the median.
const FEW_PAIRS: usize = 12;
/// How many standard errors a slowdown must be.
pub const SURE: f64 = 3.0;

/// Each usable run's median, over all of its tested values, of the logarithm of its time against that
/// of the `typical` runs. NaN if it has no such value.
pub fn costs(runs: &[&Run], typical: &[&Run]) -> Vec<f64> {
    fn cells(run: &Run) -> impl Iterator<Item = ((&Labels, &str, Option<u64>), f64)> {
        let tested =
            run.values().filter(|(.., metric, value)| metric.is_tested() && value.defect.is_none());
        tested.filter_map(|(series, size, metric, value)| {
            let sign = if metric.is_higher_better()? { -1.0 } else { 1.0 };
            Some((
                (&series.labels, &*metric.name, size.map(|size| size.0)),
                sign * value.number().ln(),
            ))
        })
    }
    let mut all: HashMap<_, Vec<f64>> = HashMap::new();
    typical
        .iter()
        .flat_map(|run| cells(run))
        .for_each(|(cell, cost)| all.entry(cell).or_default().push(cost));
    let medians: HashMap<_, _> =
        all.into_iter().map(|(cell, costs)| (cell, median(costs))).collect();
    runs.iter()
        .map(|run| median(cells(run).filter_map(|(cell, cost)| Some(cost - medians.get(&cell)?))))
        .collect()
}

pub struct Scores {
    /// For each trial, against the median pair of its distance. Infinite if most of its launches failed.
    pub excess: Vec<f64>,
    /// The median cost at each distance.
    pub medians: BTreeMap<usize, f64>,
    /// The standard deviation of a healthy pair's excess.
    pub noise: f64,
    /// For each node, its trials with the partner in each.
    pub of_node: Vec<Vec<(usize, usize)>>,
}

impl Trial {
    fn cost(&self) -> f64 {
        if self.costs.len() <= self.failures.len() {
            return f64::INFINITY;
        }
        lower_quartile(&self.costs)
    }
}

impl Scores {
    pub fn of(node_check: &NodeCheck) -> Self {
        // Later rounds are of suspects, and say nothing of a healthy pair.
        let screening = || {
            node_check
                .trials
                .iter()
                .filter(|trial| trial.round <= node_check.screenings() && trial.cost().is_finite())
        };
        let mut by_distance: BTreeMap<_, Vec<f64>> = BTreeMap::new();
        screening().for_each(|trial| {
            by_distance.entry(node_check.distance(trial.pair)).or_default().push(trial.cost())
        });
        // Between launches of one pair, since faults can be half of a small cluster's pairs.
        let steps =
            screening().flat_map(|trial| trial.costs.windows(2).map(|two| (two[0] - two[1]).abs()));
        let launches = median(screening().map(|trial| trial.costs.len() as f64));
        let noise = (MAD_TO_DEVIATION * median(steps) / (2.0 * launches).sqrt()).max(0.0);
        let lower_median = |(distance, mut costs): (usize, Vec<f64>)| {
            costs.sort_by(f64::total_cmp);
            if costs.len() <= FEW_PAIRS {
                let slowest = costs[0] + node_check.limit() + SURE * noise;
                costs.retain(|cost| *cost <= slowest);
            }
            (distance, costs[(costs.len() - 1) / 2])
        };
        let mut medians: BTreeMap<_, _> = by_distance.into_iter().map(lower_median).collect();
        // Nearer pairs are never slower than farther ones, unless they are few and faulty.
        let mut min = f64::INFINITY;
        for cost in medians.values_mut().rev() {
            min = min.min(*cost);
            *cost = min;
        }
        let excess_of = |trial: &Trial| {
            // A pair that is farther apart than any so far must not be cleared for that.
            let nearest = medians
                .range(node_check.distance(trial.pair)..)
                .next()
                .or(medians.last_key_value());
            trial.cost() - nearest.map_or(0.0, |(_, medians)| *medians)
        };
        let mut of_node = vec![Vec::new(); node_check.nodes.len()];
        for (at, Trial { pair: [a, b], .. }) in node_check.trials.iter().enumerate() {
            of_node[*a].push((at, *b));
            of_node[*b].push((at, *a));
        }
        Self { excess: node_check.trials.iter().map(excess_of).collect(), noise, medians, of_node }
    }

    /// Its best trial's, since one good pair clears a node.
    pub fn min_excess(&self, node: usize) -> f64 {
        self.of_node[node]
            .iter()
            .map(|(trial, _)| self.excess[*trial])
            .fold(f64::INFINITY, f64::min)
    }
}
