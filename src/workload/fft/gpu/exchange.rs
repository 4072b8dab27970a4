//! The all-to-all of the slab transform: by NCCL's sends, or by stores and NVSHMEM's puts.

use std::cell::Cell;
use std::ops::Range;

use super::layout::Layout;
use super::routes::{Mailbox, Pair};
use crate::error::Result;
use crate::fft::{Direction, Slabs, share};
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::nvshmem::Nvshmem;
use crate::gpu::put_order::{MAX_PUT_BYTES, serving_order};
use crate::gpu::{Gpu, Span, Stream, invalid_call};
use crate::job::Job;
use crate::world::World;

pub trait Exchange<'a> {
    fn pair(&self) -> Result<Pair<'a>>;

    /// What each new pair takes.
    fn pair_bytes(&self) -> usize;

    /// Starts to send a chunk of the blocks, once the work that is queued has made them.
    /// `has_stored` tells whether that work followed the pair's routes.
    fn start(&self, direction: Direction, pair: &Pair, chunk: usize, has_stored: bool) -> Result;

    /// Makes later work wait until all that was started has arrived.
    fn wait(&self) -> Result;
}

/// Where a chunk of the block between two ranks lies: in the packed buffer of the one whose planes
/// they are, and in the Y slab of the one whose rows they are.
fn places(of_planes: &Slabs, of_rows: &Slabs, chunks: usize, chunk: usize) -> [Range<usize>; 2] {
    let planes = share(of_planes.planes(), chunks, chunk);
    [
        of_planes.packed_for(of_rows.rank, planes.clone()),
        of_rows.received_from(of_planes.rank, planes),
    ]
}

pub struct Sends {
    gpu: Gpu,
    layout: Layout,
    peers: Communicator,
    packed: Span<'static>,
    /// Where chunks travel while others are transformed.
    beside: Option<Stream>,
}

impl Sends {
    pub fn new(job: &mut Job, group: &World, gpu: &Gpu, layout: &Layout) -> Result<Self> {
        let (nccl, packed) = (Nccl::load(job)?, job.world.agree(gpu.allocate(layout.bytes()[0]))?);
        Ok(Self {
            gpu: gpu.clone(),
            layout: layout.clone(),
            peers: nccl.join(group)?,
            packed: packed.span(),
            beside: (layout.chunks > 1).then(|| gpu.urgent_stream()).transpose()?,
        })
    }
}

impl<'a> Exchange<'a> for Sends {
    fn pair(&self) -> Result<Pair<'a>> {
        let [x_slab, y_slab] = self.layout.bytes().map(|bytes| self.gpu.allocate(bytes));
        let own = Mailbox { packed: self.packed, y_slab: y_slab?.span() };
        Pair::new(&self.gpu, &self.layout, x_slab?.span(), own, |_| None)
    }

    fn pair_bytes(&self) -> usize {
        self.layout.bytes().iter().sum()
    }

    fn start(&self, direction: Direction, pair: &Pair, chunk: usize, _: bool) -> Result {
        let Layout { slabs, precision, chunks } = &self.layout;
        let (main, bytes) = (&self.gpu.stream, precision.complex_bytes());
        let in_packed = |peer| {
            let [place, _] = places(slabs, &slabs.on(peer), *chunks, chunk);
            self.packed.slice(place, bytes)
        };
        let in_y_slab = |peer| {
            let [_, place] = places(&slabs.on(peer), slabs, *chunks, chunk);
            pair.y_slab().slice(place, bytes)
        };
        self.beside.iter().try_for_each(|beside| beside.follow(main))?;
        self.peers.transpose(self.beside.as_ref().unwrap_or(main), direction, in_packed, in_y_slab)
    }

    fn wait(&self) -> Result {
        self.beside.iter().try_for_each(|beside| self.gpu.stream.follow(beside))
    }
}

