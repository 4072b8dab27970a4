//! Realm's memspeed: each processor against each memory, and copies between all pairs of memories.

mod reader;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::options::ValueKind::*;
use super::options::{self, OptionSpec};
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, Suite, SuiteInfo};
use crate::util::Result;

const PROGRAMS: ProgramPath = ProgramPath::new(NAME, "/opt/realm/bin");
const NAME: &str = "realm";
/// In MiB, as memspeed has it.
const DEFAULT_BUFFER: u32 = 64;

fn option_specs() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("network", "-ll:networks", Choice(&["ucx", "gasnetex"])),
        OptionSpec::new("gpus", "-ll:gpu", Number(0, 64)),
        OptionSpec::new("buffer", "-b", Number(1, 1 << 16)),
        OptionSpec::new("iterations", "-reps", Number(0, 1 << 20)),
        OptionSpec::new("tasks", "-tasks", Bit),
        OptionSpec::new("copies", "-copies", Bit),
    ]
}

pub const SUITE: &dyn Suite = &Realm;

struct Realm;

impl Suite for Realm {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: NAME,
            log_title: Some("Realm's memspeed"),
            programs: &[PROGRAMS],
            in_our_images: InOurImages::WithComponent(NAME),
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        option_specs()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let min_gpus = request.number("gpus").unwrap_or(0);
        let has_gpus = min_gpus > 0;
        // It skips, without a word at this log level, a memory that can't hold two buffers.
        let room = (4 * request.number("buffer").unwrap_or(DEFAULT_BUFFER)).to_string();
        let folder = request.folder(&PROGRAMS, [benchmark.test().to_owned()]);
        let program = format!("{}/{}", folder, benchmark.test());
        let mut command =
            [&program, "-level", "app=2", "-ll:csize", &room].map(String::from).to_vec();
        if has_gpus {
            // The GPU's own memory, and the host's pinned memory.
            command.extend(["-ll:fsize", &room, "-ll:zsize", &room].map(String::from));
        }
        command.extend(options::flags(&option_specs(), request.options));
        Ok(Invocation { command, needs_gpus: Some(has_gpus), min_gpus, ..Invocation::default() })
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }
}
