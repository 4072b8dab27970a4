//! What every workload is given.

#[cfg(not(feature = "cuda"))]
use crate::error::Result;
use crate::log::Log;
use crate::world::World;

pub struct Job<'a> {
    pub world: &'a World,
    pub log: Log,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub may_share_gpu: bool,
}

impl Job<'_> {
    #[cfg(not(feature = "cuda"))]
    pub fn lacks_cuda<T>(&self) -> Result<T> {
        let message = "this build has no GPU support; compile it with `--features mpi,cuda`, \
                       or use an image that has CUDA";
        self.world.agree(Err(message.to_owned()))
    }
}
