//! The steps of a run: their lengths, their sweeps, and the estimate that decides whether each stands.

use std::ops::Range;

use super::backend::Backend;
use crate::error::Result;
use crate::fft::TRANSFORM;
use crate::sdc::timing::{REDUCE, StepTime};
use crate::sdc::{NODES, sweeps};
use crate::spec::rayleigh_benard::{Adaptivity, Arguments, MAX_DT, MAX_STEPS, step_count};
use crate::spec::sdc::{TIMES, lagrange};
use crate::stopwatch::{IDLE, Stopwatch};
use crate::world::World;

/// T spans 1, and so about does the velocity. A last sweep that changes them by more than this has
/// not converged, which is how a blow-up shows before it overflows.
const MAX_CHANGE: f64 = 0.02;
/// The next step is this share of the one that would just meet the tolerance.
const SAFETY: f64 = 0.9;
/// From one step to the next, the length changes by no more than this factor.
const MAX_FACTOR: f64 = 4.0;
/// Where sweeps did not converge, later steps stay under half that length, a limit that then rises
/// by this factor in each step. The error alone would lead straight back to the same length.
const RECOVERY: f64 = 1.05;
const MIN_DT: f64 = 1e-9;
/// With dt-k, sweeps end once the residual is under this share of the tolerance.
const RESIDUAL_SHARE: f64 = 0.01;

#[derive(Default)]
pub struct History {
    /// Of every attempt.
    pub times: Vec<StepTime>,
    pub redone: usize,
    /// The largest of the steps that stand.
    pub error_estimate: f64,
}

impl History {
    pub fn steps(&self) -> usize {
        self.times.len() - self.redone
    }
}

pub struct Stepper<'a> {
    backend: &'a mut dyn Backend,
    world: &'a World,
    arguments: &'a Arguments,
    watch: Box<dyn Stopwatch>,
    history: History,
}

impl<'a> Stepper<'a> {
    pub fn new(backend: &'a mut dyn Backend, world: &'a World, arguments: &'a Arguments) -> Self {
        Self { watch: backend.stopwatch(), backend, world, arguments, history: History::default() }
    }

    /// From the start that is loaded to `end`. All ranks see the same estimates, so they fail together.
    pub fn run(mut self) -> Result<History> {
        self.world.barrier();
        let failure = match self.arguments.tolerance() {
            None => self.run_fixed()?,
            Some(tolerance) => self.run_adaptive(tolerance)?,
        };
        self.world.agree(failure.map_or(Ok(self.history), Err))
    }

    fn run_fixed(&mut self) -> Result<Option<String>> {
        let count = step_count(self.arguments.end, self.arguments.dt);
        let dt = self.arguments.end / count;
        for step in 0..count as usize {
            if self.step(dt, MAX_CHANGE)? > MAX_CHANGE {
                return Ok(Some(format!(
                    "the solution blew up: step {}, at the time {:.4}, did not converge; \
                     use a smaller `dt` or a finer grid, or set `adaptivity` to dt",
                    step + 1,
                    step as f64 * dt
                )));
            }
        }
        Ok(None)
    }

    fn run_adaptive(&mut self, tolerance: f64) -> Result<Option<String>> {
        let Arguments { end, adaptivity, dt: mut longest, .. } = *self.arguments;
        let order =
            if adaptivity == Adaptivity::Dt { self.arguments.sweeps() } else { NODES as u32 };
        let (mut time, mut ceiling) = (0.0, MAX_DT);
        while self.history.times.len() < MAX_STEPS {
            // Equal steps to the end leave no sliver for the last.
            let count = step_count(end - time, longest);
            let dt = (end - time) / count;
            let estimate = self.step(dt, tolerance)?;
            if estimate <= tolerance {
                if count == 1.0 {
                    return Ok(None);
                }
                time += dt;
            }
            let factor = SAFETY * (tolerance / estimate).powf(1.0 / f64::from(order));
            ceiling = if estimate.is_finite() { MAX_DT.min(RECOVERY * ceiling) } else { dt / 2.0 };
            longest = ceiling.min(dt * factor.clamp(1.0 / MAX_FACTOR, MAX_FACTOR));
            if estimate > tolerance && longest < MIN_DT {
                return Ok(Some(format!(
                    "the solution blew up: at the time {time:.4}, even a step of {MIN_DT:e} \
                     misses the tolerance; use a finer grid or a larger `tolerance`"
                )));
            }
        }
        Ok(Some(format!(
            "{MAX_STEPS} steps reached only the time {time:.4}; \
             use a larger `tolerance` or an earlier `end`"
        )))
    }

