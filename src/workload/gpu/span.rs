//! Views of device memory, and the checks that keep every access inside one.

use std::ffi::c_void;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Range;

use crate::error::Result;

/// Device memory that stays allocated for `'a`. Only its owner can make one, and it can only shrink.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span<'a> {
    address: u64,
    bytes: usize,
    owner: PhantomData<&'a ()>,
}

/// The error for a call that is refused before it reaches the GPU.
pub fn invalid_call(problem: impl Display) -> String {
    format!("a GPU call was refused: {problem}; please report this bug with the command line")
}

/// The product of `factors`, unless it overflows.
pub fn checked_product(factors: &[usize]) -> Result<usize> {
    let product = factors.iter().try_fold(1, |product: usize, factor| product.checked_mul(*factor));
    product.ok_or_else(|| invalid_call(format!("the product of {factors:?} overflows")))
}

/// A size as the integer type that a library takes.
pub fn checked_cast<T: TryFrom<usize>>(size: usize) -> Result<T> {
    let problem = |_| invalid_call(format!("{size} doesn't fit {}", std::any::type_name::<T>()));
    T::try_from(size).map_err(problem)
}

impl Span<'_> {
    /// # Safety
    /// The `bytes` from `address` must be device memory that stays allocated for the span's lifetime.
    pub(super) unsafe fn new(address: u64, bytes: usize) -> Self {
        Self { address, bytes, owner: PhantomData }
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// Those of its elements, which must lie inside it and be aligned.
    pub fn slice(self, elements: Range<usize>, element_bytes: usize) -> Result<Self> {
        let start = checked_product(&[elements.start, element_bytes])?;
        let end = checked_product(&[elements.end, element_bytes])?;
        if start > end || end > self.bytes {
            return Err(invalid_call(format!(
                "bytes {start}..{end} are not inside a buffer of {}",
                self.bytes
            )));
        }
        if !self.address.is_multiple_of(element_bytes as u64) {
            return Err(invalid_call(format!("a buffer is not aligned to {element_bytes} bytes")));
        }
        Ok(Self { address: self.address + start as u64, bytes: end - start, ..self })
    }

    /// The array with these sides that it starts with.
    pub fn array(self, sides: &[usize], element_bytes: usize) -> Result<Self> {
        self.slice(0..checked_product(sides)?, element_bytes)
    }

    /// One of `count` equal parts.
    pub fn nth(self, index: usize, count: usize) -> Result<Self> {
        self.parts(index..index + 1, count)
    }

    /// Those of `count` equal parts.
    pub fn parts(self, parts: Range<usize>, count: usize) -> Result<Self> {
        if count == 0 || parts.end > count || !self.bytes.is_multiple_of(count) {
            return Err(invalid_call(format!(
                "{} bytes have no parts {parts:?} of {count} equal parts",
                self.bytes
            )));
        }
        let bytes = self.bytes / count;
        self.slice(parts.start * bytes..parts.end * bytes, 1)
    }

    pub fn check_disjoint(self, other: Span) -> Result {
        if self.address.max(other.address) < self.addresses().end.min(other.addresses().end) {
            return Err(invalid_call("its input and output overlap"));
        }
        Ok(())
    }

    pub(super) fn address(self) -> u64 {
        self.address
    }

    pub(super) fn addresses(self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }

    pub(super) fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }
}

#[cfg(test)]
impl Span<'static> {
    /// For tests of sizes, which have no GPU. Spans of different `index` don't overlap.
    pub fn fake(index: u64, bytes: usize) -> Self {
        Self { address: (index + 1) << 40, bytes, owner: PhantomData }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_lies_inside_its_span() {
        let span = Span::fake(0, 64);
        let last = span.slice(6..8, 8).unwrap();
        assert_eq!((last.address - span.address, last.bytes), (48, 16));
        assert_eq!(span.slice(8..8, 8).unwrap().bytes, 0);
        for (start, end) in [(0, 9), (9, 9), (9, 8), (3, 2)] {
            assert!(span.slice(start..end, 8).is_err(), "{start}..{end}");
        }
    }

    #[test]
    fn a_size_that_wraps_is_refused() {
        let span = Span::fake(0, 64);
        assert!(span.slice(0..(1 << 61) + 1, 8).is_err());
        assert!(span.array(&[1 << 32, 1 << 32], 1).is_err());
        assert!(checked_cast::<i32>(1 << 31).is_err());
        assert_eq!(checked_cast((1 << 31) - 1), Ok(i32::MAX));
    }

    #[test]
    fn a_misaligned_array_is_refused() {
        let shifted = Span::fake(0, 64).slice(1..16, 4).unwrap();
        assert!(shifted.array(&[2], 4).is_ok());
        assert!(shifted.array(&[2], 8).is_err());
    }

    #[test]
    fn parts_are_equal_and_exist() {
        let span = Span::fake(0, 64);
        assert_eq!(span.nth(3, 4), span.slice(48..64, 1));
        for (index, count) in [(4, 4), (0, 0), (0, 3)] {
            assert!(span.nth(index, count).is_err(), "{index} of {count}");
        }
    }

    #[test]
    fn neighbours_are_disjoint_until_they_share_a_byte() {
        let part = |bytes| Span::fake(0, 64).slice(bytes, 1).unwrap();
        assert!(part(0..32).check_disjoint(part(32..64)).is_ok());
        assert!(part(0..33).check_disjoint(part(32..64)).is_err());
        assert!(part(32..64).check_disjoint(part(0..33)).is_err());
    }
}
