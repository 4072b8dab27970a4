//! Where a step's ranks are.

use serde::{Deserialize, Serialize};

use crate::util::yaml::yaml_enum;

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
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Placement {
    /// All ranks on one node, over NVLink.
    IntraNode,
    /// Ranks on several nodes, over the network and NVLink.
    InterNode,
    /// Groups with one rank on each node, so that all traffic crosses the network.
    NetworkOnly,
}

yaml_enum!(Placement, "placement");

impl Placement {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub placement: Placement,
    pub nodes: u32,
    pub ranks_per_node: u32,
}

impl Layout {
    pub fn ranks(self) -> u32 {
        self.nodes * self.ranks_per_node
    }
}
