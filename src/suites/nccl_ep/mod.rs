//! NCCL EP's `ep_bench`, which runs over GIN with an MPI rank on each GPU.

mod reader;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::experts::{self, DECODE, planned_shape, shape_flags, shape_options};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{Suite, SuiteInfo};
use crate::util::Result;

const NAME: &str = "nccl-ep";
const PROGRAMS: ProgramPath = ProgramPath::of_user(NAME, "/opt/nccl-ep/bin");
const PROGRAM: &str = "ep_bench";

pub const SUITE: &dyn Suite = &NcclEp;

struct NcclEp;

impl Suite for NcclEp {
    fn info(&self) -> SuiteInfo {
        experts::info(NAME, &[PROGRAMS])
    }

    fn options(&self) -> Vec<OptionSpec> {
        shape_options()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let shape = planned_shape(benchmark, request)?;
        let program = format!("{}/{PROGRAM}", request.folder(&PROGRAMS, [PROGRAM.to_owned()]));
        let algorithm: &[&str] =
            if benchmark.test() == DECODE { &["ll"] } else { &["ht", "--layout", "flat"] };
        let start = [&[&program, "--validate", "--algorithm"], algorithm].concat();
        let flags = shape_flags(shape, ["--tokens", "--hidden", "--top-k", "--experts"]);
        let command = start.into_iter().map(String::from).chain(flags).collect();
        Ok(Invocation { command, ..Invocation::default() }.using(&["nccl"]))
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}
