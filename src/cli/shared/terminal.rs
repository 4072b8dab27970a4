//! Running run folders and building images, with their progress on stderr.

use std::path::{Path, PathBuf};

use indicatif::{HumanDuration, ProgressBar};

use super::build_progress::build_image;
use super::{output, ui};
use crate::app::follow::{Event, Follower, JobProgress};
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
        let mut display = RunDisplay { line: ui::live_line(), last_state: String::new(), is_local };
        let ending = Follower::new(&folder, backend)?
            .follow(self.detach, &mut |event| display.show(event))?;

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

struct RunDisplay {
    line: ProgressBar,
    /// Without a terminal, a line is printed whenever this changes.
    last_state: String,
    is_local: bool,
}

impl RunDisplay {
    fn show(&mut self, event: Event) {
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
            Event::Progress { jobs, time_left } => {
                let sum = |count: fn(&JobProgress) -> usize| jobs.iter().map(count).sum::<usize>();
                let (finished, total) = (sum(|job| job.finished), sum(|job| job.job.steps.len()));
                let left = time_left
                    .map(|left| format!(", about {} left", HumanDuration(left)))
                    .unwrap_or_default();
                let queue = if self.is_local { String::new() } else { describe_queue(jobs) };
                let message = format!(
                    "{finished} of {total} steps, {} failed{left}{queue}",
                    sum(|job| job.failed)
                );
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
    let active: Vec<_> =
        jobs.iter().filter(|job| job.is_active()).filter_map(|job| job.queued.as_ref()).collect();
    let waiting: Vec<_> = active.iter().filter(|job| job.state == JobState::Pending).collect();
    let reason = waiting.iter().find_map(|job| job.reason.as_deref());
    let reason = reason.map(|reason| format!(" ({})", text::printable(reason))).unwrap_or_default();
    format!("; jobs: {} running, {} queued{reason}", active.len() - waiting.len(), waiting.len())
}
