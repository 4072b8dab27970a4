//! The fluid at rest, with its temperature disturbed.

use std::f64::consts::PI;

use rustfft::num_complex::Complex64;

use super::chebyshev::{self, Transform};
use super::layer::{FIELDS, Fields, Layer, T};
use crate::noise::Noise;
use crate::spec::rayleigh_benard::Start;

const NOISE: f64 = 1e-3;
const ROLL: f64 = 0.1;
/// 4 z (1 - z), which is 1 in the middle and 0 at the walls.
const PARABOLA: [Complex64; 3] =
    [Complex64::new(0.5, 0.0), Complex64::ZERO, Complex64::new(-0.5, 0.0)];

pub fn state(layer: &Layer, start: Start) -> Fields {
    let mut state = Fields::zeros(layer, FIELDS);
    for mode in layer.modes.clone() {
        let series = state.series_mut(T, mode);
        match start {
            Start::Noise => series.copy_from_slice(&noise(layer, mode)),
            Start::Roll if mode == 1 => roll(series),
            Start::Roll => {}
        }
        if mode == 0 {
            // 1 - z.
            series[0] += 0.5;
            series[1] -= 0.5;
        }
    }
    state
}

/// The coefficients have the variance that uniform noise at the grid's points would give them. Each
/// mode has its own seed, so the field is the same on any number of ranks.
fn noise(layer: &Layer, mode: usize) -> Vec<Complex64> {
    let mut noise = Noise::for_item(mode);
    let size = NOISE / ((layer.nx * layer.nz) as f64).sqrt();
    let mut coefficient = || match mode {
        0 => Complex64::from(2f64.sqrt() * size * noise.next()),
        _ => Complex64::new(noise.next(), noise.next()) * size,
    };
    let series = Vec::from_iter((0..layer.nz - 2).map(|_| coefficient()));
    chebyshev::product(&series, &PARABOLA, layer.nz)
}

fn roll(series: &mut [Complex64]) {
    let transform = Transform::new(series.len());
    // The conjugate mode has the other half.
    let value = |z: f64| Complex64::from(ROLL / 2.0 * (PI * z).sin());
    transform.fit(transform.heights().map(value).collect(), series);
    // A coarse fit is not quite zero at the walls, and no step would change that. It has only even terms.
    let at_walls: Complex64 = series.iter().step_by(2).sum();
    series[series.len() - 2] -= at_walls;
}
