//! A test signal whose whole spectrum is known without any distributed FFT or communication.
//!
//! The signal is a sum of products a(x) b(y) c(z) of random vectors, so its spectrum is the same
//! sum over their 1D DFTs. A round trip alone would not notice a wrong transpose; this does.

use std::f64::consts::TAU;
use std::ops::Range;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use super::Slabs;
use crate::noise::Noise;

/// With one term, a mistake that is itself a product over the axes could cancel.
const TERMS: usize = 2;
/// The DFT by its definition takes time in the square of a side.
const LONGEST_BY_DEFINITION: usize = 4096;

/// For each term, a vector for each axis.
type Factors = [Vec<Vec<Complex64>>; TERMS];

pub struct Field {
    factors: Factors,
    /// Of a real signal, the length of a line, whose numbers are stored in pairs.
    real_line: Option<usize>,
}

/// The part of a field that one slab holds, as planes of rows of lines.
pub struct Part {
    pub factors: Factors,
    /// How many of a line's real numbers are not padding.
    pub numbers: usize,
}

/// The signal and its spectrum, the same on every rank.
pub fn fields(slabs: &Slabs) -> [Field; 2] {
    let (sides, mut noise) = (&slabs.shape.0, Noise(1));
    let mut point = || Complex64::new(noise.next(), if slabs.is_real { 0.0 } else { noise.next() });
    let signal: Factors = std::array::from_fn(|_| {
        sides.iter().map(|side| (0..*side).map(|_| point()).collect()).collect()
    });
    let mut spectrum =
        signal.each_ref().map(|term| Vec::from_iter(term.iter().map(|line| dft(line))));
    let last = sides.len() - 1;
    let signal = if slabs.is_real {
        spectrum.iter_mut().for_each(|term| term[last].truncate(sides[last] / 2 + 1));
        Field::real(signal.map(|term| {
            term.iter().map(|line| line.iter().map(|value| value.re).collect()).collect()
        }))
    } else {
        Field { factors: signal, real_line: None }
    };
    [signal, Field { factors: spectrum, real_line: None }]
}

impl Field {
    /// From a vector for each axis of each term.
    pub fn real(terms: [Vec<Vec<f64>>; TERMS]) -> Self {
        let real_line = terms[0].last().map(Vec::len);
        let factors = terms.map(|term| {
            let (line, others) = term.split_last().expect("it has axes");
            let number = |at: usize| line.get(at).copied().unwrap_or(0.0);
            let pairs =
                (0..=line.len() / 2).map(|at| Complex64::new(number(2 * at), number(2 * at + 1)));
            let others = others.iter().map(|axis| axis.iter().map(Complex64::from).collect());
            others.chain([pairs.collect()]).collect()
        });
        Self { factors, real_line }
    }

    pub fn in_x_slab(&self, slabs: &Slabs) -> Part {
        self.part(slabs.x_of(slabs.rank), 0..slabs.ny)
    }

    pub fn in_y_slab(&self, slabs: &Slabs) -> Part {
        self.part(0..slabs.nx, slabs.y_of(slabs.rank))
    }

    fn part(&self, xs: Range<usize>, ys: Range<usize>) -> Part {
        let factors = self.factors.each_ref().map(|term| {
            let (x, y) = (term[0][xs.clone()].to_vec(), term[1][ys.clone()].to_vec());
            match term.get(2) {
                Some(z) => vec![x, y, z.clone()],
                None => vec![vec![Complex64::ONE], x, y],
            }
        });
        Part { numbers: self.real_line.unwrap_or(2 * factors[0][2].len()), factors }
    }
}

impl Part {
    /// Its planes, rows and complex numbers in a line.
    pub fn extents(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.factors[0][axis].len())
    }

    pub fn line(&self, at: usize) -> impl Iterator<Item = Complex64> {
        let [_, rows, depth] = self.extents();
        let weights = self.factors.each_ref().map(|term| term[0][at / rows] * term[1][at % rows]);
        (0..depth).map(move |z| {
            self.factors.iter().zip(weights).map(|(term, weight)| weight * term[2][z]).sum()
        })
    }
}

fn dft(signal: &[Complex64]) -> Vec<Complex64> {
    let n = signal.len();
    if n > LONGEST_BY_DEFINITION {
        let mut spectrum = signal.to_vec();
        FftPlanner::new().plan_fft_forward(n).process(&mut spectrum);
        return spectrum;
    }
    let roots: Vec<_> = (0..n).map(|k| Complex64::cis(-TAU * k as f64 / n as f64)).collect();
    let bin = |k| signal.iter().enumerate().map(|(j, value)| value * roots[j * k % n]).sum();
    (0..n).map(bin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dft_has_the_forward_sign_and_no_scaling() {
        let spectrum = dft(&[0.0, 1.0, 0.0, 0.0].map(Complex64::from));
        let expected = [(1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)];
        for (found, (re, im)) in spectrum.iter().zip(expected) {
            assert!((found - Complex64::new(re, im)).norm() < 1e-15, "{spectrum:?}");
        }
    }
}
