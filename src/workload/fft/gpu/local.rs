//! The two stages of the slab transform that stay within a GPU, and cuFFT's way of doing them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::layout::{Layout, PackKernels};
use crate::error::Result;
use crate::fft::slabs::share;
use crate::fft::{Direction, PACKING, TRANSFORM};
use crate::gpu::cufft::{Batch, Cufft, Plan};
use crate::gpu::{Gpu, Span};
use crate::stopwatch::Stopwatch;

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
    pack: PackKernels,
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
        Ok(Self {
            plane: slabs.plane(),
            complex_bytes: precision.complex_bytes(),
            columns: plans.pop().expect("each batch has a plan"),
            planes: counts.into_iter().zip(plans).collect(),
            pack: PackKernels::new(gpu, layout)?,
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
            self.pack.run(direction, x_slab, packed, planes.clone())?;
            watch.lap(PACKING)
        };
        if direction == Direction::Inverse {
            pack(watch)?;
        }
        let chunk =
            x_slab.slice(planes.start * self.plane..planes.end * self.plane, self.complex_bytes)?;
        self.planes[&planes.len()].run(chunk, direction)?;
        watch.lap(TRANSFORM)?;
        if direction == Direction::Forward { pack(watch) } else { Ok(()) }
    }

    fn columns(&self, direction: Direction, y_slab: Span) -> Result {
        self.columns.run(y_slab, direction)
    }
}
