//! Compiling every program with the real NVRTC.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::installed;
use crate::gpu::nvrtc::Nvrtc;
use crate::gpu::{Program, library};
use crate::moe::gpu::nvshmem_program_variants;

/// The folder and the release of the oldest and the newest NVRTC in a built-in profile.
const OLDEST_NVRTC: (&str, u32, u32) = ("nvrtc-12/nvidia/cuda_nvrtc/lib", 12, 2);
const NEWEST_NVRTC: (&str, u32, u32) = ("nvrtc-13/nvidia/cu13/lib", 13, 0);
/// Those of the oldest and the newest GPU in the catalogue of instances.
const OLDEST_ARCHITECTURE: i32 = 80;
const NEWEST_ARCHITECTURE: i32 = 120;

fn programs() -> Vec<Program> {
    let workloads = [
        crate::fft::gpu::program_variants(),
        crate::gray_scott::kernels::program_variants(),
        crate::llm::kernels::program_variants(),
        crate::moe::gpu::program_variants(),
        crate::rayleigh_benard::gpu::program::program_variants(),
    ];
    workloads.into_iter().flatten().collect()
}

fn load((folder, major, minor): (&str, u32, u32)) -> Nvrtc {
    let path = |name: String| installed(&format!("{folder}/{name}")).display().to_string();
    // NVRTC opens this by name, and doesn't always look beside itself.
    library::open(&[&path(format!("libnvrtc-builtins.so.{major}.{minor}"))], "").unwrap();
    Nvrtc::load_from(&[&path(format!("libnvrtc.so.{major}"))]).unwrap()
}

fn assert_compile(programs: &[Program], nvrtc: &Nvrtc, architecture: i32, includes: &[&str]) {
    let includes = Vec::from_iter(includes.iter().map(|folder| installed(folder)));
    programs.par_iter().for_each(|Program { source }| {
        match nvrtc.compile(source, architecture, &includes) {
            Ok(cubin) => assert!(cubin.starts_with(b"\x7fELF")),
            Err(error) => {
                let is_setting = |line: &&str| {
                    line.starts_with("constexpr index") || line.starts_with("typedef")
                };
                panic!("{error}\n{}", Vec::from_iter(source.lines().filter(is_setting)).join("\n"))
            }
        }
    });
}

fn cuda_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(cuda_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "cu") {
            files.push(path);
        }
    }
    files
}

#[test]
fn every_program_compiles_for_the_oldest_gpu() {
    assert_compile(&programs(), &load(OLDEST_NVRTC), OLDEST_ARCHITECTURE, &[]);
}

#[test]
fn every_program_compiles_for_the_newest_gpu() {
    assert_compile(&programs(), &load(NEWEST_NVRTC), NEWEST_ARCHITECTURE, &[]);
}

#[test]
fn the_puts_compile_with_the_oldest_nvshmem() {
    let includes =
        ["nvshmem-3.3.9/nvidia/nvshmem/include", "cuda-12-headers/targets/x86_64-linux/include"];
    assert_compile(
        &nvshmem_program_variants(),
        &load(OLDEST_NVRTC),
        OLDEST_ARCHITECTURE,
        &includes,
    );
}

#[test]
fn the_puts_compile_with_the_newest_nvshmem() {
    let cuda = "cuda-headers/targets/x86_64-linux/include";
    let includes = ["nvshmem-3.9.1/nvidia/nvshmem/include", cuda, &format!("{cuda}/cccl")];
    assert_compile(
        &nvshmem_program_variants(),
        &load(NEWEST_NVRTC),
        NEWEST_ARCHITECTURE,
        &includes,
    );
}

#[test]
fn every_cuda_file_is_in_a_program() {
    let programs = Vec::from_iter(programs().into_iter().chain(nvshmem_program_variants()));
    let files = cuda_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(!files.is_empty());
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let is_compiled = programs.iter().any(|program| program.source.contains(&text));
        assert!(is_compiled, "no test compiles {}; add it to `programs`", file.display());
    }
}

#[test]
fn a_failed_compilation_gives_nvrtcs_log() {
    let nvrtc = load(OLDEST_NVRTC);
    let error = nvrtc.compile("int x = undeclared;", OLDEST_ARCHITECTURE, &[]).unwrap_err();
    assert!(error.contains("\"undeclared\" is undefined"), "{error}");
    let error = nvrtc.compile("", NEWEST_ARCHITECTURE, &[]).unwrap_err();
    assert!(error.contains("use a CUDA release that has this GPU"), "{error}");
}
