//! Convection between a hot and a cold wall, after pySDC's scaling study: Fourier by Chebyshev in
//! space, and SDC in time, parallel in both.

mod backend;
mod banded;
mod chebyshev;
mod check;
mod cpu;
mod diagnostics;
#[cfg(feature = "cuda")]
pub mod gpu;
mod layer;
mod operators;
mod picture;
mod start;
mod steps;
// MPI can't be started from a test's thread; `tests/cluster` has the layouts of several ranks.
#[cfg(all(test, not(feature = "mpi")))]
mod tests;

use self::backend::{Backend, Stored};
use self::check::Check;
use self::diagnostics::Diagnostics;
use self::layer::Layer;
use self::steps::{History, Stepper};
use crate::error::Result;
use crate::host;
use crate::job::Job;
use crate::log::Figure;
use crate::picture::Picture;
use crate::sdc::{Ranks, timing};
use crate::spec::common::{Device, Precision, WorkloadOptions, name_of};
use crate::spec::rayleigh_benard::Arguments;
use crate::world::World;

/// The rounding of a million steps stays far below it.
const MAX_DIVERGENCE: f64 = 1e-9;

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    world.agree(arguments.check(world.rank_counts()).map_err(String::from))?;
    let ranks = Ranks::split(world, arguments.time_ranks);
    let layer = Layer::new(arguments, &ranks.space);
    let picture = Picture::create(world, arguments.picture.as_deref())?;
    let mut backend = open_device(arguments, job, &layer, &ranks)?;
    let (series, points) = (format!("shape={}", arguments.size), layer.nx * layer.nz);
    let (bytes, tolerance) = (points * size_of::<f64>(), Precision::Double.tolerance());

    // This is also the warm-up.
    let check = Check::new(&layer);
    let error = check.error(&mut *backend, world)?;
    if error >= tolerance {
        job.log.result(&series, bytes, &[("l2_error", error, "")]);
        return Ok(false);
    }
    backend.load_start(&start::state(&layer, arguments.start))?;
    let history = Stepper::new(&mut *backend, world, arguments).run()?;
    let state = backend.read(Stored::Start)?;
    if let Some(picture) = picture {
        picture::draw(picture, &layer, &state, [world, &ranks.space])?;
    }
    let found = Diagnostics::of(&layer, &state, &ranks.space);
    world.agree(found.check_resolution())?;
    let error = error.max(check.error(&mut *backend, world)?);
    let error = world.max(error.max(check::disagreement(&state, &ranks.time)));
    let is_right = error < tolerance && world.max(found.divergence) < MAX_DIVERGENCE;
    job.log.result(&series, bytes, &figures(world, points, &history, &found, error));
    Ok(is_right)
}

fn open_device<'a>(
    arguments: &Arguments,
    job: &mut Job,
    layer: &Layer,
    ranks: &'a Ranks,
) -> Result<Box<dyn Backend + 'a>> {
    let (world, bytes) = (job.world, arguments.rank_bytes(job.world.size()) as usize);
    let threads = host::start_threads(world, arguments.threads)?;
    job.log.fact("test", name_of(arguments.device));
    job.log.setting("time_ranks", arguments.time_ranks);
    job.log.setting("sweeps", arguments.sweeps());
    job.log.setting("adaptivity", name_of(arguments.adaptivity));
    job.log.setting("start", name_of(arguments.start));
    let Arguments { rayleigh, prandtl, width, dt, end, .. } = *arguments;
    let numbers =
        [("rayleigh", rayleigh), ("prandtl", prandtl), ("width", width), ("dt", dt), ("end", end)];
    for (name, value) in
        numbers.into_iter().chain(arguments.tolerance().map(|it| ("tolerance", it)))
    {
        job.log.setting(name, value);
    }
    match arguments.device {
        Device::Cpu => {
            job.log.setting("threads", threads);
            // The CPU's factors are wider, and the check's fields lie beside them.
            host::check_room(world, bytes + bytes / 2)?;
            Ok(Box::new(world.agree(cpu::OnCpu::new(layer, ranks))?))
        }
        #[cfg(feature = "cuda")]
        Device::Gpu => Ok(Box::new(gpu::OnGpu::new(job, layer, ranks, bytes)?)),
        #[cfg(not(feature = "cuda"))]
        Device::Gpu => job.lacks_cuda(),
    }
}

fn figures(
    world: &World,
    points: usize,
    history: &History,
    found: &Diagnostics,
    error: f64,
) -> Vec<Figure> {
    let mut figures = timing::figures(world, &history.times, points);
    figures.extend([
        ("solve_time", timing::part(world, &history.times, |step| step.solve), "us"),
        ("total_time", world.max(history.times.iter().map(|step| step.whole * 1e6).sum()), "us"),
        ("steps", history.steps() as f64, ""),
        ("redone_steps", history.redone as f64, ""),
        ("nusselt", found.nusselt, ""),
        ("reynolds", found.reynolds, ""),
        ("wall_nusselt", found.wall_nusselt, ""),
        ("error_estimate", history.error_estimate, ""),
        ("truncation", found.truncation, ""),
        ("divergence", found.divergence, ""),
        ("l2_error", error, ""),
    ]);
    figures
}
