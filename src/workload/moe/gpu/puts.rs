//! The exchange as NVSHMEM's puts with signals: `puts.cu` as safe functions.

use super::buffers::{Buffers, Leg};
use super::exchange::Exchange;
use crate::error::Result;
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::nvshmem::{Compiler, Nvshmem};
use crate::gpu::put_order::{MAX_PUT_BYTES, serving_order};
use crate::gpu::{Buffer, Gpu, Kernel, Program, Span};
use crate::job::Job;
use crate::spec::common::{Precision, name_of};
use crate::spec::moe::{Arguments, Puts, Sizes};
use crate::world::World;

const PUT_THREADS: usize = 256;
const WAIT_THREADS: usize = 512;
/// Any of the GPUs in the catalogue runs this many blocks at once.
const MAX_WAITING_BLOCKS: usize = 64;

pub struct PutExchange<'a> {
    gpu: Gpu,
    nvshmem: &'a Nvshmem,
    sizes: Sizes,
    signals_per_rank: usize,
    /// Dispatch and combine.
    legs: [PutLeg<'a>; 2],
    epoch: usize,
    timeout: u32,
    hosts: Vec<String>,
    /// As `await_all` describes it.
    late: Buffer,
    put: Kernel,
    store_near: Kernel,
    await_all: Kernel,
}

/// Its buffers and signals are in the symmetric heap.
struct PutLeg<'a> {
    leg: Leg<'a>,
    signals: Span<'a>,
    /// This rank's slots on each rank that gets stores in place of a put, and their addresses.
    near: Vec<Option<Span<'a>>>,
    near_table: Buffer,
}

pub fn program(
    rank: usize,
    is_reachable: &[bool],
    capacity: usize,
    put_copies: usize,
    stores_near: bool,
) -> Program {
    let constants = [
        ("RANKS", is_reachable.len()),
        ("RANK", rank),
        ("CAPACITY", capacity),
        ("PUT_COPIES", put_copies),
        ("STORES_NEAR", usize::from(stores_near)),
        ("PUT_THREADS", PUT_THREADS),
        ("WAIT_THREADS", WAIT_THREADS),
    ];
    let order =
        Vec::from_iter(serving_order(rank, is_reachable).iter().map(u32::to_string)).join(", ");
    let order = format!("__constant__ const unsigned ORDER[RANKS] = {{{order}}};\n");
    Program::new(Precision::Single, &constants, &[&order, include_str!("puts.cu")]).with_nvshmem()
}

impl<'a> PutExchange<'a> {
    /// `buffers` must be from `nvshmem`'s heap.
    pub fn new(
        job: &mut Job,
        gpu: &Gpu,
        nvshmem: &'a Nvshmem,
        compiler: &Compiler,
        buffers: Buffers<'a>,
        arguments: &Arguments,
    ) -> Result<Self> {
        let (world, sizes) = (job.world, buffers.sizes());
        let puts = arguments.puts();
        job.log.setting("puts", name_of(puts));
        let put_copies =
            if puts == Puts::Token { 1 } else { MAX_PUT_BYTES / sizes.combine_bytes() };
        let signals_per_rank = sizes.capacity().div_ceil(put_copies);
        let stores_near = puts == Puts::Peer && !arguments.force_exchange;
        let is_reachable = |peer| nvshmem.on_peer(buffers.dispatch().to(), peer).is_some();
        let is_reachable = Vec::from_iter((0..sizes.ranks).map(is_reachable));
        let program =
            program(world.rank(), &is_reachable, sizes.capacity(), put_copies, stores_near);
        let module = nvshmem.load_program(gpu, compiler, &program)?;
        let leg = |leg| PutLeg::new(world, gpu, nvshmem, leg, signals_per_rank, stores_near);
        Ok(Self {
            gpu: gpu.clone(),
            nvshmem,
            sizes,
            signals_per_rank,
            legs: [leg(buffers.dispatch())?, leg(buffers.combine())?],
            epoch: 0,
            timeout: arguments.timeout,
            hosts: world.hosts(),
            late: gpu.allocate((sizes.ranks + 1) * size_of::<u32>())?,
            put: module.tiled_kernel(c"put", PUT_THREADS, 0)?,
            store_near: module.kernel(c"store_near")?,
            await_all: module.tiled_kernel(c"await_all", WAIT_THREADS, 0)?,
        })
    }

