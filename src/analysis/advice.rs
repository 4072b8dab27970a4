//! What would resolve a comparison, and what that would cost.

use super::case::Case;
use super::compare::Comparison;
use super::differences::DifferenceKind;
use super::test_result::TestResult;
use super::verdict::Verdict;
use crate::model::{FIRST_CHECK, ImagePair, ImageRun, Obstacle, Run};

const SECONDS_PER_HOUR: f64 = 3600.0;

pub struct Advice<'a> {
    pub remedy: Remedy<'a>,
    /// Of each test, in all. None where no number would do.
    pub repeats: Option<u32>,
    /// None where the launches have no records.
    pub node_hours: Option<f64>,
    /// The inconclusive ranges that would need over `MAX_ADVISED_REPEATS`.
    pub ranges_beyond_reach: usize,
    /// In percent, if the comparison was not made with the tests' own.
    pub threshold: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Remedy<'a> {
    /// More repeats in the run that has both images.
    AddRepeats(ImageRun<'a>),
    /// The run has steps that have not been measured, which come first.
    FinishRun,
    /// One new run of the images of two.
    Interleave(ImagePair<'a>),
    CannotInterleave(ImagePair<'a>, Obstacle),
    /// No plan tells how the logs were made, so the user has to launch both in turn.
    LaunchInTurn,
}

/// The two images, if their launches are of separate jobs. More repeats in either job don't help then.
fn of_separate_jobs<'a>(comparison: &Comparison<'a>) -> Option<ImagePair<'a>> {
    let Comparison { baseline, candidate, .. } = comparison;
    let pair = ImagePair { baseline: baseline.origin?, candidate: candidate.origin? };
    (!baseline.is_interleaved_with(candidate)).then_some(pair)
}

/// Whether `run DIR --repeats N` chooses it.
pub fn takes_repeats(test: &TestResult) -> bool {
    test.verdict() == Verdict::Inconclusive
        && !cases(test).flat_map(|case| &case.unmeasured).any(|run| run.is_skipped())
}

/// What it would take to bring one test to that many repeats, if its launches last as long as they
/// have so far. None for loose logs.
pub fn node_hours(baseline: &Case, candidate: &Case, repeats: u32) -> Option<f64> {
    let of_case = |case| {
        Some(node_hours_of_launch(case)? * f64::from(repeats.saturating_sub(planned_repeats(case))))
    };
    Some(of_case(baseline)? + of_case(candidate)?)
}

/// The mean, as a launch that hangs is paid for too.
fn node_hours_of_launch(case: &Case) -> Option<f64> {
    let launches = case.usable.iter().chain(&case.failed);
    let durations = Vec::from_iter(launches.filter_map(|run| run.step.as_ref()?.duration));
    let seconds: f64 = durations.iter().map(|duration| duration.as_secs_f64()).sum();
    let nodes = f64::from(case.subject.nodes?);
    (!durations.is_empty()).then(|| nodes * seconds / durations.len() as f64 / SECONDS_PER_HOUR)
}

/// Zero for loose logs.
fn planned_repeats(case: &Case) -> u32 {
    let runs = [&case.usable, &case.failed, &case.pending, &case.unmeasured].into_iter().flatten();
    runs.filter_map(|run: &&Run| Some(run.step.as_ref()?.repeat)).max().unwrap_or(0)
}

fn cases<'a>(test: &TestResult<'a>) -> impl Iterator<Item = &'a Case<'a>> {
    [test.baseline].into_iter().chain(test.candidate)
}

impl<'a> Advice<'a> {
    /// None if nothing is open that further launches could resolve.
    pub fn of(comparison: &Comparison<'a>) -> Option<Self> {
        match of_separate_jobs(comparison) {
            Some(pair) => Self::to_interleave(comparison, pair),
            None => Self::to_add_repeats(comparison),
        }
    }

    fn to_add_repeats(comparison: &Comparison<'a>) -> Option<Self> {
        let tests = Vec::from_iter(comparison.tests.iter().filter(|test| takes_repeats(test)));
        let mut needs = Vec::new();
        for test in &tests {
            // A launch that failed has used up its repeat, so the count must rise in any case.
            let min = planned_repeats(test.baseline) + 1;
            let ranges = test.curves.iter().flat_map(|curve| &curve.ranges);
            let open = ranges.filter(|range| range.verdict == Verdict::Inconclusive);
            needs.extend(open.map(|range| range.repeats_needed.map(|needed| needed.max(min))));
        }
        let repeats = *needs.iter().max()?;
        let is_unfinished =
            comparison.tests.iter().flat_map(cases).any(|case| !case.pending.is_empty());
        let run = comparison.baseline.origin.and(comparison.candidate.origin);
        let of_test = |test: &&TestResult| node_hours(test.baseline, test.candidate?, repeats?);
        // A repeat runs every image of the run, and not only these two.
        let pairs_of_images = run.map_or(1.0, |run| run.plan.images.len() as f64 / 2.0);
        Some(Self {
            remedy: match run {
                Some(_) if is_unfinished => Remedy::FinishRun,
                Some(run) => Remedy::AddRepeats(run),
                None => Remedy::LaunchInTurn,
            },
            repeats,
            node_hours: sum(tests.iter().filter_map(of_test)).map(|sum| sum * pairs_of_images),
            ranges_beyond_reach: needs.iter().filter(|needed| needed.is_none()).count(),
            threshold: chosen_threshold(comparison),
        })
    }

    fn to_interleave(comparison: &Comparison<'a>, pair: ImagePair<'a>) -> Option<Self> {
        let is_open = |test: &TestResult| {
            matches!(test.verdict(), Verdict::Regressed | Verdict::Inconclusive)
                && test.candidate.is_some_and(|candidate| {
                    candidate.pending.is_empty()
                        && test.baseline.unlike_methods(candidate).is_none()
                })
        };
        if !comparison.tests.iter().any(is_open) {
            return None;
        }
        // The logs can show a change on the host that the plans don't.
        let has_new_pin =
            comparison.differences.iter().any(|each| each.kind == DifferenceKind::Pin);
        let obstacle = match pair.obstacle() {
            Some(Obstacle::NoDifference) if has_new_pin && pair.baseline.image.digest.is_none() => {
                Some(Obstacle::ChangedInPlace)
            }
            other => other,
        };
        let shared = comparison.tests.iter().filter(|test| test.candidate.is_some());
        let repeat = sum(shared.flat_map(cases).filter_map(node_hours_of_launch));
        let repeats = obstacle.is_none().then_some(FIRST_CHECK);
        Some(Self {
            remedy: match obstacle {
                Some(obstacle) => Remedy::CannotInterleave(pair, obstacle),
                None => Remedy::Interleave(pair),
            },
            repeats,
            node_hours: repeat.zip(repeats).map(|(each, count)| each * f64::from(count)),
            ranges_beyond_reach: 0,
            threshold: chosen_threshold(comparison),
        })
    }
}

/// None if there is nothing to add up.
fn sum(node_hours: impl Iterator<Item = f64>) -> Option<f64> {
    node_hours.reduce(|a, b| a + b)
}

fn chosen_threshold(comparison: &Comparison) -> Option<f64> {
    let is_chosen = comparison.tests.iter().any(|test| {
        let of_sweep = test.candidate.and_then(|candidate| candidate.threshold(None));
        of_sweep.is_some_and(|of_sweep| of_sweep != test.threshold_percent)
    });
    comparison.threshold_percent().filter(|_| is_chosen)
}
