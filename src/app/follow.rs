//! Submitting what a run still lacks, and watching it to its end.
//!
//! No decision rests on a record of submissions. The queue says what is under way and the step
//! records say what is done, so a process that starts at any moment sees the same as one that
//! never stopped.

use std::time::{Duration, Instant};

use super::driver::Ending;
use super::folders;
use super::images::checked_digest;
use crate::backend::Backend;
use crate::model::{Job, JobState, QueuedJob, Run};
use crate::store::RunFolder;
use crate::util::{ErrorKind, Result, files, interrupt};

const FILE_POLL: Duration = Duration::from_millis(50);
const SLOWEST_FILE_POLL: Duration = Duration::from_secs(2);

const SLOWEST_QUEUE_POLL: Duration = Duration::from_secs(30);
/// How often a job is submitted again after it ended without finishing a single step.
const MAX_FRUITLESS_LAUNCHES: u32 = 3;

pub struct JobProgress<'a> {
    pub job: &'a Job,
    /// Its steps that have a final record, and those of them that can't be used.
    pub finished: usize,
    pub failed: usize,
    pub queued: Option<QueuedJob>,
    /// The positions of the other steps.
    pending: Vec<usize>,
    /// Launches since a step last finished, by us or by anyone whose job we saw.
    launches: u32,
    was_launched: bool,
    is_given_up: bool,
}

impl JobProgress<'_> {
    pub fn is_active(&self) -> bool {
        self.queued.as_ref().is_some_and(QueuedJob::is_active)
    }

    fn needs_launch(&self) -> bool {
        !self.pending.is_empty() && !self.is_active() && !self.is_given_up
    }
}

pub enum Event<'a> {
    Submitted { job: &'a Job, id: &'a str },
    StepFinished(&'a Run),
    Progress { jobs: &'a [JobProgress<'a>], time_left: Option<Duration> },
    Warning(String),
}

pub struct Follower<'a> {
    folder: &'a RunFolder,
    backend: &'a dyn Backend,
    pub jobs: Vec<JobProgress<'a>>,
    /// The time that finished steps took, and their number.
    spent: (Duration, u32),
    is_cancelled: bool,
    last_warning: String,
}

impl<'a> Follower<'a> {
    /// Reads the folder's records.
    pub fn new(folder: &'a RunFolder, backend: &'a dyn Backend) -> Result<Self> {
        let progress = |job: &'a Job| JobProgress {
            job,
            finished: 0,
            failed: 0,
            queued: None,
            pending: (0..job.steps.len()).collect(),
            launches: 0,
            was_launched: false,
            is_given_up: false,
        };
        let jobs = folder.plan.jobs.iter().map(progress).collect();

