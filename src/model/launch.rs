//! How a step's ranks are started.

use serde::{Deserialize, Serialize};

use crate::util::yaml::yaml_enum;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Launch {
    /// srun or mpirun starts a task for each rank.
    #[default]
    Mpi,
    /// One task on each node starts that node's ranks, as torchrun does. Variables tell it where to meet the others.
    Torchrun,
}

yaml_enum!(Launch, "launch");

impl Launch {
    /// The one variable of the rendezvous that a sweep may set.
    pub const PORT_VARIABLE: &str = "MASTER_PORT";
    /// Those that only the nodes can know.
    pub const NODE_VARIABLES: [&str; 4] = ["MASTER_ADDR", "WORLD_SIZE", "RANK", "NODE_RANK"];

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
