//! Allocating device memory, and copying to, from and within it.

use bytemuck::Pod;
use cudarc::driver::result;

use super::{Gpu, Span, driver_error};
use crate::error::Result;

/// Device memory of our own. Dropping it frees nothing: queued work or a graph may still use the
/// memory, and waiting for that work would hang if it waits in NCCL for a rank that has failed.
pub struct Buffer {
    address: u64,
    bytes: usize,
}

impl Buffer {
    pub fn span(&self) -> Span<'static> {
        // SAFETY: `Gpu::allocate` got these bytes from CUDA, and nothing frees them.
        unsafe { Span::new(self.address, self.bytes) }
    }
}

impl Gpu {
    /// Filled with zeros.
    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        // SAFETY: the memory is set below, before anything reads it.
        let allocated = unsafe { result::malloc_sync(bytes.max(1)) };
        let address = allocated.map_err(|_| {
            format!(
                "{} MiB of GPU memory could not be had; use a smaller size or more nodes",
                bytes >> 20
            )
        })?;
        let buffer = Buffer { address, bytes };
        self.clear(buffer.span()).map(|()| buffer)
    }

    pub fn clear(&self, span: Span) -> Result {
        // SAFETY: it sets the bytes of the span.
        unsafe { result::memset_d8_async(span.address(), 0, span.bytes(), self.stream.raw()) }
            .map_err(driver_error)
    }

    /// To the start of `to`.
    pub fn copy(&self, from: Span, to: Span) -> Result {
        let to = to.slice(0..from.bytes(), 1)?;
        to.check_disjoint(from)?;
        // SAFETY: the spans are disjoint, and both have this length.
        unsafe {
            result::memcpy_dtod_async(to.address(), from.address(), to.bytes(), self.stream.raw())
        }
        .map_err(driver_error)
    }

    /// A new buffer with these values.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(values))?;
        self.write(values, buffer.span()).map(|()| buffer)
    }

    /// A new array of pointers, which are null where there is no span.
    pub fn upload_addresses(&self, spans: &[Option<Span>]) -> Result<Buffer> {
        self.upload(&Vec::from_iter(spans.iter().map(|span| span.map_or(0, Span::address))))
    }

    /// To the start of `to`.
    pub fn write<T: Pod>(&self, values: &[T], to: Span) -> Result {
        let to = to.slice(0..size_of_val(values), 1)?;
        // SAFETY: the span is as long as `values`, which outlives the copy that is waited for below.
        unsafe { result::memcpy_htod_async(to.address(), values, self.stream.raw()) }
            .map_err(driver_error)?;
        self.stream.wait()
    }

    pub fn read<T: Pod>(&self, span: Span) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); span.bytes() / size_of::<T>()];
        self.stream.wait()?;
        // SAFETY: it fills `values`, which is no longer than the span, and any bits are a valid `T`.
        unsafe { result::memcpy_dtoh_sync(&mut values, span.address()) }.map_err(driver_error)?;
        Ok(values)
    }
}
