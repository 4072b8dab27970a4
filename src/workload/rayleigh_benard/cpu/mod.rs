//! The solver on CPUs. Its fields lie as in `Fields`, and its threads share the Fourier modes.

mod advection;
mod linear;

use std::array::from_fn;
use std::ops::Range;

use bytemuck::cast_slice;
use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use self::advection::Advection;
use self::linear::Solver;
use super::backend::{Backend, Stored};
use super::layer::{CARRIED, FIELDS, Fields, Layer};
use super::operators::{self, Systems, apply, to_c2};
use crate::error::Result;
use crate::fft::TRANSFORM;
use crate::sdc::cpu::HostNodes;
use crate::sdc::timing::SOLVE;
use crate::sdc::{NODES, Nodes, Problem, Ranks, Weights};
use crate::stopwatch::{Stopwatch, WallClock};

pub struct OnCpu<'a> {
    layer: Layer,
    nodes: HostNodes<'a, f64>,
    advection: Advection<'a>,
    slots: Vec<Vec<Complex64>>,
    systems: (Systems<1>, Systems<3>),
    /// For each of this rank's nodes: the implicit step that was last factored, and each mode's factors.
    solvers: Vec<(f64, Vec<Solver>)>,
}

impl<'a> OnCpu<'a> {
    pub fn new(layer: &Layer, ranks: &'a Ranks) -> Result<Self> {
        let length = layer.field_length();
        let nodes = HostNodes::new(&ranks.time, FIELDS * length, CARRIED * length)?;
        Ok(Self {
            layer: layer.clone(),
            advection: Advection::new(layer, &ranks.space)?,
            slots: vec![vec![Complex64::ZERO; CARRIED * length]; nodes.own().len()],
            systems: (operators::heat(layer), operators::flow(layer)),
            solvers: nodes.own().map(|_| (0.0, Vec::new())).collect(),
            nodes,
        })
    }
}

/// Each of the first fields' series of this rank's mode `at`.
fn series_of<'a, const N: usize>(
    layer: &Layer,
    fields: &'a [Complex64],
    at: usize,
) -> [&'a [Complex64]; N] {
    from_fn(|field| &fields[field * layer.field_length() + at * layer.nz..][..layer.nz])
}

/// For each of this rank's modes, its series in each of N fields.
fn by_mode<'a, const N: usize>(
    layer: &Layer,
    fields: &'a mut [Complex64],
) -> Vec<[&'a mut [Complex64]; N]> {
    let fields = fields.chunks_mut(layer.field_length());
    let mut fields = Vec::from_iter(fields.map(|field| field.chunks_mut(layer.nz)));
    let mode = |_| from_fn(|field| fields[field].next().expect("each field has every mode"));
    layer.modes.clone().map(mode).collect()
}

impl Problem for OnCpu<'_> {
    fn nodes(&mut self) -> &mut dyn Nodes {
        &mut self.nodes
    }

    fn evaluate(&mut self, state: usize, slot: usize, watch: &mut dyn Stopwatch) -> Result {
        self.advection.run(&self.nodes.states[state], &mut self.slots[slot], watch)
    }

    fn integrate(&mut self, weights: &Weights) -> Result {
        let (layer, slots, start) = (&self.layer, &self.slots, self.nodes.start());
        let (states, sums) = (&self.nodes.states, &mut self.nodes.sums);
        let modes = by_mode::<{ NODES * CARRIED }>(layer, sums).into_par_iter().enumerate();
        let row_of_sums = |at: usize, n: usize| {
            let mut row = [[Complex64::ZERO; CARRIED]; NODES];
            let mass = |state: usize| {
                series_of(layer, &states[state], at).map(|series| apply(to_c2(n), n, series))
            };
            let mut add = |values: [Complex64; CARRIED], weight: &dyn Fn(usize) -> f64| {
                for node in weights.targets.clone() {
                    row[node] = from_fn(|field| row[node][field] + values[field] * weight(node));
                }
            };
            add(mass(start), &|node| weights.start[node]);
            for (slot, state) in weights.sources.clone().enumerate() {
                add(mass(state), &|node| -weights.last_value[node][slot]);
                let (state, advection) =
                    (series_of(layer, &states[state], at), series_of(layer, &slots[slot], at));
                let rates = linear::rates(layer, layer.modes.start + at, n, state, advection);
                add(rates, &|node| weights.quadrature[node][slot]);
            }
            row
        };
        modes.for_each(|(at, mut sums)| {
            for n in 0..layer.nz {
                // The last two rows give way to the walls.
                let row = if n + 2 < layer.nz { row_of_sums(at, n) } else { Default::default() };
                sums.iter_mut().zip(row.as_flattened()).for_each(|(series, sum)| series[n] = *sum);
            }
        });
        Ok(())
    }

    fn solve(&mut self, weights: &Weights, watch: &mut dyn Stopwatch) -> Result {
        watch.lap(TRANSFORM)?;
        let (layer, start) = (&self.layer, self.nodes.start());
        let length = CARRIED * layer.field_length();
        for (state, node) in self.nodes.own().enumerate() {
            let step = weights.implicit_step(node);
            if self.solvers[state].0 != step {
                let factor = |mode| Solver::new(layer, &self.systems, mode, step);
                self.solvers[state] =
                    (step, layer.modes.clone().into_par_iter().map(factor).collect());
            }
            if weights.sources.contains(&start) {
                self.nodes.copy_state(start, state)?;
            }
            let sums = by_mode::<CARRIED>(layer, &mut self.nodes.sums[node * length..][..length]);
            let values = by_mode::<FIELDS>(layer, &mut self.nodes.states[state]);
            (&self.solvers[state].1, sums, values).into_par_iter().for_each(
                |(solver, [w, v, t], values)| {
                    let p = solver.solve([w, v, t]);
                    for (series, changes) in values.into_iter().zip([&*w, v, t, &p]) {
                        series.iter_mut().zip(changes).for_each(|(value, change)| *value += change);
                    }
                },
            );
        }
        watch.lap(SOLVE)
    }
}

impl Backend for OnCpu<'_> {
    fn load_start(&mut self, start: &Fields) -> Result {
        let place = self.nodes.start();
        self.nodes.states[place].copy_from_slice(&start.coefficients);
        Ok(())
    }

    fn read(&mut self, stored: Stored) -> Result<Fields> {
        let (own, length) = (self.nodes.own(), CARRIED * self.layer.field_length());
        let coefficients = match stored {
            Stored::Start => &self.nodes.states[self.nodes.start()],
            Stored::Advection => &self.slots[0],
            Stored::Sums => &self.nodes.sums[own.start * length..own.end * length],
        };
        Ok(Fields::new(&self.layer, coefficients.to_vec()))
    }

    fn combine(&mut self, weights: &[f64]) -> Result {
        let (states, length) = (&self.nodes.states, CARRIED * self.layer.field_length());
        self.nodes.sums[..length].par_iter_mut().enumerate().for_each(|(at, sum)| {
            *sum = states.iter().zip(weights).map(|(state, weight)| state[at] * weight).sum();
        });
        Ok(())
    }

    fn largest(&mut self, parts: Range<usize>, count: usize) -> Result<f64> {
        let numbers: &[f64] = cast_slice(&self.nodes.sums);
        let length = numbers.len() / count;
        let magnitudes =
            numbers[parts.start * length..parts.end * length].iter().map(|it| it.abs());
        Ok(magnitudes.max_by(f64::total_cmp).unwrap_or(0.0))
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        Box::<WallClock>::default()
    }
}
