//! Writing, preparing, extending and cancelling run folders.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::budget::Budget;
use super::driver::Driver;
use super::images::{check_built, check_unchanged, identify};
use super::request::SweepRequest;
use crate::backend::{Backend, backend_of, script_path};
use crate::model::{Extension, Job, NodeHours, Plan, RunLabels, Step};
use crate::store::{RunFolder, RunNames};
use crate::sweep;
use crate::util::{Error, Result, files};

/// For a submission that is under way, when the run is cancelled.
const SUBMISSION_WAIT: Duration = Duration::from_secs(10);

/// Writes a new run folder, or replaces a plan that was never started.
pub fn write(root: &Path, plan: Plan, sweep: &[u8], command: Option<String>) -> Result<RunFolder> {
    write_unless(root, RunFolder::new(root, plan, command), sweep, |_, _| false)
}

/// The folder's run if it has this same plan, with the budget as it now is; otherwise a new one there.
pub fn write_or_resume(
    root: &Path,
    plan: Plan,
    sweep: &[u8],
    command: Option<String>,
) -> Result<RunFolder> {
    let budget = plan.max_node_hours;
    let folder = write_unless(root, RunFolder::new(root, plan, command), sweep, Plan::is_same_as)?;
    if folder.is_writable() { amend(folder, &RunLabels::default(), budget) } else { Ok(folder) }
}

fn write_unless(
    root: &Path,
    mut folder: RunFolder,
    sweep: &[u8],
    is_kept: fn(&Plan, &Plan) -> bool,
) -> Result<RunFolder> {
    let backend = backend_of(&folder.plan.cluster)?;
    script_path(folder.root())?;
    let kept_or_free = || {
        let is_free = RunFolder::check_free(root);
        let kept = RunFolder::open(root).ok().filter(|stored| is_kept(&stored.plan, &folder.plan));
        kept.map_or_else(|| is_free.map(|()| None), |kept| Ok(Some(kept)))
    };
    // Also before the lock, whose file must not be left in someone else's folder.
    if let Some(kept) = kept_or_free()? {
        return Ok(kept);
    }
    fs_err::create_dir_all(root)?;
    let _lock = RunFolder::lock(root)?;
    if let Some(kept) = kept_or_free()? {
        return Ok(kept);
    }
    folder.write(Some(sweep), backend)?;
    Ok(folder)
}

/// Checks what the steps need of this host: the images, and the shell's variables. Before the first
/// step, the plan takes the images that were missing as they now are.
pub fn prepare(mut folder: RunFolder) -> Result<RunFolder> {
    if !folder.is_writable() {
        return Ok(folder);
    }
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
        check_unchanged(image)?;
        if image.digest.is_none() {
            identify(image)?;
            has_changed |= image.digest.is_some();
        }
    }
    if has_changed && !RunFolder::has_started(&root) {
        sweep::check_images_differ(&folder.plan.images)?;
        let backend = backend_of(&folder.plan.cluster)?;
        folder.write(None, backend)?;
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
    let backend = backend_of(&folder.plan.cluster)?;
    folder.set_answered(false)?;
    folder.add_jobs(jobs, backend)?;
    Ok(folder)
}

/// The same for jobs that the user asked for, which take some tests to that many repeats.
pub fn add_repeats(mut folder: RunFolder, jobs: Vec<Job>, repeats: u32) -> Result<RunFolder> {
    folder.plan.extensions.push(Extension { repeats, first_job: folder.plan.jobs.len() });
    extend(folder, jobs)
}

/// Gives a run more labels, or another budget.
pub fn amend(
    folder: RunFolder,
    labels: &RunLabels,
    max_node_hours: Option<NodeHours>,
) -> Result<RunFolder> {
    let change = |mut folder: RunFolder| -> Result<RunFolder> {
        labels.iter().try_for_each(|(name, value)| folder.plan.labels.add(name, value))?;
        folder.plan.max_node_hours = max_node_hours;
        Ok(folder)
    };
    let before = (folder.plan.labels.clone(), folder.plan.max_node_hours);
    let folder = change(folder)?;
    if before == (folder.plan.labels.clone(), max_node_hours) {
        return Ok(folder);
    }
    let _lock = RunFolder::lock(folder.root())?;
    // Another process may have added jobs meanwhile.
    let folder = change(RunFolder::open(folder.root())?)?;
    if max_node_hours == before.1 {
        folder.write_plan()?;
    } else {
        check_covers_active_jobs(&folder)?;
        folder.renew_scripts(backend_of(&folder.plan.cluster)?)?;
    }
    folder.set_out_of_budget(folder.is_out_of_budget() && before.1 == max_node_hours)?;
    Ok(folder)
}

