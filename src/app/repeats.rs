//! `repeats: auto`: more launches only of the tests whose verdict is still open.

use std::collections::HashSet;

use super::driver::{Driver, Ending};
use super::inputs::Source;
use super::selection::Selection;
use super::{datasets, folders};
use crate::analysis::{self, TestResult, Verdict};
use crate::model::Job;
use crate::store::RunFolder;
use crate::util::{Result, text};

/// The repeats that a range needs are a rough figure, so one that needs this many budgets gets a try.
const HOPE: u32 = 2;

/// Runs the folder, and then whatever its verdicts call for. What has been decided stays so, which
/// makes it safe to call again after an interruption. A `threshold` takes the place of the tests' own.
pub fn run(
    mut folder: RunFolder,
    threshold: Option<f64>,
    only: &Selection,
    driver: &mut dyn Driver,
) -> Result<(RunFolder, Ending)> {
    if folder.is_writable() {
        folder.set_cancelled(false)?;
    }
    loop {
        let (ended, ending) = driver.run(folder)?;
        if ending != Ending::Finished {
            return Ok((ended, ending));
        }
        let jobs = jobs_to_add(&ended, threshold, only)?;
        let steps = jobs.iter().map(|job| job.steps.len()).sum();
        if steps == 0 {
            return Ok((ended, ending));
        }
        if ended.is_cancelled() {
            return Ok((ended, Ending::Cancelled));
        }
        // Steps that are cut short would turn the verdict that it has into none.
        if let Some(stop) = driver.obstacle_to(&ended, &jobs)? {
            let (limit, steps) = (stop.limit(), text::count(steps, "step"));
            driver.warn(format!(
                "{limit} leaves no room for the {steps} that `repeats: auto` would add, so they are left out"
            ));
            return Ok((ended, ending));
        }
        driver.say(format!(
            "adding {} where the verdict is inconclusive",
            text::count(steps, "step")
        ));
        folder = folders::extend(ended, jobs)?;
    }
}

/// Of a folder whose steps have all run.
pub fn jobs_to_add(
    folder: &RunFolder,
    threshold: Option<f64>,
    only: &Selection,
) -> Result<Vec<Job>> {
    let Some(budget) = folder.plan.interim_checks.last() else { return Ok(Vec::new()) };
    if folder.job_records()?.has_failed_fast() || !folder.is_writable() {
        return Ok(Vec::new());
    }
    let sources = [Source::of_open_folder(folder)?.narrowed(only)];
    let datasets = datasets::by_image(folder.root(), &sources);
    let is_open = |test: &&TestResult| {
        let mut ranges = test.curves.iter().flat_map(|curve| &curve.ranges);
        let mut cases = [test.baseline].into_iter().chain(test.candidate);
        test.verdict() != Verdict::Regressed
            && cases.all(|case| case.unmeasured.is_empty())
            && ranges.any(|range| {
                range.is_suspect
                    || range.repeats_needed.is_some_and(|needed| needed <= HOPE * budget)
            })
    };
    let comparisons = analysis::compare(&datasets[0], &Vec::from_iter(&datasets[1..]), threshold);
    let open = comparisons.iter().flat_map(|comparison| &comparison.tests).filter(is_open);
    let open = open.filter_map(|test| Some(test.baseline.any_run().step.as_ref()?.configuration));
    let open = HashSet::<_>::from_iter(open);
    folder.plan.jobs_for_next_check(|configuration| open.contains(&configuration))
}
