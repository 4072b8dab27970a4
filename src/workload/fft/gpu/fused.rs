//! Our own local transforms, `fused.cu`, which also pack as they go: their tiles, and their launch.

use std::ops::{Range, RangeInclusive};

use super::layout::Layout;
use super::local::Local;
use super::routes::{Pair, Route};
use crate::error::Result;
use crate::fft::{Direction, TRANSFORM};
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::{Buffer, Gpu, Kernel, Program};
use crate::spec::common::Precision;
use crate::stopwatch::Stopwatch;

const SIDES: RangeInclusive<usize> = 64..=2048;
const HOPPER: i32 = 90;
const YZ_THREADS: usize = 256;
/// A tile over X takes this much of each row, if so few threads can hold it. Half costs 10% more.
const X_TILE_BYTES: usize = 256;
const MAX_X_THREADS: usize = 512;
/// How far the second pass over a plane trails the first: far enough not to wait, and near enough
/// for the L2 cache to hold what lies between.
const LAG_BYTES: usize = 8 << 20;
/// In complex points. On smaller grids, cuFFT was about as fast or faster.
const MIN_GRID: usize = 128 * 128 * 128;
/// A larger plane leaves the L2 cache between its two passes.
const MAX_PLANE: usize = 1024 * 1024;
/// A multiprocessor's. A thread needs about twice those that hold its points, and more over Y and Z.
const REGISTERS: usize = 1 << 16;

pub struct Fused {
    layout: Layout,
    tiling: Tiling,
    /// For each direction.
    planes: [Kernel; 2],
    columns: [Kernel; 2],
    /// The next block's ticket, and each plane's count of tiles. A launch leaves them all at zero.
    next_ticket: Buffer,
    counts: Buffer,
}

/// How a layout is cut into tiles, each of which is one block's work.
struct Tiling {
    /// The points of a line that one thread holds, along X, Y and Z.
    held: [usize; 3],
    x_threads: usize,
    /// In planes.
    lag: usize,
}

fn held(side: usize, precision: Precision) -> usize {
    match side {
        ..=64 => 8,
        512.. if precision == Precision::Single => 32,
        _ => 16,
    }
}

fn fits(Layout { slabs, .. }: &Layout) -> bool {
    let sides = &slabs.shape.0;
    sides.len() == 3 && sides.iter().all(|side| side.is_power_of_two() && SIDES.contains(side))
}

/// On Hopper. Before an exchange, cuFFT needs one more pass, to pack the blocks.
fn beats_cufft(layout: &Layout, has_exchange: bool) -> bool {
    let slabs = &layout.slabs;
    let wins_alone = slabs.nx * slabs.plane() >= MIN_GRID && slabs.plane() <= MAX_PLANE;
    fits(layout) && (has_exchange || wins_alone)
}

impl Tiling {
    fn new(layout: &Layout) -> Result<Self> {
        if !fits(layout) {
            return Err(format!(
                "the fused kernels take 3D grids whose sides are powers of two from {} to {}; use --kernels cufft",
                SIDES.start(),
                SIDES.end()
            ));
        }
        let Layout { slabs, precision, .. } = layout;
        let held = [slabs.nx, slabs.ny, slabs.nz - usize::from(slabs.is_real)]
            .map(|side| held(side, *precision));
        let bytes = precision.complex_bytes();
        Ok(Self {
            held,
            x_threads: (X_TILE_BYTES / bytes * slabs.nx / held[0]).min(MAX_X_THREADS),
            lag: LAG_BYTES.div_ceil(slabs.plane() * bytes).min(slabs.planes()),
        })
    }

    fn program(&self, layout: &Layout) -> Result<Program> {
        let (slabs, bytes, [x, y, z]) =
            (&layout.slabs, layout.precision.complex_bytes(), self.held);
        let blocks = |threads: usize, held: usize, min_registers: usize| {
            REGISTERS / threads / (held * bytes / 2).max(min_registers)
        };
        let constants = [
            ("NX", slabs.nx),
            ("IS_REAL", slabs.is_real.into()),
            ("WIDTH", slabs.width_of(slabs.rank)),
            ("X_HELD", x),
            ("Y_HELD", y),
            ("Z_HELD", z),
            ("X_THREADS", self.x_threads),
            ("YZ_THREADS", YZ_THREADS),
            ("X_BLOCKS", blocks(self.x_threads, x, 64)),
            ("YZ_BLOCKS", blocks(YZ_THREADS, y.max(z), 80)),
            ("LAG", self.lag),
        ];
        layout.program(&constants, &[include_str!("line.cu"), include_str!("fused.cu")])
    }
}

impl Fused {
    /// Timing both here would let two runs of one test differ in method.
    pub fn is_faster(gpu: &Gpu, layout: &Layout, has_exchange: bool) -> Result<bool> {
        Ok(beats_cufft(layout, has_exchange) && gpu.architecture()? == HOPPER)
    }

