//! A scheduler for tests, whose jobs start no process and end as the test says.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use serde_json::json;

use super::interface::{Backend, Check, NodeRequest, Occasion, Submission, Topology};
use crate::model::{
    Capabilities, Cluster, Configuration, Job, JobState, Plan, QueuedJob, Step, Trouble,
    TroubleCause,
};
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

/// All that a job prints when it is cancelled.
const CANCELLED: &str = "cancelled";

/// What becomes of one submission.
#[derive(Clone, Copy)]
pub enum Fate {
    Completes,
    /// After this many more of its steps.
    Dies(usize),
    IsCancelled,
    StaysPending,
    IsStranded,
    IsRefused(ErrorKind),
    /// After one more of its steps. It then stays in the queue, as that node never confirms its end.
    LosesNode(&'static str),
    /// Its script dies with its node, and can note nothing.
    DiesWithNode(&'static str),
    /// It fails before its script starts, and leaves no output.
    FindsNoFolder(&'static str),
    /// Its records appear only when the test asks for them.
    CompletesUnseen,
    /// It is cancelled, and at once forgotten.
    IsCancelledAndForgotten,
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
    /// The nodes that the latest submission was to avoid.
    pub avoided: Vec<String>,
    pub file_delay: Duration,
    /// As if the jobs were someone else's.
    pub refuses_cancel: bool,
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
    pub fn run_steps(
        &self,
        folder: &RunFolder,
        job: &Job,
        max_steps: usize,
    ) -> Result<Vec<String>> {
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

    fn submit(
        &self,
        folder: &RunFolder,
        job: &Job,
        avoided: &[String],
        _: &FolderLock,
    ) -> Result<Submission> {
        let mut state = self.state();
        let fate = state.fates.pop_front().unwrap_or(Fate::Completes);
        if let Fate::IsRefused(kind) = fate {
            return Err(Error::new("the scheduler refuses the job").with_kind(kind));
        }
        state.submitted.push(job.name.clone());
        state.avoided = avoided.to_vec();
        let id = state.submitted.len().to_string();
        state
            .queue
            .insert(folder.queue_name(job), (QueuedJob::new(id.clone(), JobState::Pending), fate));
        let active = state.queue.values().filter(|(queued, _)| queued.is_active()).count();
        state.max_active = state.max_active.max(active);
        Ok(Submission { id, avoids_nodes: true, nodes: None })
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
                (JobState::Pending, Fate::IsStranded) => (JobState::Stranded, 0),
                (JobState::Pending, _) => (JobState::Running, 0),
                (JobState::Running, Fate::IsCancelled) => (JobState::Cancelled, 0),
                (JobState::Running, Fate::Dies(steps)) => (JobState::Ended, steps),
                (JobState::Running, Fate::LosesNode(node)) => {
                    let (cause, nodes) = (TroubleCause::NodeLost, vec![node.to_owned()]);
                    folder.note_trouble(
                        job,
                        &Trouble { cause, nodes, job_id: queued.id.clone(), log: None },
                    )?;
                    (JobState::Completing, 1)
                }
                (JobState::Running, Fate::DiesWithNode(node)) => {
                    state.out_of_service.insert(node.to_owned(), "down".to_owned());
                    (JobState::Ended, 0)
                }
                (JobState::Running, Fate::FindsNoFolder(_)) => (JobState::Failed, 0),
                (JobState::Running, Fate::CompletesUnseen) => (JobState::Completed, 0),
                (JobState::Running, Fate::IsCancelledAndForgotten) => {
                    files::write(
                        &folder.jobs().join(format!("{}.{}.out", job.name, queued.id)),
                        CANCELLED,
                    )?;
                    state.queue.remove(&folder.queue_name(job));
                    continue;
                }
                (JobState::Running, _) => (JobState::Completed, usize::MAX),
                (ended, _) => (ended, 0),
            };
            state.launched.extend(self.run_steps(folder, job, max_steps)?);
            let node = match *fate {
                Fate::DiesWithNode(node) | Fate::FindsNoFolder(node) => Some(node.to_owned()),
                _ => None,
            };
            *queued = QueuedJob {
                nodes: node.clone(),
                first_node: node,
                ..QueuedJob::new(queued.id.clone(), next_state)
            };
            known.insert(job.name.clone(), queued.clone());
        }
        Ok(known)
    }

    fn starter(&self, _: &Plan, _: &Configuration, _: Occasion) -> [String; 2] {
        Default::default()
    }

    fn file_delay(&self) -> Duration {
        self.state().file_delay
    }

    fn was_cancelled(&self, output: &str) -> bool {
        output == CANCELLED
    }

    fn dead_nodes(&self, _: &Cluster, nodes: &str) -> Result<Vec<String>> {
        Ok(self.state().out_of_service.keys().filter(|node| *node == nodes).cloned().collect())
    }

    fn cancel(&self, _: &Cluster, ids: &[&str]) -> Result<()> {
        let mut state = self.state();
        if state.refuses_cancel {
            return Err(Error::new("permission denied"));
        }
        for (queued, _) in state.queue.values_mut().filter(|(queued, _)| {
            ids.contains(&&*queued.id) && queued.state != JobState::Completing
        }) {
            *queued = QueuedJob::new(queued.id.clone(), JobState::Cancelled);
        }
        Ok(())
    }

    fn doctor(&self, _: &Cluster) -> Vec<Check> {
        Vec::new()
    }

    fn topology(&self, _: &Cluster, _: &NodeRequest) -> Result<Topology> {
        Err(Error::new("the fake scheduler has no nodes"))
    }

    fn out_of_service(&self, _: &Cluster) -> Result<BTreeMap<String, String>> {
        Ok(self.state().out_of_service.clone())
    }
}
