//! `repeats: auto`: more launches only of the tests whose verdict is still open.

use super::{Driver, sides};
use crate::analysis::{self, JudgedTest, USUAL_THRESHOLD, Verdict};
use crate::config::{Result, files, text};
use crate::launch::{self, Ending};
use crate::store::RunFolder;

/// The repeats that a range needs are a rough figure, so one that needs this many budgets gets a try.
const HOPE: u32 = 2;

/// Runs the folder, and then whatever its verdicts call for. What has been decided stays so, which
/// makes it safe to call again after an interruption.
pub fn run(mut folder: RunFolder, driver: &mut dyn Driver) -> Result<(RunFolder, Ending)> {
    loop {
        let (ended, ending) = driver.run(folder)?;
        let Some(budget) = ended.plan.looks.last().filter(|_| ending == Ending::Finished) else {
            return Ok((ended, ending));
        };
        let jobs = ended.plan.jobs_for_next_look(&open_configurations(&ended, *budget)?)?;
        let steps = jobs.iter().map(|job| job.steps.len()).sum();
        if steps == 0 {
            return Ok((ended, ending));
        }
        driver.say(format!(
            "adding {} where the verdict is inconclusive",
            text::count(steps, "step")
        ));
        folder = launch::extend(ended, jobs)?;
    }
}

fn open_configurations(folder: &RunFolder, budget: u32) -> Result<Vec<usize>> {
    let runs = folder.results(files::shown(folder.root()))?.0;
    let sides = sides(folder, &runs);
    let is_open = |test: &&JudgedTest| {
        let mut ranges = test.curves.iter().flat_map(|curve| &curve.ranges);
        !test.has(Verdict::Regressed)
            && ranges.any(|range| {
                range.is_suspect
                    || range.repeats_needed.is_some_and(|needed| needed <= HOPE * budget)
            })
    };
    let comparisons = analysis::compare(&sides[0], &Vec::from_iter(&sides[1..]), USUAL_THRESHOLD);
    let open = comparisons.iter().flat_map(|comparison| &comparison.tests).filter(is_open);
    Ok(open.filter_map(|test| Some(test.base.any_run().setting.as_ref()?.configuration)).collect())
}
