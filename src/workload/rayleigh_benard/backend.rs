//! What a device does for the solver.

use std::ops::Range;

use super::layer::Fields;
use crate::error::Result;
use crate::sdc::Problem;
use crate::stopwatch::Stopwatch;

#[derive(Clone, Copy)]
pub enum Stored {
    Start,
    /// That of the first slot.
    Advection,
    /// Those of this rank's nodes.
    Sums,
}

/// A sum is a node's residual, M (y0 - y[m]) + dt sum_j Q[m][j] f(y[j]), in the basis C2. A solve adds
/// to the node's value the change that this calls for, and leaves that change in place of the sum.
pub trait Backend: Problem {
    fn load_start(&mut self, start: &Fields) -> Result;

    fn read(&mut self, stored: Stored) -> Result<Fields>;

    /// Sets the first sum to that of the carried fields of the states, each times its weight.
    fn combine(&mut self, weights: &[f64]) -> Result;

    /// The largest real or imaginary part in those of `count` equal parts of the sums. It is not
    /// finite if any of them isn't.
    fn largest(&mut self, parts: Range<usize>, count: usize) -> Result<f64>;

    fn stopwatch(&self) -> Box<dyn Stopwatch>;
}
