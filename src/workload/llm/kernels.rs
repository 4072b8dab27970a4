//! `kernels.cu` as safe functions, each of which checks its sizes.

use super::pattern::PERIOD;
use crate::error::Result;
use crate::gpu::Argument::{Index, Pointer};
use crate::gpu::{DataType, Gpu, Kernel, Program, Span, checked_product, invalid_call};
use crate::spec::common::Precision;

pub struct Kernels {
    data_type: DataType,
    fill_with_noise: Kernel,
    fill: Kernel,
    check: Kernel,
}

fn program(data_type: DataType) -> Result<Program> {
    if data_type == DataType::Float64 {
        return Err(invalid_call("the layers are not in float64"));
    }
    let constants =
        [("PERIOD", PERIOD), ("IS_BFLOAT16", usize::from(data_type == DataType::Bfloat16))];
    Ok(Program::new(Precision::Single, &constants, &[include_str!("kernels.cu")]))
}

/// The elements of all blocks, if `buffer` holds them and `rows` has a row of floats for each block.
fn check_blocks(
    data_type: DataType,
    buffer: Span,
    rows: Span,
    [blocks, block]: [usize; 2],
) -> Result<usize> {
    buffer.array(&[blocks, block], data_type.bytes())?;
    rows.array(&[blocks, PERIOD], size_of::<f32>())?;
    checked_product(&[blocks, block])
}

impl Kernels {
    pub fn new(gpu: &Gpu, data_type: DataType) -> Result<Self> {
        let module = program(data_type)?.load(gpu)?;
        Ok(Self {
            data_type,
            fill_with_noise: module.kernel(c"fill_with_noise")?,
            fill: module.kernel(c"fill")?,
            check: module.kernel(c"check")?,
        })
    }

    pub fn fill_with_noise(&self, buffer: Span) -> Result {
        let count = buffer.bytes() / self.data_type.bytes();
        let buffer = buffer.array(&[count], self.data_type.bytes())?;
        // SAFETY: the span holds `count` elements.
        unsafe { self.fill_with_noise.launch_over(count, &[Pointer(buffer), Index(count)]) }
    }

    /// Each block repeats its row. `sides` are the number of blocks and the length of one.
    pub fn fill(&self, buffer: Span, rows: Span, sides: [usize; 2]) -> Result {
        let count = check_blocks(self.data_type, buffer, rows, sides)?;
        let [blocks, block] = sides.map(Index);
        // SAFETY: the spans hold these blocks and their rows.
        unsafe { self.fill.launch_over(count, &[Pointer(buffer), Pointer(rows), blocks, block]) }
    }

    /// Adds to `wrong` the number of elements that `fill` would change, and clears the blocks.
    pub fn check(&self, buffer: Span, rows: Span, sides: [usize; 2], wrong: Span) -> Result {
        let count = check_blocks(self.data_type, buffer, rows, sides)?;
        let (wrong, [blocks, block]) = (wrong.array(&[1], size_of::<f64>())?, sides.map(Index));
        let arguments = [Pointer(buffer), Pointer(rows), blocks, block, Pointer(wrong)];
        // SAFETY: the spans hold these blocks, their rows and one double.
        unsafe { self.check.launch_over(count, &arguments) }
    }
}

#[cfg(test)]
pub fn program_variants() -> Vec<Program> {
    [DataType::Bfloat16, DataType::Float32].map(|data_type| program(data_type).unwrap()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_needs_its_room_and_its_row() {
        let check = |data_type, buffer, rows| {
            check_blocks(data_type, Span::fake(0, buffer), Span::fake(1, rows), [3, 10])
        };
        assert_eq!(check(DataType::Bfloat16, 60, 12 * PERIOD), Ok(30));
        assert!(check(DataType::Bfloat16, 59, 12 * PERIOD).is_err());
        assert!(check(DataType::Bfloat16, 60, 12 * PERIOD - 1).is_err());
        assert!(check(DataType::Float32, 60, 12 * PERIOD).is_err());
    }
}
