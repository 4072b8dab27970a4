//! A spectral solver whose ranks form a grid of time by space, after pySDC's scaling study.

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
pub mod kernels;
mod picture;
mod scheme;
mod solver;
// MPI can't be started from a test's thread; `tests/cluster` has the layouts of several ranks.
#[cfg(all(test, not(feature = "mpi")))]
mod tests;

use self::cpu::OnCpu;
use self::solver::{Backend, Solver};
use crate::error::Result;
use crate::fft::Slabs;
use crate::host;
use crate::job::Job;
use crate::picture::Picture;
use crate::precision::Real;
use crate::sdc::timing::{self, StepTime};
use crate::sdc::{Ranks, own_nodes};
use crate::spec::common::{Device, Precision, WorkloadOptions, name_of};
use crate::spec::gray_scott::Arguments;
use crate::stopwatch::{IDLE, Untimed};
use crate::world::World;

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    world.agree(arguments.check(world.rank_counts()).map_err(String::from))?;
    let Ranks { space, time } = Ranks::split(world, arguments.time_ranks);
    let slabs = world.agree(Slabs::new(arguments.size.clone(), true, &space))?;
    let picture = Picture::create(world, arguments.picture.as_deref())?;
    let threads = host::start_threads(world, arguments.threads)?;
    job.log.fact("test", name_of(arguments.device));
    job.log.setting("time_ranks", arguments.time_ranks);
    job.log.setting("sweeps", arguments.sweeps);
    job.log.setting("precision", name_of(arguments.precision));
    if arguments.device == Device::Cpu {
        job.log.setting("threads", threads);
    }
    let backend = match (arguments.device, arguments.precision) {
        (Device::Cpu, Precision::Single) => on_cpu::<f32>(world, &slabs, &space, &time)?,
        (Device::Cpu, Precision::Double) => on_cpu::<f64>(world, &slabs, &space, &time)?,
        #[cfg(feature = "cuda")]
        (Device::Gpu, _) => Box::new(gpu::OnGpu::new(job, &slabs, &space, &time, arguments)?),
        #[cfg(not(feature = "cuda"))]
        (Device::Gpu, _) => return job.lacks_cuda(),
    };
    let mut solver = Solver::new(backend, slabs.clone(), &space, arguments.dt);
    let (series, points) = (format!("shape={}", arguments.size), slabs.points());
    let bytes = points * arguments.precision.real_bytes();

    // This is also the warm-up.
    let mut error = world.max(solver.check_communication()?);
    if error >= arguments.precision.tolerance() {
        job.log.result(&series, bytes, &[("l2_error", error, "")]);
        return Ok(false);
    }
    let steps = time_steps(&mut solver, world, arguments)?;
    let blew_up = || {
        "the solution blew up: v is far outside its range; use a smaller `dt` or more `sweeps`"
            .to_owned()
    };
    let change = world.agree(solver.change()?.ok_or_else(blew_up))?;
    error = error.max(world.max(change) + world.max(-change));
    if arguments.verify {
        error = error.max(distance_from_serial(&mut solver, world, &slabs, arguments)?);
    }
    if let Some(picture) = picture {
        let pixels = picture::gather(&solver.fields()?[1], &slabs, &space);
        picture.write(world, slabs.shape.0[1], || pixels)?;
    }
    let error = world.max(error);
    let mut figures = timing::figures(world, &steps, points);
    figures.extend([("change", change, ""), ("l2_error", error, "")]);
    job.log.result(&series, bytes, &figures);
    Ok(error < arguments.precision.tolerance())
}

fn on_cpu<'a, T: Real>(
    world: &World,
    slabs: &Slabs,
    space: &'a World,
    time: &'a World,
) -> Result<Box<dyn Backend + 'a>> {
    host::check_room(world, OnCpu::<T>::bytes(slabs, own_nodes(time).len()))?;
    Ok(Box::new(world.agree(OnCpu::<T>::new(slabs, space, time))?))
}

fn time_steps(solver: &mut Solver, world: &World, arguments: &Arguments) -> Result<Vec<StepTime>> {
    let mut watch = solver.backend.grid(0).stopwatch();
    solver.restart()?;
    world.barrier();
    let step = |_| {
        watch.lap(IDLE)?;
        solver.step(arguments.sweeps, &mut *watch)?;
        Ok(StepTime::of(&watch.read()?))
    };
    (0..arguments.steps).map(step).collect()
}

/// The relative L2 distance of u or v, whichever is the greater, from one rank's in double precision.
fn distance_from_serial(
    solver: &mut Solver,
    world: &World,
    slabs: &Slabs,
    arguments: &Arguments,
) -> Result<f64> {
    let alone = world.split(world.rank());
    let whole = Slabs::new(arguments.size.clone(), true, &alone)?;
    let mut serial =
        Solver::new(on_cpu::<f64>(world, &whole, &alone, &alone)?, whole, &alone, arguments.dt);
    serial.restart()?;
    (0..arguments.steps).try_for_each(|_| serial.step(arguments.sweeps, &mut Untimed))?;
    let first = slabs.x_of(slabs.rank).start * slabs.points() / slabs.nx;
    let distance = |(parallel, serial): (Vec<f64>, Vec<f64>)| {
        let pairs = || parallel.iter().zip(&serial[first..]);
        let difference =
            world.sum(pairs().map(|(parallel, serial)| (parallel - serial).powi(2)).sum());
        (difference / world.sum(pairs().map(|(_, serial)| serial.powi(2)).sum())).sqrt()
    };
    Ok(solver.fields()?.into_iter().zip(serial.fields()?).map(distance).fold(0.0, f64::max))
}
