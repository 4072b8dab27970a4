//! Carrying out what a run folder lacks: where, for which tests, and within which limits.

use std::collections::HashSet;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::budget::{self, Budget};
use super::driver::Ending;
use super::exit_guard::ExitGuard;
use super::folders;
use super::follow::{Event, Follower};
use super::place::{self, Place};
use super::selection::Selection;
use crate::backend::{Allocation, Backend, backend_of};
use crate::model::{Job, NodeHours, Step, Stop};
use crate::store::RunFolder;
use crate::util::{Result, text};

/// Kept free before an allocation ends, for the answer and for whatever follows it in a batch script.
const MAX_END_MARGIN: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct Execution {
    /// Whether to return once the jobs are submitted.
    pub detach: bool,
    pub place: Place,
    pub deadline: Option<Timestamp>,
    pub cancels_on_exit: bool,
    /// Of a run that has other tests too.
    pub only: Selection,
    /// The folder of a search or a node check, whose runs have one budget among them.
    pub shares_budget_in: Option<PathBuf>,
}

impl Execution {
    /// The folder's jobs that have open steps of the selected tests, each with only those steps.
    pub fn open_jobs(&self, folder: &RunFolder) -> Result<Vec<Job>> {
        let (wanted, open) = (self.wanted(folder), HashSet::<_>::from_iter(folder.open_steps()?));
        Ok(Job::with_steps(&folder.plan.jobs, |step| {
            wanted[step.configuration] && open.contains(&step)
        }))
    }

    /// A test runs on all its images, since only launches that took turns can be compared.
    fn wanted(&self, folder: &RunFolder) -> Vec<bool> {
        let (tests, mut wanted) = (&folder.plan.configurations, self.only.among(&folder.plan));
        let mut rest = &mut wanted[..];
        for images in tests.chunk_by(|a, b| a.is_same_test(b)) {
            let of_test = rest.split_off_mut(..images.len()).expect("there is one for each");
            of_test.fill(of_test.contains(&true));
        }
        wanted
    }

    pub fn follow(&self, folder: &RunFolder, on_event: &mut dyn FnMut(Event)) -> Result<Ending> {
        let backend = backend_of(&folder.plan.cluster)?;
        let chosen = place::choose(folder, &self.open_jobs(folder)?, self.place, self.detach)?;
        chosen.note.into_iter().for_each(|note| on_event(Event::Note(note)));
        chosen.warning.into_iter().for_each(|warning| on_event(Event::Warning(warning)));
        if chosen.allocation.is_some() {
            self.take_from_queue(folder, backend, on_event)?;
        }
        let cancels = self.cancels_on_exit && folder.is_writable();
        let guard = cancels.then(|| ExitGuard::start(folder.root(), &self.only)).transpose()?;
        let ending = self.follow_in_rounds(folder, chosen.allocation.as_deref(), on_event);
        let Some(guard) = guard else { return ending };
        if matches!(ending, Ok(Ending::Detached { .. }) | Err(_)) {
            let count = match self.only.is_all() {
                true => folders::cancel(folder, backend)?,
                false => folders::cancel_tests(folder, &self.wanted(folder))?.len(),
            };
            let count = text::count(count, "job");
            on_event(Event::Note(format!("cancelled {count}, as --cancel-on-exit asks")));
            guard.dismiss();
            return ending.map(|_| Ending::Cancelled);
        }
        guard.dismiss();
        ending
    }

