//! The iterations: what is timed, what is checked, and in which order.

use std::time::Duration;

use super::backend::{Backend, Batch};
use super::routing::Routing;
use super::token::key_of;
use crate::error::Result;
use crate::spec::moe::{Arguments, Engine, Fault, Sizes};
use crate::stopwatch::{IDLE, Lap, Stopwatch};
use crate::watchdog::Watchdog;
use crate::world::World;

pub const ROUND_TRIP: &str = "round-trip";
pub const DISPATCH: &str = "dispatch";
pub const COMBINE: &str = "combine";
/// NVSHMEM's kernels name the rank that they waited for, so they get time to give up first.
const WATCHDOG_DELAY: u32 = 5;

pub struct Measured {
    /// This rank's.
    pub laps: Vec<Lap>,
    /// What a rank sends over the wire in one dispatch, on average.
    pub wire_copies: f64,
    /// Of all ranks.
    pub wrong_tokens: f64,
}

pub fn measure(
    backend: &mut dyn Backend,
    world: &World,
    arguments: &Arguments,
    sizes: Sizes,
) -> Result<Measured> {
    let [warmup, iterations] = if arguments.engine == Engine::Cpu { [1, 10] } else { [20, 300] };
    let warmup = arguments.warmup.unwrap_or(warmup);
    let iterations = arguments.iterations.unwrap_or(iterations);
    let (peers, mut wire_copies) = (peers_on_the_wire(world), 0);

    let delay = if arguments.engine == Engine::Nvshmem { WATCHDOG_DELAY } else { 0 };
    let limit = Duration::from_secs((arguments.timeout + delay).into());
    let watchdog = Watchdog::start(world.rank(), limit);
    let mut timer = Timer { watch: backend.stopwatch(), backend, watchdog, laps: Vec::new() };
    for iteration in 0..warmup + iterations {
        if iteration == warmup {
            (timer.laps, wire_copies) = (Vec::new(), 0);
        }
        let key = key_of(arguments.seed, iteration as usize);
        let routing = Routing::draw(sizes, key_of(!key, world.rank()))?;
        wire_copies += peers.iter().map(|peer| routing.counts()[*peer]).sum::<usize>();
        let is_last = iteration + 1 == warmup + iterations && world.rank() + 1 == world.size();
        timer.iterate(Batch { key, routing, fault: arguments.inject.filter(|_| is_last) })?;
    }
    timer.watchdog.enter("the last check");
    Ok(Measured {
        wrong_tokens: world.sum(timer.backend.wrong_tokens()?),
        wire_copies: world.sum(wire_copies as f64) / world.size() as f64 / f64::from(iterations),
        laps: timer.laps,
    })
}

/// The ranks of other hosts or, if there is only one host, all other ranks.
fn peers_on_the_wire(world: &World) -> Vec<usize> {
    let neighbours = world.neighbours();
    let near = if neighbours.len() == world.size() { vec![world.rank()] } else { neighbours };
    (0..world.size()).filter(|peer| !near.contains(peer)).collect()
}

struct Timer<'a> {
    backend: &'a mut dyn Backend,
    watch: Box<dyn Stopwatch>,
    watchdog: Watchdog,
    laps: Vec<Lap>,
}

impl Timer<'_> {
    /// The round trip comes last, so that it can return the outputs of the first dispatch's experts
    /// with no work of theirs in its time.
    fn iterate(&mut self, batch: Batch) -> Result {
        let stalls = batch.fault == Some(Fault::Stall);
        self.watchdog.enter(DISPATCH);
        self.backend.prepare(batch)?;
        self.time(DISPATCH, |backend| {
            if stalls {
                std::thread::sleep(Duration::MAX);
            }
            backend.dispatch()
        })?;
        self.backend.run_experts()?;
        self.time(COMBINE, |backend| backend.combine())?;
        self.backend.check_combined()?;
        self.time(ROUND_TRIP, |backend| backend.dispatch().and_then(|()| backend.combine()))?;
        self.backend.run_experts()?;
        self.backend.check_combined()
    }

    fn time(&mut self, phase: &'static str, work: impl Fn(&mut dyn Backend) -> Result) -> Result {
        self.watchdog.enter(phase);
        self.backend.align()?;
        self.watch.lap(IDLE)?;
        work(&mut *self.backend)?;
        self.watch.lap(phase)?;
        self.laps.extend(self.watch.read()?);
        self.backend.confirm_arrival()
    }
}
