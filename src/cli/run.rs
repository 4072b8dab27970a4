use std::io::Write;

use super::shared::{SweepArguments, Terminal, output, ui};
use crate::analysis::Verdict;
use crate::app::answer::{self, Exit};
use crate::app::inputs::Source;
use crate::app::page::PAGE;
use crate::app::start::Start;
use crate::app::versions::latest_report;
use crate::app::{Ending, datasets, repeats};
use crate::image::BuildOptions;
use crate::model::{Placement, Run};
use crate::report::{self, Format, Report, VerdictFormat, closing_line};
use crate::store::RunFolder;
use crate::util::{Result, files, interrupt, text};

/// Plan a sweep, submit it, follow it and give the answer; or pick up a run folder where it stands
///
/// With several images, the answer is the verdict, as `report` gives it. Ctrl-C leaves Slurm's jobs
/// running, and `fabricbench run DIR` returns to them. It stops a local run.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep's path or built-in name, or a run folder
    #[arg(value_name = "SWEEP|DIR")]
    target: String,
    #[command(flatten)]
    options: SweepArguments,
    /// Return once the jobs are submitted
    #[arg(long)]
    detach: bool,
    /// Also run the steps that failed, were invalid or were skipped; their failures still count in a verdict
    #[arg(long)]
    retry_failed: bool,
    /// Stop at the first step that fails or is invalid, and skip the rest
    #[arg(long)]
    fail_fast: bool,
    /// Docker's network for the images that it has to build, such as host
    #[arg(long)]
    network: Option<String>,
    /// How to print the result; csv and json have every value, as `parse` prints them
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    interrupt::catch()?;
    let Arguments { target, options, detach, retry_failed, fail_fast, network, format } = arguments;
    let build = BuildOptions { network, ..BuildOptions::default() };
    let mut terminal = Terminal { detach, options: build, ..Terminal::default() };
    let folder = Start { request: &options.request(target), retry_failed, fail_fast, detach }
        .folder(&mut terminal)?;
    let (folder, ending) = repeats::run(folder, None, &mut terminal)?;
    let path = files::shell_path(folder.root());
    let Ending::Detached { unsubmitted } = ending else {
        let advice = format!("`fabricbench run {path}` runs what is missing");
        return give_answer(folder, format, &advice, out);
    };
    if unsubmitted > 0 {
        ui::warn(format!(
            "{} not submitted yet, and will be only while `fabricbench run` follows",
            text::count(unsubmitted, "job")
        ));
    }
    let advice = format!(
        "the run goes on: return with `fabricbench run {path}`, or stop it with `fabricbench cancel {path}`"
    );
    if !detach {
        return give_answer(folder, format, &advice, out).map(|_| Exit::Error);
    }
    ui::hint(advice);
    Ok(Exit::Success)
}

fn give_answer(
    folder: RunFolder,
    format: Format,
    if_unfinished: &str,
    out: &mut dyn Write,
) -> Result<Exit> {
    let root = files::shown(folder.root()).to_owned();
    let sources = [Source::of_folder(root.clone(), folder)?];
    let images = datasets::by_image(&root, &sources);
    let report = latest_report(&images, images.len(), None).with_ranking(None);
    let (outcome, is_finished) = (answer::of_report(&report, false), report.unfinished().is_none());
    let runs = &sources[0].runs;
    print(&report, runs, format, out)?;
    out.flush()?;
    // A verdict has them among its warnings.
    if report.comparisons.is_empty() && report.ranking().is_none() {
        report::describe_troubles(report.troubles()).into_iter().for_each(ui::warn);
    }

    // The answer is the same without these two.
    if let Some(folder) = sources[0].folder.as_ref().filter(|folder| folder.is_writable()) {
        output::save_page(&report, &root.join(PAGE)).unwrap_or_else(ui::warn);
        if is_finished {
            folder.set_answered(true).unwrap_or_else(ui::warn);
        }
    }

    let has_failed = runs.iter().any(|run| !run.status().is_usable() && !run.is_retried());
    let path = files::shell_path(&root);
    ui::hint(match report.verdict() {
        _ if !is_finished => if_unfinished.to_owned(),
        _ if has_failed => {
            format!("`fabricbench run {path} --retry-failed` runs the failed and skipped steps")
        }
        Some(Verdict::Inconclusive) => format!(
            "`fabricbench report {path} --detail` shows what is open; a noisy test needs more `repeats` or its own `threshold`"
        ),
        _ => format!("`fabricbench parse {path}` shows every table; the logs are in {path}/steps"),
    });
    ui::say(format!("{} (exit code {})", closing_line(&report, runs), outcome.code()));
    Ok(outcome)
}

fn print(report: &Report, runs: &[Run], format: Format, out: &mut dyn Write) -> Result<()> {
    let started = Vec::from_iter(runs.iter().filter(|run| run.has_log()));
    let has_verdict = !report.comparisons.is_empty() || report.ranking().is_some();
    if !format.is_for_people() {
        let standing = Vec::from_iter(started.into_iter().filter(|run| run.stands()).cloned());
        report::write_runs(out, &standing, format)?;
        let mut verdict = Vec::new();
        if has_verdict {
            report.write(&mut verdict, VerdictFormat::Table, false, false)?;
        }
        String::from_utf8_lossy(&verdict).lines().for_each(ui::say);
    } else if has_verdict {
        let is_markdown = format == Format::Markdown;
        report.write(
            out,
            if is_markdown { VerdictFormat::Markdown } else { VerdictFormat::Table },
            false,
            false,
        )?;
        // Without a comparison, the tests that rank no nodes have nothing but their summary.
        let (ranked, others): (Vec<_>, Vec<_>) = started.into_iter().partition(|run| {
            !report.comparisons.is_empty() || run.placement() == Some(Placement::EachNode)
        });
        report::write_problems(out, &ranked, format)?;
        if !others.is_empty() {
            writeln!(out)?;
            report::write_summary(out, &others, format)?;
        }
    } else if !started.is_empty() {
        report::write_summary(out, &started, format)?;
    }
    Ok(())
}
