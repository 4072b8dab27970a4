//! A rank's slabs as the kernels see them, and `layout.cu`'s copy between a slab and its packed form.

use std::ops::Range;

use crate::error::Result;
use crate::fft::{Direction, Slabs};
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::{Gpu, Kernel, Program, Span, checked_cast, invalid_call};
use crate::spec::common::Precision;

/// `AT_ONCE` in `layout.cu`.
const MOVES_PER_THREAD: usize = 4;

#[derive(Clone)]
pub struct Layout {
    pub slabs: Slabs,
    pub precision: Precision,
    pub chunks: usize,
}

pub struct PackKernels {
    layout: Layout,
    /// For each direction.
    kernels: [Kernel; 2],
}

impl Layout {
    pub fn bytes(&self) -> [usize; 2] {
        self.slabs.lengths().map(|length| length * self.precision.complex_bytes())
    }

    /// `layout.cu` with these sizes, and whatever builds on it.
    pub fn program(&self, constants: &[(&str, usize)], source: &str) -> Result<Program> {
        let slabs = &self.slabs;
        // `packed_row` takes 32-bit indices, and divides by a rank's rows.
        checked_cast::<u32>(slabs.nx.max(slabs.ny))?;
        if slabs.ranks > slabs.ny {
            return Err(invalid_call("a rank has no rows"));
        }
        let sizes = [
            ("NY", slabs.ny),
            ("NZ", slabs.nz),
            ("RANKS", slabs.ranks),
            ("PLANES", slabs.planes()),
        ];
        let sources = [include_str!("layout.cu"), source];
        Ok(Program::new(self.precision, &[&sizes, constants].concat(), &sources))
    }

    /// Checks that each span holds a whole X slab, and that those planes are in it.
    pub fn check_planes(&self, spans: [Span; 2], planes: &Range<usize>) -> Result {
        let slabs = &self.slabs;
        if planes.is_empty() || planes.end > slabs.planes() {
            return Err(invalid_call(format!(
                "a slab of {} has no planes {planes:?}",
                slabs.planes()
            )));
        }
        for span in spans {
            span.array(&[slabs.planes(), slabs.ny, slabs.nz], self.precision.complex_bytes())?;
        }
        Ok(())
    }
}

impl PackKernels {
    pub fn new(gpu: &Gpu, layout: &Layout) -> Result<Self> {
        let module = layout.program(&[], "")?.load(gpu)?;
        let kernels = [module.kernel(c"pack")?, module.kernel(c"pack_back")?];
        Ok(Self { layout: layout.clone(), kernels })
    }

    /// Forward from `x_slab` to `packed`, and inverse the other way.
    pub fn run(
        &self,
        direction: Direction,
        x_slab: Span,
        packed: Span,
        planes: Range<usize>,
    ) -> Result {
        self.layout.check_planes([x_slab, packed], &planes)?;
        let threads = planes.len() * self.layout.slabs.plane() / MOVES_PER_THREAD;
        let arguments =
            [Pointer(x_slab), Pointer(packed), Index(planes.start), Index(planes.len())];
        // SAFETY: both spans hold the slab that the kernel was compiled for, and these planes are in it.
        unsafe { self.kernels[direction as usize].launch_over(threads, &arguments) }
    }
}

#[cfg(test)]
impl Layout {
    /// Of a complex grid on the first of `ranks`.
    pub fn example([nx, ny, nz]: [usize; 3], ranks: usize, precision: Precision) -> Self {
        let shape = crate::spec::shape::Shape(vec![nx, ny, nz]);
        Self {
            slabs: Slabs { shape, is_real: false, ranks, rank: 0, nx, ny, nz },
            precision,
            chunks: 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_must_be_in_the_slab_and_the_slab_in_both_spans() {
        let layout = Layout::example([7, 5, 2], 3, Precision::Single);
        let (whole, short) = (Span::fake(0, 3 * 5 * 2 * 8), Span::fake(1, 3 * 5 * 2 * 8 - 1));
        assert!(layout.check_planes([whole, whole], &(1..3)).is_ok());
        assert!(layout.check_planes([whole, whole], &(1..4)).is_err());
        assert!(layout.check_planes([whole, whole], &(1..1)).is_err());
        assert!(layout.check_planes([short, whole], &(0..1)).is_err());
        assert!(layout.check_planes([whole, short], &(0..1)).is_err());
    }

    #[test]
    fn no_program_is_made_for_sizes_that_its_indices_cant_hold() {
        let is_made = |sides, ranks| {
            Layout::example(sides, ranks, Precision::Single).program(&[], "").is_ok()
        };
        assert!(is_made([8, 3, 1], 3));
        assert!(!is_made([8, 3, 1], 4) && !is_made([1 << 32, 3, 1], 1));
    }
}
