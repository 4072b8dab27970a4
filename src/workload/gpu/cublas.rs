//! cuBLAS: the matrix product of a linear layer.

use std::ffi::{c_int, c_void};
use std::ptr::{from_ref, null_mut};

use super::bindings::bindings;
use super::library::{self, libraryPropertyType};
use super::{Buffer, DataType, Gpu, Span, Stream, checked_cast, invalid_call};
use crate::error::Result;

bindings! {
    header "cublas_v2.h";
    type cublasStatus_t = c_int;
    type cublasHandle_t = *mut c_void;
    type cublasOperation_t = c_int;
    type cublasComputeType_t = c_int;
    type cublasGemmAlgo_t = c_int;
    type cudaDataType = c_int;
    type cudaStream_t = *mut c_void;
    const CUBLAS_STATUS_SUCCESS: cublasStatus_t = 0;
    const CUBLAS_OP_N: cublasOperation_t = 0;
    const CUBLAS_OP_T: cublasOperation_t = 1;
    const CUBLAS_COMPUTE_32F: cublasComputeType_t = 68;
    const CUBLAS_GEMM_DEFAULT: cublasGemmAlgo_t = -1;
    const CUDA_R_32F: cudaDataType = 0;
    const CUDA_R_16BF: cudaDataType = 14;
    functions Functions {
        fn cublasGetProperty(libraryPropertyType, *mut c_int) -> cublasStatus_t;
        fn cublasCreate_v2(*mut cublasHandle_t) -> cublasStatus_t;
        fn cublasSetStream_v2(cublasHandle_t, cudaStream_t) -> cublasStatus_t;
        fn cublasSetWorkspace_v2(cublasHandle_t, *mut c_void, usize) -> cublasStatus_t;
        fn cublasGemmEx(
            cublasHandle_t, cublasOperation_t, cublasOperation_t, c_int, c_int, c_int,
            *const c_void, *const c_void, cudaDataType, c_int, *const c_void, cudaDataType, c_int,
            *const c_void, *mut c_void, cudaDataType, c_int, cublasComputeType_t, cublasGemmAlgo_t,
        ) -> cublasStatus_t;
    }
}

/// What NVIDIA advises from Hopper on.
const WORKSPACE_BYTES: usize = 32 << 20;

pub struct Cublas {
    functions: Functions,
    /// Never destroyed.
    handle: cublasHandle_t,
    pub version: [i32; 3],
    /// The handle refers to both.
    _resources: (Stream, Buffer),
}

fn check(status: cublasStatus_t) -> Result {
    match status {
        CUBLAS_STATUS_SUCCESS => Ok(()),
        _ => Err(format!(
            "cuBLAS failed with status {status}; check that this CUDA release has this GPU"
        )),
    }
}

/// The sides as cuBLAS takes them, if each matrix fits its span and the output is apart from the rest.
fn check_sides(sides: [usize; 3], data_type: DataType, matrices: [Span; 3]) -> Result<[c_int; 3]> {
    let ([rows, inner, columns], [input, weights, output]) = (sides, matrices);
    let output = output.array(&[rows, columns], data_type.bytes())?;
    output.check_disjoint(input.array(&[rows, inner], data_type.bytes())?)?;
    output.check_disjoint(weights.array(&[columns, inner], data_type.bytes())?)?;
    Ok([checked_cast(rows)?, checked_cast(inner)?, checked_cast(columns)?])
}

impl Cublas {
    pub fn load(gpu: &Gpu) -> Result<Self> {
        let remedy = "install CUDA's cuBLAS, or add `cublas` to the image's profile";
        let functions =
            Functions::bind(library::open(&["libcublas.so.13", "libcublas.so.12"], remedy)?)?;
        let version = library::version(|property, part| {
            // SAFETY: it writes one int.
            check(unsafe { (functions.cublasGetProperty)(property, part) })
        })?;
        let (mut handle, workspace) = (null_mut(), gpu.allocate(WORKSPACE_BYTES)?);
        let span = workspace.span();
        // SAFETY: the handle is used only once it has been made, and is kept with its stream and workspace.
        unsafe {
            check((functions.cublasCreate_v2)(&mut handle))?;
            check((functions.cublasSetStream_v2)(handle, gpu.stream.raw().cast()))?;
            check((functions.cublasSetWorkspace_v2)(handle, span.pointer(), span.bytes()))?;
        }
        Ok(Self { functions, handle, version, _resources: (gpu.stream.clone(), workspace) })
    }

    /// `output[rows][columns] = input[rows][inner] * weights[columns][inner]`, transposed.
    /// It sums in 32 bits and without TF32, as PyTorch does by default.
    pub fn multiply(&self, sides: [usize; 3], data_type: DataType, matrices: [Span; 3]) -> Result {
        let [rows, inner, columns] = check_sides(sides, data_type, matrices)?;
        let [input, weights, output] = matrices.map(Span::pointer);
        let data_type = match data_type {
            DataType::Bfloat16 => CUDA_R_16BF,
            DataType::Float32 => CUDA_R_32F,
            DataType::Float64 => return Err(invalid_call("products are not in float64")),
        };
        // cuBLAS is column-major, so it computes the transpose.
        // SAFETY: each matrix fits its span. The scalars are floats, as the compute type asks, and
        // are read before the call returns.
        check(unsafe {
            (self.functions.cublasGemmEx)(
                self.handle,
                CUBLAS_OP_T,
                CUBLAS_OP_N,
                columns,
                rows,
                inner,
                from_ref(&1f32).cast(),
                weights,
                data_type,
                inner,
                input,
                data_type,
                inner,
                from_ref(&0f32).cast(),
                output,
                data_type,
                columns,
                CUBLAS_COMPUTE_32F,
                CUBLAS_GEMM_DEFAULT,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrices(bytes: [usize; 3]) -> [Span<'static>; 3] {
        [0, 1, 2].map(|index| Span::fake(index as u64, bytes[index]))
    }

    #[test]
    fn each_matrix_must_fit_its_span() {
        let check = |data_type, bytes| check_sides([2, 3, 5], data_type, matrices(bytes));
        assert_eq!(check(DataType::Bfloat16, [12, 30, 20]), Ok([2, 3, 5]));
        for bytes in [[11, 30, 20], [12, 29, 20], [12, 30, 19]] {
            assert!(check(DataType::Bfloat16, bytes).is_err(), "{bytes:?}");
        }
        assert!(check(DataType::Float32, [12, 30, 20]).is_err());
    }

    #[test]
    fn a_side_must_fit_an_int_and_the_output_be_apart() {
        let [input, weights, output] = matrices([1 << 36; 3]);
        let check =
            |rows, output| check_sides([rows, 1, 1], DataType::Float32, [input, weights, output]);
        assert!(check(1 << 30, output).is_ok());
        assert!(check(1 << 31, output).is_err());
        assert!(check(1, input).is_err() && check(1, weights).is_err());
    }
}
