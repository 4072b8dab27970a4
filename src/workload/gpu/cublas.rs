//! cuBLAS: the matrix product of a linear layer.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::library::{self, functions};
use super::{Gpu, Span};
use crate::Result;

type Pointer = *mut c_void;

functions!(Functions {
    fn cublasGetProperty(c_int, *mut c_int) -> c_int;
    fn cublasCreate_v2(*mut Pointer) -> c_int;
    fn cublasSetStream_v2(Pointer, Pointer) -> c_int;
    fn cublasSetWorkspace_v2(Pointer, Pointer, usize) -> c_int;
    fn cublasGemmEx(Pointer, c_int, c_int, c_int, c_int, c_int, *const f32, Pointer, c_int, c_int, Pointer, c_int, c_int, *const f32, Pointer, c_int, c_int, c_int, c_int) -> c_int;
});

const PLAIN: c_int = 0;
const TRANSPOSED: c_int = 1;
const FLOAT32: c_int = 0;
const BFLOAT16: c_int = 14;
/// Sums in 32 bits and without TF32, as PyTorch does by default.
const COMPUTE_32F: c_int = 68;
const DEFAULT_ALGORITHM: c_int = -1;
/// What NVIDIA advises from Hopper on.
const WORKSPACE: usize = 32 << 20;

pub struct Cublas {
    functions: Functions,
    handle: Pointer,
}

fn check(status: c_int) -> Result {
    match status {
        0 => Ok(()),
        _ => Err(format!(
            "cuBLAS failed with status {status}; check that this CUDA release has this GPU"
        )),
    }
}

impl Cublas {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let remedy = "install CUDA's cuBLAS, or add `cublas` to the image's profile";
        let functions =
            Functions::bind(library::open(&["libcublas.so.13", "libcublas.so.12"], remedy)?)?;
        let (mut handle, workspace) = (null_mut(), gpu.allocate(WORKSPACE)?);
        // SAFETY: the handle is used only once it has been made.
        unsafe {
            check((functions.cublasCreate_v2)(&mut handle))?;
            check((functions.cublasSetStream_v2)(handle, gpu.stream.raw().cast()))?;
            check((functions.cublasSetWorkspace_v2)(handle, workspace.pointer(), WORKSPACE))?;
        }
        Ok(Self { functions, handle })
    }

    pub fn version(&self) -> [i32; 3] {
        library::version(self.functions.cublasGetProperty)
    }

    /// `output[rows][columns] = input[rows][inner] * weights[columns][inner]`, transposed.
    pub fn multiply(&self, sides: [usize; 3], is_bfloat16: bool, matrices: [Span; 3]) -> Result {
        let [rows, inner, columns] = sides.map(|side| side as c_int);
        let [input, weights, output] = matrices.map(Span::pointer);
        let kind = if is_bfloat16 { BFLOAT16 } else { FLOAT32 };
        // cuBLAS is column-major, so it computes the transpose.
        // SAFETY: the handle is never destroyed, and the two factors are read before the call returns.
        check(unsafe {
            (self.functions.cublasGemmEx)(
                self.handle,
                TRANSPOSED,
                PLAIN,
                columns,
                rows,
                inner,
                &1.0,
                weights,
                kind,
                inner,
                input,
                kind,
                inner,
                &0.0,
                output,
                kind,
                columns,
                COMPUTE_32F,
                DEFAULT_ALGORITHM,
            )
        })
    }
}
