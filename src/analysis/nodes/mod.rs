//! Finding slow and failing nodes from trials of pairs, in a few rounds however many nodes there are.
//!
//! The first round pairs nodes under one switch, and the second across switches. That clears most
//! nodes. The rest meet a new partner in each round, until they are cleared or shown to be at fault.

#[cfg(test)]
mod calibration;
mod check;
mod costs;
mod diagnosis;
mod pairing;
mod scores;
#[cfg(test)]
mod simulation;
mod standing;
#[cfg(test)]
mod tests;

pub use self::check::{
    ClusterNode, DEFAULT_NODE_THRESHOLD, LostNode, MAX_RETRIALS, NodeCheck, Pair, Trial,
};
pub use self::costs::costs;
pub use self::diagnosis::{Diagnosis, NodeFinding, NodeState, PairEvidence, SwitchFault};
