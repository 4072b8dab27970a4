//! A scheduler for tests, whose jobs start no process and end as the test says.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard};

use serde_json::json;

use super::interface::{Backend, Check, NodeRequest, Topology};
use crate::model::{Capabilities, Cluster, Job, JobState, QueuedJob, Step};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::{Error, ErrorKind, Result, files};

const CAPABILITIES: Capabilities = Capabilities {
    name: "fake",
    has_queue: true,
    expects_efa: false,
    containers: &[],
    unused_keys: &[],
    bootstrap: None,
};

/// What becomes of one submission.
#[derive(Clone, Copy)]
pub enum Fate {
    Completes,
    /// After this many more of its steps.
    Dies(usize),
    IsCancelled,
    StaysPending,
    IsRefused(ErrorKind),
}

type LogWriter = dyn Fn(&RunFolder, Step) -> String + Sync;

pub struct FakeBackend {
    log_of: Box<LogWriter>,
    state: Mutex<FakeState>,
}

#[derive(Default)]
pub struct FakeState {
    /// Of the next submissions. Later ones complete.
    pub fates: VecDeque<Fate>,
    /// So many of the next queries fail.
    pub outages: usize,
    pub out_of_service: BTreeMap<String, String>,
    /// The name of each job that was accepted, and the id of each step that ran.
    pub submitted: Vec<String>,
    pub launched: Vec<String>,
    pub max_active: usize,
    queue: HashMap<String, (QueuedJob, Fate)>,
}

impl FakeBackend {
    /// `log_of` gives what a step prints.
    pub fn new(log_of: impl Fn(&RunFolder, Step) -> String + Sync + 'static) -> Self {
        Self { log_of: Box::new(log_of), state: Mutex::default() }
    }

    pub fn state(&self) -> MutexGuard<'_, FakeState> {
        self.state.lock().unwrap()
    }

    /// Runs up to `max_steps` of the steps that have no record, and returns their ids.
    fn run_steps(&self, folder: &RunFolder, job: &Job, max_steps: usize) -> Result<Vec<String>> {
        let open = job.steps.iter().filter(|step| !folder.step_folder(**step).exists());
        let mut launched = Vec::new();
        for &step in open.take(max_steps) {
            let step_folder = folder.step_folder(step);
            let record = json!({
                "format": 1, "outcome": "exited", "exit_code": 0, "started": 0, "ended": 1, "allocation": job.name,
            });
            fs_err::create_dir_all(&step_folder)?;
            files::write(&step_folder.join("1.log"), (self.log_of)(folder, step))?;
            files::write_json(&step_folder.join("1.json"), &record)?;
            launched.push(folder.plan.step_id(step));
        }
        Ok(launched)
    }
}

impl ScriptWriter for FakeBackend {
    fn extension(&self) -> &'static str {
        "txt"
    }

    fn render(&self, _: &RunFolder, job: &Job) -> Result<String> {
        Ok(job.name.clone())
    }
}

impl Backend for FakeBackend {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn check(&self, _: &RunFolder, _: &[&Job]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn submit(&self, folder: &RunFolder, job: &Job, _: &FolderLock) -> Result<String> {
        let mut state = self.state();
        let fate = state.fates.pop_front().unwrap_or(Fate::Completes);
        if let Fate::IsRefused(kind) = fate {
            return Err(Error::new("the scheduler refuses the job").with_kind(kind));
        }
        let id = folder.queue_name(job);
        state.submitted.push(job.name.clone());
        state.queue.insert(id.clone(), (QueuedJob::new(id.clone(), JobState::Pending), fate));
        let active = state.queue.values().filter(|(queued, _)| queued.is_active()).count();
        state.max_active = state.max_active.max(active);
        Ok(id)
    }

    /// Time passes with each query: a pending job starts, and a running one meets its fate.
    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        let state = &mut *self.state();
        if state.outages > 0 {
            state.outages -= 1;
            return Err(Error::new("the scheduler doesn't answer"));
        }
        let mut known = HashMap::new();
        for job in &folder.plan.jobs {
            let Some((queued, fate)) = state.queue.get_mut(&folder.queue_name(job)) else {
                continue;
            };
            let (next_state, max_steps) = match (queued.state, *fate) {
                (JobState::Pending, Fate::StaysPending) => (JobState::Pending, 0),
                (JobState::Pending, _) => (JobState::Running, 0),
                (JobState::Running, Fate::IsCancelled) => (JobState::Cancelled, 0),
                (JobState::Running, Fate::Dies(steps)) => (JobState::Ended, steps),
                (JobState::Running, _) => (JobState::Ended, usize::MAX),
                (ended, _) => (ended, 0),
            };
            state.launched.extend(self.run_steps(folder, job, max_steps)?);
            *queued = QueuedJob::new(queued.id.clone(), next_state);
            known.insert(job.name.clone(), queued.clone());
        }
        Ok(known)
    }

    fn cancel(&self, _: &Cluster, ids: &[&str]) -> Result<()> {
        let mut state = self.state();
        for (queued, _) in state.queue.values_mut().filter(|(queued, _)| ids.contains(&&*queued.id))
        {
            *queued = QueuedJob::new(queued.id.clone(), JobState::Cancelled);
        }
        Ok(())
    }

    fn doctor(&self, _: &Cluster) -> Vec<Check> {
        Vec::new()
    }

    fn probe(&self, _: &Cluster, _: u32, _: &str) -> Result<String> {
        Err(Error::new("the fake scheduler has no nodes"))
    }

    fn topology(&self, _: &Cluster, _: &NodeRequest) -> Result<Topology> {
        Err(Error::new("the fake scheduler has no nodes"))
    }

    fn out_of_service(&self, _: &Cluster) -> Result<BTreeMap<String, String>> {
        Ok(self.state().out_of_service.clone())
    }
}
