//! cuFFTMp: one transform over all ranks, in its own slabs, over NVSHMEM or NCCL.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::bindings::bindings;
use super::cufft::{self, cudaStream_t, cufftHandle, cufftResult, cufftType};
use super::library::{self, libraryPropertyType};
use super::nccl::Communicator;
use super::{Gpu, Span, Stream, checked_cast, invalid_call};
use crate::direction::Direction;
use crate::error::Result;
use crate::spec::common::Precision;
use crate::world::World;

// The header's `cufftMpMakePlan*` are inline: they attach the communicator, then make the plan.
bindings! {
    header "cufftMp.h";
    type cufftMpCommType = c_int;
    type cufftXtSubFormat = c_int;
    type libFormat = c_int;
    struct cudaXtDesc {
        version: c_int,
        nGPUs: c_int,
        GPUs: [c_int; MAX_CUDA_DESCRIPTOR_GPUS],
        data: [*mut c_void; MAX_CUDA_DESCRIPTOR_GPUS],
        size: [usize; MAX_CUDA_DESCRIPTOR_GPUS],
        cudaXtState: *mut c_void,
    }
    struct cudaLibXtDesc {
        version: c_int,
        descriptor: *mut cudaXtDesc,
        library: libFormat,
        subFormat: c_int,
        libDescriptor: *mut c_void,
    }
    const MAX_CUDA_DESCRIPTOR_GPUS: usize = 64;
    const CUFFT_COMM_MPI: cufftMpCommType = 0;
    const CUFFT_COMM_NONE: cufftMpCommType = 1;
    const CUFFT_COMM_NCCL: cufftMpCommType = 2;
    const CUFFT_XT_FORMAT_INPLACE: cufftXtSubFormat = 2;
    const CUFFT_XT_FORMAT_INPLACE_SHUFFLED: cufftXtSubFormat = 3;
    functions Functions {
        fn cufftGetProperty(libraryPropertyType, *mut c_int) -> cufftResult;
        fn cufftCreate(*mut cufftHandle) -> cufftResult;
        fn cufftMpAttachComm(cufftHandle, cufftMpCommType, *mut c_void) -> cufftResult;
        fn cufftSetStream(cufftHandle, cudaStream_t) -> cufftResult;
        fn cufftMakePlan2d(cufftHandle, c_int, c_int, cufftType, *mut usize) -> cufftResult;
        fn cufftMakePlan3d(cufftHandle, c_int, c_int, c_int, cufftType, *mut usize) -> cufftResult;
        fn cufftXtMalloc(cufftHandle, *mut *mut cudaLibXtDesc, cufftXtSubFormat) -> cufftResult;
        fn cufftXtExecDescriptor(cufftHandle, *mut cudaLibXtDesc, *mut cudaLibXtDesc, c_int) -> cufftResult;
        fn cufftXtFree(*mut cudaLibXtDesc) -> cufftResult;
        fn cufftDestroy(cufftHandle) -> cufftResult;
    }
}

pub struct Cufftmp {
    functions: Functions,
    pub version: [i32; 3],
}

pub struct Problem<'a> {
    pub sides: &'a [usize],
    pub precision: Precision,
    pub is_real: bool,
    pub is_split_along_y: bool,
}

/// It transforms only its own memory, which cuFFTMp sized for it.
pub struct Plan {
    functions: Functions,
    /// Forward, then inverse if that needs another plan.
    handles: Vec<cufftHandle>,
    descriptor: *mut cudaLibXtDesc,
    stream: Stream,
}

fn check(status: cufftResult) -> Result {
    cufft::check("cuFFTMp", status)
}

/// The two or three sides of a grid, as cuFFTMp takes them.
fn check_sides(sides: &[usize]) -> Result<(c_int, c_int, Option<c_int>)> {
    match *sides {
        [x, y] => Ok((checked_cast(x)?, checked_cast(y)?, None)),
        [x, y, z] => Ok((checked_cast(x)?, checked_cast(y)?, Some(checked_cast(z)?))),
        _ => Err(invalid_call(format!("a grid of {sides:?} is neither 2D nor 3D"))),
    }
}

