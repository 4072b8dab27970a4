//! Slurm, through sbatch, squeue, scancel, sinfo and scontrol.

mod commands;
mod constraint;
mod doctor;
mod node_state;
mod queue;
mod script;
mod submit;
mod topology;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::interface::{Backend, Check, NodeRequest, Submission, Topology};
use crate::model::{Capabilities, Cluster, Container, Job, QueuedJob};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::Result;

const CAPABILITIES: Capabilities = Capabilities {
    name: "slurm",
    has_queue: true,
    expects_efa: true,
    containers: &[Container::Pyxis, Container::Apptainer],
    unused_keys: &[],
    bootstrap: None,
};

pub struct Slurm;

impl ScriptWriter for Slurm {
    fn extension(&self) -> &'static str {
        script::EXTENSION
    }

    fn render(&self, folder: &RunFolder, job: &Job) -> Result<String> {
        script::render(folder, job)
    }
}

impl Backend for Slurm {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn check(&self, folder: &RunFolder, jobs: &[&Job]) -> Result<Vec<String>> {
        submit::check(folder, jobs)
    }

    fn submit(
        &self,
        folder: &RunFolder,
        job: &Job,
        avoided: &[String],
        lock: &FolderLock,
    ) -> Result<Submission> {
        submit::submit(folder, job, avoided, lock)
    }

    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        queue::list_jobs(folder)
    }

    fn queue_pause(&self) -> Duration {
        Duration::from_secs(5)
    }

    /// NFS trusts what it knows of a folder for up to a minute.
    fn file_delay(&self) -> Duration {
        Duration::from_secs(65)
    }

    fn was_cancelled(&self, output: &str) -> bool {
        queue::was_cancelled(output)
    }

    fn dead_nodes(&self, cluster: &Cluster, nodes: &str) -> Result<Vec<String>> {
        queue::dead_nodes(cluster, nodes)
    }

    fn cancel(&self, cluster: &Cluster, ids: &[&str]) -> Result<()> {
        commands::ask(cluster, "scancel", ids).map(drop)
    }

    fn doctor(&self, cluster: &Cluster) -> Vec<Check> {
        doctor::check_cluster(cluster)
    }

    fn topology(&self, cluster: &Cluster, request: &NodeRequest) -> Result<Topology> {
        topology::list(cluster, request)
    }

    fn out_of_service(&self, cluster: &Cluster) -> Result<BTreeMap<String, String>> {
        topology::out_of_service(cluster)
    }

    fn node_list(&self, cluster: &Cluster, nodes: &[&str]) -> Result<String> {
        topology::compress(cluster, nodes)
    }
}
