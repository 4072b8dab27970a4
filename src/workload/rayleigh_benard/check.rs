//! The check of both kinds of communication, on a state whose advection is known without any transform.

use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use super::backend::{Backend, Stored};
use super::chebyshev::{self, derivative};
use super::layer::{CARRIED, FIELDS, Fields, Layer, W};
use crate::error::Result;
use crate::noise::Noise;
use crate::sdc::sweeps;
use crate::spec::rayleigh_benard::MAX_DT;
use crate::stopwatch::Untimed;
use crate::world::World;

/// u, v and T are these multiples of one field, f(x) g(z).
const MULTIPLES: [f64; CARRIED] = [0.7, -0.4, 1.1];

pub struct Check {
    state: Fields,
    advection: Fields,
}

impl Check {
    /// A field c f g has the advection -c (c_u f f' g^2 + c_v f^2 g g').
    pub fn new(layer: &Layer) -> Self {
        let mut noise = Noise(1);
        let mut f = Vec::from_iter((0..layer.nx / 2).map(|_| Complex64::cis(9.0 * noise.next())));
        f[0].im = 0.0;
        let g = Vec::from_iter((0..layer.nz).map(|_| Complex64::from(noise.next())));
        let [g_g, g_slope] = [&g, &derivative(&g)].map(|it| chebyshev::product(&g, it, layer.nz));
        let f_f: Vec<_> = layer.modes.clone().into_par_iter().map(|it| square(&f, it)).collect();

        let [mut state, mut advection] = [FIELDS, CARRIED].map(|count| Fields::zeros(layer, count));
        for (field, multiple) in MULTIPLES.into_iter().enumerate() {
            let stored = multiple * if field == W { Complex64::I } else { Complex64::ONE };
            for (mode, f_f) in layer.modes.clone().zip(&f_f) {
                let along_x = Complex64::I * layer.wave_number(mode) / 2.0 * MULTIPLES[0];
                for n in 0..layer.nz {
                    state.series_mut(field, mode)[n] = stored * f[mode] * g[n];
                    advection.series_mut(field, mode)[n] =
                        -stored * f_f * (along_x * g_g[n] + MULTIPLES[1] * g_slope[n]);
                }
            }
        }
        Self { state, advection }
    }

    /// The worse relative L2 error of the advection and of the sum over the ranks in time. It
    /// overwrites the step's start.
    pub fn error(&self, backend: &mut dyn Backend, world: &World) -> Result<f64> {
        backend.load_start(&self.state)?;
        sweeps::sum(backend, MAX_DT, true, &mut Untimed)?;
        let of_advection = distance(&backend.read(Stored::Advection)?, &self.advection, world);
        let own_sums = backend.read(Stored::Sums)?;
        sweeps::first_sum_over_ranks(backend, MAX_DT, &mut Untimed)?;
        Ok(of_advection.max(distance(&backend.read(Stored::Sums)?, &own_sums, world)))
    }
}

/// Every rank in time was sent the same last state. This is the relative spread of their norms.
pub fn disagreement(state: &Fields, time: &World) -> f64 {
    let norm = state.coefficients.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
    let (max, min) = (time.max(norm), -time.max(-norm));
    if max == min { 0.0 } else { 1.0 - min / max }
}

/// One mode of the square of a real function, term by term.
fn square(modes: &[Complex64], mode: usize) -> Complex64 {
    let within: Complex64 = (0..=mode).map(|first| modes[first] * modes[mode - first]).sum();
    let beyond = modes[mode..].iter().zip(modes).skip(1).map(|(high, low)| high * low.conj());
    within + 2.0 * beyond.sum::<Complex64>()
}

fn distance(found: &Fields, expected: &Fields, world: &World) -> f64 {
    let pairs = found.coefficients.iter().zip(&expected.coefficients);
    let difference = world.sum(pairs.map(|(found, expected)| (found - expected).norm_sqr()).sum());
    let norm = world.sum(expected.coefficients.iter().map(Complex64::norm_sqr).sum());
    let distance = (difference / norm).sqrt();
    if distance.is_nan() { f64::INFINITY } else { distance }
}
