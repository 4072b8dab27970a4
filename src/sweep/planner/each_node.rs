//! `placement: each-node`: a copy of a test for every node.

use super::expand::{Expansion, check_steps};
use super::naming;
use super::pack::ImageGroup;
use crate::model::{Configuration, NODE_LABEL, Placement};
use crate::sweep::loaded::Sweep;
use crate::util::{Error, Result};

pub fn is_for_each_node(configurations: &[Configuration], group: &ImageGroup) -> bool {
    configurations[group.configurations.start].layout.placement == Placement::EachNode
}

/// The images of one node stay side by side, so that they take turns there.
pub fn copy_to_nodes(expansion: Expansion, sweep: &Sweep) -> Result<Expansion> {
    let Expansion { configurations: tests, groups, notes } = expansion;
    let steps = |group: &ImageGroup| {
        let has_own_repeats = tests[group.configurations.start].has_own_repeats;
        let budget = sweep.interim_checks.last().filter(|_| !has_own_repeats);
        let copies = if is_for_each_node(&tests, group) { sweep.nodes.len() } else { 1 };
        (copies * group.configurations.len()) as u64
            * u64::from(*budget.unwrap_or(&group.repeats.end))
    };
    check_steps(groups.iter().map(steps).sum())?;

    let mut copied = Expansion { notes, ..Expansion::default() };
    for group in &groups {
        let members = &tests[group.configurations.clone()];
        let mut add = |members: Vec<Configuration>| {
            let first = copied.configurations.len();
            copied.configurations.extend(members);
            let configurations = first..copied.configurations.len();
            copied.groups.push(ImageGroup { configurations, repeats: group.repeats.clone() });
        };
        if !is_for_each_node(&tests, group) {
            add(members.to_vec());
            continue;
        }
        if sweep.nodes.is_empty() {
            return Err(Error::new("each-node has no node to run on")
                .hint("check `partition`, `nodelist` and `exclude` under `cluster` with `sinfo`"));
        }
        for node in &sweep.nodes {
            add(members.iter().map(|member| on_node(member, node)).collect());
        }
    }
    naming::number_equal_ids(&mut copied.configurations);
    Ok(copied)
}

fn on_node(test: &Configuration, node: &str) -> Configuration {
    Configuration {
        id: naming::id_on_node(&test.id, node),
        variant: test.variant.clone().with(NODE_LABEL, node),
        ..test.clone()
    }
}
