//! The slab transform on the CPU: FFT over Y and Z, an all-to-all, FFT over X.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, FftPlanner};

use super::check::{Domain, Engine};
use super::reference::Part;
use super::transpose::{Pair, Transpose};
use super::{Direction, EXCHANGE, PACKING, Slabs, TRANSFORM};
use crate::error::Result;
use crate::precision::Real;
use crate::stopwatch::{Stopwatch, WallClock};
use crate::world::World;

/// Strided lines are gathered this many at a time, so that each cache line fetched is used whole.
const LINES_PER_TILE: usize = 16;

pub struct Transform<'a, T> {
    pub slabs: Slabs,
    plans: Plans<T>,
    transpose: Transpose<'a, T>,
}

struct Plans<T> {
    /// For each direction and axis.
    complex: [Vec<Arc<dyn Fft<T>>>; 2],
    real: Option<RealPlans<T>>,
}

struct RealPlans<T> {
    forward: Arc<dyn RealToComplex<T>>,
    inverse: Arc<dyn ComplexToReal<T>>,
}

/// One thread's.
#[derive(Default)]
struct Scratch<T> {
    tile: Vec<Complex<T>>,
    fft: Vec<Complex<T>>,
}

impl<'a, T: Real> Transform<'a, T> {
    pub fn new(slabs: Slabs, world: &'a World) -> Result<Self> {
        let transpose = Transpose::new(slabs.clone(), world)?;
        let (sides, mut planner) = (&slabs.shape.0, FftPlanner::new());
        let complex = [FftDirection::Forward, FftDirection::Inverse]
            .map(|direction| sides.iter().map(|side| planner.plan_fft(*side, direction)).collect());
        let (last, mut planner) = (sides[sides.len() - 1], RealFftPlanner::new());
        let real = slabs.is_real.then(|| RealPlans {
            forward: planner.plan_fft_forward(last),
            inverse: planner.plan_fft_inverse(last),
        });
        Ok(Self { slabs, plans: Plans { complex, real }, transpose })
    }

    pub fn pair(&self) -> Pair<T> {
        self.transpose.pair()
    }

    pub fn run(
        &mut self,
        direction: Direction,
        pair: &mut Pair<T>,
        watch: &mut dyn Stopwatch,
    ) -> Result {
        type Stage<'a, T> = fn(&mut Transform<'a, T>, Direction, &mut Pair<T>);
        let mut stages: [(Stage<T>, _); 4] = [
            (Self::transform_planes, TRANSFORM),
            (|it, direction, pair| it.transpose.pack(direction, pair), PACKING),
            (|it, direction, pair| it.transpose.exchange(direction, pair), EXCHANGE),
            (Self::transform_x, TRANSFORM),
        ];
        if direction == Direction::Inverse {
            stages.reverse();
        }
        stages.into_iter().try_for_each(|(stage, label)| {
            stage(self, direction, pair);
            watch.lap(label)
        })
    }

    fn transform_planes(&mut self, direction: Direction, pair: &mut Pair<T>) {
        let (plans, nz) = (&self.plans, self.slabs.nz);
        let planes = pair.x_slab.par_chunks_mut(self.slabs.plane());
        planes.for_each_init(Scratch::default, |scratch, plane| {
            if direction == Direction::Forward {
                scratch.transform_lines(plans, direction, plane);
            }
            if let [_, y, _] = &plans.complex[direction as usize][..] {
                scratch.transform_columns(&**y, &mut Vec::from_iter(plane.chunks_mut(nz)));
            }
            if direction == Direction::Inverse {
                scratch.transform_lines(plans, direction, plane);
            }
        });
    }

    fn transform_x(&mut self, direction: Direction, pair: &mut Pair<T>) {
        let (plan, width) =
            (&*self.plans.complex[direction as usize][0], self.slabs.width_of(self.slabs.rank));
        let share = width.div_ceil(rayon::current_num_threads()).next_multiple_of(LINES_PER_TILE);
        let mut bands = Vec::from_iter((0..width.div_ceil(share)).map(|_| Vec::new()));
        for row in pair.y_slab.chunks_mut(width) {
            bands.iter_mut().zip(row.chunks_mut(share)).for_each(|(band, part)| band.push(part));
        }
        bands.par_iter_mut().for_each(|band| Scratch::default().transform_columns(plan, band));
    }
}

