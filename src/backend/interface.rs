//! What every back end does.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::time::Duration;

use crate::model::{Capabilities, Cluster, Job, NodeNeeds, QueuedJob};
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

pub struct Submission {
    pub id: String,
    pub avoids_nodes: bool,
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
