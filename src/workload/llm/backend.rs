//! What computes and communicates for the layers: the CPU or a GPU.

use super::layer::Group;
use crate::error::Result;
use crate::spec::llm::ElementType;
use crate::stopwatch::Stopwatch;
use crate::world::World;

impl ElementType {
    pub fn bytes(self) -> usize {
        if self == Self::Float32 { 4 } else { 2 }
    }
}

pub struct Groups {
    pub tensor: World,
    pub data: World,
}

impl Groups {
    pub fn of(&self, group: Group) -> &World {
        if group == Group::Tensor { &self.tensor } else { &self.data }
    }
}

pub trait Backend {
    fn multiply(&mut self, sides: [usize; 3]) -> Result;

    /// The collective at that place of the schedule's operations.
    fn communicate(&mut self, at: usize) -> Result;

    /// Counts what it received wrongly, and clears it for the next time.
    fn check(&mut self, at: usize) -> Result;

    fn wrong_elements(&mut self) -> Result<f64>;

    fn stopwatch(&self) -> Box<dyn Stopwatch>;
}
