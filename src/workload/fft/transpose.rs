//! From X slabs to Y slabs and back in host memory: packing, and MPI's all-to-all.

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use rustfft::num_complex::Complex;

use super::slabs::Slabs;
use crate::direction::Direction;
use crate::error::Result;
use crate::precision::Real;
use crate::world::World;

/// One grid: its signal, and its spectrum. A transform consumes the one that it starts from.
pub struct Pair<T> {
    pub x_slab: Vec<Complex<T>>,
    pub y_slab: Vec<Complex<T>>,
}

pub struct Transpose<'a, T> {
    slabs: Slabs,
    world: &'a World,
    packed: Vec<Complex<T>>,
}

impl<'a, T: Real> Transpose<'a, T> {
    pub fn new(slabs: Slabs, world: &'a World) -> Result<Self> {
        let [length, other] = slabs.lengths();
        if 2 * length.max(other) > World::MAX_EXCHANGE {
            return Err(
                "a rank has more numbers than MPI can exchange; use a smaller size or more ranks"
                    .to_owned(),
            );
        }
        Ok(Self { slabs, world, packed: vec![Complex::default(); length] })
    }

    pub fn pair(&self) -> Pair<T> {
        let [x_slab, y_slab] = self.slabs.lengths().map(|length| vec![Complex::default(); length]);
        Pair { x_slab, y_slab }
    }

    pub fn pack(&mut self, direction: Direction, pair: &mut Pair<T>) {
        let slabs = &self.slabs;
        // For each plane, its part of each rank's block.
        let mut parts = Vec::from_iter((0..slabs.planes()).map(|_| Vec::new()));
        let mut rest = &mut self.packed[..];
        for width in (0..slabs.ranks).map(|peer| slabs.width_of(peer)) {
            for parts in &mut parts {
                parts.push(rest.split_off_mut(..width).expect("the blocks fill the buffer"));
            }
        }
        pair.x_slab.par_chunks_mut(slabs.plane()).zip(parts).for_each(|(mut plane, parts)| {
            for packed in parts {
                let rows = plane.split_off_mut(..packed.len()).expect("the parts fill the plane");
                match direction {
                    Direction::Forward => packed.copy_from_slice(rows),
                    Direction::Inverse => rows.copy_from_slice(packed),
                }
            }
        });
    }

    pub fn exchange(&mut self, direction: Direction, pair: &mut Pair<T>) {
        let slabs = &self.slabs;
        let (packed, received): (Vec<_>, Vec<_>) = (0..slabs.ranks)
            .map(|peer| {
                (
                    slabs.packed_for(peer, 0..slabs.planes()),
                    slabs.received_from(peer, 0..slabs.x_of(peer).len()),
                )
            })
            .map(|(packed, received)| (2 * packed.len(), 2 * received.len()))
            .unzip();
        let [blocks, y_slab] =
            [&mut self.packed, &mut pair.y_slab].map(|values| cast_slice_mut::<_, T>(values));
        match direction {
            Direction::Forward => self.world.all_to_all(blocks, &packed, y_slab, &received),
            Direction::Inverse => self.world.all_to_all(y_slab, &received, blocks, &packed),
        }
    }
}
