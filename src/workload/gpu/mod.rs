//! A rank's GPU, and bindings to the NVIDIA libraries that run on it.
//!
//! The libraries are loaded at run time under each name that they have had, so one binary serves CUDA
//! 12 and 13, and a missing library is a message.
//!
//! With HMM, and on Grace, a wrong device address can reach host memory. So device memory is only passed
//! as a `Span`, and each safe function checks its spans against what the GPU will touch. Only the memory
//! of cuFFTMp and NVSHMEM is ever freed, and only once no queued work or graph can use it.

mod bindings;
pub mod cublas;
pub mod cufft;
pub mod cufftmp;
mod data_type;
mod device;
mod error;
mod headers;
mod kernels;
mod library;
mod memory;
pub mod nccl;
mod nvrtc;
pub mod nvshmem;
pub mod put_order;
mod span;
mod stream;
#[cfg(test)]
mod tests;

pub use self::data_type::DataType;
pub use self::device::{Gpu, names};
use self::error::driver_error;
pub use self::kernels::{Argument, Kernel, Module, Program};
pub use self::memory::Buffer;
pub use self::span::{Span, checked_cast, checked_product, invalid_call};
pub use self::stream::{Graph, Stream};
