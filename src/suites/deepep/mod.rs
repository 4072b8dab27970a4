//! DeepEP V1's tests of dispatch and combine, which run over NVSHMEM.

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::experts::{
    self, DeepEpReader, PREFILL, planned_shape, script, shape_options, v1_script_name,
};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{Suite, SuiteInfo};
use crate::util::Result;

const NAME: &str = "deepep";
const TESTS: ProgramPath = ProgramPath::of_user(NAME, "/DeepEP/tests");

/// The numbers of nodes that its kernels for prefill are compiled for, in recent releases.
const PREFILL_NODES: [u32; 10] = [1, 2, 3, 4, 6, 8, 12, 16, 18, 20];

pub const SUITE: &dyn Suite = &DeepEp;

struct DeepEp;

impl Suite for DeepEp {
    fn info(&self) -> SuiteInfo {
        SuiteInfo { log_title: Some("DeepEP, UCCL and NCCL EP"), ..experts::info(NAME, &[TESTS]) }
    }

    fn options(&self) -> Vec<OptionSpec> {
        shape_options()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let shape = planned_shape(benchmark, request)?;
        let mut test =
            script("python3", request, &TESTS, v1_script_name(benchmark, request)?, shape);
        test.command
            .extend(["--num-processes".to_owned(), request.layout.ranks_per_node.to_string()]);
        let nodes = request.layout.nodes;
        let is_doubtful = benchmark.test() == PREFILL && !PREFILL_NODES.contains(&nodes);
        let notes =
            Vec::from_iter(is_doubtful.then(|| {
                format!("DeepEP may have no kernel for {nodes} nodes; use 2, 4, 8 or 16")
            }));
        Ok(Invocation { notes, ..test }.using(&["nvshmem"]))
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<DeepEpReader>::default())
    }
}
