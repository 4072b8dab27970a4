//! The slab transform on GPUs: transforms over Y and Z, one NCCL group, a transform over X.

use super::SlabArguments;
use super::fused::Fused;
use super::layout::Layout;
use super::local::{ByCufft, Local};
use crate::error::Result;
use crate::fft::slabs::share;
use crate::fft::{Direction, EXCHANGE, Slabs, TRANSFORM};
use crate::gpu::cufft::Cufft;
use crate::gpu::nccl::{Communicator, Nccl};
use crate::gpu::{Buffer, Gpu, Span, Stream};
use crate::job::Job;
use crate::spec::common::Precision;
use crate::spec::fft::Kernels;
use crate::stopwatch::Stopwatch;
use crate::world::World;

/// One grid: its signal, and its spectrum. Without an exchange, they are the same memory.
pub struct Pair {
    x_slab: Buffer,
    y_slab: Option<Buffer>,
}

impl Pair {
    pub fn x_slab(&self) -> Span<'_> {
        self.x_slab.span()
    }

    pub fn y_slab(&self) -> Span<'_> {
        self.y_slab.as_ref().unwrap_or(&self.x_slab).span()
    }
}

pub struct Transform {
    gpu: Gpu,
    layout: Layout,
    local: Box<dyn Local>,
    exchange: Option<Exchange>,
}

struct Exchange {
    peers: Communicator,
    packed: Buffer,
    /// Where chunks travel while the next are transformed.
    stream: Stream,
}

impl Transform {
    /// Among the ranks of `group`. Every rank of the job calls it, each with its own group.
    pub fn new(
        job: &mut Job,
        group: &World,
        gpu: &Gpu,
        slabs: Slabs,
        precision: Precision,
        options: SlabArguments,
    ) -> Result<Self> {
        let (world, has_exchange) = (job.world, slabs.ranks > 1 || options.force_exchange);
        let chunks = options.chunks.filter(|_| has_exchange).map_or(1, usize::from);
        let layout = Layout { slabs, precision, chunks };
        let [x_slab, y_slab] = layout.bytes();
        gpu.check_room(world, if has_exchange { 2 * x_slab + y_slab } else { x_slab })?;
        let is_fused = match options.kernels {
            Some(kernels) => kernels == Kernels::Fused,
            None => Fused::is_faster(gpu, &layout)?,
        };
        job.log.setting("kernels", if is_fused { "fused" } else { "cufft" });
        job.log.setting("chunks", chunks);
        let local: Box<dyn Local> = if is_fused {
            Box::new(world.agree(Fused::new(gpu, &layout))?)
        } else {
            let cufft = world.agree(Cufft::load())?;
            job.log.library("cufft", cufft.version);
            Box::new(world.agree(ByCufft::new(&cufft, gpu, &layout))?)
        };
        let exchange = has_exchange.then(|| -> Result<_> {
            let (nccl, packed) = (Nccl::load(job)?, world.agree(gpu.allocate(x_slab))?);
            Ok(Exchange { peers: nccl.join(group)?, packed, stream: gpu.urgent_stream()? })
        });
        Ok(Self { gpu: gpu.clone(), layout, local, exchange: exchange.transpose()? })
    }

    pub fn pair_bytes(&self) -> usize {
        self.layout.bytes()[..=usize::from(self.exchange.is_some())].iter().sum()
    }

    pub fn pair(&self) -> Result<Pair> {
        let [x_bytes, y_bytes] = self.layout.bytes();
        let x_slab = self.gpu.allocate(x_bytes)?;
        let y_slab = if self.exchange.is_some() { Some(self.gpu.allocate(y_bytes)?) } else { None };
        Ok(Pair { x_slab, y_slab })
    }

    /// Chunks overlap only while no stage is being timed.
    pub fn run(&self, direction: Direction, pair: &Pair, watch: &mut dyn Stopwatch) -> Result {
        let (main, chunks) = (&self.gpu.stream, self.layout.chunks);
        let beside = self
            .exchange
            .as_ref()
            .filter(|_| chunks > 1 && !watch.is_timing())
            .map(|exchange| &exchange.stream);
        let packed =
            self.exchange.as_ref().map_or(pair.x_slab(), |exchange| exchange.packed.span());
        let planes = |chunk, watch: &mut dyn Stopwatch| {
            let planes = share(self.layout.slabs.planes(), chunks, chunk);
            if planes.is_empty() {
                Ok(())
            } else {
                self.local.planes(direction, pair.x_slab(), packed, planes, watch)
            }
        };
        let exchange = |chunk, watch: &mut dyn Stopwatch| {
            let Some(exchange) = &self.exchange else { return Ok(()) };
            self.exchange(exchange, beside.unwrap_or(main), direction, pair.y_slab(), chunk)?;
            watch.lap(EXCHANGE)
        };
        let follow = |later: Option<&Stream>, earlier: Option<&Stream>| {
            later.zip(earlier).map_or(Ok(()), |(later, earlier)| later.follow(earlier))
        };
        if direction == Direction::Forward {
            for chunk in 0..chunks {
                planes(chunk, watch)?;
                follow(beside, Some(main))?;
                exchange(chunk, watch)?;
            }
            follow(Some(main), beside)?;
        }
        self.local.columns(direction, pair.y_slab())?;
        watch.lap(TRANSFORM)?;
        if direction == Direction::Inverse {
            follow(beside, Some(main))?;
            for chunk in 0..chunks {
                exchange(chunk, watch)?;
                follow(Some(main), beside)?;
                planes(chunk, watch)?;
            }
        }
        Ok(())
    }

    fn exchange(
        &self,
        exchange: &Exchange,
        stream: &Stream,
        direction: Direction,
        y_slab: Span,
        chunk: usize,
    ) -> Result {
        let Layout { slabs, precision, chunks } = &self.layout;
        let planes_of = |rank| share(slabs.x_of(rank).len(), *chunks, chunk);
        let (packed, bytes) = (exchange.packed.span(), precision.complex_bytes());
        let in_packed = |peer| packed.slice(slabs.packed_for(peer, planes_of(slabs.rank)), bytes);
        let in_y_slab = |peer| y_slab.slice(slabs.received_from(peer, planes_of(peer)), bytes);
        match direction {
            Direction::Forward => exchange.peers.exchange(stream, in_packed, in_y_slab),
            Direction::Inverse => exchange.peers.exchange(stream, in_y_slab, in_packed),
        }
    }
}
