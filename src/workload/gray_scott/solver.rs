//! Time steps, in terms of what a device does. The solution is kept as its spectrum.

use std::ops::Range;

use super::scheme::{self, NODES, Weights};
use crate::error::Result;
use crate::fft::check::{Check, Domain, Engine};
use crate::fft::reference::Part;
use crate::fft::{Direction, Slabs, TRANSFORM};
use crate::stopwatch::{Stopwatch, Untimed};
use crate::world::World;

pub const REDUCE: &str = "reduce";

/// With n nodes on a rank, it has n + 1 states, each the spectra of u and v: one for each node, and
/// then the step's start. And it has n + 1 grids to transform: one for each node's u v^2, then v's.
pub trait Backend {
    fn grid(&mut self, grid: usize) -> Box<dyn Engine + '_>;

    /// The real numbers of its X slab, padding and all.
    fn signal(&mut self, grid: usize) -> Result<Vec<f64>>;

    /// Puts a state's u in the spectrum of `grid`, and its v in that of the last grid, ready for
    /// the inverse transform.
    fn state_to_grids(&mut self, state: usize, grid: usize) -> Result;

    /// Takes the step's start from the spectra of the first and the last grid.
    fn start_from_grids(&mut self) -> Result;

    /// Turns the u in `grid` into u v^2.
    fn react(&mut self, grid: usize) -> Result;

    /// This rank's part of the right-hand sides, from these states and the grids from 0 on.
    fn integrate(&mut self, weights: &Weights, states: Range<usize>) -> Result;

    /// Adds up the ranks' parts, so that each has the sums for its own nodes.
    fn reduce(&mut self) -> Result;

    /// Solves the implicit diffusion over `step` for the right-hand side of `node`.
    fn solve(&mut self, state: usize, node: usize, step: f64) -> Result;

    fn copy_state(&mut self, from: usize, to: usize) -> Result;

    /// Gives every rank in time the last one's start.
    fn share_start(&mut self) -> Result;
}

pub struct Solver<'a> {
    pub backend: Box<dyn Backend + 'a>,
    slabs: Slabs,
    space: &'a World,
    local: Range<usize>,
    dt: f64,
    /// Those of the first sweep, and of the others.
    weights: [Weights; 2],
    initial: [Part; 2],
}

/// The nodes that fall to this rank.
pub fn own_nodes(time: &World) -> Range<usize> {
    let count = NODES / time.size();
    time.rank() * count..(time.rank() + 1) * count
}

impl<'a> Solver<'a> {
    pub fn new(
        backend: Box<dyn Backend + 'a>,
        slabs: Slabs,
        space: &'a World,
        time: &World,
        dt: f64,
    ) -> Self {
        let local = own_nodes(time);
        let weights = [
            Weights::of_first_sweep(dt, local.clone()),
            Weights::of_later_sweeps(dt, local.clone()),
        ];
        Self { backend, initial: scheme::start(&slabs), slabs, space, local, dt, weights }
    }

    /// The start's place among the states, and v's among the grids.
    fn last(&self) -> usize {
        self.local.len()
    }

    pub fn restart(&mut self) -> Result {
        for (grid, field) in [0, self.last()].into_iter().zip(&self.initial) {
            let mut grid = self.backend.grid(grid);
            grid.load(field)?;
            grid.transform(Direction::Forward, &mut Untimed)?;
        }
        self.backend.start_from_grids()
    }

    pub fn step(&mut self, sweeps: u32, watch: &mut dyn Stopwatch) -> Result {
        let start = self.last();
        self.evaluate(start, 0, watch)?;
        self.backend.integrate(&self.weights[0], start..start + 1)?;
        self.solve()?;
        (1..sweeps).try_for_each(|_| self.sweep(watch))?;
        self.finish_step(watch)
    }

    fn sweep(&mut self, watch: &mut dyn Stopwatch) -> Result {
        (0..self.last()).try_for_each(|state| self.evaluate(state, state, watch))?;
        self.backend.integrate(&self.weights[1], 0..self.last())?;
        watch.lap(TRANSFORM)?;
        if self.local.len() < NODES {
            self.backend.reduce()?;
            watch.lap(REDUCE)?;
        }
        self.solve()
    }

    /// The last node is the step's end.
    fn finish_step(&mut self, watch: &mut dyn Stopwatch) -> Result {
        self.backend.copy_state(self.last() - 1, self.last())?;
        watch.lap(TRANSFORM)?;
        if self.local.len() < NODES {
            self.backend.share_start()?;
            watch.lap(REDUCE)?;
        }
        Ok(())
    }

    fn solve(&mut self) -> Result {
        let mut nodes = self.local.clone().enumerate();
        nodes.try_for_each(|(state, node)| {
            self.backend.solve(state, node, scheme::implicit_step(self.dt, node))
        })
    }

    fn unfold(&mut self, state: usize, grid: usize, watch: &mut dyn Stopwatch) -> Result {
        self.backend.state_to_grids(state, grid)?;
        [grid, self.last()]
            .into_iter()
            .try_for_each(|grid| self.backend.grid(grid).transform(Direction::Inverse, watch))
    }

    /// Only u v^2 needs the grid; the other terms are linear, and are taken in the spectrum.
    fn evaluate(&mut self, state: usize, grid: usize, watch: &mut dyn Stopwatch) -> Result {
        self.unfold(state, grid, watch)?;
        self.backend.react(grid)?;
        self.backend.grid(grid).transform(Direction::Forward, watch)
    }

    /// How far v has moved from where it began, relative to that.
    pub fn change(&mut self) -> Result<f64> {
        self.unfold(self.last(), 0, &mut Untimed)?;
        let last = self.last();
        let [moved, norm] = self.backend.grid(last).compare(Domain::Signal, &self.initial[1])?;
        Ok((self.space.sum(moved) / self.space.sum(norm)).sqrt())
    }

    /// This rank's planes of u and v.
    pub fn fields(&mut self) -> Result<[Vec<f64>; 2]> {
        self.unfold(self.last(), 0, &mut Untimed)?;
        let line = self.slabs.shape.0[self.slabs.shape.0.len() - 1];
        let [u, v] = [0, self.last()].map(|grid| -> Result<_> {
            let padded = self.backend.signal(grid)?;
            Ok(padded
                .chunks(2 * (line / 2 + 1))
                .flat_map(|padded| &padded[..line])
                .copied()
                .collect())
        });
        Ok([u?, v?])
    }

    /// The worse error of the FFT and of the sum over the ranks in time. For the latter, a first
    /// sweep is done both as usual and as the later ones are, which must come to the same.
    pub fn check_communication(&mut self) -> Result<f64> {
        let mut grid = self.backend.grid(0);
        let of_fft = Check::new(&self.slabs, &*grid, self.space).first_cycle(&mut *grid)?;
        drop(grid);
        self.restart()?;
        self.step(1, &mut Untimed)?;
        let usual = self.change()?;
        self.restart()?;
        (0..self.last()).try_for_each(|state| self.backend.copy_state(self.local.len(), state))?;
        self.sweep(&mut Untimed)?;
        self.finish_step(&mut Untimed)?;
        let of_sum = (self.change()? - usual).abs();
        Ok(if of_sum.is_nan() { f64::INFINITY } else { of_fft.max(of_sum) })
    }
}
