use std::io::Write;
use std::path::Path;

use super::driver::Terminal;
use super::plan::SweepArguments;
use super::render::PinArguments;
use super::{Outcome, parse, ui};
use crate::config::{Error, Result, files, interrupt, text};
use crate::investigate::{Driver, repeats};
use crate::launch::{self, Ending, Follower};
use crate::report::{self, Format};
use crate::store::RunFolder;
use crate::sweep::{Location, Sweep};

/// Up to this many runs end with their whole tables; more end with a summary.
const MOST_TABLES: usize = 8;

/// Plan a sweep, submit it, follow it and print the result; or pick up a run folder where it stands
///
/// Ctrl-C leaves Slurm's jobs running, and `fabricbench run DIR` returns to them. It stops a local run.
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
    /// Also run the steps that failed or were invalid; their earlier attempts are kept
    #[arg(long)]
    retry_failed: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Outcome> {
    interrupt::catch()?;
    let folder = open_or_plan(&arguments)?;
    let mut terminal = Terminal {
        detach: arguments.detach,
        retry_failed: arguments.retry_failed,
        ..Terminal::default()
    };
    let (folder, ending) = repeats::run(folder, &mut terminal)?;
    let path = ui::path(folder.root());
    if let Ending::Detached { unsubmitted } = ending {
        if unsubmitted > 0 {
            ui::warn(format!(
                "{} not submitted yet, and will be only while `fabricbench run` follows",
                text::count(unsubmitted, "job")
            ));
        }
        ui::hint(format!(
            "the run goes on: return with `fabricbench run {path}`, or stop it with `fabricbench cancel {path}`"
        ));
        return Ok(if arguments.detach { Outcome::Fine } else { Outcome::CouldNot });
    }
    let runs = folder.results(files::shown(folder.root()))?.0;
    let has_few_rows = runs.len() <= MOST_TABLES
        || runs.len() <= 50 && runs.iter().all(|run| run.printed_rows <= 1);
    if has_few_rows || !arguments.format.is_for_people() {
        report::write_runs(out, &runs, arguments.format)?;
    } else {
        report::write_summary(out, &Vec::from_iter(&runs), arguments.format)?;
    }
    out.flush()?;
    if matches!(ending, Ending::Cancelled | Ending::GivenUp) {
        return Err(Error::new("the run stopped before its last step")
            .hint(format!("`fabricbench run {path}` runs what is missing")));
    }
    let outcome = parse::outcome_of(&runs);
    ui::hint(match outcome {
        Outcome::Fine if folder.plan.images.len() > 1 => {
            format!("`fabricbench report {path}` gives the verdict, and a page to forward")
        }
        Outcome::Fine => {
            format!("`fabricbench parse {path}` shows every table; the logs are in {path}/steps")
        }
        _ => format!("`fabricbench run {path} --retry-failed` runs the failed steps again"),
    });
    Ok(outcome)
}

fn open_or_plan(arguments: &Arguments) -> Result<RunFolder> {
    let (target, options) = (Path::new(&arguments.target), &arguments.options);
    let is_built_in =
        crate::config::builtin::Kind::Sweep.all().iter().any(|(name, _)| *name == arguments.target);
    if RunFolder::is_at(target) || target.is_dir() && !is_built_in {
        if *options != SweepArguments::default() {
            return Err(Error::new("a run folder's plan is fixed")
                .hint("leave out -o, --cluster, --image and --repeats, or run the sweep afresh"));
        }
        return RunFolder::open(target);
    }
    let mut sweep = options.load(&arguments.target)?;
    let mut plan = sweep.plan()?;
    if build_missing_images(&sweep)? {
        sweep = options.load(&arguments.target)?;
        plan = sweep.plan()?;
    }
    sweep.warnings.iter().chain(&plan.notes).for_each(ui::warn);
    // The same sweep is picked up while it is unfinished, so that it is never paid for twice.
    let is_unfinished_twin = |path: &Path| {
        let twin = RunFolder::open(path).ok().filter(|folder| folder.has_plan(&plan));
        twin.is_some_and(|folder| {
            arguments.retry_failed
                || Follower::new(&folder, false).is_ok_and(|follower| follower.missing_steps() > 0)
        })
    };
    let root = options.folder(&sweep.name, is_unfinished_twin);
    launch::write_or_resume(&root, plan, &sweep.text, Some(options.command(&arguments.target)))
}

/// Builds those that are profiles and have no file yet, and tells whether there were any.
pub fn build_missing_images(sweep: &Sweep) -> Result<bool> {
    let mut has_built = false;
    for image in sweep.images.iter().filter(|image| image.digest.is_none()) {
        if let (Some(profile), Location::File(file)) = (&image.profile, &image.location) {
            Terminal::default().build(&PinArguments::default().stack(profile)?, file)?;
            has_built = true;
        }
    }
    Ok(has_built)
}
