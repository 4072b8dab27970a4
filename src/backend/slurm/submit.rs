//! Handing jobs to sbatch, and explaining its refusals.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use super::commands::{SlurmCommand, SlurmFailure, ask, has_pyxis, is_chosen_partition};
use super::node_state::NodeState;
use super::script::{EXTENSION, output_flag};
use crate::backend::interface::Submission;
use crate::model::{Cluster, Container, Job, SlurmKey};
use crate::store::{FolderLock, RunFolder};
use crate::util::{Error, ErrorKind, Result};

fn sbatch(
    folder: &RunFolder,
    (job, script): (&Job, &Path),
    flag: &str,
    avoided: &[String],
) -> SlurmCommand {
    let cluster = &folder.plan.cluster;
    // The folder may have been moved or copied since its scripts were written.
    let name = format!("--job-name={}{}", folder.queue_name(job), folder.copy_suffix());
    let mut arguments =
        Vec::from([flag.to_owned(), name, output_flag(folder, job)].map(OsString::from));
    if !avoided.is_empty() {
        let nodes = avoided.iter().map(String::as_str).chain(cluster.slurm.get(SlurmKey::Exclude));
        arguments.push(format!("--exclude={}", Vec::from_iter(nodes).join(",")).into());
    }
    arguments.extend([script.into(), folder.root().into()]);
    SlurmCommand::new(cluster, "sbatch", arguments).with(|command| command.dir(folder.root()))
}

pub fn submit(
    folder: &RunFolder,
    (job, script): (&Job, &Path),
    avoided: &[String],
    lock: &FolderLock,
) -> Result<Submission> {
    let avoids_nodes = !avoided.is_empty()
        && match sbatch(folder, (job, script), "--test-only", avoided).output() {
            Err(failure) if failure.error.kind != ErrorKind::Other => return Err(failure.error),
            answer => answer.is_ok(),
        };
    // As sbatch's input, the lock stays held until sbatch has ended, even if we are killed first.
    let held = lock.0.try_clone()?;
    let command =
        sbatch(folder, (job, script), "--parsable", if avoids_nodes { avoided } else { &[] });
    let answer = command.with(|command| command.stdin_file(held)).output();
    let answer = answer.map_err(|failure| explain_refusal(failure, job))?;
    let id = answer.lines().last().and_then(|line| line.split(';').next()).unwrap_or_default();
    Ok(Submission { id: id.to_owned(), avoids_nodes, nodes: None })
}

/// sbatch itself accepts a job that is larger than its partition, and leaves it pending.
pub fn check(folder: &RunFolder, jobs: &[&Job]) -> Result<Vec<String>> {
    let cluster = &folder.plan.cluster;
    let mut longest: BTreeMap<_, &Job> = BTreeMap::new();
    for job in jobs {
        let known =
            longest.entry((job.nodes, job.tasks_per_node, job.gpus_per_node)).or_insert(job);
        *known = std::cmp::max_by_key(*known, job, |job| job.time_limit_minutes);
    }
    let mut warnings = Vec::new();
    for job in longest.into_values() {
        let script = folder.script(job, EXTENSION);
        let Err(failure) = sbatch(folder, (job, &script), "--test-only", &[]).output() else {
            continue;
        };
        // Submitting will meet the same, and waits it out.
        if failure.error.kind == ErrorKind::Transient {
            break;
        }
        if !may_only_be_waiting(cluster, job, &failure)? {
            return Err(explain_refusal(failure, job));
        }
        warnings.push(format!("job {} will have to wait: {}", job.name, failure.error));
    }
    check_pyxis(cluster).map(|()| warnings)
}

pub fn check_pyxis(cluster: &Cluster) -> Result<()> {
    if cluster.container == Container::Pyxis && !has_pyxis(cluster)? {
        return Err(Error::new("this Slurm has no pyxis plugin, so it can't start images")
            .hint("install pyxis and enroot, or set `container: apptainer` under `cluster`"));
    }
    Ok(())
}

/// `--test-only` refuses in the same words a job that can never start, and one whose nodes are
/// only down for now.
fn may_only_be_waiting(cluster: &Cluster, job: &Job, refusal: &SlurmFailure) -> Result<bool> {
    if refusal.error.kind == ErrorKind::Transient
        || !refusal.says("not available") && !refusal.says("busy")
    {
        return Ok(false);
    }
    let arguments = ["--noheader", "--all", "--Node", "--format=%N %P %a %t"];
    let listing = ask(cluster, "sinfo", &arguments)?;
    let is_in_service = |line: &str| {
        let [node, partition, availability, state] = Vec::from_iter(line.split(' '))[..] else {
            return None;
        };
        let is_eligible = job.nodelist.is_empty() || job.nodelist.iter().any(|name| name == node);
        (is_eligible && is_chosen_partition(cluster, partition))
            .then(|| availability == "up" && NodeState::parse(state).is_in_service())
    };
    let nodes = Vec::from_iter(listing.lines().filter_map(is_in_service));
    // sinfo can hide a cloud node that is down, and sbatch itself refuses a node that doesn't exist.
    let has_hidden_node = nodes.len() < job.nodelist.len();
    Ok(has_hidden_node || nodes.len() >= job.nodes as usize && nodes.contains(&false))
}

fn explain_refusal(failure: SlurmFailure, job: &Job) -> Error {
    // Slurm itself has refused nothing if it is away or not installed.
    if failure.error.kind == ErrorKind::Transient || failure.is_silent() {
        return failure.error;
    }
    let remedies = [
        ("generic resource", "if this cluster has no GPU GRES, set `gres: false` under `cluster`"),
        (
            "invalid number of nodes",
            "this Slurm gives a job all of `nodelist`; use `exclude`, or one count in `nodes`",
        ),
        ("invalid partition", "check `partition` under `cluster` against `sinfo`"),
        ("time limit is invalid", "lower `time_limit` under `cluster` to the partition's limit"),
        ("MaxWall", "lower `time_limit` under `cluster` to the limit of your account or QOS"),
        (
            "QOS policy",
            "compare the job with your limits, which `sacctmgr show qos` and `sacctmgr show assoc` list",
        ),
        ("memory", "give the memory of a node in `sbatch_flags`, as in --mem=500G"),
        ("account", "check `account` and `qos` under `cluster`"),
    ];
    let remedy = remedies.iter().find(|(sign, _)| failure.says(sign)).map(|(_, remedy)| *remedy);
    let gpus = job.gpus_per_node.map(|gpus| format!(" and {gpus} GPUs")).unwrap_or_default();
    let asked = format!(
        "Slurm refuses job {} ({} nodes, each with {} ranks{gpus})",
        job.name, job.nodes, job.tasks_per_node
    );
    failure.error.context(asked).hint(remedy.unwrap_or(
        "compare the sweep's `nodes` and its `cluster` with `sinfo -o '%P %D %c %G %l'`; `exclude` leaves fewer nodes",
    ))
}
