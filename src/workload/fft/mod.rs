//! The distributed FFT benchmark: check one cycle against a reference, then time more.

pub mod check;
pub mod cpu;
#[cfg(feature = "cuda")]
pub mod gpu;
pub mod reference;
mod report;

mod slabs;

use self::check::{Check, Engine};
use self::report::{Report, Timing};
pub use self::slabs::Slabs;
pub use crate::direction::Direction;
use crate::precision::Real;
use crate::spec::common::Precision;
use crate::spec::common::WorkloadOptions;
use crate::spec::fft::{self as arguments, Arguments, Input, Mode, Size};
pub use crate::spec::shape::Shape;
use crate::stopwatch::{self, IDLE, Times};
use crate::world::World;
use crate::{Job, Result, host};

pub const TRANSFORM: &str = "transform";
pub const PACKING: &str = "packing";
pub const EXCHANGE: &str = "exchange";
const CYCLE: &str = "cycle";
/// Cycles are queued this many at a time, so that a GPU never waits for its host between two.
const BATCH: u32 = 100;
/// The most cycles that are run again stage by stage, for the split of the time.
const SPLIT_CYCLES: u32 = 5;

/// The signal, the spectrum, a packed copy, and a library's work area.
const MAX_COPIES: usize = 4;

impl Arguments {
    /// The grid, and how the ranks share it. `memory` is what a rank can have.
    fn slabs(&self, world: &World, memory: usize) -> Result<(Shape, Slabs)> {
        let is_real = self.input == Input::Real;
        let shape = match &self.size {
            Size::Given(shape) => shape.clone(),
            Size::Largest => {
                let least = -world.max(-(memory as f64)) as usize;
                let mut values = least / MAX_COPIES / self.precision.complex_bytes();
                if self.engine == arguments::Engine::Cpu {
                    // Each is two numbers, and an uneven split gives some ranks more.
                    values = values.min(World::MAX_EXCHANGE / 3);
                }
                let points = values << u8::from(is_real);
                Shape(vec![1; 3]).grown(1 << points.max(1).ilog2()).grown(world.size())
            }
        };
        let slabs = world.agree(Slabs::new(self.stored_shape(&shape), is_real, world))?;
        Ok((shape, slabs))
    }
}

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    job.world.agree(arguments.check(job.world.rank_counts()).map_err(String::from))?;
    match (arguments.engine, arguments.precision) {
        (arguments::Engine::Cpu, Precision::Single) => run_on_cpu::<f32>(arguments, job),
        (arguments::Engine::Cpu, Precision::Double) => run_on_cpu::<f64>(arguments, job),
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
    let (shape, slabs) = arguments.slabs(world, memory)?;
    let [x_slab, y_slab] = slabs.lengths();
    host::check_room(world, (2 * x_slab + y_slab) * arguments.precision.complex_bytes())?;
    let mut transform = world.agree(cpu::Transform::<T>::new(slabs.clone(), world))?;
    let mut pair = transform.pair();
    measure(arguments, job, &shape, &slabs, Box::new(cpu::Cpu(&mut transform, &mut pair)))
}

fn measure(
    arguments: &Arguments,
    job: &mut Job,
    shape: &Shape,
    slabs: &Slabs,
    mut engine: Box<dyn Engine + '_>,
) -> Result<bool> {
    let check = Check::new(slabs, &*engine, job.world);
    let error = check.first_cycle(&mut *engine)?;
    let is_timed = arguments.mode == Mode::Perf;
    let (warmup, cycles) = if is_timed { (arguments.warmup, arguments.cycles) } else { (0, 1) };
    let times = time_cycles(&mut *engine, job.world, check.scale, warmup, cycles)?;
    let stages = time_stages(&mut *engine, job.world, check.scale, cycles.min(SPLIT_CYCLES))?;

    // The timed cycles may take another path than the first, such as a graph.
    let all_cycles = 1 + warmup + cycles + cycles.min(SPLIT_CYCLES);
    let later_error = per_cycle(check.signal_error(&mut *engine)?, all_cycles, arguments.precision);
    engine.close()?;
    let error = error.max(later_error);
    let timing = is_timed.then_some(Timing { cycles, times, stages });
    job.log.line(Report { arguments, shape, ranks: slabs.ranks, error, timing });
    Ok(error < arguments.precision.tolerance())
}

/// Rounding adds up over the cycles, but no number of them excuses the loss of half the signal.
fn per_cycle(error: f64, cycles: u32, precision: Precision) -> f64 {
    error / f64::from(cycles).min(0.5 / precision.tolerance())
}

/// Seconds for a transform, which is half a cycle. Scaling the signal back is not timed.
fn time_cycles(
    engine: &mut dyn Engine,
    world: &World,
    scale: f64,
    warmup: u32,
    cycles: u32,
) -> Result<Times> {
    let (mut watch, mut times) = (engine.stopwatch(), Vec::new());
    world.barrier();
    for cycle in 1..=warmup + cycles {
        watch.lap(IDLE)?;
        engine.cycle()?;
        watch.lap(if cycle > warmup { CYCLE } else { IDLE })?;
        engine.scale_signal(scale)?;
        if cycle % BATCH == 0 || cycle == warmup + cycles {
            times.extend(stopwatch::with_label(&watch.read()?, CYCLE).map(|time| time / 2.0));
        }
    }
    Ok(Times::on_slowest_rank(world, times))
}

/// Each stage's median seconds in a transform, when they run one after another.
fn time_stages(
    engine: &mut dyn Engine,
    world: &World,
    scale: f64,
    cycles: u32,
) -> Result<Vec<(&'static str, f64)>> {
    let (mut watch, mut laps) = (engine.stopwatch(), Vec::new());
    for _ in 0..cycles {
        world.barrier();
        watch.lap(IDLE)?;
        engine.transform(Direction::Forward, &mut *watch)?;
        engine.transform(Direction::Inverse, &mut *watch)?;
        engine.scale_signal(scale)?;
        laps.push(watch.read()?);
    }
    let median = |stage| {
        let times = laps
            .iter()
            .map(|laps| stopwatch::with_label(laps, stage).fold(0.0, |sum, time| sum + time / 2.0));
        (stage, stopwatch::on_average_rank(world, times))
    };
    Ok(if laps[0].is_empty() {
        Vec::new()
    } else {
        [TRANSFORM, PACKING, EXCHANGE].map(median).to_vec()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_cycles_excuse_rounding_but_not_a_lost_signal() {
        let passes =
            |error| per_cycle(error, 1_000_000, Precision::Single) < Precision::Single.tolerance();
        assert!(passes(0.1) && !passes(1.0));
    }
}
