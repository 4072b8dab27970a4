//! The solver's kernels, compiled for one rank's sizes, and the checks of the spans that they are given.

use crate::error::Result;
use crate::fft::Slabs;
use crate::gpu::{Program, Span};
use crate::rayleigh_benard::layer::{CARRIED, FACTORS, FIELDS, Layer};
use crate::rayleigh_benard::operators::{BANDS, TERMS};
use crate::sdc::NODES;
use crate::sdc::gpu::WEIGHTS;
use crate::spec::common::Precision;

pub const COMPLEX_BYTES: usize = 16;
/// A kernel with few threads, each of which has a long way to go, has blocks of one warp. They then
/// spread over all multiprocessors.
pub const WARP: usize = 32;

#[derive(Clone)]
pub struct Sizes {
    pub layer: Layer,
    pub own_nodes: usize,
    /// Of one field, between the padded grid's rows and the modes.
    pub slabs: Slabs,
}

impl Sizes {
    pub fn program(&self) -> Program {
        let (layer, [points, rows]) = (&self.layer, self.layer.padded());
        let constants = [
            ("NZ", layer.nz),
            ("MODES", layer.modes.len()),
            ("FIRST_MODE", layer.modes.start),
            ("ALL_MODES", layer.nx / 2),
            ("POINTS", points),
            ("ROWS", rows),
            ("OWN_ROWS", self.slabs.planes()),
            ("RANKS", self.slabs.ranks),
            ("NODES", NODES),
            ("OWN_NODES", self.own_nodes),
            ("FIELDS", FIELDS),
            ("CARRIED", CARRIED),
            ("FACTORS", FACTORS),
            ("BANDS", BANDS),
            ("TERMS", TERMS),
            ("WARP", WARP),
        ];
        let sources = [
            WEIGHTS,
            include_str!("fields.cu"),
            include_str!("advection.cu"),
            include_str!("sums.cu"),
            include_str!("solves.cu"),
        ];
        Program::new(Precision::Double, &constants, &sources)
    }

    /// The real numbers of a field.
    pub fn reals(&self) -> usize {
        2 * self.layer.field_length()
    }

    pub fn bytes(&self, fields: usize) -> usize {
        fields * self.layer.field_length() * COMPLEX_BYTES
    }

    /// So many fields from the start of the span.
    pub fn fields<'a>(&self, span: Span<'a>, count: usize) -> Result<Span<'a>> {
        span.array(&[count, self.layer.field_length()], COMPLEX_BYTES)
    }
}

/// One rank with every node, and the last of three uneven shares with one node.
#[cfg(test)]
pub fn program_variants() -> Vec<Program> {
    let variant = |nx: usize, nz: usize, ranks: usize, own_nodes| {
        let (rank, rows) = (ranks - 1, 3 * nz / 2);
        let modes = crate::fft::share(nx / 2, ranks, rank);
        let layer = Layer { nx, nz, width: 4.0, viscosity: 1.0, diffusivity: 1.0, modes };
        let shape = crate::spec::shape::Shape(vec![rows, nx / 2, 1]);
        let slabs = Slabs::of(shape, false, ranks, rank);
        Sizes { layer, own_nodes, slabs }.program()
    };
    vec![variant(1024, 256, 1, NODES), variant(22, 14, 3, 1)]
}
