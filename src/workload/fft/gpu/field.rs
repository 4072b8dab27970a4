//! The reference field on the GPU, where a host would take longer than the whole benchmark.

use crate::Result;
use crate::fft::reference::Part;
use crate::gpu::{Gpu, Kernel, Program, Span};
use crate::precision::Precision;

pub struct FieldKernels {
    pub gpu: Gpu,
    complex_bytes: usize,
    fill: Kernel,
    compare: Kernel,
    scale: Kernel,
}

impl FieldKernels {
    pub fn new(gpu: &Gpu, precision: Precision) -> Result<Self> {
        let module = Program::new(precision, &[], &[include_str!("field.cu")]).load(gpu)?;
        Ok(Self {
            gpu: gpu.clone(),
            complex_bytes: precision.complex_bytes(),
            fill: module.kernel(c"fill")?,
            compare: module.kernel(c"compare")?,
            scale: module.kernel(c"scale")?,
        })
    }

    fn launch(&self, kernel: &Kernel, slab: Span, part: &Part, more: &[u64]) -> Result {
        let count = part.extents().iter().product::<usize>();
        let slab = slab.part(0, count * self.complex_bytes);
        let factors = self.gpu.upload(&part.factors.concat().concat())?;
        kernel.over(
            count,
            &[&[slab.address, factors.address], &part.extents().map(|n| n as u64)[..], more]
                .concat(),
        )
    }

    pub(super) fn fill(&self, slab: Span, part: &Part) -> Result {
        self.launch(&self.fill, slab, part, &[])
    }

    pub(super) fn compare(&self, slab: Span, part: &Part) -> Result<[f64; 2]> {
        let sums = self.gpu.upload(&[0f64; 2])?;
        self.launch(&self.compare, slab, part, &[part.numbers as u64, sums.address])?;
        self.gpu.read(sums).map(|sums| [sums[0], sums[1]])
    }

    pub(super) fn scale(&self, slab: Span, factor: f64) -> Result {
        let count = slab.bytes / self.complex_bytes;
        self.scale.over(count, &[slab.address, count as u64, factor.to_bits()])
    }
}
