//! NVIDIA's nccl-tests.

mod command_line;
mod device;
mod identify;
mod json;
mod layout;
mod ranks;
mod reader;

use super::benchmark::{Benchmark, Invocation, ProgramPath, Request};
use super::options::ValueKind::*;
use super::options::{self, OptionSpec};
use super::reader::{LogHints, Reader};
use super::suite::{InOurImages, LogMarkers, Suite, SuiteInfo};
use crate::model::{Bytes, Configuration, Method, Placement, SizeRange, WideNvlink};
use crate::util::{Error, Result};

const PROGRAMS: ProgramPath = ProgramPath::new("nccl-tests", "/opt/nccl-tests/build");
const NAME: &str = "nccl";

/// nccl-tests' own default is one size, which shows neither latency nor peak bandwidth.
const DEFAULT_SIZES: SizeRange = SizeRange { first: Bytes(8), last: Bytes(8 << 30) };
/// Its own default fell from 5 to 1 in 2025, which would otherwise show up as a change.
const DEFAULT_WARMUP: &str = "5";

const DATATYPES: &[&str] = &[
    "int8", "uint8", "int32", "uint32", "int64", "uint64", "half", "float", "double", "bfloat16",
    "f8e4m3", "f8e5m2", "all",
];

fn option_specs() -> Vec<OptionSpec> {
    vec![
        OptionSpec::new("step", "-f", Number(2, 1 << 30)),
        OptionSpec::new("iterations", "-n", Number(1, 1 << 30)),
        OptionSpec::new("warmup", "-w", Number(0, 1 << 30)),
        OptionSpec::new("aggregate", "-m", Number(1, 1 << 20)),
        OptionSpec::new("check", "-c", Bit),
        OptionSpec::new("blocking", "-z", Bit),
        OptionSpec::new("datatype", "-d", Choice(DATATYPES)),
        OptionSpec::new("reduce_op", "-o", Choice(&["sum", "prod", "min", "max", "avg", "all"])),
        OptionSpec::new("root", "-r", Number(0, 1 << 30)),
        OptionSpec::new("graph_launches", "-G", Number(0, 1 << 20)),
        OptionSpec::new(device::REGISTER, "-R", Number(0, 2)),
        OptionSpec::new(device::IMPLEMENTATION, "-D", Number(0, 1 << 10)),
        // nccl-tests would take 16 in the place of any other number.
        OptionSpec::new(device::CTAS, "-V", Number(1, 128)),
    ]
}

/// Option, value, and the first release of a component that honours that value. An older one runs
/// something else, with a note or without.
const LATER_VALUES: [(&str, &str, &str, &str); 7] = [
    ("register", "1", "nccl", "2.19"),
    ("register", "2", "nccl", "2.27"),
    ("register", "2", "nccl-tests", "2.16"),
    ("datatype", "bfloat16", "nccl", "2.10"),
    ("datatype", "f8e4m3", "nccl", "2.24"),
    ("datatype", "f8e5m2", "nccl", "2.24"),
    ("reduce_op", "avg", "nccl", "2.10"),
];
/// The default is the mean time of all ranks, in which one slow path of eight hardly shows.
const SLOWEST_RANK: [&str; 2] = ["-a", "3"];
/// The catalogue's `environment.yaml` sets it for `network-only`.
const WIDE_NVLINK: &str = "NCCL_MNNVL_ENABLE";

pub const SUITE: &dyn Suite = &Nccl;

struct Nccl;

