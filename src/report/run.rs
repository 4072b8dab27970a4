//! The line with which `run` ends.

use super::verdict::{Report, words};
use crate::model::Run;
use crate::util::text;

pub fn closing_line(report: &Report, runs: &[Run], failed: usize) -> String {
    let retried = Vec::from_iter(runs.iter().filter(|run| run.is_retried()));
    let steps = text::count(runs.len() - retried.len(), "step");
    let is_unfinished = report.unfinished().is_some();
    let verdict =
        (is_unfinished || !report.comparisons.is_empty()).then(|| words::headline(report));
    let nodes = report.ranking().map(super::ranking::words::answer);
    let steps = match failed {
        _ if is_unfinished => None,
        0 => (verdict.is_none() && nodes.is_none()).then(|| format!("{steps} ran")),
        _ => Some(format!("{failed} of {steps} failed")),
    };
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
    Vec::from_iter([verdict, nodes, steps, retries].into_iter().flatten()).join("; ")
}
