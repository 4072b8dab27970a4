//! How a grid is shared between ranks: slabs along X before the exchange, along Y after it.
//!
//! Both are laid out `[x][y][z]`, in complex numbers: a 2D grid has one Z, and a real line is padded
//! to the length of its spectrum. Blocks arrive in order of X, so what is received is a Y slab.

use std::ops::Range;

use crate::error::Result;
use crate::spec::fft::{Arguments, Engine, Input, Size};
use crate::spec::shape::Shape;
use crate::world::World;

/// The signal, the spectrum, a packed copy, and a library's work area.
const MAX_COPIES: usize = 4;

/// One rank's view of the decomposition.
#[derive(Clone)]
pub struct Slabs {
    pub shape: Shape,
    pub is_real: bool,
    pub ranks: usize,
    pub rank: usize,
    /// The sides in complex numbers.
    pub nx: usize,
    pub ny: usize,
    pub nz: usize,
}

impl Slabs {
    pub fn new(shape: Shape, is_real: bool, world: &World) -> Result<Self> {
        shape.check_split(world.size(), is_real)?;
        Ok(Self::of(shape, is_real, world.size(), world.rank()))
    }

    /// The grid, and how the ranks share it. `memory` is what a rank can have.
    pub fn of_options(options: &Arguments, world: &World, memory: usize) -> Result<(Shape, Self)> {
        let is_real = options.input == Input::Real;
        let shape = match &options.size {
            Size::Given(shape) => shape.clone(),
            Size::Largest => {
                let min = -world.max(-(memory as f64)) as usize;
                let mut values = min / MAX_COPIES / options.precision.complex_bytes();
                if options.engine == Engine::Cpu {
                    // Each is two numbers, and an uneven split gives some ranks more.
                    values = values.min(World::MAX_EXCHANGE / 3);
                }
                let points = values << u8::from(is_real);
                Shape(vec![1; 3]).grown(1 << points.max(1).ilog2()).grown(world.size())
            }
        };
        let slabs = world.agree(Self::new(options.stored_shape(&shape), is_real, world))?;
        Ok((shape, slabs))
    }

    pub fn of(shape: Shape, is_real: bool, ranks: usize, rank: usize) -> Self {
        let [nx, ny, nz] = shape.complex_sides(is_real);
        Self { shape, is_real, ranks, rank, nx, ny, nz }
    }

    /// The same decomposition, as another rank sees it.
    #[cfg(feature = "cuda")]
    pub fn on(&self, rank: usize) -> Self {
        Self { rank, ..self.clone() }
    }

    pub fn points(&self) -> usize {
        self.shape.0.iter().product()
    }

    /// The X planes that `rank` holds before the exchange.
    pub fn x_of(&self, rank: usize) -> Range<usize> {
        share(self.nx, self.ranks, rank)
    }

    /// The Y planes that `rank` holds after the exchange.
    pub fn y_of(&self, rank: usize) -> Range<usize> {
        share(self.ny, self.ranks, rank)
    }

    pub fn planes(&self) -> usize {
        self.x_of(self.rank).len()
    }

    pub fn plane(&self) -> usize {
        self.ny * self.nz
    }

    /// Of one X of the Y slab of `rank`.
    pub fn width_of(&self, rank: usize) -> usize {
        self.y_of(rank).len() * self.nz
    }

    /// Of this rank's X slab and Y slab.
    pub fn lengths(&self) -> [usize; 2] {
        [self.planes() * self.plane(), self.nx * self.width_of(self.rank)]
    }

    /// Where, in the packed X slab, the part of those of its planes lies that is for `peer`.
    pub fn packed_for(&self, peer: usize, planes: Range<usize>) -> Range<usize> {
        let (start, width) = (self.y_of(peer).start * self.nz * self.planes(), self.width_of(peer));
        start + planes.start * width..start + planes.end * width
    }

    /// Where, in the Y slab, those of the planes of `peer` arrive.
    pub fn received_from(&self, peer: usize, planes: Range<usize>) -> Range<usize> {
        let (first, width) = (self.x_of(peer).start, self.width_of(self.rank));
        (first + planes.start) * width..(first + planes.end) * width
    }
}

/// The first take one more when the count doesn't divide, as in cuFFTMp.
pub fn share(planes: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| part * (planes / parts) + part.min(planes % parts);
    start(part)..start(part + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_shares_cover_every_plane_once() {
        let shares: Vec<_> = (0..4).map(|rank| share(10, 4, rank)).collect();
        assert_eq!(shares, [0..3, 3..6, 6..8, 8..10]);
    }

    #[test]
    fn what_one_rank_sends_is_what_the_other_expects() {
        let view = |rank| Slabs::of(Shape(vec![7, 5, 2]), false, 3, rank);
        assert_eq!([0, 1, 2].map(|peer| view(0).packed_for(peer, 0..3)), [0..12, 12..24, 24..30]);
        assert_eq!(view(0).packed_for(2, 1..3).len(), view(2).received_from(0, 1..3).len());
        assert_eq!(view(2).received_from(1, 0..2), 6..10);
    }
}