    fn exchange(&self, of: &PutLeg, is_stored_near: bool) -> Result {
        let (leg, ranks, slots) =
            (of.leg, self.sizes.ranks, self.sizes.ranks * self.sizes.capacity());
        let [from, to, sent, received, signals, near] = [
            leg.from(),
            leg.to(),
            leg.sent_counts(),
            leg.received_counts(),
            of.signals,
            of.near_table.span(),
        ]
        .map(Pointer);
        let (bytes, epoch) = (Index(leg.copy_bytes()), Index(self.epoch));
        let near_ranks = of.near.iter().flatten().count();
        let timeout = Index(self.timeout as usize * 1_000_000_000);
        // SAFETY: every rank has the same buffers and signals, of the sizes that the kernels were
        // compiled for. No count is above the capacity: they are from `lay_out` or `await_all`.
        unsafe {
            if near_ranks < ranks {
                let arguments = [from, to, bytes, sent, signals, epoch, near];
                self.put.launch(ranks * self.signals_per_rank, &arguments)?;
            }
            // The network is busy by now.
            if !is_stored_near && near_ranks > 1 {
                self.store_near.launch(slots, &[from, bytes, sent, near])?;
            }
            let arguments =
                [sent, received, signals, epoch, near, timeout, Pointer(self.late.span())];
            self.await_all.launch(ranks.min(MAX_WAITING_BLOCKS), &arguments)
        }
    }
}

impl<'a> PutLeg<'a> {
    fn new(
        world: &World,
        gpu: &Gpu,
        nvshmem: &'a Nvshmem,
        leg: Leg<'a>,
        signals_per_rank: usize,
        stores_near: bool,
    ) -> Result<Self> {
        let own_slots = leg.received_from(world.rank())?;
        let near =
            (0..world.size()).map(|peer| nvshmem.on_peer(own_slots, peer).filter(|_| stores_near));
        let near = Vec::from_iter(near);
        let signals =
            nvshmem.allocate(world, gpu, world.size() * signals_per_rank * size_of::<u64>())?;
        Ok(Self { leg, signals, near_table: gpu.upload_addresses(&near)?, near })
    }
}

impl<'a> Exchange<'a> for PutExchange<'a> {
    fn near_inboxes(&self) -> Result<Vec<Option<Span<'a>>>> {
        Ok(self.legs[0].near.clone())
    }

    /// It also completes this rank's puts, whose sources may then be written again.
    fn align(&mut self) -> Result {
        self.nvshmem.barrier(&self.gpu.stream);
        Ok(())
    }

    fn dispatch(&mut self) -> Result {
        self.epoch += 1;
        self.exchange(&self.legs[0], true)
    }

    fn combine(&mut self) -> Result {
        self.epoch += 1;
        self.exchange(&self.legs[1], false)
    }

    fn confirm_arrival(&mut self) -> Result {
        let marks: Vec<u32> = self.gpu.read(self.late.span())?;
        let late = Vec::from_iter((0..self.sizes.ranks).filter(|rank| marks[*rank] != 0));
        let Some(&first) = late.first() else { return Ok(()) };
        let others = match late.len() {
            1 => String::new(),
            count => format!(", and of {} more", count - 1),
        };
        Err(format!(
            "timed out after {} s waiting for the tokens of rank {first} on {}{others}; \
             look for a rank that has stopped or a link that is down, or raise `timeout`",
            self.timeout, self.hosts[first]
        ))
    }
}
