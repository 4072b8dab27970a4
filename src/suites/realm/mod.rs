//! Realm's memspeed: each processor against each memory, and copies between all pairs of memories.

mod reader;

use super::log::{Hints, Reader};
use super::options::{self, Kind::*};
use super::{Benchmark, Invocation, OptionSpec, Request, Suite};
use crate::config::Result;

const NAME: &str = "realm";
/// In MiB, as memspeed has it.
const USUAL_BUFFER: u32 = 64;

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "network",
        &["backend"],
        "-ll:networks",
        Choice(&["ucx", "gasnetex", "gasnet=gasnetex", "gasnet-ex=gasnetex"]),
    ),
    OptionSpec::new("gpus", &[], "-ll:gpu", Number(0, 64)),
    OptionSpec::new("buffer", &[], "-b", Number(1, 1 << 16)),
    OptionSpec::new("iterations", &["reps"], "-reps", Number(0, 1 << 20)),
    OptionSpec::new("tasks", &[], "-tasks", Bit),
    OptionSpec::new("copies", &[], "-copies", Bit),
];

pub struct Realm;

impl Suite for Realm {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let least_gpus = request.number("gpus").unwrap_or(0);
        let has_gpus = least_gpus > 0;
        // It passes over, without a word at this log level, a memory that can't hold two buffers.
        let room = (4 * request.number("buffer").unwrap_or(USUAL_BUFFER)).to_string();
        let program = format!("{}/{}", request.software.path(NAME), benchmark.test());
        let mut command =
            [&program, "-level", "app=2", "-ll:csize", &room].map(String::from).to_vec();
        command.extend(has_gpus.then(|| ["-ll:fsize".to_owned(), room]).into_iter().flatten());
        command.extend(options::flags(OPTIONS, request.options));
        Ok(Invocation { command, needs_gpus: Some(has_gpus), least_gpus, ..Invocation::default() })
    }

    fn reader(&self, _: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}
