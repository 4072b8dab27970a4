//! The node map: a tile for each node, grouped by switch.

use serde_json::{Value as Json, json};

use crate::analysis::nodes::{Diagnosis, NodeState};
use crate::report::nodes::{answer, evidence, lines};

pub fn map(diagnosis: &Diagnosis) -> Json {
    let node_check = diagnosis.node_check;
    let tile = |node: &usize| {
        let state = diagnosis.nodes[*node].state;
        let tone = match state {
            NodeState::Healthy => "unchanged",
            NodeState::Inconclusive => "inconclusive",
            _ => "regressed",
        };
        json!({"name": node_check.nodes[*node].name, "state": state, "tone": tone, "evidence": evidence(diagnosis, *node)})
    };
    let group = |leaf: &Vec<usize>| json!({"switch": node_check.nodes[leaf[0]].switches.first(), "tiles": Vec::from_iter(leaf.iter().map(tile))});
    json!({
        "answer": answer(diagnosis),
        "lines": lines(diagnosis),
        "exclude": diagnosis.named(NodeState::Switch..).join(","),
        "groups": Vec::from_iter(node_check.leaves().iter().map(group)),
    })
}
