//! What a node check's trials say of each node and each switch.

use std::collections::HashMap;

use serde::Serialize;

use super::check::NodeCheck;
use super::scores::Score;
use super::standing::{Standing, Standings};
use crate::analysis::assess::Assessment;
use crate::analysis::statistics::{extremes, median};
use crate::analysis::wire;
use crate::model::PAIR_LABEL;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NodeState {
    Healthy,
    /// It was in no pair.
    NotTested,
    /// Never cleared, and not shown to be at fault.
    #[serde(rename = "unsettled")]
    Inconclusive,
    /// No slower than the others, but every pair that it was in is broken or impossible.
    Broken,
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
pub struct NodeFinding<'a> {
    pub name: &'a str,
    pub switches: &'a [String],
    pub state: NodeState,
    /// In time, against the median pair: of a healthy node's fastest launch, and of any other's
    /// median launch, or median slow launch if most were fast. None if it fails or never ran.
    pub slowdown_percent: Option<f64>,
    pub evidence: Vec<PairEvidence<'a>>,
    /// Why it was left out, or the state in which it left the check.
    pub absence: Option<&'a str>,
}

#[derive(Serialize)]
pub struct PairEvidence<'a> {
    pub round: usize,
    pub partner: &'a str,
    /// Of its fastest launch. None if most launches failed.
    pub slowdown_percent: Option<f64>,
    pub launches: usize,
    /// Those that failed, or were over the threshold behind the fastest.
    pub delayed_launches: usize,
    pub failure: Option<&'a str>,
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
    /// In the order of the node check's, and then those that it left out.
    pub nodes: Vec<NodeFinding<'a>>,
    pub switches: Vec<SwitchFault>,
    /// The switches whose pairs that leave them are slow, but too few to prove it.
    pub doubted_uplinks: Vec<&'a str>,
    /// How much longer the farthest pairs usually take than the nearest, which is no fault.
    pub distance_percent: Option<f64>,
    /// The nodes that are inconclusive only because none of their pairs is shown to have used EFA.
    pub unproven: Vec<&'a str>,
}

fn percent(excess: f64) -> Option<f64> {
    excess.is_finite().then(|| (1000.0 * excess.exp_m1()).round() / 10.0)
}

impl<'a> NodeFinding<'a> {
    fn of(node_check: &'a NodeCheck, standings: &Standings, node: usize) -> Self {
        let (scores, limit) = (&standings.scores, node_check.limit());
        let evidence = |(at, partner): &(usize, usize)| {
            let (trial, score) = (&node_check.trials[*at], Score::of(&scores.excesses[*at], limit));
            PairEvidence {
                round: trial.round,
                partner: &node_check.nodes[*partner].name,
                slowdown_percent: percent(score.level).filter(|_| !trial.has_failed()),
                launches: score.launches,
                delayed_launches: score.delayed,
                failure: trial.failures.first().map(String::as_str),
            }
        };
        let launches = launches_of(standings, &[node]);
        let slow = median(launches.iter().copied().filter(|excess| *excess > limit));
        let absence = node_check.loss_of(node).map(|lost| lost.state.as_str());
        let state = match standings.nodes[node] {
            Standing::Cleared => NodeState::Healthy,
            Standing::Suspect if launches.is_empty() => NodeState::NotTested,
            Standing::Suspect => NodeState::Inconclusive,
            Standing::AtFault if absence.is_none() && slow.is_finite() => NodeState::Slow,
            Standing::AtFault => NodeState::Failing,
        };
        let excess = match state {
            NodeState::Healthy => extremes(launches).0,
            NodeState::Failing => f64::INFINITY,
            NodeState::Slow if median(launches.iter().copied()) <= limit => slow,
            _ => median(launches),
        };
        Self {
            name: &node_check.nodes[node].name,
            switches: &node_check.nodes[node].switches,
            state,
            slowdown_percent: percent(excess),
            evidence: scores.trials_of[node].iter().map(evidence).collect(),
            absence,
        }
    }

    fn left_out((name, reason): &'a (String, String)) -> Self {
        Self {
            name,
            switches: &[],
            state: NodeState::NotTested,
            slowdown_percent: None,
            evidence: Vec::new(),
            absence: Some(reason),
        }
    }
}

/// The excess of each launch that these nodes were part of.
fn launches_of(standings: &Standings, nodes: &[usize]) -> Vec<f64> {
    let pairs = nodes.iter().flat_map(|node| standings.scores.pairs_of(*node, |_| true));
    pairs.flat_map(|pair| &pair.excesses).copied().collect()
}

