//! The two stages of the slab transform that stay within a GPU, and cuFFT's way of doing them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Result;
use crate::fft::slabs::share;
use crate::fft::{Direction, PACKING, Slabs, TRANSFORM};
use crate::gpu::cufft::{Batch, Cufft, Plan};
use crate::gpu::{Gpu, Kernel, Program, Span};
use crate::precision::Precision;
use crate::stopwatch::Stopwatch;

#[derive(Clone)]
pub struct Layout {
    pub slabs: Slabs,
    pub precision: Precision,
    pub chunks: usize,
}

impl Layout {
    pub fn bytes(&self) -> [usize; 2] {
        self.slabs.lengths().map(|length| length * self.precision.complex_bytes())
    }

    /// `layout.cu` with these sizes, and whatever builds on it.
    pub fn program(&self, constants: &[(&str, usize)], source: &str) -> Program {
        let slabs = &self.slabs;
        let own = [
            ("NY", slabs.ny),
            ("NZ", slabs.nz),
            ("RANKS", slabs.ranks),
            ("PLANES", slabs.planes()),
        ];
        Program::new(
            self.precision,
            &[&own, constants].concat(),
            &[include_str!("layout.cu"), source],
        )
    }
}

pub trait Local {
    /// Over Y and Z: forward from `x_slab` to `packed`, and inverse the other way. They may be the same.
    fn planes(
        &self,
        direction: Direction,
        x_slab: Span,
        packed: Span,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result;

    /// Over X, in place.
    fn columns(&self, direction: Direction, y_slab: Span) -> Result;
}

pub struct ByCufft {
    plane: usize,
    complex_bytes: usize,
    /// By the number of planes in a chunk.
    planes: BTreeMap<usize, Plan>,
    columns: Plan,
    /// For each direction.
    pack: [Kernel; 2],
}

impl ByCufft {
    pub fn new(cufft: &Cufft, gpu: &Gpu, layout: &Layout) -> Result<Self> {
        let Layout { slabs, precision, chunks } = layout;
        let (x, others) = slabs.shape.0.split_at(1);
        let mut planes = BTreeMap::new();
        for count in (0..*chunks).map(|chunk| share(slabs.planes(), *chunks, chunk).len()) {
            if count > 0 && !planes.contains_key(&count) {
                let batch =
                    Batch { sides: others, is_real: slabs.is_real, count, is_columns: false };
                planes.insert(count, cufft.plan(gpu, *precision, &batch)?);
            }
        }
        let batch =
            Batch { sides: x, is_real: false, count: slabs.width_of(slabs.rank), is_columns: true };
        let columns = cufft.plan(gpu, *precision, &batch)?;
        let plans = || planes.values().chain([&columns]);
        let work_area = gpu.allocate(plans().map(|plan| plan.work_bytes).max().unwrap_or(0))?;
        plans().try_for_each(|plan| plan.set_work_area(work_area))?;
        let module = layout.program(&[], "").load(gpu)?;
        let pack = [module.kernel(c"pack")?, module.kernel(c"pack_back")?];
        Ok(Self {
            plane: slabs.plane(),
            complex_bytes: precision.complex_bytes(),
            planes,
            columns,
            pack,
        })
    }
}

impl Local for ByCufft {
    fn planes(
        &self,
        direction: Direction,
        x_slab: Span,
        packed: Span,
        planes: Range<usize>,
        watch: &mut dyn Stopwatch,
    ) -> Result {
        let pack = |watch: &mut dyn Stopwatch| {
            if packed == x_slab {
                return Ok(());
            }
            let arguments =
                [x_slab.address, packed.address, planes.start as u64, planes.len() as u64];
            self.pack[direction as usize].over(planes.len() * self.plane / 4, &arguments)?;
            watch.lap(PACKING)
        };
        if direction == Direction::Inverse {
            pack(watch)?;
        }
        self.planes[&planes.len()]
            .run(x_slab.from(planes.start * self.plane * self.complex_bytes), direction)?;
        watch.lap(TRANSFORM)?;
        if direction == Direction::Forward { pack(watch) } else { Ok(()) }
    }

    fn columns(&self, direction: Direction, y_slab: Span) -> Result {
        self.columns.run(y_slab, direction)
    }
}
