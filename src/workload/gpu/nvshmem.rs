//! NVSHMEM's host library: its version, its heap, and programs of ours that call its device API.

use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::path::PathBuf;
use std::ptr::null_mut;

use super::bindings::bindings;
use super::kernels::Module;
use super::nvrtc::Nvrtc;
use super::{Gpu, Program, Span, Stream, checked_cast, headers, invalid_call, library};
use crate::error::Result;
use crate::job::Job;
use crate::spec::moe::OLDEST_NVSHMEM;
use crate::world::World;

bindings! {
    header "nvshmem_host.h";
    type CUmodule = *mut c_void;
    type cudaStream_t = *mut c_void;
    struct nvshmemx_uniqueid_v1 {
        version: c_int,
        internal: [c_char; 124],
    }
    struct nvshmemx_uniqueid_args_t {
        version: c_int,
        id: *mut nvshmemx_uniqueid_v1,
        myrank: c_int,
        nranks: c_int,
    }
    struct nvshmemx_init_args_t {
        version: c_int,
        uid_args: nvshmemx_uniqueid_args_t,
        cuda_device_id: c_int,
        content: [c_char; 92],
    }
    struct nvshmemx_init_attr_t {
        version: c_int,
        mpi_comm: *mut c_void,
        args: nvshmemx_init_args_t,
    }
    const NVSHMEMX_INIT_WITH_MPI_COMM: c_uint = 2;
    functions Functions {
        fn nvshmemx_vendor_get_version_info(*mut c_int, *mut c_int, *mut c_int);
        fn nvshmemx_hostlib_init_attr(c_uint, *mut nvshmemx_init_attr_t) -> c_int;
        fn nvshmemx_hostlib_finalize();
        fn nvshmemx_cumodule_init(CUmodule) -> c_int;
        fn nvshmemx_cumodule_finalize(CUmodule) -> c_int;
        fn nvshmem_malloc(usize) -> *mut c_void;
        fn nvshmem_ptr(*const c_void, c_int) -> *mut c_void;
        fn nvshmemx_putmem_nbi_on_stream(*mut c_void, *const c_void, usize, c_int, cudaStream_t);
        fn nvshmemx_barrier_all_on_stream(cudaStream_t);
    }
}

/// Started on every rank. Dropping it ends nothing: that waits for the other ranks, which may have failed.
pub struct Nvshmem {
    functions: Functions,
    /// The addresses that it has allocated.
    heap: RefCell<Vec<Range<u64>>>,
    modules: RefCell<Vec<CUmodule>>,
}

/// NVRTC, with the headers of the NVSHMEM that is loaded. It needs no GPU.
pub struct Compiler {
    nvrtc: Nvrtc,
    include_folders: Vec<PathBuf>,
}

fn open() -> Result<(Functions, [i32; 3])> {
    let remedy = "install NVSHMEM, or add `nvshmem` to the image's profile";
    let functions = Functions::bind(library::open(&["libnvshmem_host.so.3"], remedy)?)?;
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes three ints, and needs no initialisation.
    unsafe { (functions.nvshmemx_vendor_get_version_info)(&mut major, &mut minor, &mut patch) };
    Ok((functions, [major, minor, patch]))
}

/// Loads it now, so that a node that lacks it is found before the others wait for that node.
pub fn version() -> Result<[i32; 3]> {
    open().map(|(_, version)| version)
}

fn check(status: c_int, what: &str) -> Result {
    match status {
        0 => Ok(()),
        _ => Err(format!(
            "NVSHMEM failed to {what}, with status {status}; NVSHMEM_DEBUG=INFO says more"
        )),
    }
}

/// Each struct starts with its revision and its size. The second revision came with 3.5.
fn attributes(version: [i32; 3], mpi_comm: *mut c_void) -> nvshmemx_init_attr_t {
    let revision = if version < [3, 5, 0] { 1 } else { 2 };
    let tag = |revision: c_int, bytes: usize| (revision << 16) + bytes as c_int;
    let uid_args = nvshmemx_uniqueid_args_t {
        version: tag(1, size_of::<nvshmemx_uniqueid_args_t>()),
        id: null_mut(),
        myrank: -1,
        nranks: -1,
    };
    let args = nvshmemx_init_args_t {
        version: tag(revision, size_of::<nvshmemx_init_args_t>()),
        uid_args,
        cuda_device_id: -1,
        content: [0; 92],
    };
    nvshmemx_init_attr_t {
        version: tag(revision, size_of::<nvshmemx_init_attr_t>()),
        mpi_comm,
        args,
    }
}

impl Compiler {
    pub fn find() -> Result<Self> {
        let [major, minor, _] = version()?;
        if [major, minor] < OLDEST_NVSHMEM {
            let [oldest_major, oldest_minor] = OLDEST_NVSHMEM;
            return Err(format!(
                "the headers of NVSHMEM {major}.{minor} lack its device code; \
                 use {oldest_major}.{oldest_minor} or later, or another engine"
            ));
        }
        Ok(Self { nvrtc: Nvrtc::load()?, include_folders: headers::include_folders()? })
    }

