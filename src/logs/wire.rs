//! Whether a step's traffic crossed EFA, by its log and by its nodes' counters.

use super::nics;
use crate::model::{
    ASSUMED_GPUS, Cluster, Configuration, DeviceCounters, EfaBytes, Facts, FindingKind,
    Observation, Placement, Run, Traffic, Unit,
};
use crate::util::text;

/// Of the bytes that a test must send. A reading may be a few milliseconds old.
const PROOF_SHARE: f64 = 0.9;
/// Below this share, EFA carried no more than the ranks' start-up.
const UNUSED_SHARE: f64 = 0.1;
/// For each node of a test whose volume we don't know. MPI's start-up alone stays far below it.
const PROOF_BYTES_PER_NODE: f64 = (1 << 20) as f64;

/// What a step's job recorded of the network.
pub struct Wire<'a> {
    pub cluster: &'a Cluster,
    /// Empty if none could be read.
    pub counters: &'a [DeviceCounters],
}

impl Wire<'_> {
    pub(super) fn observe(&self, run: &mut Run, step: &Configuration) -> Vec<Observation> {
        if run.printed_rows == 0 || !step.layout.uses_network() {
            return Vec::new();
        }
        let min_bytes = min_bytes(run, step).filter(|_| !self.may_use_nvlink(step));
        let sum = |counter: fn(&DeviceCounters) -> u64| {
            self.counters.iter().map(counter).fold(0, u64::saturating_add)
        };
        let hosts = self.counters.chunk_by(|a, b| a.host == b.host).count();
        run.facts.efa_counters = (hosts >= step.layout.nodes as usize).then(|| EfaBytes {
            sent_bytes: sum(|device| device.sent_bytes),
            min_bytes,
            retransmitted_bytes: sum(|device| device.retransmitted_bytes),
        });
        let doubt = step.must_show_efa.then(|| self.doubt(run, step)).flatten();
        if step.must_show_efa && doubt.is_none() && run.facts.efa_counters.is_some() {
            run.facts.transport.get_or_insert_with(|| Facts::EFA.to_owned());
        }
        let fills_nodes =
            self.cluster.gpus_per_node.unwrap_or(ASSUMED_GPUS) == step.layout.ranks_per_node;
        let is_even = fills_nodes
            && min_bytes.is_some()
            && run.traffic.is_some_and(|traffic| traffic.loads_every_nic());
        let devices = self.cluster.instance.as_ref().map(|instance| instance.efa_devices);
        let uneven = if is_even { nics::uneven(self.counters, devices) } else { Vec::new() };
        doubt.into_iter().chain(uneven).chain(nics::retransmitting(self.counters)).collect()
    }

    fn may_use_nvlink(&self, step: &Configuration) -> bool {
        step.needs_gpus
            && step.layout.placement != Placement::NetworkOnly
            && self.cluster.instance.as_ref().is_some_and(|instance| instance.nvlink_spans_nodes)
    }

    /// The other nodes can send more than they must, and so make up the sum.
    fn silent_node(&self, run: &Run, share: u64) -> Option<&str> {
        run.traffic.filter(|traffic| traffic.loads_every_nic())?;
        let sent =
            |node: &[DeviceCounters]| node.iter().map(|it| it.sent_bytes as f64).sum::<f64>();
        let mut nodes = self.counters.chunk_by(|a, b| a.host == b.host);
        nodes
            .find(|node| sent(node) < UNUSED_SHARE * share as f64)
            .map(|node| node[0].host.as_str())
    }

    /// None if the step is shown to have used EFA, or if its log has already shown the contrary.
    fn doubt(&self, run: &Run, step: &Configuration) -> Option<Observation> {
        // Over NVLink, a test with a ceiling needs no EFA, and its assessment would show TCP.
        let has_ceiling = run.traffic.is_some_and(Traffic::has_ceiling);
        if run.facts.is_over_sockets() || has_ceiling && self.may_use_nvlink(step) {
            return None;
        }
        let is_pinned = step.env.get("FI_PROVIDER").is_some_and(|provider| provider == Facts::EFA);
        let log_shows_efa = run.facts.is_over_efa() || run.facts.is_over_libfabric() && is_pinned;
        let is_custom = step.metrics.is_some();
        let remedy = match is_custom {
            true => {
                "check that the command is built and set up for EFA; if it is not meant to use EFA, give it `efa: false`"
            }
            false => {
                "`fabricbench doctor SWEEP --cluster` checks EFA in the container; on a cluster without EFA, set `efa: false` under `cluster`"
            }
        };
        let unproven =
            |cause: String| Some(Observation::new(FindingKind::EfaUnproven, cause).remedy(remedy));
        let Some(EfaBytes { sent_bytes, min_bytes, .. }) = run.facts.efa_counters else {
            // Without an instance type or an EFA device, nothing says that a user's command is for EFA.
            if log_shows_efa || is_custom && self.cluster.instance.is_none() {
                return None;
            }
            return unproven(
                "nothing shows that it used EFA: its log doesn't say so, and no EFA counters could be read on its nodes".to_owned(),
            );
        };
        let (sent, shown) = (sent_bytes as f64, text::traffic(sent_bytes));
        let Some(min_bytes) = min_bytes else {
            if log_shows_efa || sent >= PROOF_BYTES_PER_NODE * f64::from(step.layout.nodes) {
                return None;
            }
            return unproven(format!(
                "nothing shows that it used EFA: its log doesn't say so, and the EFA devices sent only {shown}"
            ));
        };
        let amounts =
            format!("the EFA devices sent {shown} of at least {}", text::traffic(min_bytes));
        match sent / min_bytes as f64 {
            PROOF_SHARE.. => {
                self.silent_node(run, min_bytes / u64::from(step.layout.nodes)).and_then(|host| {
                    unproven(format!(
                        "the EFA devices of {host} sent next to none of that node's share"
                    ))
                })
            }
            _ if log_shows_efa => unproven(format!("its log names EFA, but {amounts}")),
            UNUSED_SHARE.. => {
                unproven(format!("only a part of its traffic is shown on EFA: {amounts}"))
            }
            _ => {
                let cause =
                    format!("the traffic took another way than EFA, most likely TCP: {amounts}");
                Some(Observation::new(FindingKind::EfaUnused, cause).remedy(remedy))
            }
        }
    }
}

/// Each row stands for its timed iterations, or for one if the log doesn't give their number.
fn min_bytes(run: &Run, step: &Configuration) -> Option<u64> {
    let (traffic, layout) = (run.traffic?, step.layout);
    // Within a node, a device may loop its packets back without counting them.
    if layout.nodes == 1 {
        return None;
    }
    if traffic == Traffic::Experts {
        // Every program runs each phase at least once, and the round trip comes first.
        let (.., of_rank) = run.values().find(|(.., metric, _)| metric.unit == Unit::Bytes)?;
        return Some((of_rank.number() * f64::from(layout.ranks())) as u64)
            .filter(|bytes| *bytes > 0);
    }
    let iterations = run.facts.arguments.get("iters").and_then(|count| count.parse::<u32>().ok());
    let rows =
        run.values().filter(|(.., metric, value)| metric.is_tested() && value.defect.is_none());
    let once: f64 =
        rows.filter_map(|(_, size, ..)| Some(traffic.min_bytes(size?, layout.group()))).sum();
    let groups = layout.ranks() / layout.group_ranks();
    Some((once * f64::from(groups) * f64::from(iterations.unwrap_or(1))) as u64)
        .filter(|bytes| *bytes > 0)
}
