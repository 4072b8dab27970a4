//! From a sweep file to a `Plan`. `load` does all the I/O, and `planner` none.

mod cluster_file;
mod environment;
mod file;
mod gpu_memory;
mod load;
mod loaded;
mod planner;
mod slurm_forms;

pub use self::file::{Repeats, sweep_schema};
pub use self::load::{Overrides, check_images_differ, default_schedule, load_cluster, load_sweep};
pub use self::loaded::Sweep;
