//! How slow each launch and each pair is for its distance.
//!
//! An excess is the logarithm of a time against the median pair's. A failed launch's is infinite.

use std::collections::BTreeMap;

use super::check::{NodeCheck, Pair, Trial};
use crate::analysis::statistics::{extremes, lower_quartile};

/// Of this many pairs, most can have a slow node, so those far behind the fastest are left out of the median.
const FEW_PAIRS: usize = 12;
/// By how many small steps between launches such a pair is beyond luck: about two standard deviations.
const SURE: f64 = 4.0;
/// Where pairs are too few to show how far their luck goes, it is taken to end at about 10%.
pub const MAX_LUCK: f64 = 0.1;

/// Some launches of one pair, as the answers to two questions.
#[derive(Clone, Copy)]
pub struct Score {
    /// The excess of the fastest launch, since noise only delays.
    pub level: f64,
    /// The launches that failed, or were over the threshold behind the fastest. Routing that slows
    /// all launches of the pair has no part in this.
    pub delayed: usize,
    pub launches: usize,
}

impl Score {
    pub fn of(excesses: &[f64], limit: f64) -> Self {
        let level = excesses.iter().copied().fold(f64::INFINITY, f64::min);
        let is_delayed = |excess: &&f64| excess.is_infinite() || **excess > level + limit;
        Self {
            level,
            delayed: excesses.iter().filter(is_delayed).count(),
            launches: excesses.len(),
        }
    }
}

/// Over all of its trials, since a pair's luck can outlast a round.
pub struct ScoredPair {
    pub nodes: Pair,
    pub score: Score,
    pub excesses: Vec<f64>,
}

impl ScoredPair {
    pub fn is_mostly_within(&self, limit: f64) -> bool {
        2 * self.excesses.iter().filter(|excess| **excess <= limit).count() > self.excesses.len()
    }
}

pub struct Scores {
    /// For each trial, each launch's excess: over all sizes or at the large ones, whichever is worse.
    pub excesses: Vec<Vec<f64>>,
    /// For each node, its trials with the partner in each.
    pub trials_of: Vec<Vec<(usize, usize)>>,
    pub pairs: Vec<ScoredPair>,
    /// For each node, its places in `pairs` with the partner in each.
    pairs_of: Vec<Vec<(usize, usize)>>,
    /// The median level of the farthest pairs, less that of the nearest.
    pub cost_of_distance: Option<f64>,
}

impl Scores {
    pub fn of(node_check: &NodeCheck) -> Self {
        let all_sizes = Reference::of(node_check, |trial| &trial.costs);
        let large_sizes = Reference::of(node_check, |trial| &trial.large_costs);
        let excesses_of = |trial: &Trial| {
            let distance = node_check.distance(trial.pair);
            let (all, large) = (all_sizes.at(distance), large_sizes.at(distance));
            let mut excesses = Vec::from_iter(trial.costs.iter().map(|cost| cost - all));
            for (excess, cost) in excesses.iter_mut().zip(&trial.large_costs) {
                *excess = excess.max(cost - large);
            }
            excesses.extend(trial.failures.iter().map(|_| f64::INFINITY));
            excesses
        };
        let excesses = Vec::from_iter(node_check.trials.iter().map(excesses_of));

        let mut by_pair: BTreeMap<Pair, Vec<f64>> = BTreeMap::new();
        for (Trial { pair: [a, b], .. }, launches) in node_check.trials.iter().zip(&excesses) {
            by_pair.entry([*a.min(b), *a.max(b)]).or_default().extend(launches);
        }
        let scored = |(nodes, excesses): (Pair, Vec<f64>)| ScoredPair {
            nodes,
            score: Score::of(&excesses, node_check.limit()),
            excesses,
        };
        let pairs = Vec::from_iter(by_pair.into_iter().map(scored));
        let count = node_check.nodes.len();
        Self {
            excesses,
            trials_of: by_node(count, node_check.trials.iter().map(|trial| trial.pair)),
            pairs_of: by_node(count, pairs.iter().map(|pair| pair.nodes)),
            pairs,
            cost_of_distance: all_sizes.cost_of_distance(),
        }
    }

    /// The node's pairs with the partners for which `counts` holds.
    pub fn pairs_of(&self, node: usize, counts: impl Fn(usize) -> bool) -> Vec<&ScoredPair> {
        let pairs = self.pairs_of[node].iter().filter(|(_, partner)| counts(*partner));
        pairs.map(|(at, _)| &self.pairs[*at]).collect()
    }
}

fn by_node(count: usize, pairs: impl Iterator<Item = Pair>) -> Vec<Vec<(usize, usize)>> {
    let mut of_node = vec![Vec::new(); count];
    for (at, [a, b]) in pairs.enumerate() {
        of_node[a].push((at, b));
        of_node[b].push((at, a));
    }
    of_node
}

/// The median pair's fastest launch at each distance.
struct Reference(BTreeMap<usize, f64>);

impl Reference {
    fn of(node_check: &NodeCheck, costs: fn(&Trial) -> &[f64]) -> Self {
        // Later rounds are of suspects, and say nothing of a healthy pair.
        let screening = node_check
            .trials
            .iter()
            .filter(|trial| trial.round <= node_check.screenings() && !costs(trial).is_empty());
        let mut by_distance: BTreeMap<_, Vec<f64>> = BTreeMap::new();
        for trial in screening.clone() {
            let level = extremes(costs(trial).iter().copied()).0;
            by_distance.entry(node_check.distance(trial.pair)).or_default().push(level);
        }
        // Between launches of one pair, since faults can be half of a small cluster's pairs.
        let steps = screening.flat_map(|trial| costs(trial).windows(2));
        let steps = Vec::from_iter(steps.map(|two| (two[0] - two[1]).abs()));
        // Half of the steps can be to a delayed launch or from one.
        let noise = if steps.is_empty() { 0.0 } else { lower_quartile(&steps) };
        // One slow node of three is in most pairs, and would pass as their median.
        let luck =
            if node_check.nodes.len() <= 3 { MAX_LUCK.min(node_check.limit()) } else { MAX_LUCK };
        let lower_median = |(distance, mut levels): (usize, Vec<f64>)| {
            levels.sort_by(f64::total_cmp);
            if levels.len() <= FEW_PAIRS {
                let slowest = levels[0] + luck + SURE * noise;
                levels.retain(|level| *level <= slowest);
            }
            (distance, levels[(levels.len() - 1) / 2])
        };
        let mut medians: BTreeMap<_, _> = by_distance.into_iter().map(lower_median).collect();
        // Nearer pairs are never slower than farther ones, unless they are few and faulty.
        let mut min = f64::INFINITY;
        for level in medians.values_mut().rev() {
            min = min.min(*level);
            *level = min;
        }
        Self(medians)
    }

    fn at(&self, distance: usize) -> f64 {
        // A pair that is farther apart than any so far must not be cleared for that.
        let nearest = self.0.range(distance..).next().or(self.0.last_key_value());
        nearest.map_or(0.0, |(_, level)| *level)
    }

    fn cost_of_distance(&self) -> Option<f64> {
        let (near, far) = self.0.first_key_value().zip(self.0.last_key_value())?;
        (near.0 != far.0).then(|| far.1 - near.1)
    }
}
