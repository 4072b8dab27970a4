//! Checking one cycle against a reference, and then timing more.

use super::check::{Check, Engine};
use super::report::{Report, Timing};
use super::slabs::Slabs;
use super::stages::{EXCHANGE, PACKING, TRANSFORM};
use crate::direction::Direction;
use crate::error::Result;
use crate::job::Job;
use crate::spec::common::Precision;
use crate::spec::fft::{Arguments, Mode};
use crate::spec::shape::Shape;
use crate::stopwatch::{self, IDLE, Times};
use crate::world::World;

const CYCLE: &str = "cycle";

/// Cycles are queued this many at a time, so that a GPU never waits for its host between two.
const BATCH: u32 = 100;

/// The most cycles that are run again stage by stage, for the split of the time.
const SPLIT_CYCLES: u32 = 5;

pub fn measure(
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
