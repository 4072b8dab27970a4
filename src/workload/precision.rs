//! Single and double precision: their sizes, tolerances and types.

use rustfft::FftNum;
use rustfft::num_complex::{Complex, Complex64};

use crate::spec::common::Precision;
use crate::world::Element;

impl Precision {
    pub fn complex_bytes(self) -> usize {
        2 * self.real_bytes()
    }

    /// The largest relative L2 error that passes: some fifty times what rounding gives.
    pub fn tolerance(self) -> f64 {
        if self == Self::Single { 1e-5 } else { 1e-12 }
    }
}

pub trait Real: FftNum + Element + Into<f64> + bytemuck::Pod {
    fn of(number: f64) -> Self {
        Self::from_f64(number).expect("floats convert")
    }

    fn narrow(value: Complex64) -> Complex<Self> {
        Complex::new(Self::of(value.re), Self::of(value.im))
    }
}

impl Real for f32 {}
impl Real for f64 {}
