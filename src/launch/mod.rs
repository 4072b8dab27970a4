//! From a plan to job scripts, and running those under Slurm or on this machine.

pub mod doctor;
mod follow;
mod local;
mod script;
mod slurm;
pub mod topology;

use std::collections::HashMap;
use std::path::Path;

pub use self::follow::{Ending, Event, Follower, JobProgress};
use crate::config::{Error, Result};
use crate::image::Sqsh;
use crate::store::{Lock, RunFolder};
use crate::sweep::{Job, Launcher, Location, Plan};

/// Where jobs wait and run.
trait Scheduler {
    /// Refuses what could only fail or wait for ever. Returns warnings.
    fn check(&self, jobs: &[&Job]) -> Result<Vec<String>>;

    /// The run's jobs that it still knows, by name, in one query.
    fn queue(&mut self) -> Result<HashMap<String, Queued>>;

    /// Returns the job's id.
    fn submit(&mut self, job: &Job, lock: &Lock) -> Result<String, SubmitError>;

    fn cancel(&mut self, ids: &[&str]) -> Result<()>;
}

#[derive(Clone)]
pub struct Queued {
    pub id: String,
    /// In Slurm's words.
    pub state: String,
    pub reason: String,
}

impl Queued {
    pub fn is_active(&self) -> bool {
        const ENDED: [&str; 10] = [
            "COMPLETED",
            "CANCELLED",
            "FAILED",
            "TIMEOUT",
            "NODE_FAIL",
            "PREEMPTED",
            "BOOT_FAIL",
            "DEADLINE",
            "OUT_OF_MEMORY",
            "REVOKED",
        ];
        !ENDED.contains(&self.state.as_str())
    }
}

enum SubmitError {
    /// The queue is full or the controller is away.
    NotNow(Error),
    Refused(Error),
}

fn scheduler(folder: &RunFolder) -> Box<dyn Scheduler + '_> {
    match folder.plan.cluster.launcher {
        Launcher::Slurm => Box::new(slurm::Slurm::new(folder)),
        Launcher::Local => Box::new(local::Local::new(folder)),
    }
}

/// Writes a new run folder, or replaces a plan that was never started.
pub fn write(root: &Path, plan: Plan, sweep: &str, command: Option<String>) -> Result<RunFolder> {
    RunFolder::check_free(root)?;
    let folder = RunFolder::new(root, plan, command);
    let scripts = script::Scripts::new(&folder)?;
    let _lock = RunFolder::lock(root)?;
    RunFolder::check_free(root)?;
    folder.write(Some(sweep), |job| scripts.render(job))?;
    Ok(folder)
}

/// The folder's run if it has this same plan; otherwise a new one there.
pub fn write_or_resume(
    root: &Path,
    plan: Plan,
    sweep: &str,
    command: Option<String>,
) -> Result<RunFolder> {
    if RunFolder::is_at(root) {
        let _lock = RunFolder::lock(root)?;
        let existing = RunFolder::open(root)?;
        if existing.has_plan(&plan) {
            return Ok(existing);
        }
    }
    write(root, plan, sweep, command)
}

/// Checks that each image is there, and is still the one that earlier steps ran. Before the first
/// step, the plan takes the images as they now are.
pub fn check_images(mut folder: RunFolder) -> Result<RunFolder> {
    let (root, mut has_changed) = (folder.root().to_owned(), false);
    let _lock = RunFolder::lock(&root)?;
    for image in &mut folder.plan.images {
        let Location::File(path) = &image.location else { continue };
        let digest = Sqsh::digest(path).map_err(|error| match &image.profile {
            Some(profile) => error
                .hint(format!("build it with `fabricbench build {profile} -o {}`", path.display())),
            None => error,
        })?;
        if image.digest.as_ref().is_some_and(|planned| *planned != digest) {
            return Err(Error::new(format!(
                "{} has changed since this run was planned",
                path.display()
            ))
            .hint("put the old file back, or run the sweep afresh in another folder"));
        }
        has_changed |= image.digest.replace(digest).is_none();
    }
    if has_changed && !RunFolder::has_started(&root) {
        let scripts = script::Scripts::new(&folder)?;
        folder.write(None, |job| scripts.render(job))?;
    }
    Ok(folder)
}

/// Adds jobs to a run that has ended, unless another process has just done so.
pub fn extend(mut folder: RunFolder, jobs: Vec<Job>) -> Result<RunFolder> {
    let _lock = RunFolder::lock(folder.root())?;
    let stored = RunFolder::open(folder.root())?;
    if stored.plan.jobs.len() > folder.plan.jobs.len() {
        return Ok(stored);
    }
    folder.plan.jobs.extend(jobs);
    let scripts = script::Scripts::new(&folder)?;
    folder.write(None, |job| scripts.render(job))?;
    Ok(folder)
}

/// Stops the run's jobs, and returns how many there were.
pub fn cancel(folder: &RunFolder) -> Result<usize> {
    let _lock = RunFolder::lock(folder.root())?;
    folder.set_cancelled(true)?;
    let mut scheduler = scheduler(folder);
    let queue = scheduler.queue()?;
    let ids: Vec<_> =
        queue.values().filter(|job| job.is_active()).map(|job| job.id.as_str()).collect();
    if !ids.is_empty() {
        scheduler.cancel(&ids)?;
    }
    Ok(ids.len())
}
