//! The sweeps of a step, in terms of what a problem does on its device.

use super::nodes::Nodes;
use super::timing::REDUCE;
use super::weights::Weights;
use crate::error::Result;
use crate::fft::TRANSFORM;
use crate::spec::sdc::NODES;
use crate::stopwatch::Stopwatch;

pub trait Problem {
    fn nodes(&mut self) -> &mut dyn Nodes;

    /// Works out a state's explicit terms, and keeps them in `slot`.
    fn evaluate(&mut self, state: usize, slot: usize, watch: &mut dyn Stopwatch) -> Result;

    /// This rank's part of the sums, from the weights' sources and the slots from 0 on.
    fn integrate(&mut self, weights: &Weights) -> Result;

    /// Takes each of this rank's nodes to its next value, from that node's sum.
    fn solve(&mut self, weights: &Weights, watch: &mut dyn Stopwatch) -> Result;
}

/// Makes the sums for this rank's nodes, and gives the weights to solve with.
pub fn sum(
    problem: &mut dyn Problem,
    dt: f64,
    is_first: bool,
    watch: &mut dyn Stopwatch,
) -> Result<Weights> {
    let own = problem.nodes().own();
    let weights =
        if is_first { Weights::of_first_sweep(dt, own) } else { Weights::of_later_sweeps(dt, own) };
    for (slot, state) in weights.sources.clone().enumerate() {
        problem.evaluate(state, slot, watch)?;
    }
    problem.integrate(&weights)?;
    if !is_first {
        reduce(problem.nodes(), NODES, watch)?;
    }
    Ok(weights)
}

/// The first sweep's sums, made as a later sweep's are: over all ranks in time. They must be the same.
pub fn first_sum_over_ranks(
    problem: &mut dyn Problem,
    dt: f64,
    watch: &mut dyn Stopwatch,
) -> Result<Weights> {
    let nodes = problem.nodes();
    (0..nodes.start()).try_for_each(|state| nodes.copy_state(nodes.start(), state))?;
    sum(problem, dt, false, watch)
}

/// `Nodes::reduce`, with its own lap.
pub fn reduce(nodes: &mut dyn Nodes, count: usize, watch: &mut dyn Stopwatch) -> Result {
    among_peers(nodes, watch, |nodes| nodes.reduce(count))
}

/// Sweeps from the step's start, which stays as it is until `accept`.
pub fn attempt(
    problem: &mut dyn Problem,
    dt: f64,
    sweeps: u32,
    watch: &mut dyn Stopwatch,
) -> Result {
    (0..sweeps).try_for_each(|sweep| {
        let weights = sum(problem, dt, sweep == 0, watch)?;
        problem.solve(&weights, watch)
    })
}

/// The last node is the step's end, and so the next step's start.
pub fn accept(nodes: &mut dyn Nodes, watch: &mut dyn Stopwatch) -> Result {
    nodes.copy_state(nodes.start() - 1, nodes.start())?;
    among_peers(nodes, watch, |nodes| nodes.share_start())
}

fn among_peers(
    nodes: &mut dyn Nodes,
    watch: &mut dyn Stopwatch,
    collective: impl FnOnce(&mut dyn Nodes) -> Result,
) -> Result {
    watch.lap(TRANSFORM)?;
    if !nodes.has_peers() {
        return Ok(());
    }
    collective(nodes)?;
    watch.lap(REDUCE)
}
