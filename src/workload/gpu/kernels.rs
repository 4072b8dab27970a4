//! Loading and launching our own kernels, which are compiled for this GPU and this problem's sizes.

use std::ffi::{CStr, c_void};

use cudarc::driver::{result, sys};

use super::nvrtc::Nvrtc;
use super::{Gpu, Span, Stream, checked_cast, driver_error};
use crate::error::Result;
use crate::spec::common::Precision;

const PRELUDE: &str = include_str!("prelude.cu");
const NVSHMEM_PRELUDE: &str = include_str!("nvshmem_prelude.cu");
/// For kernels that loop with `FOR_EACH`: the threads of a block, and the limit on blocks.
const THREADS: usize = 256;
const MAX_BLOCKS: usize = 1 << 16;

pub struct Program {
    pub(super) source: String,
}

/// Never unloaded.
pub struct Module {
    module: sys::CUmodule,
    stream: Stream,
}

/// Its launches all go to the GPU's main stream, so they never overlap.
pub struct Kernel {
    function: sys::CUfunction,
    stream: Stream,
    threads: u32,
    shared_bytes: u32,
}

/// For a parameter that is a pointer, an `index`, a `double` or a struct of doubles.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Pointer(Span<'a>),
    Index(usize),
    Double(f64),
    Doubles(&'a [f64]),
}

impl Program {
    /// With the types `real` and `complex`.
    pub fn new(precision: Precision, constants: &[(&str, usize)], sources: &[&str]) -> Self {
        let real = if precision == Precision::Single { "float" } else { "double" };
        let constants =
            constants.iter().map(|(name, value)| format!("constexpr index {name} = {value};\n"));
        let types = format!("typedef {real} real;\ntypedef {real}2 complex;\n");
        Self { source: types + PRELUDE + &String::from_iter(constants) + &sources.concat() }
    }

    /// With NVSHMEM's device API. Only `Nvshmem` can load it.
    pub fn with_nvshmem(self) -> Self {
        Self { source: NVSHMEM_PRELUDE.to_owned() + &self.source }
    }

    pub fn load(&self, gpu: &Gpu) -> Result<Module> {
        Module::load(gpu, &Nvrtc::load()?.compile(&self.source, gpu.architecture()?, &[])?)
    }
}

impl Module {
    pub(super) fn load(gpu: &Gpu, cubin: &[u8]) -> Result<Self> {
        // SAFETY: it is a whole cubin, as NVRTC made it.
        let module =
            unsafe { result::module::load_data(cubin.as_ptr().cast()) }.map_err(driver_error)?;
        Ok(Self { module, stream: gpu.stream.clone() })
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.module.cast()
    }

    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        self.tiled_kernel(name, THREADS, 0)
    }

    pub fn tiled_kernel(&self, name: &CStr, threads: usize, shared_bytes: usize) -> Result<Kernel> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: a module is never unloaded.
        let function = unsafe {
            let function =
                result::module::get_function(self.module, name.to_owned()).map_err(driver_error)?;
            result::function::set_function_attribute(function, limit, checked_cast(shared_bytes)?)
                .map_err(driver_error)?;
            function
        };
        Ok(Kernel {
            function,
            stream: self.stream.clone(),
            threads: checked_cast(threads)?,
            shared_bytes: checked_cast(shared_bytes)?,
        })
    }
}

impl Kernel {
    /// For a kernel that loops with `FOR_EACH`. `count` only chooses the number of blocks.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_over(&self, count: usize, arguments: &[Argument]) -> Result {
        // SAFETY: the caller's promise holds for any number of blocks, as `FOR_EACH` has its own bound.
        unsafe {
            self.launch(count.div_ceil(self.threads as usize).clamp(1, MAX_BLOCKS), arguments)
        }
    }

    /// # Safety
    /// `arguments` must match the kernel's parameters in number and type. With them and this many
    /// blocks, the kernel must stay inside their spans and its shared memory.
    pub unsafe fn launch(&self, blocks: usize, arguments: &[Argument]) -> Result {
        let mut values = Vec::from_iter(arguments.iter().map(|argument| match *argument {
            Argument::Pointer(span) => vec![span.address()],
            Argument::Index(index) => vec![index as u64],
            Argument::Double(number) => vec![number.to_bits()],
            Argument::Doubles(numbers) => bytemuck::cast_slice(numbers).to_vec(),
        }));
        let mut pointers: Vec<*mut c_void> =
            values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();
        let (grid, block) = ((checked_cast(blocks)?, 1, 1), (self.threads, 1, 1));
        // SAFETY: the caller vouches for the arguments, which CUDA copies before the call returns.
        unsafe {
            result::launch_kernel(
                self.function,
                grid,
                block,
                self.shared_bytes,
                self.stream.raw(),
                &mut pointers,
            )
        }
        .map_err(driver_error)
    }
}
