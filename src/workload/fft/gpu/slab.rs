//! The slab transform on GPUs: transforms over Y and Z, an all-to-all, a transform over X.

use super::SlabArguments;
use super::exchange::{Exchange, Puts, Sends};
use super::fused::Fused;
use super::layout::Layout;
use super::local::{ByCufft, Local};
use super::routes::Mailbox;
pub use super::routes::Pair;
use crate::error::Result;
use crate::fft::{Direction, EXCHANGE, Slabs, TRANSFORM, share};
use crate::gpu::Gpu;
use crate::gpu::cufft::Cufft;
use crate::gpu::nvshmem::Nvshmem;
use crate::job::Job;
use crate::spec::common::Precision;
use crate::spec::fft::Kernels;
use crate::stopwatch::Stopwatch;
use crate::world::World;

/// The ranks that share the grid, and what moves data between them.
#[derive(Clone, Copy)]
pub enum Peers<'a, 'group> {
    OverNccl(&'group World),
    /// All of the job's.
    OverNvshmem(&'a Nvshmem),
}

pub struct Transform<'a> {
    gpu: Gpu,
    layout: Layout,
    local: Box<dyn Local>,
    exchange: Option<Box<dyn Exchange<'a> + 'a>>,
}

impl<'a> Transform<'a> {
    /// Every rank of the job calls it, each with its own peers.
    pub fn new(
        job: &mut Job,
        peers: Peers<'a, '_>,
        gpu: &Gpu,
        slabs: Slabs,
        precision: Precision,
        options: SlabArguments,
    ) -> Result<Self> {
        let (world, has_exchange) = (job.world, slabs.ranks > 1 || options.force_exchange);
        let chunks = options.chunks.filter(|_| has_exchange).map_or(1, usize::from);
        let layout = Layout { slabs, precision, chunks };
        let [x_slab, y_slab] = layout.bytes();
        // NVSHMEM may have taken its whole heap already.
        let is_own = has_exchange && matches!(peers, Peers::OverNccl(_));
        gpu.check_room(world, if is_own { 2 * x_slab + y_slab } else { x_slab })?;
        let is_fused = match options.kernels {
            Some(kernels) => kernels == Kernels::Fused,
            None => Fused::is_faster(gpu, &layout, has_exchange)?,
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
        let exchange: Option<Box<dyn Exchange>> = match peers {
            _ if !has_exchange => None,
            Peers::OverNccl(group) => Some(Box::new(Sends::new(job, group, gpu, &layout)?)),
            Peers::OverNvshmem(nvshmem) => {
                let store_ranks = options.store_ranks.map_or(world.size(), |count| count as usize);
                Some(Box::new(Puts::new(job, nvshmem, gpu, &layout, store_ranks)?))
            }
        };
        Ok(Self { gpu: gpu.clone(), layout, local, exchange })
    }

    pub fn pair_bytes(&self) -> usize {
        self.exchange.as_ref().map_or(self.layout.bytes()[0], |exchange| exchange.pair_bytes())
    }

    pub fn pair(&self) -> Result<Pair<'a>> {
        if let Some(exchange) = &self.exchange {
            return exchange.pair();
        }
        let slab = self.gpu.allocate(self.pair_bytes())?.span();
        Pair::new(&self.gpu, &self.layout, slab, Mailbox { packed: slab, y_slab: slab }, |_| None)
    }

    /// A chunk travels while another is transformed, unless the stages are being timed.
    pub fn run(&self, direction: Direction, pair: &Pair, watch: &mut dyn Stopwatch) -> Result {
        let (chunks, overlaps) = (self.layout.chunks, !watch.is_timing());
        let planes = |chunk, watch: &mut dyn Stopwatch| {
            let planes = share(self.layout.slabs.planes(), chunks, chunk);
            if planes.is_empty() {
                Ok(())
            } else {
                self.local.planes(direction, pair, planes, watch)
            }
        };
        let has_stored = self.local.follows_routes(direction);
        let start = |chunk| {
            self.exchange.iter().try_for_each(|it| it.start(direction, pair, chunk, has_stored))
        };
        let wait = |watch: &mut dyn Stopwatch| {
            self.exchange.iter().try_for_each(|it| it.wait().and_then(|()| watch.lap(EXCHANGE)))
        };
        if direction == Direction::Forward {
            for chunk in 0..chunks {
                planes(chunk, watch)?;
                start(chunk)?;
                if !overlaps || chunk + 1 == chunks {
                    wait(watch)?;
                }
            }
        }
        self.local.columns(direction, pair)?;
        watch.lap(TRANSFORM)?;
        if direction == Direction::Inverse {
            for chunk in 0..chunks {
                if !overlaps || chunk == 0 {
                    start(chunk)?;
                }
                wait(watch)?;
                if overlaps && chunk + 1 < chunks {
                    start(chunk + 1)?;
                }
                planes(chunk, watch)?;
            }
        }
        Ok(())
    }
}
