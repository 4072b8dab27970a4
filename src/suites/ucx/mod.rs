//! ucx_perftest between two ranks. It is a server and a client, and takes its sizes from a file.

mod reader;

use super::log::{Hints, Reader};
use super::options::Kind::*;
use super::{Benchmark, Invocation, OptionSpec, Request, Suite};
use crate::config::Result;

const NAME: &str = "ucx";
const USUAL_SIZES: [u64; 2] = [8, 4 << 20];
/// By default, each size sends about this much, within these counts of messages.
const BYTES_OF_A_SIZE: u64 = 1 << 30;
const ITERATIONS: [u64; 2] = [20, 20_000];

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("memory", &[], "", Choice(&["host", "cuda"])),
    OptionSpec::new("step", &["step_factor"], "", Number(2, 1 << 30)),
    OptionSpec::new("iterations", &["iters"], "", Number(1, 1 << 30)),
    OptionSpec::new("warmup", &["warm_up"], "", Number(0, 1 << 30)),
];

pub struct Ucx;

impl Suite for Ucx {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let number = |name| request.number(name).map(u64::from);
        let [first, last] =
            request.sizes.map_or(USUAL_SIZES, |sizes| [sizes.first.0, sizes.last.0]);
        let sizes = std::iter::successors(Some(first), |size| {
            size.checked_mul(number("step").unwrap_or(2))
        });
        // A line's first word is its name, which the table repeats.
        let batch = sizes.take_while(|size| *size <= last).map(|size| {
            let iterations = number("iterations")
                .unwrap_or((BYTES_OF_A_SIZE / size).clamp(ITERATIONS[0], ITERATIONS[1]));
            format!(
                "{size}B -s {size} -n {iterations} -w {}",
                number("warmup").unwrap_or(iterations.div_ceil(10))
            )
        });
        let (folder, memory) =
            (request.software.path(NAME), request.option("memory").unwrap_or("host"));
        let script = include_str!("pair.sh")
            .split_once('\n')
            .map_or("", |(_shellcheck_line, script)| script);
        let words = ["bash", "-c", script, NAME, folder, benchmark.test(), memory];
        Ok(Invocation {
            command: words.into_iter().map(String::from).chain(batch).collect(),
            program: Some(format!("{folder}/ucx_perftest")),
            needs_gpus: Some(memory == "cuda"),
            ..Invocation::default()
        })
    }

    fn reader(&self, hints: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::RunReader::new(hints.expects_efa)))
    }
}
