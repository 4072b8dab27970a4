//! Finding slow and failing nodes from trials of pairs, in a few rounds however many nodes there are.
//!
//! The first round pairs nodes under one switch, and the second across switches. A pair that is as
//! fast as others that far apart clears both of its nodes. The rest meet two cleared nodes each.

mod check;
mod diagnosis;
mod pairing;
mod scores;
#[cfg(test)]
mod simulation;

pub use self::check::{ClusterNode, DEFAULT_NODE_THRESHOLD, NodeCheck, Pair, RETRIALS, Trial};
pub use self::diagnosis::{Diagnosis, NodeState, SwitchFault};
pub use self::scores::costs;
