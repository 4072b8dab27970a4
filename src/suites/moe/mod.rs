//! Mixture-of-experts dispatch and combine: `fabricbench-workload moe`.

use std::collections::BTreeMap;

use super::benchmark::{Benchmark, Invocation, Ranks, Request};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, Suite, SuiteInfo};
use super::workload::spec::common::WorkloadOptions;
use super::workload::spec::moe::{Arguments, Engine, OLDEST_NVSHMEM, Puts};
use super::workload::{
    ResultReader, WORKLOAD, with_heap, workload_benchmarks, workload_invocation, workload_options,
    workload_ranks,
};
use crate::model::LabelRole;
use crate::util::{Error, Result};

/// Before it, NVSHMEM's proxy puts a fence between a put and its signal, which on EFA drains the queue.
const FIRST_WITHOUT_FENCE: [i32; 2] = [3, 5];

pub const SUITE: &dyn Suite = &Moe;

struct Moe;

impl Suite for Moe {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: Arguments::NAME,
            in_our_images: InOurImages::IfListed,
            programs: &[WORKLOAD],
            label_roles: &[
                ("engine", LabelRole::Implementation),
                ("puts", LabelRole::Implementation),
            ],
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        workload_options::<Arguments>()
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        workload_benchmarks::<Arguments>()
    }

    fn ranks(&self, benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
        workload_ranks::<Arguments>(benchmark, options)
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let (invocation, arguments) = workload_invocation::<Arguments>(benchmark.test(), request)?;
        match arguments.engine {
            Engine::Nvshmem => over_nvshmem(invocation, &arguments, request),
            Engine::Nccl => Ok(invocation.using(&["nccl"])),
            Engine::Cpu => Ok(invocation.using(&["mpi"])),
        }
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ResultReader::new(Arguments::NAME)))
    }
}

fn over_nvshmem(
    mut invocation: Invocation,
    arguments: &Arguments,
    request: &Request,
) -> Result<Invocation> {
    let version = request.software.versions.get("nvshmem");
    let older_than = |[major, minor]: [i32; 2]| {
        let release = format!("{major}.{minor}").parse().ok()?;
        version.filter(|version| version.compare(&release).is_lt())
    };
    if let Some(version) = older_than(OLDEST_NVSHMEM) {
        let [major, minor] = OLDEST_NVSHMEM;
        return Err(Error::new(format!(
            "the engine nvshmem compiles NVSHMEM's device code, which the headers of {version} lack"
        ))
        .hint(format!(
            "use NVSHMEM {major}.{minor} or later, or set `engine: nccl` under `args`"
        )));
    }
    let has_many_puts = request.layout.nodes > 1 && arguments.puts() == Puts::Token;
    invocation.notes.extend(older_than(FIRST_WITHOUT_FENCE).filter(|_| has_many_puts).map(|version| {
        format!("NVSHMEM {version} waits for each put to complete before its signal, so `puts: token` will be slow")
    }));
    let heap = invocation.gpu_bytes.map_or(0, |bytes| bytes.0);
    Ok(with_heap(invocation, heap))
}
