//! What a state says of the convection. All ranks in space work it out together.

use rayon::prelude::*;
use rustfft::num_complex::Complex64;

use super::chebyshev::{self, Transform};
use super::layer::{Fields, Layer, T, V, W};
use super::operators::{apply, slope_in_c1, to_c1};
use crate::error::Result;
use crate::world::World;

/// Beyond it, `nusselt` was off by 40% or more. At a tenth of it, that was under 1%.
const MAX_TRUNCATION: f64 = 0.01;

pub struct Diagnostics {
    /// The heat that crosses the layer, over what conduction alone would carry.
    pub nusselt: f64,
    /// The same from the slope of T, as the mean of both walls. The two agree in a steady state.
    pub wall_nusselt: f64,
    pub reynolds: f64,
    /// T's largest coefficient at the edge of the spectrum. It is small if the grid is fine enough.
    pub truncation: f64,
    /// Its largest coefficient.
    pub divergence: f64,
}

impl Diagnostics {
    pub fn of(layer: &Layer, state: &Fields, space: &World) -> Self {
        let mean = |first, second| space.sum(mean_of_product(layer, state, [first, second]));
        let divergences = layer.modes.clone().flat_map(|mode| {
            let (k, [w, v]) = (layer.wave_number(mode), [W, V].map(|it| state.series(it, mode)));
            (0..layer.nz)
                .map(move |n| (apply(to_c1(n), n, w) * k + apply(slope_in_c1(n), n, v)).norm())
        });
        let edge = layer.modes.clone().flat_map(|mode| {
            &state.series(T, mode)[if mode + 1 == layer.nx / 2 { 0 } else { layer.nz - 2 }..]
        });
        let slope = layer.modes.contains(&0).then(|| chebyshev::derivative(state.series(T, 0)));
        Self {
            nusselt: 1.0 + mean(V, T) / layer.diffusivity,
            wall_nusselt: -space.sum(slope.iter().flatten().step_by(2).map(|it| it.re).sum()),
            reynolds: (mean(W, W) + mean(V, V)).sqrt() / layer.viscosity,
            truncation: space.max(edge.map(|value| value.norm()).fold(0.0, f64::max)),
            divergence: space.max(divergences.fold(0.0, f64::max)),
        }
    }

    pub fn check_resolution(&self) -> Result {
        if self.truncation <= MAX_TRUNCATION {
            return Ok(());
        }
        Err(format!(
            "the solution blew up: the grid is too coarse for it, with a `truncation` of {:.3}; \
             use a finer grid or a smaller `rayleigh`",
            self.truncation
        ))
    }
}

/// This rank's part of the mean over the layer. Twice the points hold the product exactly.
fn mean_of_product(layer: &Layer, state: &Fields, fields: [usize; 2]) -> f64 {
    let transform = Transform::new(2 * layer.nz);
    let of_mode = |mode| {
        let [first, second] = fields.map(|field| transform.values(state.series(field, mode)));
        let mut product = vec![Complex64::ZERO; first.len()];
        let values = first.iter().zip(&second).map(|(first, second)| first * second.conj());
        transform.fit(values.collect(), &mut product);
        // Each mode but the mean stands for its conjugate too.
        chebyshev::mean(&product).re * if mode == 0 { 1.0 } else { 2.0 }
    };
    // Added in order, so that every run gives the same digits.
    layer.modes.clone().into_par_iter().map(of_mode).collect::<Vec<_>>().iter().sum()
}
