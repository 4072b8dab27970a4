//! Running run folders and building images, with their progress on stderr.

use std::path::{Path, PathBuf};

use indicatif::{HumanDuration, ProgressBar};

use super::build_progress::build_image;
use super::{output, ui};
use crate::app::follow::{Event, Follower, JobProgress, StepOutcome};
use crate::app::{Driver, Ending, folders};
use crate::backend::backend_of;
use crate::image::BuildOptions;
use crate::model::JobState;
use crate::report::run_title;
use crate::stack::Stack;
use crate::store::RunFolder;
use crate::util::{Result, files, text};

#[derive(Default)]
pub struct Terminal {
    /// Whether to return once the jobs are submitted.
    pub detach: bool,
    /// The run that was last described. Adding repeats to it doesn't make it another.
    pub described: PathBuf,
    pub options: BuildOptions,
}

impl Driver for Terminal {
    fn run(&mut self, mut folder: RunFolder) -> Result<(RunFolder, Ending)> {
        if folder.missing_steps()? == 0 {
            return Ok((folder, Ending::Finished));
        }
        folder = folders::prepare(folder)?;
        if std::mem::replace(&mut self.described, folder.root().to_owned()) != folder.root() {
            ui::say(format!(
                "{}; in {}",
                output::plan_line(&folder.plan)?,
                files::shell_path(folder.root())
            ));
            output::say_variables(&folder.plan);
        }
        let backend = backend_of(&folder.plan.cluster)?;
        let is_local = !backend.capabilities().has_queue;
        let mut display = RunDisplay::new(is_local);
        let ending = Follower::new(&folder, backend, &mut |event| display.show(event))?
            .follow(self.detach)?;
        Ok((folder, ending))
    }

    fn build(&mut self, stack: &Stack, file: &Path) -> Result<()> {
        stack.warnings.iter().for_each(|warning| ui::warn(format!("{}: {warning}", stack.name)));
        build_image(stack, files::shown(file), &self.options)
    }

    fn say(&mut self, message: String) {
        ui::say(message);
    }

    fn warn(&mut self, message: String) {
        ui::warn(message);
    }
}

pub struct RunDisplay {
    line: ProgressBar,
    /// Without a terminal, a line is printed whenever this changes.
    last_state: String,
    is_local: bool,
}

impl RunDisplay {
    pub fn new(is_local: bool) -> Self {
        Self { line: ui::live_line(), last_state: String::new(), is_local }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Submitted { .. } if self.is_local => {}
            Event::Submitted { job, id } => {
                self.line.suspend(|| ui::say(format!("submitted {} as job {id}", job.name)))
            }
            Event::Warning(warning) => self.line.suspend(|| ui::warn(warning)),
            Event::StepFinished(run) => {
                if let Some(finding) = run.findings.first().filter(|_| !run.status().is_usable()) {
                    self.line.suspend(|| {
                        ui::say(format!(
                            "{}: {}: {}",
                            run.status().name(),
                            run_title(run),
                            finding.cause
                        ))
                    });
                }
            }
            Event::Progress(progress) => {
                let count = |outcome| progress.count(outcome);
                let (failed, skipped) = (count(StepOutcome::Failed), count(StepOutcome::Skipped));
                let finished = count(StepOutcome::Passed) + failed;
                let total = finished + skipped + count(StepOutcome::Open);
                let skipped =
                    if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
                let left = progress
                    .time_left()
                    .map(|left| format!(", about {} left", HumanDuration(left)))
                    .unwrap_or_default();
                let queue =
                    if self.is_local { String::new() } else { describe_queue(&progress.jobs) };
                let message =
                    format!("{finished} of {total} steps, {failed} failed{skipped}{left}{queue}");
                let state = format!("{} {queue}", finished * 10 / total.max(1));
                if !ui::is_live() && state != self.last_state && (finished > 0 || !self.is_local) {
                    ui::say(&message);
                }
                self.last_state = state;
                self.line.set_message(message);
            }
        }
    }
}

fn describe_queue(jobs: &[JobProgress]) -> String {
    let active = Vec::from_iter(jobs.iter().filter(|job| job.is_active()));
    let in_state = |state| active.iter().filter(move |job| job.state() == Some(state));
    let count = |state| in_state(state).count();
    let (waiting, starting) = (count(JobState::Pending), count(JobState::Starting));
    let running = active.len() - waiting - starting;
    let reason = in_state(JobState::Pending).find_map(|job| job.queued.as_ref()?.reason.as_deref());
    let reason = reason.map(|reason| format!(" ({})", text::printable(reason))).unwrap_or_default();
    let booting = if starting > 0 {
        format!(", {starting} waiting for nodes to boot")
    } else {
        String::new()
    };
    format!("; jobs: {running} running, {waiting} queued{reason}{booting}")
}
