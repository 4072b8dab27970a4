use std::io::Write;
use std::path::Path;

use super::Outcome;
use crate::config::Result;
use crate::config::builtin::Kind;
use crate::config::yaml::Node;
use crate::report::{Format, Sheet};
use crate::stack::{self, Instance, Stack};
use crate::suites::{self, Ranks};
use crate::sweep::{Overrides, Sweep};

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

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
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
    Ok(Outcome::Fine)
}

fn profiles() -> Result<Sheet> {
    let mut sheet =
        Sheet::new(&["name", "description", "cuda", "efa", "aws-ofi-nccl", "nccl", "nvshmem"]);
    for (name, text) in Kind::Profile.all() {
        let stack = Stack::read(&Node::built_in(name, text, Path::new("."))?, &[])?;
        let version = |component: &String| {
            stack
                .pin(component)
                .and_then(|pin| Some(pin.version.as_ref()?.to_string()))
                .unwrap_or_default()
        };
        let versions: Vec<_> = sheet.header[2..].iter().map(version).collect();
        sheet.add([name.to_owned(), stack.description.clone()].into_iter().chain(versions));
    }
    Ok(sheet)
}

fn sweeps() -> Result<Sheet> {
    let mut sheet = Sheet::new(&["name", "description"]);
    for (name, text) in Kind::Sweep.all() {
        sheet.add([
            name,
            &Sweep::read(&Node::built_in(name, text, Path::new("."))?, &Overrides::default())?
                .description,
        ]);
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
        sheet.add([&benchmark.name, ranks, &since, &benchmark.options.join(" ")]);
    }
    Ok(sheet)
}

fn components() -> Result<Sheet> {
    let mut sheet = Sheet::new(&["name", "title", "from", "newest"]);
    for component in stack::components()? {
        sheet.add([
            &component.name,
            &component.title,
            &component.origin_names().join(" "),
            &component.newest.to_string(),
        ]);
    }
    Ok(sheet)
}

fn instances() -> Result<Sheet> {
    let mut sheet =
        Sheet::new(&["name", "arch", "gpu", "gpus", "sm", "efa_devices", "network_gbps"]);
    for instance in Instance::all()? {
        let numbers = [instance.gpus, instance.sm, instance.efa_devices, instance.network_gbps]
            .map(|number| number.to_string());
        sheet.add(
            [instance.name, instance.arch.name().to_owned(), instance.gpu]
                .into_iter()
                .chain(numbers),
        );
    }
    Ok(sheet)
}
