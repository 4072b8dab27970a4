//! `fabricbench-workload gray-scott`: a spectral solver of reaction and diffusion.

use std::marker::PhantomData;

use super::suite::Suite;
use super::workload::Solver;
use super::workload::spec::gray_scott::Arguments;

pub const SUITE: &dyn Suite = &Solver::<Arguments>(PhantomData);
