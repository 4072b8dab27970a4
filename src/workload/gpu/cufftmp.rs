//! cuFFTMp: one transform over all ranks, in its own slabs, over NVSHMEM or NCCL.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::library::{self, functions};
use super::nccl::Communicator;
use super::{Gpu, Span, cufft};
use crate::Result;
use crate::direction::Direction;
use crate::precision::Precision;
use crate::world::World;

/// `cufftMpCommType`
const OVER_MPI: c_int = 0;
const ALONE: c_int = 1;
const OVER_NCCL: c_int = 2;
/// `cufftXtSubFormat`
const SPLIT_ALONG_X: c_int = 2;
const SPLIT_ALONG_Y: c_int = 3;
const MOST_GPUS: usize = 64;

/// The start of `cudaLibXtDesc`.
#[repr(C)]
struct Descriptor {
    version: c_int,
    memory: *const Memory,
}

/// The start of `cudaXtDesc`.
#[repr(C)]
struct Memory {
    version: c_int,
    count: c_int,
    gpus: [c_int; MOST_GPUS],
    addresses: [u64; MOST_GPUS],
    sizes: [usize; MOST_GPUS],
}

// The header's `cufftMpMakePlan*` are inline: they attach the communicator, then make the plan.
functions!(Functions {
    fn cufftGetProperty(c_int, *mut c_int) -> c_int;
    fn cufftCreate(*mut c_int) -> c_int;
    fn cufftMpAttachComm(c_int, c_int, *mut c_void) -> c_int;
    fn cufftSetStream(c_int, *mut c_void) -> c_int;
    fn cufftMakePlan2d(c_int, c_int, c_int, c_int, *mut usize) -> c_int;
    fn cufftMakePlan3d(c_int, c_int, c_int, c_int, c_int, *mut usize) -> c_int;
    fn cufftXtMalloc(c_int, *mut *mut Descriptor, c_int) -> c_int;
    fn cufftXtExecDescriptor(c_int, *mut Descriptor, *mut Descriptor, c_int) -> c_int;
    fn cufftXtFree(*mut Descriptor) -> c_int;
    fn cufftDestroy(c_int) -> c_int;
});

functions!(Nvshmem {
    fn nvshmemx_vendor_get_version_info(*mut c_int, *mut c_int, *mut c_int);
});

pub struct Cufftmp(Functions);

pub struct Problem<'a> {
    pub sides: &'a [usize],
    pub precision: Precision,
    pub is_real: bool,
    pub is_split_along_y: bool,
}

pub struct Plan {
    functions: Functions,
    /// Forward, then inverse if that needs one of its own.
    handles: Vec<c_int>,
    descriptor: *mut Descriptor,
    pub data: Span,
}

fn check(status: c_int) -> Result {
    cufft::check("cuFFTMp", status)
}

/// Loads it now, so that a node that lacks it is found before the others wait for that node.
pub fn nvshmem_version() -> Result<[i32; 3]> {
    let remedy = "install NVSHMEM, or add `nvshmem` to the image's profile";
    let nvshmem = Nvshmem::bind(library::open(&["libnvshmem_host.so.3"], remedy)?)?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes three ints, and needs no initialisation.
    unsafe { (nvshmem.nvshmemx_vendor_get_version_info)(&mut major, &mut minor, &mut patch) };
    Ok([major, minor, patch])
}

impl Cufftmp {
    pub fn load() -> Result<Self> {
        let remedy = "install cuFFTMp, or add `cufftmp` to the image's profile";
        Functions::bind(library::open(&["libcufftMp.so.12", "libcufftMp.so.11"], remedy)?).map(Self)
    }

    pub fn version(&self) -> [i32; 3] {
        library::version(self.0.cufftGetProperty)
    }

    /// All ranks call it together. Without `nccl`, it starts NVSHMEM.
    pub fn plan(
        &self,
        gpu: &Gpu,
        world: &World,
        nccl: Option<&Communicator>,
        problem: &Problem,
    ) -> Result<Plan> {
        let (kind, peers) = match (nccl, world.mpi_handle()) {
            (Some(nccl), _) => (OVER_NCCL, nccl.handle()),
            (None, Some(mpi)) => (OVER_MPI, mpi),
            (None, None) => (ALONE, null_mut()),
        };
        let make = |transform: &c_int| {
            let (mut plan, mut work_bytes) = (0, [0; MOST_GPUS]);
            let side = |at: usize| problem.sides[at] as c_int;
            // SAFETY: `peers` is the address of a communicator of that kind, which is never freed.
            unsafe {
                check((self.0.cufftCreate)(&mut plan))?;
                check((self.0.cufftMpAttachComm)(plan, kind, peers))?;
                check((self.0.cufftSetStream)(plan, gpu.stream.raw().cast()))?;
                let work_bytes = work_bytes.as_mut_ptr();
                check(match problem.sides.len() {
                    2 => (self.0.cufftMakePlan2d)(plan, side(0), side(1), *transform, work_bytes),
                    _ => (self.0.cufftMakePlan3d)(
                        plan,
                        side(0),
                        side(1),
                        side(2),
                        *transform,
                        work_bytes,
                    ),
                })?;
            }
            Ok(plan)
        };
        let transforms =
            &cufft::kinds(problem.precision, problem.is_real)[..=usize::from(problem.is_real)];
        let handles =
            transforms.iter().map(|kind| world.agree(make(kind))).collect::<Result<Vec<_>>>()?;
        let format = if problem.is_split_along_y { SPLIT_ALONG_Y } else { SPLIT_ALONG_X };
        let mut descriptor = null_mut();
        // SAFETY: once the call has succeeded, both structs are there until `close`.
        let memory = unsafe {
            world.agree(check((self.0.cufftXtMalloc)(handles[0], &mut descriptor, format)))?;
            &*(*descriptor).memory
        };
        let data = Span { address: memory.addresses[0], bytes: memory.sizes[0] };
        Ok(Plan { functions: self.0, handles, descriptor, data })
    }
}

impl Plan {
    pub fn run(&self, direction: Direction) -> Result {
        let plan = self.handles[(direction as usize).min(self.handles.len() - 1)];
        // SAFETY: the plan and the descriptor live until `close`, which takes `self`.
        check(unsafe {
            (self.functions.cufftXtExecDescriptor)(
                plan,
                self.descriptor,
                self.descriptor,
                cufft::sign(direction),
            )
        })
    }

    /// All ranks call it together, so it is not left to `Drop`. It shuts NVSHMEM down before MPI is.
    pub fn close(self) -> Result {
        // SAFETY: nothing uses them after this.
        unsafe {
            check((self.functions.cufftXtFree)(self.descriptor))?;
            self.handles.iter().try_for_each(|plan| check((self.functions.cufftDestroy)(*plan)))
        }
    }
}
