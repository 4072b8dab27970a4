use std::io::Write;
use std::path::{Path, PathBuf};

use super::shared::{BudgetArguments, ExecutionArguments, OnlyArguments, Terminal, ui};
use crate::app::SweepRequest;
use crate::app::answer::{self, Exit};
use crate::app::bisect::Bisection;
use crate::app::execution::Execution;
use crate::image::BuildOptions;
use crate::model::parse_threshold;
use crate::report::{Format, bisect_lines, describe_worst_case, write_bisection};
use crate::stack::BisectSpace;
use crate::sweep::Repeats;
use crate::util::{Result, text};

/// Find the pin, or the smallest set of pins, that causes a regression
///
/// It builds and runs stacks between the two profiles. The same command picks up an interrupted
/// search. Exits with 1 if BAD has regressed, and with 3 if that is not ruled out.
#[derive(clap::Args)]
pub struct Arguments {
    /// The profile that is fast
    good: String,
    /// The profile that has regressed
    bad: String,
    /// A sweep that shows the regression; its own `images` are not used
    sweep: String,
    /// The folder for its images and runs [default: runs/bisect-GOOD-BAD]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A cluster file to use instead of the sweep's `cluster`
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// Launches of each test with each image, or auto, instead of the sweep's `repeats`
    #[arg(long)]
    repeats: Option<Repeats>,
    #[command(flatten)]
    only: OnlyArguments,
    #[command(flatten)]
    budget: BudgetArguments,
    #[command(flatten)]
    execution: ExecutionArguments,
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// If one pin is the cause, go on to find the first of its releases that has the regression
    #[arg(long)]
    releases: bool,
    /// Docker's network for the builds, such as host
    #[arg(long)]
    network: Option<String>,
    /// Show the pins, the builds and the node-hours, and stop
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let execution = arguments.execution.begin()?;
    let space = BisectSpace::new(&arguments.good, &arguments.bad)?;
    let Arguments { sweep, output, cluster, repeats, .. } = arguments;
    let (only, max_node_hours) = (arguments.only.selection()?, arguments.budget.max_node_hours()?);
    let request = SweepRequest {
        sweep,
        output,
        cluster,
        repeats,
        only,
        max_node_hours,
        ..SweepRequest::default()
    };
    let mut bisection = Bisection::new(&space, &request, Path::new("."), arguments.threshold)?;
    bisection.searches_releases = arguments.releases;
    let cost = bisection.cost()?;
    space.changes.iter().for_each(|change| {
        ui::say(format!(
            "{}: {} to {}",
            change.name,
            text::shorten(&change.good, 80),
            text::shorten(&change.bad, 80)
        ))
    });
    let search = match space.changes.len() {
        1 if cost.max_tries == 0 => "it takes only the two profiles' images".to_owned(),
        1 => format!(
            "it takes up to {} beside the two profiles' images",
            text::count(cost.max_tries, "build")
        ),
        _ => format!(
            "the rules allow {} with some of each profile's pins. If one pin is the cause, it takes up to {} beside the two profiles' images",
            text::count(cost.compatible, "stack"),
            text::count(cost.max_tries, "build"),
        ),
    };
    let condition = "if every step ran into its time-out";
    ui::say(format!(
        "{search}, and {}",
        describe_worst_case(cost.max_node_hours, cost.budget, condition)
    ));
    if arguments.dry_run {
        return Ok(Exit::Success);
    }
    let options = BuildOptions { network: arguments.network.clone(), ..BuildOptions::default() };
    let execution = Execution { shares_budget_in: Some(bisection.root.clone()), ..execution };
    let result = bisection.run(&mut Terminal { options, execution, ..Terminal::default() })?;
    if arguments.format == Format::Csv {
        bisect_lines(&space.changes, &result).iter().for_each(ui::say);
    }
    write_bisection(out, &space.changes, &result, arguments.format)?;
    out.flush()?;
    if result.releases.is_none() && result.releases_between > 0 {
        let releases = text::count(result.releases_between, "release");
        ui::hint(format!(
            "add --releases to this command to search the {releases} between its two pins"
        ));
    }
    Ok(answer::of_bisection(&result))
}
