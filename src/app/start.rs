//! How `run` begins: which folder it works in, and whether it starts, resumes or finds nothing to do.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::driver::{Driver, Ending};
use super::interleave::{Interleaving, NO_SWEEP};
use super::request::SweepRequest;
use super::selection::Selection;
use super::{extension, folders, repeats};
use crate::backend::backend_of;
use crate::model::{Plan, QueuedJob, Step};
use crate::store::{RunFolder, RunNames};
use crate::sweep::Repeats;
use crate::util::{Error, Result, files, text, variables};

/// Shorter than a day, so that a nightly job never takes last night's result for its own.
const FRESH_RESULT: Duration = Duration::from_secs(6 * 3600);

pub struct Start<'a> {
    /// Its `sweep` may also be a run folder.
    pub request: &'a SweepRequest,
    pub interleaving: Option<Interleaving<'a>>,
    /// In percent, in the place of the tests' own.
    pub threshold: Option<f64>,
    pub retry_failed: bool,
    pub fail_fast: bool,
    /// No answer is asked for.
    pub detach: bool,
}

impl Start<'_> {
    /// Runs what is asked for, or with `detach` submits it.
    pub fn run(&self, driver: &mut dyn Driver) -> Result<(RunFolder, Ending)> {
        let folder = self.folder(driver)?;
        match self.added_repeats() {
            Some(count) => extension::run(folder, count, self.threshold, &self.only(), driver),
            None => repeats::run(folder, self.threshold, &self.only(), driver),
        }
    }

    /// Among the run's tests. A new run has only the selected ones.
    pub fn only(&self) -> Selection {
        if self.is_of_folder() {
            self.request.only.clone().with_baselines()
        } else {
            Selection::default()
        }
    }

    /// The count that `--repeats` takes an existing run to.
    pub fn added_repeats(&self) -> Option<u32> {
        match self.request.repeats {
            Some(Repeats::Fixed(count)) if self.is_of_folder() => Some(count),
            _ => None,
        }
    }

    fn is_of_folder(&self) -> bool {
        self.interleaving.is_none() && self.request.names_folder()
    }

    fn folder(&self, driver: &mut dyn Driver) -> Result<RunFolder> {
        let request = self.request;
        if self.is_of_folder() {
            return self.existing_folder(driver);
        }
        if let Some(interleaving) = &self.interleaving {
            let (plan, command) =
                (request.complete(interleaving.plan(request)?)?, interleaving.command(request));
            return self.folder_for(plan, NO_SWEEP.as_bytes(), command, &[], driver);
        }
        let mut sweep = request.load()?;
        let mut plan = request.plan(&sweep)?;
        if plan.images.iter().any(|image| image.profile.is_some() && image.digest.is_none()) {
            // No run there can be of an image that has yet to be built.
            request.output.iter().try_for_each(|root| RunFolder::check_free(root))?;
            driver.say(format!("starting a new run of {}, once its images are built", plan.name));
            sweep = request.with_built_images(sweep, driver)?;
            plan = request.plan(&sweep)?;
        }
        self.folder_for(plan, &sweep.bytes, request.command(), &sweep.warnings, driver)
    }

    fn existing_folder(&self, driver: &mut dyn Driver) -> Result<RunFolder> {
        let request = self.request;
        if request.is_for_new_run() {
            return Err(Error::new("a run folder's plan is fixed, but for its repeats")
                .hint("leave out -o, --cluster and --image, or run the sweep afresh"));
        }
        if request.repeats == Some(Repeats::Auto) {
            return Err(Error::new("`--repeats auto` is only for a new run")
                .hint("give the number of repeats that its tests should have in all"));
        }
        let folder = RunFolder::open(Path::new(&request.sweep))?;
        check_sweep_is_unedited(&folder, driver)?;
        request.only.in_plan(&folder.plan)?;
        let budget = request.max_node_hours.or(folder.plan.max_node_hours);
        let folder = folders::amend(folder, &request.labels, budget)?;
        if self.added_repeats().is_some() {
            extension::check(&folder)?;
        }
        self.announce(&folder, false, driver)?;
        Ok(folder)
    }

    /// A new folder, or that of an earlier run of the same plan.
    fn folder_for(
        &self,
        plan: Plan,
        sweep: &[u8],
        command: String,
        warnings: &[String],
        driver: &mut dyn Driver,
    ) -> Result<RunFolder> {
        let output = self.request.output.clone();
        let root = output.map_or_else(|| self.default_folder(&plan, driver), Ok)?;
        let folder = folders::write_or_resume(&root, plan, sweep, Some(command))?;
        folders::register(&folder.plan.name, &root, driver);
        self.announce(&folder, true, driver)?;
        warnings.iter().chain(&folder.plan.notes).for_each(|warning| driver.warn(warning.clone()));
        Ok(folder)
    }

    /// The latest run of the same plan is picked up while it is unfinished, and soon after its end
    /// if no one has seen its result, so that nothing is paid for twice.
    fn default_folder(&self, plan: &Plan, driver: &mut dyn Driver) -> Result<PathBuf> {
        let names = RunNames::of(&plan.name);
        // This first, so that a run which another process starts meanwhile is found below.
        let next = names.next();
        let started = names.existing().into_iter().filter(|path| RunFolder::has_started(path));
        let open = |path: PathBuf| RunFolder::open(&path).ok().map(|folder| (path, folder));
        let mut earlier = started.filter_map(open).peekable();
        let other = earlier.next_if(|(_, folder)| !folder.plan.is_same_as(plan));
        if let Some((path, folder)) = earlier.find(|(_, folder)| folder.plan.is_same_as(plan)) {
            // Otherwise a nightly job would come back to a spent run for ever.
            let is_spent = folder.is_out_of_budget()
                && plan.max_node_hours.is_some()
                && plan.max_node_hours <= folder.plan.max_node_hours;
            let is_unseen = !folder.has_been_answered() && !is_spent;
            if self.retry_failed || is_unseen && folder.missing_steps()? > 0 {
                return Ok(path);
            }
            if is_unseen && !folder.is_answered() {
                if !self.detach && folder.idle_time().is_some_and(|idle| idle < FRESH_RESULT) {
                    return Ok(path);
                }
                let path = files::shell_path(&path);
                driver.say(format!(
                    "the run in {path} has finished; `fabricbench report {path}` gives its result"
                ));
            }
        }
        if let Some((path, _)) = other.filter(|(_, folder)| has_active_jobs(folder)) {
            let path = files::shell_path(&path);
            driver.warn(format!(
                "{path}, which has another plan of this name, still has jobs; `fabricbench cancel {path}` stops them"
            ));
        }
        Ok(next)
    }

    /// `is_of_sweep` tells that a sweep was named, and so a new measurement is expected.
    fn announce(
        &self,
        folder: &RunFolder,
        is_of_sweep: bool,
        driver: &mut dyn Driver,
    ) -> Result<()> {
        let path = files::shell_path(folder.root());
        let selected = self.only().among(&folder.plan);
        if self.retry_failed {
            folder.retry_failed(|at| selected[at])?;
        }
        let count = |steps: &[Step]| steps.iter().filter(|it| selected[it.configuration]).count();
        let (steps, missing) =
            (count(&Vec::from_iter(folder.plan.steps())), count(&folder.open_steps()?));
        if self.retry_failed || self.fail_fast && missing > 0 {
            folder.set_fail_fast(self.fail_fast)?;
        }
        if !RunFolder::has_started(folder.root()) {
            driver.say(format!("starting a new run in {path}"));
        } else if missing > 0 {
            driver.say(format!(
                "resuming {path}: {missing} of {} still to run",
                text::count(steps, "step")
            ));
            let left_out = variables::tuning_in_shell();
            if folder.is_of_first_release && !left_out.is_empty() {
                driver.warn(format!(
                    "the steps that fabricbench 0.1.0 ran may have had this shell's {}, which the rest won't get; if they did, start a new run",
                    left_out.join(", ")
                ));
            }
        } else if self.added_repeats().is_some() {
            // What is added is announced once the verdict has been taken.
        } else if !repeats::jobs_to_add(folder, self.threshold, &self.only())?.is_empty() {
            driver.say(format!("resuming {path}: its verdict calls for more repeats"));
        } else if is_of_sweep && folder.is_answered() {
            return Err(Error::new(format!(
                "nothing to do: the run in {path} has finished, and its result has been given"
            ))
            .hint(format!(
                "for a new measurement, choose another folder with -o; `fabricbench run {path}` repeats the earlier answer"
            )));
        } else if !self.only().is_all() {
            driver.say(format!(
                "nothing to do: these tests of {path} have finished, and this is their result"
            ));
        } else {
            driver.say(format!(
                "nothing to do: the run in {path} has finished, and this is its result"
            ));
        }
        Ok(())
    }
}

fn has_active_jobs(folder: &RunFolder) -> bool {
    let queue = || backend_of(&folder.plan.cluster)?.queue(folder);
    !folder.has_been_answered()
        && queue().is_ok_and(|queue| queue.values().any(QueuedJob::is_active))
}

/// The folder's copy of the sweep is only a record, and whoever edits it expects more of it.
fn check_sweep_is_unedited(folder: &RunFolder, driver: &mut dyn Driver) -> Result<()> {
    let Some(sweep) = folder.edited_sweep() else { return Ok(()) };
    let problem =
        format!("{} has been edited, but a run folder's plan is fixed", files::shell_path(&sweep));
    if !RunFolder::has_started(folder.root()) {
        return Err(Error::new(problem)
            .hint("make the change in your own sweep, and run that in a new folder"));
    }
    driver.warn(format!("{problem}, so the edit has no effect"));
    Ok(())
}