/// A job keeps the share that it was submitted with, so a lower budget could not hold for it.
fn check_covers_active_jobs(folder: &RunFolder) -> Result<()> {
    let has_open_steps = folder.missing_steps()? > 0;
    let Some(budget) = Budget::new(folder, None, None)?.filter(|_| has_open_steps) else {
        return Ok(());
    };
    let queue = backend_of(&folder.plan.cluster)?.queue(folder)?;
    let active = queue.iter().filter(|(_, job)| job.is_active()).map(|(name, _)| name.as_str());
    let active = Vec::from_iter(active);
    if active.is_empty() || budget.node_seconds_left(&active)? >= 0.0 {
        return Ok(());
    }
    Err(Error::new("the run has jobs under way that may use more than this budget").hint(format!(
        "stop them with `fabricbench cancel {}`, which keeps their finished steps, and repeat this command",
        files::shell_path(folder.root())
    )))
}

/// Stops the jobs that have a step of these configurations. Returns each with its other tests' steps.
pub fn cancel_tests(folder: &RunFolder, selected: &[bool]) -> Result<Vec<Job>> {
    let backend = backend_of(&folder.plan.cluster)?;
    let (queue, open) = (backend.queue(folder)?, HashSet::<_>::from_iter(folder.open_steps()?));
    let (mut ids, mut cancelled) = (Vec::new(), Vec::new());
    for job in &folder.plan.jobs {
        let steps = job.steps.iter().filter(|step| open.contains(step));
        let (own, others): (Vec<Step>, _) = steps.partition(|step| selected[step.configuration]);
        if let Some(queued) = queue.get(&job.name).filter(|it| it.is_active() && !own.is_empty()) {
            ids.push(queued.id.as_str());
            cancelled.push(Job { steps: others, ..job.clone() });
        }
    }
    if !ids.is_empty() {
        cancelled.iter().try_for_each(|job| folder.set_job_cancelled(job, true))?;
        backend.cancel(&folder.plan.cluster, &ids)?;
    }
    Ok(cancelled)
}

/// Stops the run's jobs, and returns how many there were.
pub fn cancel(folder: &RunFolder, backend: &dyn Backend) -> Result<usize> {
    // A process that is submitting sees the mark before its next job, and cancels what it has queued.
    folder.set_cancelled(true)?;
    let _lock = RunFolder::lock_within(folder.root(), SUBMISSION_WAIT);
    let queue = backend.queue(folder)?;
    let ids: Vec<_> =
        queue.values().filter(|job| job.is_active()).map(|job| job.id.as_str()).collect();
    if !ids.is_empty() {
        backend.cancel(&folder.plan.cluster, &ids)?;
    }
    Ok(ids.len())
}

/// Once the folder has been written, notes its name as taken if it is one that runs get by default.
pub fn register(name: &str, folder: &Path, driver: &mut dyn Driver) {
    if let Err(error) = RunNames::of(name).register(files::shown(&files::absolute(folder))) {
        driver.warn(format!(
            "{error}; if {} is deleted, a later run may get its name",
            folder.display()
        ));
    }
}

/// Writes the run folder of a sweep, and submits nothing.
pub fn plan(request: &SweepRequest, driver: &mut dyn Driver) -> Result<RunFolder> {
    let sweep = request.load()?;
    sweep.warnings.iter().for_each(|warning| driver.warn(warning.clone()));
    let plan = request.plan(&sweep)?;
    let root = request.output.clone().unwrap_or_else(|| RunNames::of(&plan.name).next());
    let folder = write(&root, plan, &sweep.bytes, Some(request.command()))?;
    register(&folder.plan.name, &root, driver);
    folder.plan.notes.iter().for_each(|note| driver.warn(note.clone()));
    Ok(folder)
}
