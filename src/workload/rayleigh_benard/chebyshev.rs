//! Chebyshev series in z, from 0 to 1, and their values at Gauss points.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

/// The polynomials' own variable runs from -1 to 1, so it changes twice as fast as z.
pub const STRETCH: f64 = 2.0;

/// The cosine transform, as one FFT of the same length (Makhoul's way). The points stay in the
/// order that the FFT gives, since only pointwise work is done on them.
pub struct Transform {
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
    twiddles: Vec<Complex64>,
}

impl Transform {
    pub fn new(points: usize) -> Self {
        let mut planner = FftPlanner::new();
        let twiddle = |n| Complex64::cis(FRAC_PI_2 * n as f64 / points as f64);
        Self {
            forward: planner.plan_fft_forward(points),
            inverse: planner.plan_fft_inverse(points),
            twiddles: (0..points).map(twiddle).collect(),
        }
    }

    pub fn heights(&self) -> impl Iterator<Item = f64> {
        let points = self.twiddles.len();
        let angle = move |point| PI * (4 * point + 1) as f64 / (2 * points) as f64;
        (0..points).map(move |point| (1.0 + angle(point).cos()) / 2.0)
    }

    /// The series may be shorter than the grid.
    pub fn values(&self, series: &[Complex64]) -> Vec<Complex64> {
        let (points, at) = (self.twiddles.len(), |n| series.get(n).copied().unwrap_or_default());
        let value = |(n, twiddle): (usize, &Complex64)| match n {
            0 => series[0],
            _ => twiddle * (at(n) - Complex64::I * at(points - n)) * 0.5,
        };
        let mut values = Vec::from_iter(self.twiddles.iter().enumerate().map(value));
        self.inverse.process(&mut values);
        values
    }

    /// Fills `series` with the first coefficients.
    pub fn fit(&self, mut values: Vec<Complex64>, series: &mut [Complex64]) {
        self.forward.process(&mut values);
        let points = values.len();
        for (n, (coefficient, twiddle)) in series.iter_mut().zip(&self.twiddles).enumerate() {
            let sum = match n {
                0 => values[0],
                _ => twiddle.conj() * values[n] + twiddle * values[points - n],
            };
            *coefficient = sum / points as f64;
        }
    }
}

/// d/dz.
pub fn derivative(series: &[Complex64]) -> Vec<Complex64> {
    let mut slope = vec![Complex64::ZERO; series.len() + 1];
    for n in (1..series.len()).rev() {
        slope[n - 1] = slope[n + 1] + series[n] * (2.0 * STRETCH * n as f64);
    }
    slope[0] *= 0.5;
    slope.truncate(series.len());
    slope
}

/// Over z.
pub fn mean(series: &[Complex64]) -> Complex64 {
    series.iter().enumerate().step_by(2).map(|(n, value)| value / (1.0 - (n * n) as f64)).sum()
}

/// The first polynomials' values at a height.
pub fn polynomials(count: usize, z: f64) -> Vec<f64> {
    let angle = (STRETCH * z - 1.0).acos();
    (0..count).map(|n| (n as f64 * angle).cos()).collect()
}

/// The value of a series, from those of the polynomials.
pub fn value(series: &[Complex64], polynomials: &[f64]) -> Complex64 {
    series.iter().zip(polynomials).map(|(coefficient, value)| coefficient * value).sum()
}

/// The first `length` coefficients of a product, term by term.
pub fn product(first: &[Complex64], second: &[Complex64], length: usize) -> Vec<Complex64> {
    let mut product = vec![Complex64::ZERO; length.max(first.len() + second.len())];
    for (m, a) in first.iter().enumerate() {
        for (n, b) in second.iter().enumerate() {
            product[m + n] += a * b * 0.5;
            product[m.abs_diff(n)] += a * b * 0.5;
        }
    }
    product.truncate(length);
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fitted_function_has_its_own_values_slope_and_mean() {
        let (transform, mut series) = (Transform::new(27), [Complex64::ZERO; 18]);
        let function = |z: f64| Complex64::new(z.exp(), (2.0 * z).sin());
        transform.fit(transform.heights().map(function).collect(), &mut series);
        let values = transform.values(&series).into_iter().zip(transform.heights());
        assert!(values.into_iter().all(|(value, z)| (value - function(z)).norm() < 1e-14));
        let slope = value(&derivative(&series), &polynomials(18, 0.3));
        assert!((slope - Complex64::new(0.3f64.exp(), 2.0 * 0.6f64.cos())).norm() < 1e-13);
        let integral = Complex64::new(1f64.exp() - 1.0, (1.0 - 2f64.cos()) / 2.0);
        assert!((mean(&series) - integral).norm() < 1e-15);
    }
}
