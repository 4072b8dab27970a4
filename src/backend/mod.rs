//! Where jobs run. Each folder is one back end, and nothing outside this module tells them apart.

mod command_line;
#[cfg(test)]
pub mod fake;
mod interface;
mod local;
mod masks;
mod process;
mod script;
mod slurm;
mod step_words;

pub use self::command_line::command_line;
pub use self::interface::{
    Allocation, Backend, Check, NodeRequest, Occasion, Submission, Topology,
};
pub use self::masks::Masks;
pub use self::script::script_path;
use crate::model::{Capabilities, Cluster};
use crate::util::{Result, names};

/// The first is the default.
static BACKENDS: &[&dyn Backend] = &[&slurm::Slurm, &local::Local];

pub fn launchers() -> Vec<&'static Capabilities> {
    BACKENDS.iter().map(|backend| backend.capabilities()).collect()
}

pub fn backend_of(cluster: &Cluster) -> Result<&'static dyn Backend> {
    let choices =
        Vec::from_iter(BACKENDS.iter().map(|backend| (backend.capabilities().name, *backend)));
    names::choose("launcher", &cluster.launcher, &choices)
}
