//! The loop: ask the queue, read the folder, and submit what is due.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use super::pace::{FilePace, QueuePace};
use super::progress::{JobProgress, RunProgress, StepOutcome};
use crate::app::budget::{Budget, Grant};
use crate::app::driver::Ending;
use crate::app::folders;
use crate::backend::{Backend, Submission};
use crate::model::{FAILURES_ALIKE, Job, JobState, QueuedJob, Run, Stop};
use crate::store::{FolderLock, RunFolder};
use crate::util::{Error, ErrorKind, Result, files, interrupt};

/// After the folder shows that a job has ended: if the run ends with it, and if others wait for its place.
pub(super) const LAST_JOB_PAUSE: Duration = Duration::from_millis(250);
const NEXT_JOB_PAUSE: Duration = Duration::from_secs(1);
const DISK_WAIT: Duration = Duration::from_secs(120);

pub enum Event<'a> {
    Submitted { job: &'a Job, submission: &'a Submission },
    StepFinished(&'a Run),
    Progress(&'a RunProgress<'a>),
    Note(String),
    Warning(String),
}

/// What this process has done about a job.
#[derive(Clone, Default)]
pub(super) struct Launches {
    /// Those that ended without a gain in finished steps, in a row.
    pub(super) fruitless: u32,
    /// Its finished steps when it last left the queue, or when we began.
    pub(super) finished: usize,
    /// The id of the latest that we submitted.
    pub(super) own_id: Option<String>,
    /// It has succeeded, and the file system may take until then to show its records.
    pub(super) records_due: Option<Instant>,
    pub(super) is_given_up: bool,
}

impl Launches {
    /// After one that left steps undone, with `finished` of the job's steps done in all.
    pub(super) fn count_launch(&mut self, finished: usize) {
        self.fruitless = if finished > self.finished { 0 } else { self.fruitless + 1 };
        self.finished = self.finished.max(finished);
    }
}

pub struct Follower<'a, 'e, 'b> {
    pub(super) folder: &'a RunFolder,
    pub(super) backend: &'a dyn Backend,
    pub(super) on_event: &'e mut dyn FnMut(Event),
    pub(super) progress: RunProgress<'a>,
    pub(super) launches: Vec<Launches>,
    pub(super) pace: QueuePace,
    /// The calls to the scheduler in this round that changed nothing.
    pub(super) idle_calls: u32,
    /// The ids of the jobs that we tried to cancel, and whether we could. That is no request to cancel the run.
    pub(super) stopped: HashMap<String, bool>,
    skipped_tests: HashSet<usize>,
    /// The folder is someone else's, so we can only watch.
    pub(super) is_watching: bool,
    pub(super) is_cancelled: bool,
    /// From then on it is not worth waiting for a job that has yet to start.
    deadline: Option<Instant>,
    pub(super) budget: Option<&'e mut Budget<'b>>,
    /// The limit that has left no room for some job.
    pub(super) stop: Option<Stop>,
    last_warning: String,
}

impl<'a, 'e, 'b> Follower<'a, 'e, 'b> {
    pub fn new(
        folder: &'a RunFolder,
        backend: &'a dyn Backend,
        on_event: &'e mut dyn FnMut(Event),
    ) -> Result<Self> {
        let (progress, is_watching) = (RunProgress::new(folder)?, !folder.is_writable());
        let launches = |job: &JobProgress| Launches {
            finished: job.finished(),
            is_given_up: is_watching,
            ..Launches::default()
        };
        Ok(Self {
            folder,
            backend,
            on_event,
            launches: progress.jobs.iter().map(launches).collect(),
            progress,
            pace: QueuePace::new(backend.queue_pause()),
            idle_calls: 0,
            stopped: HashMap::new(),
            skipped_tests: HashSet::new(),
            is_watching,
            is_cancelled: false,
            deadline: None,
            budget: None,
            stop: None,
            last_warning: String::new(),
        })
    }

    pub fn waiting_until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    pub fn within(self, budget: Option<&'e mut Budget<'b>>) -> Self {
        Self { budget, ..self }
    }

    /// With `detach`, returns once all that can be submitted has been.
    pub fn follow(mut self, detach: bool) -> Result<Ending> {
        if self.progress.count(StepOutcome::Open) == 0 {
            return Ok(Ending::Finished);
        }
        match self.begin().and_then(|()| self.watch(detach)) {
            Err(error) if error.kind == ErrorKind::Interrupted => self.interrupted(),
            // Whatever failed then was only the first to notice.
            Err(error) => Err(self.folder.check_in_place().err().unwrap_or(error)),
            ending => ending,
        }
    }

