//! What the first screen says beneath the verdict: whether the results are healthy, and what to do next.

use serde::Serialize;

use super::{assessment, reproduce};
use crate::analysis::advice::Advice;
use crate::analysis::assess::Grade;
use crate::analysis::{DifferenceKind, Overview, Verdict};
use crate::report::assessment::words;
use crate::report::verdict::{NextStep, Report};
use crate::util::text;

const NODES: &str = "fabricbench nodes --cluster FILE";
const BISECT: &str = "fabricbench bisect GOOD BAD SWEEP";

#[derive(Serialize)]
pub struct Outlook {
    health: Vec<Line>,
    next: Vec<NextStep>,
}

#[derive(Serialize)]
struct Line {
    words: String,
    tone: &'static str,
    /// The section that has more.
    section: Option<&'static str>,
}

/// None for a page on nodes, whose answer has both.
pub fn of(report: &Report) -> Option<Outlook> {
    let is_of_nodes = report.nodes.is_some() && report.comparisons.is_empty();
    (!is_of_nodes).then(|| Outlook { health: health(report), next: next(report) })
}

fn failed_launches(report: &Report) -> usize {
    report.datasets.iter().flat_map(|dataset| &dataset.cases).map(|case| case.failed.len()).sum()
}

fn health(report: &Report) -> Vec<Line> {
    let problem = |count: usize, one: &str, several: &str, tone, section| {
        let words = format!("{count} {}", if count == 1 { one } else { several });
        (count > 0).then_some(Line { words, tone, section })
    };
    let assessed = match assessment::tone(&report.assessments) {
        Some(tone) => {
            Line { words: words::answer(&report.assessments), tone, section: Some("assessment") }
        }
        None => Line {
            words: match report.datasets.iter().any(|dataset| dataset.instance().is_some()) {
                true => "Not assessed: these tests have no ceiling".into(),
                false => "Not assessed: no instance type is known, which --instance gives".into(),
            },
            tone: "inconclusive",
            section: None,
        },
    };
    let failed = problem(
        failed_launches(report),
        "launch failed or was invalid",
        "launches failed or were invalid",
        "regressed",
        Some("failures"),
    );
    let unproven = problem(
        report.unproven_steps(),
        &format!("step is not shown to have used {}", report.unproven_path()),
        &format!("steps are not shown to have used {}", report.unproven_path()),
        "inconclusive",
        None,
    );
    [failed, Some(assessed), unproven].into_iter().flatten().collect()
}

fn next(report: &Report) -> Vec<NextStep> {
    let step = |note: &str, command: Option<&str>| NextStep {
        note: note.to_owned(),
        command: command.map(str::to_owned),
    };
    let (mut steps, verdict) = (Vec::new(), report.verdict());
    if report.unfinished().is_some() {
        let origin = report.datasets.iter().rev().find_map(|dataset| dataset.origin);
        let folder = origin.map(|it| text::shell_word(&it.provenance.folder.to_string_lossy()));
        let command = folder.map(|folder| format!("fabricbench run {folder}"));
        steps.push(step("Run the missing steps", command.as_deref()));
    } else if verdict == Some(Verdict::Inconclusive) {
        let advice = report.comparisons.iter().filter_map(Advice::of);
        let action = match advice.filter_map(|advice| advice.repeats).max() {
            Some(repeats) => format!("Compare again with about {repeats} launches of each"),
            None => "The lines above say what is open".to_owned(),
        };
        steps.push(step(&format!("Don't take this for a pass. {action}"), None));
    }
    if failed_launches(report) > 0 {
        steps.push(step("Read the cause and the remedy of each failure below", None));
    }
    if report.has_broken_result() || report.has_low_result() && verdict != Some(Verdict::Regressed)
    {
        steps.push(step("Find out whether some nodes or all are at fault", Some(NODES)));
    }
    for worst in report.worst_first().iter().take(1).filter(|it| it.verdict() == Verdict::Regressed)
    {
        let pins = worst.differences.iter().filter(|each| each.kind == DifferenceKind::Pin);
        let only_nodes = worst.differences.iter().all(|each| each.kind == DifferenceKind::Nodes);
        steps.push(match &Vec::from_iter(pins)[..] {
            [] if only_nodes && Overview::of(worst.candidate).versions.is_empty() => step(
                "These logs name no versions. Find out what changed, and launch both in turn on the same nodes",
                None,
            ),
            [] if only_nodes => {
                step("No known pin or setting differs. Look for a slow node", Some(NODES))
            }
            [] => step("No known pin differs, so start from what differs below", None),
            [only] => step(
                &format!("Of the pins, only {} differs. Find its first slow release", only.name),
                Some(&format!("{BISECT} --releases")),
            ),
            _ => step("Find the pin that is at fault", Some(BISECT)),
        });
    }
    let for_vendor = reproduce::commands_for_vendor(report);
    steps.extend(for_vendor.first().map(|it| step("Pack the case for AWS or NVIDIA", Some(it))));
    let is_pass = verdict.is_some()
        && report.nodes.is_none()
        && report.unproven_steps() == 0
        && report.assessments.iter().all(|it| it.grade == Grade::Healthy)
        && report.unmeasured().next().is_none();
    if steps.is_empty() && is_pass {
        steps.push(step("These tests give no reason to hold the candidate back", None));
    }
    steps
}
