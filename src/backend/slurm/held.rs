//! The allocation that this process is in, as Slurm describes it.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::commands::ask;
use super::constraint;
use crate::model::{Cluster, Job, SlurmKey};
use crate::util::{files, host_list, text};

/// Slurm's own.
const QUIET_STEPS: [&str; 3] = ["batch", "extern", "interactive"];

pub struct HeldAllocation {
    pub id: String,
    pub node_list: String,
    pub nodes: Vec<HeldNode>,
    pub end: Option<Timestamp>,
    pub restarts: String,
    partition: String,
    /// The names of its steps that are running, but for the one that we are in.
    pub other_steps: Vec<String>,
}

pub struct HeldNode {
    pub name: String,
    cpus: u32,
    gpus: u32,
    features: String,
    pub is_whole: bool,
}

/// A test of a node, and the words for the nodes that pass it.
type Need<'a> = (&'a dyn Fn(&HeldNode) -> bool, String);

impl HeldAllocation {
    /// None also if SLURM_JOB_ID is left over from a job that has ended, or is another user's.
    pub fn find(cluster: &Cluster) -> Option<Self> {
        let id = std::env::var("SLURM_JOB_ID").ok().filter(|id| id.parse::<u64>().is_ok())?;
        let mut held = Self::ask_for(cluster, &id).ok()??;

        let nodes = format!("--nodes={}", held.node_list);
        let listing =
            ask(cluster, "sinfo", &["--noheader", "--all", "--Node", "--format=%N %c %f", &nodes]);
        for line in listing.ok()?.lines() {
            let [name, cpus, features] = Vec::from_iter(line.split(' '))[..] else { continue };
            for node in held.nodes.iter_mut().filter(|node| node.name == name) {
                node.is_whole |= cpus.parse().is_ok_and(|cpus: u32| node.cpus >= cpus);
                node.features = features.to_owned();
            }
        }
        let jobs = format!("--jobs={id}");
        let steps =
            ask(cluster, "squeue", &["--noheader", "--steps", "--format=%i %j", &jobs]).ok()?;
        let own = std::env::var("SLURM_STEP_ID").unwrap_or_default();
        let other = |line: &str| {
            let (step, name) = line.split_once(' ')?;
            let step = step.rsplit_once('.')?.1;
            (step != own && !QUIET_STEPS.contains(&step)).then(|| name.to_owned())
        };
        held.other_steps = steps.lines().filter_map(other).collect();
        Some(held)
    }

    /// None unless it is ours, and running.
    pub fn ask_for(cluster: &Cluster, id: &str) -> crate::util::Result<Option<Self>> {
        let jobs = ask(cluster, "scontrol", &["--details", "--oneliner", "show", "job", id])?;
        Ok(Self::parse(id, &jobs, files::own_user()))
    }

    fn parse(id: &str, jobs: &str, user: u32) -> Option<Self> {
        let line = jobs.lines().find(|line| line.starts_with(&format!("JobId={id} ")))?;
        let pairs = Vec::from_iter(line.split(' ').filter_map(|word| word.split_once('=')));
        let value = |key: &str| pairs.iter().find(|pair| pair.0 == key).map(|pair| pair.1);
        if value("JobState")? != "RUNNING" || !value("UserId")?.ends_with(&format!("({user})")) {
            return None;
        }
        let is_whole = matches!(value("OverSubscribe"), Some("NO" | "EXCLUSIVE"));
        let mut nodes = Vec::new();
        for details in pairs.windows(4) {
            let [("Nodes", names), ("CPU_IDs", cpus), _, (_, gres)] = details else { continue };
            nodes.extend(host_list::expand(names).into_iter().map(|name| HeldNode {
                name,
                cpus: host_list::expand(&format!("[{cpus}]")).len() as u32,
                gpus: count_gpus(gres),
                features: String::new(),
                is_whole,
            }));
        }
        // Neighbours by number tend to be neighbours in the network.
        nodes.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
        Some(Self {
            id: id.to_owned(),
            node_list: value("NodeList")?.to_owned(),
            nodes,
            end: value("EndTime")?.parse().ok().and_then(|end| Timestamp::from_second(end).ok()),
            restarts: value("Restarts")?.to_owned(),
            partition: value("Partition")?.to_owned(),
            other_steps: Vec::new(),
        })
    }

