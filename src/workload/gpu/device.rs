//! Choosing a GPU, and what is known of it.

use super::error::driver_error;
use super::stream::Stream;
use std::sync::Arc;

use cudarc::driver::{CudaContext, DriverError, result, sys};

use crate::error::Result;
use crate::host;
use crate::job::Job;
use crate::world::World;

/// Of a GPU's memory, what is left to NCCL's buffers and to the libraries' code.
const RESERVE: usize = 1 << 30;

#[derive(Clone)]
pub struct Gpu {
    context: Arc<CudaContext>,
    pub stream: Stream,
    /// The ranks that use it.
    sharers: usize,
}

fn count() -> Result<usize> {
    // cudarc panics when it can't load a library, so look first.
    // SAFETY: this only opens NVIDIA's driver library, whose initialisers have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Err(format!(
            "libcuda.so.1 was not found on {}; run on a node with NVIDIA's driver, and give containers its GPUs",
            host::name()
        ));
    }
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => Err(format!(
            "no GPU is visible on {}; ask the scheduler for one, and check CUDA_VISIBLE_DEVICES",
            host::name()
        )),
        counted => counted.map(|count| count as usize).map_err(driver_error),
    }
}

pub fn names() -> Result<String> {
    let name = |index| result::device::get_name(result::device::get(index as i32)?);
    let names = (0..count()?).map(name).collect::<std::result::Result<Vec<_>, _>>();
    Ok(names.map_err(driver_error)?.join(", "))
}

impl Gpu {
    /// The GPU of this rank's place among those of its host.
    pub fn claim(job: &mut Job) -> Result<Self> {
        let world = job.world;
        let place = world.neighbours().iter().take_while(|rank| **rank < world.rank()).count();
        let open = || {
            let context = CudaContext::new(place % count()?).map_err(driver_error)?;
            let identity =
                context.uuid().map_err(driver_error)?.bytes.map(|byte| byte.to_ne_bytes()[0]);
            Ok((
                Stream::new(&context, 0)?,
                context.name().map_err(driver_error)?,
                identity,
                context,
            ))
        };
        let (stream, name, identity, context) = world.agree(open())?;
        let sharers = world
            .gather(&identity)
            .chunks(identity.len())
            .filter(|other| *other == identity)
            .count();
        let is_allowed = sharers == 1 || job.may_share_gpu;
        world.agree(is_allowed.then_some(()).ok_or_else(|| {
            format!(
                "{sharers} ranks would share a GPU of {}; start one rank for each GPU, or pass --share-gpu",
                host::name()
            )
        }))?;
        job.log.fact("GPU", name);
        job.log.setting("ranks_per_gpu", sharers);
        if job.may_share_gpu && world.size() > 1 {
            job.log.setting("share_gpu", "yes");
        }
        Ok(Self { context, stream, sharers })
    }

    /// One whose kernels don't queue behind the many blocks of the main stream's.
    pub fn urgent_stream(&self) -> Result<Stream> {
        Stream::new(&self.context, -1)
    }

    /// 90 for Hopper.
    pub fn architecture(&self) -> Result<i32> {
        self.context
            .compute_capability()
            .map(|(major, minor)| 10 * major + minor)
            .map_err(driver_error)
    }

    /// What one rank can count on, whatever else is in use just now.
    pub fn memory_share(&self) -> Result<usize> {
        Ok((self.context.total_mem().map_err(driver_error)? / self.sharers)
            .saturating_sub(2 * RESERVE))
    }

    pub fn check_room(&self, world: &World, bytes: usize) -> Result {
        let needed = bytes.saturating_add(RESERVE).saturating_mul(self.sharers);
        let place = format!("a GPU of {}", host::name());
        let free = self.context.mem_get_info().map_err(driver_error);
        world.agree(free.and_then(|(free, _)| host::check_fit(needed, free, &place)))
    }
}
