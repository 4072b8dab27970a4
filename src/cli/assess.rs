use std::io::Write;
use std::path::{Path, PathBuf};

use super::shared::{HardwareArguments, LogArguments, ui};
use crate::analysis::assess::{Given, Grade, assess};
use crate::app;
use crate::app::acceptance::{self, LimitsFile};
use crate::app::answer::{self, Exit};
use crate::app::inputs::{Inputs, Source};
use crate::model::parse_threshold;
use crate::report::{Format, write_assessments};
use crate::util::{Error, Result, files, text};

/// Say whether each result is good, by its share of the hardware's ceiling and a published figure
///
/// A result is healthy, low, broken, impossible (above the ceiling) or unknown. Exits with 1 if one is broken
/// or impossible, or a benchmark failed; and with 3 if a test that has a ceiling could not be assessed.
#[derive(clap::Args)]
pub struct Arguments {
    /// Logs, folders of logs, run folders, or - for standard input
    #[arg(required_unless_present = "write_limits")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    hardware: HardwareArguments,
    /// Write the limits of an acceptance test: from these results, or without any, from the published figures
    #[arg(long, value_name = "FILE")]
    write_limits: Option<PathBuf>,
    /// How far the limits lie below those figures, in percent [default: 10, or 15 for published figures]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold, requires = "write_limits")]
    margin: Option<f64>,
    /// Exit with 1 also if a result is low, or could not be assessed
    #[arg(long)]
    strict: bool,
    /// How to print the assessment
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: LogArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let (given, margin) = (arguments.hardware.given()?, arguments.margin);
    let limits_file = arguments.write_limits.as_deref().map(LimitsFile::new).transpose()?;
    if let Some(file) = limits_file.as_ref().filter(|_| arguments.paths.is_empty()) {
        return from_references(file, given, margin);
    }
    let Inputs { sources, errors } =
        arguments.logs.list_on(given.nodes, &arguments.paths)?.read_selected()?;
    let mut sources = Source::merged(sources.into_iter().flatten());
    sources.iter_mut().for_each(|source| source.assume_nodes(given.nodes));
    let datasets = app::assess::datasets(&sources);
    let all = assess(&Vec::from_iter(&datasets), given, app::assess::expectations()?);
    if !all.is_empty() || !arguments.format.is_for_people() {
        write_assessments(out, &all, arguments.format)?;
    }
    out.flush()?;
    errors.iter().for_each(ui::error);
    let of_runs = answer::of_runs(sources.iter().flat_map(|source| &source.runs));
    let pending = sources.iter().flat_map(|source| &source.runs).filter(|run| run.is_pending());
    if let pending @ 1.. = pending.count() {
        ui::warn(format!("{} still to run", text::count(pending, "step")));
    }
    let of_inputs = if errors.is_empty() { of_runs } else { Exit::Error };
    let exit = of_inputs.max(answer::of_assessments(&all, arguments.strict));
    // Limits from a low result would let the same fault pass for ever.
    let is_low = limits_file.is_some() && all.iter().any(|each| each.grade == Grade::Low);
    let exit = if is_low { exit.max(Exit::Failure) } else { exit };
    match limits_file {
        Some(file) if exit >= Exit::Failure => ui::error(
            &Error::new(format!(
                "{} was not written, as this run is not a good one",
                file.0.display()
            ))
            .hint("take the limits from a whole, healthy run, or from the published figures"),
        ),
        Some(file) => say_written(file.0, acceptance::write_from_runs(&file, &datasets, margin)?),
        None => {}
    }
    Ok(exit)
}

fn from_references(file: &LimitsFile, given: Given, margin: Option<f64>) -> Result<Exit> {
    let instance = given.instance.ok_or_else(|| {
        Error::new("there is nothing to take the limits from").hint(
            "name a run that is known to be good, or pass --instance for the published figures",
        )
    })?;
    say_written(file.0, acceptance::write_from_references(file, instance, given.nodes, margin)?);
    Ok(Exit::Success)
}

fn say_written(file: &Path, count: usize) {
    ui::say(format!("wrote {} to {}", text::count(count, "limit"), file.display()));
    ui::hint(format!(
        "`fabricbench compare {} RUN` checks a run against them",
        files::shell_path(file)
    ));
}
