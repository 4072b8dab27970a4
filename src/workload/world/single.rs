//! One rank on its own, for builds without MPI.

use super::Collective;
use crate::error::Result;

/// A value that can travel between ranks.
pub trait Element: Copy + Default {}
impl<T: Copy + Default> Element for T {}

/// Where Open MPI, MPICH and srun state the number of ranks that they started.
const LAUNCHER_SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

pub struct World;

impl World {
    /// No slice is longer.
    pub const MAX_EXCHANGE: usize = isize::MAX as usize;

    /// Refuses to be one of several independent copies, whose times would pass for a parallel run.
    pub fn join() -> Result<Self> {
        let size = |name| std::env::var(name).ok()?.parse::<u32>().ok();
        match LAUNCHER_SIZES.into_iter().find_map(size) {
            Some(ranks) if ranks > 1 => Err(format!(
                "started as {ranks} ranks, but this build has no MPI; \
                 compile it with `--features mpi`, or run one rank"
            )),
            _ => Ok(Self),
        }
    }

    pub fn split(&self, _: usize) -> Self {
        Self
    }

    pub fn rank(&self) -> usize {
        0
    }

    pub fn size(&self) -> usize {
        1
    }

    pub fn barrier(&self) {}

    pub fn abort(&self, code: i32) -> ! {
        std::process::exit(code)
    }

    pub fn maxima(&self, values: &[f64]) -> Vec<f64> {
        values.to_vec()
    }

    pub fn broadcast<T: Element>(&self, _: usize, _: &mut [T]) {}

    pub fn run<T: Element>(&self, _: Collective, send: &[T], receive: &mut [T]) {
        receive.copy_from_slice(send);
    }

    pub fn run_on_bfloat16(&self, _: Collective, send: &[u16], receive: &mut [u16]) {
        receive.copy_from_slice(send);
    }

    pub fn all_to_all<T: Element>(&self, send: &[T], _: &[usize], receive: &mut [T], _: &[usize]) {
        receive.copy_from_slice(send);
    }

    #[cfg(feature = "cuda")]
    pub fn mpi_handle(&self) -> Option<*mut std::ffi::c_void> {
        None
    }
}

pub fn library() -> String {
    "none".to_owned()
}
