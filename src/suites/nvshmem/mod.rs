//! NVSHMEM's perftests.

mod command;
mod defects;
mod interpret;
mod reader;
mod series;
mod table;
mod transcript;

use super::benchmark::{Benchmark, Invocation, Request};
use super::options::OptionSpec;
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, LogMarkers, Suite, SuiteInfo};
use crate::model::{Configuration, LabelRole, Method, SizeRange};
use crate::util::Result;

const NAME: &str = "nvshmem";

pub const SUITE: &dyn Suite = &Nvshmem;

struct Nvshmem;

impl Suite for Nvshmem {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: NAME,
            log_title: Some("NVSHMEM's perftests"),
            programs: &[command::PERFTESTS],
            in_our_images: InOurImages::WithComponent(NAME),
            label_roles: &[("bidir", LabelRole::Bidirectional)],
            markers: LogMarkers {
                openings: &["Runtime options after", "mype: ", "#[a-z_]+ *$", r"size\(B\)"],
                intruders: &["mype: ", "Runtime options", "min_size: ", "Note: ", "NVSHMEM v"],
                commands: &["perftest/"],
                is_nccl: false,
            },
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        command::option_specs()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        command::invocation(benchmark, request)
    }

    /// Only a command that sets its sizes already, as a release before 3.2 takes none.
    fn narrow_sizes(&self, command: &mut Vec<String>, sizes: SizeRange) -> bool {
        let is_stream = command[0].ends_with("/stream_latency");
        let flags = if is_stream { ["-s", "-S", "-f"] } else { ["-b", "-e", "-f"] };
        super::options::narrow_sizes(command, flags, sizes)
    }

    fn method(&self, step: &Configuration) -> Option<Method> {
        command::method(step)
    }

    fn reader(&self, benchmarks: &'static [Benchmark], hints: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::new(reader::RunReader::new(benchmarks, hints)))
    }

    fn respell(&self, name: String) -> String {
        name.replace("collective/", "coll/")
    }
}
