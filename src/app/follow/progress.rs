//! How far a run has come, by its folder and its queue.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::backend::Backend;
use crate::model::{FAILURES_ALIKE, FindingKind, Job, JobState, QueuedJob, Run, Step, Trouble};
use crate::store::{Records, RunFolder, StepState};
use crate::util::{Result, files};

#[derive(Clone, Copy, PartialEq)]
pub enum StepOutcome {
    Open,
    Passed,
    Failed,
    Skipped,
}

pub struct JobProgress<'a> {
    pub job: &'a Job,
    pub queued: Option<QueuedJob>,
    /// In the order of its steps.
    outcomes: Vec<StepOutcome>,
    /// When the queue first showed its present state.
    pub(super) since: Instant,
    is_seen_running: bool,
}

impl JobProgress<'_> {
    pub fn count(&self, outcome: StepOutcome) -> usize {
        self.outcomes.iter().filter(|each| **each == outcome).count()
    }

    /// Its steps that have a final record.
    pub fn finished(&self) -> usize {
        self.count(StepOutcome::Passed) + self.count(StepOutcome::Failed)
    }

    pub(super) fn open_steps(&self) -> Vec<Step> {
        let steps = self.job.steps.iter().zip(&self.outcomes);
        steps.filter(|(_, outcome)| **outcome == StepOutcome::Open).map(|(step, _)| *step).collect()
    }

    pub fn has_open_steps(&self) -> bool {
        self.outcomes.contains(&StepOutcome::Open)
    }

    pub fn is_active(&self) -> bool {
        self.queued.as_ref().is_some_and(QueuedJob::is_active)
    }

    pub fn is_in(&self, state: JobState) -> bool {
        self.queued.as_ref().is_some_and(|queued| queued.state == state)
    }

    /// A step that has just finished shows that the job runs, long before the queue is asked again.
    fn set_outcome(&mut self, position: usize, outcome: StepOutcome) {
        let was_open =
            std::mem::replace(&mut self.outcomes[position], outcome) == StepOutcome::Open;
        self.is_seen_running |=
            was_open && matches!(outcome, StepOutcome::Passed | StepOutcome::Failed);
    }

    /// By the queue, or by what has happened since it was asked.
    pub fn state(&self) -> Option<JobState> {
        Some(match self.queued.as_ref()?.state {
            JobState::Pending | JobState::Starting if self.is_seen_running => JobState::Running,
            state => state,
        })
    }

    pub(super) fn set_queued(&mut self, queued: Option<QueuedJob>) {
        let state = |job: &Option<QueuedJob>| job.as_ref().map(|job| (job.id.clone(), job.state));
        if state(&queued) != state(&self.queued) {
            self.since = Instant::now();
        }
        (self.queued, self.is_seen_running) = (queued, false);
    }
}

pub struct RunProgress<'a> {
    folder: &'a RunFolder,
    pub jobs: Vec<JobProgress<'a>>,
    pub troubles: Vec<Trouble>,
    /// The names of the run's active jobs that are not followed, as they have none of the wanted steps.
    others_active: Vec<String>,
    trouble_files: usize,
    /// The time that finished steps took, and their number.
    spent: (Duration, u32),
    /// For each configuration, how each of its first repeats failed, if it did.
    first_failures: HashMap<usize, [Option<FindingKind>; FAILURES_ALIKE as usize]>,
    pub(super) has_failed_fast: bool,
}

