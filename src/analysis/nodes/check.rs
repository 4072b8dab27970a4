//! A node check: its nodes, and the trials of their pairs so far.

use serde::{Deserialize, Serialize};

use super::costs::Cost;

/// The most rounds of suspects. Where routing slows a third of all pairs, it takes about ten
/// partners to tell a slightly slow node from the unluckiest of a hundred.
pub const MAX_RETRIALS: usize = 12;
/// Among this many nodes, one or two can spoil every pair of two rounds.
const FEW_NODES: usize = 7;
/// The smallest slowdown of a node that counts, in percent.
pub const DEFAULT_NODE_THRESHOLD: f64 = 10.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct NodeCheck {
    pub threshold_percent: f64,
    pub nodes: Vec<ClusterNode>,
    /// Each with its state in Slurm, or with what it lacks.
    pub left_out: Vec<(String, String)>,
    pub trials: Vec<Trial>,
    #[serde(default)]
    pub lost: Vec<LostNode>,
}

/// A node that went out of service during the check.
#[derive(Clone, Serialize, Deserialize)]
pub struct LostNode {
    pub node: usize,
    /// The last that it was part of.
    pub round: usize,
    /// In Slurm.
    pub state: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ClusterNode {
    pub name: String,
    /// From the nearest up.
    pub switches: Vec<String>,
}

/// Places among the node check's nodes.
pub type Pair = [usize; 2];

#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// From 1.
    pub round: usize,
    pub pair: Pair,
    /// For each usable launch, the logarithm of its time against the typical one.
    pub costs: Vec<f64>,
    /// The same at the largest sizes alone. Release 0.1.0 stored none.
    #[serde(default)]
    pub large_costs: Vec<f64>,
    /// For each other launch, why it failed.
    pub failures: Vec<String>,
}

impl Trial {
    pub fn new(round: usize, pair: Pair) -> Self {
        Self { round, pair, costs: Vec::new(), large_costs: Vec::new(), failures: Vec::new() }
    }

    pub fn add(&mut self, launch: Cost) {
        self.costs.push(launch.all_sizes);
        self.large_costs.push(launch.large_sizes);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.costs.len() <= self.failures.len()
    }
}

impl NodeCheck {
    pub fn new(
        threshold_percent: f64,
        nodes: Vec<ClusterNode>,
        left_out: Vec<(String, String)>,
    ) -> Self {
        Self { threshold_percent, nodes, left_out, trials: Vec::new(), lost: Vec::new() }
    }

    pub fn loss_of(&self, node: usize) -> Option<&LostNode> {
        self.lost.iter().find(|lost| lost.node == node)
    }

    /// The rounds in which every node takes part.
    pub fn screenings(&self) -> usize {
        if self.nodes.len() <= FEW_NODES { 3 } else { 2 }
    }

    pub fn max_rounds(&self) -> usize {
        self.screenings() + MAX_RETRIALS
    }

    /// How many levels of switches lie between the two; 0 under one switch, and without a topology.
    pub(super) fn distance(&self, pair: Pair) -> usize {
        let [first, others] = pair.map(|node| &self.nodes[node].switches);
        first.iter().take_while(|switch| !others.contains(switch)).count()
    }

    /// Its top switch, or its block. Slurm never starts a job whose named nodes lie in two of these.
    pub(super) fn fabric(&self, node: usize) -> Option<&str> {
        self.nodes[node].switches.last().map(String::as_str)
    }

    /// The nodes of each fabric.
    pub fn fabrics(&self) -> Vec<Vec<usize>> {
        let nodes = self.leaves().concat();
        nodes.chunk_by(|a, b| self.fabric(*a) == self.fabric(*b)).map(<[_]>::to_vec).collect()
    }

    /// Before the first trial, for the nodes that no pair can have.
    pub fn leave_out_lone_nodes(&mut self) {
        let fabrics = self.fabrics();
        let mut lone = Vec::from_iter(fabrics.iter().filter(|nodes| nodes.len() == 1).flatten());
        lone.sort();
        for node in lone.into_iter().rev().filter(|_| fabrics.len() > 1) {
            let reason = "no other node shares its block or its switches".to_owned();
            self.left_out.push((self.nodes.remove(*node).name, reason));
        }
    }

    pub(super) fn leaf(&self, node: usize) -> Option<&str> {
        self.nodes[node].switches.first().map(String::as_str)
    }

    /// The nodes under each nearest switch, in the order of the tree.
    pub fn leaves(&self) -> Vec<Vec<usize>> {
        let mut nodes = Vec::from_iter(0..self.nodes.len());
        nodes.sort_by(|a, b| {
            self.nodes[*a].switches.iter().rev().cmp(self.nodes[*b].switches.iter().rev())
        });
        nodes.chunk_by(|a, b| self.leaf(*a) == self.leaf(*b)).map(<[_]>::to_vec).collect()
    }

    pub(super) fn limit(&self) -> f64 {
        (self.threshold_percent / 100.0).ln_1p()
    }
}
