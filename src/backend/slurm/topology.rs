//! Which nodes Slurm has for us, and the switches above them.

use std::collections::{BTreeMap, HashSet};

use super::commands::{ask, is_chosen_partition};
use super::constraint;
use super::node_state::{NodeState, without_suffix};
use crate::backend::interface::{NodeRequest, Topology};
use crate::model::{Cluster, NodeNeeds, SlurmKey};
use crate::util::{Error, Result, text};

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

/// A line of sinfo's.
struct ListedNode<'a> {
    name: &'a str,
    partition: &'a str,
    state: &'a str,
    cpus: u32,
    gpus: u32,
    features: &'a str,
}

impl<'a> ListedNode<'a> {
    const FORMAT: &'static str = "--format=%N|%P|%t|%c|%G|%f";

    fn parse(line: &'a str) -> Option<Self> {
        let [name, partition, state, cpus, gres, features] =
            Vec::from_iter(line.splitn(6, '|').map(str::trim))[..]
        else {
            return None;
        };
        let cpus = cpus.trim_end_matches('+').parse().ok()?;
        Some(Self { name, partition, state, cpus, gpus: count_gpus(gres), features })
    }
}

/// In a list such as `gpu:h100:8(S:0-1),efa:4`.
fn count_gpus(gres: &str) -> u32 {
    let count = |entry: &str| {
        let entry = entry.split('(').next()?;
        let last = entry.rsplit(':').next()?;
        (entry.split(':').next()? == "gpu").then(|| last.parse().unwrap_or(1))
    };
    gres.split(',').filter_map(count).sum()
}

/// What a job asks of each of its nodes.
struct Demands {
    needs: NodeNeeds,
    constraint: Option<String>,
    /// The nodes of its reservation.
    reserved: Option<HashSet<String>>,
}

impl Demands {
    fn of(cluster: &Cluster, needs: NodeNeeds) -> Result<Self> {
        // sbatch takes the shell's default where the sweep has none.
        let option = |key, variable| {
            let default = || std::env::var(variable).ok().filter(|value| !value.is_empty());
            cluster.slurm.get(key).map(str::to_owned).or_else(default)
        };
        let reservation = option(SlurmKey::Reservation, "SBATCH_RESERVATION");
        Ok(Self {
            needs,
            constraint: option(SlurmKey::Constraint, "SBATCH_CONSTRAINT"),
            reserved: reservation.map(|names| reserved_nodes(cluster, &names)).transpose()?,
        })
    }

    /// Why the node could never take the job.
    fn unmet_by(&self, node: &ListedNode) -> Result<Option<String>> {
        if let Some(expression) = &self.constraint
            && !constraint::is_met(expression, node.features)?
        {
            return Ok(Some(format!("its features don't match {expression}")));
        }
        if self.reserved.as_ref().is_some_and(|reserved| !reserved.contains(node.name)) {
            return Ok(Some("it is not in the reservation".to_owned()));
        }
        let counts = [("GPU", node.gpus, self.needs.gpus), ("CPU", node.cpus, self.needs.cpus)];
        Ok(counts.into_iter().find(|(_, has, needed)| has < needed).map(|(noun, has, needed)| {
            format!("it has {}, and the job needs {needed}", text::count(has as usize, noun))
        }))
    }
}

fn reserved_nodes(cluster: &Cluster, names: &str) -> Result<HashSet<String>> {
    let listing = scontrol(cluster, &["--oneliner", "reservation"])?;
    let mut nodes = HashSet::new();
    for name in names.split(',') {
        let line = listing.lines().find(|line| field(line, "ReservationName=") == Some(name));
        let list = line.and_then(|line| field(line, "Nodes=")).ok_or_else(|| {
            Error::new(format!("Slurm has no reservation {name}"))
                .hint("check `reservation` under `cluster` against `scontrol show reservation`")
        })?;
        nodes.extend(expand(cluster, list)?);
    }
    Ok(nodes)
}

/// The nodes of the cluster's partition that can take the job.
pub fn list(cluster: &Cluster, request: &NodeRequest) -> Result<Topology> {
    let named = request.named.or(cluster.slurm.get(SlurmKey::Nodelist));
    let [named, excluded] = [named, cluster.slurm.get(SlurmKey::Exclude)]
        .map(|list| list.map(|list| expand(cluster, list)).transpose());
    let (mut unseen, excluded) = (named?, excluded?.unwrap_or_default());
    let (is_named, demands) = (unseen.is_some(), Demands::of(cluster, request.needs)?);
    let lines = ask(cluster, "sinfo", &["--noheader", "--all", "--Node", ListedNode::FORMAT])?;
    let (mut switches, mut seen) = (switches(cluster)?, HashSet::new());
    let mut listing = Topology { nodes: Vec::new(), left_out: Vec::new(), is_named };
    for node in lines.lines().filter_map(ListedNode::parse) {
        let name = node.name;
        if !is_chosen_partition(cluster, node.partition)
            || !unseen.as_mut().map_or_else(|| seen.insert(name), |named| named.remove(name))
            || excluded.contains(name)
        {
            continue;
        }
        let is_taken = match NodeState::parse(node.state) {
            NodeState::Idle | NodeState::Booting => true,
            NodeState::Busy => is_named || request.takes_busy,
            NodeState::Reserved => is_named || demands.reserved.is_some(),
            NodeState::PoweredDown => is_named,
            NodeState::OutOfService => false,
        };
        match demands.unmet_by(&node)? {
            Some(reason) if is_named => {
                return Err(Error::new(format!("{name} can't take the job: {reason}")).hint(
                    "take it off the list of nodes, or change `cluster`; without GPU GRES, set `gres: false`",
                ));
            }
            Some(reason) => listing.left_out.push((name.to_owned(), reason)),
            None if is_taken => {
                listing.nodes.push((name.to_owned(), switches.remove(name).unwrap_or_default()))
            }
            None => listing.left_out.push((name.to_owned(), node.state.to_owned())),
        }
    }
    let listed = lines.lines().filter_map(ListedNode::parse).map(|node| node.name);
    for name in hidden_nodes(cluster, listed)? {
        let is_wanted = unseen.as_mut().is_none_or(|named| named.remove(&name));
        if is_wanted && !excluded.contains(&name) {
            // What such a node has is hidden too, so only sbatch can tell that it doesn't fit.
            match is_named {
                true => {
                    let above = switches.remove(&name).unwrap_or_default();
                    listing.nodes.push((name, above))
                }
                false => listing.left_out.push((name, "powered down, or not set up".to_owned())),
            }
        }
    }
    match unseen.into_iter().flatten().min() {
        Some(stray) => Err(Error::new(format!("the partition has no node {stray}"))
            .hint("check the list against `sinfo`, and `partition` under `cluster`")),
        None => Ok(listing),
    }
}