    pub fn new(gpu: &Gpu, layout: &Layout) -> Result<Self> {
        let tiling = Tiling::new(layout)?;
        let (module, [x, y, z]) = (tiling.program(layout)?.load(gpu)?, tiling.held);
        // Shared memory has a place for each point that a thread holds, and one for a gap.
        let kernel = |name, threads: usize, held: usize| {
            module.tiled_kernel(
                name,
                threads,
                threads * (held + 1) * layout.precision.complex_bytes(),
            )
        };
        let over_yz = |name| kernel(name, YZ_THREADS, y.max(z));
        let over_x = |name| kernel(name, tiling.x_threads, x);
        Ok(Self {
            layout: layout.clone(),
            planes: [over_yz(c"forward_yz")?, over_yz(c"inverse_yz")?],
            columns: [over_x(c"forward_x")?, over_x(c"inverse_x")?],
            next_ticket: gpu.allocate(size_of::<u32>())?,
            counts: gpu.allocate(layout.slabs.planes() * size_of::<u32>())?,
            tiling,
        })
    }
}

impl Local for Fused {
    fn planes(
        &self,
        direction: Direction,
        pair: &Pair,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result {
        self.layout.check_planes(&planes)?;
        let (slabs, [_, y, z]) = (&self.layout.slabs, self.tiling.held);
        let z_tiles = slabs.ny * (slabs.nz - usize::from(slabs.is_real)) / (YZ_THREADS * z);
        let tiles_of_plane = slabs.plane().div_ceil(YZ_THREADS * y) + z_tiles;
        let blocks = (planes.len() + self.tiling.lag) * tiles_of_plane;
        let route = if direction == Direction::Forward { Route::Outward } else { Route::Returned };
        let arguments = [
            Pointer(pair.x_slab()),
            Pointer(pair.blocks(Route::Staging)?),
            Pointer(pair.blocks(route)?),
            Index(planes.start),
            Index(planes.len()),
            Pointer(self.next_ticket.span()),
            Pointer(self.counts.span()),
        ];
        // SAFETY: the pair has the slab and the blocks that the kernel was compiled for, these planes
        // are in them, and each has a count. A block whose ticket is for no such plane does nothing.
        unsafe { self.planes[direction as usize].launch(blocks, &arguments) }?;
        watch.lap(TRANSFORM)
    }

    fn columns(&self, direction: Direction, pair: &Pair) -> Result {
        let blocks =
            self.layout.slabs.lengths()[1].div_ceil(self.tiling.x_threads * self.tiling.held[0]);
        let arguments = [Pointer(pair.y_slab()), Pointer(pair.blocks(Route::Back)?)];
        // SAFETY: the pair has the Y slab and the blocks that the kernel was compiled for, which have
        // this many tiles.
        unsafe { self.columns[direction as usize].launch(blocks, &arguments) }
    }

    fn follows_routes(&self, _: Direction) -> bool {
        true
    }
}

/// Each axis has each number of held points. One rank, two and three make whole, even and uneven shares.
#[cfg(test)]
pub(super) fn program_variants(precision: Precision) -> Vec<Program> {
    let sides = [*SIDES.start(), 256, *SIDES.end()];
    let variant = |index: usize| {
        let sides = [0, 1, 2].map(|axis| sides[(index + axis) % sides.len()]);
        let layout = Layout::example(sides, index != 0, 1 + index, precision);
        Tiling::new(&layout).unwrap().program(&layout).unwrap()
    };
    (0..sides.len()).map(variant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_leaves_to_cufft_the_grids_on_which_it_was_faster() {
        let is_default = |grid, is_real, has_exchange| {
            beats_cufft(&Layout::example(grid, is_real, 1, Precision::Single), has_exchange)
        };
        for (grid, is_real) in [([64; 3], false), ([128; 3], true), ([64, 2048, 2048], true)] {
            assert!(!is_default(grid, is_real, false) && is_default(grid, is_real, true));
        }
        assert!(is_default([128; 3], false, false) && is_default([1024; 3], true, false));
        assert!(!is_default([512, 512, 500], false, true));
    }

    /// Only a real spectrum's last point, and so the width of a Y slab, may leave a tile part empty.
    #[test]
    fn every_grid_that_fits_is_cut_into_whole_lines() {
        let sides = || (0..13).map(|power| 1 << power).chain([96]);
        let grids =
            sides().flat_map(|x| sides().flat_map(move |y| sides().map(move |z| [x, y, z])));
        let kinds = [Precision::Single, Precision::Double].map(|it| [(it, false), (it, true)]);
        let mut accepted = 0;
        for grid in grids {
            for (precision, is_real) in kinds.concat() {
                let Ok(tiling) = Tiling::new(&Layout::example(grid, is_real, 1, precision)) else {
                    continue;
                };
                let ([nx, ny, nz], [x, y, z]) = (grid, tiling.held);
                let tiles = [tiling.x_threads * x, YZ_THREADS * y, YZ_THREADS * z];
                let lines = [nx, ny, nz >> u8::from(is_real)];
                assert!((0..3).all(|axis| tiles[axis].is_multiple_of(lines[axis])), "{grid:?}");
                assert!(ny % (tiles[2] / lines[2]) == 0, "{grid:?}");
                assert!(is_real || nz % (tiles[1] / ny) == 0, "{grid:?}");
                accepted += 1;
            }
        }
        assert_eq!(accepted, 4 * 6 * 6 * 6);
    }
}
