use std::io::Write;
use std::path::PathBuf;

use super::driver::Terminal;
use super::plan::SweepArguments;
use super::{Outcome, answer, run_start, ui};
use crate::analysis::nodes::{Diagnosis, RETRIALS, State, Survey, USUAL_THRESHOLD};
use crate::config::{Result, interrupt, text};
use crate::investigate::nodes;
use crate::launch::topology;
use crate::measurement::parse_threshold;
use crate::report::{Findings, Format};
use crate::store::RunNames;

/// Of its default folders.
const NAME: &str = "nodes";

/// Find slow and failing nodes, by running one test on pairs of them
///
/// It takes five rounds at most, and changes nothing in Slurm. Its folder is runs/nodes unless -o
/// names another. Exits with 1 if a node is slow or failing, and with 3 if one could not be cleared.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep of one test on two nodes
    #[arg(default_value = "node-check")]
    sweep: String,
    /// The nodes to test, as in gpu-[1-64] [default: the partition's idle nodes]
    #[arg(short = 'w', long, value_name = "LIST")]
    nodelist: Option<String>,
    /// The smallest slowdown that counts, in percent [default: the sweep's, or 10]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// Show the nodes and the cost, and submit nothing
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    #[command(flatten)]
    options: SweepArguments,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    interrupt::catch()?;
    let options = &arguments.options;
    let mut sweep = options.load(&arguments.sweep)?;
    let (mut plan, named) = (sweep.plan()?, arguments.nodelist.as_deref());
    let root = options.output.clone().unwrap_or_else(|| {
        let names = RunNames::of(NAME);
        let interrupted =
            names.existing().into_iter().find(|path| nodes::is_interrupted(path, &plan, named));
        interrupted.unwrap_or_else(|| names.next())
    });
    let threshold = arguments.threshold.or(plan.configurations[0].threshold_percent);
    let begun = nodes::begin(&root, &plan, named, threshold.unwrap_or(USUAL_THRESHOLD))?;
    let (count, switches) = (begun.survey.nodes.len(), begun.survey.leaves().len());
    let names = Vec::from_iter(begun.survey.nodes.iter().map(|node| node.name.as_str()));
    ui::say(format!(
        "{} ({}) under {}; at most {:.1} node-hours a round (if every step ran into its time-out), for {} rounds, and {RETRIALS} more of suspects",
        text::count(count, "node"),
        topology::compress(&plan.cluster, &names)?,
        if switches > 1 { format!("{switches} switches") } else { "no known topology".to_owned() },
        plan.max_cost()?.node_hours * (count / 2) as f64,
        begun.survey.screenings(),
    ));
    for (node, state) in begun.survey.left_out.iter().filter(|_| named.is_some()) {
        ui::warn(format!("{node} is left out, as its state is {state}"));
    }
    if arguments.dry_run {
        return Ok(Outcome::Fine);
    }
    let mut terminal = Terminal::default();
    run_start::build_images(&sweep, &mut terminal)?;
    sweep = options.load(&arguments.sweep)?;
    plan = sweep.plan()?;
    SweepArguments::register(NAME, &root);
    sweep.warnings.iter().chain(&plan.notes).for_each(ui::warn);
    let survey = nodes::run(&root, begun, &plan, &sweep.text, &mut terminal)?;
    let compress = |names: &[&str]| topology::compress(&plan.cluster, names).ok();
    show(&survey, compress, arguments.format, root.join(answer::PAGE), out)
}

/// Prints the findings, and writes the page.
pub fn show(
    survey: &Survey,
    compress: impl Fn(&[&str]) -> Option<String>,
    format: Format,
    page: PathBuf,
    out: &mut dyn Write,
) -> Result<Outcome> {
    let diagnosis = Diagnosis::of(survey);
    let faulty = diagnosis.named(State::Switch..);
    let exclude = Some(&faulty).filter(|names| !names.is_empty()).and_then(|names| compress(names));
    crate::report::write_nodes(
        out,
        &diagnosis,
        &exclude.unwrap_or_else(|| faulty.join(",")),
        format,
    )?;
    out.flush()?;
    answer::write_page(&Findings { nodes: Some(&diagnosis), ..Findings::default() }, &page)?;
    Ok(match diagnosis.named(State::Unsettled..)[..] {
        _ if diagnosis.has_faults() => Outcome::No,
        [] => Outcome::Fine,
        _ => Outcome::Inconclusive,
    })
}
