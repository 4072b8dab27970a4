//! A rank's slabs as the kernels see them.

use std::ops::Range;

use crate::error::Result;
use crate::fft::Slabs;
use crate::gpu::{Program, checked_cast, invalid_call};
use crate::spec::common::Precision;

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
    pub fn program(&self, constants: &[(&str, usize)], sources: &[&str]) -> Result<Program> {
        let slabs = &self.slabs;
        // `Share` takes 32-bit indices, and divides by a rank's planes or rows.
        checked_cast::<u32>(slabs.nx.max(slabs.ny))?;
        if slabs.ranks > slabs.nx.min(slabs.ny) {
            return Err(invalid_call("a rank has no planes or no rows"));
        }
        let sizes = [
            ("NY", slabs.ny),
            ("NZ", slabs.nz),
            ("RANKS", slabs.ranks),
            ("PLANES", slabs.planes()),
        ];
        let sources = [&[include_str!("layout.cu")], sources].concat();
        Ok(Program::new(self.precision, &[&sizes, constants].concat(), &sources))
    }

    pub fn check_planes(&self, planes: &Range<usize>) -> Result {
        let slabs = &self.slabs;
        if planes.is_empty() || planes.end > slabs.planes() {
            return Err(invalid_call(format!(
                "a slab of {} has no planes {planes:?}",
                slabs.planes()
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
impl Layout {
    /// On the first of `ranks`.
    pub fn example(sides: [usize; 3], is_real: bool, ranks: usize, precision: Precision) -> Self {
        let shape = crate::spec::shape::Shape(sides.to_vec());
        Self { slabs: Slabs::of(shape, is_real, ranks, 0), precision, chunks: 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn planes_must_be_in_the_slab() {
        let layout = Layout::example([7, 5, 2], false, 3, Precision::Single);
        assert_eq!(
            [1..3, 1..4, 1..1].map(|it| layout.check_planes(&it).is_ok()),
            [true, false, false]
        );
    }

    #[test]
    fn no_program_is_made_for_sizes_that_its_indices_cant_hold() {
        let is_made = |sides, ranks| {
            Layout::example(sides, false, ranks, Precision::Single).program(&[], &[]).is_ok()
        };
        assert!(is_made([8, 3, 1], 3));
        assert!(!is_made([8, 3, 1], 4) && !is_made([1 << 32, 3, 1], 1));
    }
}
