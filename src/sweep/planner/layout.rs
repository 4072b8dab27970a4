//! Where a benchmark's ranks go: its placements, nodes and ranks on each node.

use crate::model::Placement::{self, EachNode, InterNode, IntraNode, NetworkOnly};
use crate::model::{ASSUMED_GPUS, Capabilities, Cluster, Layout};
use crate::suites::{Benchmark, Ranks};
use crate::sweep::loaded::{BenchmarkEntry, Selected, Sweep};
use crate::util::{Error, Result};

/// A layout as an entry asks for it, which may leave the ranks to the benchmark and its options.
pub struct LayoutRequest {
    placement: Placement,
    nodes: u32,
    pub ranks_per_node: Option<u32>,
}

impl LayoutRequest {
    /// An error if it is impossible for this benchmark.
    pub fn layout(
        &self,
        kind: Ranks,
        entry: &BenchmarkEntry,
        selected: &Selected,
        sweep: &Sweep,
    ) -> Result<Layout> {
        let cluster = &sweep.cluster;
        let Self { placement, nodes, .. } = *self;
        let ranks_per_node = self.ranks_per_node.unwrap_or(match kind {
            Ranks::PerGpu | Ranks::SharingGpus => cluster.gpus_per_node.unwrap_or(ASSUMED_GPUS),
            Ranks::Pair => (2 / nodes).max(1),
            Ranks::PerNode => 1,
        });
        check(Layout { placement, nodes, ranks_per_node }, kind, entry, selected, sweep)
    }
}

pub fn requests(
    entry: &BenchmarkEntry,
    benchmark: &Benchmark,
    launcher: &Capabilities,
) -> Result<Vec<LayoutRequest>> {
    let mut counts = Vec::from_iter(entry.ranks_per_node.iter().copied().map(Some));
    counts.resize(counts.len().max(1), None);
    let with_counts = |(placement, nodes)| {
        counts.iter().map(move |&ranks_per_node| LayoutRequest { placement, nodes, ranks_per_node })
    };
    Ok(placements(entry, benchmark, launcher)?.into_iter().flat_map(with_counts).collect())
}

/// Each with its number of nodes.
fn placements(
    entry: &BenchmarkEntry,
    benchmark: &Benchmark,
    launcher: &Capabilities,
) -> Result<Vec<(Placement, u32)>> {
    let by_count = |nodes: &u32| (if *nodes == 1 { IntraNode } else { InterNode }, *nodes);
    if entry.placements.is_empty() {
        // A test of one link is worth running on both kinds of link.
        let has_both = benchmark.ranks == Ranks::Pair
            && benchmark.one_node_only.is_none()
            && launcher.has_queue
            && entry.ranks_per_node.is_empty();
        let default: &[u32] = if has_both { &[1, 2] } else { &[1] };
        return Ok(if entry.nodes.is_empty() { default } else { &entry.nodes }
            .iter()
            .map(by_count)
            .collect());
    }
    // `placement: [intra-node, network-only]` with `nodes: [1, 2]` gives each placement its own count.
    let is_one_taken = entry.nodes.iter().any(|nodes| *nodes > 1)
        && entry.placements.iter().any(|placement| matches!(placement, IntraNode | EachNode));
    let mut requests = Vec::new();
    for &placement in &entry.placements {
        let fewest = if placement == NetworkOnly && !is_one_taken { 1 } else { 2 };
        let counts =
            entry.nodes.iter().filter(|nodes| **nodes >= fewest).map(|nodes| (placement, *nodes));
        match placement {
            IntraNode | EachNode => requests.push((placement, 1)),
            _ if entry.nodes.is_empty() => requests.push((placement, 2)),
            _ if counts.clone().next().is_some() => requests.extend(counts),
            _ => {
                return Err(Error::new(format!("{} needs two nodes or more", placement.name()))
                    .hint("raise `nodes`, or remove it"));
            }
        }
    }
    match entry.nodes.iter().find(|nodes| !requests.iter().any(|request| request.1 == **nodes)) {
        Some(unused) => Err(Error::new(format!("no placement here runs on {unused} nodes"))
            .hint(format!("add {} to `placement`, or remove that key", by_count(unused).0.name()))),
        None => Ok(requests),
    }
}

fn check(
    layout: Layout,
    kind: Ranks,
    entry: &BenchmarkEntry,
    selected: &Selected,
    sweep: &Sweep,
) -> Result<Layout> {
    let (benchmark, cluster) = (&selected.benchmark, &sweep.cluster);
    let ranks = layout.ranks();
    let gpus_in_use =
        layout.nodes * layout.ranks_per_node.min(cluster.gpus_per_node.unwrap_or(ASSUMED_GPUS));
    check_one_node(benchmark.one_node_only.as_deref(), layout, cluster)?;
    if let Some(why) = benchmark.needs_two_gpus.as_ref().filter(|_| gpus_in_use < 2) {
        return Err(Error::new(format!("it needs two GPUs or more: {why}"))
            .hint("run it on a node with several GPUs, and a rank on each"));
    }
    if layout.placement == NetworkOnly && !selected.family.info.has_network_only {
        return Err(Error::new("only nccl-tests can run network-only")
            .hint("use inter-node with `ranks_per_node: 1`"));
    }
    if layout.placement == NetworkOnly && ranks < 2 {
        return Err(Error::new("network-only needs two ranks or more")
            .hint("raise `nodes` or `ranks_per_node`"));
    }
    if benchmark.ranks == Ranks::Pair && ranks != 2 {
        return Err(Error::new(format!("it takes exactly 2 ranks, not {ranks}"))
            .hint("use one node with two ranks, or two nodes with one each"));
    }
    if let Some(max) = benchmark.max_ranks.filter(|max| ranks > *max) {
        return Err(Error::new(format!("it takes at most {max} ranks, not {ranks}"))
            .hint("lower `nodes` or `ranks_per_node`"));
    }
    if !sweep.launcher.has_queue {
        if layout.nodes > 1 && !entry.placements.is_empty() {
            return Err(Error::new(format!(
                "the {} launcher has only this one node",
                cluster.launcher
            ))
            .hint("use `placement: intra-node`, or `launcher: slurm`"));
        }
        let placement = if layout.nodes > 1 { IntraNode } else { layout.placement };
        return Ok(Layout { placement, nodes: 1, ranks_per_node: ranks });
    }
    match cluster.gpus_per_node {
        Some(gpus) if kind == Ranks::PerGpu && layout.ranks_per_node > gpus => {
            let message = format!(
                "each rank needs a GPU, and a node has {gpus}, not {}",
                layout.ranks_per_node
            );
            Err(Error::new(message).hint("lower `ranks_per_node`"))
        }
        _ => Ok(layout),
    }
}

/// Whether NVLink doesn't join all of its nodes.
pub fn leaves_nvlink(layout: Layout, cluster: &Cluster) -> bool {
    layout.nodes > 1 && !cluster.instance.as_ref().is_some_and(|it| it.nvlink_spans_nodes)
}

/// `why` is the reason that a test can't leave an NVLink domain, if it can't.
pub fn check_one_node(why: Option<&str>, layout: Layout, cluster: &Cluster) -> Result<()> {
    match why.filter(|_| leaves_nvlink(layout, cluster)) {
        Some(why) => Err(Error::new(format!("it can't run across nodes: {why}"))
            .hint("use `placement: intra-node`")),
        None => Ok(()),
    }
}
