//! The reference field on the GPU, where a host would take longer than the whole benchmark.

use rustfft::num_complex::Complex64;

use crate::error::Result;
use crate::fft::reference::Part;
use crate::gpu::Argument::{Double, Index, Pointer};
use crate::gpu::{Gpu, Kernel, Program, Span, invalid_call};
use crate::spec::common::Precision;

pub struct FieldKernels {
    pub gpu: Gpu,
    complex_bytes: usize,
    fill: Kernel,
    compare: Kernel,
    scale: Kernel,
}

pub(super) fn program(precision: Precision) -> Program {
    Program::new(precision, &[], &[include_str!("field.cu")])
}

/// The factors in the order that `field.cu` reads them, if the part is whole and fits the slab.
fn check_part(slab: Span, part: &Part, complex_bytes: usize) -> Result<Vec<Complex64>> {
    let ([first, second], extents) = (&part.factors, part.extents());
    if ![first, second].iter().all(|term| term.iter().map(Vec::len).eq(extents)) {
        return Err(invalid_call("the terms of a field differ in size"));
    }
    slab.array(&extents, complex_bytes)?;
    Ok(part.factors.concat().concat())
}

impl FieldKernels {
    pub fn new(gpu: &Gpu, precision: Precision) -> Result<Self> {
        let module = program(precision).load(gpu)?;
        Ok(Self {
            gpu: gpu.clone(),
            complex_bytes: precision.complex_bytes(),
            fill: module.kernel(c"fill")?,
            compare: module.kernel(c"compare")?,
            scale: module.kernel(c"scale")?,
        })
    }

    pub(super) fn fill(&self, slab: Span, part: &Part) -> Result {
        let factors = self.gpu.upload(&check_part(slab, part, self.complex_bytes)?)?;
        let [planes, rows, depth] = part.extents().map(Index);
        let arguments = [Pointer(slab), Pointer(factors.span()), planes, rows, depth];
        // SAFETY: the slab and both terms' factors have these extents.
        unsafe { self.fill.launch_over(part.extents().iter().product(), &arguments) }
    }

    pub(super) fn compare(&self, slab: Span, part: &Part) -> Result<[f64; 2]> {
        let factors = self.gpu.upload(&check_part(slab, part, self.complex_bytes)?)?;
        let sums = self.gpu.upload(&[0f64; 2])?;
        let [planes, rows, depth] = part.extents().map(Index);
        let arguments = [
            Pointer(slab),
            Pointer(factors.span()),
            planes,
            rows,
            depth,
            Index(part.numbers),
            Pointer(sums.span()),
        ];
        // SAFETY: as in `fill`, and it adds to two doubles.
        unsafe { self.compare.launch_over(part.extents().iter().product(), &arguments) }?;
        self.gpu.read(sums.span()).map(|sums| [sums[0], sums[1]])
    }

    pub(super) fn scale(&self, slab: Span, factor: f64) -> Result {
        let count = slab.bytes() / self.complex_bytes;
        let arguments =
            [Pointer(slab.array(&[count], self.complex_bytes)?), Index(count), Double(factor)];
        // SAFETY: the span holds `count` complex numbers.
        unsafe { self.scale.launch_over(count, &arguments) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_must_have_equal_terms_and_fit_its_slab() {
        let check = |terms: [[usize; 3]; 2], bytes| {
            let factors = terms.map(|sides| sides.map(|side| vec![Complex64::ONE; side]).to_vec());
            check_part(Span::fake(0, bytes), &Part { factors, numbers: 8 }, 8).map(|all| all.len())
        };
        assert_eq!(check([[2, 3, 4]; 2], 192), Ok(18));
        assert!(check([[2, 3, 4]; 2], 191).is_err());
        assert!(check([[2, 3, 4], [2, 3, 3]], 192).is_err());
    }
}