    /// Gives the step's estimated error. If that is over the limit, the start stays as it was.
    fn step(&mut self, dt: f64, limit: f64) -> Result<f64> {
        self.watch.lap(IDLE)?;
        let estimate = match self.arguments.adaptivity {
            Adaptivity::None | Adaptivity::Dt => self.change_of_last_sweep(dt)?,
            Adaptivity::DtK => {
                let has_converged = self.converge(dt, RESIDUAL_SHARE * limit)?;
                if has_converged { self.interpolation_error()? } else { f64::INFINITY }
            }
        };
        if estimate <= limit {
            sweeps::accept(self.backend.nodes(), &mut *self.watch)?;
            self.history.error_estimate = self.history.error_estimate.max(estimate);
        } else {
            self.history.redone += 1;
        }
        self.history.times.push(StepTime::of(&self.watch.read()?));
        Ok(estimate)
    }

    /// At the last node.
    fn change_of_last_sweep(&mut self, dt: f64) -> Result<f64> {
        sweeps::attempt(self.backend, dt, self.arguments.sweeps(), &mut *self.watch)?;
        let own = self.backend.nodes().own();
        self.largest(if own.end == NODES { NODES - 1..NODES } else { 0..0 }, NODES)
    }

    /// Whether the residual came under `limit`. It takes the sweeps that damp the stiffest modes in any case.
    fn converge(&mut self, dt: f64, limit: f64) -> Result<bool> {
        sweeps::attempt(self.backend, dt, NODES as u32, &mut *self.watch)?;
        for done in NODES as u32..=self.arguments.sweeps() {
            let weights = sweeps::sum(self.backend, dt, false, &mut *self.watch)?;
            let own = self.backend.nodes().own();
            let residual = self.largest(own, NODES)?;
            if residual <= limit {
                return Ok(true);
            }
            if residual > MAX_CHANGE || done == self.arguments.sweeps() {
                break;
            }
            self.backend.solve(&weights, &mut *self.watch)?;
        }
        Ok(false)
    }

    /// How far the last node but one lies from the polynomial through the start and the other nodes.
    fn interpolation_error(&mut self) -> Result<f64> {
        const LEFT_OUT: usize = NODES - 2;
        let mut times = TIMES;
        times[LEFT_OUT] = 0.0;
        let weight = |place| -lagrange(&times, place, TIMES[LEFT_OUT]);
        let own = self.backend.nodes().own();
        let of_nodes = own.clone().map(|node| if node == LEFT_OUT { 1.0 } else { weight(node) });
        let of_start = if own.start == 0 { weight(LEFT_OUT) } else { 0.0 };
        self.backend.combine(&Vec::from_iter(of_nodes.chain([of_start])))?;
        sweeps::reduce(self.backend.nodes(), 1, &mut *self.watch)?;
        // A rank has the same share of that one sum as it has of the nodes.
        self.largest(own, NODES * NODES)
    }

    /// `Backend::largest`, over all ranks.
    fn largest(&mut self, parts: Range<usize>, count: usize) -> Result<f64> {
        let local = self.backend.largest(parts, count)?;
        self.watch.lap(TRANSFORM)?;
        // MPI's maximum may lose a NaN.
        let largest = self.world.max(if local.is_nan() { f64::INFINITY } else { local });
        self.watch.lap(REDUCE).map(|()| largest)
    }
}
