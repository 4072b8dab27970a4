//! A picture of v: all of it in 2D, and in 3D its greatest value along Z.

use crate::fft::Slabs;
use crate::picture::colour;
use crate::world::World;

/// From no v to this much, the colours run from the first to the last.
const FULL: f64 = 0.4;
const COLOURS: [[f64; 3]; 3] = [[16.0, 20.0, 56.0], [32.0, 144.0, 140.0], [252.0, 232.0, 96.0]];

/// Every rank's planes together, as rows of pixels along Y.
pub fn gather(v: &[f64], slabs: &Slabs, space: &World) -> Vec<u8> {
    let (width, depth) = (slabs.shape.0[1], slabs.shape.0.get(2).copied().unwrap_or(1));
    let pixel = |line: &[f64]| colour(&COLOURS, line.iter().copied().fold(0.0, f64::max) / FULL);
    let mut local = Vec::from_iter(v.chunks(depth).flat_map(pixel));
    let bytes_of = |rank| 3 * slabs.x_of(rank).len() * width;
    local.resize(bytes_of(0), 0);
    let all = space.gather(&local);
    all.chunks(local.len())
        .enumerate()
        .flat_map(|(rank, padded)| &padded[..bytes_of(rank)])
        .copied()
        .collect()
}
