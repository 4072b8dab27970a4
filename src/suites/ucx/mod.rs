//! ucx_perftest between two ranks. It is a server and a client, and takes its sizes from a file.

mod reader;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::options::OptionSpec;
use super::options::ValueKind::*;
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, Suite, SuiteInfo};
use crate::model::SizeRange;
use crate::util::{Result, template};

const PROGRAMS: ProgramPath = ProgramPath::new(NAME, "/opt/ucx/bin");
const PROGRAM: &str = "ucx_perftest";
const NAME: &str = "ucx";
const DEFAULT_SIZES: [u64; 2] = [8, 4 << 20];
/// By default, each size sends about this much, within these counts of messages.
const BYTES_OF_A_SIZE: u64 = 1 << 30;
const ITERATIONS: [u64; 2] = [20, 20_000];

fn option_specs() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("memory", "", Choice(&["host", "cuda"])),
        OptionSpec::new("step", "", Number(2, 1 << 30)),
        OptionSpec::new("iterations", "", Number(1, 1 << 30)),
        OptionSpec::new("warmup", "", Number(0, 1 << 30)),
    ]
}

pub const SUITE: &dyn Suite = &Ucx;

struct Ucx;

impl Suite for Ucx {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: NAME,
            log_title: Some("ucx_perftest"),
            programs: &[PROGRAMS],
            in_our_images: InOurImages::WithComponent(NAME),
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        option_specs()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let number = |name| request.number(name).map(u64::from);
        let [first, last] =
            request.sizes.map_or(DEFAULT_SIZES, |sizes| [sizes.first.0, sizes.last.0]);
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
        let (folder, memory) = (
            request.folder(&PROGRAMS, [PROGRAM.to_owned()]),
            request.option("memory").unwrap_or("host"),
        );
        let script = template::without_shellcheck_line(include_str!("pair.sh"));
        let words = ["bash", "-c", script, NAME, folder, benchmark.test(), memory];
        Ok(Invocation {
            command: words.into_iter().map(String::from).chain(batch).collect(),
            program: Some(format!("{folder}/{PROGRAM}")),
            needs_gpus: Some(memory == "cuda"),
            ..Invocation::default()
        })
    }

    fn narrow_sizes(&self, command: &mut Vec<String>, sizes: SizeRange) -> bool {
        let size = |word: &String| word.split_once("B -s ")?.0.parse().ok();
        command.retain(|word| {
            size(word).is_none_or(|it| (sizes.first.0..=sizes.last.0).contains(&it))
        });
        true
    }

    fn reader(&self, benchmarks: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::RunReader::new(benchmarks)))
    }
}
