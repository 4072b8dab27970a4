//! Which rank has which collocation nodes, and what it keeps for them.

use std::ops::Range;

use crate::error::Result;
use crate::spec::sdc::NODES;
use crate::world::World;

/// The ranks that share this rank's nodes, and those that share its part of the grid.
pub struct Ranks {
    pub space: World,
    pub time: World,
}

impl Ranks {
    /// Consecutive ranks share the grid, which keeps as much of the all-to-all as it can within a host.
    pub fn split(world: &World, time_ranks: u32) -> Self {
        let in_space = world.size() / time_ranks as usize;
        Self {
            space: world.split(world.rank() / in_space),
            time: world.split(world.rank() % in_space),
        }
    }
}

/// The nodes that fall to this rank.
pub fn own_nodes(time: &World) -> Range<usize> {
    let count = NODES / time.size();
    time.rank() * count..(time.rank() + 1) * count
}

/// A state for each of the rank's nodes and then one for the step's start, and a sum for every node.
pub trait Nodes {
    fn own(&self) -> Range<usize>;

    /// The start's place among the states.
    fn start(&self) -> usize {
        self.own().len()
    }

    fn has_peers(&self) -> bool {
        self.own().len() < NODES
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result;

    /// Adds up the ranks' parts of the first `count` sums. Each rank gets its equal share of those.
    fn reduce(&mut self, count: usize) -> Result;

    /// Gives every rank in time the last one's start.
    fn share_start(&mut self) -> Result;
}
