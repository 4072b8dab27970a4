//! Where and how a sweep runs.

use serde::{Deserialize, Serialize};

use super::instance::Instance;
use super::size::Bytes;
use super::slurm_options::SlurmOptions;
use crate::util::yaml::yaml_enum;

/// What nearly all EFA instances with GPUs have.
pub const ASSUMED_GPUS: u32 = 8;
const DEFAULT_MAX_JOBS: u32 = 50;
/// NCCL's and NVSHMEM's INFO lines come to a few dozen KiB for each rank.
const DEFAULT_LOG_BYTES: u64 = 16 << 20;
const DEFAULT_LOG_BYTES_PER_RANK: u64 = 128 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    /// The name of its back end.
    pub launcher: String,
    pub container: Container,
    pub instance: Option<Instance>,
    pub gpus_per_node: Option<u32>,
    /// Whether traffic between nodes should go over EFA.
    pub efa: bool,
    pub exclusive: bool,
    /// Whether to ask the scheduler for GPUs.
    pub gres: bool,
    pub mpi: String,
    pub nvshmem_bootstrap: Option<Bootstrap>,
    /// Of one job. None where jobs have no limit.
    pub time_limit_seconds: Option<u64>,
    pub max_jobs: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_log_size: Option<Bytes>,
    /// As `SOURCE:TARGET`, perhaps with `:ro`.
    pub mounts: Vec<String>,
    pub slurm: SlurmOptions,
    /// For srun or mpirun.
    pub launcher_flags: Vec<String>,
    pub container_flags: Vec<String>,
}

impl Cluster {
    pub fn max_jobs(&self) -> usize {
        self.max_jobs.unwrap_or(DEFAULT_MAX_JOBS) as usize
    }

    /// On each node, for a job that uses that many.
    pub fn gpus_to_ask_for(&self, used: Option<u32>) -> Option<u32> {
        used.map(|used| self.gpus_per_node.unwrap_or(used)).filter(|_| self.gres)
    }

    /// Of one step.
    pub fn max_log_size(&self, ranks: u32) -> Bytes {
        let default = DEFAULT_LOG_BYTES + DEFAULT_LOG_BYTES_PER_RANK * u64::from(ranks);
        self.max_log_size.unwrap_or(Bytes(default))
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Container {
    Pyxis,
    Apptainer,
    None,
}

yaml_enum!(Container, "container");

/// How NVSHMEM's ranks find each other.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Bootstrap {
    Pmix,
    Pmi2,
    Mpi,
}

yaml_enum!(Bootstrap, "nvshmem_bootstrap");

/// What a back end can do, as far as planning and messages need to know. It has no default, so a
/// new back end must answer each question.
pub struct Capabilities {
    /// The value of `launcher` that chooses it.
    pub name: &'static str,
    /// Whether jobs wait in a queue for nodes, and outlive us. Otherwise they run on this machine.
    pub has_queue: bool,
    pub expects_efa: bool,
    pub containers: &'static [Container],
    /// The keys of `cluster` that it has no use for.
    pub unused_keys: &'static [&'static str],
    /// Where its way of starting ranks leaves no choice.
    pub bootstrap: Option<Bootstrap>,
}
