//! LU factors of a matrix with one band of blocks below the diagonal and two above.
//!
//! Rows are not exchanged between blocks. Each leading part of our matrices is much the same problem
//! on a coarser grid, so none is near to singular. `gpu/solves.cu` does the same on the GPU.

use std::array::from_fn;

use rustfft::num_complex::Complex64;

use super::operators::{BANDS, BlockRow, TERMS};

type Block<const B: usize> = [[f64; B]; B];

/// The way down is y[m] = inverse r[m] - lower y[m-1], and the way up is
/// x[m] = y[m] - upper[0] x[m+1] - upper[1] x[m+2].
#[derive(Clone, Copy)]
struct Factor<const B: usize> {
    inverse: Block<B>,
    lower: Block<B>,
    upper: [Block<B>; 2],
}

#[derive(Default)]
pub struct Factors<const B: usize>(Vec<Factor<B>>);

fn times<const B: usize>(a: &Block<B>, b: &Block<B>) -> Block<B> {
    from_fn(|row| from_fn(|column| (0..B).map(|at| a[row][at] * b[at][column]).sum()))
}

fn minus<const B: usize>(a: &Block<B>, b: &Block<B>) -> Block<B> {
    from_fn(|row| from_fn(|column| a[row][column] - b[row][column]))
}

/// By cofactors, which no scaling of the rows or columns disturbs.
fn invert<const B: usize>(a: &Block<B>) -> Block<B> {
    const { assert!(B == 1 || B == 3) };
    let cofactor = |row: usize, column: usize| {
        let at = |down: usize, right: usize| a[(row + down) % B][(column + right) % B];
        if B == 1 { 1.0 } else { at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1) }
    };
    let determinant: f64 = (0..B).map(|column| a[0][column] * cofactor(0, column)).sum();
    from_fn(|row| from_fn(|column| cofactor(column, row) / determinant))
}

fn apply<const B: usize>(a: &Block<B>, x: &[Complex64; B]) -> [Complex64; B] {
    a.map(|row| row.iter().zip(x).map(|(entry, x)| x * entry).sum())
}

impl<const B: usize> Factors<B> {
    pub fn new(rows: &[BlockRow<B>], terms: [f64; TERMS]) -> Self {
        let entry = |parts: [f64; TERMS]| parts.iter().zip(terms).map(|(a, b)| a * b).sum();
        let mut above = [[[0.0; B]; B]; 2];
        let factor = |row: &BlockRow<B>| {
            let [lower, diagonal, first, second]: [Block<B>; BANDS] =
                row.map(|block| block.map(|line| line.map(entry)));
            let inverse = invert(&minus(&diagonal, &times(&lower, &above[0])));
            let first = minus(&first, &times(&lower, &above[1]));
            above = [times(&inverse, &first), times(&inverse, &second)];
            Factor { inverse, lower: times(&inverse, &lower), upper: above }
        };
        Self(rows.iter().map(factor).collect())
    }

    /// Turns the right side into the solution.
    pub fn solve(&self, values: &mut [[Complex64; B]]) {
        let mut last = [Complex64::ZERO; B];
        for (factor, value) in self.0.iter().zip(&mut *values) {
            let (own, carried) = (apply(&factor.inverse, value), apply(&factor.lower, &last));
            last = from_fn(|at| own[at] - carried[at]);
            *value = last;
        }
        let mut below = [[Complex64::ZERO; B]; 2];
        for (factor, value) in self.0.iter().zip(values).rev() {
            let [first, second] = [0, 1].map(|band| apply(&factor.upper[band], &below[band]));
            *value = from_fn(|at| value[at] - first[at] - second[at]);
            below = [*value, below[0]];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::Noise;
    use crate::rayleigh_benard::layer::Layer;
    use crate::rayleigh_benard::operators::{self, FLOW_P};

    /// The largest residual of any equation, relative to that equation's largest entry and the solution.
    fn residual(rows: &[BlockRow<3>], terms: [f64; TERMS]) -> f64 {
        let mut noise = Noise(7);
        let mut number = |at| Complex64::from(if at == FLOW_P { 0.0 } else { noise.next() });
        let right: Vec<[Complex64; 3]> = rows.iter().map(|_| from_fn(&mut number)).collect();
        let mut solution = right.clone();
        Factors::new(rows, terms).solve(&mut solution);
        let of_equation = |m: usize, equation: usize| {
            let (mut sum, mut size) = (-right[m][equation], right[m][equation].norm());
            for (band, unknown) in (0..BANDS).flat_map(|band| (0..3).map(move |at| (band, at))) {
                let Some(x) = solution.get((m + band).wrapping_sub(1)) else { continue };
                let parts = rows[m][band][equation][unknown].iter().zip(terms);
                let entry: f64 = parts.map(|(part, term)| part * term).sum();
                let largest = solution.iter().map(|x| x[unknown].norm()).fold(0.0, f64::max);
                sum += x[unknown] * entry;
                size += largest * entry.abs();
            }
            sum.norm() / size
        };
        let all = (0..rows.len()).flat_map(|m| [0, 1, 2].map(|equation| of_equation(m, equation)));
        all.max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn the_flow_is_solved_to_round_off_from_the_longest_wave_to_the_shortest() {
        for nz in [8, 34, 128] {
            let layer =
                Layer { nx: 8, nz, width: 1.0, viscosity: 1.0, diffusivity: 1.0, modes: 0..4 };
            for rows in &operators::flow(&layer)[1] {
                for k in [0.06, 1.6, 30.0, 800.0, 1e6] {
                    for step in [1e-16, 1e-10, 1e-7, 1e-4, 0.1, 40.0] {
                        let residual = residual(rows, operators::terms(k, step));
                        assert!(residual < 1e-10, "{residual:e} for {nz}, k {k}, step {step:e}");
                    }
                }
            }
        }
    }
}
