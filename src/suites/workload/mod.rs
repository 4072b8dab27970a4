//! What the families of `fabricbench-workload` share. Their options and checks are the workload's own.

mod command;
mod heap;
mod reader;
mod solver;
#[path = "../../workload/spec/mod.rs"]
pub mod spec;

pub use self::command::{
    WORKLOAD, WORKLOAD_PROGRAM, whole_grid, workload_benchmarks, workload_invocation,
    workload_options, workload_ranks,
};
pub use self::heap::with_heap;
pub use self::reader::{Banner, ResultReader, wrong_values};
pub use self::solver::Solver;
