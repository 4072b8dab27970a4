//! The Gray-Scott equations, and IMEX spectral deferred corrections for them.
//!
//!     u' = Du Laplace(u) - u v^2 + A (1 - u),    v' = Dv Laplace(v) + u v^2 - B v
//!
//! Diffusion D is implicit, and the reaction explicit. With F the whole right-hand side, a sweep sets
//!
//!     (1 - dt d[m] D) y[m] = y0 + dt sum_j Q[m][j] F(y[j]) - dt d[m] D y[m]
//!
//! from the last sweep's y. The preconditioner d is diagonal, so the nodes meet only in that sum.

use std::f64::consts::TAU;
use std::ops::Range;

use crate::fft::Slabs;
use crate::fft::reference::{Field, Part};

pub use crate::spec::gray_scott::NODES;
/// Radau's, with the right end.
const TIMES: [f64; NODES] =
    [0.088_587_959_512_703_94, 0.409_466_864_440_734_7, 0.787_659_461_760_847_1, 1.0];
/// MIN-SR-S (arXiv:2403.18641), which is stable for stiff problems.
const DIAGONAL: [f64; NODES] = [0.053_635_88, 0.182_977_28, 0.314_933_38, 0.385_167_36];

/// Those of pySDC's scaling study: Du and Dv, A, B, and the side of the periodic box.
pub const DIFFUSION: [f64; 2] = [2e-5, 1e-5];
pub const FEED: f64 = 0.04;
pub const DECAY: f64 = 0.1;
const LENGTH: f64 = 2.0;

/// One rank's part of a sweep's right-hand sides. For each node m in `targets`, it is
/// `start[m] y0 + sum_j (quadrature[m][j] F(y[j]) - implicit[m][j] D y[j])` over its own j.
pub struct Weights {
    pub targets: Range<usize>,
    pub start: [f64; NODES],
    pub quadrature: [[f64; NODES]; NODES],
    pub implicit: [[f64; NODES]; NODES],
}

impl Weights {
    fn new(targets: Range<usize>, local: &Range<usize>) -> Self {
        let start = std::array::from_fn(|node| f64::from(local.contains(&node)));
        Self { targets, start, quadrature: Default::default(), implicit: Default::default() }
    }

    /// Every node starts from y0, so the sum needs one F and no other rank.
    pub fn of_first_sweep(dt: f64, local: Range<usize>) -> Self {
        let mut weights = Self::new(local.clone(), &local);
        for node in local {
            weights.quadrature[node][0] = dt * TIMES[node];
            weights.implicit[node][0] = implicit_step(dt, node);
        }
        weights
    }

    pub fn of_later_sweeps(dt: f64, local: Range<usize>) -> Self {
        let mut weights = Self::new(0..NODES, &local);
        for (place, source) in local.enumerate() {
            (0..NODES)
                .for_each(|node| weights.quadrature[node][place] = dt * quadrature(node, source));
            weights.implicit[source][place] = implicit_step(dt, source);
        }
        weights
    }
}

pub fn implicit_step(dt: f64, node: usize) -> f64 {
    dt * DIAGONAL[node]
}

/// The integral up to `node` of the Lagrange polynomial of `source`. Simpson's rule is exact for a cubic.
fn quadrature(node: usize, source: usize) -> f64 {
    let lagrange = |time: f64| {
        let others = (0..NODES).filter(|other| *other != source);
        others.map(|other| (time - TIMES[other]) / (TIMES[source] - TIMES[other])).product::<f64>()
    };
    let end = TIMES[node];
    end / 6.0 * (lagrange(0.0) + 4.0 * lagrange(end / 2.0) + lagrange(end))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quadrature_is_exact_to_degree_six() {
        let integral = |power| {
            (0..NODES).map(|at| quadrature(NODES - 1, at) * TIMES[at].powi(power)).sum::<f64>()
        };
        assert!((0..=6).all(|power| (integral(power) - 1.0 / f64::from(power + 1)).abs() < 1e-15));
        assert!((integral(7) - 1.0 / 8.0).abs() > 1e-5);
    }
}
