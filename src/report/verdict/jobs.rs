//! In words, what it means for a comparison that its runs were separate jobs, or have a history.

use crate::analysis::{Basis, Comparison, HURDLE_PERCENT, Jobs, RangeResult, TestResult, Verdict};

pub fn has_history(test: &TestResult) -> bool {
    matches!(test.jobs, Jobs::History { .. })
}

fn ranges<'a>(test: &'a TestResult) -> impl Iterator<Item = &'a RangeResult> {
    test.curves.iter().flat_map(|curve| &curve.ranges)
}

/// What follows the count of regressions.
pub fn creep(comparison: &Comparison) -> String {
    let regressed = comparison.tests.iter().filter(|test| test.verdict() == Verdict::Regressed);
    match regressed.clone().filter(|test| test.jobs.is_creep()).count() {
        0 => String::new(),
        count if count == regressed.count() => " by creep".to_owned(),
        count => format!(" ({count} by creep)"),
    }
}

/// The largest loss that only the noise between jobs keeps from being a regression.
pub fn suspected_loss(comparison: &Comparison) -> Option<String> {
    let all = comparison.tests.iter().flat_map(|test| ranges(test).map(move |range| (test, range)));
    let suspects = all.filter(|(_, range)| range.is_suspect && range.basis == Basis::SeparateJobs);
    let (test, range) = suspects.max_by(|a, b| a.1.change.abs().total_cmp(&b.1.change.abs()))?;
    let but = match has_history(test) {
        true => "the history doesn't confirm it yet",
        false => "the runs were separate jobs",
    };
    Some(format!("A loss of {:.0}% is suspected, but {but}", range.change.abs()))
}

/// The same for a gain.
pub fn suspected_gain(comparison: &Comparison) -> Option<String> {
    let tests = comparison.tests.iter().filter(|test| test.jobs == Jobs::Separate);
    // A loss over the threshold is never called unchanged.
    let gains = tests.flat_map(|test| {
        let unchanged = ranges(test).filter(|range| range.verdict == Verdict::Unchanged);
        unchanged.map(|range| range.change.abs()).filter(|change| *change > test.threshold_percent)
    });
    Some(format!(
        "A gain of {:.0}% is suspected, but the runs were separate jobs",
        gains.reduce(f64::max)?
    ))
}

pub fn caveat(comparison: &Comparison) -> Option<String> {
    let tests = &comparison.tests;
    if tests.iter().any(|test| test.jobs == Jobs::Accepted) {
        return Some(
            "--baseline accepts this run's level, and later runs are compared with it".to_owned(),
        );
    }
    if tests.iter().any(has_history) {
        return Some("Percentages are from the history's good level, and intervals include the noise between runs".to_owned());
    }
    tests.iter().any(|test| test.jobs == Jobs::Separate).then(|| {
        format!(
            "The runs were separate jobs, whose nodes can make or hide a change. A slowdown must exceed {HURDLE_PERCENT}% to count as a regression, and a smaller one is inconclusive"
        )
    })
}
