//! NVIDIA's nccl-tests.

mod identify;
mod json;
mod layout;
mod reader;

use super::log::{Hints, Reader};
use super::options::{self, Kind::*};
use super::{Benchmark, Invocation, OptionSpec, Request, SizeRange, Suite};
use crate::config::{Error, Result};
use crate::measurement::{Bytes, Method, Placement};

const NAME: &str = "nccl";

/// nccl-tests' own default is one size, which shows neither latency nor peak bandwidth.
const DEFAULT_SIZES: SizeRange = SizeRange { first: Bytes(8), last: Bytes(8 << 30) };
/// Its own default fell from 5 to 1 in 2025, which would otherwise show up as a change.
const DEFAULT_WARMUP: &str = "5";

const DATATYPES: &[&str] = &[
    "int8",
    "uint8",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "half",
    "float",
    "double",
    "bfloat16",
    "f8e4m3",
    "f8e5m2",
    "all",
    "int32_t=int32",
    "uint32_t=uint32",
    "int64_t=int64",
    "uint64_t=uint64",
    "fp16=half",
    "bf16=bfloat16",
];

const OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("step", &["step_factor", "factor"], "-f", Number(2, 1 << 30)),
    OptionSpec::new("iterations", &["iters"], "-n", Number(1, 1 << 30)),
    OptionSpec::new("warmup", &["warmup_iters", "warm_up"], "-w", Number(0, 1 << 30)),
    OptionSpec::new("aggregate", &["agg_iters"], "-m", Number(1, 1 << 20)),
    OptionSpec::new("check", &[], "-c", Bit),
    OptionSpec::new("blocking", &[], "-z", Bit),
    OptionSpec::new("datatype", &["type", "dtype"], "-d", Choice(DATATYPES)),
    OptionSpec::new(
        "reduce_op",
        &["op", "redop"],
        "-o",
        Choice(&["sum", "prod", "min", "max", "avg", "all"]),
    ),
    OptionSpec::new("root", &[], "-r", Number(0, 1 << 30)),
    OptionSpec::new("graph_launches", &["cudagraph"], "-G", Number(0, 1 << 20)),
    OptionSpec::new("register", &["local_register"], "-R", Number(0, 2)),
];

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

pub struct Nccl;

impl Suite for Nccl {
    fn name(&self) -> &'static str {
        NAME
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn invocation(&self, benchmark: &Benchmark, request: &Request) -> Result<Invocation> {
        let layout = request.layout;
        let splits = layout.placement == Placement::NetworkOnly;
        let group = if splits { layout.nodes } else { layout.ranks() };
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
        for (option, value, component, since) in LATER_VALUES {
            if request.option(option) == Some(value) {
                let what = format!("`{option}: {value}`");
                request.software.require(component, &since.parse()?, &what)?;
            }
        }
        let mut options = request.options.clone();
        options.entry("step".to_owned()).or_insert_with(|| "2".to_owned());
        options.entry("warmup".to_owned()).or_insert_with(|| DEFAULT_WARMUP.to_owned());

        let mut invocation = Invocation::default();
        invocation.command.push(format!(
            "{}/{}_perf",
            request.software.path("nccl-tests"),
            benchmark.test()
        ));
        invocation.command.extend(request.sizes.unwrap_or(DEFAULT_SIZES).flags("-b", "-e"));
        invocation.command.extend(options::flags(OPTIONS, &options));
        invocation.command.extend(["-g", "1"].map(String::from));
        if splits {
            let (name, value) = split_by_local_rank(request)?;
            invocation.env.insert(name.to_owned(), value);
            self.time_slowest_rank(&mut invocation.command);
        }
        Ok(invocation)
    }

    fn has_network_only(&self) -> bool {
        true
    }

    fn time_slowest_rank(&self, command: &mut Vec<String>) {
        if !times_slowest_rank(command) {
            command.extend(SLOWEST_RANK.map(String::from));
        }
    }

    fn method(&self, _: &str, command: &[String], _: &[String]) -> Option<Method> {
        let is_chosen = times_slowest_rank(command);
        let what = if is_chosen { "the slowest rank's time" } else { "the mean time of all ranks" };
        Some(Method { what, is_chosen })
    }

    fn reader(&self, _: Hints) -> Result<Box<dyn Reader>> {
        Ok(Box::<reader::RunReader>::default())
    }

    fn read_json(&self, document: &serde_json::Value) -> Option<Box<dyn Reader>> {
        json::read(document).map(|reader| Box::new(reader) as _)
    }

    fn respell(&self, name: String) -> String {
        let name = name.replacen("nccl-tests/", "nccl/", 1);
        let name = name.strip_suffix("_perf").unwrap_or(&name);
        let joined = [
            ("allreduce", "all_reduce"),
            ("allgather", "all_gather"),
            ("reducescatter", "reduce_scatter"),
            ("all_to_all", "alltoall"),
        ];
        let known =
            joined.iter().find(|(typed, _)| name.strip_prefix("nccl/").unwrap_or(name) == *typed);
        known.map_or_else(|| name.to_owned(), |(_, test)| format!("nccl/{test}"))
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
