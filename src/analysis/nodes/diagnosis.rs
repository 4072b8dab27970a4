//! What a node check's trials say of each node and each switch.

use serde::Serialize;

use super::check::NodeCheck;
use super::scores::{SURE, Scores};
use crate::analysis::statistics::median;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum NodeState {
    Healthy,
    /// Never cleared, and not shown to be at fault.
    #[serde(rename = "unsettled")]
    Inconclusive,
    /// Slow or failing, as is all that passes its switch.
    Switch,
    Slow,
    Failing,
}

impl NodeState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Serialize)]
pub struct NodeFinding {
    pub state: NodeState,
    /// In time, against the median pair; none if it fails or never ran.
    pub slowdown_percent: Option<f64>,
    pub evidence: Vec<PairEvidence>,
}

#[derive(Serialize)]
pub struct PairEvidence {
    pub round: usize,
    pub partner: String,
    pub slowdown_percent: Option<f64>,
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct SwitchFault {
    pub switch: String,
    /// Whether pairs beneath it are fine, and only those that leave it are not.
    pub is_uplink: bool,
    pub slowdown_percent: Option<f64>,
}

pub struct Diagnosis<'a> {
    pub node_check: &'a NodeCheck,
    /// In the order of the node check's.
    pub nodes: Vec<NodeFinding>,
    pub switches: Vec<SwitchFault>,
    /// How much longer the farthest pairs usually take than the nearest, which is no fault.
    pub distance_percent: Option<f64>,
}

fn percent(excess: f64) -> Option<f64> {
    excess.is_finite().then(|| (1000.0 * excess.exp_m1()).round() / 10.0)
}

impl<'a> Diagnosis<'a> {
    pub fn of(node_check: &'a NodeCheck) -> Self {
        let scores = Scores::of(node_check);
        let is_shown = |trials: &[usize]| {
            let later = trials
                .iter()
                .filter(|trial| node_check.trials[**trial].round > node_check.screenings());
            let later = Vec::from_iter(later.map(|trial| scores.excess[*trial]));
            let error = scores.noise / (later.len() as f64).sqrt();
            median(trials.iter().map(|trial| scores.excess[*trial])) > node_check.limit()
                && median(later) > (node_check.limit() / 2.0).max(SURE * error)
        };
        let finding = |node: usize| {
            let trials = Vec::from_iter(scores.of_node[node].iter().map(|(trial, _)| *trial));
            let typical = median(trials.iter().map(|trial| scores.excess[*trial]));
            // Noise can make one of a slow node's pairs look nearly healthy, but not quite.
            let is_ever_healthy = scores.min_excess(node) < node_check.limit() / 4.0;
            let state = match !is_ever_healthy && is_shown(&trials) {
                true if typical.is_infinite() => NodeState::Failing,
                true => NodeState::Slow,
                false if scores.min_excess(node) > node_check.limit() => NodeState::Inconclusive,
                false => NodeState::Healthy,
            };
            let evidence = |(trial, partner): &(usize, usize)| PairEvidence {
                round: node_check.trials[*trial].round,
                partner: node_check.nodes[*partner].name.clone(),
                slowdown_percent: percent(scores.excess[*trial]),
                failure: node_check.trials[*trial].failures.first().cloned(),
            };
            let excess =
                if state == NodeState::Healthy { scores.min_excess(node) } else { typical };
            NodeFinding {
                state,
                slowdown_percent: percent(excess),
                evidence: scores.of_node[node].iter().map(evidence).collect(),
            }
        };
        let mut nodes = Vec::from_iter((0..node_check.nodes.len()).map(finding));
        let is_named = Vec::from_iter(nodes.iter().map(|node| node.state >= NodeState::Slow));

        let (mut switches, leaves) = (Vec::new(), node_check.leaves());
        for leaf in leaves.iter().filter(|leaf| leaf.len() > 1 && leaves.len() > 1) {
            let is_whole = leaf.iter().all(|node| is_named[*node]);
            let witnesses = leaf.iter().filter(|node| is_whole || !is_named[**node]);
            let leaving = witnesses
                .flat_map(|node| &scores.of_node[*node])
                .filter(|(_, other)| !leaf.contains(other) && !is_named[*other]);
            let leaving = Vec::from_iter(leaving.map(|(trial, _)| *trial));
            let slow = leaving
                .iter()
                .filter(|trial| scores.excess[**trial] > node_check.limit() / 2.0)
                .count();
            if is_whole || leaving.len() > 2 && 4 * slow > 3 * leaving.len() && is_shown(&leaving) {
                let slowdown_percent =
                    percent(median(leaving.iter().map(|trial| scores.excess[*trial])));
                let switch = node_check.leaf(leaf[0]).unwrap_or_default().to_owned();
                switches.push(SwitchFault { switch, is_uplink: !is_whole, slowdown_percent });
                leaf.iter()
                    .filter(|node| is_whole || !is_named[**node])
                    .for_each(|node| nodes[*node].state = NodeState::Switch);
            }
        }
        let ends = scores.medians.first_key_value().zip(scores.medians.last_key_value());
        let distance_percent = ends
            .filter(|(near, far)| near.0 != far.0)
            .and_then(|(near, far)| percent(far.1 - near.1));
        Self { node_check, nodes, switches, distance_percent }
    }

    /// Whether a node is at fault, or could not be seen to work at all.
    pub fn has_faults(&self) -> bool {
        self.nodes.iter().any(|node| {
            node.state >= NodeState::Switch
                || node.slowdown_percent.is_none() && node.state == NodeState::Inconclusive
        })
    }

    /// The names of the nodes whose state is one of these.
    pub fn named(&self, states: impl std::ops::RangeBounds<NodeState>) -> Vec<&'a str> {
        let nodes = self.node_check.nodes.iter().zip(&self.nodes);
        nodes
            .filter(|(_, finding)| states.contains(&finding.state))
            .map(|(node, _)| node.name.as_str())
            .collect()
    }
}
