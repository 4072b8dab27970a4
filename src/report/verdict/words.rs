//! Verdicts in words, the same for the terminal, Markdown and the HTML page.

use serde::Serialize;

use super::advice::{self, NextStep};
use super::contents::Report;
use super::{change, jobs};
use crate::analysis::advice::Advice;
use crate::analysis::{
    Basis, Comparison, CurveResult, LARGE_PERCENT, LossBound, MAX_ADVISED_REPEATS, Progress,
    RangeResult, TestResult, Verdict,
};
use crate::report::{assessment, scaling};
use crate::util::text;

/// "1 healthy" beneath "1 regression" would read as a contradiction.
pub const HEALTH_IS_APART: &str = "The assessment compares with the hardware's ceiling, so even a healthy result may have regressed.";
/// Of one curve, in its test's line.
pub const MAX_RANGES: usize = 3;

/// The answer, and a group of lines for each verdict that any test has.
#[derive(Serialize)]
pub struct Summary {
    pub verdict: Verdict,
    pub answer: String,
    pub versus: String,
    pub groups: Vec<Group>,
    pub caveat: Option<String>,
    pub next_step: Option<NextStep>,
}

#[derive(Serialize)]
pub struct Group {
    pub verdict: Verdict,
    pub heading: String,
    /// One for each test, worst first.
    pub lines: Vec<String>,
}

pub fn summary(comparison: &Comparison) -> Summary {
    let with = |verdict| comparison.tests.iter().filter(move |test| test.verdict() == verdict);
    let ranges = || comparison.tests.iter().flat_map(|test| &test.curves).flat_map(|c| &c.ranges);
    let unmeasured = ranges().filter(|range| range.basis == Basis::NoiseUnknown).count();
    let advice = Advice::of(comparison);
    let group = |verdict| {
        let count = with(verdict).count();
        let heading = match verdict {
            Verdict::Regressed => text::count(count, "regression"),
            Verdict::Improved => text::count(count, "improvement"),
            Verdict::Inconclusive => {
                format!(
                    "{count} inconclusive{}",
                    advice.as_ref().map(advice::heading_end).unwrap_or_default()
                )
            }
            Verdict::Unchanged => {
                format!("{count} unchanged, {}", bound(&Vec::from_iter(with(verdict))))
            }
        };
        let lines = with(verdict).map(|test| verdict_line(test, verdict)).collect();
        (count > 0).then_some(Group { verdict, heading, lines })
    };
    let groups: Vec<_> = Verdict::WORST_FIRST.into_iter().filter_map(group).collect();
    let gains = match with(Verdict::Improved).count() {
        0 => String::new(),
        count => format!(", {}", text::count(count, "improvement")),
    };
    let suspected = jobs::suspected_loss(comparison);
    let answer = match comparison.verdict() {
        Verdict::Regressed => groups[0].heading.clone() + &jobs::creep(comparison) + &gains,
        Verdict::Inconclusive if suspected.is_some() => {
            format!("Inconclusive{gains}. {}", suspected.unwrap_or_default())
        }
        Verdict::Inconclusive => {
            let all = LossBound::of(&Vec::from_iter(&comparison.tests));
            let but = all.map(|bound| format!(", but {}", no_loss(bound))).unwrap_or_default();
            match ranges().any(|range| range.is_suspect) {
                true => format!("Inconclusive{gains}{but}. A possible regression, not confirmed"),
                false => format!("Inconclusive{gains}{but}"),
            }
        }
        Verdict::Improved | Verdict::Unchanged => match jobs::suspected_gain(comparison) {
            Some(suspected) => format!("No regression{gains}. {suspected}"),
            None => format!("No regression{gains}"),
        },
    };
    let by_launches = comparison.tests.iter().filter(|test| !jobs::has_history(test));
    let curves = by_launches.flat_map(|test| &test.curves);
    let has_lone_launch = curves
        .flat_map(|curve| [curve.baseline, curve.candidate])
        .any(|dataset| dataset.launches.len() == 1);
    let caveat = (unmeasured > 0 || has_lone_launch).then(|| {
        let why = match unmeasured {
            0 => "Where the baseline or the candidate has one run, its noise was not measured",
            _ if unmeasured == ranges().count() => "With one run of each, noise was not measured",
            _ => "Where there is one run of each, noise was not measured",
        };
        format!(
            "{why}. A change then counts only if it is {LARGE_PERCENT}% in time at three sizes in a row, and even that can be one slow launch"
        )
    });
    let caveat = caveat.or_else(|| jobs::caveat(comparison));
    let versus =
        format!("{} compared with {}", comparison.candidate.name, comparison.baseline.name);
    let next_step = advice.as_ref().and_then(advice::next_step);
    Summary { verdict: comparison.verdict(), answer, versus, groups, caveat, next_step }
}

/// What is known of tests that are called unchanged: a gain may still be open.
fn bound(tests: &[&TestResult]) -> String {
    let is_within = |test: &&TestResult| {
        let intervals =
            test.curves.iter().flat_map(|curve| &curve.ranges).filter_map(|range| range.interval);
        intervals.flatten().all(|end| end.abs() <= test.threshold_percent)
    };
    let thresholds =
        Vec::from_iter(tests.iter().map(|test| format!("{}%", test.threshold_percent)));
    let threshold = match thresholds.first() {
        Some(first) if thresholds.iter().all(|threshold| threshold == first) => first,
        _ => "their thresholds",
    };
    if tests.iter().all(is_within) {
        return format!("within {threshold}");
    }
    // The noise between jobs can leave more open than the threshold.
    let is_wider = |test: &&TestResult| {
        LossBound::of(&[test]).is_some_and(|bound| bound.percent > test.threshold_percent)
    };
    match LossBound::of(tests).filter(|_| tests.iter().any(is_wider)) {
        Some(bound) => format!("with {}", no_loss(bound)),
        None => format!("with no loss over {threshold}"),
    }
}

