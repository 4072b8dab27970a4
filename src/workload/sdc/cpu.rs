//! The nodes' states and sums in host memory, with MPI between the ranks in time.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use rustfft::num_complex::Complex;

use super::nodes::{Nodes, own_nodes};
use crate::error::Result;
use crate::precision::Real;
use crate::spec::sdc::NODES;
use crate::world::{Collective, World};

pub struct HostNodes<'a, T> {
    time: &'a World,
    pub states: Vec<Vec<Complex<T>>>,
    /// Node after node.
    pub sums: Vec<Complex<T>>,
    /// MPI's reductions are not in place.
    reduced: Vec<T>,
}

impl<'a, T: Real> HostNodes<'a, T> {
    /// With so many numbers in a state and in a sum.
    pub fn new(time: &'a World, state: usize, sum: usize) -> Result<Self> {
        let (own, numbers) = (own_nodes(time).len(), 2 * NODES * sum);
        if time.size() > 1 && numbers > World::MAX_EXCHANGE {
            return Err(
                "a rank has more numbers than MPI can add up; use a smaller size or more ranks"
                    .to_owned(),
            );
        }
        Ok(Self {
            time,
            states: vec![vec![Complex::default(); state]; own + 1],
            sums: vec![Complex::default(); NODES * sum],
            reduced: vec![T::zero(); if own < NODES { numbers / time.size() } else { 0 }],
        })
    }
}

impl<T: Real> Nodes for HostNodes<'_, T> {
    fn own(&self) -> Range<usize> {
        own_nodes(self.time)
    }

    fn copy_state(&mut self, from: usize, to: usize) -> Result {
        let [from, to] = self.states.get_disjoint_mut([from, to]).expect("they are two states");
        to.copy_from_slice(from);
        Ok(())
    }

    fn reduce(&mut self, count: usize) -> Result {
        let length = self.sums.len() / NODES * count;
        let (sums, share) = (&mut self.sums[..length], 2 * length / self.time.size());
        let reduced = &mut self.reduced[..share];
        self.time.run::<T>(Collective::ReduceScatter, cast_slice(sums), reduced);
        cast_slice_mut(sums)[self.time.rank() * share..][..share].copy_from_slice(reduced);
        Ok(())
    }

    fn share_start(&mut self) -> Result {
        let start = self.states.last_mut().expect("it has a start");
        self.time.broadcast::<T>(self.time.size() - 1, cast_slice_mut(start));
        Ok(())
    }
}
