//! IMEX spectral deferred corrections, on ranks that form a grid of time by space.
//!
//! For M y' = f(y), of whose right side the part I y is implicit, a sweep sets each node m by
//!
//!     (M - dt d[m] I) y[m] = M y0 + dt sum_j Q[m][j] f(y[j]) - dt d[m] I y[m]
//!
//! from the last sweep's y. The preconditioner d is diagonal, so the nodes meet only in that sum.

pub mod cpu;
#[cfg(feature = "cuda")]
pub mod gpu;
mod nodes;
pub mod sweeps;
pub mod timing;
mod weights;

pub use self::nodes::{Nodes, Ranks, own_nodes};
pub use self::sweeps::Problem;
pub use self::weights::Weights;
pub use crate::spec::sdc::NODES;
