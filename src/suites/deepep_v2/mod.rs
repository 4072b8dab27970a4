//! DeepEP V2's test of dispatch and combine, which runs over NCCL's GIN.

mod reader;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::experts::{self, planned_shape, script, shape_options};
use super::options::ValueKind::Number;
use super::options::{self, OptionSpec};
use super::reader::{LogHints, Reader};
use super::suite::{Suite, SuiteInfo};
use crate::util::Result;

const NAME: &str = "deepep-v2";
const TESTS: ProgramPath = ProgramPath::of_user(NAME, "/DeepEP/tests/elastic");

fn tuning_options() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("sms", "--num-sms", Number(1, 1024)),
        OptionSpec::new("queue_pairs", "--num-qps", Number(1, 1024)),
    ]
}

pub const SUITE: &dyn Suite = &DeepEpV2;

struct DeepEpV2;

impl Suite for DeepEpV2 {
    fn info(&self) -> SuiteInfo {
        experts::info(NAME, &[TESTS])
    }

    fn options(&self) -> Vec<OptionSpec> {
        shape_options().into_iter().chain(tuning_options()).collect()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let shape = planned_shape(benchmark, request)?;
        let mut test = script("python3", request, &TESTS, "test_ep.py", shape);
        let ranks = request.layout.ranks_per_node.to_string();
        // Its other cases vary how the call is made, and would take many minutes.
        test.command.extend(["--num-processes", &ranks, "--test-first-only"].map(String::from));
        test.command.extend(options::flags(&tuning_options(), request.options));
        Ok(test.using(&["nccl"]))
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}
