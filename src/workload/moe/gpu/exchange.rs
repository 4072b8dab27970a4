//! The part of a GPU engine that moves packed copies between ranks.

use crate::error::Result;
use crate::gpu::Span;
use crate::moe::routing::Routing;

pub trait Exchange<'a> {
    /// For each rank, this rank's slots in its inbox, if the copies are to be packed straight into them.
    fn near_inboxes(&self) -> Result<Vec<Option<Span<'a>>>>;

    fn prepare(&mut self, _routing: &Routing) -> Result {
        Ok(())
    }

    /// Queues a barrier.
    fn align(&mut self) -> Result;

    /// Once these two have run, the leg's copies have arrived, and it has the count from each rank.
    fn dispatch(&mut self) -> Result;
    fn combine(&mut self) -> Result;

    fn confirm_arrival(&mut self) -> Result {
        Ok(())
    }
}
