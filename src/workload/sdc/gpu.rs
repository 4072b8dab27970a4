//! The nodes' states and sums in GPU memory, with NCCL between the ranks in time.

use std::ops::Range;

use super::nodes::{Nodes, own_nodes};
use super::weights::Weights;
use crate::error::Result;
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, DataType, Gpu, Span};
use crate::job::Job;
use crate::spec::common::Precision;
use crate::spec::sdc::NODES;
use crate::world::{Collective, World};

/// The struct `Weights` of a kernel's parameters.
pub const WEIGHTS: &str = include_str!("weights.cu");

impl Weights {
    /// As `weights.cu` has them.
    pub fn numbers(&self) -> Vec<f64> {
        let steps: [_; NODES] = std::array::from_fn(|node| self.implicit_step(node));
        [&self.start, &steps, self.quadrature.as_flattened(), self.last_value.as_flattened()]
            .concat()
    }
}

pub struct GpuNodes<'a> {
    gpu: Gpu,
    time: &'a World,
    peers: Option<Communicator>,
    data_type: DataType,
    states: Buffer,
    sums: Buffer,
}

impl<'a> GpuNodes<'a> {
    /// With so many bytes in a state and in a sum. Every rank of the job calls it.
    pub fn new(
        job: &mut Job,
        gpu: &Gpu,
        time: &'a World,
        precision: Precision,
        [state, sum]: [usize; 2],
    ) -> Result<Self> {
        let is_single = precision == Precision::Single;
        Ok(Self {
            gpu: gpu.clone(),
            time,
            data_type: if is_single { DataType::Float32 } else { DataType::Float64 },
            states: job.world.agree(gpu.allocate((own_nodes(time).len() + 1) * state))?,
            sums: job.world.agree(gpu.allocate(NODES * sum))?,
            peers: (time.size() > 1).then(|| Nccl::load(job)?.join(time)).transpose()?,
        })
    }

    pub fn state(&self, state: usize) -> Result<Span<'_>> {
        self.states(state..state + 1)
    }

    pub fn states(&self, states: Range<usize>) -> Result<Span<'_>> {
        self.states.span().parts(states, self.start() + 1)
    }

    pub fn sums(&self, nodes: Range<usize>) -> Result<Span<'_>> {
        self.sums.span().parts(nodes, NODES)
    }

    fn peers(&self) -> &Communicator {
        self.peers.as_ref().expect("only several ranks in time communicate")
    }
}

impl Nodes for GpuNodes<'_> {
    fn own(&self) -> Range<usize> {
        own_nodes(self.time)
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result {
        self.gpu.copy(self.state(from)?, self.state(to)?)
    }

    fn reduce(&mut self, count: usize) -> Result {
        let sums = self.sums(0..count)?;
        let share = sums.nth(self.time.rank(), self.time.size())?;
        self.peers().run(&self.gpu.stream, Collective::ReduceScatter, self.data_type, sums, share)
    }

    fn share_start(&mut self) -> Result {
        self.peers().broadcast(&self.gpu.stream, self.time.size() - 1, self.state(self.start())?)
    }
}
