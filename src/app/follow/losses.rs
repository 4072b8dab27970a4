//! What to do about jobs that can't go on, or that left the queue with steps undone.

use std::collections::HashSet;
use std::time::Instant;

use super::follower::{Event, Follower, LAST_JOB_PAUSE};
use super::progress::StepOutcome;
use crate::app::images::check_unchanged;
use crate::model::{JobState, QueuedJob, Trouble, TroubleCause};
use crate::store::UsageState;
use crate::util::{Error, ErrorKind, Result, files, text};

/// How often in a row a job may end without finishing a single step.
const MAX_FRUITLESS_LAUNCHES: u32 = 3;
/// One node may have lost its mount. After this many, the folder is not shared.
const MAX_NODES_WITHOUT_FOLDER: usize = 2;

impl Follower<'_, '_, '_> {
    /// `earlier` has each job as it was in the round before, if it was active then.
    pub(super) fn handle_losses(&mut self, earlier: &[Option<QueuedJob>]) -> Result<()> {
        for (at, earlier) in earlier.iter().enumerate() {
            if let Some(earlier) = earlier.as_ref().filter(|_| !self.is_watching) {
                self.note_unnoted_trouble(at, earlier)?;
            }
            self.stop_if_useless(at);
            let job = &self.progress.jobs[at];
            if job.is_active() || !job.has_open_steps() {
                self.launches[at].records_due = None;
            } else if let Some(earlier) = earlier {
                self.handle_lost_job(at, &earlier.id)?;
            } else if self.launches[at].records_due.take_if(|due| *due <= Instant::now()).is_some()
            {
                self.decide_on_relaunch(at, "succeeded, but left no records", None);
            }
        }
        self.give_up_on_replaced_images();
        self.give_up_on_lost_nodes()
    }

    /// Returns whether some job is leaving the queue.
    pub(super) fn report_new_troubles(&mut self, known: &[Trouble]) -> bool {
        let mut new = self.progress.troubles.clone();
        new.retain(|trouble| !known.contains(trouble));
        for Trouble { cause, nodes, job_id, log } in
            new.iter().filter(|it| it.cause != TroubleCause::Stopped)
        {
            let nodes = (!nodes.is_empty()).then(|| format!(" on {}", nodes.join(", ")));
            let log = log.as_ref().map(|log| {
                format!("; see {}", files::shown(&self.folder.root().join(log)).display())
            });
            let (nodes, log) = (nodes.unwrap_or_default(), log.unwrap_or_default());
            self.warn(format!("job {job_id} was interrupted{nodes}: {}{log}", cause.description()));
        }
        new.iter().any(|trouble| {
            !matches!(trouble.cause, TroubleCause::Suspended | TroubleCause::DiskFull)
        })
    }

    /// A job's script can't note that its own node died, or that it was never started.
    fn note_unnoted_trouble(&mut self, at: usize, earlier: &QueuedJob) -> Result<()> {
        let job = &self.progress.jobs[at];
        let Some(now) = job.queued.as_ref().filter(|now| now.id == earlier.id) else {
            return Ok(());
        };
        if !job.has_open_steps()
            || now.state == earlier.state
            || self.progress.fatal_trouble(&now.id).is_some()
        {
            return Ok(());
        }
        // The script of a job that was submitted before the folder was moved writes elsewhere.
        let is_own = self.launches[at].own_id.as_ref() == Some(&now.id);
        let (cause, nodes) = match (now.state, earlier.nodes.as_ref().or(now.nodes.as_ref())) {
            (JobState::Failed, _)
                if is_own && self.folder.job_records()?.output_of(job.job, &now.id).is_none() =>
            {
                (TroubleCause::NoFolder, Vec::from_iter(now.first_node.clone()))
            }
            (JobState::Pending | JobState::Completing | JobState::Ended, Some(nodes)) => {
                // Without an answer, only a line of the report is lost.
                let dead = self.backend.dead_nodes(&self.folder.plan.cluster, nodes);
                (TroubleCause::NodeLost, dead.unwrap_or_default())
            }
            _ => return Ok(()),
        };
        if nodes.is_empty() && cause == TroubleCause::NodeLost {
            return Ok(());
        }
        self.folder
            .note_trouble(job.job, &Trouble { cause, nodes, job_id: now.id.clone(), log: None })?;
        self.read_folder(|_| false)
    }

    /// Cancels a job that would run no step, or that waits for a faulty node to let it go. One that
    /// will never write to the folder again then counts as ended, as the queue may show it for ever.
    fn stop_if_useless(&mut self, at: usize) {
        let job = &self.progress.jobs[at];
        let Some(queued) = job.queued.clone().filter(QueuedJob::is_active) else { return };
        let is_waiting = matches!(queued.state, JobState::Pending | JobState::Starting);
        let is_completing = queued.state == JobState::Completing;
        let has_left = (queued.state == JobState::Pending || is_completing)
            && self.progress.fatal_trouble(&queued.id).is_some();
        let is_lost = has_left || queued.state == JobState::Stranded;
        let is_useless = is_lost
            || is_waiting && !job.has_open_steps()
            || !is_completing && (self.folder.is_cancelled() || self.progress.has_failed_fast);
        let is_stuck = is_completing
            && (!job.has_open_steps() || self.is_cancelled)
            && job.since.elapsed() >= self.backend.queue_pause();
        if is_useless && !self.is_watching && !self.stopped.contains_key(&queued.id) {
            let stopping = self.backend.cancel(&self.folder.plan.cluster, &[&queued.id]);
            self.stopped.insert(queued.id.clone(), stopping.is_ok());
            match stopping {
                Err(error) if error.kind == ErrorKind::Transient => {
                    _ = self.stopped.remove(&queued.id)
                }
                // A teammate's job can't be cancelled, and must then not get a twin.
                Err(error) => self.warn(format!("{error}; following that job as it is")),
                Ok(()) => self.pace.hurry(LAST_JOB_PAUSE),
            }
        }
        if is_lost && self.has_stopped(&queued.id) || is_stuck {
            self.progress.jobs[at].queued = None;
        }
    }

    fn has_stopped(&self, id: &str) -> bool {
        self.stopped.get(id) == Some(&true)
    }

    /// Decides about a job that has left the queue with steps undone.
    fn handle_lost_job(&mut self, at: usize, id: &str) -> Result<()> {
        let job = &self.progress.jobs[at];
        let output = self.folder.job_records()?.output_of(job.job, id);
        let state = job.queued.as_ref().map(|queued| queued.state);
        if state == Some(JobState::Completed) && !self.backend.file_delay().is_zero() {
            self.launches[at].records_due = Some(Instant::now() + self.backend.file_delay());
            self.warn(format!(
                "job {} has ended; waiting for the file system to show its records",
                job.job.name
            ));
            return Ok(());
        }
        // It did as it was told. What is left decides whether it goes on.
        if let Some(limit) = self.budget.as_ref().map(|budget| budget.main_limit())
            && let Some(usage) =
                self.folder.job_records()?.usage().iter().rfind(|it| it.job == job.job.name)
            && usage.state == UsageState::OutOfTime
            && state != Some(JobState::Cancelled)
            && !self.is_cancelled
        {
            self.launches[at].count_launch(job.finished());
            if self.launches[at].fruitless >= MAX_FRUITLESS_LAUNCHES {
                (self.launches[at].is_given_up, self.stop) = (true, Some(limit));
            }
            return Ok(());
        }
        let was_cancelled = match (state, &output) {
            (None, Some(output)) => self.backend.was_cancelled(output),
            _ => state == Some(JobState::Cancelled),
        } || self.folder.job_records()?.is_cancelled(job.job);
        let trouble = self.progress.fatal_trouble(id).cloned();
        self.is_cancelled |= was_cancelled && !self.has_stopped(id);
        let what = match &job.queued {
            _ if trouble.is_some() && !self.is_cancelled => "lost its nodes".to_owned(),
            Some(queued) => format!("ended as {}", queued.state_name),
            None if self.has_stopped(id) => "could not be launched".to_owned(),
            None if was_cancelled => "was cancelled".to_owned(),
            None => "is gone".to_owned(),
        };
        self.decide_on_relaunch(at, &what, trouble.as_ref());
        Ok(())
    }

    fn decide_on_relaunch(&mut self, at: usize, what: &str, trouble: Option<&Trouble>) {
        let (job, launches) = (&self.progress.jobs[at], &mut self.launches[at]);
        launches.count_launch(job.finished());
        let without_folder =
            self.progress.troubles.iter().filter(|it| it.cause == TroubleCause::NoFolder);
        let without_folder = HashSet::<_>::from_iter(without_folder.flat_map(|it| &it.nodes));
        let is_not_shared = trouble.is_some_and(|trouble| trouble.cause == TroubleCause::NoFolder)
            && self.progress.jobs.iter().all(|job| job.finished() == 0);
        launches.is_given_up |= self.is_cancelled
            || !self.backend.capabilities().has_queue
            || launches.fruitless >= MAX_FRUITLESS_LAUNCHES
            || is_not_shared && without_folder.len() >= MAX_NODES_WITHOUT_FOLDER
            // It has no other nodes to go to.
            || trouble.is_some_and(|it| it.cause.is_of_a_node()) && !job.job.nodelist.is_empty();
        let next = match launches.is_given_up {
            true if is_not_shared => format!(
                "its nodes can't see or write to {}, so choose a folder on a file system that they share, with -o",
                self.folder.root().display()
            ),
            true => format!("its output is in {}", files::shown(&self.folder.jobs()).display()),
            false => "submitting it again".to_owned(),
        };
        let (name, undone) = (&job.job.name, job.count(StepOutcome::Open));
        (self.on_event)(Event::Warning(format!(
            "job {name} {what} with {undone} of its steps undone; {next}"
        )));
    }

    /// A job stops by itself when it finds another image than the plan's, and would do so again.
    fn give_up_on_replaced_images(&mut self) {
        let due = Vec::from_iter(self.due_jobs());
        let mut images = self
            .folder
            .plan
            .images
            .iter()
            .filter(|image| image.digest.is_some() && !due.is_empty());
        if let Some(error) = images.find_map(|image| check_unchanged(image).err()) {
            due.into_iter().for_each(|at| self.launches[at].is_given_up = true);
            self.warn(format!("{error}, so no more jobs are submitted"));
        }
    }

    /// A job for certain nodes would wait for ever for one that is out of service.
    fn give_up_on_lost_nodes(&mut self) -> Result<()> {
        let jobs = &self.progress.jobs;
        let queued = (0..jobs.len()).filter(|at| jobs[*at].is_in(JobState::Pending));
        let waiting = queued.chain(self.due_jobs()).filter(|at| !jobs[*at].job.nodelist.is_empty());
        let waiting = Vec::from_iter(waiting);
        if waiting.is_empty() || self.is_watching {
            return Ok(());
        }
        let cluster = &self.folder.plan.cluster;
        self.idle_calls += 1;
        let lost = self.backend.out_of_service(cluster).map_err(Error::into_transient)?;
        for at in waiting {
            let job = &mut self.progress.jobs[at];
            let Some((node, state)) =
                job.job.nodelist.iter().find_map(|node| lost.get_key_value(node))
            else {
                continue;
            };
            if let Some(queued) = job.queued.as_ref().filter(|queued| queued.is_active()) {
                self.backend.cancel(cluster, &[&queued.id]).map_err(Error::into_transient)?;
            }
            (job.queued, self.launches[at].is_given_up) = (None, true);
            let warning =
                format!("{} is {state}, so {} can't run", text::printable(node), job.job.name);
            self.warn(warning);
        }
        Ok(())
    }
}
