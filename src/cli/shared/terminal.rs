//! Running run folders and building images, with their progress on stderr.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar};

use super::build_progress::build_image;
use super::{output, ui};
use crate::app::execution::Execution;
use crate::app::follow::{Event, JobProgress, StepOutcome};
use crate::app::{Driver, Ending, folders};
use crate::backend::backend_of;
use crate::image::BuildOptions;
use crate::model::{Job, JobState, NodeHours, Stop};
use crate::report::{describe_missing, run_title};
use crate::stack::Stack;
use crate::store::RunFolder;
use crate::util::{Result, files, text};

/// An estimate of less is no use, and is mostly wrong.
const MIN_TIME_LEFT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Terminal {
    pub execution: Execution,
    /// The run that was last described. Adding repeats to it doesn't make it another.
    pub described: PathBuf,
    pub options: BuildOptions,
}

impl Driver for Terminal {
    fn run(&mut self, mut folder: RunFolder) -> Result<(RunFolder, Ending)> {
        if self.execution.open_jobs(&folder)?.is_empty() {
            return Ok((folder, Ending::Finished));
        }
        folder = folders::prepare(folder)?;
        if std::mem::replace(&mut self.described, folder.root().to_owned()) != folder.root() {
            let mut lines = output::plan_lines(&folder)?;
            lines[0] += &format!("; in {}", files::shell_path(folder.root()));
            // A node check or a search has given the cost of all its runs together.
            let is_part = self.execution.shares_budget_in.is_some();
            lines.into_iter().take(if is_part { 1 } else { usize::MAX }).for_each(ui::say);
            output::say_variables(&folder.plan);
        }
        let backend = backend_of(&folder.plan.cluster)?;
        let is_local = !backend.capabilities().has_queue;
        let mut display = RunDisplay::new(is_local);
        let ending = self.execution.follow(&folder, &mut |event| display.show(event))?;
        drop(display);
        if let Ending::Stopped(stop) = ending {
            folder.set_out_of_budget(stop == Stop::Budget)?;
            say_what_is_left_out(&folder, stop, self.execution.used(&folder)?)?;
        }
        Ok((folder, ending))
    }

    fn obstacle_to(&self, folder: &RunFolder, jobs: &[Job]) -> Result<Option<Stop>> {
        self.execution.obstacle_to(folder, jobs)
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

fn say_what_is_left_out(folder: &RunFolder, stop: Stop, used: NodeHours) -> Result<()> {
    let (open, used) = (folder.open_steps()?, used.rounded_up());
    let of_budget = folder.plan.max_node_hours.map(|budget| format!(" of {budget}"));
    ui::warn(format!(
        "stopped after {used}{} node-hours, as {} leaves no room for {}",
        of_budget.unwrap_or_default(),
        stop.limit(),
        text::count(open.len(), "more step")
    ));
    describe_missing(&folder.plan, &open).iter().for_each(|line| ui::say(format!("  {line}")));
    Ok(())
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
            Event::Submitted { job, submission } => self.line.suspend(|| {
                ui::say(match &submission.nodes {
                    Some(nodes) => format!("started {} on {nodes}", job.name),
                    None => format!("submitted {} as job {}", job.name, submission.id),
                })
            }),
            Event::Note(note) => self.line.suspend(|| ui::say(note)),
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
                    .filter(|left| *left >= MIN_TIME_LEFT)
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
