//! What this binary was compiled for, and what it finds on this host.

use crate::world;

pub fn describe() -> String {
    let enabled = [("mpi", cfg!(feature = "mpi")), ("cuda", cfg!(feature = "cuda"))];
    let features: Vec<_> = enabled.iter().filter(|(_, on)| *on).map(|(name, _)| *name).collect();
    format!(
        "version: {}\nfeatures: {}\nmpi: {}\ngpus: {}\n",
        env!("CARGO_PKG_VERSION"),
        if features.is_empty() { "none".to_owned() } else { features.join(",") },
        world::library(),
        gpus().unwrap_or_else(|reason| format!("none ({reason})")),
    )
}

#[cfg(feature = "cuda")]
use crate::gpu::names as gpus;

#[cfg(not(feature = "cuda"))]
fn gpus() -> crate::Result<String> {
    Err("compiled without the `cuda` feature".to_owned())
}
