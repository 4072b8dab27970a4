//! A run's jobs as squeue lists them, whoever submitted them. No accounting database is needed.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::commands::ask;
use crate::model::{Cluster, JobState, QueuedJob};
use crate::store::RunFolder;
use crate::util::{Error, Result, files};

pub fn list_jobs(folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
    let (cluster, own_user) = (&folder.plan.cluster, files::own_user());
    let is_shared =
        folder.job_records()?.users().chain(folder.owner()).any(|user| user != own_user);
    let user = format!("--user={own_user}");
    let mut arguments =
        vec!["--noheader", "--all", "--states=all", "--sort=i", "--format=%i|%T|%r|%N|%B|%j|%Z"];
    // One user's jobs cost the controller far less than everyone's.
    arguments.extend((!is_shared).then_some(&*user));
    let listing = ask(cluster, "squeue", &arguments)?;
    let (start, id) = (format!("{}.", folder.plan.name), format!(".{}", folder.id));
    let (own_suffix, mut queue) = (folder.copy_suffix(), HashMap::<String, QueuedJob>::new());
    for line in listing.lines() {
        let [job_id, state, reason, nodes, first_node, name, submitted_from] =
            line.splitn(7, '|').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let Some((job, suffix)) = name.strip_prefix(&start).and_then(|name| name.rsplit_once(&id))
        else {
            continue;
        };
        let submitted_from = Path::new(submitted_from);
        if !files::is_same(submitted_from, folder.root())
            && (suffix != own_suffix || is_of_a_copy(folder, submitted_from))
        {
            continue;
        }
        let known = |text: &str| (!matches!(text, "" | "None" | "n/a")).then(|| text.to_owned());
        let found = QueuedJob {
            id: job_id.to_owned(),
            state: parse_state(state, reason),
            state_name: state.to_owned(),
            reason: known(reason),
            nodes: known(nodes),
            first_node: known(first_node),
        };
        let can_run = |job: &QueuedJob| job.is_active() && job.state != JobState::Completing;
        if can_run(&found) || !queue.get(job).is_some_and(can_run) {
            queue.insert(job.to_owned(), found);
        }
    }
    if is_shared && queue.is_empty() && RunFolder::has_started(folder.root()) {
        check_others_are_shown(folder, own_user)?;
    }
    Ok(queue)
}

fn parse_state(state: &str, reason: &str) -> JobState {
    let is_stranded =
        reason.replace('_', " ").ends_with("requeued held") || reason == "JobHoldMaxRequeue";
    match state {
        "PENDING" | "REQUEUE_HOLD" if is_stranded => JobState::Stranded,
        "PENDING" => JobState::Pending,
        "CONFIGURING" => JobState::Starting,
        "RUNNING" => JobState::Running,
        "COMPLETING" => JobState::Completing,
        "CANCELLED" => JobState::Cancelled,
        "COMPLETED" => JobState::Completed,
        "FAILED" => JobState::Failed,
        "TIMEOUT" | "NODE_FAIL" | "PREEMPTED" | "BOOT_FAIL" | "DEADLINE" | "OUT_OF_MEMORY"
        | "REVOKED" => JobState::Ended,
        _ => JobState::InTransition,
    }
}

/// With plain sbatch, a copy of a run folder gives its jobs the original's names.
fn is_of_a_copy(folder: &RunFolder, submitted_from: &Path) -> bool {
    RunFolder::open(submitted_from).is_ok_and(|other| other.id == folder.id)
}

/// Where Slurm hides other users' jobs, an empty list doesn't say that theirs have ended.
fn check_others_are_shown(folder: &RunFolder, own_user: u32) -> Result<()> {
    static ARE_HIDDEN: OnceLock<bool> = OnceLock::new();
    if own_user == 0 || folder.job_records()?.users().all(|user| user == own_user) {
        return Ok(());
    }
    if ARE_HIDDEN.get().is_none() {
        let config = ask(&folder.plan.cluster, "scontrol", &["show", "config"])?;
        let hides_jobs = |line: &str| line.starts_with("PrivateData") && line.contains("jobs");
        ARE_HIDDEN.get_or_init(|| config.lines().any(hides_jobs));
    }
    match ARE_HIDDEN.get() {
        Some(true) => Err(Error::new(
            "another user has submitted this run, and Slurm doesn't show you whether those jobs have ended",
        )
        .hint("leave the run to that user; once its jobs have ended, deleting its files jobs/*.user lets you go on")),
        _ => Ok(()),
    }
}

/// By the last that Slurm wrote into a job's output, which outlasts its memory of the job. It gives
/// a reason for any end but scancel's.
pub fn was_cancelled(output: &str) -> bool {
    static CANCELLED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"CANCELLED AT \S+ (DUE to SIGNAL \w+ )?\*\*\*").expect("the pattern is valid")
    });
    output
        .lines()
        .rfind(|line| line.contains("*** JOB "))
        .is_some_and(|line| CANCELLED.is_match(line))
}

pub fn dead_nodes(cluster: &Cluster, among: &str) -> Result<Vec<String>> {
    let nodes = format!("--nodes={among}");
    let arguments = ["--noheader", "--all", "--Node", "--states=down,fail", "--format=%N", &nodes];
    let mut dead = Vec::from_iter(ask(cluster, "sinfo", &arguments)?.lines().map(str::to_owned));
    dead.dedup();
    Ok(dead)
}

#[cfg(test)]
mod tests {
    use super::was_cancelled;

    #[test]
    fn only_an_end_without_a_reason_is_a_cancellation() {
        let end = |why: &str| {
            format!(
                "slurmstepd-n1: error: *** JOB 1 ON n1 CANCELLED AT 2026-12-29T21:48:01 {why}***\n"
            )
        };
        let [cancelled, requeued] = ["", "DUE TO JOB REQUEUE "].map(end);
        assert!(was_cancelled(&cancelled) && was_cancelled(&format!("{requeued}{cancelled}")));
        assert!(
            !was_cancelled(&requeued)
                && !was_cancelled(&end("DUE TO PREEMPTION "))
                && !was_cancelled("")
        );
    }
}
