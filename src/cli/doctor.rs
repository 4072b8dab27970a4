use std::io::Write;

use super::{Outcome, ui};
use crate::config::Result;
use crate::launch::doctor;
use crate::report::{Format, Sheet};
use crate::sweep::{Cluster, Overrides, Sweep};

/// Check that this host can build images and start jobs, and with --cluster, the nodes too
///
/// Exits with 1 if it finds a problem.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep whose cluster and images to check [default: Slurm's default partition, with pyxis]
    sweep: Option<String>,
    /// Run a short job that looks for GPUs, EFA devices, gdrdrv, the memlock limit and the images
    #[arg(long)]
    cluster: bool,
    /// The number of nodes for that job
    #[arg(long, default_value_t = 1, requires = "cluster", value_parser = clap::value_parser!(u32).range(1..))]
    nodes: u32,
    /// How to print the checks
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let (cluster, images) = match &arguments.sweep {
        Some(sweep) => {
            Sweep::load(sweep, &Overrides::default()).map(|sweep| (sweep.cluster, sweep.images))?
        }
        None => (Cluster::read(None, &mut Vec::new())?, Vec::new()),
    };
    let builds = arguments.sweep.is_none() || images.iter().any(|image| image.profile.is_some());
    let mut checks = if builds { doctor::check_builder() } else { Vec::new() };
    checks.extend(doctor::check_launcher(&cluster));
    if arguments.cluster {
        ui::say("waiting for a short job");
        checks.extend(doctor::check_nodes(&cluster, &images, arguments.nodes));
    }
    let mut sheet = Sheet::new(&["check", "status", "found", "remedy"]);
    for check in &checks {
        sheet.add(match &check.outcome {
            Ok(found) => [&check.subject, "ok", found, ""],
            Err(problem) => [
                &check.subject,
                "problem",
                &problem.message,
                problem.hint.as_deref().unwrap_or_default(),
            ],
        });
    }
    if arguments.format.is_for_people() { sheet.without_empty_columns() } else { sheet }
        .write(out, arguments.format)?;
    Ok(if checks.iter().all(|check| check.outcome.is_ok()) { Outcome::Fine } else { Outcome::No })
}
