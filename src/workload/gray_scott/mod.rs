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

use self::solver::{Backend, REDUCE, Solver, own_nodes};
use crate::error::Result;
use crate::fft::{EXCHANGE, Slabs};
use crate::host;
use crate::job::Job;
use crate::precision::Real;
use crate::spec::common::Precision;
use crate::spec::common::name_of;
use crate::spec::common::{Device, WorkloadOptions};
use crate::spec::gray_scott::Arguments;
use crate::stopwatch::{self, IDLE, Lap, Times, Untimed, with_label};
use crate::world::World;

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let (world, in_time) = (job.world, arguments.time_ranks as usize);
    world.agree(arguments.check(world.rank_counts()).map_err(String::from))?;
    // Consecutive ranks share the grid, which keeps as much of the all-to-all as it can within a node.
    let in_space = world.size() / in_time;
    let (space, time) =
        (world.split(world.rank() / in_space), world.split(world.rank() % in_space));
    let slabs = world.agree(Slabs::new(arguments.size.clone(), true, &space))?;
    let file = world.agree(
        arguments.picture.as_deref().filter(|_| world.rank() == 0).map(picture::create).transpose(),
    )?;
    let threads = host::start_threads(world, arguments.threads)?;
    job.log.fact("test", name_of(arguments.device));
    job.log.setting("time_ranks", in_time);
    job.log.setting("sweeps", arguments.sweeps);
    job.log.setting("precision", name_of(arguments.precision));
    if arguments.device == Device::Cpu {
        job.log.setting("threads", threads);
    }
    let backend = match (arguments.device, arguments.precision) {
        (Device::Cpu, Precision::Single) => on_cpu::<f32>(world, &slabs, &space, &time)?,
        (Device::Cpu, Precision::Double) => on_cpu::<f64>(world, &slabs, &space, &time)?,
        #[cfg(feature = "cuda")]
        (Device::Gpu, precision) => {
            Box::new(gpu::OnGpu::new(job, &slabs, &space, &time, precision)?)
        }
        #[cfg(not(feature = "cuda"))]
        (Device::Gpu, _) => return job.lacks_cuda(),
    };
    let mut solver = Solver::new(backend, slabs.clone(), &space, &time, arguments.dt);

    // This is also the warm-up.
    let mut error = solver.check_communication()?;
    let steps = time_steps(&mut solver, world, arguments)?;
    let change = solver.change()?;
    if !change.is_finite() {
        error = f64::INFINITY;
    }
    error = error.max(world.max(change) + world.max(-change));
    if arguments.verify {
        error = error.max(distance_from_serial(&mut solver, world, &slabs, arguments)?);
    }
    if arguments.picture.is_some() {
        let pixels = picture::gather(&solver.fields()?[1], &slabs, &space);
        world.agree(file.map_or(Ok(()), |file| picture::write(file, &slabs, &pixels)))?;
    }
    let error = world.max(error);
    report(job, arguments, &steps, change, error);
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

/// Each step's seconds in all, in the all-to-all, and in the collectives over time.
fn time_steps(solver: &mut Solver, world: &World, arguments: &Arguments) -> Result<Vec<[f64; 3]>> {
    let mut watch = solver.backend.grid(0).stopwatch();
    solver.restart()?;
    world.barrier();
    let step = |_| {
        watch.lap(IDLE)?;
        solver.step(arguments.sweeps, &mut *watch)?;
        let laps: Vec<Lap> = watch.read()?;
        let sum = |label| with_label(&laps, label).fold(0.0, |sum, time| sum + time);
        Ok([laps.iter().map(|lap| lap.1).sum(), sum(EXCHANGE), sum(REDUCE)])
    };
    (0..arguments.steps).map(step).collect()
}

fn report(job: &mut Job, arguments: &Arguments, steps: &[[f64; 3]], change: f64, error: f64) {
    let world = job.world;
    let whole = Times::on_slowest_rank(world, steps.iter().map(|step| step[0] * 1e6));
    let part =
        |of: fn(&[f64; 3]) -> f64| stopwatch::on_average_rank(world, steps.iter().map(of)) * 1e6;
    let points = arguments.size.0.iter().product::<usize>();
    let figures = [
        ("time", whole.median, "us"),
        ("rate", points as f64 / whole.median, "Mpoint/s"),
        ("compute_time", part(|step| step[0] - step[1] - step[2]), "us"),
        ("all_to_all_time", part(|step| step[1]), "us"),
        ("reduce_time", part(|step| step[2]), "us"),
        ("min_time", whole.min, "us"),
        ("max_time", whole.max, "us"),
        ("change", change, ""),
        ("l2_error", error, ""),
    ];
    job.log.result(
        &format!("shape={}", arguments.size),
        points * arguments.precision.complex_bytes() / 2,
        &figures,
    );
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
    let mut serial = Solver::new(
        on_cpu::<f64>(world, &whole, &alone, &alone)?,
        whole,
        &alone,
        &alone,
        arguments.dt,
    );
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
