//! The layer of fluid, and this rank's part of its spectrum.
//!
//! x is periodic, and z runs from the hot wall at 0 to the cold wall at 1. A field is a sum over
//! Fourier modes k of exp(ikx) times a Chebyshev series in z. The negative k are the conjugates of
//! the positive, and the Nyquist mode is zero. With w = i u in place of u, every linear term is real:
//!
//!     w' = nu (D^2 - k^2) w + k p       - i (u u_x + v u_z)
//!     v' = nu (D^2 - k^2) v - D p + T   -   (u v_x + v v_z)
//!     T' = kappa (D^2 - k^2) T          -   (u T_x + v T_z)
//!     0  = k w + D v
//!
//! The advection, on the right, is explicit. At k = 0, v is zero and p has no effect, so both stay zero.

use std::f64::consts::TAU;
use std::ops::Range;

use rustfft::num_complex::Complex64;

use crate::error::Result;
use crate::fft::{Slabs, share};
use crate::spec::rayleigh_benard::Arguments;
use crate::spec::shape::Shape;
use crate::world::World;

/// The fields of a state, in their order.
pub const W: usize = 0;
pub const V: usize = 1;
pub const T: usize = 2;
pub const P: usize = 3;
pub const FIELDS: usize = 4;
/// The first fields have a time derivative, and so an advection and a sum.
pub const CARRIED: usize = 3;
/// What the advection needs on the grid: u, v, and each carried field's two derivatives.
pub const FACTORS: usize = 8;

#[derive(Clone)]
pub struct Layer {
    pub nx: usize,
    pub nz: usize,
    pub width: f64,
    pub viscosity: f64,
    pub diffusivity: f64,
    /// This rank's Fourier modes.
    pub modes: Range<usize>,
}

impl Layer {
    /// Time is in free-fall times.
    pub fn new(arguments: &Arguments, space: &World) -> Self {
        let Arguments { size, rayleigh, prandtl, width, .. } = arguments;
        Self {
            nx: size.0[0],
            nz: size.0[1],
            width: *width,
            viscosity: (prandtl / rayleigh).sqrt(),
            diffusivity: 1.0 / (rayleigh * prandtl).sqrt(),
            modes: share(size.0[0] / 2, space.size(), space.rank()),
        }
    }

    pub fn wave_number(&self, mode: usize) -> f64 {
        TAU * mode as f64 / self.width
    }

    /// The coefficients that this rank has of a field.
    pub fn field_length(&self) -> usize {
        self.modes.len() * self.nz
    }

    /// The grid on which a product has no aliases, along x and z.
    pub fn padded(&self) -> [usize; 2] {
        [self.nx, self.nz].map(|side| 3 * side / 2)
    }

    /// `fields` together, as planes of the padded grid's rows and as slabs of modes.
    pub fn rows_to_modes(&self, fields: usize, space: &World) -> Result<Slabs> {
        Slabs::new(Shape(vec![self.padded()[1], self.nx / 2, fields]), false, space)
    }
}

/// Fields in host memory, as `[field][mode][n]`.
#[derive(Clone)]
pub struct Fields {
    pub coefficients: Vec<Complex64>,
    modes: Range<usize>,
    nz: usize,
}

impl Fields {
    pub fn new(layer: &Layer, coefficients: Vec<Complex64>) -> Self {
        Self { coefficients, modes: layer.modes.clone(), nz: layer.nz }
    }

    pub fn zeros(layer: &Layer, count: usize) -> Self {
        Self::new(layer, vec![Complex64::ZERO; count * layer.field_length()])
    }

    fn place(&self, field: usize, mode: usize) -> Range<usize> {
        let start = (field * self.modes.len() + mode - self.modes.start) * self.nz;
        start..start + self.nz
    }

    /// The Chebyshev series of one of this rank's modes.
    pub fn series(&self, field: usize, mode: usize) -> &[Complex64] {
        &self.coefficients[self.place(field, mode)]
    }

    pub fn series_mut(&mut self, field: usize, mode: usize) -> &mut [Complex64] {
        let place = self.place(field, mode);
        &mut self.coefficients[place]
    }
}