impl Suite for Nccl {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: NAME,
            log_title: Some("nccl-tests (text or JSON)"),
            programs: &[PROGRAMS],
            in_our_images: InOurImages::WithComponent("nccl-tests"),
            has_network_only: true,
            markers: LogMarkers {
                openings: &[
                    "# *(?:nccl-tests version|Collective test|nThread|Using devices|out-of-place|size +count)",
                ],
                intruders: &["NCCL version"],
                commands: &["_perf"],
                is_nccl: true,
            },
            ..SuiteInfo::default()
        }
    }

    fn options(&self) -> Vec<OptionSpec> {
        option_specs()
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let layout = request.layout;
        let (is_network_only, group) =
            (layout.placement == Placement::NetworkOnly, layout.group_ranks());
        if benchmark.test() == "hypercube" && !group.is_power_of_two() {
            return Err(Error::new(format!("it needs a power of two of ranks, not {group}"))
                .hint("change `nodes` or `ranks_per_node`"));
        }
        if request
            .options
            .get("root")
            .and_then(|root| root.parse().ok())
            .is_some_and(|root: u32| root >= group)
        {
            return Err(Error::new(format!("the root must be below the number of ranks, {group}"))
                .hint("lower `root`"));
        }
        let (mut options, mut invocation) = (request.options.clone(), Invocation::default());
        device::configure(benchmark, request, &mut options, &mut invocation)?;
        for (option, value, component, since) in LATER_VALUES {
            if options.get(option).is_some_and(|given| given == value) {
                let what = format!("`{option}: {value}`");
                request.software.require(component, &since.parse()?, &what)?;
            }
        }
        options.entry("step".to_owned()).or_insert_with(|| "2".to_owned());
        options.entry("warmup".to_owned()).or_insert_with(|| DEFAULT_WARMUP.to_owned());

        let program = |test: &Benchmark| format!("{}_perf", test.test());
        let folder = request.folder(&PROGRAMS, request.catalogue.iter().map(program));
        invocation.command.push(format!("{folder}/{}", program(benchmark)));
        invocation.command.extend(request.sizes.unwrap_or(DEFAULT_SIZES).flags("-b", "-e"));
        invocation.command.extend(options::flags(&option_specs(), &options));
        invocation.command.extend(["-g", "1"].map(String::from));
        if is_network_only && layout.nodes > 1 {
            let (name, value) = split_by_local_rank(request)?;
            invocation.env.insert(name.to_owned(), value);
        }
        if is_network_only {
            self.time_slowest_rank(&mut invocation.command);
        }
        Ok(invocation)
    }

    fn time_slowest_rank(&self, command: &mut Vec<String>) {
        if !times_slowest_rank(command) {
            command.extend(SLOWEST_RANK.map(String::from));
        }
    }

    fn narrow_sizes(&self, command: &mut Vec<String>, sizes: SizeRange) -> bool {
        options::narrow_sizes(command, ["-b", "-e", "-f"], sizes)
    }

    fn method(&self, step: &Configuration) -> Option<Method> {
        let is_chosen = times_slowest_rank(&step.command);
        let what = if is_chosen { "the slowest rank's time" } else { "the mean time of all ranks" };
        let wide_nvlink = match step.env.get(WIDE_NVLINK).map(String::as_str) {
            _ if step.layout.placement != Placement::NetworkOnly => None,
            Some("0") => Some(WideNvlink::Off),
            Some(_) => Some(WideNvlink::Chosen),
            None => Some(WideNvlink::LeftOn),
        };
        Some(Method { what, is_chosen, wide_nvlink })
    }

    fn reader(&self, _: &'static [Benchmark], _: LogHints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }

    fn read_json(&self, document: &serde_json::Value) -> Option<Box<dyn Reader>> {
        json::read(document).map(|reader| Box::new(reader) as _)
    }

    /// The programs' own names end in `_perf`.
    fn respell(&self, name: String) -> String {
        name.strip_suffix("_perf").unwrap_or(&name).to_owned()
    }
}

fn times_slowest_rank(command: &[String]) -> bool {
    command.windows(2).any(|pair| pair == SLOWEST_RANK)
}

/// An old nccl-tests ignores `NCCL_TESTS_SPLIT` without a word, and would measure NVLink after all.
/// It knows only the mask. Where the version is unknown, the group size in the log is the check.
fn split_by_local_rank(request: &Request) -> Result<(&'static str, String)> {
    let per_node = request.layout.ranks_per_node;
    let since = "2.14.0".parse()?;
    let has_split =
        request.software.versions.get("nccl-tests").map(|version| version.compare(&since).is_ge());
    if has_split == Some(false) && per_node.is_power_of_two() {
        return Ok(("NCCL_TESTS_SPLIT_MASK", format!("{:#x}", per_node - 1)));
    }
    request.software.require(
        "nccl-tests",
        &since,
        "network-only with this many ranks on a node",
    )?;
    Ok(("NCCL_TESTS_SPLIT", format!("MOD {per_node}")))
}
