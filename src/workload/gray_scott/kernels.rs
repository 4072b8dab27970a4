//! `kernels.cu` as safe functions, each of which checks its sizes. `solver.rs` says what each is for.

use super::scheme::{self, DECAY, DIFFUSION, FEED};
use crate::error::Result;
use crate::fft::Slabs;
use crate::gpu::Argument::{Double, Doubles, Index, Pointer};
use crate::gpu::{Buffer, Gpu, Kernel, Program, Span, checked_product, invalid_call};
use crate::sdc::gpu::WEIGHTS;
use crate::sdc::{NODES, Weights};
use crate::spec::common::Precision;

/// u and v.
const FIELDS: usize = 2;

pub struct Kernels {
    sizes: Sizes,
    wave_numbers: Buffer,
    /// The struct `Constants`.
    constants: [f64; 5],
    state_to_grids: Kernel,
    react: Kernel,
    integrate: Kernel,
    solve: Kernel,
}

/// What the kernels are compiled for.
struct Sizes {
    modes: usize,
    complex_bytes: usize,
}

fn program([nx, rows, nz]: [usize; 3], precision: Precision) -> Program {
    let constants = [("NX", nx), ("ROWS", rows), ("NZ", nz), ("NODES", NODES)];
    Program::new(precision, &constants, &[WEIGHTS, include_str!("kernels.cu")])
}

impl Sizes {
    fn spectrum<'a>(&self, span: Span<'a>) -> Result<Span<'a>> {
        span.array(&[self.modes], self.complex_bytes)
    }

    fn states<'a>(&self, span: Span<'a>, count: usize) -> Result<Span<'a>> {
        span.array(&[count, FIELDS, self.modes], self.complex_bytes)
    }

    /// `sums` is `__restrict__`, so it must be apart from all that `integrate` reads.
    fn check_integrate(&self, sums: Span, start: Span, states: Span, reactions: &[Span]) -> Result {
        if !(1..=NODES).contains(&reactions.len()) {
            return Err(invalid_call(format!("a sum over {} nodes", reactions.len())));
        }
        let sums = self.states(sums, NODES)?;
        sums.check_disjoint(self.states(start, 1)?)?;
        sums.check_disjoint(self.states(states, reactions.len())?)?;
        reactions.iter().try_for_each(|reaction| sums.check_disjoint(self.spectrum(*reaction)?))
    }
}

impl Kernels {
    pub fn new(gpu: &Gpu, slabs: &Slabs, precision: Precision) -> Result<Self> {
        let wave_numbers = scheme::wave_numbers(slabs);
        // Taken from the wave numbers, so that the kernels can't read past those.
        let sides = wave_numbers.each_ref().map(Vec::len);
        let one = if slabs.rank == 0 { slabs.points() as f64 } else { 0.0 };
        let module = program(sides, precision).load(gpu)?;
        Ok(Self {
            sizes: Sizes {
                modes: checked_product(&sides)?,
                complex_bytes: precision.complex_bytes(),
            },
            wave_numbers: gpu.upload(&wave_numbers.concat())?,
            constants: [DIFFUSION[0], DIFFUSION[1], FEED, DECAY, one],
            state_to_grids: module.kernel(c"state_to_grids")?,
            react: module.kernel(c"react")?,
            integrate: module.kernel(c"integrate")?,
            solve: module.kernel(c"solve")?,
        })
    }

    pub fn state_to_grids(&self, state: Span, [u, v]: [Span; FIELDS], scale: f64) -> Result {
        let (state, u, v) =
            (self.sizes.states(state, 1)?, self.sizes.spectrum(u)?, self.sizes.spectrum(v)?);
        state.check_disjoint(u)?;
        state.check_disjoint(v)?;
        let arguments = [Pointer(state), Pointer(u), Pointer(v), Double(scale)];
        // SAFETY: the spans hold a state and two spectra, and the state is apart from those.
        unsafe { self.state_to_grids.launch_over(self.sizes.modes, &arguments) }
    }

    /// Over all of `u`.
    pub fn react(&self, [u, v]: [Span; FIELDS]) -> Result {
        let bytes = self.sizes.complex_bytes;
        let count = u.bytes() / bytes;
        let arguments =
            [Pointer(u.array(&[count], bytes)?), Pointer(v.array(&[count], bytes)?), Index(count)];
        // SAFETY: both spans hold `count` complex numbers.
        unsafe { self.react.launch_over(count, &arguments) }
    }

    /// `sums` has a state for each node, and `states` one for each of `reactions`.
    pub fn integrate(
        &self,
        sums: Span,
        weights: &Weights,
        start: Span,
        states: Span,
        reactions: &[Span],
    ) -> Result {
        self.sizes.check_integrate(sums, start, states, reactions)?;
        let numbers = weights.numbers();
        // The kernel takes four, and reads only as many as there are.
        let [g0, g1, g2, g3]: [_; NODES] =
            std::array::from_fn(|node| Pointer(reactions[node % reactions.len()]));
        let arguments = [
            Pointer(sums),
            Pointer(start),
            Pointer(states),
            Index(reactions.len()),
            Pointer(self.wave_numbers.span()),
            Doubles(&self.constants),
            Doubles(&numbers),
            Index(weights.targets.start),
            Index(weights.targets.end),
            g0,
            g1,
            g2,
            g3,
        ];
        // SAFETY: the spans were checked above, and whatever the targets, it writes only NODES sums.
        unsafe { self.integrate.launch_over(self.sizes.modes, &arguments) }
    }

    pub fn solve(&self, state: Span, sum: Span, factors: [f64; FIELDS]) -> Result {
        let (state, sum) = (self.sizes.states(state, 1)?, self.sizes.states(sum, 1)?);
        state.check_disjoint(sum)?;
        let [u, v] = factors.map(Double);
        let arguments = [Pointer(state), Pointer(sum), Pointer(self.wave_numbers.span()), u, v];
        // SAFETY: the spans hold two separate states, and each mode has its wave numbers.
        unsafe { self.solve.launch_over(self.sizes.modes, &arguments) }
    }
}

/// In 3D and in 2D.
#[cfg(test)]
pub fn program_variants() -> Vec<Program> {
    let variants = |precision| [[30, 13, 10], [60, 23, 1]].map(|sides| program(sides, precision));
    [Precision::Single, Precision::Double].into_iter().flat_map(variants).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: Sizes = Sizes { modes: 10, complex_bytes: 8 };

    #[test]
    fn a_sum_needs_room_for_every_node_and_a_state_for_each_reaction() {
        let check = |bytes: [usize; 4], count| {
            let [sums, start, states, reaction] =
                [0, 1, 2, 3].map(|index| Span::fake(index as u64, bytes[index]));
            SIZES.check_integrate(sums, start, states, &vec![reaction; count])
        };
        let exact = [640, 160, 320, 80];
        assert!(check(exact, 2).is_ok());
        for short in 0..exact.len() {
            let mut bytes = exact;
            bytes[short] -= 1;
            assert!(check(bytes, 2).is_err(), "{bytes:?}");
        }
        assert!(check(exact, 0).is_err() && check(exact, 3).is_err());
        assert!(check([4096; 4], NODES + 1).is_err());
    }

    #[test]
    fn the_sums_must_be_apart_from_what_is_summed() {
        let [sums, other] = [0, 1].map(|index| Span::fake(index, 640));
        let check = |start, states, reaction| {
            SIZES.check_integrate(sums, start, states, &[reaction]).is_ok()
        };
        assert!(check(other, other, other));
        assert!(
            !check(sums, other, other) && !check(other, sums, other) && !check(other, other, sums)
        );
    }
}