impl<T: Real> Scratch<T> {
    fn make_room(&mut self, tile: usize, fft: usize) {
        self.tile.resize(tile.max(self.tile.len()), Complex::default());
        self.fft.resize(fft.max(self.fft.len()), Complex::default());
    }

    /// Along the last axis.
    fn transform_lines(
        &mut self,
        plans: &Plans<T>,
        direction: Direction,
        lines: &mut [Complex<T>],
    ) {
        let Some(RealPlans { forward, inverse }) = &plans.real else {
            let plan = plans.complex[direction as usize].last().expect("it has axes");
            self.make_room(0, plan.get_inplace_scratch_len());
            return plan.process_with_scratch(lines, &mut self.fft);
        };
        let (length, depth) = (forward.len(), forward.complex_len());
        self.make_room(depth, forward.get_scratch_len().max(inverse.get_scratch_len()));
        let copy = &mut self.tile[..depth];
        for line in lines.chunks_mut(depth) {
            copy.copy_from_slice(line);
            let done = match direction {
                Direction::Forward => forward.process_with_scratch(
                    &mut cast_slice_mut(copy)[..length],
                    line,
                    &mut self.fft,
                ),
                Direction::Inverse => {
                    // These are zero but for rounding, and realfft insists on it.
                    copy[0].im = T::zero();
                    if length % 2 == 0 {
                        copy[depth - 1].im = T::zero();
                    }
                    inverse.process_with_scratch(
                        copy,
                        &mut cast_slice_mut(line)[..length],
                        &mut self.fft,
                    )
                }
            };
            done.expect("the lengths are the plan's");
        }
    }

    fn transform_columns(&mut self, plan: &dyn Fft<T>, rows: &mut [&mut [Complex<T>]]) {
        let (height, width) = (rows.len(), rows[0].len());
        self.make_room(LINES_PER_TILE * height, plan.get_inplace_scratch_len());
        for first in (0..width).step_by(LINES_PER_TILE) {
            let columns = first..width.min(first + LINES_PER_TILE);
            let tile = &mut self.tile[..columns.len() * height];
            for (row, values) in rows.iter().enumerate() {
                for (line, value) in values[columns.clone()].iter().enumerate() {
                    tile[line * height + row] = *value;
                }
            }
            plan.process_with_scratch(tile, &mut self.fft);
            for (row, values) in rows.iter_mut().enumerate() {
                for (line, value) in values[columns.clone()].iter_mut().enumerate() {
                    *value = tile[line * height + row];
                }
            }
        }
    }
}

/// A transform, with the grid that it works on.
pub struct Cpu<'a, 'b, T>(pub &'b mut Transform<'a, T>, pub &'b mut Pair<T>);

impl<T: Real> Engine for Cpu<'_, '_, T> {
    fn load(&mut self, signal: &Part) -> Result {
        self.1.x_slab.par_chunks_mut(signal.extents()[2]).enumerate().for_each(|(at, line)| {
            line.iter_mut().zip(signal.line(at)).for_each(|(slot, value)| *slot = T::narrow(value));
        });
        Ok(())
    }

    fn compare(&mut self, domain: Domain, expected: &Part) -> Result<[f64; 2]> {
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let of_line = |(at, line): (usize, &[Complex<T>])| {
            let numbers = cast_slice::<_, T>(line)[..expected.numbers].iter();
            let pairs = numbers.zip(expected.line(at).flat_map(|value| [value.re, value.im]));
            pairs
                .map(|(found, expected)| [((*found).into() - expected).powi(2), expected.powi(2)])
                .fold([0.0; 2], add)
        };
        let slab = [&self.1.x_slab, &self.1.y_slab][domain as usize];
        Ok(slab.par_chunks(expected.extents()[2]).enumerate().map(of_line).reduce(|| [0.0; 2], add))
    }

    fn transform(&mut self, direction: Direction, watch: &mut dyn Stopwatch) -> Result {
        self.0.run(direction, self.1, watch)
    }

    fn scale_signal(&mut self, factor: f64) -> Result {
        let factor = T::of(factor);
        self.1.x_slab.par_iter_mut().for_each(|value| *value = value.scale(factor));
        Ok(())
    }

    fn stopwatch(&self) -> Box<dyn Stopwatch> {
        Box::<WallClock>::default()
    }
}
