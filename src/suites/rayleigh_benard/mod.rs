//! `fabricbench-workload rayleigh-benard`: a spectral solver of convection between two walls.

use std::marker::PhantomData;

use super::suite::Suite;
use super::workload::Solver;
use super::workload::spec::rayleigh_benard::Arguments;

pub const SUITE: &dyn Suite = &Solver::<Arguments>(PhantomData);
