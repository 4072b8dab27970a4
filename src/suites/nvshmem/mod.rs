//! NVSHMEM's perftests.

mod command;
mod meaning;
mod reader;
mod table;

use super::log::{Hints, Reader};
use super::{Benchmark, Invocation, OptionSpec, Request, Suite};
use crate::config::Result;
use crate::measurement::Method;

const NAME: &str = "nvshmem";

pub struct Nvshmem;

impl Suite for Nvshmem {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        command::OPTIONS
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        command::invocation(benchmark, request)
    }

    fn method(&self, test: &str, _: &[String], env: &[String]) -> Option<Method> {
        command::method(test, env)
    }

    fn reader(&self, hints: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::RunReader::new(self.benchmarks()?, hints)))
    }

    fn respell(&self, name: String) -> String {
        name.replace("collective/", "coll/")
    }
}
