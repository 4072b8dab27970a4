//! Our own local transforms, `fused.cu`, which also pack as they go: their tiles, and their launch.

use std::ops::{Range, RangeInclusive};

use super::local::{Layout, Local};
use crate::Result;
use crate::fft::{Direction, TRANSFORM};
use crate::gpu::{Gpu, Kernel, Span};
use crate::precision::Precision;
use crate::stopwatch::Stopwatch;

const SIDES: RangeInclusive<usize> = 64..=1024;
const HOPPER: i32 = 90;
const YZ_THREADS: usize = 256;
/// A tile over X takes this much of each row, if so few threads can hold it. Half costs 10% more.
const X_TILE_BYTES: usize = 256;
const MOST_X_THREADS: usize = 512;
/// How far the second pass over a plane trails the first: far enough not to wait, and near enough
/// for the L2 cache to hold what lies between.
const LAG_BYTES: usize = 12 << 20;
/// A multiprocessor's. A thread needs about twice those that hold its points, and more over Y and Z.
const REGISTERS: usize = 1 << 16;

pub struct Fused {
    /// For each direction.
    planes: [Kernel; 2],
    columns: [Kernel; 2],
    tiles_of_plane: usize,
    tiles_of_columns: usize,
    lag: usize,
    next_ticket: Span,
    counts: Span,
}

/// The points of a line that one thread holds.
fn held(side: usize, precision: Precision) -> usize {
    match side {
        64 => 8,
        512.. if precision == Precision::Single => 32,
        _ => 16,
    }
}

impl Fused {
    fn fits(layout: &Layout) -> bool {
        let sides = &layout.slabs.shape.0;
        !layout.slabs.is_real
            && sides.len() == 3
            && sides.iter().all(|side| side.is_power_of_two() && SIDES.contains(side))
    }

    /// Only where that was measured. Timing both here would let two runs of one test differ in method.
    pub fn is_faster(gpu: &Gpu, layout: &Layout) -> Result<bool> {
        Ok(Self::fits(layout) && gpu.architecture()? == HOPPER)
    }

    pub fn new(gpu: &Gpu, layout: &Layout) -> Result<Self> {
        if !Self::fits(layout) {
            return Err(format!(
                "the fused kernels take complex 3D grids whose sides are powers of two from {} to {}; use --kernels cufft",
                SIDES.start(),
                SIDES.end()
            ));
        }
        let Layout { slabs, precision, .. } = layout;
        let [x, y, z] = [slabs.nx, slabs.ny, slabs.nz].map(|side| held(side, *precision));
        let (bytes, width) = (precision.complex_bytes(), slabs.width_of(slabs.rank));
        let lag = (LAG_BYTES / (slabs.plane() * bytes)).clamp(1, slabs.planes());
        let x_threads = (X_TILE_BYTES / bytes * slabs.nx / x).min(MOST_X_THREADS);
        let blocks = |threads: usize, held: usize, least: usize| {
            REGISTERS / threads / (held * bytes / 2).max(least)
        };
        let constants = [
            ("NX", slabs.nx),
            ("WIDTH", width),
            ("X_HELD", x),
            ("Y_HELD", y),
            ("Z_HELD", z),
            ("X_THREADS", x_threads),
            ("YZ_THREADS", YZ_THREADS),
            ("X_BLOCKS", blocks(x_threads, x, 64)),
            ("YZ_BLOCKS", blocks(YZ_THREADS, y.max(z), 80)),
            ("LAG", lag),
        ];
        let module = layout.program(&constants, include_str!("fused.cu")).load(gpu)?;
        let kernel = |name, threads: usize, held: usize| {
            module.tiled_kernel(name, threads, threads * (held + 1) * bytes)
        };
        let over_yz = |name| kernel(name, YZ_THREADS, y.max(z));
        Ok(Self {
            planes: [over_yz(c"forward_yz")?, over_yz(c"inverse_yz")?],
            columns: [kernel(c"forward_x", x_threads, x)?, kernel(c"inverse_x", x_threads, x)?],
            tiles_of_plane: slabs.plane() / (YZ_THREADS * y) + slabs.plane() / (YZ_THREADS * z),
            tiles_of_columns: slabs.nx * width / (x_threads * x),
            lag,
            next_ticket: gpu.allocate(size_of::<u32>())?,
            counts: gpu.allocate(slabs.planes() * size_of::<u32>())?,
        })
    }
}

impl Local for Fused {
    fn planes(
        &self,
        direction: Direction,
        x_slab: Span,
        packed: Span,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result {
        let arguments = [
            x_slab.address,
            packed.address,
            planes.start as u64,
            planes.len() as u64,
            self.next_ticket.address,
            self.counts.address,
        ];
        self.planes[direction as usize]
            .launch((planes.len() + self.lag) * self.tiles_of_plane, &arguments)?;
        watch.lap(TRANSFORM)
    }

    fn columns(&self, direction: Direction, y_slab: Span) -> Result {
        self.columns[direction as usize].launch(self.tiles_of_columns, &[y_slab.address])
    }
}
