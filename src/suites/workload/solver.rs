//! The suite of a solver that is parallel in space and time.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::command::{
    WORKLOAD, workload_benchmarks, workload_invocation, workload_options, workload_ranks,
};
use super::reader::ResultReader;
use super::spec::common::WorkloadOptions;
use crate::model::LabelRole;
use crate::suites::benchmark::{Benchmark, Invocation, Ranks, Request};
use crate::suites::options::OptionSpec;
use crate::suites::reader::{LogHints, Reader};
use crate::suites::suite::{InOurImages, Suite, SuiteInfo};
use crate::util::Result;

pub struct Solver<W>(pub PhantomData<fn() -> W>);

impl<W: WorkloadOptions> Suite for Solver<W> {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: W::NAME,
            in_our_images: InOurImages::IfListed,
            programs: &[WORKLOAD],
            label_roles: &[
                ("size", LabelRole::ProblemSize),
                ("shape", LabelRole::ProblemSize),
                ("scaling", LabelRole::ProblemSize),
                ("time_ranks", LabelRole::Implementation),
                ("kernels", LabelRole::Implementation),
            ],
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        workload_options::<W>()
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        workload_benchmarks::<W>()
    }

    fn ranks(&self, benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
        workload_ranks::<W>(benchmark, options)
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let (invocation, arguments) = workload_invocation::<W>(benchmark.test(), request)?;
        Ok(invocation.using(if arguments.uses_gpus() { &["nccl"] } else { &["mpi"] }))
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ResultReader::new(W::NAME)))
    }
}
