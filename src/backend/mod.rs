//! Where jobs run. Each folder is one back end, and nothing outside this module tells them apart.

#[cfg(test)]
pub mod fake;
mod interface;
mod local;
mod script;
mod slurm;

pub use self::interface::{Backend, Check, NodeRequest, Topology};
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