    /// Those of its nodes that the job could have, or else what it lacks.
    pub fn nodes_for(&self, cluster: &Cluster, job: &Job) -> Result<Vec<&HeldNode>, String> {
        let option = |key| cluster.slurm.get(key);
        if let Some(wanted) = option(SlurmKey::Partition)
            && !wanted.split(',').any(|name| name == self.partition)
        {
            return Err(format!("it is in the partition {}, and not in {wanted}", self.partition));
        }
        let named = match job.nodelist.is_empty() {
            true => option(SlurmKey::Nodelist).map(host_list::expand),
            false => Some(BTreeSet::from_iter(job.nodelist.iter().cloned())),
        };
        let excluded = option(SlurmKey::Exclude).map(host_list::expand).unwrap_or_default();
        let is_allowed = |node: &HeldNode| {
            let has_features = |wanted| constraint::is_met(wanted, &node.features).unwrap_or(false);
            named.as_ref().is_none_or(|named| named.contains(&node.name))
                && !excluded.contains(&node.name)
                && option(SlurmKey::Constraint).is_none_or(has_features)
        };
        let (gpus, ranks) = (job.gpus_per_node.unwrap_or(0), job.tasks_per_node);
        let needs: [Need; 4] = [
            (&|_| true, String::new()),
            (
                &is_allowed,
                " that the sweep's `nodelist`, `exclude` and `constraint` allow".to_owned(),
            ),
            (&|node| node.gpus >= gpus, format!(" with {}", text::count(gpus as usize, "GPU"))),
            (&|node| node.cpus >= ranks, format!(" with {}", text::count(ranks as usize, "CPU"))),
        ];
        let mut nodes = Vec::from_iter(&self.nodes);
        for (is_met, which) in needs {
            nodes.retain(|node| is_met(node));
            match job.nodelist.first() {
                _ if nodes.len() >= job.nodes as usize => {}
                Some(_) if which.contains("nodelist") => {
                    return Err(format!("job {} needs {}", job.name, job.nodelist.join(" and ")));
                }
                _ => {
                    let needed = text::count(job.nodes as usize, "node");
                    return Err(format!(
                        "a test needs {needed}{which}, and it has {}",
                        nodes.len()
                    ));
                }
            }
        }
        Ok(nodes)
    }
}

/// As in `gpu:h100:8(IDX:0-7),efa:32`.
fn count_gpus(gres: &str) -> u32 {
    let count = |rest: &str| {
        let indices = rest.split_once("(IDX:")?.1.split_once(')')?.0;
        Some(host_list::expand(&format!("[{indices}]")).len() as u32)
    };
    gres.split("gpu").skip(1).filter_map(count).sum()
}

#[cfg(test)]
mod tests {
    use super::HeldAllocation;

    /// The keys that are read, in the order and form that Slurm 22.05 gives them.
    const JOB: &str = "JobId=7 JobName=x UserId=a(1000) JobState=RUNNING Restarts=0 EndTime=1798769474 \
        Partition=gpu NodeList=n[9-11] NumNodes=3  Nodes=n[9-10] CPU_IDs=0-3,8 Mem=0 GRES=gpu:fake:3(IDX:0-1,3) \
        Nodes=n11 CPU_IDs=0 Mem=0 GRES= OverSubscribe=OK";

    #[test]
    fn each_node_has_its_own_cpus_and_gpus() {
        let held = HeldAllocation::parse("7", JOB, 1000).unwrap();
        let nodes = Vec::from_iter(held.nodes.iter().map(|it| (&*it.name, it.cpus, it.gpus)));
        assert_eq!(nodes, [("n9", 5, 3), ("n10", 5, 3), ("n11", 1, 0)]);
        assert_eq!(held.end.unwrap().as_second(), 1798769474);
    }

    #[test]
    fn another_users_job_or_one_that_has_ended_is_no_allocation() {
        assert!(HeldAllocation::parse("7", JOB, 100).is_none());
        assert!(HeldAllocation::parse("7", &JOB.replace("RUNNING", "COMPLETED"), 1000).is_none());
    }
}
