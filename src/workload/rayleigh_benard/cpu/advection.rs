//! The advection on the CPU: eight fields go to the padded grid together, and three come back.

use std::sync::Arc;

use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex64;

use crate::direction::Direction;
use crate::error::Result;
use crate::fft::transpose::{Pair, Transpose};
use crate::fft::{EXCHANGE, Slabs, TRANSFORM};
use crate::rayleigh_benard::chebyshev::{self, derivative};
use crate::rayleigh_benard::layer::{CARRIED, FACTORS, Layer, T, V, W};
use crate::spec::shape::Shape;
use crate::stopwatch::Stopwatch;
use crate::world::World;

const PLANNED: &str = "the lengths are the plan's";

pub struct Advection<'a> {
    layer: Layer,
    along_z: chebyshev::Transform,
    to_points: Arc<dyn ComplexToReal<f64>>,
    to_modes: Arc<dyn RealToComplex<f64>>,
    /// From `[own mode][row][factor]` to `[mode][own row][factor]`.
    outward: Leg<'a>,
    /// From `[own row][mode][field]` to `[row][own mode][field]`.
    back: Leg<'a>,
}

struct Leg<'a> {
    transpose: Transpose<'a, f64>,
    pair: Pair<f64>,
}

impl<'a> Leg<'a> {
    fn new(slabs: Slabs, space: &'a World) -> Result<Self> {
        let transpose = Transpose::new(slabs, space)?;
        Ok(Self { pair: transpose.pair(), transpose })
    }

    fn run(&mut self, watch: &mut dyn Stopwatch) -> Result {
        self.transpose.pack(Direction::Forward, &mut self.pair);
        watch.lap(TRANSFORM)?;
        self.transpose.exchange(Direction::Forward, &mut self.pair);
        watch.lap(EXCHANGE)
    }
}

fn every(step: usize, values: &[Complex64]) -> impl Iterator<Item = Complex64> {
    values.iter().step_by(step).copied()
}

fn spread(step: usize, from: &[Complex64], to: &mut [Complex64]) {
    to.iter_mut().step_by(step).zip(from).for_each(|(to, from)| *to = *from);
}

impl<'a> Advection<'a> {
    pub fn new(layer: &Layer, space: &'a World) -> Result<Self> {
        let ([points, rows], mut planner) = (layer.padded(), RealFftPlanner::new());
        let outward = Slabs::new(Shape(vec![layer.nx / 2, rows, FACTORS]), false, space)?;
        Ok(Self {
            layer: layer.clone(),
            along_z: chebyshev::Transform::new(rows),
            to_points: planner.plan_fft_inverse(points),
            to_modes: planner.plan_fft_forward(points),
            outward: Leg::new(outward, space)?,
            back: Leg::new(layer.rows_to_modes(CARRIED, space)?, space)?,
        })
    }

    pub fn run(
        &mut self,
        state: &[Complex64],
        advection: &mut [Complex64],
        watch: &mut dyn Stopwatch,
    ) -> Result {
        self.factors_to_rows(state);
        self.outward.run(watch)?;
        self.multiply();
        self.back.run(watch)?;
        self.rows_to_series(advection);
        Ok(())
    }

    fn factors_to_rows(&mut self, state: &[Complex64]) {
        let (layer, along_z, i) = (&self.layer, &self.along_z, Complex64::I);
        let planes = self.outward.pair.x_slab.par_chunks_mut(layer.padded()[1] * FACTORS);
        planes.enumerate().for_each(|(at, plane)| {
            let k = Complex64::from(layer.wave_number(layer.modes.start + at));
            let [w, v, t] = [W, V, T]
                .map(|field| &state[field * layer.field_length() + at * layer.nz..][..layer.nz]);
            let [w_z, v_z, t_z] = [w, v, t].map(derivative);
            let one = Complex64::ONE;
            // u, v, then along x and along z the derivatives of u, v and T.
            let factors: [(_, &[_]); FACTORS] = [
                (-i, w),
                (one, v),
                (k, w),
                (i * k, v),
                (i * k, t),
                (-i, &w_z),
                (one, &v_z),
                (one, &t_z),
            ];
            for (place, (factor, series)) in factors.into_iter().enumerate() {
                let series = Vec::from_iter(series.iter().map(|value| value * factor));
                spread(FACTORS, &along_z.values(&series), &mut plane[place..]);
            }
        });
    }

    fn multiply(&mut self) {
        let (arrived, modes) = (&self.outward.pair.y_slab, self.layer.nx / 2);
        let (to_points, to_modes) = (&self.to_points, &self.to_modes);
        let scale = -1.0 / to_modes.len() as f64;
        let rows = self.back.pair.x_slab.par_chunks_mut(modes * CARRIED).enumerate();
        let scratch = || {
            let factors = [(); FACTORS].map(|()| to_points.make_output_vec());
            (to_points.make_input_vec(), factors, to_modes.make_input_vec())
        };
        rows.for_each_init(scratch, |(line, factors, product), (row, plane)| {
            for (place, factor) in factors.iter_mut().enumerate() {
                line.clear();
                line.extend(every(arrived.len() / modes, &arrived[row * FACTORS + place..]));
                line.resize(to_points.complex_len(), Complex64::ZERO);
                // It is zero but for rounding, and realfft insists on it.
                line[0].im = 0.0;
                to_points.process(line, factor).expect(PLANNED);
            }
            let [u, v, slopes @ ..] = &*factors;
            for field in 0..CARRIED {
                let (along_x, along_z) = (&slopes[field], &slopes[CARRIED + field]);
                for (x, product) in product.iter_mut().enumerate() {
                    *product = scale * (u[x] * along_x[x] + v[x] * along_z[x]);
                }
                to_modes.process(product, line).expect(PLANNED);
                spread(CARRIED, &line[..modes], &mut plane[field..]);
            }
        });
    }

    fn rows_to_series(&self, advection: &mut [Complex64]) {
        let (arrived, along_z) = (&self.back.pair.y_slab, &self.along_z);
        let modes = self.layer.modes.len();
        advection.par_chunks_mut(self.layer.nz).enumerate().for_each(|(at, series)| {
            let (field, mode) = (at / modes, at % modes);
            let factor = if field == W { Complex64::I } else { Complex64::ONE };
            let values = every(modes * CARRIED, &arrived[mode * CARRIED + field..]);
            along_z.fit(values.map(|value| value * factor).collect(), series);
        });
    }
}
