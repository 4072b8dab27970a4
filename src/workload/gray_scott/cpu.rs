//! The solver's pointwise work on the CPU. `kernels.cu` has the same for the GPU.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use rustfft::num_complex::Complex;

use super::scheme::{self, DECAY, DIFFUSION, FEED};
use super::solver::Backend;
use crate::error::Result;
use crate::fft::Slabs;
use crate::fft::check::Engine;
use crate::fft::cpu::{Cpu, Transform};
use crate::fft::transpose::Pair;
use crate::precision::Real;
use crate::sdc::cpu::HostNodes;
use crate::sdc::{NODES, Nodes, Weights};
use crate::world::World;

/// u and v at one wave number.
type Mode<T> = [Complex<T>; 2];

fn modes<T>(numbers: &[Complex<T>]) -> &[Mode<T>] {
    numbers.as_chunks().0
}

fn modes_mut<T>(numbers: &mut [Complex<T>]) -> &mut [Mode<T>] {
    numbers.as_chunks_mut().0
}

pub struct OnCpu<'a, T> {
    nodes: HostNodes<'a, T>,
    transform: Transform<'a, T>,
    grids: Vec<Pair<T>>,
    squared_wave_numbers: Vec<T>,
}

impl<'a, T: Real> OnCpu<'a, T> {
    /// No fewer than it takes.
    pub fn bytes(slabs: &Slabs, nodes: usize) -> usize {
        let slab = slabs.lengths().into_iter().max().unwrap_or(0) * size_of::<Complex<T>>();
        slab * (4 * (nodes + 1) + 2 * NODES + 2 * nodes + 2)
    }

    pub fn new(slabs: &Slabs, space: &'a World, time: &'a World) -> Result<Self> {
        let length = 2 * slabs.lengths()[1];
        let nodes = HostNodes::new(time, length, length)?;
        let transform = Transform::new(slabs.clone(), space)?;
        let [x, y, z] = &scheme::wave_numbers(slabs);
        let in_plane = |x| y.iter().flat_map(move |y| z.iter().map(move |z| T::of(x + y + z)));
        Ok(Self {
            grids: (0..=nodes.start()).map(|_| transform.pair()).collect(),
            nodes,
            squared_wave_numbers: x.iter().flat_map(in_plane).collect(),
            transform,
        })
    }

    fn with_v(grids: &mut [Pair<T>], grid: usize) -> [&mut Pair<T>; 2] {
        grids.get_disjoint_mut([grid, grids.len() - 1]).expect("the last grid is v's")
    }
}

impl<T: Real> Backend for OnCpu<'_, T> {
    fn nodes(&mut self) -> &mut dyn Nodes {
        &mut self.nodes
    }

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
        let all = (&mut u.y_slab, &mut v.y_slab, modes(&self.nodes.states[state])).into_par_iter();
        all.for_each(|(u, v, mode)| [*u, *v] = mode.map(|value| value.scale(scale)));
        Ok(())
    }

    fn start_from_grids(&mut self) -> Result {
        let (last, [u, v]) = (self.nodes.start(), Self::with_v(&mut self.grids, 0));
        (modes_mut(&mut self.nodes.states[last]), &u.y_slab, &v.y_slab)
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

    fn integrate(&mut self, weights: &Weights) -> Result {
        let (slabs, start) = (&self.transform.slabs, modes(&self.nodes.states[self.nodes.start()]));
        let sources =
            Vec::from_iter(self.nodes.states[weights.sources.clone()].iter().map(|it| modes(it)));
        let ([du, dv], feed, decay) = (DIFFUSION.map(T::of), T::of(FEED), T::of(DECAY));
        // The spectrum of the constant 1.
        let one = |at| T::of(if at == 0 && slabs.rank == 0 { slabs.points() as f64 } else { 0.0 });
        for node in weights.targets.clone() {
            let quadrature = weights.quadrature[node].map(T::of);
            let implicit =
                weights.last_value[node].map(|own| T::of(own * weights.implicit_step(node)));
            let kept = T::of(weights.start[node]);
            modes_mut(&mut self.nodes.sums)[node * start.len()..][..start.len()]
                .par_iter_mut()
                .enumerate()
                .for_each(|(at, sum)| {
                    *sum = start[at].map(|value| value.scale(kept));
                    for (local, state) in sources.iter().enumerate() {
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
                });
        }
        Ok(())
    }

    fn solve(&mut self, state: usize, node: usize, factors: [f64; 2]) -> Result {
        let (state, factors) = (modes_mut(&mut self.nodes.states[state]), factors.map(T::of));
        let sums = &modes(&self.nodes.sums)[node * state.len()..][..state.len()];
        (state, sums, &self.squared_wave_numbers).into_par_iter().for_each(
            |(mode, sum, squared)| {
                *mode =
                    [0, 1].map(|field| sum[field].unscale(T::one() + factors[field] * *squared));
            },
        );
        Ok(())
    }
}
