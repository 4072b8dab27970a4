use std::io::Write;
use std::path::PathBuf;

use super::inputs::{LogArguments, Source};
use super::{Outcome, ui};
use crate::config::Result;
use crate::measurement::{Run, Status};
use crate::report::{self, Format};

/// Read logs of NVSHMEM perftests, nccl-tests and FFTs into tables, and say what went wrong
#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, folders of logs, run folders, or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How to print them
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// One line for each test: its small-message latency and peak bandwidth
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    logs: LogArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    let (sources, errors) = arguments.logs.read(&arguments.paths)?;
    let mut runs = Vec::new();
    for Source { path, runs: found, unstarted, .. } in sources.into_iter().flatten() {
        if !unstarted.is_empty() {
            let (missing, all) = (unstarted.len(), unstarted.len() + found.len());
            ui::warn(format!("{missing} of the {all} steps in {} have not run", path.display()));
        }
        runs.extend(found);
    }
    match arguments.summary {
        _ if runs.is_empty() && arguments.format.is_for_people() => {}
        true => report::write_summary(out, &Vec::from_iter(&runs), arguments.format)?,
        false => report::write_runs(out, &runs, arguments.format)?,
    }
    out.flush()?;
    // Tables show the findings themselves.
    for run in
        runs.iter().filter(|run| run.status() != Status::Ok && !arguments.format.is_for_people())
    {
        ui::say(format!("{}: {}", run.source, run.benchmark()));
        report::describe_findings(run).iter().for_each(|line| ui::say(format!("  {line}")));
    }
    errors.iter().for_each(ui::error);
    let outcome = if errors.is_empty() { outcome_of(&runs) } else { Outcome::CouldNot };
    // The process is about to end, and freeing a million values one by one would only delay that.
    std::mem::forget(runs);
    Ok(outcome)
}

pub fn outcome_of<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Outcome {
    if runs.into_iter().all(|run| run.status().is_usable()) { Outcome::Fine } else { Outcome::No }
}
