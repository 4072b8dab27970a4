//! The most that the links can carry of a test, and how near to that healthy hardware comes.

use serde::Serialize;

use super::hardware::Hardware;
use crate::model::{Bytes, Facts, Traffic};
use crate::util::Version;

/// Of `Ceiling::plain`. Published healthy runs reach 79 to 96% where the network is the limit.
const LOW_SHARE: f64 = 0.7;
const BROKEN_SHARE: f64 = 0.5;
/// For a pair, whose rate depends more on the library's settings.
const BROKEN_SHARE_OF_PAIR: f64 = 0.25;
/// A ring's data gets about 365 of an H100's 450 GB/s; the rest is NVLink's own overhead.
const NVLINK_PAYLOAD: f64 = 0.8;
/// A GPU can borrow its neighbour's NIC, up to the rate of its PCIe link.
const PCIE_HEADROOM: f64 = 1.3;
/// A collective fills its links from this much for each rank, and from this many seconds.
const FULL_BYTES_PER_RANK: f64 = (64 << 20) as f64;
const FULL_SECONDS: f64 = 0.01;
/// A stream has many messages in flight, and needs far less.
const FULL_SECONDS_OF_STREAM: f64 = 0.0012;
/// Each halving of the size below that takes a tenth off the limits. After five, latency sets the rate.
const ALLOWANCE_PER_HALVING: f64 = 0.1;
const MAX_HALVINGS: f64 = 5.01;
/// From this many nodes, NCCL gives a pair half as many channels.
const NODES_THAT_HALVE_SENDRECV: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    #[strum(to_string = "EFA")]
    Efa,
    #[strum(to_string = "NVLink")]
    Nvlink,
}

/// All rates are in GB/s.
#[derive(Clone, Copy)]
pub struct Ceiling {
    pub link: Link,
    pub rate: f64,
    /// What an unusual algorithm or route could reach. It is never below `rate`.
    pub(super) max: f64,
    /// The ceiling of the plainest way to run the test, which a library is free to choose.
    plain: f64,
    /// Under this, the result is broken at a size that fills the link.
    broken: f64,
    full_bytes: f64,
    excuse: Option<Excuse>,
}

/// Why a result far below the ceiling shows no fault.
#[derive(Clone, Copy)]
struct Excuse {
    why: &'static str,
    /// The lowest rate that it explains.
    from: f64,
}

impl Excuse {
    fn of_any_rate(why: &'static str) -> Self {
        Self { why, from: 0.0 }
    }
}

/// Under these rates a result is low, and broken.
pub struct Limits {
    pub low: f64,
    pub broken: f64,
}

impl Ceiling {
    /// The error says why the test has none.
    pub(super) fn of(traffic: Traffic, hardware: &Hardware, facts: &Facts) -> Result<Self, String> {
        let (instance, is_local) = (hardware.instance, hardware.group.nodes == 1);
        if hardware.avoids_nvlink || !is_local && !instance.nvlink_spans_nodes {
            return match instance.caveat() {
                Some(caveat) => Err(caveat),
                None if is_local => Ok(Self::of_loopback(traffic, hardware)),
                None => Ok(Self::of_efa(traffic, hardware, facts)),
            };
        }
        match (Self::of_nvlink(traffic, hardware), is_local) {
            (Some(nvlink), true) => Ok(nvlink),
            (None, true) => {
                Err("within a node, this test uses no link whose rate is known".to_owned())
            }
            (None, false) => Ok(Self::of_efa(traffic, hardware, facts)),
            // The nodes may be in different UltraServers, so only what is too slow for EFA is broken.
            (Some(nvlink), false) => {
                Ok(Self { broken: Self::of_efa(traffic, hardware, facts).broken, ..nvlink })
            }
        }
    }

    fn new(
        link: Link,
        traffic: Traffic,
        hardware: &Hardware,
        [plain, rate, max]: [f64; 3],
    ) -> Self {
        let ranks = f64::from(hardware.group.ranks);
        let (broken_share, full_bytes) = match traffic {
            _ if traffic.is_of_pair() => {
                (BROKEN_SHARE_OF_PAIR, plain * 1e9 * FULL_SECONDS_OF_STREAM)
            }
            Traffic::Ring => (BROKEN_SHARE_OF_PAIR, plain * 1e9 * FULL_SECONDS),
            _ => (BROKEN_SHARE, (plain * 1e9 * FULL_SECONDS).max(ranks * FULL_BYTES_PER_RANK)),
        };
        let excuse = (traffic == Traffic::Gather).then(|| {
            Excuse::of_any_rate("no healthy figure of a gather or a scatter has been published")
        });
        Self {
            link,
            rate,
            max: max.max(rate),
            plain,
            broken: broken_share * plain,
            full_bytes,
            excuse,
        }
    }

    fn of_nvlink(traffic: Traffic, hardware: &Hardware) -> Option<Self> {
        let (gpu, ranks) = (hardware.gpu?, f64::from(hardware.group.ranks));
        let one_way = gpu.nvlink?;
        let [rate, max] = match traffic {
            Traffic::Stream | Traffic::TwoWayStream => return None,
            Traffic::AllReduce if gpu.has_nvls => {
                [one_way.max(2.0 * one_way * (ranks - 1.0) / (ranks + 1.0)); 2]
            }
            // Ranks that finish early lower the mean time.
            Traffic::Gather => [one_way, 2.0 * one_way],
            _ => [one_way; 2],
        };
        let ceiling =
            Self::new(Link::Nvlink, traffic, hardware, [NVLINK_PAYLOAD * one_way, rate, max]);
        let excuse = traffic
            .is_of_pair()
            .then(|| Excuse::of_any_rate("over NVLink, the blocks that copy often set the rate"));
        Some(Self { excuse: excuse.or(ceiling.excuse), ..ceiling })
    }

