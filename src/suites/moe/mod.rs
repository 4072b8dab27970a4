//! Mixture-of-experts dispatch and combine: `fabricbench-workload moe`.

use std::collections::BTreeMap;

use super::benchmark::{Benchmark, Invocation, Ranks, Request};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, Suite, SuiteInfo};
use super::workload::spec::common::WorkloadOptions;
use super::workload::spec::moe::{Arguments, Engine, OLDEST_NVSHMEM};
use super::workload::{
    ResultReader, WORKLOAD, workload_benchmarks, workload_invocation, workload_options,
    workload_ranks,
};
use crate::model::LabelRole;
use crate::util::{Error, Result};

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
        Ok(invocation.using(match arguments.engine {
            Engine::Nvshmem => check_nvshmem(request).map(|()| &["nvshmem"])?,
            Engine::Nccl => &["nccl"],
            Engine::Cpu => &["mpi"],
        }))
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ResultReader::new(Arguments::NAME)))
    }
}

fn check_nvshmem(request: &Request) -> Result<()> {
    let [major, minor] = OLDEST_NVSHMEM;
    let oldest = format!("{major}.{minor}").parse().map_err(Error::internal)?;
    match request.software.versions.get("nvshmem").filter(|it| it.compare(&oldest).is_lt()) {
        Some(version) => Err(Error::new(format!(
            "the engine nvshmem compiles NVSHMEM's device code, which the headers of {version} lack"
        ))
        .hint(format!("use NVSHMEM {oldest} or later, or set `engine: nccl` under `args`"))),
        None => Ok(()),
    }
}
