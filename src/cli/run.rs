use std::io::Write;
use std::path::PathBuf;

use super::shared::{ExecutionArguments, SweepArguments, Terminal, output, ui};
use crate::analysis::Verdict;
use crate::analysis::assess::Given;
use crate::app::answer::{self, Exit};
use crate::app::compare::ImageChoice;
use crate::app::execution::Execution;
use crate::app::inputs::Source;
use crate::app::interleave::Interleaving;
use crate::app::page::PAGE;
use crate::app::selection::Selection;
use crate::app::start::Start;
use crate::app::versions::run_report;
use crate::app::{Ending, assess, datasets};
use crate::image::BuildOptions;
use crate::model::{Placement, Run, Stop, parse_threshold};
use crate::report::{self, Format, Report, VerdictFormat, as_comment, closing_line};
use crate::store::RunFolder;
use crate::util::{Result, files, text};

/// Plan a sweep, submit it, follow it and give the answer; or pick up a run folder where it stands
///
/// With several images, the answer is the verdict, as `report` gives it. Ctrl-C leaves Slurm's jobs
/// running, and `fabricbench run DIR` returns to them. It stops a local run.
///
/// Inside `salloc` or a batch job, it runs on those nodes if they are enough, and Ctrl-C stops it.
///
/// `fabricbench run DIR --repeats N` takes a run's inconclusive tests to N repeats, or all its tests
/// if none is inconclusive.
#[derive(clap::Args)]
pub struct Arguments {
    /// A sweep's path or built-in name, or a run folder
    #[arg(value_name = "SWEEP|DIR")]
    target: String,
    #[command(flatten)]
    options: SweepArguments,
    /// Start a new run in which this run folder's image and DIR's take turns; --image replaces a lost file
    #[arg(long, value_name = "BASE")]
    interleave_with: Option<PathBuf>,
    /// The image to take from BASE
    #[arg(long, value_name = "NAME", requires = "interleave_with")]
    base_image: Option<String>,
    /// The image to take from DIR
    #[arg(long, value_name = "NAME", requires = "interleave_with")]
    new_image: Option<String>,
    /// The smallest change that counts, in percent, for every test [default: the sweep's, or 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// Return once the jobs are submitted
    #[arg(long, conflicts_with_all = ["in_allocation", "cancel_on_exit"])]
    detach: bool,
    #[command(flatten)]
    execution: ExecutionArguments,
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
    let execution = arguments.execution.begin()?;
    let Arguments { threshold, detach, retry_failed, fail_fast, format, .. } = arguments;
    let build = BuildOptions { network: arguments.network, ..BuildOptions::default() };
    let images = ImageChoice {
        baseline: arguments.base_image.as_deref(),
        candidate: arguments.new_image.as_deref(),
    };
    let interleaving =
        arguments.interleave_with.as_deref().map(|baseline| Interleaving { baseline, images });
    let request = &arguments.options.request(arguments.target)?;
    let start = Start { request, interleaving, threshold, retry_failed, fail_fast, detach };
    let only = &start.only();
    let execution = Execution { detach, only: only.clone(), ..execution };
    let mut terminal = Terminal { execution, options: build, ..Terminal::default() };
    let (folder, ending) = start.run(&mut terminal)?;
    let path = files::shell_path(folder.root());
    // The folder keeps no threshold, and no repeats that wait for its verdict.
    let waiting = start.added_repeats().filter(|count| !folder.plan.was_extended_to(*count));
    let flags = [
        waiting.map(|count| format!(" --repeats {count}")),
        threshold.map(|percent| format!(" --threshold {percent}%")),
        Some(only.flags()),
    ];
    let resume =
        format!("fabricbench run {path}{}", String::from_iter(flags.into_iter().flatten()));
    if waiting.is_some() && ending != Ending::Finished {
        ui::warn("no repeats have been added yet, since the run has to finish first");
    }
    let Ending::Detached { unsubmitted } = ending else {
        let advice = match ending {
            Ending::Stopped(Stop::Budget) => {
                format!("`{resume} --max-node-hours N` goes on, with a budget of N in all")
            }
            _ => format!("`{resume}` runs what is missing"),
        };
        return give_answer(folder, only, threshold, format, &advice, out);
    };
    if unsubmitted > 0 {
        ui::warn(format!(
            "{} not submitted yet, and will be only while `fabricbench run` follows",
            text::count(unsubmitted, "job")
        ));
    }
    let advice = format!(
        "the run goes on: return with `{resume}`, or stop it with `fabricbench cancel {path}`"
    );
    if !detach {
        return give_answer(folder, only, threshold, format, &advice, out).map(|_| Exit::Error);
    }
    ui::hint(advice);
    Ok(Exit::Success)
}

