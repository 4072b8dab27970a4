//! A picture of the temperature, in the layer's own proportions.

use bytemuck::cast_slice;
use rayon::prelude::*;
use realfft::RealFftPlanner;
use rustfft::num_complex::Complex64;

use super::chebyshev;
use super::layer::{Fields, Layer, T};
use crate::error::Result;
use crate::fft::share;
use crate::picture::{Picture, colour};
use crate::world::World;

/// From the cold wall's temperature to the hot wall's.
const COLOURS: [[f64; 3]; 3] = [[24.0, 64.0, 168.0], [244.0, 244.0, 240.0], [184.0, 24.0, 40.0]];
const MIN_WIDTH: usize = 512;
const MIN_HEIGHT: usize = 16;
const MAX_HEIGHT: usize = 2048;

pub fn draw(
    picture: Picture,
    layer: &Layer,
    state: &Fields,
    [world, space]: [&World; 2],
) -> Result {
    let width = layer.nx.max(MIN_WIDTH);
    let height = ((width as f64 / layer.width).round() as usize).clamp(MIN_HEIGHT, MAX_HEIGHT);
    let ranks = space.size();
    let modes_of = |rank| share(layer.nx / 2, ranks, rank).len();
    // Each rank gives as many modes as the first has.
    let own_part = |row: usize| {
        let polynomials =
            chebyshev::polynomials(layer.nz, 1.0 - (row as f64 + 0.5) / height as f64);
        let value = |mode| chebyshev::value(state.series(T, mode), &polynomials);
        let mut values = Vec::from_iter(layer.modes.clone().map(value));
        values.resize(modes_of(0), Complex64::ZERO);
        values
    };
    let own_rows: Vec<_> = (0..height).into_par_iter().flat_map_iter(own_part).collect();
    let all_rows = space.gather::<f64>(cast_slice(&own_rows));
    let all_rows: &[Complex64] = cast_slice(&all_rows);

    let to_points = RealFftPlanner::new().plan_fft_inverse(width);
    let pixels_of = |row: usize| {
        let part = |rank| &all_rows[(rank * height + row) * modes_of(0)..][..modes_of(rank)];
        let mut line = Vec::from_iter((0..ranks).flat_map(part).copied());
        line.resize(to_points.complex_len(), Complex64::ZERO);
        line[0].im = 0.0;
        let mut values = to_points.make_output_vec();
        to_points.process(&mut line, &mut values).expect("the lengths are the plan's");
        values.into_iter().flat_map(|value| colour(&COLOURS, value))
    };
    picture.write(world, width, || (0..height).flat_map(pixels_of).collect())
}
