//! How a benchmark's data moves between ranks, and so what must cross the network.

use serde::{Deserialize, Serialize};

use super::size::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Traffic {
    AllReduce,
    /// And its mirror image, reduce-scatter.
    AllGather,
    AllToAll,
    /// And reduce.
    Broadcast,
    /// And scatter.
    Gather,
    /// Each rank sends to the next.
    Ring,
    /// One rank sends to another without waiting, from any kind of memory.
    Stream,
    /// The same in both directions at once. Its rate is their sum.
    TwoWayStream,
    /// A stream between GPUs, and so over NVLink where there is any.
    GpuStream,
    /// One rank sends to another, and waits.
    PingPong,
    /// An array of the row's size is spread over the ranks, and transposed.
    Transpose,
    /// Tokens go to their experts and back. The size doesn't tell how many bytes that is, so each series does.
    Experts,
}

/// Ranks that communicate with each other, spread evenly over nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Group {
    pub ranks: u32,
    pub nodes: u32,
}

impl Group {
    pub fn ranks_per_node(self) -> u32 {
        self.ranks / self.nodes
    }
}

impl Traffic {
    /// The least that all nodes together send in one operation, whatever the algorithm.
    pub fn min_bytes(self, size: Bytes, group: Group) -> f64 {
        let (ranks, nodes) = (f64::from(group.ranks), f64::from(group.nodes));
        let remote_share = (nodes - 1.0) / nodes;
        let copies = match self {
            Self::AllReduce => 2.0 * (nodes - 1.0),
            Self::AllGather | Self::Broadcast => nodes - 1.0,
            Self::AllToAll => ranks * remote_share,
            Self::Gather | Self::Transpose => remote_share,
            Self::Ring => nodes,
            Self::Stream | Self::TwoWayStream | Self::GpuStream | Self::PingPong => 1.0,
            Self::Experts => 0.0,
        };
        size.0 as f64 * copies
    }

    /// Whether every rank of a node sends its share, so that a full node uses all its NICs alike.
    pub fn loads_every_nic(self) -> bool {
        matches!(self, Self::AllReduce | Self::AllGather | Self::AllToAll)
    }

    pub fn is_of_pair(self) -> bool {
        matches!(self, Self::Stream | Self::TwoWayStream | Self::GpuStream | Self::PingPong)
    }

    /// Whether a link's rate is what limits it.
    pub fn has_ceiling(self) -> bool {
        !matches!(self, Self::PingPong | Self::Transpose)
    }
}

/// How far one EFA device's counters rose during a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceCounters {
    pub host: String,
    pub device: String,
    pub sent_bytes: u64,
    pub received_bytes: u64,
    pub retransmitted_bytes: u64,
    pub retransmitted_packets: u64,
    pub timeouts: u64,
}

/// What the EFA devices of all of a step's nodes sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct EfaBytes {
    pub sent_bytes: u64,
    /// What the test must have sent, where that follows from its table.
    pub min_bytes: Option<u64>,
    pub retransmitted_bytes: u64,
}