        let mut follower = Self {
            folder,
            backend,
            jobs,
            spent: (Duration::ZERO, 0),
            is_cancelled: false,
            last_warning: String::new(),
        };
        follower.read_records(true, &mut |_| {})?;
        Ok(follower)
    }

    pub fn missing_steps(&self) -> usize {
        self.jobs.iter().map(|job| job.pending.len()).sum()
    }

    pub fn ask_queue(&mut self) -> Result<()> {
        let mut queue = self.backend.queue(self.folder)?;
        for job in &mut self.jobs {
            job.queued = queue.remove(&job.job.name);
            job.was_launched |= job.is_active();
        }
        Ok(())
    }

    /// With `detach`, returns once all that can be submitted has been.
    pub fn follow(&mut self, detach: bool, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        if self.missing_steps() == 0 {
            return Ok(Ending::Finished);
        }
        self.ask_queue()?;
        let to_launch: Vec<_> =
            self.jobs.iter().filter(|job| job.needs_launch()).map(|job| job.job).collect();
        self.backend
            .check(self.folder, &to_launch)?
            .into_iter()
            .for_each(|warning| on_event(Event::Warning(warning)));
        self.folder.set_cancelled(false)?;
        self.folder.set_answered(false)?;

        let first_pause = self.backend.queue_pause();
        let (mut next_query, mut queue_pause, mut file_pause) =
            (Instant::now(), first_pause, FILE_POLL);
        loop {
            if Instant::now() >= next_query {
                self.reconcile(on_event)?;
                if let Some(ending) = self.ending(detach) {
                    return Ok(ending);
                }
                next_query = Instant::now() + queue_pause;
                queue_pause = queue_pause.mul_f32(1.5).min(SLOWEST_QUEUE_POLL);
            }
            on_event(Event::Progress { jobs: &self.jobs, time_left: self.time_left() });
            interrupt::sleep(file_pause);
            if interrupt::requested() {
                return self.interrupted();
            }
            let open_jobs = |follower: &Self| {
                follower.jobs.iter().filter(|job| !job.pending.is_empty()).count()
            };
            let before = (open_jobs(self), self.missing_steps());
            self.read_records(false, on_event)?;
            file_pause = if self.missing_steps() < before.1 {
                FILE_POLL
            } else {
                file_pause.mul_f32(1.1).min(SLOWEST_FILE_POLL)
            };
            if open_jobs(self) < before.0 {
                // A job is about to end, which frees a place in the queue or ends the run.
                queue_pause = first_pause.min(FILE_POLL * 4);
                next_query = Instant::now() + queue_pause;
            }
        }
    }

    /// Ctrl-C leaves a queue's jobs running, and stops those of this machine.
    fn interrupted(&self) -> Result<Ending> {
        if self.backend.capabilities().has_queue {
            return Ok(self.detached());
        }
        folders::cancel(self.folder, self.backend).map(|_| Ending::Cancelled)
    }

    fn ending(&self, detach: bool) -> Option<Ending> {
        let is_under_way =
            self.jobs.iter().any(|job| job.is_active() || job.needs_launch() && !self.is_cancelled);
        match (is_under_way, self.missing_steps()) {
            (true, _) => detach.then(|| self.detached()),
            (false, 0) => Some(Ending::Finished),
            (false, _) if self.is_cancelled => Some(Ending::Cancelled),
            (false, _) => Some(Ending::GivenUp),
        }
    }

    fn detached(&self) -> Ending {
        Ending::Detached { unsubmitted: self.jobs.iter().filter(|job| job.needs_launch()).count() }
    }

    /// Under the lock, so that no other process submits between our query and our submission.
    fn reconcile(&mut self, on_event: &mut dyn FnMut(Event)) -> Result<()> {
        let lock = RunFolder::lock(self.folder.root())?;
        let was_active: Vec<_> = self.jobs.iter().map(JobProgress::is_active).collect();
        if let Err(error) = self.ask_queue() {
            self.warn(format!("{error}; still trying"), on_event);
            return Ok(());
        }
        // After the queue, so that a job which has left it has all of its records here.
        self.read_records(false, on_event)?;
        self.is_cancelled |= self.folder.is_cancelled();
        if let Err(error) = self.give_up_on_lost_nodes(on_event) {
            self.warn(format!("{error}; still trying"), on_event);
        }
        self.give_up_on_replaced_images(on_event);
        for at in (0..self.jobs.len()).filter(|at| was_active[*at]) {
            if self.jobs[at].needs_launch() {
                self.handle_lost_job(at, on_event);
            }
        }
        let active = self.jobs.iter().filter(|job| job.is_active()).count();
        let room = self.folder.plan.cluster.max_jobs().saturating_sub(active);
        let due: Vec<_> = (0..self.jobs.len())
            .filter(|at| self.jobs[*at].needs_launch() && !self.is_cancelled)
            .take(room)
            .collect();
        for at in due.into_iter().take_while(|_| !interrupt::requested()) {
            let job = self.jobs[at].job;
            self.folder.note_submission(job)?;
            match self.backend.submit(self.folder, job, &lock) {
                Ok(id) => {
                    on_event(Event::Submitted { job, id: &id });
                    self.jobs[at].queued = Some(QueuedJob::new(id, JobState::Pending));
                    self.jobs[at].launches += 1;
                }
                Err(error) if error.kind == ErrorKind::Transient => {
                    self.warn(format!("{error}; still trying"), on_event);
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// A job stops by itself when it finds another image than the plan's, and would do so again.
    fn give_up_on_replaced_images(&mut self, on_event: &mut dyn FnMut(Event)) {
        if !self.jobs.iter().any(JobProgress::needs_launch) {
            return;
        }
        if let Some(error) =
            self.folder.plan.images.iter().find_map(|image| checked_digest(image).err())
        {
            self.jobs.iter_mut().for_each(|job| job.is_given_up |= job.needs_launch());
            self.warn(format!("{error}, so no more jobs are submitted"), on_event);
        }
    }

    /// A job for certain nodes would wait for ever for one that is out of service.
    fn give_up_on_lost_nodes(&mut self, on_event: &mut dyn FnMut(Event)) -> Result<()> {
        let waits_for_nodes = |job: &JobProgress| {
            let is_queued =
                job.queued.as_ref().is_some_and(|queued| queued.state == JobState::Pending);
            !job.job.nodelist.is_empty() && (is_queued || job.needs_launch())
        };
        if !self.jobs.iter().any(waits_for_nodes) {
            return Ok(());
        }
        let lost = self.backend.out_of_service(&self.folder.plan.cluster)?;
        for job in self.jobs.iter_mut().filter(|job| waits_for_nodes(job)) {
            let mut nodes = job.job.nodelist.iter();
            let Some((node, state)) = nodes.find_map(|node| lost.get_key_value(node)) else {
                continue;
            };
            if let Some(queued) = job.queued.as_ref().filter(|queued| queued.is_active()) {
                self.backend.cancel(&self.folder.plan.cluster, &[&queued.id])?;
            }
            (job.queued, job.is_given_up) = (None, true);
            on_event(Event::Warning(format!("{node} is {state}, so {} can't run", job.job.name)));
        }
        Ok(())
    }

    /// Decides about a job that has left the queue with steps undone.
    fn handle_lost_job(&mut self, at: usize, on_event: &mut dyn FnMut(Event)) {
        let is_local = !self.backend.capabilities().has_queue;
        let job = &mut self.jobs[at];
        self.is_cancelled |=
            job.queued.as_ref().is_some_and(|queued| queued.state == JobState::Cancelled);
        let state = job.queued.as_ref().map(|queued| &queued.state_name);
        job.is_given_up = self.is_cancelled || is_local || job.launches >= MAX_FRUITLESS_LAUNCHES;
        let what = state.map_or_else(|| "is gone".to_owned(), |state| format!("ended as {state}"));
        let next = match job.is_given_up {
            true => format!("its output is in {}", files::shown(&self.folder.jobs()).display()),
            false => "submitting it again".to_owned(),
        };
        on_event(Event::Warning(format!(
            "job {} {what} with {} of its steps undone; {next}",
            job.job.name,
            job.pending.len()
        )));
    }

    fn warn(&mut self, warning: String, on_event: &mut dyn FnMut(Event)) {
        if self.last_warning != warning {
            self.last_warning.clone_from(&warning);
            on_event(Event::Warning(warning));
        }
    }

    /// Steps run in order, so unless `thoroughly`, a job is read only up to its first open step.
    fn read_records(&mut self, thoroughly: bool, on_event: &mut dyn FnMut(Event)) -> Result<()> {
        let folder = self.folder;
        for job in
            self.jobs.iter_mut().filter(|job| thoroughly || job.was_launched || job.launches > 0)
        {
            let mut open = Vec::new();
            for position in std::mem::take(&mut job.pending) {
                let step = job.job.steps[position];
                let may_be_done = open.is_empty() || thoroughly;
                let attempt = if may_be_done { folder.latest_attempt(step)? } else { None };
                let Some(attempt) = attempt.filter(|attempt| attempt.is_final()) else {
                    open.push(position);
                    continue;
                };
                let run = folder.result(step, &attempt, files::shown(folder.root()))?;
                let seconds =
                    attempt.record.map_or(0, |record| record.ended.saturating_sub(record.started));
                self.spent = (self.spent.0 + Duration::from_secs(seconds), self.spent.1 + 1);
                (job.finished, job.launches, job.was_launched) = (job.finished + 1, 0, true);
                job.failed += usize::from(!run.status().is_usable());
                on_event(Event::StepFinished(&run));
            }
            job.pending = open;
        }
        Ok(())
    }

    /// At the pace so far, with as many jobs side by side as are running now.
    fn time_left(&self) -> Option<Duration> {
        let running = self.jobs.iter().filter(|job| {
            job.queued.as_ref().is_some_and(|queued| queued.state == JobState::Running)
        });
        let pace = self.spent.0.checked_div(self.spent.1)?;
        (pace * u32::try_from(self.missing_steps()).ok()?)
            .checked_div(u32::try_from(running.count()).ok()?)
    }
}