    fn begin(&mut self) -> Result<()> {
        self.progress.ask_queue(self.backend)?;
        if self.is_watching {
            let path = files::shown(self.folder.root()).display();
            self.warn(format!(
                "you can't write to {path}, so this follows the run and submits nothing"
            ));
            return Ok(());
        }
        for record in self.folder.records()?.supersede_damaged()? {
            self.warn(format!(
                "{} is damaged, so its step runs again",
                files::shown(&record).display()
            ));
        }
        let to_launch = Vec::from_iter(self.due_jobs().map(|at| self.progress.jobs[at].job));
        self.backend
            .check(self.folder, &to_launch)?
            .into_iter()
            .for_each(|warning| self.warn(warning));
        self.folder.set_cancelled(false)?;
        self.folder.set_answered(false)?;
        self.skip_hopeless_steps()
    }

    fn watch(&mut self, detach: bool) -> Result<Ending> {
        let (mut file_pace, mut full_since) = (FilePace::new(), None);
        loop {
            if self.passed_end().is_some() {
                return self.interrupted();
            }
            if self.pace.is_due() {
                self.idle_calls = 1;
                let outcome = self.reconcile();
                self.wait_out(outcome, &mut full_since)?;
                self.pace.rest(self.idle_calls);
            }
            if let Some(ending) = self.ending(detach) {
                return Ok(ending);
            }
            (self.on_event)(Event::Progress(&self.progress));
            interrupt::sleep(file_pace.pause());
            interrupt::check()?;
            let (start, open_steps) = (Instant::now(), self.progress.count(StepOutcome::Open));
            let outcome = self.read_folder(|_| false);
            if outcome.is_err() {
                self.wait_out(outcome, &mut full_since)?;
            }
            file_pace.adapt(self.progress.count(StepOutcome::Open) < open_steps, start.elapsed());
        }
    }

    /// Passes on only the errors that waiting won't mend. A disk that stays full needs someone to act.
    fn wait_out(&mut self, outcome: Result<()>, full_since: &mut Option<Instant>) -> Result<()> {
        let Err(error) = outcome else {
            *full_since = None;
            return Ok(());
        };
        let is_passing = match error.kind {
            ErrorKind::DiskFull => {
                full_since.get_or_insert_with(Instant::now).elapsed() < DISK_WAIT
            }
            kind => kind == ErrorKind::Transient,
        };
        if !is_passing {
            return Err(error);
        }
        let what = if error.kind == ErrorKind::DiskFull {
            "the run folder's disk is full"
        } else {
            &error.message
        };
        self.warn(format!("{what}; still trying"));
        Ok(())
    }

    /// Takes in what the jobs have written, and asks the queue sooner if that calls for it.
    pub(super) fn read_folder(&mut self, is_read_whole: impl Fn(usize) -> bool) -> Result<()> {
        let open_jobs = |progress: &RunProgress| {
            progress.jobs.iter().filter(|job| job.has_open_steps()).count()
        };
        let (open_before, troubles_before) =
            (open_jobs(&self.progress), self.progress.troubles.clone());
        self.progress.read(is_read_whole, &mut |run| (self.on_event)(Event::StepFinished(run)))?;
        self.skip_hopeless_steps()?;
        let open_now = open_jobs(&self.progress);
        if open_now < open_before && open_now == 0 || self.report_new_troubles(&troubles_before) {
            self.pace.hurry(LAST_JOB_PAUSE);
        } else if open_now < open_before && self.due_jobs().next().is_some() {
            self.pace.hurry(NEXT_JOB_PAUSE);
        }
        Ok(())
    }

    /// A job's script does this too, but it sees only exit codes, and not what a log says.
    fn skip_hopeless_steps(&mut self) -> Result<()> {
        if self.is_watching || self.progress.count(StepOutcome::Failed) == 0 {
            return Ok(());
        }
        let plan = &self.folder.plan;
        if !self.progress.has_failed_fast && self.folder.fails_fast() {
            self.folder.skip(None)?;
            self.progress.read(|_| false, &mut |run| (self.on_event)(Event::StepFinished(run)))?;
        }
        for at in self.progress.failing_alike() {
            if self.skipped_tests.insert(at) {
                let configuration = &plan.configurations[at];
                self.folder.skip(Some(configuration))?;
                let image = plan.images[configuration.image].name.as_ref();
                self.warn(format!(
                    "{}{} failed alike in its first {FAILURES_ALIKE} repeats, so its others are skipped",
                    configuration.benchmark,
                    image.map(|name| format!(" on {name}")).unwrap_or_default()
                ));
            }
        }
        Ok(())
    }

    fn passed_end(&self) -> Option<Stop> {
        self.budget.as_ref()?.passed_end()
    }

    /// Ctrl-C leaves a queue's jobs running, and stops any others. A deadline stops all.
    fn interrupted(&self) -> Result<Ending> {
        let stop = self.passed_end();
        if self.backend.outlives_us() && stop.is_none() || self.is_watching {
            return Ok(self.detached());
        }
        folders::cancel(self.folder, self.backend)?;
        Ok(stop.map_or(Ending::Cancelled, Ending::Stopped))
    }

    /// The positions of the jobs that have open steps, and are not in the queue.
    pub(super) fn due_jobs(&self) -> impl Iterator<Item = usize> {
        let jobs = self.progress.jobs.iter().zip(&self.launches).enumerate();
        jobs.filter(|(_, (job, launches))| {
            job.has_open_steps() && !job.is_active() && !launches.is_given_up
        })
        .map(|(at, _)| at)
    }

