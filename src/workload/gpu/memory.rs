//! Device memory.

use std::ffi::c_void;

use bytemuck::Pod;
use cudarc::driver::result;

use super::{Gpu, failed};
use crate::Result;

/// A stretch of device memory.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    pub address: u64,
    pub bytes: usize,
}

impl Span {
    pub fn part(self, start: usize, bytes: usize) -> Self {
        assert!(start + bytes <= self.bytes, "a part lies within its whole");
        Self { address: self.address + start as u64, bytes }
    }

    pub fn from(self, start: usize) -> Self {
        self.part(start, self.bytes - start)
    }

    /// Of `count` equal parts.
    pub fn nth(self, at: usize, count: usize) -> Self {
        self.part(at * (self.bytes / count), self.bytes / count)
    }

    pub(super) fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }
}

impl Gpu {
    /// Filled with zeros.
    pub fn allocate(&self, bytes: usize) -> Result<Span> {
        // SAFETY: the context is this thread's, and the memory is set before anything reads it.
        let allocated = unsafe { result::malloc_sync(bytes.max(1)) };
        let address = allocated.map_err(|_| {
            format!(
                "{} MiB of GPU memory could not be had; use a smaller size or more nodes",
                bytes >> 20
            )
        })?;
        let span = Span { address, bytes };
        self.clear(span).map(|()| span)
    }

    pub fn clear(&self, span: Span) -> Result {
        // SAFETY: it touches only device memory.
        unsafe { result::memset_d8_async(span.address, 0, span.bytes, self.stream.raw()) }
            .map_err(failed)
    }

    pub fn copy(&self, from: Span, to: Span) -> Result {
        let to = to.part(0, from.bytes);
        // SAFETY: it touches only device memory.
        unsafe { result::memcpy_dtod_async(to.address, from.address, to.bytes, self.stream.raw()) }
            .map_err(failed)
    }

    /// New memory with these values.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Span> {
        let span = self.allocate(size_of_val(values))?;
        self.write(values, span).map(|()| span)
    }

    pub fn write<T: Pod>(&self, values: &[T], to: Span) -> Result {
        let to = to.part(0, size_of_val(values));
        // SAFETY: `values` outlives the copy, which is waited for.
        unsafe { result::memcpy_htod_async(to.address, values, self.stream.raw()) }
            .map_err(failed)?;
        self.stream.wait()
    }

    pub fn read<T: Pod>(&self, span: Span) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); span.bytes / size_of::<T>()];
        self.stream.wait()?;
        // SAFETY: it fills `values` and no more, and any bits are a valid `T`.
        unsafe { result::memcpy_dtoh_sync(&mut values, span.address) }.map_err(failed)?;
        Ok(values)
    }
}
