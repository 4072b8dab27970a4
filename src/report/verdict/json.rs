//! Verdicts as one JSON document.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::contents::Report;
use crate::analysis::trend::{ChangePoint, History, Trend};
use crate::analysis::{
    Case, Comparison, Curve, Dataset, JudgedCurve, JudgedRange, JudgedTest, USUAL_THRESHOLD,
};

/// Keys may be added within a format; none is removed or changes its meaning.
pub const VERDICT_FORMAT: u32 = 1;

pub fn write(out: &mut dyn Write, findings: &Report) -> io::Result<()> {
    let document = json!({
        "format": VERDICT_FORMAT,
        "verdict": findings.verdict(),
        "pending_steps": findings.unfinished().map_or(0, |progress| progress.pending_steps),
        "warnings": findings.warnings(),
        "comparisons": Vec::from_iter(findings.comparisons.iter().map(comparison)),
        "history": findings.history.as_ref().map(history),
    });
    serde_json::to_writer(&mut *out, &document)?;
    writeln!(out)
}

fn comparison(comparison: &Comparison) -> Json {
    json!({
        "base": comparison.base.name,
        "new": comparison.new.name,
        "threshold_percent": comparison.threshold_percent().unwrap_or(USUAL_THRESHOLD),
        "verdict": comparison.verdict(),
        "differences": comparison.differences,
        "tests": Vec::from_iter(comparison.tests.iter().map(test)),
    })
}

/// An object with the keys that say which test it is about, and those of `more`.
pub fn about(case: &Case, mut more: Json) -> Json {
    let subject = &case.subject;
    more["benchmark"] = json!(subject.benchmark);
    more["nodes"] = json!(subject.nodes);
    more["ranks"] = json!(subject.ranks);
    more["placement"] = json!(subject.placement);
    more["variant"] = json!(case.variant);
    more
}

fn test(test: &JudgedTest) -> Json {
    let remarks =
        test.remarks.iter().map(|(verdict, note)| json!({"verdict": verdict, "note": note}));
    let more = json!({
        "verdict": test.verdict(),
        "threshold_percent": test.threshold_percent,
        "base_failures": test.base.failed.len(),
        "new_failures": test.new.map(|new| new.failed.len()),
        "remarks": Vec::from_iter(remarks),
        "curves": Vec::from_iter(test.curves.iter().map(curve)),
    });
    about(test.base, more)
}

fn curve(curve: &JudgedCurve) -> Json {
    let point = |(size, change): &(_, f64)| {
        let median = |side: &Curve| side.position(*size).map(|at| side.spread(at).median);
        json!({
            "size_bytes": size,
            "base": median(curve.base),
            "new": median(curve.new),
            "change_percent": rounded(*change),
        })
    };
    json!({
        "series": curve.base.series,
        "metric": curve.metric,
        "verdict": curve.verdict(),
        "base_runs": curve.base.launches.len(),
        "new_runs": curve.new.launches.len(),
        "ranges": Vec::from_iter(curve.ranges.iter().map(range)),
        "measured": {"metric": curve.base.metric.name, "unit": curve.base.metric.unit},
        "points": Vec::from_iter(curve.points.iter().map(point)),
    })
}

fn rounded(percent: f64) -> f64 {
    (percent * 100.0).round() / 100.0
}

fn range(range: &JudgedRange) -> Json {
    json!({
        "first_size_bytes": range.first,
        "last_size_bytes": range.last,
        "verdict": range.verdict,
        "change_percent": rounded(range.change),
        "interval_percent": range.interval.map(|interval| interval.map(rounded)),
        "basis": range.basis.name(),
        "repeats_needed": range.repeats_needed,
    })
}

fn history(history: &History) -> Json {
    let version = |(side, differences): (&Dataset, _)| {
        let time = side.origin.map(|origin| format!("{:.0}", origin.provenance.time));
        json!({"name": side.name, "time": time, "differences": differences})
    };
    let step = |trend: &Trend, step: &ChangePoint| {
        let more = json!({
            "series": trend.series,
            "metric": trend.told_in.metric.name,
            "version": history.versions[step.version].name,
            "after": history.versions[step.after].name,
            "differences": step.differences,
            "ranges": Vec::from_iter(step.ranges.iter().map(range)),
        });
        about(trend.entries[0].case, more)
    };
    let steps =
        history.trends.iter().flat_map(|trend| trend.steps.iter().map(|each| step(trend, each)));
    json!({
        "versions": Vec::from_iter(history.versions.iter().zip(&history.differences).map(version)),
        "steps": Vec::from_iter(steps),
    })
}
