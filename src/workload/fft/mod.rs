//! The distributed FFT benchmark.

pub mod check;
pub mod cpu;
#[cfg(feature = "cuda")]
pub mod gpu;
mod measure;
pub mod reference;
mod report;
mod slabs;
mod stages;
pub mod transpose;

use self::measure::measure;
pub use self::slabs::{Slabs, share};
pub use self::stages::{EXCHANGE, PACKING, TRANSFORM};
pub use crate::direction::Direction;
use crate::error::Result;
use crate::host;
use crate::job::Job;
use crate::precision::Real;
use crate::spec::common::{Precision, WorkloadOptions};
use crate::spec::fft::{Arguments, Engine};

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    job.world.agree(arguments.check(job.world.rank_counts()).map_err(String::from))?;
    match (arguments.engine, arguments.precision) {
        (Engine::Cpu, Precision::Single) => run_on_cpu::<f32>(arguments, job),
        (Engine::Cpu, Precision::Double) => run_on_cpu::<f64>(arguments, job),
        #[cfg(feature = "cuda")]
        _ => gpu::run(arguments, job),
        #[cfg(not(feature = "cuda"))]
        _ => job.lacks_cuda(),
    }
}

fn run_on_cpu<T: Real>(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    job.log.setting("threads", host::start_threads(world, arguments.threads)?);
    let memory = host::memory("MemTotal").unwrap_or(0) / world.neighbours().len();
    let (shape, slabs) = Slabs::of_options(arguments, world, memory)?;
    let [x_slab, y_slab] = slabs.lengths();
    host::check_room(world, (2 * x_slab + y_slab) * arguments.precision.complex_bytes())?;
    let mut transform = world.agree(cpu::Transform::<T>::new(slabs.clone(), world))?;
    let mut pair = transform.pair();
    measure(arguments, job, &shape, &slabs, Box::new(cpu::Cpu(&mut transform, &mut pair)))
}
