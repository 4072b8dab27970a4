//! What every back end does.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::time::Duration;

use super::step_words::apptainer_reference;
use crate::model::{Capabilities, Cluster, Configuration, Job, NodeNeeds, Plan, QueuedJob};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::{Error, Result, variables};

pub trait Backend: ScriptWriter + Sync {
    fn capabilities(&self) -> &'static Capabilities;

    /// Refuses jobs that could only fail or wait for ever. Returns warnings.
    fn check(&self, folder: &RunFolder, jobs: &[&Job]) -> Result<Vec<String>>;

    /// Keeps the job off the `avoided` nodes if it can run without them. An error of the kind
    /// `Transient` says to try again later.
    fn submit(
        &self,
        folder: &RunFolder,
        job: &Job,
        avoided: &[String],
        lock: &FolderLock,
    ) -> Result<Submission>;

    /// Whether the job could be submitted now, as far as the run's own jobs go.
    fn has_room(&self, _folder: &RunFolder, _job: &Job, _avoided: &[String]) -> Result<bool> {
        Ok(true)
    }

    /// Whether its jobs are meant to go on after Ctrl-C.
    fn outlives_us(&self) -> bool {
        self.capabilities().has_queue
    }

    /// The allocation that this process is in, if any.
    fn allocation(&self, _cluster: &Cluster) -> Option<Box<dyn Allocation>> {
        None
    }

    /// The shell words that start a test's ranks outside any run, and those that start its container.
    fn starter(&self, plan: &Plan, test: &Configuration, occasion: Occasion) -> [String; 2];

    /// The name by which that container's words know the test's image. None on the host.
    fn image_reference(&self, plan: &Plan, test: &Configuration) -> Option<String> {
        apptainer_reference(plan, test)
    }

    /// The lines with which a script that is no part of a run asks for this test's nodes.
    fn directives(&self, _plan: &Plan, _test: &Configuration, _minutes: u64) -> Vec<String> {
        Vec::new()
    }

    /// The run's jobs that it still knows, by name, in one query.
    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>>;

    /// The shortest pause between two calls of `queue` while nothing changes.
    fn queue_pause(&self) -> Duration {
        Duration::ZERO
    }

    /// How long this host may take to see a file that a job has written.
    fn file_delay(&self) -> Duration {
        Duration::ZERO
    }

    /// Of a job that `queue` has forgotten, by what it printed.
    fn was_cancelled(&self, _output: &str) -> bool {
        false
    }

    /// Those of a job's nodes that it knows to have failed.
    fn dead_nodes(&self, _cluster: &Cluster, _nodes: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn cancel(&self, cluster: &Cluster, ids: &[&str]) -> Result<()>;

    /// What running sweeps needs, as far as that shows without a job.
    fn doctor(&self, cluster: &Cluster) -> Vec<Check>;

    /// The nodes that can take a job, with their switches. A named node that never could is an error.
    fn topology(&self, cluster: &Cluster, request: &NodeRequest) -> Result<Topology>;

    /// The nodes that will start no job until someone acts, each with its state.
    fn out_of_service(&self, _cluster: &Cluster) -> Result<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }

    /// The nodes as the scheduler's own commands take them.
    fn node_list(&self, _cluster: &Cluster, nodes: &[&str]) -> Result<String> {
        Ok(nodes.join(","))
    }
}

/// Nodes that the user holds already. As a back end, it runs jobs on them.
pub trait Allocation: Backend {
    /// As in `allocation 55 (n[1-8])`.
    fn name(&self) -> String;

    fn end(&self) -> Option<jiff::Timestamp>;

    /// Why these jobs can't run in it, if they can't.
    fn obstacle(&self, cluster: &Cluster, jobs: &[&Job]) -> Option<String>;

    /// Why a measurement in it would be disturbed right now, if it would.
    fn other_work(&self) -> Option<String>;

    /// Whether other jobs can have parts of its nodes.
    fn is_shared(&self) -> bool;
}

/// Where a test is started outside any run.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// In a script that has its nodes. This shell word stands for the image.
    Script { image: &'a str },
    /// From a prompt, with nodes of its own for that many minutes.
    Prompt { minutes: u64, has_terminal: bool },
    /// From a prompt in an allocation.
    Allocation { has_terminal: bool },
}

pub struct Submission {
    pub id: String,
    pub avoids_nodes: bool,
    /// Those that it has been started on, if it had no need to wait.
    pub nodes: Option<String>,
}

pub struct NodeRequest<'a> {
    /// A list in the place of the cluster's own. Named nodes are taken even if busy or powered down.
    pub named: Option<&'a str>,
    pub takes_busy: bool,
    pub needs: NodeNeeds,
}

pub struct Topology {
    /// Each node that can be tested, with its switches from the nearest up.
    pub nodes: Vec<(String, Vec<String>)>,
    /// Each other node, with its state or with what it lacks.
    pub left_out: Vec<(String, String)>,
    /// Whether the user named all of these nodes.
    pub is_named: bool,
}

pub struct Check {
    pub subject: String,
    /// What was found, or the problem with its remedy.
    pub outcome: Result<String>,
}

impl Check {
    pub fn new(subject: &str, outcome: Result<String>) -> Self {
        Self { subject: subject.to_owned(), outcome }
    }

    pub fn installed(program: &str, remedy: &str) -> Self {
        let path = which::which(program).map_err(|_| Error::new("not installed").hint(remedy));
        Self::new(program, path.map(|path| path.display().to_string()))
    }
}

/// The environment of a job: ours, without the variables that tune what is measured.
pub fn inherited_variables() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !variables::is_tuning(&name.to_string_lossy()))
}
