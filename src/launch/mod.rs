//! From a plan to job scripts, and running those under Slurm or on this machine.

pub mod doctor;
mod follow;
mod local;
mod script;
mod slurm;
pub mod topology;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

pub use self::follow::{Ending, Event, Follower, JobProgress};
use crate::config::{Error, Result, files, text, variables};
use crate::image::{Freshness, Sqsh};
use crate::store::{Lock, RunFolder};
use crate::sweep::{self, Image, Job, Launcher, Location, Plan};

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
    write_unless(root, RunFolder::new(root, plan, command), sweep, |_, _| false)
}

/// The folder's run if it has this same plan; otherwise a new one there.
pub fn write_or_resume(
    root: &Path,
    plan: Plan,
    sweep: &str,
    command: Option<String>,
) -> Result<RunFolder> {
    write_unless(root, RunFolder::new(root, plan, command), sweep, Plan::is_same_as)
}

fn write_unless(
    root: &Path,
    folder: RunFolder,
    sweep: &str,
    is_kept: fn(&Plan, &Plan) -> bool,
) -> Result<RunFolder> {
    let scripts = script::Scripts::new(&folder)?;
    let kept_or_free = || {
        let is_free = RunFolder::check_free(root);
        let kept = RunFolder::open(root).ok().filter(|own| is_kept(&own.plan, &folder.plan));
        kept.map_or_else(|| is_free.map(|()| None), |kept| Ok(Some(kept)))
    };
    // Also before the lock, whose file must not be left in someone else's folder.
    if let Some(kept) = kept_or_free()? {
        return Ok(kept);
    }
    let _lock = RunFolder::lock(root)?;
    if let Some(kept) = kept_or_free()? {
        return Ok(kept);
    }
    folder.write(Some(sweep), |job| scripts.render(job))?;
    Ok(folder)
}

/// Checks what the steps need of this side: the images, and the shell's variables. Before the first
/// step, the plan takes the images that were missing as they now are.
pub fn prepare(mut folder: RunFolder) -> Result<RunFolder> {
    if let Some(name) = folder.plan.passed_secrets().find(|name| std::env::var_os(name).is_none()) {
        return Err(Error::new(format!(
            "the steps get {name} from the shell, and this shell has not set it"
        ))
        .hint("export it; `pass_env` names it, and its value is stored nowhere"));
    }
    let (root, mut has_changed) = (folder.root().to_owned(), false);
    let _lock = RunFolder::lock(&root)?;
    for image in &mut folder.plan.images {
        check_built(image)?;
        let digest = checked_digest(image)?;
        has_changed |= digest != image.digest;
        image.digest = digest;
    }
    if has_changed && !RunFolder::has_started(&root) {
        sweep::check_images_differ(&folder.plan.images)?;
        let scripts = script::Scripts::new(&folder)?;
        folder.write(None, |job| scripts.render(job))?;
    }
    Ok(folder)
}

/// A profile's image that was missing or stale in the plan must have been built since.
fn check_built(image: &Image) -> Result<()> {
    let Some((profile, stack, file)) = image.unbuilt()? else { return Ok(()) };
    let shown = |path| text::shell_word(&files::shown(path).to_string_lossy());
    let (freshness, profile, file) =
        (Freshness::of(&stack, &file)?, shown(Path::new(profile)), shown(&file));
    if image.fingerprint.is_some() && image.fingerprint != Some(stack.fingerprint()?) {
        return Err(Error::new(format!("{profile} has changed since this run was planned"))
            .hint("plan or run the sweep afresh"));
    }
    if !matches!(freshness, Freshness::Fresh(_)) {
        return Err(Error::new(format!("{file} has not been built from {profile} as it now is"))
            .hint(format!("build it with `fabricbench build {profile} -o {file}`")));
    }
    Ok(())
}

/// The digest of an image that is a file, if it is still the one in the plan.
fn checked_digest(image: &Image) -> Result<Option<String>> {
    let Location::File(path) = &image.location else { return Ok(None) };
    let digest = Sqsh::digest(path)?;
    if image.digest.as_ref().is_some_and(|planned| *planned != digest) {
        return Err(Error::new(format!(
            "{} has changed since this run was planned",
            path.display()
        ))
        .hint("put the old file back, or run the sweep afresh in another folder"));
    }
    Ok(Some(digest))
}

/// Adds jobs to a run that has ended, unless another process has just done so.
pub fn extend(mut folder: RunFolder, jobs: Vec<Job>) -> Result<RunFolder> {
    let _lock = RunFolder::lock(folder.root())?;
    let stored = RunFolder::open(folder.root())?;
    if stored.plan.jobs.len() > folder.plan.jobs.len() {
        return Ok(stored);
    }
    folder.add_jobs(jobs, |folder, job| script::Scripts::new(folder)?.render(job))?;
    Ok(folder)
}

/// The environment of a job: ours, without the variables that tune what is measured.
fn inherited_variables() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !variables::is_tuning(&name.to_string_lossy()))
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
