//! Finding the headers that NVRTC needs for a program that calls NVSHMEM.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::host;

const IN_OUR_IMAGES: &str = "/opt/cuda-headers";

/// The folder above that of a library which is loaded, and which holds its `include`.
fn home_of(library: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut files = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_it =
        |file: &&Path| file.file_name().is_some_and(|it| it.to_string_lossy().starts_with(library));
    Some(files.find(is_it)?.parent()?.parent()?.to_owned())
}

/// The first of `folders` that has `header`.
fn find(folders: &[PathBuf], header: &str, remedy: &str) -> Result<PathBuf> {
    folders.iter().find(|folder| folder.join(header).is_file()).cloned().ok_or_else(|| {
        let searched =
            Vec::from_iter(folders.iter().map(|folder| folder.to_string_lossy())).join(", ");
        format!("the header {header} is in none of {searched} on {}; {remedy}", host::name())
    })
}

/// NVSHMEM's, CUDA's, and that of CUDA's C++ library. NVSHMEM and NVRTC must be loaded.
pub fn include_folders() -> Result<Vec<PathBuf>> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let includes = |homes: &[Option<PathBuf>]| {
        Vec::from_iter(homes.iter().flatten().map(|home| home.join("include")))
    };
    let of_nvshmem = includes(&[home_of("libnvshmem_host.so"), variable("NVSHMEM_HOME")]);
    let of_cuda = includes(&[
        variable("CUDA_HOME"),
        home_of("libnvrtc.so"),
        Some("/usr/local/cuda".into()),
        Some(IN_OUR_IMAGES.into()),
    ]);
    // CUDA 13 moved its C++ library into a folder of its own.
    let of_library = Vec::from_iter(of_cuda.iter().flat_map(|it| [it.join("cccl"), it.clone()]));
    let toolkit = "set CUDA_HOME to a CUDA toolkit";
    Ok(vec![
        find(
            &of_nvshmem,
            "device/nvshmem_defines.h",
            "set NVSHMEM_HOME to the folder that has its `include`",
        )?,
        find(&of_cuda, "cuda_fp16.h", &format!("{toolkit}, or build the image again"))?,
        find(
            &of_library,
            "cuda/std/cstdint",
            &format!("{toolkit}, or add `cccl` to the image's profile"),
        )?,
    ])
}
