//! Slurm, through sbatch, srun, squeue, scancel, sinfo and scontrol.

mod allocation;
mod commands;
mod constraint;
mod doctor;
mod guests;
mod held;
mod node_state;
mod queue;
mod script;
mod standalone;
mod submit;
mod topology;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use self::allocation::InAllocation;
use self::held::HeldAllocation;
use super::interface::{Allocation, Backend, Check, NodeRequest, Occasion, Submission, Topology};
use crate::model::{Capabilities, Cluster, Configuration, Container, Job, Plan, QueuedJob};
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
        script::render(folder, job, false)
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
        submit::submit(folder, (job, &folder.script_to_launch(job, self)?), avoided, lock)
    }

    fn allocation(&self, cluster: &Cluster) -> Option<Box<dyn Allocation>> {
        Some(Box::new(InAllocation { held: HeldAllocation::find(cluster)?, slurm: &Slurm }))
    }

    fn starter(&self, plan: &Plan, test: &Configuration, occasion: Occasion) -> [String; 2] {
        standalone::starter(plan, test, occasion)
    }

    fn image_reference(&self, plan: &Plan, test: &Configuration) -> Option<String> {
        standalone::image_reference(plan, test)
    }

    fn directives(&self, plan: &Plan, test: &Configuration, minutes: u64) -> Vec<String> {
        standalone::directives(plan, test, minutes)
    }

    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        let mut jobs = queue::list_jobs(folder)?;
        jobs.extend(guests::running(folder)?);
        Ok(jobs)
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
        let queued = Vec::from_iter(ids.iter().copied().filter(|id| guests::pid_of(id).is_none()));
        if !queued.is_empty() {
            commands::ask(cluster, "scancel", &queued)?;
        }
        guests::stop(&Vec::from_iter(ids.iter().filter_map(|id| guests::pid_of(id))))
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
