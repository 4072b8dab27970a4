//! `run DIR --repeats N`: more repeats for a run that has finished.

use std::collections::HashSet;

use super::driver::{Driver, Ending};
use super::inputs::Source;
use super::selection::Selection;
use super::{datasets, folders};
use crate::analysis::{self, TestResult, Verdict, advice};
use crate::backend::backend_of;
use crate::model::{Job, Plan};
use crate::store::RunFolder;
use crate::util::{Error, Result, files, text, variables};

/// Refuses, before anything runs, a folder that can't take more repeats.
pub fn check(folder: &RunFolder) -> Result<()> {
    let path = files::shell_path(folder.root());
    if !folder.is_writable() {
        return Err(Error::new(format!("you can't write to {path}, so no repeats can be added"))
            .hint("add them to a copy of the folder"));
    }
    if folder.plan.jobs.iter().any(|job| job.nodelist.len() > 1) {
        return Err(Error::new(format!("{path} is a round of a node check"))
            .hint("start a new check with `fabricbench nodes`"));
    }
    Ok(())
}

/// Finishes the planned steps first, since their verdict tells which tests get the repeats. The count
/// takes the place of whatever `repeats: auto` would add.
pub fn run(
    mut folder: RunFolder,
    count: u32,
    threshold: Option<f64>,
    only: &Selection,
    driver: &mut dyn Driver,
) -> Result<(RunFolder, Ending)> {
    folder.set_cancelled(false)?;
    let mut is_added =
        only.is_all() && folder.plan.was_extended_to(count) && folder.missing_steps()? > 0;
    loop {
        let (ended, ending) = driver.run(folder)?;
        if is_added || ending != Ending::Finished {
            return Ok((ended, ending));
        }
        let choice = if only.is_all() {
            Choice::of(&ended, threshold)?
        } else {
            Choice::selected(&ended, only)?
        };
        let jobs = choice.jobs(&ended.plan, count)?;
        if jobs.is_empty() {
            driver.say(choice.describe_nothing(&ended.plan, count));
            return Ok((ended, ending));
        }
        if ended.is_cancelled() {
            return Ok((ended, Ending::Cancelled));
        }
        let ready = check_can_launch(ended, driver)?;
        driver.say(choice.describe(&jobs, count));
        folder = folders::add_repeats(ready, jobs, count)?;
        // Another process may have added repeats of its own instead.
        is_added = folder.plan.was_extended_to(count);
    }
}

/// Steps that can't run would leave a finished run unfinished, so this comes before they are added.
fn check_can_launch(folder: RunFolder, driver: &mut dyn Driver) -> Result<RunFolder> {
    let folder = folders::prepare(folder)?;
    backend_of(&folder.plan.cluster)?.queue(&folder)?;
    let left_out = variables::tuning_in_shell();
    if folder.is_of_first_release && !left_out.is_empty() {
        driver.warn(format!(
            "the steps that fabricbench 0.1.0 ran may have had this shell's {}, which the added ones won't get; if they did, start a new run",
            left_out.join(", ")
        ));
    }
    Ok(folder)
}

/// The tests that are to get repeats.
struct Choice {
    configurations: HashSet<usize>,
    reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Inconclusive,
    NoneIsInconclusive,
    NoComparison,
    Selected,
}

impl Choice {
    fn of(folder: &RunFolder, threshold: Option<f64>) -> Result<Self> {
        let sources = [Source::of_open_folder(folder)?];
        let datasets = datasets::by_image(folder.root(), &sources);
        let comparisons =
            analysis::compare(&datasets[0], &Vec::from_iter(&datasets[1..]), threshold);
        let tests = || comparisons.iter().flat_map(|comparison| &comparison.tests);
        let reason = match tests().any(|test| test.verdict() == Verdict::Inconclusive) {
            true => Reason::Inconclusive,
            false if comparisons.is_empty() => Reason::NoComparison,
            false => Reason::NoneIsInconclusive,
        };
        let configuration =
            |test: &TestResult| Some(test.baseline.any_run().step.as_ref()?.configuration);
        let configurations = if reason == Reason::Inconclusive {
            tests().filter(|test| advice::takes_repeats(test)).filter_map(configuration).collect()
        } else {
            unskipped_tests(folder)?
        };
        Self::new(folder, configurations, reason)
    }

    fn selected(folder: &RunFolder, only: &Selection) -> Result<Self> {
        let (mut configurations, selected) = (unskipped_tests(folder)?, only.among(&folder.plan));
        configurations.retain(|at| selected[*at]);
        Self::new(folder, configurations, Reason::Selected)
    }

    fn new(folder: &RunFolder, configurations: HashSet<usize>, reason: Reason) -> Result<Self> {
        if configurations.is_empty() {
            let path = files::shell_path(folder.root());
            return Err(Error::new(
                "these tests are skipped after failures, as new repeats would be",
            )
            .hint(format!("first run `fabricbench run {path} --retry-failed`")));
        }
        Ok(Self { configurations, reason })
    }

    fn jobs(&self, plan: &Plan, count: u32) -> Result<Vec<Job>> {
        if self.is_resolved(plan, count) {
            return Ok(Vec::new());
        }
        plan.jobs_for_repeats(count, |at| self.configurations.contains(&at))
    }

    /// The same command, given again once it has resolved its tests, must not pay for all the others.
    fn is_resolved(&self, plan: &Plan, count: u32) -> bool {
        self.reason == Reason::NoneIsInconclusive && plan.was_extended_to(count)
    }

    fn describe(&self, jobs: &[Job], count: u32) -> String {
        let steps = text::count(jobs.iter().map(|job| job.steps.len()).sum(), "step");
        let which = match self.reason {
            Reason::Inconclusive => "only the inconclusive tests get",
            Reason::NoneIsInconclusive => "no test is inconclusive, so every test gets",
            Reason::NoComparison => "every test gets",
            Reason::Selected => "the selected tests get",
        };
        format!("adding {steps}: {which} {count} repeats")
    }

    fn describe_nothing(&self, plan: &Plan, count: u32) -> String {
        let repeats = text::count(count as usize, "repeat");
        if self.is_resolved(plan, count) {
            return format!(
                "nothing to add: the run has been taken to {repeats} or more, and no test is inconclusive"
            );
        }
        let which = match self.reason {
            Reason::Inconclusive => "inconclusive test",
            Reason::Selected => "selected test",
            Reason::NoneIsInconclusive | Reason::NoComparison => "test",
        };
        format!("nothing to add: every {which} has {repeats} or more, and all of them are kept")
    }
}

/// The configurations of the tests that no image skips after its failures.
fn unskipped_tests(folder: &RunFolder) -> Result<HashSet<usize>> {
    let (records, plan) = (folder.job_records()?, &folder.plan);
    let skipped = plan.steps().filter(|step| records.skip_reason(*step).is_some());
    let skipped = HashSet::<_>::from_iter(skipped.map(|step| step.configuration));
    let is_skipped = |at: &usize| {
        skipped
            .iter()
            .any(|other| plan.configurations[*at].is_same_test(&plan.configurations[*other]))
    };
    Ok((0..plan.configurations.len()).filter(|at| !is_skipped(at)).collect())
}
