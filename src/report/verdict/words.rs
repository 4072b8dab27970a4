//! Verdicts in words, the same for the terminal, Markdown and the HTML page.

use serde::Serialize;

use super::advice::{self, NextStep};
use super::contents::Report;
use crate::analysis::advice::Advice;
use crate::analysis::trend::{ChangePoint, History, Trend};
use crate::analysis::{
    Basis, Comparison, CurveResult, Difference, LARGE_PERCENT, MAX_ADVISED_REPEATS, Overview,
    Progress, RangeResult, TestResult, Verdict,
};
use crate::report::cell::Cell;
use crate::util::text;

/// Of one curve, in its test's line.
const MAX_RANGES: usize = 3;
/// A size that changed this many times as much as its range is named.
const PEAK: f64 = 1.25;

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
    let answer = match comparison.verdict() {
        Verdict::Regressed => groups[0].heading.clone(),
        Verdict::Inconclusive if ranges().any(|range| range.is_suspect) => {
            "Inconclusive. A possible regression, not confirmed".to_owned()
        }
        Verdict::Inconclusive => "Inconclusive".to_owned(),
        Verdict::Improved | Verdict::Unchanged => "No regression".to_owned(),
    };
    let curves = comparison.tests.iter().flat_map(|test| &test.curves);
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
            "{why}: only large changes are flagged ({LARGE_PERCENT}% in time, at three sizes in a row)"
        )
    });
    let versus = format!("{} against {}", comparison.candidate.name, comparison.baseline.name);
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
    match tests.iter().all(is_within) {
        true => format!("within {threshold}"),
        false => format!("with no loss over {threshold}"),
    }
}

pub fn unfinished(Progress { pending_steps, steps }: Progress) -> String {
    format!("Unfinished: {pending_steps} of {} still to run", text::count(steps, "step"))
}

/// The answer in one line.
pub fn headline(report: &Report) -> String {
    match (report.unfinished(), report.worst_first().first()) {
        (Some(progress), _) => unfinished(progress),
        (None, Some(worst)) => {
            let Summary { answer, versus, .. } = summary(worst);
            format!("{answer}: {versus}")
        }
        (None, None) => no_verdict(report).to_owned(),
    }
}

