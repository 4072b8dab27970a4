//! The iterations: what is timed, what is checked, and in which order.

use std::time::Duration;

use super::backend::{Backend, Batch, Outputs};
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

/// Starting and ending the libraries may take this many time-outs.
pub const SET_UP_LIMITS: u32 = 10;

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
    watchdog: &Watchdog,
) -> Result<Measured> {
    let [warmup, iterations] = if arguments.engine == Engine::Cpu { [1, 10] } else { [20, 300] };
    let warmup = arguments.warmup.unwrap_or(warmup);
    let iterations = arguments.iterations.unwrap_or(iterations);
    let (peers, mut wire_copies) = (peers_on_the_wire(world), 0);

    let delay = if arguments.engine == Engine::Nvshmem { WATCHDOG_DELAY } else { 0 };
    let limit = Duration::from_secs((arguments.timeout + delay).into());
    let mut timer =
        Timer { watch: backend.stopwatch(), backend, watchdog, limit, laps: Vec::new() };
    for iteration in 0..warmup + iterations {
        if iteration == warmup {
            (timer.laps, wire_copies) = (Vec::new(), 0);
        }
        let key = key_of(arguments.seed, iteration as usize);
        let routing = Routing::draw(sizes, key_of(!key, world.rank()))?;
        wire_copies += peers.iter().map(|peer| routing.counts()[*peer]).sum::<usize>();
        let is_last = iteration + 1 == warmup + iterations && world.rank() + 1 == world.size();
        timer.iterate(Batch { key, routing }, arguments.inject.filter(|_| is_last))?;
    }
    watchdog.enter("the end", SET_UP_LIMITS * limit);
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
    watchdog: &'a Watchdog,
    limit: Duration,
    laps: Vec<Lap>,
}

impl Timer<'_> {
    /// The round trip comes last, so that it can return the outputs of the first dispatch's experts
    /// with no work of theirs in its time.
    fn iterate(&mut self, batch: Batch, fault: Option<Fault>) -> Result {
        let only = |kind| fault.filter(|fault| *fault == kind);
        self.watchdog.enter(DISPATCH, self.limit);
        self.backend.prepare(batch)?;
        self.time(
            DISPATCH,
            |it| it.dispatch(only(Fault::Drop)),
            |it| it.run_experts(Outputs::Write),
        )?;
        self.time(
            COMBINE,
            |it| it.combine(only(Fault::CorruptReturn).is_some()),
            |it| it.check_combined(),
        )?;
        let round_trip = |backend: &mut dyn Backend| {
            if only(Fault::Stall).is_some() {
                std::thread::sleep(Duration::MAX);
            }
            backend.dispatch(only(Fault::Corrupt))?;
            backend.combine(false)
        };
        self.time(ROUND_TRIP, round_trip, |it| {
            it.run_experts(Outputs::Compare).and_then(|()| it.check_combined())
        })
    }

    /// The check is queued straight behind the work, so that data which lands after its signal is found wrong.
    fn time(
        &mut self,
        phase: &'static str,
        work: impl Fn(&mut dyn Backend) -> Result,
        check: impl Fn(&mut dyn Backend) -> Result,
    ) -> Result {
        self.watchdog.enter(phase, self.limit);
        self.backend.align()?;
        self.watch.lap(IDLE)?;
        work(self.backend)?;
        self.watch.lap(phase)?;
        check(self.backend)?;
        self.laps.extend(self.watch.read()?);
        self.backend.confirm_arrival()
    }
}
