//! What the cluster did to a job, for which no benchmark is to blame.

use serde::{Deserialize, Serialize};

/// Job scripts write these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TroubleCause {
    NodeLost,
    NodeWedged,
    GpuLost,
    NoContainer,
    NoImage,
    NoMount,
    NoSpace,
    NoFolder,
    Preempted,
    Suspended,
    DiskFull,
    LaunchFailed,
    ImageReplaced,
    ImageUnreadable,
    /// Cancelled, requeued or out of time.
    Stopped,
}

impl TroubleCause {
    pub fn is_of_a_node(self) -> bool {
        self <= Self::NoFolder
    }

    /// Whether the job gives up its nodes for it.
    pub fn ends_job(self) -> bool {
        self.is_of_a_node() || self == Self::Preempted
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::NodeLost => "the node stopped answering",
            Self::NodeWedged => "a step could not be killed",
            Self::GpuLost => "nvidia-smi fails",
            Self::NoContainer => "the node could not unpack or start an image",
            Self::NoImage => "the node can't read an image",
            Self::NoMount => "the node lacks the source of a mount",
            Self::NoSpace => "the node's /tmp or /dev/shm is full",
            Self::NoFolder => "the node can't see or write to the run folder",
            Self::Preempted => "the job was preempted",
            Self::Suspended => "the job was suspended",
            Self::DiskFull => "the run folder could not be written to, as on a full disk",
            Self::LaunchFailed => "Slurm could not start a step",
            Self::ImageReplaced => "an image was replaced",
            Self::ImageUnreadable => {
                "no node can read an image, which must be on a shared file system"
            }
            Self::Stopped => "the job was stopped",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub cause: TroubleCause,
    /// Those that were at fault, if any.
    pub nodes: Vec<String>,
    pub job_id: String,
    /// Of the attempt that it interrupted, within the run folder.
    pub log: Option<String>,
}
