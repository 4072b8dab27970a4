//! The groups of flags that several commands take.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::ui;
use crate::analysis::assess::Given;
use crate::app::answer::{self, Exit};
use crate::app::execution::Execution;
use crate::app::inputs::{Listing, LogOptions};
use crate::app::place::Place;
use crate::app::selection::Selection;
use crate::app::{SweepRequest, assess};
use crate::model::{NodeHours, Plan, RunLabels, parse_threshold};
use crate::report::{Report, VerdictFormat};
use crate::stack::{Override, Stack, load_stack};
use crate::sweep::Repeats;
use crate::util::{Result, WithContext, deadline, interrupt, names};

#[derive(clap::Args, Default)]
pub struct PinArguments {
    /// Change a pin or setting: nccl=2.27.7, nvshmem.from=binary, nccl.patches=fix.patch, cufftmp=none, instance=p5en.48xlarge
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<Override>,
    /// Go on with versions that are known not to work together
    #[arg(long)]
    force: bool,
}

impl PinArguments {
    /// The checked stack, not yet held to its lock file.
    pub fn unlocked_stack(&self, profile: &str) -> Result<Stack> {
        load_stack(profile, Path::new("."), &self.set)?.checked(self.force)
    }

    /// The checked and locked stack, with its warnings shown.
    pub fn stack(&self, profile: &str) -> Result<Stack> {
        self.stack_without_network(profile)?.with_commits()
    }

    /// The same, except that a ref has its commit only if that is locked.
    pub fn stack_without_network(&self, profile: &str) -> Result<Stack> {
        let stack = self.unlocked_stack(profile)?.held_to_lock_file()?;
        stack.warnings.iter().for_each(|warning| ui::warn(format!("{}: {warning}", stack.name)));
        Ok(stack)
    }
}

#[derive(clap::Args)]
pub struct OnlyArguments {
    /// Only these tests: a name or pattern as under `run:`, with any of nodes=N, ranks=N, image=NAME, placement=NAME and AXIS=VALUE
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
}

impl OnlyArguments {
    pub fn selection(&self) -> Result<Selection> {
        Selection::parse(&self.only)
    }
}

#[derive(clap::Args)]
pub struct ShownArguments {
    /// Write out the value of this variable of `env`, which is no secret
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    show_env: Vec<String>,
}

impl ShownArguments {
    pub fn names(&self, plan: &Plan) -> Result<Vec<String>> {
        let of_steps = plan.configurations.iter().flat_map(|test| test.env.keys());
        let of_profiles = plan.images.iter().flat_map(|image| image.profile_env.keys());
        let known = BTreeSet::from_iter(of_steps.chain(of_profiles).map(String::as_str));
        let resolve =
            |typed: &String| names::resolve("variable", typed, &Vec::from_iter(known.clone()));
        let names = self.show_env.iter().map(|typed| resolve(typed).map(str::to_owned));
        names.collect::<Result<_>>().context("--show-env")
    }
}

#[derive(clap::Args)]
pub struct BudgetArguments {
    /// The most node-hours to use in all, instead of the sweep's `max_node_hours`
    #[arg(long, value_name = "N")]
    max_node_hours: Option<String>,
}

impl BudgetArguments {
    pub fn max_node_hours(&self) -> Result<Option<NodeHours>> {
        self.max_node_hours.as_deref().map(str::parse).transpose().context("--max-node-hours")
    }
}

#[derive(clap::Args)]
pub struct PlaceArguments {
    /// Run in this shell's allocation, or fail [default: there, if it has what the tests need]
    #[arg(long, conflicts_with = "submit")]
    in_allocation: bool,
    /// Ask the queue for nodes, even inside an allocation
    #[arg(long)]
    submit: bool,
}

impl PlaceArguments {
    pub fn place(&self) -> Place {
        match (self.in_allocation, self.submit) {
            (true, _) => Place::Allocation,
            (_, true) => Place::Queue,
            _ => Place::Best,
        }
    }
}

#[derive(clap::Args)]
pub struct ExecutionArguments {
    /// Stop everything by then: after a time such as 90m, or at one such as 06:00 or 2027-03-01T06:00
    #[arg(long, value_name = "TIME")]
    deadline: Option<String>,
    /// Cancel the jobs if this command is interrupted, killed or fails, as when CI is cancelled
    #[arg(long)]
    cancel_on_exit: bool,
    #[command(flatten)]
    place: PlaceArguments,
}

