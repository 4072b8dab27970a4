//! Distributed FFTs: `fabricbench-workload fft`, and NVIDIA's JAX cuFFTMp sample.

mod reader;

use std::collections::BTreeMap;

use super::log::{Hints, Reader};
use super::options::Kind::*;
use super::workload::{self, PRECISION, SCALING, SHARE_GPU, SIZE, THREADS};
use super::{Benchmark, Invocation, OptionSpec, Ranks, Request, Suite};
use crate::config::{Error, Result};

const NAME: &str = "fft";

const OPTIONS: &[OptionSpec] = &[
    SIZE,
    SCALING,
    PRECISION,
    OptionSpec::new("input", &[], "--input", Choice(&["complex", "real"])),
    OptionSpec::new("dist", &["split"], "--dist", Choice(&["x", "y"])),
    OptionSpec::new("mode", &[], "--mode", Choice(&["perf", "test"])),
    OptionSpec::new("cycles", &["iterations", "iters"], "--cycles", Number(1, 1_000_000)),
    OptionSpec::new("warmup", &["warm_up"], "--warmup", Number(0, 1_000_000)),
    THREADS,
    OptionSpec::new("backend", &[], "--backend", Choice(&["nvshmem", "nccl"])),
    OptionSpec::new("chunks", &[], "--chunks", Number(1, 64)),
    OptionSpec::new("kernels", &[], "--kernels", Choice(&["cufft", "fused"])),
    OptionSpec::new("no_graph", &[], "--no-graph", Switch),
    OptionSpec::new("force_exchange", &[], "--force-exchange", Switch),
    OptionSpec::new("engine", &[], "", Choice(&["xfft", "cufftmp"])),
    SHARE_GPU,
];

pub struct Fft;

impl Suite for Fft {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn ranks(&self, benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
        workload::ranks(benchmark, options)
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let (engine, is_real) = (benchmark.test(), request.option("input") == Some("real"));
        let (options, shape) = workload::with_grid(request, request.layout.ranks(), is_real)?;
        if engine == "jax" {
            return jax(request, shape);
        }
        let invocation =
            workload::invocation(request, &["fft", "--engine", engine], OPTIONS, &options);
        if engine == "cufftmp"
            && is_real
            && request.option("dist") == Some("y")
            && shape.is_some_and(|shape| shape.0.len() == 2)
        {
            return Err(
                Error::new("cuFFTMp can't split a real 2D signal along Y").hint("use `dist: x`")
            );
        }
        Ok(match (engine, request.option("backend")) {
            ("cpu", _) => invocation,
            ("slab", _) => invocation.using(&["nccl"]),
            (_, Some("nccl")) => {
                request.software.require("cufftmp", &"12.6".parse()?, "`backend: nccl`")?;
                request.software.require("nccl", &"2.30.7".parse()?, "`backend: nccl`")?;
                invocation.using(&["nccl"])
            }
            _ => with_nvshmem(invocation),
        })
    }

    fn reader(&self, _: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}

/// cuFFTMp starts NVSHMEM over MPI, whatever the perftests use.
fn with_nvshmem(mut invocation: Invocation) -> Invocation {
    invocation.env.insert("NVSHMEM_BOOTSTRAP".to_owned(), "MPI".to_owned());
    invocation.using(&["nvshmem", "nccl"])
}

fn jax(request: &Request, shape: Option<workload::Shape>) -> Result<Invocation> {
    let ranks = request.layout.ranks() as usize;
    // It would silently round the split axis down.
    let shape = shape
        .filter(|shape| shape.0[..2].iter().all(|side| side % ranks == 0))
        .ok_or_else(|| {
            Error::new(format!(
                "the JAX sample needs a size whose X and Y its {ranks} ranks divide"
            ))
            .hint("give such a size")
        })?;
    let (script, option) =
        (request.software.path("jax"), |name, usual| request.option(name).unwrap_or(usual));
    let dist = option("dist", "x").to_uppercase();
    let words = [
        "python3",
        script,
        option("engine", "xfft"),
        option("mode", "perf"),
        "--multiprocess",
        "bootstrap",
        "--cycles",
        option("cycles", "10"),
        "--dist",
        &dist,
    ];
    let sides = ["-x", "-y", "-z"]
        .into_iter()
        .zip(shape.0)
        .flat_map(|(flag, side)| [flag.to_owned(), side.to_string()]);
    let command = words.into_iter().map(String::from).chain(sides).collect();
    Ok(with_nvshmem(Invocation {
        command,
        program: Some(script.to_owned()),
        ..Invocation::default()
    }))
}
