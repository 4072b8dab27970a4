//! Running a run's jobs in the user's own allocation: side by side, each on nodes of its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::held::HeldAllocation;
use super::{guests, script, submit};
use crate::backend::interface::{
    Allocation, Backend, Check, NodeRequest, Occasion, Submission, Topology, inherited_variables,
};
use crate::backend::process;
use crate::model::{Capabilities, Cluster, Configuration, Job, Plan, QueuedJob};
use crate::store::{FolderLock, RunFolder, ScriptWriter};
use crate::util::{Error, Result, host_list, text};

pub struct InAllocation {
    pub held: HeldAllocation,
    /// It does all that is the same with an allocation and without.
    pub slurm: &'static dyn Backend,
}

impl InAllocation {
    /// The nodes for the job, and whether it does without the `avoided` ones. None while they are in use.
    fn free_nodes(
        &self,
        folder: &RunFolder,
        job: &Job,
        avoided: &[String],
    ) -> Result<Option<(String, bool)>> {
        let all = self.held.nodes_for(&folder.plan.cluster, job).map_err(|reason| {
            Error::new(reason).hint("ask for a larger allocation, or run outside this one")
        })?;
        let (all, count) = (Vec::from_iter(all.iter().map(|node| &node.name)), job.nodes as usize);
        let healthy = Vec::from_iter(all.iter().copied().filter(|node| !avoided.contains(node)));
        let avoids_nodes = healthy.len() >= count;
        let busy = guests::running(folder)?.into_iter().filter_map(|(_, queued)| queued.nodes);
        let busy = BTreeSet::from_iter(busy.flat_map(|nodes| host_list::expand(&nodes)));
        let usable = if avoids_nodes { healthy } else { all }.into_iter();
        let free =
            BTreeSet::from_iter(usable.filter(|it| !busy.contains(*it)).take(count).cloned());
        Ok((free.len() == count).then(|| (host_list::compress(&free), avoids_nodes)))
    }
}

impl Allocation for InAllocation {
    fn name(&self) -> String {
        format!("allocation {} ({})", self.held.id, self.held.node_list)
    }

    fn end(&self) -> Option<jiff::Timestamp> {
        self.held.end
    }

    fn obstacle(&self, cluster: &Cluster, jobs: &[&Job]) -> Option<String> {
        jobs.iter().rev().find_map(|job| self.held.nodes_for(cluster, job).err())
    }

    fn other_work(&self) -> Option<String> {
        let name = self.held.other_steps.first()?;
        Some(format!("the step `{}` is running in it", text::shorten(name, 40)))
    }

    fn is_shared(&self) -> bool {
        self.held.nodes.iter().any(|node| !node.is_whole)
    }
}

impl ScriptWriter for InAllocation {
    fn extension(&self) -> &'static str {
        self.slurm.extension()
    }

    fn render(&self, folder: &RunFolder, job: &Job) -> Result<String> {
        script::render(folder, job, true)
    }
}

impl Backend for InAllocation {
    fn capabilities(&self) -> &'static Capabilities {
        self.slurm.capabilities()
    }

    fn check(&self, folder: &RunFolder, _: &[&Job]) -> Result<Vec<String>> {
        submit::check_pyxis(&folder.plan.cluster).map(|()| Vec::new())
    }

    fn has_room(&self, folder: &RunFolder, job: &Job, avoided: &[String]) -> Result<bool> {
        Ok(self.free_nodes(folder, job, avoided)?.is_some())
    }

    fn submit(
        &self,
        folder: &RunFolder,
        job: &Job,
        avoided: &[String],
        _: &FolderLock,
    ) -> Result<Submission> {
        if HeldAllocation::ask_for(&folder.plan.cluster, &self.held.id)?.is_none() {
            return Err(Error::new(format!("{} has ended", self.name()))
                .hint("give the same command in a new allocation, or outside any, to go on"));
        }
        let (nodes, avoids_nodes) = self
            .free_nodes(folder, job, avoided)?
            .ok_or_else(|| Error::new("the allocation's nodes are in use").into_transient())?;
        let own = [("FABRICBENCH_NODES", &nodes), ("SLURM_RESTART_COUNT", &self.held.restarts)];
        let variables =
            inherited_variables().chain(own.map(|(name, value)| (name.into(), value.into())));
        let pid =
            process::start(folder, job, self, variables, &guests::note(&self.held.id, &nodes))?;
        Ok(Submission { id: guests::id(&self.held.id, &pid), avoids_nodes, nodes: Some(nodes) })
    }

    fn outlives_us(&self) -> bool {
        false
    }

    fn starter(&self, plan: &Plan, test: &Configuration, occasion: Occasion) -> [String; 2] {
        self.slurm.starter(plan, test, occasion)
    }

    fn queue(&self, folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
        self.slurm.queue(folder)
    }

    fn queue_pause(&self) -> Duration {
        self.slurm.queue_pause()
    }

    fn was_cancelled(&self, output: &str) -> bool {
        self.slurm.was_cancelled(output)
    }

    fn cancel(&self, cluster: &Cluster, ids: &[&str]) -> Result<()> {
        self.slurm.cancel(cluster, ids)
    }

    fn doctor(&self, cluster: &Cluster) -> Vec<Check> {
        self.slurm.doctor(cluster)
    }

    fn topology(&self, cluster: &Cluster, request: &NodeRequest) -> Result<Topology> {
        self.slurm.topology(cluster, request)
    }

    fn out_of_service(&self, cluster: &Cluster) -> Result<BTreeMap<String, String>> {
        self.slurm.out_of_service(cluster)
    }
}
