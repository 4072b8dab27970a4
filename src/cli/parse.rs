use std::io::Write;
use std::path::{Path, PathBuf};

use super::shared::{LogArguments, ui};
use crate::app::answer::{self, Exit};
use crate::app::inputs::Source;
use crate::model::{Run, Status};
use crate::report::{self, Format, OpenMetrics, ParseFormat, RunWriter, Summary};
use crate::util::{Error, Result, text};

/// Read benchmarks' logs into tables, and say what went wrong
#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, folders of logs, run folders, or - for standard input
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// How to print them; openmetrics has the median of each test and size, for Prometheus
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: ParseFormat,
    /// One line for each test: its small-message latency and peak bandwidth
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    logs: LogArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let (listing, tables) = (arguments.logs.list(&arguments.paths)?, arguments.format.of_tables());
    if arguments.summary && tables.is_none() {
        return Err(Error::new("--summary has no OpenMetrics form")
            .hint("leave it out, for the values by size"));
    }
    let (only, format) = (listing.only.clone(), tables.unwrap_or(Format::Csv));
    let mut metrics = tables.is_none().then(OpenMetrics::default);
    let has_rows = !arguments.summary && metrics.is_none();
    let mut writer = has_rows.then(|| RunWriter::start(out, format)).transpose()?;
    let (mut summary, mut errors, mut outcome) = (Summary::new(format), Vec::new(), Exit::Success);
    for (sources, mut unreadable) in listing.read_in_batches() {
        errors.append(&mut unreadable);
        let mut runs = Vec::new();
        for Source { path, runs: found, .. } in sources {
            outcome = outcome.max(answer::of_runs(&found));
            say_what_is_left_out(&path, &found);
            let is_shown = |run: &Run| run.has_log() && (run.stands() || arguments.summary);
            runs.extend(found.into_iter().filter(is_shown));
        }
        match (&mut writer, &mut metrics) {
            (Some(writer), _) => writer.write(out, &runs)?,
            (_, Some(metrics)) => {
                metrics.add(&Vec::from_iter(runs.iter().filter(|it| !it.is_pending())))
            }
            _ => summary.add(&Vec::from_iter(&runs)),
        }
        out.flush()?;
        // Tables show the findings themselves.
        if !format.is_for_people() {
            say_findings(&runs);
        }
    }
    match (writer, metrics) {
        (Some(writer), _) => writer.finish(out)?,
        (_, Some(metrics)) => metrics.write(out)?,
        _ if summary.is_empty() && format.is_for_people() => {}
        _ => summary.write(out)?,
    }
    out.flush()?;
    errors.extend(only.check().err());
    errors.iter().for_each(ui::error);
    Ok(if errors.is_empty() { outcome } else { Exit::Error })
}

fn say_findings(runs: &[Run]) {
    for run in runs.iter().filter(|run| run.status() != Status::Ok) {
        ui::say(format!("{}: {}", run.source, run.benchmark()));
        report::describe_findings(run).iter().for_each(|line| ui::say(format!("  {line}")));
    }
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
    if let lost @ 1.. = count(|run| run.is_unmeasured() && !run.is_skipped()) {
        ui::warn(format!(
            "{lost} of the {steps} steps in {path} have lost their log or their record"
        ));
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
