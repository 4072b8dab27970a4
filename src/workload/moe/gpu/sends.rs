//! The exchange as one group of NCCL's sends and receives.
//!
//! NCCL needs the counts on the host. It gets them before the clock starts, which is its best case.

use super::buffers::{Buffers, Leg};
use super::exchange::Exchange;
use crate::error::Result;
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, DataType, Gpu, Span};
use crate::job::Job;
use crate::moe::routing::Routing;
use crate::world::{Collective, World};

pub struct Sends<'a> {
    gpu: Gpu,
    world: &'a World,
    peers: Communicator,
    buffers: Buffers<'a>,
    /// This rank, unless it is to send to itself too.
    skipped: Option<usize>,
    /// The copies that dispatch sends to each rank, and that it gets from each.
    sent: Vec<usize>,
    received: Vec<usize>,
    /// Its all-reduce is a barrier.
    one_float: Buffer,
}

impl<'a> Sends<'a> {
    pub fn new<'w: 'a>(
        job: &mut Job<'w>,
        gpu: &Gpu,
        buffers: Buffers<'a>,
        is_forced: bool,
    ) -> Result<Self> {
        let world = job.world;
        Ok(Self {
            gpu: gpu.clone(),
            world,
            peers: Nccl::load(job)?.join(world)?,
            buffers,
            skipped: (!is_forced).then_some(world.rank()),
            sent: vec![0; world.size()],
            received: vec![0; world.size()],
            one_float: gpu.upload(&[0f32])?,
        })
    }

    fn exchange(&self, leg: Leg<'a>, sent: &[usize], received: &[usize]) -> Result {
        let filled = |slots: Span<'a>, counts: &[usize], peer: usize| {
            let count = if self.skipped == Some(peer) { 0 } else { counts[peer] };
            slots.array(&[count, leg.copy_bytes()], 1)
        };
        self.peers.exchange(
            &self.gpu.stream,
            |peer| filled(leg.sent_to(peer)?, sent, peer),
            |peer| filled(leg.received_from(peer)?, received, peer),
        )
    }
}

impl<'a> Exchange<'a> for Sends<'a> {
    fn near_inboxes(&self) -> Result<Vec<Option<Span<'a>>>> {
        let own = self.buffers.dispatch().received_from(self.world.rank())?;
        Ok((0..self.world.size()).map(|peer| (self.skipped == Some(peer)).then_some(own)).collect())
    }

    fn prepare(&mut self, routing: &Routing) -> Result {
        self.sent = routing.counts().to_vec();
        self.world.run(Collective::AllToAll, &self.sent, &mut self.received);
        let counts = Vec::from_iter(self.received.iter().map(|count| *count as u32));
        self.gpu.write(&counts, self.buffers.dispatch().received_counts())
    }

    fn align(&mut self) -> Result {
        let value = self.one_float.span();
        self.peers.run(&self.gpu.stream, Collective::AllReduce, DataType::Float32, value, value)
    }

    fn dispatch(&mut self) -> Result {
        self.exchange(self.buffers.dispatch(), &self.sent, &self.received)
    }

    fn combine(&mut self) -> Result {
        self.exchange(self.buffers.combine(), &self.received, &self.sent)
    }
}
