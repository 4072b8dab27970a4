//! `fabricbench-workload gray-scott`: a spectral solver that is parallel in space and time.

use std::collections::BTreeMap;

use super::log::{Hints, Reader};
use super::options::Kind::*;
use super::workload::{self, LARGEST, PRECISION, ResultReader, SCALING, SHARE_GPU, SIZE, THREADS};
use super::{Benchmark, Invocation, OptionSpec, Ranks, Request, Suite};
use crate::config::{Error, Result};

const NAME: &str = "gray-scott";

const OPTIONS: &[OptionSpec] = &[
    SIZE,
    SCALING,
    PRECISION,
    OptionSpec::new("time_ranks", &[], "--time-ranks", Choice(&["1", "2", "4"])),
    OptionSpec::new("dt", &[], "--dt", Other(normalise_step)),
    OptionSpec::new("sweeps", &[], "--sweeps", Number(1, 100)),
    OptionSpec::new("steps", &["iterations"], "--steps", Number(1, 1_000_000)),
    OptionSpec::new("verify", &[], "--verify", Switch),
    THREADS,
    SHARE_GPU,
];

pub struct GrayScott;

impl Suite for GrayScott {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn ranks(&self, benchmark: &Benchmark, options: &BTreeMap<String, String>) -> Ranks {
        workload::ranks(benchmark, options)
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let (ranks, in_time) = (request.layout.ranks(), request.number("time_ranks").unwrap_or(1));
        if ranks % in_time != 0 {
            return Err(Error::new(format!("{in_time} ranks in time don't divide {ranks} ranks"))
                .hint("change `time_ranks`, `nodes` or `ranks_per_node`"));
        }
        if request.option(SIZE.name) == Some(LARGEST) {
            return Err(Error::new("only the FFT has a largest size")
                .hint("give a size, with `scaling: weak`"));
        }
        let (options, _) = workload::with_grid(request, ranks / in_time, true)?;
        let invocation =
            workload::invocation(request, &[NAME, "--device", benchmark.test()], OPTIONS, &options);
        Ok(invocation.using(if benchmark.test() == "gpu" { &["nccl"] } else { &[] }))
    }

    fn reader(&self, _: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ResultReader::new(NAME)))
    }
}

fn normalise_step(typed: &str) -> Result<String> {
    let step = typed.trim().parse::<f64>().ok().filter(|step| *step > 0.0 && *step <= 10.0);
    step.map(|step| step.to_string()).ok_or_else(|| {
        Error::new(format!("dt can't be `{typed}`")).hint("give a number above 0 and up to 10")
    })
}