impl<'a> Diagnosis<'a> {
    pub fn of(node_check: &'a NodeCheck) -> Self {
        let standings = Standings::of(node_check);
        let finding = |node| NodeFinding::of(node_check, &standings, node);
        let mut nodes = Vec::from_iter((0..node_check.nodes.len()).map(finding));
        nodes.extend(node_check.left_out.iter().map(NodeFinding::left_out));

        let (mut switches, leaves) = (Vec::new(), node_check.leaves());
        let mut doubted_uplinks = Vec::new();
        for leaf in leaves.iter().filter(|leaf| leaf.len() > 1 && leaves.len() > 1) {
            let is_named = |node: &usize| {
                standings.nodes[*node] == Standing::AtFault && node_check.loss_of(*node).is_none()
            };
            let (is_uplink, excess) = match standings.of_uplink(leaf) {
                (Standing::AtFault, level) => (true, level),
                _ if leaf.iter().all(is_named) => (false, median(launches_of(&standings, leaf))),
                (Standing::Suspect, _) => {
                    for node in leaf {
                        nodes[*node].state = nodes[*node].state.max(NodeState::Inconclusive);
                    }
                    doubted_uplinks.extend(node_check.leaf(leaf[0]));
                    continue;
                }
                _ => continue,
            };
            let switch = node_check.leaf(leaf[0]).unwrap_or_default().to_owned();
            switches.push(SwitchFault { switch, is_uplink, slowdown_percent: percent(excess) });
            for node in leaf.iter().filter(|node| !is_uplink || standings.can_work[**node]) {
                nodes[*node].state = NodeState::Switch;
            }
        }
        let distance_percent = standings.scores.cost_of_distance.and_then(percent);
        Self {
            node_check,
            nodes,
            switches,
            doubted_uplinks,
            distance_percent,
            unproven: Vec::new(),
        }
    }

    /// Nodes that all share a fault are as fast as each other, so only the pairs' own assessments show it.
    pub fn with_assessments(mut self, pairs: &[Assessment]) -> Self {
        let mut of_node: HashMap<&str, Vec<&Assessment>> = HashMap::new();
        for pair in pairs.iter().filter(|pair| !pair.case.usable.is_empty()) {
            for name in nodes_of(pair) {
                of_node.entry(name).or_default().push(pair);
            }
        }
        for node in self.nodes.iter_mut().filter(|node| node.state == NodeState::Healthy) {
            let Some(pairs) = of_node.get(node.name) else { continue };
            if pairs.iter().all(|pair| pair.grade.fails()) {
                node.state = NodeState::Broken;
            } else if pairs.iter().all(|pair| !wire::unproven(pair.case).is_empty()) {
                node.state = NodeState::Inconclusive;
                self.unproven.push(node.name);
            }
        }
        self
    }

    /// By its share of the ceiling. It shows what the nodes share, so those at fault count only if no pair lacks them.
    pub fn median_pair<'r, 'p>(&self, pairs: &'r [Assessment<'p>]) -> Option<&'r Assessment<'p>> {
        let at_fault = self.named(NodeState::Switch..);
        let all = Vec::from_iter(pairs.iter().filter(|pair| pair.has_basis()));
        let others =
            all.iter().copied().filter(|it| !nodes_of(it).any(|name| at_fault.contains(&name)));
        let mut sorted = Some(Vec::from_iter(others)).filter(|it| !it.is_empty()).unwrap_or(all);
        sorted.sort_by(|a, b| {
            a.share().unwrap_or_default().total_cmp(&b.share().unwrap_or_default())
        });
        sorted.get(sorted.len() / 2).copied()
    }

    /// Whether a node is at fault, or could not be seen to work at all.
    pub fn has_faults(&self) -> bool {
        let only_failed =
            |node: &NodeFinding| node.evidence.iter().all(|pair| pair.slowdown_percent.is_none());
        self.nodes.iter().any(|node| {
            node.state >= NodeState::Broken
                || node.state == NodeState::Inconclusive && only_failed(node)
        })
    }

    /// The names of the nodes whose state is one of these.
    pub fn named(&self, states: impl std::ops::RangeBounds<NodeState>) -> Vec<&'a str> {
        self.nodes
            .iter()
            .filter(|node| states.contains(&node.state))
            .map(|node| node.name)
            .collect()
    }
}

fn nodes_of<'r>(pair: &'r Assessment) -> impl Iterator<Item = &'r str> {
    let label = pair.case.variant.iter().rfind(|label| label.name == PAIR_LABEL);
    label.into_iter().flat_map(|label| label.value.split(','))
}