impl Cufftmp {
    pub fn load() -> Result<Self> {
        let remedy = "install cuFFTMp, or add `cufftmp` to the image's profile";
        let functions =
            Functions::bind(library::open(&["libcufftMp.so.12", "libcufftMp.so.11"], remedy)?)?;
        let version = library::version(|property, part| {
            // SAFETY: it writes one int.
            check(unsafe { (functions.cufftGetProperty)(property, part) })
        })?;
        Ok(Self { functions, version })
    }

    /// All ranks call it together, with the same problem. Without `nccl`, it starts NVSHMEM.
    pub fn plan(
        &self,
        gpu: &Gpu,
        world: &World,
        nccl: Option<&Communicator>,
        problem: &Problem,
    ) -> Result<Plan> {
        let (functions, (x, y, z)) = (self.functions, world.agree(check_sides(problem.sides))?);
        let (comm_type, comm) = match (nccl, world.mpi_handle()) {
            (Some(nccl), _) => (CUFFT_COMM_NCCL, nccl.handle()),
            (None, Some(mpi)) => (CUFFT_COMM_MPI, mpi),
            (None, None) => (CUFFT_COMM_NONE, null_mut()),
        };
        let make_plan = |plan_type: cufftType| {
            let (mut handle, mut work_bytes) = (0, [0; MAX_CUDA_DESCRIPTOR_GPUS]);
            // SAFETY: `comm` is the address of a communicator of that type, and is never freed.
            // `work_bytes` has a place for each GPU that a plan can have.
            unsafe {
                check((functions.cufftCreate)(&mut handle))?;
                check((functions.cufftMpAttachComm)(handle, comm_type, comm))?;
                check((functions.cufftSetStream)(handle, gpu.stream.raw().cast()))?;
                let work_bytes = work_bytes.as_mut_ptr();
                check(match z {
                    None => (functions.cufftMakePlan2d)(handle, x, y, plan_type, work_bytes),
                    Some(z) => (functions.cufftMakePlan3d)(handle, x, y, z, plan_type, work_bytes),
                })?;
            }
            Ok(handle)
        };
        let handles = cufft::plan_types(problem.precision, problem.is_real)
            .iter()
            .map(|plan_type| world.agree(make_plan(*plan_type)))
            .collect::<Result<Vec<_>>>()?;
        let format = if problem.is_split_along_y {
            CUFFT_XT_FORMAT_INPLACE_SHUFFLED
        } else {
            CUFFT_XT_FORMAT_INPLACE
        };
        let mut descriptor = null_mut();
        // SAFETY: the plan has been made, and it writes one pointer.
        let status = unsafe { (functions.cufftXtMalloc)(handles[0], &mut descriptor, format) };
        world.agree(check(status))?;
        Ok(Plan { functions, handles, descriptor, stream: gpu.stream.clone() })
    }
}

impl Plan {
    /// This rank's slab.
    pub fn data(&self) -> Span<'_> {
        // SAFETY: the descriptor and its memory live until `close`, which can't run during this borrow.
        unsafe {
            let memory = &*(*self.descriptor).descriptor;
            Span::new(memory.data[0] as u64, memory.size[0])
        }
    }

    pub fn run(&self, direction: Direction) -> Result {
        let handle = self.handles[(direction as usize).min(self.handles.len() - 1)];
        // SAFETY: the plan and the descriptor live until `close`, which takes `self`.
        check(unsafe {
            (self.functions.cufftXtExecDescriptor)(
                handle,
                self.descriptor,
                self.descriptor,
                cufft::sign(direction),
            )
        })
    }

    /// All ranks call it together, so it is not left to `Drop`. It shuts NVSHMEM down before MPI is.
    pub fn close(self) -> Result {
        self.stream.wait_before_freeing()?;
        // SAFETY: no span borrows the plan any more, and the GPU has finished with its memory.
        unsafe {
            check((self.functions.cufftXtFree)(self.descriptor))?;
            self.handles.iter().try_for_each(|handle| check((self.functions.cufftDestroy)(*handle)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_has_two_or_three_sides_that_fit_an_int() {
        assert_eq!(check_sides(&[4, 5]), Ok((4, 5, None)));
        assert_eq!(check_sides(&[4, 5, 6]), Ok((4, 5, Some(6))));
        for sides in [&[4][..], &[4; 4], &[4, 5, (1 << 32) + 6]] {
            assert!(check_sides(sides).is_err(), "{sides:?}");
        }
    }
}