    /// The run's jobs that are still waiting might wait for the very nodes of the allocation.
    fn take_from_queue(
        &self,
        folder: &RunFolder,
        backend: &dyn Backend,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<()> {
        let queue = backend.queue(folder)?;
        let open = self.open_jobs(folder)?;
        let waiting =
            open.iter().filter_map(|job| queue.get(&job.name)).filter(|it| it.is_waiting());
        let ids = Vec::from_iter(waiting.map(|queued| queued.id.as_str()));
        if !ids.is_empty() {
            backend.cancel(&folder.plan.cluster, &ids)?;
            on_event(Event::Note(format!(
                "took {} out of the queue",
                text::count(ids.len(), "job")
            )));
        }
        Ok(())
    }

    fn budget<'a>(
        &self,
        folder: &'a RunFolder,
        allocation: Option<&dyn Allocation>,
    ) -> Result<Option<Budget<'a>>> {
        let with_margin =
            |end: Timestamp| end - MAX_END_MARGIN.min(Timestamp::now().duration_until(end) / 10);
        let of_allocation = allocation.and_then(Allocation::end).map(with_margin);
        let ends = [(self.deadline, Stop::Deadline), (of_allocation, Stop::AllocationEnd)];
        let ends = ends.into_iter().filter_map(|(end, stop)| Some((end?, stop)));
        Budget::new(folder, ends.min_by_key(|(end, _)| *end), self.shares_budget_in.as_deref())
    }

    /// So far, by the run and by those that share its budget.
    pub fn used(&self, folder: &RunFolder) -> Result<NodeHours> {
        let (now, shared) = (Some(Timestamp::now()), self.shares_budget_in.as_deref());
        Ok(NodeHours(budget::used(folder, now)?.0 + budget::used_by_others(folder, shared, now)?.0))
    }

    /// The limit that would probably cut these new jobs of the run short.
    pub fn obstacle_to(&self, folder: &RunFolder, jobs: &[Job]) -> Result<Option<Stop>> {
        let allocation = place::choose(folder, jobs, self.place, self.detach)?.allocation;
        let budget = self.budget(folder, allocation.as_deref())?;
        budget.map_or(Ok(None), |budget| budget.obstacle_to(jobs))
    }

    /// Under a limit, each round takes every test to a repeat that is in reach for all of them.
    fn follow_in_rounds(
        &self,
        folder: &RunFolder,
        allocation: Option<&dyn Allocation>,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Ending> {
        let backend: &dyn Backend = match allocation {
            Some(allocation) => allocation,
            None => backend_of(&folder.plan.cluster)?,
        };
        let mut budget = self.budget(folder, allocation)?;
        if budget.is_none() && allocation.is_none() && self.only.is_all() {
            return Follower::new(folder, backend, on_event)?.follow(self.detach);
        }
        let (mut wanted, mut outcome) = (self.wanted(folder), Ending::Finished);
        loop {
            let open = Job::with_steps(&self.open_jobs(folder)?, |step| wanted[step.configuration]);
            let Some(highest) = open.iter().flat_map(|job| &job.steps).map(|it| it.repeat).max()
            else {
                return Ok(outcome);
            };
            let last = budget.as_ref().map_or(Ok(highest), |it| it.last_repeat_in_reach(&open))?;
            let is_in_round = |step: Step| wanted[step.configuration] && step.repeat <= last;
            let due = HashSet::<_>::from_iter(
                Job::with_steps(&open, is_in_round).into_iter().map(|it| it.name),
            );
            // With their finished steps, as a repeat that was begun on other nodes starts again.
            let jobs = Job::with_steps(&folder.plan.jobs, is_in_round);
            let part = folder.with_jobs(jobs.into_iter().filter(|job| due.contains(&job.name)));
            if last < highest {
                let repeats = text::count(last as usize, "repeat");
                on_event(Event::Note(format!("all tests get {repeats} before any gets more")));
            }
            let follower = Follower::new(&part, backend, on_event)?.within(budget.as_mut());
            match follower.follow(self.detach)? {
                Ending::Finished => {}
                Ending::GivenUp => {
                    outcome = Ending::GivenUp;
                    part.open_steps()?.iter().for_each(|step| wanted[step.configuration] = false);
                }
                Ending::Detached { unsubmitted } => {
                    let later = Job::with_steps(&open, |step| step.repeat > last).len();
                    return Ok(Ending::Detached { unsubmitted: unsubmitted + later });
                }
                ending => return Ok(ending),
            }
            if folder.is_cancelled() && last < highest {
                return Ok(Ending::Cancelled);
            }
        }
    }
}
