//! Our own kernels, which NVRTC compiles at run time for this GPU and this problem's sizes.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use cudarc::driver::{result, sys};

use super::library::{self, functions};
use super::{Gpu, Stream, failed};
use crate::Result;
use crate::precision::Precision;

type Handle = *mut c_void;

functions!(Nvrtc {
    fn nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, *const c_void, *const c_void) -> c_int;
    fn nvrtcCompileProgram(Handle, c_int, *const *const c_char) -> c_int;
    fn nvrtcGetProgramLogSize(Handle, *mut usize) -> c_int;
    fn nvrtcGetProgramLog(Handle, *mut c_char) -> c_int;
    fn nvrtcGetCUBINSize(Handle, *mut usize) -> c_int;
    fn nvrtcGetCUBIN(Handle, *mut c_char) -> c_int;
    fn nvrtcDestroyProgram(*mut Handle) -> c_int;
});

const PRELUDE: &str = include_str!("prelude.cu");
/// For kernels that loop with `FOR_EACH`: the threads of a block, and the most blocks.
const THREADS: usize = 256;
const MOST_BLOCKS: usize = 1 << 16;

/// CUDA source. Its kernels take only 64-bit arguments: addresses, counts and doubles.
pub struct Program(String);

pub struct Module {
    module: sys::CUmodule,
    stream: Stream,
}

pub struct Kernel {
    function: sys::CUfunction,
    stream: Stream,
    threads: usize,
    shared_bytes: usize,
}

impl Program {
    /// With the types `real` and `complex`.
    pub fn new(precision: Precision, constants: &[(&str, usize)], sources: &[&str]) -> Self {
        let real = if precision == Precision::Single { "float" } else { "double" };
        let constants =
            constants.iter().map(|(name, value)| format!("constexpr index {name} = {value};\n"));
        let types = format!("typedef {real} real;\ntypedef {real}2 complex;\n");
        Self(types + PRELUDE + &String::from_iter(constants) + &sources.concat())
    }

    pub fn load(&self, gpu: &Gpu) -> Result<Module> {
        let code = self.compile(gpu.architecture()?)?;
        // SAFETY: it is a whole cubin, as NVRTC made it.
        let module = unsafe { result::module::load_data(code.as_ptr().cast()) }.map_err(failed)?;
        Ok(Module { module, stream: gpu.stream.clone() })
    }

    pub fn compile(&self, architecture: i32) -> Result<Vec<u8>> {
        let remedy = "install CUDA's NVRTC, or add `nvrtc` to the image's profile";
        let nvrtc = Nvrtc::bind(library::open(&["libnvrtc.so.13", "libnvrtc.so.12"], remedy)?)?;
        let text = |text: String| CString::new(text).expect("our own text has no NUL");
        let (source, target) = (text(self.0.clone()), text(format!("-arch=sm_{architecture}")));
        let options = [&target, c"-std=c++17", c"-default-device"].map(CStr::as_ptr);
        let mut program = null_mut();
        // SAFETY: the strings outlive the calls, and each buffer has the size that NVRTC asked for.
        let (status, output) = unsafe {
            (nvrtc.nvrtcCreateProgram)(&mut program, source.as_ptr(), null(), 0, null(), null());
            let status =
                (nvrtc.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let (size_of, get) = match status {
                0 => (nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
                _ => (nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog),
            };
            let mut size = 0;
            size_of(program, &mut size);
            let mut output = vec![0u8; size];
            get(program, output.as_mut_ptr().cast());
            (nvrtc.nvrtcDestroyProgram)(&mut program);
            (status, output)
        };
        if status != 0 {
            let log = String::from_utf8_lossy(&output);
            let log = log.trim_end_matches(['\0', '\n']);
            return Err(format!(
                "NVRTC can't compile for sm_{architecture}; use a CUDA release that has this GPU\n{log}"
            ));
        }
        Ok(output)
    }
}

impl Module {
    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        self.tiled_kernel(name, THREADS, 0)
    }

    pub fn tiled_kernel(&self, name: &CStr, threads: usize, shared_bytes: usize) -> Result<Kernel> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: a module is never unloaded.
        let function = unsafe {
            let function =
                result::module::get_function(self.module, name.to_owned()).map_err(failed)?;
            result::function::set_function_attribute(function, limit, shared_bytes as i32)
                .map_err(failed)?;
            function
        };
        Ok(Kernel { function, stream: self.stream.clone(), threads, shared_bytes })
    }
}

impl Kernel {
    /// For a kernel that loops over `count` things with `FOR_EACH`.
    pub fn over(&self, count: usize, arguments: &[u64]) -> Result {
        self.launch(count.div_ceil(THREADS).clamp(1, MOST_BLOCKS), arguments)
    }

    pub fn launch(&self, blocks: usize, arguments: &[u64]) -> Result {
        // More places than any kernel has arguments, so that CUDA can't read past them.
        let mut values = [0u64; 16];
        values[..arguments.len()].copy_from_slice(arguments);
        let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
        let (grid, block) = ((blocks as u32, 1, 1), (self.threads as u32, 1, 1));
        // SAFETY: each argument has 8 bytes, which CUDA copies before the call returns.
        unsafe {
            result::launch_kernel(
                self.function,
                grid,
                block,
                self.shared_bytes as u32,
                self.stream.raw(),
                &mut places,
            )
        }
        .map_err(failed)
    }
}