/// `nccl/all_reduce, 8 nodes, 64 MiB-1 GiB, busbw -12% [-14, -10]`, of the worst curve.
pub fn verdict_line(test: &TestResult, verdict: Verdict) -> String {
    let title = &test.baseline.title;
    if let Some((_, remark)) = test.remarks.iter().find(|remark| remark.0 == verdict) {
        return format!("{title}: {remark}");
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
        ranges.iter().take(shown).map(|range| change(curve.metric, range)).collect();
    let asides = [
        Some(distinct_series(test, curve)).filter(|series| !series.is_empty()),
        peak(curve, ranges[0]),
        (ranges.len() > shown).then(|| text::count(ranges.len() - shown, "more range")),
        (curves.len() > 1).then(|| text::count(curves.len() - 1, "more curve")),
    ];
    let asides = Vec::from_iter(asides.into_iter().flatten()).join("; ");
    let asides = if asides.is_empty() { asides } else { format!(" ({asides})") };
    format!("{title}, {}{asides}", parts.join("; "))
}

/// A range's effect is its median size's, which can be far from its worst.
fn peak(curve: &CurveResult, range: &RangeResult) -> Option<String> {
    let times = |(_, change): &&(_, f64)| (change / 100.0).ln_1p() / (range.change / 100.0).ln_1p();
    let points = curve.points[range.places.clone()].iter();
    let (size, change) =
        points.filter(|point| times(point) > PEAK).max_by(|a, b| times(a).total_cmp(&times(b)))?;
    let is_reported =
        range.verdict.is_change() && range.basis != Basis::Relative && range.places.len() > 1;
    is_reported.then(|| format!("{change:+.0}% at {}", Cell::size(*size)))
}

/// The words of a curve's series that its test's other curves don't all have.
pub fn distinct_series(test: &TestResult, curve: &CurveResult) -> String {
    let series = &curve.baseline.series;
    series
        .without(&series.shared_with(test.curves.iter().map(|other| &other.baseline.series)))
        .to_string()
}

/// `64 MiB-1 GiB, busbw -12% [-14, -10]`
pub fn change(metric: &str, range: &RangeResult) -> String {
    let sizes = Some(sizes(range)).filter(|sizes| !sizes.is_empty()).map(|sizes| sizes + ", ");
    format!("{}{metric} {}", sizes.unwrap_or_default(), effect(range))
}

pub fn sizes(range: &RangeResult) -> String {
    match range.first == range.last {
        true => Cell::size(range.first).to_string(),
        false => format!("{}-{}", Cell::size(range.first), Cell::size(range.last)),
    }
}

pub fn effect(range: &RangeResult) -> String {
    let decimals = usize::from(range.change.abs() < 9.95);
    let interval =
        range.interval.map(|[low, high]| format!(" [{low:+.decimals$}, {high:+.decimals$}]"));
    let against = if range.basis == Basis::Relative { " against its other sizes" } else { "" };
    format!("{:+.decimals$}%{}{against}", range.change, interval.unwrap_or_default())
}

pub fn repeats_needed(range: &RangeResult) -> String {
    match range.repeats_needed {
        Some(repeats) => repeats.to_string(),
        None if range.verdict == Verdict::Inconclusive => format!("over {MAX_ADVISED_REPEATS}"),
        None => String::new(),
    }
}

/// The versions at which anything took a step, each with what changed there and a line a test.
pub fn change_points(history: &History) -> Vec<Group> {
    let at_version = |(version, dataset): (usize, &Overview)| {
        let of_trend = |trend| Some((trend, change_point_of(trend, version)?));
        let found: Vec<_> = history.trends.iter().filter_map(of_trend).collect();
        let ranges = found.iter().flat_map(|(_, change_point)| &change_point.ranges);
        let verdict = ranges.map(|range| range.verdict).max()?;
        let changes: Vec<_> = history.differences[version].iter().map(transition).collect();
        let cause =
            if changes.is_empty() { "no known pin changed".to_owned() } else { changes.join(", ") };
        let lines = found
            .iter()
            .map(|(trend, change_point)| change_point_line(history, trend, change_point))
            .collect();
        Some(Group {
            verdict,
            heading: format!("Change point at {}: {cause}", dataset.name),
            lines,
        })
    };
    history.versions.iter().enumerate().filter_map(at_version).collect()
}

fn transition(difference: &Difference) -> String {
    format!("{} {} to {}", difference.name, difference.baseline, difference.candidate)
}

fn change_point_of(trend: &Trend, version: usize) -> Option<&ChangePoint> {
    trend.change_points.iter().find(|change_point| change_point.version == version)
}

fn change_point_line(history: &History, trend: &Trend, change_point: &ChangePoint) -> String {
    let reported = |range| {
        format!("{} ({})", change(&trend.reported_as.metric.name, range), range.verdict.name())
    };
    let ranges: Vec<_> = change_point.ranges.iter().take(MAX_RANGES).map(reported).collect();
    let gap = (change_point.after + 1 < change_point.version)
        .then(|| format!("; last measured at {}", history.versions[change_point.after].name));
    let extra = change_point
        .differences
        .iter()
        .filter(|extra| !history.differences[change_point.version].contains(extra));
    let extra = String::from_iter(extra.map(|extra| format!("; {}", transition(extra))));
    let parts = [trend.title.as_str(), &trend.tested.series.to_string(), &ranges.join("; ")];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
        + &gap.unwrap_or_default()
        + &extra
}

/// The answer of a report that has no comparison.
pub fn no_verdict(report: &Report) -> &'static str {
    match report.datasets.len() > 1 || report.history.is_some() {
        true => "No verdict: the versions have no usable curve in common",
        false => "No verdict: there is only one version",
    }
}
