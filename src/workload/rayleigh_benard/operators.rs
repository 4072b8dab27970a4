//! The linear terms as ultraspherical operators (Olver and Townsend 2013), and their banded systems.
//!
//! A sweep solves for the change of each node, which is zero at the walls. In the tau method, the
//! walls replace a field's last two equations. Here the change is a sum of T(n+2) - T(n), each of which
//! is zero at both walls. That gives the same solution, and leaves no dense row.
//!
//! The even and the odd coefficients never meet, so each mode has two systems of half the size.

use super::chebyshev::STRETCH;
use super::layer::Layer;

/// A row's entries, each with its distance to the right of the diagonal.
pub type Row<const N: usize> = [(usize, f64); N];

/// From Chebyshev's basis to the ultraspherical C1.
pub fn to_c1(n: usize) -> Row<2> {
    [(0, if n == 0 { 1.0 } else { 0.5 }), (2, -0.5)]
}

pub fn slope_in_c1(n: usize) -> Row<1> {
    [(1, STRETCH * (n + 1) as f64)]
}

/// From Chebyshev's basis to C2.
pub fn to_c2(n: usize) -> Row<3> {
    let (near, far) = (1.0 / (n + 1) as f64, 1.0 / (n + 3) as f64);
    [(0, to_c1(n)[0].1 * near), (2, -0.5 * (near + far)), (4, 0.5 * far)]
}

pub const SLOPE_IN_C2: Row<2> = [(1, STRETCH), (3, -STRETCH)];

pub fn curvature_in_c2(n: usize) -> Row<1> {
    [(2, 2.0 * STRETCH * STRETCH * (n + 2) as f64)]
}

/// Row n times a series.
pub fn apply<X, const N: usize>(row: Row<N>, n: usize, series: &[X]) -> X
where
    X: Copy + std::ops::Mul<f64, Output = X> + std::iter::Sum,
{
    row.iter().filter_map(|(right, entry)| Some(*series.get(n + right)? * *entry)).sum()
}

/// What multiplies each part of an entry. a is the implicit step, dt d[m].
#[derive(Clone, Copy)]
enum Term {
    One,
    K,
    A,
    AKSquared,
}

pub const TERMS: usize = 4;

pub fn terms(k: f64, step: f64) -> [f64; TERMS] {
    [1.0, k, step, step * k * k]
}

/// Block row m has blocks in the columns m - 1 to m + 2.
pub const BANDS: usize = 4;

/// The parts of its entries, as `[band][equation][unknown][term]`.
pub type BlockRow<const B: usize> = [[[[f64; TERMS]; B]; B]; BANDS];

/// The systems of the mean mode and of the others, each for v and T even and then odd.
pub type Systems<const B: usize> = [[Vec<BlockRow<B>>; 2]; 2];

/// The unknowns of the flow, and the equations for them. Its pressure is a p.
pub const FLOW_W: usize = 0;
pub const FLOW_V: usize = 1;
pub const FLOW_P: usize = 2;

/// Of w, v and p. T has that of v.
pub fn parities(of_v: usize) -> [usize; 3] {
    [1 - of_v, of_v, 1 - of_v]
}

/// One block row in the making.
struct Builder<const B: usize> {
    row: BlockRow<B>,
    m: usize,
    nz: usize,
    parities: [usize; B],
}

impl<const B: usize> Builder<B> {
    fn n(&self, equation: usize) -> usize {
        2 * self.m + self.parities[equation]
    }

    /// The last two of a field's equations give way to the walls.
    fn is_last(&self) -> bool {
        self.m == self.nz / 2 - 1
    }

    fn hold_at_zero(&mut self, unknown: usize) {
        self.row[1][unknown][unknown][Term::One as usize] = 1.0;
    }

    fn add<const N: usize>(
        &mut self,
        [equation, unknown]: [usize; 2],
        term: Term,
        factor: f64,
        row: Row<N>,
    ) {
        for (right, entry) in row {
            let n = self.n(equation) + right;
            let mut add = |column: usize, sign: f64| {
                self.row[column + 1 - self.m][equation][unknown][term as usize] +=
                    sign * factor * entry
            };
            if n >= self.nz {
                continue;
            }
            if unknown == FLOW_P {
                add(n / 2, 1.0);
                continue;
            }
            if n >= 2 {
                add(n / 2 - 1, 1.0);
            }
            if n + 2 < self.nz {
                add(n / 2, -1.0);
            }
        }
    }

    /// 1 - a diffusivity (D^2 - k^2).
    fn add_diffusion(&mut self, field: usize, diffusivity: f64) {
        if self.is_last() {
            return self.hold_at_zero(field);
        }
        let n = self.n(field);
        self.add([field; 2], Term::One, 1.0, to_c2(n));
        self.add([field; 2], Term::A, -diffusivity, curvature_in_c2(n));
        self.add([field; 2], Term::AKSquared, diffusivity, to_c2(n));
    }
}

fn systems<const B: usize>(
    nz: usize,
    parities: impl Fn(usize) -> [usize; B],
    fill: impl Fn(&mut Builder<B>, bool),
) -> Systems<B> {
    [true, false].map(|is_mean| {
        [0, 1].map(|parity| {
            let block_row = |m| {
                let row = [[[[0.0; TERMS]; B]; B]; BANDS];
                let mut builder = Builder { row, m, nz, parities: parities(parity) };
                fill(&mut builder, is_mean);
                builder.row
            };
            (0..nz / 2).map(block_row).collect()
        })
    })
}

/// T depends on no other field here, so it is solved first.
pub fn heat(layer: &Layer) -> Systems<1> {
    systems(layer.nz, |parity| [parity], |row, _| row.add_diffusion(0, layer.diffusivity))
}

pub fn flow(layer: &Layer) -> Systems<3> {
    systems(layer.nz, parities, |row, is_mean| {
        row.add_diffusion(FLOW_W, layer.viscosity);
        if is_mean {
            row.hold_at_zero(FLOW_V);
            return row.hold_at_zero(FLOW_P);
        }
        row.add_diffusion(FLOW_V, layer.viscosity);
        if !row.is_last() {
            row.add([FLOW_W, FLOW_P], Term::K, -1.0, to_c2(row.n(FLOW_W)));
            row.add([FLOW_V, FLOW_P], Term::One, 1.0, SLOPE_IN_C2);
        }
        row.add([FLOW_P, FLOW_W], Term::K, 1.0, to_c1(row.n(FLOW_P)));
        row.add([FLOW_P, FLOW_V], Term::One, 1.0, slope_in_c1(row.n(FLOW_P)));
    })
}
