use std::io::Write;
use std::path::{Path, PathBuf};

use super::shared::{LogArguments, ui};
use crate::app::answer::{self, Exit};
use crate::app::inputs::{Inputs, Source};
use crate::model::{Run, Status};
use crate::report::{self, Format};
use crate::util::{Error, Result, text};

/// Read benchmarks' logs into tables, and say what went wrong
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

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let Inputs { sources, errors, .. } = arguments.logs.read(&arguments.paths)?;
    let mut runs = Vec::new();
    let mut outcome = if errors.is_empty() { Exit::Success } else { Exit::Error };
    for Source { path, runs: found, .. } in Source::merged(sources.into_iter().flatten()) {
        outcome = outcome.max(answer::of_runs(&found));
        say_what_is_left_out(&path, &found);
        runs.extend(
            found.into_iter().filter(|run| run.has_log() && (run.stands() || arguments.summary)),
        );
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

    Ok(outcome)
}

fn say_what_is_left_out(path: &Path, runs: &[Run]) {
    let count = |holds: fn(&Run) -> bool| runs.iter().filter(|run| holds(run)).count();
    let (path, steps) = (path.display(), count(|run| !run.is_retried()));
    let (missing, retried) = (count(Run::is_pending), count(Run::is_retried));
    if missing > 0 {
        ui::warn(format!("{missing} of the {steps} steps in {path} have not run to their end"));
    }
    if let skipped @ 1.. = count(Run::is_skipped) {
        ui::warn(format!("{skipped} of the {steps} steps in {path} were skipped after a failure"));
    }
    if retried > 0 {
        ui::warn(format!(
            "in {path}, {} failed and then got a retry",
            text::count(retried, "attempt")
        ));
    }
    for run in runs.iter().filter(|run| run.is_blank()) {
        ui::error(
            &Error::new(format!("{} has no usable value: {}", run.source, run.cause()))
                .hint("use the whole, unedited log"),
        );
    }
}
