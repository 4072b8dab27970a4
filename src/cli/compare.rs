use std::io::Write;
use std::path::PathBuf;

use super::shared::{HardwareArguments, LogArguments, VerdictArguments, output, ui};
use crate::analysis::limits::check_limits;
use crate::analysis::{Dataset, Progress};
use crate::app::answer::{self, Exit};
use crate::app::assess;
use crate::app::compare::{ComparePaths, ImageChoice, comparison_report, to_check, to_compare};
use crate::app::inputs::Inputs;
use crate::model::Limit;
use crate::report::{as_comment, write_limits};
use crate::util::{Error, Result};

/// Say whether a new version regressed, or whether a cluster meets its limits
///
/// BASE and NEW are each a log, a folder of logs or a run folder. One run folder alone compares its images
/// with its baseline. Exits with 1 on a regression or a failed limit, and with 3 if neither is ruled out.
#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline, a file of limits (.yaml or .csv), or a run folder of several images
    base: PathBuf,
    /// The candidate
    new: Option<PathBuf>,
    /// What a shell makes of `old/*.log new/*.log`
    #[arg(hide = true)]
    more: Vec<PathBuf>,
    /// The image to take from the baseline's run folder
    #[arg(long, value_name = "NAME")]
    base_image: Option<String>,
    /// The image to take from the candidate's run folder
    #[arg(long, value_name = "NAME")]
    new_image: Option<String>,
    /// Check the results against this file of limits
    #[arg(long, value_name = "FILE", conflicts_with_all = ["new", "base_image", "html"])]
    floors: Option<PathBuf>,
    /// Also write the HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    verdicts: VerdictArguments,
    #[command(flatten)]
    logs: LogArguments,
    #[command(flatten)]
    hardware: HardwareArguments,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let typed = [&arguments.base].into_iter().chain(&arguments.new).chain(&arguments.more);
    let mut paths = ComparePaths::new(typed.cloned().collect(), arguments.floors.clone())?;
    paths.select_limits(&arguments.logs.only.selection()?)?;
    paths.notes.iter().for_each(ui::say);
    let given = arguments.hardware.given()?;
    let mut listing = arguments.logs.list_on(given.nodes, &paths.paths)?;
    if paths.limits.is_none() && paths.paths.len() == 1 {
        listing.only = listing.only.with_baselines();
    }
    let Inputs { mut sources, errors } = listing.read_selected()?;
    if paths.limits.is_some() {
        sources.iter_mut().flatten().for_each(|source| source.assume_nodes(given.nodes));
    }
    errors.iter().for_each(ui::error);
    let groups = match paths.group(sources) {
        Ok(groups) => groups,
        Err(_) if !errors.is_empty() => return Ok(Exit::Error),
        Err(path) => {
            return Err(Error::new(format!("--only selects no test of {}", path.display()))
                .hint("select tests that the baseline and the candidate both have"));
        }
    };
    let images = ImageChoice {
        baseline: arguments.base_image.as_deref(),
        candidate: arguments.new_image.as_deref(),
    };
    let exit = match &paths.limits {
        Some(_) if arguments.html.is_some() || images.baseline.is_some() => {
            return Err(Error::new("--html and --base-image have no use with limits")
                .hint("leave them out; `fabricbench report` writes a page, and --new-image picks an image"));
        }
        Some(_) if given.instance.is_some() => {
            return Err(Error::new("--instance has no use with limits")
                .hint("leave it out; `fabricbench assess` compares results with the hardware"));
        }
        Some(limits) => print_limits(
            limits,
            &to_check(&groups[0], images.candidate)?,
            &arguments.verdicts,
            out,
        )?,
        None => {
            let compared = to_compare(&groups, images)?;
            let report = comparison_report(&compared, arguments.verdicts.threshold)?;
            let report = report.with_hardware(given, assess::expectations()?, None);
            let exit = as_comment(out, arguments.verdicts.is_comment(), |out| {
                arguments.verdicts.print(&report, out)
            })?;
            arguments.html.iter().try_for_each(|file| output::save_page(&report, file))?;
            exit
        }
    };
    Ok(if errors.is_empty() { exit } else { Exit::Error })
}

fn print_limits(
    limits: &[Limit],
    checked: &[Dataset],
    verdicts: &VerdictArguments,
    out: &mut dyn Write,
) -> Result<Exit> {
    let (checks, unfinished) = (check_limits(limits, checked), Progress::if_unfinished(checked));
    as_comment(out, verdicts.is_comment(), |out| {
        Ok(write_limits(out, &checks, unfinished, verdicts.format, verdicts.strict)?)
    })?;
    out.flush()?;
    checked.iter().flat_map(|dataset| &dataset.warnings).for_each(ui::warn);
    Ok(answer::of_limits(&checks, unfinished, verdicts.strict))
}
