use std::io::Write;
use std::path::PathBuf;

use super::shared::{OnlyArguments, ui};
use crate::app::answer::Exit;
use crate::app::follow::{JobProgress, RunProgress, StepOutcome};
use crate::backend::backend_of;
use crate::model::Job;
use crate::report::{Cell, Format, Sheet, describe_troubles, row};
use crate::store::RunFolder;
use crate::util::{Result, files};

/// Show how far a run has come
///
/// Exits with 1 if a step has failed so far.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    only: OnlyArguments,
    /// How to print it
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Exit> {
    let folder = RunFolder::open(&arguments.folder)?;
    let selected = arguments.only.selection()?.in_plan(&folder.plan)?;
    let jobs = Job::with_steps(&folder.plan.jobs, |step| selected[step.configuration]);
    let folder = folder.with_jobs(jobs.into_iter());
    let (mut run, backend) = (RunProgress::new(&folder)?, backend_of(&folder.plan.cluster)?);
    let is_unfinished = run.count(StepOutcome::Open) > 0;
    let is_queue_known =
        !is_unfinished || run.ask_queue(backend).inspect_err(|error| ui::warn(error)).is_ok();
    let mut sheet = Sheet::new(&[
        "job", "nodes", "steps", "finished", "failed", "state", "id", "reason", "skipped",
    ]);
    for progress in &run.jobs {
        let JobProgress { job, queued, .. } = progress;
        let state = match queued {
            Some(queued) if progress.is_active() || progress.has_open_steps() => {
                queued.state_name.to_lowercase()
            }
            _ if !progress.has_open_steps() => "done".to_owned(),
            _ => if is_queue_known { "not queued" } else { "unknown" }.to_owned(),
        };
        let skipped = Some(progress.count(StepOutcome::Skipped))
            .filter(|skipped| *skipped > 0 || !arguments.format.is_for_people());
        let (id, reason) =
            queued.as_ref().map(|queued| (&queued.id, queued.reason.as_ref())).unzip();
        // Scripts have always had a numeric id as a number.
        let id = id.map(|id| id.parse().map_or_else(|_| Cell::from(id), Cell::Integer));
        sheet.add(row![
            &job.name,
            job.nodes,
            job.steps.len(),
            progress.finished(),
            progress.count(StepOutcome::Failed),
            state,
            id,
            reason.flatten(),
            skipped
        ]);
    }
    sheet.write_compact(out, arguments.format)?;
    out.flush()?;
    describe_troubles(&run.troubles).into_iter().for_each(ui::warn);
    if is_unfinished {
        ui::hint(format!(
            "`fabricbench run {}` follows the run, and submits what is not queued",
            files::shell_path(folder.root())
        ));
    }
    Ok(if run.count(StepOutcome::Failed) > 0 { Exit::Failure } else { Exit::Success })
}
