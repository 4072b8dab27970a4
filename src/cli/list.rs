use std::io::Write;
use std::path::Path;

use crate::app::answer::Exit;
use crate::app::built_in_sweep;
use crate::model::Instance;
use crate::report::{Cell, Format, Sheet, row};
use crate::stack::{self, read_stack};
use crate::suites::{self, Ranks};
use crate::util::builtin::FileKind;
use crate::util::{Result, yaml};

/// Show what is built in
#[derive(clap::Args)]
pub struct Arguments {
    /// What to list [default: everything]
    #[arg(value_enum, ignore_case = true)]
    topic: Option<Topic>,
    /// Only the benchmarks that this name or pattern selects
    pattern: Option<String>,
    /// How to print it
    #[arg(long, value_enum, ignore_case = true, default_value_t, requires_ifs = [("csv", "topic"), ("json", "topic")])]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Topic {
    Profiles,
    Sweeps,
    Benchmarks,
    Components,
    Instances,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let all = <Topic as clap::ValueEnum>::value_variants();
    for topic in arguments.topic.as_ref().map_or(all, std::slice::from_ref) {
        let sheet = match topic {
            Topic::Profiles => profiles(),
            Topic::Sweeps => sweeps(),
            Topic::Benchmarks => benchmarks(arguments.pattern.as_deref().unwrap_or("*")),
            Topic::Components => components(),
            Topic::Instances => instances(),
        }?;
        if arguments.topic.is_none() {
            writeln!(out, "\n{topic:?}\n")?;
        }
        sheet.write(out, arguments.format)?;
    }
    Ok(Exit::Success)
}

fn profiles() -> Result<Sheet> {
    let mut sheet =
        Sheet::new(&["name", "description", "cuda", "efa", "aws-ofi-nccl", "nccl", "nvshmem"]);
    for (name, text) in FileKind::Profile.all() {
        let stack = read_stack(&yaml::parse_built_in(name, text, Path::new("."))?, &[])?;
        let version = |component: &String| {
            Cell::from(stack.pin(component).and_then(|pin| pin.version.as_ref()))
        };
        let versions = Vec::from_iter(sheet.header[2..].iter().map(version));
        sheet.add([row![name, &stack.description], versions].concat());
    }
    Ok(sheet)
}

fn sweeps() -> Result<Sheet> {
    let mut sheet = Sheet::new(&["name", "description"]);
    for (name, text) in FileKind::Sweep.all() {
        sheet.add(row![name, built_in_sweep(name, text, Path::new("."))?.description]);
    }
    Ok(sheet)
}

fn benchmarks(pattern: &str) -> Result<Sheet> {
    let mut sheet = Sheet::new(&["name", "ranks", "since", "options"]);
    for benchmark in suites::select(pattern)? {
        let ranks = match benchmark.ranks {
            Ranks::Pair if benchmark.one_node_only.is_some() => "two, on one node",
            Ranks::Pair => "two",
            Ranks::PerGpu => "one per GPU",
            Ranks::PerNode | Ranks::SharingGpus => "any",
        };
        let since =
            benchmark.since.as_ref().map(|version| format!("v{version}")).unwrap_or_default();
        sheet.add(row![&benchmark.name, ranks, &since, &benchmark.options.join(" ")]);
    }
    Ok(sheet)
}

fn components() -> Result<Sheet> {
    let mut sheet = Sheet::new(&["name", "title", "from", "newest"]);
    for component in stack::components()? {
        sheet.add(row![
            &component.name,
            &component.title,
            &component.origin_names().join(" "),
            &component.newest,
        ]);
    }
    Ok(sheet)
}

fn instances() -> Result<Sheet> {
    let mut sheet =
        Sheet::new(&["name", "arch", "gpu", "gpus", "sm", "efa_devices", "network_gbps"]);
    for instance in stack::instances()? {
        let Instance { name, arch, gpu, gpus, sm, efa_devices, network_gbps, .. } = instance;
        sheet.add(row![name, arch.name(), gpu, gpus, sm, efa_devices, network_gbps]);
    }
    Ok(sheet)
}