fn give_answer(
    folder: RunFolder,
    only: &Selection,
    threshold: Option<f64>,
    format: Format,
    if_unfinished: &str,
    out: &mut dyn Write,
) -> Result<Exit> {
    let root = files::shown(folder.root()).to_owned();
    let sources = [Source::of_folder(root.clone(), folder)?.narrowed(only)];
    let images = datasets::by_image(&root, &sources);
    let report = run_report(&images, threshold).with_hardware(
        Given::default(),
        assess::expectations()?,
        threshold,
    );
    let (outcome, is_finished) = (answer::of_report(&report, false), report.unfinished().is_none());
    let runs = &sources[0].runs;
    as_comment(out, format == Format::Markdown, |out| print(&report, runs, format, out))?;
    out.flush()?;
    // A verdict has them among its warnings.
    if report.comparisons.is_empty() && report.ranking().is_none() {
        report::describe_troubles(report.troubles()).into_iter().for_each(ui::warn);
        report.wire_warnings().into_iter().for_each(ui::warn);
    }

    // The answer is the same without these two, which are for the whole run.
    if let Some(folder) =
        sources[0].folder.as_ref().filter(|it| it.is_writable() && !sources[0].is_part)
    {
        output::save_page(&report, &root.join(PAGE)).unwrap_or_else(ui::warn);
        if is_finished {
            folder.set_answered(true).unwrap_or_else(ui::warn);
        }
    }

    let has_failed = runs.iter().any(|run| !run.status().is_usable() && !run.is_retried());
    let (logs, path) = (files::shell_path(&root), files::shell_path(&root) + &only.flags());
    ui::hint(match report.verdict() {
        _ if !is_finished => if_unfinished.to_owned(),
        _ if has_failed => {
            format!("`fabricbench run {path} --retry-failed` runs the failed and skipped steps")
        }
        _ if report.has_broken_result() => {
            "`fabricbench nodes` tells whether some nodes are at fault, or all alike".to_owned()
        }
        _ if report.unproven_steps() > 0 => {
            format!("`fabricbench parse {path}` shows what is known of each step's traffic")
        }
        None if report.has_low_result() => {
            "a result is low; `fabricbench nodes` tells whether some nodes are at fault".to_owned()
        }
        Some(Verdict::Regressed) => format!(
            "`fabricbench parse {path}` shows every table, and `fabricbench reproduce {path} -o DIR` writes a folder to send to a vendor"
        ),
        Some(Verdict::Inconclusive) => match report.command_for_repeats() {
            Some(command) => format!("`{command}` adds repeats where the verdict is inconclusive"),
            None => format!(
                "`fabricbench report {path} --detail` shows what is open; a noisy test may need its own `threshold`"
            ),
        },
        _ => format!("`fabricbench parse {path}` shows every table; the logs are in {logs}/steps"),
    });
    ui::say(format!("{} (exit code {})", closing_line(&report, runs), outcome.code()));
    Ok(outcome)
}

fn print(report: &Report, runs: &[Run], format: Format, out: &mut dyn Write) -> Result<()> {
    // A step that was stopped has not failed, and the closing line counts it.
    let is_shown = |run: &&Run| run.has_log() && !(run.is_pending() && format.is_for_people());
    let started = Vec::from_iter(runs.iter().filter(is_shown));
    let has_verdict = !report.comparisons.is_empty() || report.ranking().is_some();
    if !format.is_for_people() {
        let standing = Vec::from_iter(started.into_iter().filter(|run| run.stands()).cloned());
        report::write_runs(out, &standing, format)?;
        let mut verdict = Vec::new();
        if has_verdict {
            report.write(&mut verdict, VerdictFormat::Table, false, false)?;
        } else {
            report.write_assessments(&mut verdict, Format::Table)?;
            report.write_scaling_study(&mut verdict, Format::Table)?;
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
        if !report.assessments.is_empty() {
            writeln!(out)?;
            report.write_assessments(out, format)?;
        }
        report.write_scaling_study(out, format)?;
    }
    Ok(())
}
