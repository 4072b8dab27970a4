//! The Gray-Scott equations. Diffusion is implicit, and the reaction explicit.
//!
//!     u' = Du Laplace(u) - u v^2 + A (1 - u),    v' = Dv Laplace(v) + u v^2 - B v

use std::f64::consts::TAU;

use crate::fft::Slabs;
use crate::fft::reference::{Field, Part};
pub use crate::spec::gray_scott::DIFFUSION;
use crate::spec::gray_scott::LENGTH;

/// A and B, as in pySDC's scaling study.
pub const FEED: f64 = 0.04;
pub const DECAY: f64 = 0.1;

/// The squared wave numbers along each axis of this rank's Y slab.
pub fn wave_numbers(slabs: &Slabs) -> [Vec<f64>; 3] {
    let places = [0..slabs.nx, slabs.y_of(slabs.rank), 0..slabs.nz];
    std::array::from_fn(|axis| {
        let side = slabs.shape.0.get(axis).copied().unwrap_or(1);
        places[axis].clone().map(|at| (TAU * at.min(side - at) as f64 / LENGTH).powi(2)).collect()
    })
}

/// u and v at the start: a lattice of blobs, four to a side, and a weaker one that breaks its symmetry.
pub fn start(slabs: &Slabs) -> [Part; 2] {
    let blobs = |centres: &[f64], height: f64| {
        let along = |(axis, side): (usize, &usize)| {
            let blob = |place: f64, centre: f64| {
                (-60.0 * (1.0 - (TAU * (place - centre + 0.03 * axis as f64)).cos())).exp()
            };
            let value = |at: usize| {
                centres.iter().map(|centre| blob(at as f64 / *side as f64, *centre)).sum::<f64>()
            };
            (0..*side).map(|at| value(at) * if axis == 0 { height } else { 1.0 }).collect()
        };
        slabs.shape.0.iter().enumerate().map(along).collect()
    };
    let lattice = [0.1, 0.37, 0.6, 0.83];
    let ones = slabs.shape.0.iter().map(|side| vec![1.0; *side]).collect();
    [[ones, blobs(&lattice, -0.5)], [blobs(&lattice, 0.4), blobs(&[0.14], 0.2)]]
        .map(|terms| Field::real(terms).in_x_slab(slabs))
}
