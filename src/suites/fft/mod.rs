//! Distributed FFTs: `fabricbench-workload fft`, and NVIDIA's JAX cuFFTMp sample.

mod reader;

use std::collections::BTreeMap;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Ranks, Request};
use super::options::{OptionSpec, ValueKind};
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, Suite, SuiteInfo};
use super::workload::spec::common::WorkloadOptions;
use super::workload::spec::fft::{Arguments, Backend as FftBackend, Engine as FftEngine};
use super::workload::{
    WORKLOAD, whole_grid, with_heap, workload_benchmarks, workload_invocation, workload_options,
    workload_ranks,
};
use crate::model::{Bytes, LabelRole};
use crate::util::{Error, Result};

pub const SUITE: &dyn Suite = &Fft;

const JAX: ProgramPath = ProgramPath::of_user("jax", "/fft_jax/tests");
const JAX_PROGRAM: &str = "fft_test.py";
/// It keeps its input and its output, both in single precision.
const JAX_BYTES_PER_POINT: usize = 16;
/// Without `--multiprocess`, JAX takes every GPU that it sees, and the sample then refuses to time.
const ON_FIRST_GPU: &str =
    r#"gpus=${CUDA_VISIBLE_DEVICES-0}; CUDA_VISIBLE_DEVICES=${gpus%%,*} exec "$@""#;

struct Fft;

impl Suite for Fft {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: Arguments::NAME,
            in_our_images: InOurImages::IfListed,
            log_title: Some("fabricbench-workload and the JAX FFT sample"),
            programs: &[WORKLOAD, JAX],
            label_roles: &[
                ("size", LabelRole::ProblemSize),
                ("shape", LabelRole::ProblemSize),
                ("scaling", LabelRole::ProblemSize),
                ("backend", LabelRole::Implementation),
                ("engine", LabelRole::Implementation),
                ("kernels", LabelRole::Implementation),
                ("chunks", LabelRole::Implementation),
                ("store_ranks", LabelRole::Implementation),
            ],
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        let mut options = workload_options::<Arguments>();
        // The JAX sample's own.
        options.push(OptionSpec::new("engine", "", ValueKind::Choice(&["xfft", "cufftmp"])));
        options
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        workload_benchmarks::<Arguments>()
    }

    fn ranks(&self, benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
        workload_ranks::<Arguments>(benchmark, options)
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        if benchmark.test() == "jax" {
            return jax(request);
        }
        let (invocation, arguments) = workload_invocation::<Arguments>(benchmark.test(), request)?;
        Ok(match (arguments.engine, arguments.backend) {
            (FftEngine::Cpu, _) => invocation.using(&["mpi"]),
            (FftEngine::Slab, Some(FftBackend::Nvshmem)) => {
                let unknown = || {
                    Error::new("with `size: max`, the size of NVSHMEM's heap can't be planned")
                        .hint("give the grid's size, or set `backend` to nccl")
                };
                let bytes = arguments.heap_bytes(request.layout.ranks() as usize);
                with_heap(invocation, bytes.ok_or_else(unknown)?)
            }
            (FftEngine::Slab, _) => invocation.using(&["nccl"]),
            (FftEngine::Cufftmp, Some(FftBackend::Nccl)) => {
                request.software.require("cufftmp", &"12.6".parse()?, "`backend: nccl`")?;
                request.software.require("nccl", &"2.30.7".parse()?, "`backend: nccl`")?;
                invocation.using(&["nccl"])
            }
            (FftEngine::Cufftmp, _) => with_nvshmem(invocation),
        })
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}

/// cuFFTMp starts NVSHMEM over MPI, whatever the perftests use.
fn with_nvshmem(mut invocation: Invocation) -> Invocation {
    invocation.env.insert("NVSHMEM_BOOTSTRAP".to_owned(), "MPI".to_owned());
    invocation.using(&["nvshmem", "nccl"])
}

fn jax(request: &Request) -> Result<Invocation> {
    let ranks = request.layout.ranks() as usize;
    // It would silently round the split axis down.
    let shape = whole_grid::<Arguments>(request)
        .ok()
        .filter(|shape| shape.0[..2].iter().all(|side| side % ranks == 0))
        .ok_or_else(|| {
            Error::new(format!(
                "the JAX sample needs a size whose X and Y its {ranks} ranks divide"
            ))
            .hint("give such a size")
        })?;
    let script = &match request.folder(&JAX, []) {
        file if file.ends_with(".py") => file.to_owned(),
        folder => format!("{folder}/{JAX_PROGRAM}"),
    };
    let option = |name, default| request.option(name).unwrap_or(default);
    let dist = option("dist", "x").to_uppercase();
    // `bootstrap` finds its coordinator through a launcher, which one local rank doesn't have.
    let (wrapper, bootstrap): (&[&str], &[&str]) = match ranks {
        1 => (&["bash", "-c", ON_FIRST_GPU, JAX.key], &[]),
        _ => (&[], &["--multiprocess", "bootstrap"]),
    };
    let test = ["python3", script, option("engine", "xfft"), option("mode", "perf")];
    let flags = ["--cycles", option("cycles", "10"), "--dist", &dist];
    let words = [wrapper, &test, bootstrap, &flags].concat();
    let gpu_bytes = Some(Bytes(shape.share_bytes(JAX_BYTES_PER_POINT, ranks)));
    let sides = ["-x", "-y", "-z"]
        .into_iter()
        .zip(shape.0)
        .flat_map(|(flag, side)| [flag.to_owned(), side.to_string()]);
    let command = words.into_iter().map(String::from).chain(sides).collect();
    Ok(with_nvshmem(Invocation {
        command,
        program: Some(script.to_owned()),
        gpu_bytes,
        ..Invocation::default()
    }))
}
