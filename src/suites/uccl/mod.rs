//! UCCL's tests of dispatch and combine. They are DeepEP V1's, started by torchrun.

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::experts::{self, DeepEpReader, planned_shape, script, shape_options, v1_script_name};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{Suite, SuiteInfo};
use crate::util::Result;

const NAME: &str = "uccl";
const TESTS: ProgramPath = ProgramPath::of_user(NAME, "/opt/uccl/ep/bench");

pub const SUITE: &dyn Suite = &Uccl;

struct Uccl;

impl Suite for Uccl {
    fn info(&self) -> SuiteInfo {
        experts::info(NAME, &[TESTS])
    }

    fn options(&self) -> Vec<OptionSpec> {
        shape_options()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let shape = planned_shape(benchmark, request)?;
        Ok(script("torchrun", request, &TESTS, v1_script_name(benchmark, request)?, shape))
    }

    /// Nothing in its results tells them from DeepEP's, so a log is UCCL's only if it is named so.
    fn reader(&self, _: &'static [Benchmark], hints: LogHints) -> Result<Box<dyn Reader>> {
        let is_named = hints.benchmark.is_some_and(|name| name.split('/').next() == Some(NAME));
        Ok(Box::new(if is_named { DeepEpReader::Idle } else { DeepEpReader::Off }))
    }
}
