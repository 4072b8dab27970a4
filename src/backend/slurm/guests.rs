//! Job scripts that run in an allocation of the user's, and so are in no queue.

use std::time::{Duration, Instant};

use crate::backend::process::{self, Script};
use crate::model::{JobState, QueuedJob};
use crate::store::RunFolder;
use crate::util::{Result, interrupt};

/// For a script to end its step and remove its containers, before its allocation may end.
const STOP_WAIT: Duration = Duration::from_secs(30);

/// scancel refuses such an id, so that no slip can cancel the user's allocation.
pub fn id(allocation: &str, pid: &str) -> String {
    format!("{allocation}/{pid}")
}

pub fn pid_of(id: &str) -> Option<&str> {
    Some(id.split_once('/')?.1)
}

pub fn note(allocation: &str, nodes: &str) -> String {
    format!("{allocation} {nodes}")
}

/// By the names of their jobs.
pub fn running(folder: &RunFolder) -> Result<Vec<(String, QueuedJob)>> {
    let queued = |Script { job, pid, note }| {
        let (allocation, nodes) = note.split_once(' ').unwrap_or_default();
        let queued = QueuedJob::new(id(allocation, &pid), JobState::Running);
        (job, QueuedJob { nodes: Some(nodes.to_owned()), ..queued })
    };
    Ok(process::running(folder)?.into_iter().map(queued).collect())
}

/// A script on another host stops when it sees the mark that `fabricbench cancel` leaves.
pub fn stop(pids: &[&str]) -> Result<()> {
    pids.iter().try_for_each(|pid| process::stop(pid).map(drop))?;
    let start = Instant::now();
    while pids.iter().any(|pid| process::is_here(pid)) && start.elapsed() < STOP_WAIT {
        std::thread::sleep(interrupt::TICK);
    }
    Ok(())
}