impl<'a> RunProgress<'a> {
    /// Reads the folder's records.
    pub fn new(folder: &'a RunFolder) -> Result<Self> {
        let unknown = |job: &'a Job| JobProgress {
            job,
            queued: None,
            outcomes: vec![StepOutcome::Open; job.steps.len()],
            since: Instant::now(),
            is_seen_running: false,
        };
        let mut progress = Self {
            folder,
            jobs: folder.plan.jobs.iter().map(unknown).collect(),
            troubles: Vec::new(),
            others_active: Vec::new(),
            trouble_files: 0,
            spent: (Duration::ZERO, 0),
            first_failures: HashMap::new(),
            has_failed_fast: false,
        };
        progress.read(|_| true, &mut |_| {})?;
        Ok(progress)
    }

    pub fn count(&self, outcome: StepOutcome) -> usize {
        self.jobs.iter().map(|job| job.count(outcome)).sum()
    }

    pub fn ask_queue(&mut self, backend: &dyn Backend) -> Result<()> {
        let mut queue = backend.queue(self.folder)?;
        self.jobs.iter_mut().for_each(|job| job.set_queued(queue.remove(&job.job.name)));
        queue.retain(|_, queued| queued.is_active());
        self.others_active = queue.into_keys().collect();
        Ok(())
    }

    /// Of all the run's jobs.
    pub(super) fn active_names(&self) -> Vec<&str> {
        let followed = self.jobs.iter().filter(|job| job.is_active()).map(|job| &job.job.name);
        followed.chain(&self.others_active).map(String::as_str).collect()
    }

    /// Steps run in order, so a job is read only up to its first open step, unless `is_read_whole`
    /// says so of its position. That also finds a step that is to be made again on other nodes.
    pub(super) fn read(
        &mut self,
        is_read_whole: impl Fn(usize) -> bool,
        on_finished: &mut dyn FnMut(&Run),
    ) -> Result<()> {
        self.folder.check_in_place()?;
        let records = self.folder.records()?;
        for at in 0..self.jobs.len() {
            let (job, is_whole) = (self.jobs[at].job, is_read_whole(at));
            for (position, &step) in job.steps.iter().enumerate() {
                let known = self.jobs[at].outcomes[position];
                if known == StepOutcome::Open || is_whole {
                    let outcome = self.outcome_of(step, known, &records, on_finished)?;
                    self.jobs[at].set_outcome(position, outcome);
                    if outcome == StepOutcome::Open && !is_whole {
                        break;
                    }
                }
            }
        }
        self.has_failed_fast = records.has_failed_fast();
        if std::mem::replace(&mut self.trouble_files, records.trouble_count()) != self.trouble_files
        {
            self.troubles = records.troubles();
        }
        Ok(())
    }

    fn outcome_of(
        &mut self,
        step: Step,
        known: StepOutcome,
        records: &Records,
        on_finished: &mut dyn FnMut(&Run),
    ) -> Result<StepOutcome> {
        let attempt = match records.state(step)? {
            StepState::Open => return Ok(StepOutcome::Open),
            StepState::Skipped => return Ok(StepOutcome::Skipped),
            StepState::Finished(_)
                if matches!(known, StepOutcome::Passed | StepOutcome::Failed) =>
            {
                return Ok(known);
            }
            StepState::Finished(attempt) => attempt,
        };
        let run = records.result(step, files::shown(self.folder.root()))?;
        let seconds = attempt.record.map_or(0, |record| record.seconds());
        self.spent = (self.spent.0 + Duration::from_secs(seconds), self.spent.1 + 1);
        on_finished(&run);
        if run.status().is_usable() || run.is_unmeasured() {
            return Ok(StepOutcome::Passed);
        }
        let first_failures = self.first_failures.entry(step.configuration).or_default();
        if let Some(failure) = first_failures.get_mut(step.repeat as usize - 1) {
            *failure = run.findings.first().map(|finding| finding.kind.clone());
        }
        Ok(StepOutcome::Failed)
    }

    /// The configurations whose first repeats have all failed alike, and which have more.
    pub(super) fn failing_alike(&self) -> HashSet<usize> {
        let fails_alike = |step: &Step| {
            self.first_failures
                .get(&step.configuration)
                .is_some_and(|kinds| kinds.iter().all(|kind| kind.is_some() && *kind == kinds[0]))
        };
        let steps = self.jobs.iter().flat_map(|job| job.job.steps.iter().zip(&job.outcomes));
        let unrun = steps
            .filter(|(_, outcome)| matches!(outcome, StepOutcome::Open | StepOutcome::Skipped));
        unrun.map(|(step, _)| *step).filter(fails_alike).map(|step| step.configuration).collect()
    }

    /// What made the job with this id give up its nodes.
    pub(super) fn fatal_trouble(&self, job_id: &str) -> Option<&Trouble> {
        self.troubles.iter().rfind(|trouble| trouble.job_id == job_id && trouble.cause.ends_job())
    }

    /// At the pace so far, with as many jobs side by side as are running now.
    pub fn time_left(&self) -> Option<Duration> {
        let running = self.jobs.iter().filter(|job| job.state() == Some(JobState::Running));
        let pace = self.spent.0.checked_div(self.spent.1)?;
        (pace * u32::try_from(self.count(StepOutcome::Open)).ok()?)
            .checked_div(u32::try_from(running.count()).ok()?)
    }
}
