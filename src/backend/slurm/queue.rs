//! A run's jobs as squeue lists them. No accounting database is needed.

use std::collections::HashMap;
use std::path::Path;

use super::commands::ask;
use crate::model::{JobState, QueuedJob};
use crate::store::RunFolder;
use crate::util::{Result, files};

pub fn list_jobs(folder: &RunFolder) -> Result<HashMap<String, QueuedJob>> {
    let user = format!("--user={}", rustix::process::getuid().as_raw());
    let arguments =
        ["--noheader", "--all", "--states=all", "--sort=i", &user, "--format=%i|%T|%r|%j|%Z"];
    let listing = ask(&folder.plan.cluster, "squeue", &arguments)?;
    let (start, end) = (format!("{}.", folder.plan.name), format!(".{}", folder.id));
    let mut queue: HashMap<String, QueuedJob> = HashMap::new();
    for line in listing.lines() {
        let [id, state, reason, name, submitted_from] = line.splitn(5, '|').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let Some(job) = name.strip_prefix(&start).and_then(|name| name.strip_suffix(&end)) else {
            continue;
        };
        if is_of_a_copy(folder, Path::new(submitted_from)) {
            continue;
        }
        let found = QueuedJob {
            id: id.to_owned(),
            state: parse_state(state),
            state_name: state.to_owned(),
            reason: (!matches!(reason, "" | "None")).then(|| reason.to_owned()),
        };
        if found.is_active() || !queue.get(job).is_some_and(QueuedJob::is_active) {
            queue.insert(job.to_owned(), found);
        }
    }
    Ok(queue)
}

fn parse_state(state: &str) -> JobState {
    match state {
        "PENDING" => JobState::Pending,
        "RUNNING" => JobState::Running,
        "CANCELLED" => JobState::Cancelled,
        "COMPLETED" | "FAILED" | "TIMEOUT" | "NODE_FAIL" | "PREEMPTED" | "BOOT_FAIL"
        | "DEADLINE" | "OUT_OF_MEMORY" | "REVOKED" => JobState::Ended,
        _ => JobState::InTransition,
    }
}

/// A copy of a run folder gives its jobs the same names, but submits them from its own place.
fn is_of_a_copy(folder: &RunFolder, submitted_from: &Path) -> bool {
    !files::is_same(submitted_from, folder.root())
        && RunFolder::open(submitted_from).is_ok_and(|other| other.id == folder.id)
}
