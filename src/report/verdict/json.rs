//! Verdicts as one JSON document.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::advice;
use super::contents::Report;
use crate::analysis::advice::Advice;
use crate::analysis::trend::{ChangePoint, History, Trend, Version};
use crate::analysis::{
    Case, Comparison, Curve, CurveResult, DEFAULT_THRESHOLD, Jobs, LossBound, Point, RangeResult,
    Subject, TestResult,
};
use crate::model::Labels;
use crate::report::scaling;

/// Keys may be added within a format; none is removed or changes its meaning.
pub const VERDICT_FORMAT: u32 = 1;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut document = json!({
        "format": VERDICT_FORMAT,
        "verdict": report.verdict(),
        "pending_steps": report.unfinished().map_or(0, |progress| progress.pending_steps),
        "warnings": report.warnings(),
        "trouble": report.troubles(),
        "comparisons": Vec::from_iter(report.comparisons.iter().map(comparison)),
        "history": report.history.as_ref().map(history),
    });
    if !report.assessments.is_empty() {
        document["assessments"] = crate::report::assessment::json::results(&report.assessments);
    }
    let scaling =
        Vec::from_iter(report.scaling().iter().map(|it| scaling::json(it, &report.datasets)));
    if !scaling.is_empty() {
        document["scaling"] = scaling.into();
    }
    if let Some(ranking) = report.ranking() {
        document["ranking"] = crate::report::ranking::json::of(ranking);
    }
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

fn comparison(comparison: &Comparison) -> Json {
    json!({
        "base": comparison.baseline.name,
        "new": comparison.candidate.name,
        "threshold_percent": comparison.threshold_percent().unwrap_or(DEFAULT_THRESHOLD),
        "verdict": comparison.verdict(),
        "ruled_out": ruled_out(&Vec::from_iter(&comparison.tests)),
        "advice": Advice::of(comparison).as_ref().map(advice::json),
        "differences": comparison.differences,
        "tests": Vec::from_iter(comparison.tests.iter().map(test)),
    })
}

fn ruled_out(tests: &[&TestResult]) -> Option<Json> {
    let LossBound { percent, first, last } = LossBound::of(tests)?;
    Some(
        json!({"max_loss_percent": rounded(percent), "first_size_bytes": first, "last_size_bytes": last}),
    )
}

/// An object with the keys that say which test it is about, and those of `more`.
pub fn about(case: &Case, more: Json) -> Json {
    with_subject(&case.subject, &case.variant, more)
}

fn with_subject(subject: &Subject, variant: &Labels, mut more: Json) -> Json {
    more["benchmark"] = json!(subject.benchmark);
    more["nodes"] = json!(subject.nodes);
    more["ranks"] = json!(subject.ranks);
    more["placement"] = json!(subject.placement);
    more["variant"] = json!(variant);
    more
}

fn test(test: &TestResult) -> Json {
    let remarks =
        test.remarks.iter().map(|(verdict, note)| json!({"verdict": verdict, "note": note}));
    let more = json!({
        "verdict": test.verdict(),
        "threshold_percent": test.threshold_percent,
        "base_failures": test.baseline.failed.len(),
        "new_failures": test.candidate.map(|candidate| candidate.failed.len()),
        "separate_jobs": matches!(test.jobs, Jobs::Separate | Jobs::History { .. }),
        "creep": test.jobs.is_creep(),
        "ruled_out": ruled_out(&[test]),
        "remarks": Vec::from_iter(remarks),
        "curves": Vec::from_iter(test.curves.iter().map(curve)),
    });
    about(test.baseline, more)
}

fn curve(curve: &CurveResult) -> Json {
    let point = |Point { size, change, median_change, .. }: &Point| {
        let median = |dataset: &Curve| dataset.position(*size).map(|at| dataset.spread(at).median);
        json!({
            "size_bytes": size,
            "base": median(curve.baseline),
            "new": median(curve.candidate),
            "change_percent": rounded(*median_change),
            "fast_change_percent": rounded(*change),
        })
    };
    json!({
        "series": curve.baseline.series,
        "metric": &*curve.reported.metric.name,
        "verdict": curve.verdict(),
        "base_runs": curve.baseline.launches.len(),
        "new_runs": curve.candidate.launches.len(),
        "ranges": Vec::from_iter(curve.ranges.iter().map(range)),
        "measured": {"metric": curve.baseline.metric.name, "unit": curve.baseline.metric.unit},
        "points": Vec::from_iter(curve.points.iter().map(point)),
    })
}

fn rounded(percent: f64) -> f64 {
    (percent * 100.0).round() / 100.0
}

fn range(range: &RangeResult) -> Json {
    json!({
        "first_size_bytes": range.first,
        "last_size_bytes": range.last,
        "verdict": range.verdict,
        "change_percent": rounded(range.change),
        "interval_percent": range.interval.map(|interval| interval.map(rounded)),
        "max_loss_percent": range.max_loss.map(rounded),
        "basis": range.basis.name(),
        "repeats_needed": range.repeats_needed,
    })
}

fn history(history: &History) -> Json {
    let name = |version: usize| &history.versions[version].overview.name;
    let version = |version: &Version| {
        json!({
            "name": version.overview.name,
            "time": version.overview.time.map(|time| format!("{time:.0}")),
            "previous": version.previous.map(name),
            "differences": version.differences,
        })
    };
    let change_point = |trend: &Trend, change_point: &ChangePoint| {
        let more = json!({
            "series": trend.tested.series,
            "metric": trend.reported_as.metric.name,
            "version": name(change_point.version),
            "after": name(change_point.after),
            "creep": change_point.is_creep,
            "differences": change_point.differences,
            "ranges": Vec::from_iter(change_point.ranges.iter().map(range)),
        });
        with_subject(&trend.subject, &trend.variant, more)
    };
    let change_points = history
        .trends
        .iter()
        .flat_map(|trend| trend.change_points.iter().map(|each| change_point(trend, each)));
    json!({
        "versions": Vec::from_iter(history.versions.iter().map(version)),
        "steps": Vec::from_iter(change_points),
    })
}
