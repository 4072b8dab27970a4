use std::path::PathBuf;

use super::shared::{OnlyArguments, ui};
use crate::app::answer::Exit;
use crate::app::folders;
use crate::backend::backend_of;
use crate::store::RunFolder;
use crate::util::{Result, files, text};

/// Stop a run's jobs; the steps that have finished are kept
///
/// With --only, it stops the jobs that have yet to run those tests.
#[derive(clap::Args)]
pub struct Arguments {
    /// The run folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    only: OnlyArguments,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = RunFolder::open(&arguments.folder)?;
    let only = arguments.only.selection()?;
    let count = if only.is_all() {
        folders::cancel(&folder, backend_of(&folder.plan.cluster)?)?
    } else {
        let jobs = folders::cancel_tests(&folder, &only.in_plan(&folder.plan)?)?;
        for job in jobs.iter().filter(|job| !job.steps.is_empty()) {
            let steps = text::count(job.steps.len(), "step");
            ui::warn(format!("job {} also had {steps} of other tests still to run", job.name));
        }
        jobs.len()
    };
    ui::say(format!("cancelled {}", text::count(count, "job")));
    ui::hint(format!(
        "`fabricbench run {}` runs what is missing",
        files::shell_path(folder.root())
    ));
    Ok(Exit::Success)
}
