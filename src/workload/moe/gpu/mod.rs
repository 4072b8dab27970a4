//! Dispatch and combine on GPUs. Both engines share every kernel but those of the exchange.

mod buffers;
mod exchange;
mod kernels;
mod puts;
mod sends;

use self::buffers::Buffers;
use self::exchange::Exchange;
use self::kernels::Kernels;
use self::puts::PutExchange;
use self::sends::Sends;
use super::backend::{Backend, Batch, Outputs};
use crate::error::Result;
use crate::gpu::nvshmem::{Compiler, Nvshmem};
use crate::gpu::{Gpu, Program};
use crate::job::Job;
use crate::spec::moe::{Arguments, Engine, Fault, Sizes};
use crate::stopwatch::Stopwatch;

/// How long the GPU pauses before a timed phase, in microseconds, so that no launch is in the time.
/// NCCL's host code takes longer with each peer.
const PAUSE: usize = 300;
const PAUSE_PER_RANK: usize = 20;

struct OnGpu<'a> {
    gpu: &'a Gpu,
    ranks: usize,
    kernels: Kernels<'a>,
    exchange: Box<dyn Exchange<'a> + 'a>,
    key: u32,
}

/// Sets the engine up, and lends it to `measure`.
pub fn with_backend<T>(
    job: &mut Job,
    arguments: &Arguments,
    sizes: Sizes,
    measure: impl FnOnce(&mut dyn Backend) -> Result<T>,
) -> Result<T> {
    let (gpu, world) = (Gpu::claim(job)?, job.world);
    gpu.check_room(world, sizes.rank_bytes())?;
    if arguments.engine == Engine::Nccl {
        let memory = gpu.allocate(Buffers::bytes(sizes))?;
        let buffers = Buffers::new(memory.span(), sizes, world.rank())?;
        let sends = Sends::new(job, &gpu, buffers, arguments.force_exchange)?;
        return measure(&mut OnGpu::new(&gpu, buffers, Box::new(sends))?);
    }
    let compiler = world.agree(Compiler::find())?;
    let nvshmem = Nvshmem::start(job)?;
    let measured = {
        let memory = nvshmem.allocate(world, &gpu, Buffers::bytes(sizes))?;
        let buffers = Buffers::new(memory, sizes, world.rank())?;
        let puts = PutExchange::new(job, &gpu, &nvshmem, &compiler, buffers, arguments)?;
        measure(&mut OnGpu::new(&gpu, buffers, Box::new(puts))?)?
    };
    nvshmem.finish(world, &gpu).map(|()| measured)
}

impl<'a> OnGpu<'a> {
    fn new(
        gpu: &'a Gpu,
        buffers: Buffers<'a>,
        exchange: Box<dyn Exchange<'a> + 'a>,
    ) -> Result<Self> {
        let kernels = Kernels::new(gpu, buffers, &exchange.near_inboxes()?)?;
        Ok(Self { gpu, ranks: buffers.sizes().ranks, kernels, exchange, key: 0 })
    }
}

impl Backend for OnGpu<'_> {
    fn prepare(&mut self, batch: Batch) -> Result {
        self.key = batch.key;
        self.exchange.prepare(&batch.routing)?;
        self.kernels.prepare(batch.key, &batch.routing)
    }

    fn align(&mut self) -> Result {
        self.kernels.pause(PAUSE + PAUSE_PER_RANK * self.ranks)?;
        self.exchange.align()
    }

    fn dispatch(&mut self, fault: Option<Fault>) -> Result {
        self.kernels.pack()?;
        if let Some(fault) = fault {
            self.kernels.spoil_packed(fault == Fault::Drop)?;
        }
        self.exchange.dispatch()
    }

    fn run_experts(&mut self, outputs: Outputs) -> Result {
        self.kernels.run_experts(self.key, outputs)
    }

    fn combine(&mut self, is_corrupted: bool) -> Result {
        self.exchange.combine()?;
        if is_corrupted {
            self.kernels.spoil_returned()?;
        }
        self.kernels.add_up()
    }

    fn check_combined(&mut self) -> Result {
        self.kernels.check_combined()
    }

    fn confirm_arrival(&mut self) -> Result {
        self.exchange.confirm_arrival()
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        self.gpu.stream.stopwatch()
    }

    fn wrong_tokens(&self) -> Result<f64> {
        self.kernels.wrong()
    }
}

pub fn any_nvshmem_program() -> Program {
    puts::program(0, &[true, false], 100, 1, false)
}

#[cfg(test)]
pub fn nvshmem_program_variants() -> Vec<Program> {
    vec![any_nvshmem_program(), puts::program(3, &[true; 16], 100, 73, true)]
}

#[cfg(test)]
pub fn program_variants() -> Vec<Program> {
    let options = ["", "--mode prefill", "--precision bf16 --hidden 2880 --top-k 1 --tokens 3"];
    options.map(|options| kernels::program(crate::moe::tests::sizes(options, 16), 3)).into()
}
