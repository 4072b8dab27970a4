//! Mixture-of-experts dispatch and combine: tokens go to their experts' ranks, and come back to be summed.

mod backend;
mod cpu;
#[cfg(feature = "cuda")]
pub mod gpu;
mod measure;
mod routing;
#[cfg(test)]
mod tests;
mod token;

use std::time::Duration;

use self::backend::Backend;
use self::measure::{COMBINE, DISPATCH, Measured, ROUND_TRIP, SET_UP_LIMITS, measure};
use crate::error::Result;
use crate::job::Job;
use crate::log::Log;
use crate::spec::common::{WorkloadOptions, name_of};
use crate::spec::moe::{Arguments, Engine, Sizes};
use crate::stopwatch::{Times, with_label};
use crate::watchdog::Watchdog;
use crate::world::World;

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    world.agree(arguments.check(world.rank_counts()).map_err(String::from))?;
    let sizes = arguments.sizes(world.size());
    describe(&mut job.log, arguments, sizes);
    let watchdog = Watchdog::start(world.rank());
    watchdog.enter("the start", SET_UP_LIMITS * Duration::from_secs(arguments.timeout.into()));
    let measure = |backend: &mut dyn Backend| measure(backend, world, arguments, sizes, &watchdog);
    let measured = match arguments.engine {
        Engine::Cpu => measure(&mut cpu::Cpu::new(world, sizes)?)?,
        #[cfg(feature = "cuda")]
        _ => gpu::with_backend(job, arguments, sizes, measure)?,
        #[cfg(not(feature = "cuda"))]
        _ => return job.lacks_cuda(),
    };
    report(&mut job.log, world, sizes, &measured);
    job.log.fact("wrong tokens", measured.wrong_tokens);
    Ok(measured.wrong_tokens == 0.0)
}

fn describe(log: &mut Log, arguments: &Arguments, sizes: Sizes) {
    log.fact("test", name_of(arguments.mode));
    log.setting("engine", name_of(arguments.engine));
    log.setting("tokens", sizes.tokens);
    log.setting("hidden", sizes.hidden);
    log.setting("top_k", sizes.top_k);
    log.setting("experts", sizes.experts);
    log.setting("precision", name_of(arguments.precision));
    log.setting("routing", name_of(arguments.routing));
    log.setting("seed", arguments.seed);
    if arguments.force_exchange {
        log.setting("force_exchange", "yes");
    }
}

fn report(log: &mut Log, world: &World, sizes: Sizes, measured: &Measured) {
    let (out, back) = (sizes.dispatch_bytes(), sizes.combine_bytes());
    for (phase, copy_bytes) in [(ROUND_TRIP, out + back), (DISPATCH, out), (COMBINE, back)] {
        let Times { median, p99, min, max, .. } =
            Times::on_slowest_rank(world, with_label(&measured.laps, phase));
        let mut figures = vec![("time", median * 1e6, "us"), ("p99_time", p99 * 1e6, "us")];
        if world.size() > 1 {
            let bytes = measured.wire_copies * copy_bytes as f64;
            figures.extend([("wire_bytes", bytes, "B"), ("wire_bw", bytes / median / 1e9, "GB/s")]);
        }
        figures.extend([("min_time", min * 1e6, "us"), ("max_time", max * 1e6, "us")]);
        log.result(&format!("phase={phase}"), sizes.tokens * back, &figures);
    }
}