    /// Every hop between two GPUs of one node leaves through a NIC.
    fn of_loopback(traffic: Traffic, hardware: &Hardware) -> Self {
        let rate = hardware.instance.gpu_line_rate();
        let excuse = Some(Excuse::of_any_rate(
            "no healthy figure of EFA within one node has been published",
        ));
        Self { excuse, ..Self::new(Link::Efa, traffic, hardware, [rate, rate, 2.0 * rate]) }
    }

    fn of_efa(traffic: Traffic, hardware: &Hardware, facts: &Facts) -> Self {
        let Hardware { instance, group, .. } = *hardware;
        let [ranks, nodes, local] =
            [group.ranks, group.nodes, group.ranks_per_node()].map(f64::from);
        // What the group's ranks on one node can send: with an even share of the NICs, with the best
        // NICs that they may be next to, and with borrowed ones.
        let of_node = instance.node_line_rate() / f64::from(hardware.groups_per_node);
        let own = of_node.min(local * instance.gpu_line_rate());
        let even = match group.ranks_per_node() {
            1 => own,
            _ => own.min(local * instance.node_line_rate() / f64::from(instance.gpus)),
        };
        let borrowed = of_node.min(PCIE_HEADROOM * own);
        let of_rank = own.min(instance.gpu_line_rate());
        let device = instance.device_line_rate().min(own / local);

        // A ring sends every byte out of every node. A node must send only (nodes - 1) / nodes of them.
        let best = (ranks - 1.0) / ranks * nodes / (nodes - 1.0);
        // NCCL has kernels that work node by node from 2.29 on, and its tree beats a ring on three nodes.
        let has_new_kernels = is_at_least(facts, "nccl", "2.29") == Some(true);
        // NVSHMEM gives a rank several devices from 3.6.5 on.
        let has_rails = is_at_least(facts, "nvshmem", "3.6.5");
        let remote = (ranks - 1.0) / (ranks - local) / local;
        let rates = match traffic {
            Traffic::AllReduce if group.nodes == 2 => [even, own * best, borrowed * best],
            Traffic::AllReduce if group.nodes == 3 => [even, own, borrowed * best],
            Traffic::AllReduce | Traffic::AllGather if has_new_kernels => {
                [even, own, borrowed * best]
            }
            Traffic::AllToAll => [even, own, borrowed].map(|rate| rate * remote),
            Traffic::Gather => [even * remote, own * remote, 2.0 * borrowed * remote * local],
            Traffic::Ring if group.nodes >= NODES_THAT_HALVE_SENDRECV => {
                [of_rank / 2.0, of_rank, 2.0 * of_rank]
            }
            Traffic::Ring => [of_rank, of_rank, 2.0 * of_rank],
            // MPI takes one device for a rank, but can be set to take several.
            Traffic::Stream => [device, device, of_node],
            Traffic::TwoWayStream => [device, device, of_node].map(|rate| 2.0 * rate),
            Traffic::GpuStream if has_rails == Some(false) => [device; 3],
            Traffic::GpuStream | Traffic::Experts => [own, own, borrowed].map(|rate| rate / local),
            _ => [even, own, borrowed],
        };
        let mut ceiling = Self::new(Link::Efa, traffic, hardware, rates);
        if traffic == Traffic::GpuStream {
            ceiling.broken = BROKEN_SHARE_OF_PAIR * device;
            let why = "NVSHMEM before 3.6.5 uses one device, and the log names no version; run it with NVSHMEM_VERSION=1";
            let excuse = Excuse { why, from: ceiling.broken };
            ceiling.excuse = (has_rails.is_none() && device < ceiling.rate).then_some(excuse);
        }
        let has_slow_bus =
            instance.lacks_nvlink || hardware.gpu.is_none_or(|gpu| gpu.nvlink.is_none());
        let excuse = has_slow_bus.then(|| {
            Excuse::of_any_rate("on this instance type, PCIe or host memory may set the rate")
        });
        Self { excuse: excuse.or(ceiling.excuse), ..ceiling }
    }

    /// For a rate that is the sum of both directions.
    pub(super) fn both_ways(self) -> Self {
        let [rate, max, plain, broken] =
            [self.rate, self.max, self.plain, self.broken].map(|it| 2.0 * it);
        Self { rate, max, plain, broken, ..self }
    }

    /// None for a size that is too small to show what the link can carry.
    pub(super) fn limits(&self, size: Bytes) -> Option<Limits> {
        let halvings = (self.full_bytes / size.0 as f64).log2().max(0.0);
        let allowance = 1.0 - ALLOWANCE_PER_HALVING * halvings;
        (halvings <= MAX_HALVINGS).then_some(Limits {
            low: LOW_SHARE * self.plain * allowance,
            broken: self.broken * allowance,
        })
    }

    /// Why this rate shows no fault though it is low, if there is such a reason.
    pub(super) fn excuse(&self, rate: f64) -> Option<&'static str> {
        self.excuse.filter(|excuse| rate >= excuse.from).map(|excuse| excuse.why)
    }

    /// A result that reaches this is healthy at any size.
    pub(super) fn healthy_rate(&self) -> f64 {
        LOW_SHARE * self.plain
    }

    /// The first power of two that fills the link.
    pub(super) fn full_size(&self) -> Bytes {
        Bytes((self.full_bytes as u64).checked_next_power_of_two().unwrap_or(u64::MAX))
    }
}

/// None if the version is unknown.
fn is_at_least(facts: &Facts, component: &str, since: &str) -> Option<bool> {
    let version: Version = facts.versions.get(component)?.parse().ok()?;
    Some(version.compare(&since.parse().ok()?).is_ge())
}
