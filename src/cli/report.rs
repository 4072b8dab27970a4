use std::io::Write;
use std::path::{Path, PathBuf};

use super::shared::{HardwareArguments, LogArguments, VerdictArguments, output, ui};
use crate::app::answer::Exit;
use crate::app::assess;
use crate::app::inputs::Source;
use crate::app::nodes::StoredNodeCheck;
use crate::app::page::{PAGE, SELECTION_PAGE};
use crate::app::versions::{Problems, Timeline};
use crate::report::{self, Format, VerdictFormat, as_comment};
use crate::util::{Error, Result, files};

/// Give the verdict and the tables of one or many runs, and write them as one HTML file
///
/// Several run folders are put in order of time, and show the trend across versions. The verdict is on the
/// latest run of every sweep: its images against its baseline, and each image against its own good level.
#[derive(clap::Args)]
pub struct Arguments {
    /// Run folders, folders of them, logs, or folders of logs
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The HTML file [default: report.html, in the run folder if there is only one]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Accept the level of this run as the good one, for its sweep; repeat it for other sweeps
    #[arg(long, value_name = "RUN")]
    baseline: Vec<PathBuf>,
    #[command(flatten)]
    verdicts: VerdictArguments,
    #[command(flatten)]
    logs: LogArguments,
    #[command(flatten)]
    hardware: HardwareArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    if let [root] = &arguments.paths[..]
        && let Some(stored) = StoredNodeCheck::open(root)?
    {
        return report_nodes(&arguments, root, &stored, out);
    }
    let (mut listing, threshold) =
        (arguments.logs.list(&arguments.paths)?, arguments.verdicts.threshold);
    listing.only = listing.only.with_baselines();
    let page = if listing.only.is_all() { PAGE } else { SELECTION_PAGE };
    let (given, mut problems) = (arguments.hardware.given()?, Problems::default());
    let read =
        Timeline::read(&arguments.paths, listing, &arguments.baseline, threshold, &mut problems);
    problems.warnings.iter().for_each(ui::warn);
    problems.errors.iter().for_each(ui::error);
    let Some((timeline, history)) = read? else { return Ok(Exit::Error) };
    let (versions, latest) = (timeline.versions(), Vec::from_iter(timeline.latest().flatten()));
    let (report, fallen) = timeline.report(&versions, history);
    let report = report.with_hardware(given, assess::expectations()?, threshold);
    let outcome = as_comment(out, arguments.verdicts.is_comment(), |out| {
        let outcome = arguments.verdicts.print(&report, out)?;
        write_tables(&latest, arguments.verdicts.format, out).map(|()| outcome)
    })?;
    if report.history.is_none() && versions.latest.len() == 1 && latest.len() > 1 {
        ui::hint(
            "for a verdict, name each version's folder, oldest first; `compare` also takes two logs",
        );
    }
    for run in fallen.into_iter().map(files::shell_path) {
        ui::hint(format!(
            "if the loss that {run} shows is intended, add `--baseline {run}` from now on"
        ));
    }

    let path = timeline.only_folder();
    output::save_page(&report, &page_file(&arguments, path.unwrap_or(Path::new("")), page))?;
    let whole = latest.iter().filter(|source| !source.is_part && report.unfinished().is_none());
    let folders = whole.filter_map(|source| source.folder.as_deref());
    for folder in folders.filter(|folder| !folder.is_answered() && folder.is_writable()) {
        folder.set_answered(true).unwrap_or_else(ui::warn);
    }
    Ok(if problems.errors.is_empty() { outcome } else { Exit::Error })
}

fn page_file(arguments: &Arguments, default_folder: &Path, page: &str) -> PathBuf {
    match &arguments.output {
        Some(folder) if folder.is_dir() => folder.join(page),
        named => named.clone().unwrap_or_else(|| default_folder.join(page)),
    }
}

fn report_nodes(
    arguments: &Arguments,
    root: &Path,
    stored: &StoredNodeCheck,
    out: &mut dyn Write,
) -> Result<Exit> {
    if !arguments.logs.only.selection()?.is_all() {
        return Err(Error::new("a node check has one test, so --only has nothing to select")
            .hint("leave it out"));
    }
    if !stored.is_finished {
        return Err(Error::new(format!("the node check in {} has not ended", root.display()))
            .hint("repeat the `fabricbench nodes` that began it"));
    }
    let format = match arguments.verdicts.format {
        VerdictFormat::Junit => {
            return Err(Error::new("a node check has no JUnit form").hint("use --format json"));
        }
        VerdictFormat::Csv => Format::Csv,
        VerdictFormat::Json => Format::Json,
        other => other.for_people().unwrap_or_default(),
    };
    let (given, page) = (arguments.hardware.given()?, page_file(arguments, root, PAGE));
    output::show_nodes((root, &stored.node_check), None, given, format, &page, out)
}

fn write_tables(sources: &[&Source], format: VerdictFormat, out: &mut dyn Write) -> Result<()> {
    let Some(format) = format.for_people() else { return Ok(()) };
    let runs: Vec<_> =
        sources.iter().flat_map(|source| &source.runs).filter(|run| run.has_log()).collect();
    if runs.is_empty() {
        return Ok(());
    }
    writeln!(out, "{}", if format == Format::Markdown { "\n### Figures\n" } else { "" })?;
    report::write_summary(out, &runs, format)?;
    Ok(out.flush()?)
}
