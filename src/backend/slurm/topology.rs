//! Which nodes Slurm has for us, and the switches above them.

use std::collections::{BTreeMap, HashSet};

use super::commands::{ask, is_chosen_partition};
use crate::backend::interface::Topology;
use crate::model::{Cluster, SlurmKey};
use crate::util::{Error, Result};

fn scontrol(cluster: &Cluster, words: &[&str]) -> Result<String> {
    ask(cluster, "scontrol", &[&["show"], words].concat())
}

fn expand(cluster: &Cluster, list: &str) -> Result<HashSet<String>> {
    let names = scontrol(cluster, &["hostnames", list])
        .map_err(|error| error.hint("write a list as Slurm does: gpu-[1-8]"))?;
    Ok(names.lines().map(str::to_owned).collect())
}

/// As Slurm writes a list: `gpu-[3,7-8]`.
pub fn compress(cluster: &Cluster, nodes: &[&str]) -> Result<String> {
    Ok(scontrol(cluster, &["hostlistsorted", &nodes.join(",")])?.trim().to_owned())
}

/// The idle nodes of the cluster's partition. Those that are `named` are also waited for if busy.
pub fn list(cluster: &Cluster, named: Option<&str>) -> Result<Topology> {
    let [named, excluded] =
        [named.or(cluster.slurm.get(SlurmKey::Nodelist)), cluster.slurm.get(SlurmKey::Exclude)]
            .map(|list| list.map(|list| expand(cluster, list)).transpose());
    let (mut unseen, excluded) = (named?, excluded?.unwrap_or_default());
    let is_named = unseen.is_some();
    let states = ask(cluster, "sinfo", &["--noheader", "--all", "--Node", "--format=%N %P %t"])?;
    let (mut switches, mut seen) = (switches(cluster)?, HashSet::new());
    let mut listing = Topology { nodes: Vec::new(), left_out: Vec::new() };
    for line in states.lines() {
        let [node, partition, state] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            continue;
        };
        if !is_chosen_partition(cluster, partition)
            || !unseen.as_mut().map_or_else(|| seen.insert(node), |named| named.remove(node))
            || excluded.contains(node)
        {
            continue;
        }
        // `~` is a cloud node that is powered down: testing it would start, and pay for, a new instance.
        let is_busy = ["idle~", "mix", "alloc", "comp", "resv", "plnd"].contains(&state);
        match state == "idle"
            || is_named && is_busy
            || state == "resv" && cluster.slurm.get(SlurmKey::Reservation).is_some()
        {
            true => {
                listing.nodes.push((node.to_owned(), switches.remove(node).unwrap_or_default()))
            }
            false => listing.left_out.push((node.to_owned(), state.to_owned())),
        }
    }
    match unseen.into_iter().flatten().min() {
        Some(stray) => Err(Error::new(format!("the partition has no node {stray}"))
            .hint("check the list against `sinfo`, and `partition` under `cluster`")),
        None => Ok(listing),
    }
}

/// The nodes that will start no job until someone acts, each with its state.
pub fn out_of_service(cluster: &Cluster) -> Result<BTreeMap<String, String>> {
    let arguments = ["--noheader", "--all", "--Node", "--states=down,drain,fail", "--format=%N %T"];
    let listing = ask(cluster, "sinfo", &arguments)?;
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs
        .map(|(node, state)| (node.to_owned(), state.trim_end_matches('*').to_owned()))
        .collect())
}

/// From the tree or the block plugin. Without either, Slurm prints nothing or refuses.
fn switches(cluster: &Cluster) -> Result<BTreeMap<String, Vec<String>>> {
    let listing = scontrol(cluster, &["topology"]).unwrap_or_default();
    let field = |line: &str, name: &str| {
        line.split_whitespace().find_map(|word| Some(word.strip_prefix(name)?.to_owned()))
    };
    let switch = |line: &str| {
        let level: u32 = field(line, "Level=").and_then(|level| level.parse().ok()).unwrap_or(0);
        Some((
            level,
            field(line, "SwitchName=").or(field(line, "BlockName="))?,
            field(line, "Nodes=")?,
        ))
    };
    let mut all: Vec<_> = listing.lines().filter_map(switch).collect();
    all.sort();
    let mut above: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (_, name, nodes) in all {
        expand(cluster, &nodes)?
            .into_iter()
            .for_each(|node| above.entry(node).or_default().push(name.clone()));
    }
    Ok(above)
}
