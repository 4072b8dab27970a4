//! The two stages of the slab transform that stay within a GPU, and cuFFT's way of doing them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::layout::Layout;
use super::routes::{Pair, Route};
use crate::error::Result;
use crate::fft::slabs::share;
use crate::fft::{Direction, PACKING, TRANSFORM};
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::cufft::{Batch, Cufft, Plan};
use crate::gpu::{Gpu, Kernel, Program};
use crate::stopwatch::Stopwatch;

/// `AT_ONCE` in `pack.cu`.
const MOVES_PER_THREAD: usize = 4;

/// It takes only pairs that were made for its own layout.
pub trait Local {
    /// Over Y and Z: forward from the X slab to the blocks, and inverse the other way.
    fn planes(
        &self,
        direction: Direction,
        pair: &Pair,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result;

    /// Over X, from the Y slab.
    fn columns(&self, direction: Direction, pair: &Pair) -> Result;

    /// Whether its last stage before the exchange stores to the peers that are in reach.
    fn follows_routes(&self, direction: Direction) -> bool;
}

pub struct ByCufft {
    layout: Layout,
    /// By the number of planes in a chunk.
    planes: BTreeMap<usize, Plan>,
    columns: Plan,
    /// For each direction.
    pack: [Kernel; 2],
}

pub fn pack_program(layout: &Layout) -> Result<Program> {
    layout.program(&[], &[include_str!("pack.cu")])
}

impl ByCufft {
    pub fn new(cufft: &Cufft, gpu: &Gpu, layout: &Layout) -> Result<Self> {
        let Layout { slabs, precision, chunks } = layout;
        let (x, others) = slabs.shape.0.split_at(1);
        let counts: BTreeSet<_> = (0..*chunks)
            .map(|chunk| share(slabs.planes(), *chunks, chunk).len())
            .filter(|count| *count > 0)
            .collect();
        let over_yz =
            |count| Batch { sides: others, is_real: slabs.is_real, count, is_columns: false };
        let over_x =
            Batch { sides: x, is_real: false, count: slabs.width_of(slabs.rank), is_columns: true };
        let batches = Vec::from_iter(counts.iter().copied().map(over_yz).chain([over_x]));
        let mut plans = cufft.plans(gpu, *precision, &batches)?;
        let module = pack_program(layout)?.load(gpu)?;
        Ok(Self {
            layout: layout.clone(),
            columns: plans.pop().expect("each batch has a plan"),
            planes: counts.into_iter().zip(plans).collect(),
            pack: [module.kernel(c"pack")?, module.kernel(c"pack_back")?],
        })
    }
}

impl Local for ByCufft {
    fn planes(
        &self,
        direction: Direction,
        pair: &Pair,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result {
        self.layout.check_planes(&planes)?;
        let (x_slab, plane) = (pair.x_slab(), self.layout.slabs.plane());
        let pack = |route, watch: &mut dyn Stopwatch| {
            if !pair.has_exchange() {
                return Ok(());
            }
            let (blocks, threads) = (pair.blocks(route)?, planes.len() * plane / MOVES_PER_THREAD);
            let arguments =
                [Pointer(x_slab), Pointer(blocks), Index(planes.start), Index(planes.len())];
            // SAFETY: the pair has the slab and the blocks that the kernel was compiled for, and
            // these planes are in them.
            unsafe { self.pack[direction as usize].launch_over(threads, &arguments) }?;
            watch.lap(PACKING)
        };
        if direction == Direction::Inverse {
            pack(Route::Returned, watch)?;
        }
        let bytes = self.layout.precision.complex_bytes();
        let chunk = x_slab.slice(planes.start * plane..planes.end * plane, bytes)?;
        self.planes[&planes.len()].run(chunk, direction)?;
        watch.lap(TRANSFORM)?;
        if direction == Direction::Forward { pack(Route::Outward, watch) } else { Ok(()) }
    }

    fn columns(&self, direction: Direction, pair: &Pair) -> Result {
        self.columns.run(pair.y_slab(), direction)
    }

    /// The transform over X is in place.
    fn follows_routes(&self, direction: Direction) -> bool {
        direction == Direction::Forward
    }
}
