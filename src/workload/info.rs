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

/// Tells whether this NVSHMEM's headers still serve NVRTC, which NVIDIA doesn't promise.
#[cfg(feature = "cuda")]
pub fn compile(architecture: u16) -> crate::Result<String> {
    let compiler = crate::gpu::nvshmem::Compiler::find()?;
    compiler.compile(&crate::moe::gpu::any_nvshmem_program(), architecture.into())?;
    let [major, minor, patch] = crate::gpu::nvshmem::version()?;
    Ok(format!("kernels: compiled for sm_{architecture} with NVSHMEM {major}.{minor}.{patch}\n"))
}

#[cfg(not(feature = "cuda"))]
pub fn compile(_: u16) -> crate::Result<String> {
    Err("this build has no GPU support; compile it with `--features mpi,cuda`".to_owned())
}