/// It has one pair, whose transforms must go forward and back in turn. Each then writes to memory
/// that its peers were done with at the last barrier.
pub struct Puts<'a> {
    gpu: Gpu,
    layout: Layout,
    nvshmem: &'a Nvshmem,
    own: Mailbox<'a>,
    /// Of each rank that gets stores.
    mailboxes: Vec<Option<Mailbox<'a>>>,
    order: Vec<u32>,
    last_direction: Cell<Direction>,
}

impl<'a> Puts<'a> {
    /// Among all ranks of the job. Stores stay within groups of `store_ranks`.
    pub fn new(
        job: &mut Job,
        nvshmem: &'a Nvshmem,
        gpu: &Gpu,
        layout: &Layout,
        store_ranks: usize,
    ) -> Result<Self> {
        let (world, rank) = (job.world, layout.slabs.rank);
        // The heap is the same on every rank, and the first has the largest slabs.
        let largest = Layout { slabs: layout.slabs.on(0), ..layout.clone() };
        let [packed, y_slab] = largest.bytes().map(|bytes| nvshmem.allocate(world, gpu, bytes));
        let own = Mailbox { packed: world.agree(packed)?, y_slab: world.agree(y_slab)? };
        let mailbox = |peer: usize| {
            let [packed, y_slab] = [own.packed, own.y_slab].map(|it| nvshmem.on_peer(it, peer));
            (peer / store_ranks == rank / store_ranks)
                .then_some(Mailbox { packed: packed?, y_slab: y_slab? })
        };
        let mailboxes = Vec::from_iter((0..world.size()).map(mailbox));
        job.log.setting("store_ranks", mailboxes.iter().flatten().count());
        Ok(Self {
            gpu: gpu.clone(),
            layout: layout.clone(),
            nvshmem,
            own,
            order: serving_order(rank, &Vec::from_iter(mailboxes.iter().map(Option::is_some))),
            mailboxes,
            last_direction: Cell::new(Direction::Inverse),
        })
    }

    /// From this rank's memory to the peer's.
    fn spans(&self, direction: Direction, peer: usize, chunk: usize) -> Result<[Span<'a>; 2]> {
        let Layout { slabs, precision, chunks } = &self.layout;
        let (theirs, is_forward) = (slabs.on(peer), direction == Direction::Forward);
        let [of_planes, of_rows] = if is_forward { [slabs, &theirs] } else { [&theirs, slabs] };
        let [in_packed, in_y_slab] = places(of_planes, of_rows, *chunks, chunk);
        let packed = self.own.packed.slice(in_packed, precision.complex_bytes())?;
        let y_slab = self.own.y_slab.slice(in_y_slab, precision.complex_bytes())?;
        Ok(if is_forward { [packed, y_slab] } else { [y_slab, packed] })
    }
}

impl<'a> Exchange<'a> for Puts<'a> {
    fn pair(&self) -> Result<Pair<'a>> {
        let x_slab = self.gpu.allocate(self.pair_bytes())?.span();
        Pair::new(&self.gpu, &self.layout, x_slab, self.own, |peer| self.mailboxes[peer])
    }

    fn pair_bytes(&self) -> usize {
        self.layout.bytes()[0]
    }

    fn start(&self, direction: Direction, _: &Pair, chunk: usize, has_stored: bool) -> Result {
        if chunk == 0 && self.last_direction.replace(direction) == direction {
            return Err(invalid_call("two transforms in a row go the same way"));
        }
        for peer in self.order.iter().map(|peer| *peer as usize) {
            let is_near = self.mailboxes[peer].is_some();
            if is_near && has_stored {
                continue;
            }
            let [from, to] = self.spans(direction, peer, chunk)?;
            let piece = if is_near { from.bytes().max(1) } else { MAX_PUT_BYTES };
            for start in (0..from.bytes()).step_by(piece) {
                let part = start..from.bytes().min(start + piece);
                let [from, to] = [from, to].map(|span| span.slice(part.clone(), 1));
                self.nvshmem.put(&self.gpu.stream, from?, to?, peer)?;
            }
        }
        Ok(())
    }

    fn wait(&self) -> Result {
        self.nvshmem.barrier(&self.gpu.stream);
        Ok(())
    }
}
