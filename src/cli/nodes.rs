use std::io::Write;

use super::shared::{ExecutionArguments, SweepArguments, Terminal, output, ui};
use crate::analysis::assess::Given;
use crate::analysis::nodes::MAX_RETRIALS;
use crate::app::answer::Exit;
use crate::app::execution::Execution;
use crate::app::nodes::PreparedCheck;
use crate::app::page::PAGE;
use crate::backend::backend_of;
use crate::model::{NodeHours, parse_threshold};
use crate::report::{Format, describe_left_out};
use crate::util::{Result, text};

/// Find slow and failing nodes, by running one test on pairs of them
///
/// It takes two or three rounds of all nodes and up to twelve more to retest suspects, and changes nothing in
/// Slurm. Its folder is runs/nodes unless -o names another. Exits with 1 if a node is slow,
/// failing or broken, and with 3 if one was not tested or could not be cleared.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep of one test on two nodes
    #[arg(default_value = "node-check")]
    sweep: String,
    /// The nodes to test, as in gpu-[1-64] [default: the partition's idle nodes]
    #[arg(short = 'w', long, value_name = "LIST")]
    nodelist: Option<String>,
    /// The smallest slowdown that counts, in percent [default: the sweep's, which is 4 in node-check, or 10]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// Show the nodes and the cost, and submit nothing
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    #[command(flatten)]
    options: SweepArguments,
    #[command(flatten)]
    execution: ExecutionArguments,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let execution = arguments.execution.begin()?;
    let (request, named) =
        (arguments.options.request(arguments.sweep)?, arguments.nodelist.as_deref());
    let prepared = PreparedCheck::new(&request, named, arguments.threshold)?;
    let (plan, begun) = (&prepared.plan, &prepared.stored);
    let (count, switches) = (begun.node_check.nodes.len(), begun.node_check.leaves().len());
    let names = Vec::from_iter(begun.node_check.nodes.iter().map(|node| node.name.as_str()));
    ui::say(format!(
        "{} ({}) under {}; at most {} node-hours a round (if every step ran into its time-out), for {} rounds, and up to {MAX_RETRIALS} more to retest suspects{}",
        text::count(count, "node"),
        backend_of(&plan.cluster)?.node_list(&plan.cluster, &names)?,
        if switches > 1 { format!("{switches} switches") } else { "no known topology".to_owned() },
        NodeHours(plan.max_cost()?.node_hours.0 * (count / 2) as f64).rounded_up(),
        begun.node_check.screenings(),
        plan.max_node_hours
            .map(|all| format!("; at most {all} in all (the budget)"))
            .unwrap_or_default(),
    ));
    describe_left_out(&begun.node_check.left_out).into_iter().for_each(ui::warn);
    if arguments.dry_run {
        return Ok(Exit::Success);
    }
    let (cluster, root) = (plan.cluster.clone(), prepared.root.clone());
    let execution = Execution { shares_budget_in: Some(root.clone()), ..execution };
    let finished = prepared.run(&mut Terminal { execution, ..Terminal::default() })?;
    output::show_nodes(
        (&root, &finished),
        Some(&cluster),
        Given::default(),
        arguments.format,
        &root.join(PAGE),
        out,
    )
}
