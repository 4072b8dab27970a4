//! Ranking the nodes that each ran a test alone, against the median node.

#[cfg(test)]
mod calibration;
mod figures;
mod nodes;
mod standing;

pub use self::figures::{Figure, Position};
pub use self::nodes::{NodeRank, RankedNode, RankedTest, Ranking};