impl ExecutionArguments {
    /// From now on, a signal or the deadline only asks us to stop.
    pub fn begin(&self) -> Result<Execution> {
        interrupt::catch()?;
        let parse = |typed| deadline::parse(typed, &jiff::Zoned::now());
        let deadline = self.deadline.as_deref().map(parse).transpose().context("--deadline")?;
        if let Some(deadline) = deadline {
            let left = jiff::Timestamp::now().duration_until(deadline).unsigned_abs();
            interrupt::request_at(Instant::now() + left);
        }
        let (place, cancels_on_exit) = (self.place.place(), self.cancel_on_exit);
        Ok(Execution { place, deadline, cancels_on_exit, ..Execution::default() })
    }
}

#[derive(clap::Args)]
pub struct SweepArguments {
    /// The run folder, on a file system that the nodes share [default: runs/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A cluster file to use instead of the sweep's `cluster`
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// An image to use instead of the sweep's `images`; the first is the baseline
    #[arg(long, value_name = "[NAME=]IMAGE")]
    image: Vec<String>,
    /// Launches of each test with each image, or auto, instead of the sweep's `repeats`; for a run folder, the count to reach
    #[arg(long)]
    repeats: Option<Repeats>,
    #[command(flatten)]
    only: OnlyArguments,
    /// Mark the run, as with commit=1a2b3c4; `parse` gives the labels with every value
    #[arg(long, value_name = "NAME=VALUE")]
    label: Vec<String>,
    #[command(flatten)]
    budget: BudgetArguments,
}

/// Each value of `--image`, with its name if it is given one.
pub fn named_images(typed: &[String]) -> Vec<(Option<String>, String)> {
    let named = |typed: &String| match typed.split_once('=') {
        Some((name, image)) if !name.contains('/') => (Some(name.to_owned()), image.to_owned()),
        _ => (None, typed.clone()),
    };
    typed.iter().map(named).collect()
}

impl SweepArguments {
    pub fn request(self, sweep: String) -> Result<SweepRequest> {
        Ok(SweepRequest {
            sweep,
            output: self.output,
            cluster: self.cluster,
            images: named_images(&self.image),
            repeats: self.repeats,
            only: self.only.selection()?,
            labels: RunLabels::parse(&self.label).context("--label")?,
            max_node_hours: self.budget.max_node_hours()?,
        })
    }
}

#[derive(clap::Args)]
pub struct LogArguments {
    /// The benchmark, where a log leaves that open
    #[arg(long, value_name = "NAME")]
    test: Option<String>,
    /// Count a run over TCP sockets as invalid, even if its log shows no attempt at EFA
    #[arg(long)]
    expect_efa: bool,
    #[command(flatten)]
    pub only: OnlyArguments,
}

impl LogArguments {
    /// Says what it skips.
    pub fn list(&self, paths: &[PathBuf]) -> Result<Listing> {
        self.list_on(None, paths)
    }

    /// For logs that ran on so many nodes, if the user has said.
    pub fn list_on(&self, nodes: Option<u32>, paths: &[PathBuf]) -> Result<Listing> {
        let (test, only) = (self.test.clone(), self.only.selection()?);
        let listing = LogOptions { test, expect_efa: self.expect_efa, nodes, only }.list(paths)?;
        listing.notes.iter().for_each(ui::say);
        Ok(listing)
    }
}

#[derive(clap::Args)]
pub struct HardwareArguments {
    /// The EC2 instance type that it ran on [default: the run's, or what the log makes certain]
    #[arg(long, value_name = "TYPE")]
    instance: Option<String>,
    /// The number of nodes, for logs that don't tell it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    nodes: Option<u32>,
}

impl HardwareArguments {
    pub fn given(&self) -> Result<Given<'static>> {
        let instance =
            self.instance.as_deref().map(assess::instance).transpose().context("--instance")?;
        Ok(Given { instance, nodes: self.nodes })
    }
}

#[derive(clap::Args)]
pub struct VerdictArguments {
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    pub threshold: Option<f64>,
    /// Exit with 1, and not 3, if anything is inconclusive
    #[arg(long)]
    pub strict: bool,
    /// List every range of sizes, and not only the changes
    #[arg(long)]
    pub detail: bool,
    /// How to print the verdict
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub format: VerdictFormat,
}

impl VerdictArguments {
    /// Whether the output must fit in a pull request's comment.
    pub fn is_comment(&self) -> bool {
        self.format == VerdictFormat::Markdown && !self.detail
    }

    /// Prints the report, and tells what it comes to.
    pub fn print(&self, report: &Report, out: &mut dyn Write) -> Result<Exit> {
        report.write(out, self.format, self.detail, self.strict)?;
        out.flush()?;
        if matches!(self.format, VerdictFormat::Csv | VerdictFormat::Junit) {
            report.warnings().into_iter().for_each(ui::warn);
        }
        Ok(answer::of_report(report, self.strict))
    }
}
