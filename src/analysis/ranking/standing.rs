//! How each node stands in one figure, and whether noise can explain that.
//!
//! All numbers are natural logarithms of time, so that higher is worse and a difference is a ratio.

use crate::analysis::statistics::{
    MAD_TO_DEVIATION, extremes, lower_quartile, median, p_value_of_failures,
};

/// The most probability with which a test may call some healthy node slow. Three launches on four
/// nodes can just get below it, and five on two.
const FALSE_ALARM: f64 = 0.02;
/// The standard errors by which a healthy node is within the limit.
const CLEAR: f64 = 2.0;
/// The p-value below which a node's share of slow launches keeps it from being cleared.
const RARE: f64 = 0.02;
/// More nodes than this share it, or a large healthy cluster would seldom pass.
const FEW_NODES: f64 = 16.0;
/// The lower quartile of the distance between two normal values, in standard deviations.
const STEP_QUARTILE: f64 = 0.4506;

pub struct Standings<'a> {
    /// For each node, its launches.
    costs: &'a [Vec<f64>],
    /// The lower quartile of each node's launches. None for a node that has none.
    levels: Vec<Option<f64>>,
    /// The level of the median node.
    reference: f64,
    /// The standard deviation of a launch that has no spike.
    noise: f64,
    limit: f64,
}

impl<'a> Standings<'a> {
    /// Some node must have a launch.
    pub fn of(costs: &'a [Vec<f64>], limit: f64) -> Self {
        let level = |launches: &Vec<f64>| (!launches.is_empty()).then(|| lower_quartile(launches));
        let levels = Vec::from_iter(costs.iter().map(level));
        let mut sorted = Vec::from_iter(levels.iter().flatten().copied());
        sorted.sort_by(f64::total_cmp);
        // Of the middle two the faster, or one slow node of two would be the median.
        let reference = sorted[(sorted.len() - 1) / 2];

        let steps = costs.iter().flat_map(|launches| launches.windows(2));
        let steps = Vec::from_iter(steps.map(|two| (two[0] - two[1]).abs()));
        let noise = if steps.is_empty() {
            // With one launch each, only the spread of the nodes tells of the noise.
            MAD_TO_DEVIATION * median(sorted.iter().map(|level| (level - reference).abs()))
        } else {
            // Half of the steps can be to a spike or from one.
            lower_quartile(&steps) / STEP_QUARTILE
        };
        Self { costs, levels, reference, noise, limit }
    }

    /// Against the median node.
    pub fn excess(&self, node: usize) -> Option<f64> {
        Some(self.levels[node]? - self.reference)
    }

    pub fn is_cleared(&self, node: usize) -> bool {
        let launches = &self.costs[node];
        let error = self.noise / (launches.len() as f64).sqrt();
        // Where good nodes have slow launches too, a node may have had several, and one fast launch clears it.
        let fastest = extremes(launches.iter().copied()).0 - self.reference;
        let is_fast = self.excess(node).is_some_and(|excess| excess + CLEAR * error <= self.limit)
            || fastest + CLEAR * self.noise <= self.limit / 2.0 && self.is_noisy();
        is_fast && !self.is_often_slow(node)
    }

    /// Whether several of its launches are twice the limit behind, which is rare on the other nodes.
    fn is_often_slow(&self, node: usize) -> bool {
        let tally = |launches: &[f64]| {
            let slow = launches.iter().filter(|cost| **cost - self.reference > 2.0 * self.limit);
            (slow.count(), launches.len())
        };
        let own = tally(&self.costs[node]);
        if own.0 < 2 {
            return false;
        }
        let others = tally(&[&self.costs[..node], &self.costs[node + 1..]].concat().concat());
        let rare = RARE / (self.costs.len() as f64 / FEW_NODES).max(1.0);
        others.0 == 0 && 2 * own.0 > own.1 || p_value_of_failures(others, own) <= rare
    }

    /// Whether the node is beyond the limit, and the other nodes' launches are too seldom as slow as its own
    /// for chance to explain that. It counts launches, since real noise has spikes that no variance describes.
    /// `chances` is how many nodes and figures could have looked so.
    pub fn is_slow(&self, node: usize, chances: usize) -> bool {
        let Some(level) = self.levels[node].filter(|_| self.is_suspect(node)) else { return false };
        let (own, others) = (&self.costs[node], Vec::from_iter(self.unsuspected_launches()));
        let p_value = |cut: f64| {
            let tally = |all: &[f64]| (all.iter().filter(|cost| **cost >= cut).count(), all.len());
            p_value_of_failures(tally(&others), tally(own))
        };
        // A second cut is a second try, so it must do twice as well.
        let fastest = extremes(own.iter().copied()).0;
        (2.0 * p_value(level)).min(p_value(fastest)) * chances as f64 <= FALSE_ALARM
    }

    /// Whether a launch of a good node was ever beyond the limit.
    pub fn is_noisy(&self) -> bool {
        self.unsuspected_launches().any(|cost| cost - self.reference > self.limit)
    }

    /// The nodes that beat the median node by the limit in every launch, if they are a quarter of all or
    /// more. The median node may then be a slow one.
    pub fn nodes_far_ahead(&self) -> Option<usize> {
        let is_ahead = |launches: &&Vec<f64>| {
            self.reference - extremes(launches.iter().copied()).1 > self.limit
        };
        let ahead = self.costs.iter().filter(is_ahead).count();
        (4 * ahead >= self.levels.iter().flatten().count()).then_some(ahead)
    }

    fn is_suspect(&self, node: usize) -> bool {
        self.excess(node).is_some_and(|excess| excess > self.limit)
    }

    fn unsuspected_launches(&self) -> impl Iterator<Item = f64> {
        let nodes = (0..self.costs.len()).filter(|node| !self.is_suspect(*node));
        nodes.flat_map(|node| self.costs[node].iter().copied())
    }
}
