//! A transformer's collectives among its compute: `fabricbench-workload llm`, and AICommsBench's logs.

mod aicomms;

use std::collections::BTreeMap;

use super::log::{Hints, Reader};
use super::options::Kind::*;
use super::workload::{self, ResultReader, SHARE_GPU};
use super::{Benchmark, Invocation, OptionSpec, Ranks, Request, Suite};
use crate::config::{Error, Result};

const NAME: &str = "llm";
/// The workload's own defaults.
const USUAL_SIZES: [(&str, u32); 2] = [("hidden", 9216), ("sequence", 4608)];

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("device", &[], "--device", Choice(&["gpu", "cpu", "cuda=gpu"])),
    OptionSpec::new("sequence", &["sequence_length"], "--sequence", Number(1, 1 << 24)),
    OptionSpec::new("hidden", &["hidden_size", "hidden_dimension"], "--hidden", Number(1, 1 << 18)),
    OptionSpec::new("layers", &["n_layers"], "--layers", Number(1, 1000)),
    OptionSpec::new("tp", &["tp_degree"], "--tp", Number(1, 1 << 20)),
    OptionSpec::new(
        "precision",
        &[],
        "--precision",
        Choice(&["float32", "bfloat16", "fp32=float32", "bf16=bfloat16"]),
    ),
    OptionSpec::new("bucket", &[], "--bucket", Other(normalise_bucket)),
    OptionSpec::new("iterations", &["iters"], "--iterations", Number(1, 100_000)),
    OptionSpec::new("warmup", &["warm_up", "warmup_iterations"], "--warmup", Number(0, 100_000)),
    OptionSpec::new("communication_only", &[], "--communication-only", Switch),
    SHARE_GPU,
];

pub struct Llm;

impl Suite for Llm {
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
        let (mode, tp) =
            (benchmark.test(), request.number("tp").unwrap_or(request.layout.ranks_per_node));
        let sizes = USUAL_SIZES.map(|(name, usual)| (name, request.number(name).unwrap_or(usual)));
        let divided = sizes
            .into_iter()
            .take(if mode == "tp" { 1 } else { 2 })
            .chain([("ranks", request.layout.ranks())]);
        if let Some((what, count)) = divided.into_iter().find(|(_, count)| count % tp != 0) {
            return Err(Error::new(format!(
                "a tensor group of {tp} doesn't divide {what}, {count}"
            ))
            .hint("choose another `tp`"));
        }
        let invocation =
            workload::invocation(request, &[NAME, "--mode", mode], OPTIONS, request.options);
        Ok(match request.option("device") {
            Some("cpu") => Invocation { needs_gpus: Some(false), ..invocation },
            _ => invocation.using(&["nccl"]),
        })
    }

    fn reader(&self, _: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ResultReader::new(NAME)))
    }

    fn reader_of_others(&self) -> Option<Box<dyn Reader>> {
        Some(Box::<aicomms::RunReader>::default())
    }
}

fn normalise_bucket(typed: &str) -> Result<String> {
    let count = typed
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|count| (1.0..=2e9).contains(count) && count.fract() == 0.0);
    count.map(|count| count.to_string()).ok_or_else(|| {
        Error::new(format!("bucket can't be `{typed}`"))
            .hint("give a number of elements from 1 to 2e9")
    })
}
