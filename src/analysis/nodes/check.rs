//! A node check: its nodes, and the trials of their pairs so far.

use serde::{Deserialize, Serialize};

/// The rounds in which suspects meet cleared nodes.
pub const RETRIALS: usize = 2;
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
    /// Whether the user named the nodes, and so expects an answer for each.
    #[serde(default)]
    pub is_named: bool,
    pub trials: Vec<Trial>,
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
    /// For each other launch, why it failed.
    pub failures: Vec<String>,
}

impl NodeCheck {
    /// The rounds in which every node takes part.
    pub fn screenings(&self) -> usize {
        if self.nodes.len() <= FEW_NODES { 3 } else { 2 }
    }

    pub fn rounds(&self) -> usize {
        self.screenings() + RETRIALS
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
