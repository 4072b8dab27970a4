//! The equations as an SDC problem, in terms of what a device does. The solution is kept as its spectrum.

use super::scheme::{self, DIFFUSION};
use crate::error::Result;
use crate::fft::check::{Check, Domain, Engine};
use crate::fft::reference::Part;
use crate::fft::{Direction, Slabs};
use crate::sdc::{Nodes, Problem, Weights, sweeps};
use crate::stopwatch::{Stopwatch, Untimed};
use crate::world::World;

/// A state is the spectra of u and v. With n nodes on a rank, it has n + 1 grids to transform: one
/// for each node's u v^2, then v's.
pub trait Backend {
    fn nodes(&mut self) -> &mut dyn Nodes;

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

    /// This rank's part of the right-hand sides, from the weights' sources and the grids from 0 on.
    fn integrate(&mut self, weights: &Weights) -> Result;

    /// Solves the implicit diffusion for the right-hand side of `node`. Each factor is dt d[m] D.
    fn solve(&mut self, state: usize, node: usize, factors: [f64; 2]) -> Result;
}

pub struct Solver<'a> {
    pub backend: Box<dyn Backend + 'a>,
    slabs: Slabs,
    space: &'a World,
    /// The start's place among the states, and v's among the grids.
    last: usize,
    dt: f64,
    initial: [Part; 2],
}

impl Problem for Solver<'_> {
    fn nodes(&mut self) -> &mut dyn Nodes {
        self.backend.nodes()
    }

    /// Only u v^2 needs the grid; the other terms are linear, and are taken in the spectrum.
    fn evaluate(&mut self, state: usize, grid: usize, watch: &mut dyn Stopwatch) -> Result {
        self.unfold(state, grid, watch)?;
        self.backend.react(grid)?;
        self.backend.grid(grid).transform(Direction::Forward, watch)
    }

    fn integrate(&mut self, weights: &Weights) -> Result {
        self.backend.integrate(weights)
    }

    fn solve(&mut self, weights: &Weights, _: &mut dyn Stopwatch) -> Result {
        self.nodes().own().enumerate().try_for_each(|(state, node)| {
            let factors = DIFFUSION.map(|diffusion| weights.implicit_step(node) * diffusion);
            self.backend.solve(state, node, factors)
        })
    }
}

impl<'a> Solver<'a> {
    pub fn new(
        mut backend: Box<dyn Backend + 'a>,
        slabs: Slabs,
        space: &'a World,
        dt: f64,
    ) -> Self {
        let last = backend.nodes().start();
        Self { backend, initial: scheme::start(&slabs), slabs, space, last, dt }
    }

    pub fn restart(&mut self) -> Result {
        for (grid, field) in [0, self.last].into_iter().zip(&self.initial) {
            let mut grid = self.backend.grid(grid);
            grid.load(field)?;
            grid.transform(Direction::Forward, &mut Untimed)?;
        }
        self.backend.start_from_grids()
    }

    pub fn step(&mut self, sweep_count: u32, watch: &mut dyn Stopwatch) -> Result {
        let dt = self.dt;
        sweeps::attempt(self, dt, sweep_count, watch)?;
        sweeps::accept(self.nodes(), watch)
    }

    fn unfold(&mut self, state: usize, grid: usize, watch: &mut dyn Stopwatch) -> Result {
        self.backend.state_to_grids(state, grid)?;
        [grid, self.last]
            .into_iter()
            .try_for_each(|grid| self.backend.grid(grid).transform(Direction::Inverse, watch))
    }

    /// How far v has moved from where it began, relative to that. None if it has blown up.
    pub fn change(&mut self) -> Result<Option<f64>> {
        self.unfold(self.last, 0, &mut Untimed)?;
        let local = self.backend.grid(self.last).compare(Domain::Signal, &self.initial[1])?;
        let [moved, norm] = local.map(|sum| self.space.sum(sum));
        // The true v stays between 0 and 1.
        Ok((moved < self.slabs.points() as f64).then(|| (moved / norm).sqrt()))
    }

    /// This rank's planes of u and v.
    pub fn fields(&mut self) -> Result<[Vec<f64>; 2]> {
        self.unfold(self.last, 0, &mut Untimed)?;
        let line = self.slabs.shape.0[self.slabs.shape.0.len() - 1];
        let [u, v] = [0, self.last].map(|grid| -> Result<_> {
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
        let dt = self.dt;
        let weights = sweeps::first_sum_over_ranks(self, dt, &mut Untimed)?;
        self.solve(&weights, &mut Untimed)?;
        sweeps::accept(self.nodes(), &mut Untimed)?;
        let changes = usual.zip(self.change()?);
        Ok(changes.map_or(f64::INFINITY, |(usual, summed)| of_fft.max((summed - usual).abs())))
    }
}
