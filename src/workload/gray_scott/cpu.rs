//! The solver's pointwise work on the CPU. `kernels.cu` has the same for the GPU.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use rustfft::num_complex::Complex;

use super::scheme::{self, DECAY, DIFFUSION, FEED, NODES, Weights};
use super::solver::{Backend, own_nodes};
use crate::error::Result;
use crate::fft::Slabs;
use crate::fft::check::Engine;
use crate::fft::cpu::{Cpu, Pair, Transform};
use crate::precision::Real;
use crate::world::{Collective, World};

/// u and v at one wave number.
type Mode<T> = [Complex<T>; 2];

pub struct OnCpu<'a, T> {
    time: &'a World,
    transform: Transform<'a, T>,
    grids: Vec<Pair<T>>,
    states: Vec<Vec<Mode<T>>>,
    /// The right-hand sides, node after node.
    sums: Vec<Mode<T>>,
    /// MPI's reductions are not in place.
    reduced: Vec<Mode<T>>,
    squared_wave_numbers: Vec<T>,
}

impl<'a, T: Real> OnCpu<'a, T> {
    /// No fewer than it takes.
    pub fn bytes(slabs: &Slabs, nodes: usize) -> usize {
        let slab = slabs.lengths().into_iter().max().unwrap_or(0) * size_of::<Complex<T>>();
        slab * (4 * (nodes + 1) + 2 * NODES + 2 * nodes + 2)
    }

    pub fn new(slabs: &Slabs, space: &'a World, time: &'a World) -> Result<Self> {
        let (nodes, modes) = (own_nodes(time).len(), slabs.lengths()[1]);
        if time.size() > 1 && 4 * NODES * modes > World::MAX_EXCHANGE {
            return Err(
                "a rank has more numbers than MPI can add up; use a smaller size or more ranks"
                    .to_owned(),
            );
        }
        let transform = Transform::new(slabs.clone(), space)?;
        let [x, y, z] = &scheme::wave_numbers(slabs);
        let in_plane = |x| y.iter().flat_map(move |y| z.iter().map(move |z| T::of(x + y + z)));
        let zeros = |count| vec![Mode::<T>::default(); count * modes];
        Ok(Self {
            time,
            grids: (0..=nodes).map(|_| transform.pair()).collect(),
            states: (0..=nodes).map(|_| zeros(1)).collect(),
            sums: zeros(NODES),
            reduced: zeros(if nodes < NODES { nodes } else { 0 }),
            squared_wave_numbers: x.iter().flat_map(in_plane).collect(),
            transform,
        })
    }

    fn with_v(grids: &mut [Pair<T>], grid: usize) -> [&mut Pair<T>; 2] {
        grids.get_disjoint_mut([grid, grids.len() - 1]).expect("the last grid is v's")
    }
}

impl<T: Real> Backend for OnCpu<'_, T> {
    fn grid(&mut self, grid: usize) -> Box<dyn Engine + '_> {
        Box::new(Cpu(&mut self.transform, &mut self.grids[grid]))
    }

    fn signal(&mut self, grid: usize) -> Result<Vec<f64>> {
        Ok(cast_slice::<_, T>(&self.grids[grid].x_slab)
            .iter()
            .map(|number| (*number).into())
            .collect())
    }

    fn state_to_grids(&mut self, state: usize, grid: usize) -> Result {
        let ([u, v], scale) = (
            Self::with_v(&mut self.grids, grid),
            T::of(1.0 / self.transform.slabs.points() as f64),
        );
        let modes = (&mut u.y_slab, &mut v.y_slab, &self.states[state]).into_par_iter();
        modes.for_each(|(u, v, mode)| [*u, *v] = mode.map(|value| value.scale(scale)));
        Ok(())
    }

    fn start_from_grids(&mut self) -> Result {
        let (last, [u, v]) = (self.states.len() - 1, Self::with_v(&mut self.grids, 0));
        (&mut self.states[last], &u.y_slab, &v.y_slab)
            .into_par_iter()
            .for_each(|(mode, u, v)| *mode = [*u, *v]);
        Ok(())
    }

    fn react(&mut self, grid: usize) -> Result {
        let [u, v] = Self::with_v(&mut self.grids, grid)
            .map(|pair| cast_slice_mut::<_, T>(&mut pair.x_slab));
        (u, &*v).into_par_iter().for_each(|(u, v)| *u = *u * *v * *v);
        Ok(())
    }

    fn integrate(&mut self, weights: &Weights, states: Range<usize>) -> Result {
        let (slabs, start) = (&self.transform.slabs, &self.states[self.states.len() - 1]);
        let ([du, dv], feed, decay) = (DIFFUSION.map(T::of), T::of(FEED), T::of(DECAY));
        // The spectrum of the constant 1.
        let one = |at| T::of(if at == 0 && slabs.rank == 0 { slabs.points() as f64 } else { 0.0 });
        for node in weights.targets.clone() {
            let [quadrature, implicit] =
                [weights.quadrature, weights.implicit].map(|all| all[node].map(T::of));
            let kept = T::of(weights.start[node]);
            self.sums[node * start.len()..][..start.len()].par_iter_mut().enumerate().for_each(
                |(at, sum)| {
                    *sum = start[at].map(|value| value.scale(kept));
                    for (local, state) in self.states[states.clone()].iter().enumerate() {
                        let ([u, v], reaction) = (state[at], self.grids[local].y_slab[at]);
                        let diffusion =
                            (implicit[local] - quadrature[local]) * self.squared_wave_numbers[at];
                        sum[0] = sum[0]
                            + u.scale(diffusion * du)
                            + ((-u + one(at)).scale(feed) - reaction).scale(quadrature[local]);
                        sum[1] = sum[1]
                            + v.scale(diffusion * dv)
                            + (reaction - v.scale(decay)).scale(quadrature[local]);
                    }
                },
            );
        }
        Ok(())
    }

    fn reduce(&mut self) -> Result {
        self.time.run::<T>(
            Collective::ReduceScatter,
            cast_slice(&self.sums),
            cast_slice_mut(&mut self.reduced),
        );
        self.sums[self.time.rank() * self.reduced.len()..][..self.reduced.len()]
            .copy_from_slice(&self.reduced);
        Ok(())
    }

    fn solve(&mut self, state: usize, node: usize, step: f64) -> Result {
        let (state, factors) =
            (&mut self.states[state], DIFFUSION.map(|diffusion| T::of(step * diffusion)));
        let sums = &self.sums[node * state.len()..][..state.len()];
        (state, sums, &self.squared_wave_numbers).into_par_iter().for_each(
            |(mode, sum, squared)| {
                *mode =
                    [0, 1].map(|field| sum[field].unscale(T::one() + factors[field] * *squared));
            },
        );
        Ok(())
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result {
        let [from, to] = self.states.get_disjoint_mut([from, to]).expect("they are two states");
        to.copy_from_slice(from);
        Ok(())
    }

    fn share_start(&mut self) -> Result {
        let start = self.states.last_mut().expect("it has a start");
        self.time.broadcast::<T>(self.time.size() - 1, cast_slice_mut(start));
        Ok(())
    }
}
