//! What an engine does. All ranks make the same calls in the same order.

use super::routing::Routing;
use crate::error::Result;
use crate::spec::moe::Fault;
use crate::stopwatch::Stopwatch;

/// The input of one iteration.
pub struct Batch {
    /// The same on every rank. The tokens' values follow from it.
    pub key: u32,
    pub routing: Routing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outputs {
    Write,
    /// With those of the dispatch before, which shows that each slot has got the same copy again.
    Compare,
}

pub trait Backend {
    /// Makes this rank's tokens.
    fn prepare(&mut self, batch: Batch) -> Result;

    /// Lets the ranks start together, once all of them are done with the buffers.
    fn align(&mut self) -> Result;

    /// A fault drops or corrupts the first copy of the first token.
    fn dispatch(&mut self, fault: Option<Fault>) -> Result;

    /// Checks each copy that has arrived, works out its experts' output, and erases it.
    fn run_experts(&mut self, outputs: Outputs) -> Result;

    fn combine(&mut self, is_corrupted: bool) -> Result;

    /// Checks each copy that has come back and each token's sum, and erases them.
    fn check_combined(&mut self) -> Result;

    /// Fails if the latest dispatch or combine has given up waiting for a rank.
    fn confirm_arrival(&mut self) -> Result {
        Ok(())
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch>;

    /// How often a check on this rank has found a token wrong.
    fn wrong_tokens(&self) -> Result<f64>;
}