/// The partition's nodes that sinfo has not `listed`. Without `PrivateData=cloud`, Slurm 22.05 hides a
/// cloud node while it is powered down. Every release hides a `FUTURE` one.
fn hidden_nodes<'a>(
    cluster: &Cluster,
    listed: impl Iterator<Item = &'a str>,
) -> Result<Vec<String>> {
    let mut nodes = HashSet::new();
    for line in scontrol(cluster, &["--oneliner", "--all", "partition"])?.lines() {
        let star = if field(line, "Default=") == Some("YES") { "*" } else { "" };
        if let Some((name, list)) = field(line, "PartitionName=").zip(field(line, "Nodes="))
            && is_chosen_partition(cluster, &format!("{name}{star}"))
            && list != "(null)"
        {
            nodes.extend(expand(cluster, list)?);
        }
    }
    listed.for_each(|name| _ = nodes.remove(name));
    let mut nodes = Vec::from_iter(nodes);
    nodes.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    Ok(nodes)
}

/// A hidden node that failed to boot shows only in the reason of a job that waits for it.
fn unavailable_hidden_nodes(cluster: &Cluster) -> Result<Vec<String>> {
    let user = format!("--user={}", rustix::process::getuid().as_raw());
    let arguments = ["--noheader", "--all", "--states=pending", &user, "--format=%r"];
    let reasons = ask(cluster, "squeue", &arguments)?;
    let lists = reasons.lines().filter_map(|reason| field(reason, "UnavailableNodes:"));
    let lists = Vec::from_iter(lists.filter(|list| !list.is_empty()));
    if lists.is_empty() {
        return Ok(Vec::new());
    }
    let listed = ask(cluster, "sinfo", &["--noheader", "--all", "--Node", "--format=%N"])?;
    let mut nodes = expand(cluster, &lists.join(","))?;
    listed.lines().for_each(|name| _ = nodes.remove(name.trim()));
    Ok(Vec::from_iter(nodes))
}

/// The nodes that will start no job until someone acts, each with its state.
pub fn out_of_service(cluster: &Cluster) -> Result<BTreeMap<String, String>> {
    let arguments = ["--noheader", "--all", "--Node", "--states=down,drain,fail", "--format=%N %T"];
    let listing = ask(cluster, "sinfo", &arguments)?;
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    let shown = pairs.map(|(node, state)| (node.to_owned(), without_suffix(state).to_owned()));
    let hidden = unavailable_hidden_nodes(cluster)?.into_iter();
    Ok(shown.chain(hidden.map(|node| (node, "powered down and unavailable".to_owned()))).collect())
}

/// The rest of the word that starts with `name`.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_whitespace().find_map(|word| word.strip_prefix(name))
}

/// From the tree or the block plugin. Without either, Slurm prints nothing or refuses.
fn switches(cluster: &Cluster) -> Result<BTreeMap<String, Vec<String>>> {
    let listing = scontrol(cluster, &["topology"]).unwrap_or_default();
    let switch = |line| {
        let level: u32 = field(line, "Level=").and_then(|level| level.parse().ok()).unwrap_or(0);
        let name = field(line, "SwitchName=").or(field(line, "BlockName="))?;
        Some((level, name, field(line, "Nodes=")?))
    };
    let mut all: Vec<_> = listing.lines().filter_map(switch).collect();
    all.sort();
    let mut above: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (_, name, nodes) in all {
        expand(cluster, nodes)?
            .into_iter()
            .for_each(|node| above.entry(node).or_default().push(name.to_owned()));
    }
    Ok(above)
}

#[cfg(test)]
mod tests {
    #[test]
    fn gpus_are_counted_among_other_resources() {
        let lists = ["(null)", "gpu:8", "efa:4,gpu:h100:8(S:0,1)", "gpu:a:2,gpu:b:1", "gpumem:80"];
        assert_eq!(lists.map(super::count_gpus), [0, 8, 8, 3, 0]);
    }
}