    fn ending(&self, detach: bool) -> Option<Ending> {
        let is_active = self.progress.jobs.iter().any(JobProgress::is_active);
        let is_under_way = is_active || self.due_jobs().next().is_some() && !self.is_cancelled;
        let is_overdue = self.deadline.is_some_and(|deadline| Instant::now() > deadline)
            && !self.progress.jobs.iter().any(|job| job.is_in(JobState::Running));
        match (is_under_way, self.progress.count(StepOutcome::Open)) {
            // A run of which nothing is queued would never start.
            (true, _) => (detach && is_active || is_overdue).then(|| self.detached()),
            (false, 0) => Some(Ending::Finished),
            (false, _) if self.is_cancelled => Some(Ending::Cancelled),
            (false, _) => Some(self.stop.map_or(Ending::GivenUp, Ending::Stopped)),
        }
    }

    fn detached(&self) -> Ending {
        Ending::Detached { unsubmitted: self.due_jobs().count() }
    }

    /// Under the lock, so that no other process submits between our query and our submission.
    fn reconcile(&mut self) -> Result<()> {
        self.folder.check_in_place()?;
        let lock = (!self.is_watching).then(|| RunFolder::lock(self.folder.root())).transpose()?;
        let active = |job: &JobProgress| job.queued.clone().filter(QueuedJob::is_active);
        let earlier = Vec::from_iter(self.progress.jobs.iter().map(active));
        self.progress.ask_queue(self.backend).map_err(Error::into_transient)?;
        // After the queue, so that a job which has left it has all of its records here.
        let has_left = |(job, earlier): (&JobProgress, &Option<_>)| {
            earlier.is_some() && (!job.is_active() || job.is_in(JobState::Completing))
        };
        let has_left = Vec::from_iter(self.progress.jobs.iter().zip(&earlier).map(has_left));
        self.read_folder(|at| has_left[at])?;
        if let Some(budget) = self.budget.as_mut().filter(|_| has_left.contains(&true)) {
            budget.refresh()?;
        }
        self.is_cancelled |= self.folder.is_cancelled();
        self.handle_losses(&earlier)?;
        lock.map_or(Ok(()), |lock| self.submit_due_jobs(&lock))
    }

    fn submit_due_jobs(&mut self, lock: &FolderLock) -> Result<()> {
        let active = self.progress.jobs.iter().filter(|job| job.is_active()).count();
        let mut room = self.folder.plan.cluster.max_jobs().saturating_sub(active);
        let due =
            Vec::from_iter(self.due_jobs().filter(|at| self.launches[*at].records_due.is_none()));
        let suspects = self.progress.troubles.iter().flat_map(|trouble| trouble.nodes.clone());
        let suspects = Vec::from_iter(BTreeSet::from_iter(suspects));
        for (&at, grant) in due.iter().zip(self.grants(&due)?) {
            interrupt::check()?;
            if room == 0 || self.is_cancelled || self.folder.is_cancelled() {
                break;
            }
            let job = &match grant {
                Grant::Launch(job) => job,
                Grant::Wait => continue,
                Grant::Refused(stop) => {
                    (self.launches[at].is_given_up, self.stop) = (true, Some(stop));
                    continue;
                }
            };
            let avoided = if job.nodelist.is_empty() { &suspects[..] } else { &[] };
            if !self.backend.has_room(self.folder, job, avoided)? {
                continue;
            }
            room -= 1;
            self.folder.note_submission(job)?;
            self.idle_calls += 1;
            let submission = self.backend.submit(self.folder, job, avoided, lock)?;
            self.idle_calls -= 1;
            if !avoided.is_empty() && !submission.avoids_nodes {
                let nodes = avoided.join(", ");
                self.warn(format!(
                    "job {} can't do without {nodes}, so it may run there again",
                    job.name
                ));
            }
            (self.on_event)(Event::Submitted { job, submission: &submission });
            self.launches[at].own_id = Some(submission.id.clone());
            let state =
                if submission.nodes.is_some() { JobState::Running } else { JobState::Pending };
            self.progress.jobs[at].set_queued(Some(QueuedJob::new(submission.id, state)));
            self.pace.restart();
        }
        Ok(())
    }

    /// For the jobs at these positions.
    fn grants(&self, due: &[usize]) -> Result<Vec<Grant>> {
        let due = due.iter().map(|at| &self.progress.jobs[*at]);
        match self.budget.as_ref().filter(|_| due.len() > 0) {
            Some(budget) => budget.grants(
                &Vec::from_iter(due.map(|job| (job.job, job.open_steps()))),
                &self.progress.active_names(),
            ),
            None => Ok(due.map(|job| Grant::Launch(job.job.clone())).collect()),
        }
    }

    pub(super) fn warn(&mut self, warning: String) {
        if self.last_warning != warning {
            self.last_warning.clone_from(&warning);
            (self.on_event)(Event::Warning(warning));
        }
    }
}
