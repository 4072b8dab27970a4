//! The line with which `run` ends.

use super::verdict::{Report, words};
use crate::analysis::Verdict;
use crate::model::Run;
use crate::util::text;

pub fn closing_line(report: &Report, runs: &[Run]) -> String {
    let (retried, latest): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.is_retried());
    let count = |holds: fn(&Run) -> bool| latest.iter().filter(|run| holds(run)).count();
    let (skipped, unmeasured) = (count(Run::is_skipped), count(Run::is_unmeasured));
    let (failed, lost) =
        (count(|run| !run.status().is_usable()) - unmeasured, unmeasured - skipped);
    let steps = text::count(latest.len(), "step");
    let is_unfinished = report.unfinished().is_some();
    let verdict =
        (is_unfinished || !report.comparisons.is_empty()).then(|| words::headline(report));
    let nodes = report.ranking().map(super::ranking::words::answer);
    let steps = match failed {
        _ if is_unfinished => None,
        0 => (verdict.is_none() && nodes.is_none() && skipped == 0).then(|| format!("{steps} ran")),
        _ => Some(format!("{failed} of {steps} failed")),
    };
    let skipped = (skipped > 0).then(|| format!("{} skipped", text::count(skipped, "step")));
    let lost = (lost > 0).then(|| format!("{} lost", text::count(lost, "result")));
    let retries = (!retried.is_empty()).then(|| {
        let wrong = retried.iter().filter(|run| run.stands()).count();
        let wrong = (wrong > 0)
            .then(|| format!(", {wrong} with wrong values, which no retry makes up for"));
        format!(
            "{} failed before a retry{}",
            text::count(retried.len(), "attempt"),
            wrong.unwrap_or_default()
        )
    });
    let broken = super::assessment::words::failures(&report.assessments);
    // Beside a regression, they are no news.
    let low = super::assessment::words::low_results(&report.assessments)
        .filter(|_| report.verdict() != Some(Verdict::Regressed));
    let unproven = Some(report.unproven_steps()).filter(|count| *count > 0);
    let path = report.unproven_path();
    let unproven = unproven
        .map(|count| format!("{} not shown to have used {path}", text::count(count, "step")));
    Vec::from_iter(
        [broken, verdict, nodes, steps, low, unproven, skipped, lost, retries]
            .into_iter()
            .flatten(),
    )
    .join("; ")
}