/// `no loss over 4% from 1 MiB up`
fn no_loss(LossBound { percent, first, last }: LossBound) -> String {
    let sizes = match (first, last) {
        (Some(first), Some(last)) => format!(" from {first} to {last}"),
        (Some(first), None) => format!(" from {first} up"),
        (None, Some(last)) => format!(" up to {last}"),
        (None, None) => String::new(),
    };
    format!("no loss over {}%{sizes}", percent.ceil().max(1.0))
}

pub fn unfinished(Progress { pending_steps, steps }: Progress) -> String {
    format!("Unfinished: {pending_steps} of {} still to run", text::count(steps, "step"))
}

/// The first line of a report that would pass, but for its newest run.
pub fn newest_without_verdict(report: &Report) -> Option<String> {
    let run = report.newest_without_verdict.as_ref()?;
    let is_open = report.verdict() == Some(Verdict::Inconclusive);
    is_open
        .then(|| format!("Inconclusive: {run} has no earlier run of its sweep to be compared with"))
}

/// The answer in one line.
pub fn headline(report: &Report) -> String {
    match (report.unfinished(), report.worst_first().first()) {
        (Some(progress), _) => unfinished(progress),
        (None, Some(worst)) => {
            if let Some(open) = newest_without_verdict(report) {
                return open;
            }
            let Summary { answer, versus, .. } = summary(worst);
            format!("{answer}: {versus}")
        }
        (None, None) => no_verdict(report),
    }
}

/// The test's title, and the changes of its worst curve.
pub fn verdict_line(test: &TestResult, verdict: Verdict) -> String {
    let title = &test.baseline.title;
    let ruled_out =
        (verdict == Verdict::Inconclusive).then(|| LossBound::of(&[test])).flatten().map(no_loss);
    if let Some((_, remark)) = test.remarks.iter().find(|remark| remark.0 == verdict) {
        let ruled_out = ruled_out.map(|words| format!(" ({words})")).unwrap_or_default();
        return format!("{title}: {remark}{ruled_out}");
    }
    let has_it = |curve: &&CurveResult| curve.ranges.iter().any(|range| range.verdict == verdict);
    let curves: Vec<_> = test.curves.iter().filter(has_it).collect();
    let Some(curve) = curves.first() else { return title.clone() };
    let mut ranges: Vec<_> = curve.ranges.iter().filter(|range| range.verdict == verdict).collect();
    ranges.sort_by(|a, b| {
        b.is_suspect.cmp(&a.is_suspect).then(b.change.abs().total_cmp(&a.change.abs()))
    });
    let shown = if verdict.is_change() { MAX_RANGES } else { 1 };
    let parts: Vec<_> =
        ranges.iter().take(shown).map(|range| change::of_range(curve, range)).collect();
    let more =
        [(ranges.len().saturating_sub(shown), "more range"), (curves.len() - 1, "more curve")];
    let more = Vec::from_iter(more.iter().filter(|it| it.0 > 0).map(|it| text::count(it.0, it.1)));
    let asides = [
        (test.jobs.is_creep() && verdict == Verdict::Regressed)
            .then(|| "creep, which may have begun earlier".to_owned()),
        Some(distinct_series(test, curve)).filter(|series| !series.is_empty()),
        change::peak(curve, ranges[0]),
        (!more.is_empty()).then(|| format!("{} {} too", more.join(" and "), verdict.name())),
        ruled_out,
    ];
    let asides = Vec::from_iter(asides.into_iter().flatten()).join("; ");
    let asides = if asides.is_empty() { asides } else { format!(" ({asides})") };
    format!("{title}, {}{asides}", parts.join("; "))
}

/// The words of a curve's series that its test's other curves don't all have.
pub fn distinct_series(test: &TestResult, curve: &CurveResult) -> String {
    let series = &curve.baseline.series;
    series
        .without(&series.shared_with(test.curves.iter().map(|other| &other.baseline.series)))
        .to_string()
}

/// More launches in the same jobs tell nothing of the noise between jobs.
fn needs_repeats(range: &RangeResult) -> bool {
    range.verdict == Verdict::Inconclusive && range.basis != Basis::SeparateJobs
}

pub fn repeats_needed(range: &RangeResult) -> String {
    match range.repeats_needed {
        Some(repeats) => repeats.to_string(),
        None if needs_repeats(range) => format!("over {MAX_ADVISED_REPEATS}"),
        None => String::new(),
    }
}

/// The answer of a report that has no comparison.
pub fn no_verdict(report: &Report) -> String {
    match &report.scaling_study()[..] {
        [] if report.datasets.len() > 1 || report.history.is_some() => {
            "No verdict: the versions have no usable curve in common".to_owned()
        }
        [] => match assessment::words::low_results(&report.assessments) {
            Some(low) => format!("{low}, and no verdict: there is only one version"),
            None => "No verdict: there is only one version".to_owned(),
        },
        lines => scaling::heading(lines),
    }
}
