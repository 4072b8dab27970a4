use std::io::Write;
use std::path::PathBuf;

use super::shared::{OnlyArguments, ShownArguments, ui};
use crate::analysis::Verdict;
use crate::analysis::assess::Given;
use crate::app::answer::Exit;
use crate::app::inputs::{Source, check_started};
use crate::app::reproduce::{Bundle, BundleOptions};
use crate::app::versions::run_report;
use crate::app::{assess, datasets};
use crate::model::parse_threshold;
use crate::report::{Format, Page, Report};
use crate::store::RunFolder;
use crate::util::{Error, Result, files, text};

/// Write a folder to send to a vendor: a script for each regression or failure, with logs and versions
///
/// Each script needs no fabricbench, and runs both images on the fewest nodes and the narrowest sizes
/// that showed the problem. Values that may be secrets stay out, and come from the caller's shell.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    run: PathBuf,
    /// The folder to write, which must be new or empty
    #[arg(short, long, value_name = "DIR", default_value = "reproducer")]
    output: PathBuf,
    #[command(flatten)]
    only: OnlyArguments,
    /// Replace the names of hosts, and private addresses
    #[arg(long)]
    hide_hosts: bool,
    #[command(flatten)]
    shown: ShownArguments,
    /// Include the logs of a run that had secrets in `pass_env`; this shell must have the same values
    #[arg(long)]
    whole_logs: bool,
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let Arguments { run: root, output, threshold, .. } = &arguments;
    let (folder, only) = (RunFolder::open(root)?, arguments.only.selection()?.with_baselines());
    check_started(root)?;
    only.in_plan(&folder.plan)?;
    Bundle::check_free(output)?;
    let options = BundleOptions {
        hides_hosts: arguments.hide_hosts,
        shown: arguments.shown.names(&folder.plan)?,
        trusts_shell: arguments.whole_logs,
    };
    let sources = [Source::of_folder(root.clone(), folder.clone())?.narrowed(&only)];
    let images = datasets::by_image(root, &sources);
    let report = run_report(&images, *threshold).with_hardware(
        Given::default(),
        assess::expectations()?,
        *threshold,
    );
    let bundle = Bundle::collect(&folder, &report, &options)?;
    let bundle = bundle.ok_or_else(|| nothing_to_show(&files::shell_path(root), &report))?;
    bundle.write(output)?;

    let mut page = Page { out, format: Format::Table };
    for problem in &bundle.readme.problems {
        page.heading(&output.join(&problem.script).to_string_lossy())?;
        page.notes([problem.line.clone()])?;
    }
    out.flush()?;
    if let Some(progress) = report.unfinished() {
        ui::warn(format!(
            "the run has {} still to run",
            text::count(progress.pending_steps, "step")
        ));
    }
    for image in &bundle.readme.images {
        image.lack.iter().for_each(|lack| ui::warn(format!("the image {} {lack}", image.name)));
    }
    if !bundle.readme.has_whole_logs {
        ui::warn(
            "the folder has tables in the place of the logs, which may hold a secret of `pass_env`; if this shell has the run's values, --whole-logs takes them out",
        );
    }
    if bundle.readme.problems.iter().any(|problem| !problem.variables.is_empty()) {
        ui::hint(
            "the scripts take some values from their caller, as README.md says; --show-env NAME writes out one that is no secret",
        );
    }
    if !bundle.stand_ins.is_empty() {
        let pairs = bundle.stand_ins.iter().map(|(host, stand_in)| format!("{host} is {stand_in}"));
        ui::say(format!("in that folder, {}", Vec::from_iter(pairs).join(", ")));
    }
    ui::say(format!("wrote {}; its README.md can be pasted into a bug report", output.display()));
    Ok(Exit::Success)
}

fn nothing_to_show(path: &str, report: &Report) -> Error {
    let hint = match report.verdict() {
        _ if report.unfinished().is_some() => {
            format!("`fabricbench run {path}` runs what is missing")
        }
        Some(Verdict::Inconclusive) => {
            format!("`fabricbench report {path}` says how to resolve what is inconclusive")
        }
        Some(_) => format!("`fabricbench shell {path} --print` gives any test's command"),
        None => format!(
            "for a loss since an earlier run, first run `fabricbench run {path} --interleave-with EARLIER`"
        ),
    };
    Error::new(format!("{path} has no regression and no failure to reproduce")).hint(hint)
}