    pub fn compile(&self, program: &Program, architecture: i32) -> Result<Vec<u8>> {
        self.nvrtc.compile(&program.source, architecture, &self.include_folders)
    }
}

impl Nvshmem {
    /// All ranks call it together, each with its GPU claimed. They find each other through MPI.
    pub fn start(job: &mut Job) -> Result<Self> {
        let world = job.world;
        let (functions, version) = world.agree(open())?;
        job.log.library("nvshmem", version);
        let no_mpi = "NVSHMEM needs a build with MPI; compile it with `--features mpi,cuda`";
        let mut attributes = attributes(version, world.mpi_handle().ok_or(no_mpi)?);
        // SAFETY: the attributes have this release's layout, and point to an `MPI_Comm` that stays.
        let status = unsafe {
            (functions.nvshmemx_hostlib_init_attr)(NVSHMEMX_INIT_WITH_MPI_COMM, &mut attributes)
        };
        check(status, "start")?;
        Ok(Self { functions, heap: RefCell::default(), modules: RefCell::default() })
    }

    pub fn load_program(
        &self,
        gpu: &Gpu,
        compiler: &Compiler,
        program: &Program,
    ) -> Result<Module> {
        let module = Module::load(gpu, &compiler.compile(program, gpu.architecture()?)?)?;
        // SAFETY: the module is loaded, and stays so.
        let status = unsafe { (self.functions.nvshmemx_cumodule_init)(module.raw()) };
        check(status, "set up our kernels")?;
        self.modules.borrow_mut().push(module.raw());
        Ok(module)
    }

    /// Symmetric memory, filled with zeros. All ranks call it together, with the same size.
    pub fn allocate(&self, world: &World, gpu: &Gpu, bytes: usize) -> Result<Span<'_>> {
        // SAFETY: NVSHMEM is started.
        let address = unsafe { (self.functions.nvshmem_malloc)(bytes) };
        if address.is_null() {
            return Err(format!(
                "NVSHMEM's heap has no room for {} MiB; raise NVSHMEM_SYMMETRIC_SIZE, or use a smaller size",
                bytes >> 20
            ));
        }
        // SAFETY: these bytes stay allocated until `finish`, which ends the borrow.
        let span = unsafe { Span::new(address as u64, bytes) };
        self.heap.borrow_mut().push(span.addresses());
        gpu.clear(span)?;
        gpu.stream.wait()?;
        // No rank may put into it before all have cleared theirs.
        world.barrier();
        Ok(span)
    }

    /// The same part of a rank's heap, if this GPU can load from it and store to it.
    pub fn on_peer<'a>(&'a self, symmetric: Span<'a>, peer: usize) -> Option<Span<'a>> {
        // SAFETY: it only works out an address, or null for a rank or an address that it doesn't have.
        let address =
            unsafe { (self.functions.nvshmem_ptr)(symmetric.pointer(), peer.try_into().ok()?) };
        // SAFETY: every rank has allocated the same, and that stays mapped until `finish`.
        (!address.is_null()).then(|| unsafe { Span::new(address as u64, symmetric.bytes()) })
    }

    /// To the same part of a rank's heap as `to` is of this one's. Only `barrier` completes it.
    pub fn put(&self, stream: &Stream, from: Span, to: Span, peer: usize) -> Result {
        let is_in_heap = |span: Span| {
            let Range { start, end } = span.addresses();
            self.heap.borrow().iter().any(|known| known.start <= start && end <= known.end)
        };
        if from.bytes() != to.bytes() || !is_in_heap(from) || !is_in_heap(to) {
            return Err(invalid_call("a put is not between two equal parts of the heap"));
        }
        let (put, peer) = (self.functions.nvshmemx_putmem_nbi_on_stream, checked_cast(peer)?);
        // SAFETY: both spans are in the heap, which every rank has allocated alike.
        unsafe { put(to.pointer(), from.pointer(), from.bytes(), peer, stream.raw().cast()) };
        Ok(())
    }

    pub fn barrier(&self, stream: &Stream) {
        // SAFETY: NVSHMEM is started, and the stream is live.
        unsafe { (self.functions.nvshmemx_barrier_all_on_stream)(stream.raw().cast()) }
    }

    /// Frees the heap, and stops the proxy thread. All ranks call it together.
    pub fn finish(self, world: &World, gpu: &Gpu) -> Result {
        self.barrier(&gpu.stream);
        gpu.stream.wait_before_freeing()?;
        world.barrier();
        for module in self.modules.into_inner() {
            // SAFETY: it was set up by `load_program`, and none of its kernels is running.
            let status = unsafe { (self.functions.nvshmemx_cumodule_finalize)(module) };
            check(status, "release our kernels")?;
        }
        // SAFETY: no span of the heap is left, and no rank has work queued that could touch it.
        unsafe { (self.functions.nvshmemx_hostlib_finalize)() };
        Ok(())
    }
}
