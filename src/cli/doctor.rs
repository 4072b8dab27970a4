use std::io::Write;
use std::path::PathBuf;

use super::shared::{OnlyArguments, RunDisplay, ui};
use crate::app::answer::Exit;
use crate::app::doctor::DoctorTarget;
use crate::app::follow::Event;
use crate::backend::Check;
use crate::report::{Format, Sheet, row};
use crate::util::{Result, interrupt, text};

/// Check that this host can build images and start jobs, and with --cluster, the nodes too
///
/// Exits with 1 if it finds a problem.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep or a cluster file to check [default: Slurm's default partition, with pyxis]
    sweep: Option<String>,
    /// Run a short job that starts each image, and looks inside for the programs, GPUs, driver, EFA devices and memory; FILE is a cluster file or a sweep
    #[arg(long, value_name = "FILE")]
    cluster: Option<Option<String>>,
    /// The number of nodes for that job
    #[arg(long, default_value_t = 1, requires = "cluster", value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    /// Where the run folder will be, which the nodes must see
    #[arg(short, long, value_name = "DIR", default_value = "runs", requires = "cluster")]
    output: PathBuf,
    #[command(flatten)]
    only: OnlyArguments,
    /// How to print the checks
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let file = arguments.cluster.as_ref().and_then(Option::as_deref);
    let target =
        DoctorTarget::load(arguments.sweep.as_deref(), file, &arguments.only.selection()?)?;
    let mut checks = target.check_host()?;
    if arguments.cluster.is_some() {
        ui::say("waiting for a short job");
        interrupt::catch()?;
        let mut display = RunDisplay::new(target.is_local()?);
        let mut on_event = |event: Event| match event {
            // The table says what came of each step.
            Event::StepFinished(_) => {}
            other => display.show(other),
        };
        let of_nodes =
            target.check_nodes(arguments.nodes, &arguments.output, &checks, &mut on_event)?;
        checks.extend(of_nodes);
    }
    let mut sheet = Sheet::new(&["check", "status", "found", "remedy"]);
    for check in &checks {
        sheet.add(match &check.outcome {
            Ok(found) => row![&check.subject, "ok", found, ""],
            Err(problem) => {
                row![&check.subject, "problem", &problem.message, problem.hint.as_ref()]
            }
        });
    }
    sheet.write_compact(out, arguments.format)?;
    out.flush()?;
    for Check { subject, outcome } in &checks {
        if let Some(problem) = outcome.as_ref().err().filter(|problem| !problem.excerpt.is_empty())
        {
            ui::say(format!("{subject}: the log ends with"));
            problem.excerpt.iter().for_each(|line| ui::say(format!("  {line}")));
        }
    }
    let problems = checks.iter().filter(|check| check.outcome.is_err()).count();
    ui::say(format!(
        "{} in {}",
        text::count(problems, "problem"),
        text::count(checks.len(), "check")
    ));
    Ok(if problems == 0 { Exit::Success } else { Exit::Failure })
}
