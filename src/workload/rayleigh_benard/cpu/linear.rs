//! The linear terms of one Fourier mode on the CPU: its residuals, and its implicit solves.

use rustfft::num_complex::Complex64;

use crate::rayleigh_benard::banded::Factors;
use crate::rayleigh_benard::layer::{CARRIED, FIELDS, Layer, P, T, V, W};
use crate::rayleigh_benard::operators::{
    self, FLOW_P, FLOW_V, FLOW_W, SLOPE_IN_C2, Systems, apply, curvature_in_c2, parities, to_c2,
};

/// Row n of M f(y), in the basis C2.
pub fn rates(
    layer: &Layer,
    mode: usize,
    n: usize,
    state: [&[Complex64]; FIELDS],
    advection: [&[Complex64]; CARRIED],
) -> [Complex64; CARRIED] {
    let (k, mass) = (layer.wave_number(mode), to_c2(n));
    let own = state.map(|series| apply(mass, n, series));
    let transport = |field: usize, diffusivity: f64| {
        let laplacian = apply(curvature_in_c2(n), n, state[field]) - own[field] * (k * k);
        laplacian * diffusivity + apply(mass, n, advection[field])
    };
    let v = transport(V, layer.viscosity) + own[T] - apply(SLOPE_IN_C2, n, state[P]);
    [
        transport(W, layer.viscosity) + own[P] * k,
        if mode == 0 { Complex64::ZERO } else { v },
        transport(T, layer.diffusivity),
    ]
}

/// The factors of one mode at one node, for each parity of v.
pub struct Solver {
    is_mean: bool,
    step: f64,
    heat: [Factors<1>; 2],
    flow: [Factors<3>; 2],
}

/// From the weights of T(n+2) - T(n) to the coefficients of one parity.
fn expand(weights: impl Iterator<Item = Complex64>, parity: usize, series: &mut [Complex64]) {
    let mut last = Complex64::ZERO;
    for (coefficient, weight) in series[parity..].iter_mut().step_by(2).zip(weights) {
        *coefficient = std::mem::replace(&mut last, weight) - weight;
    }
}

impl Solver {
    pub fn new(layer: &Layer, systems: &(Systems<1>, Systems<3>), mode: usize, step: f64) -> Self {
        let (terms, kind) = (operators::terms(layer.wave_number(mode), step), mode.min(1));
        Self {
            is_mean: mode == 0,
            step,
            heat: systems.0[kind].each_ref().map(|rows| Factors::new(rows, terms)),
            flow: systems.1[kind].each_ref().map(|rows| Factors::new(rows, terms)),
        }
    }

    /// Turns the residuals into the changes of the carried fields, and gives that of the pressure.
    pub fn solve(&self, [w, v, t]: [&mut [Complex64]; CARRIED]) -> Vec<Complex64> {
        let (nz, mut p) = (t.len(), vec![Complex64::ZERO; t.len()]);
        for parity in 0..2 {
            let mut heat = Vec::from_iter(t[parity..].iter().step_by(2).map(|value| [*value]));
            self.heat[parity].solve(&mut heat);
            expand(heat.iter().map(|value| value[0]), parity, t);

            let [of_w, of_v, of_p] = parities(parity);
            let right_side = |m: usize| {
                let n = 2 * m + of_v;
                let lift = if self.is_mean || n + 2 >= nz { 0.0 } else { self.step };
                [w[2 * m + of_w], v[n] + apply(to_c2(n), n, t) * lift, Complex64::ZERO]
            };
            let mut flow = Vec::from_iter((0..nz / 2).map(right_side));
            self.flow[parity].solve(&mut flow);
            expand(flow.iter().map(|values| values[FLOW_W]), of_w, w);
            expand(flow.iter().map(|values| values[FLOW_V]), of_v, v);
            for (p, values) in p[of_p..].iter_mut().step_by(2).zip(&flow) {
                *p = values[FLOW_P] / self.step;
            }
        }
        p
    }
}
