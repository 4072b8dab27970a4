//! A history's change points in words, the same for the terminal, Markdown and the HTML page.

use std::collections::BTreeMap;

use super::words::{Group, MAX_RANGES};
use crate::analysis::trend::{ChangePoint, History, Trend};
use crate::analysis::{Difference, DifferenceKind, Verdict};
use crate::util::text;

type Found<'a> = Vec<(&'a Trend, &'a ChangePoint)>;

/// By the version of each step. The creep of one series is one group, at its last version.
fn grouped(history: &History) -> Vec<Found<'_>> {
    let mut groups = BTreeMap::<_, Found>::new();
    for trend in &history.trends {
        for change in &trend.change_points {
            let series = history.versions[change.version].series;
            let key = (series, (!change.is_creep).then_some(change.version));
            groups.entry(key).or_default().push((trend, change));
        }
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|found| found.iter().map(|(_, change)| change.version).max());
    groups
}

pub fn heading(history: &History) -> String {
    let groups = grouped(history);
    let steps = groups.iter().filter(|found| !found[0].1.is_creep).count();
    let found = match (steps, steps < groups.len()) {
        (0, false) => "no change point found".to_owned(),
        (0, true) => "creep".to_owned(),
        (_, false) => text::count(steps, "change point"),
        (_, true) => format!("creep, and {}", text::count(steps, "change point")),
    };
    let curves = text::count(history.trends.len(), "curve");
    format!("Across {} versions and {curves}: {found}", history.versions.len())
}

/// Each with what changed there, and a line a curve.
pub fn change_points(history: &History) -> Vec<Group> {
    grouped(history).iter().map(|found| group(history, found)).collect()
}

fn group(history: &History, found: &Found) -> Group {
    let changes = || found.iter().map(|(_, change)| *change);
    let name =
        |version: Option<usize>| &history.versions[version.unwrap_or_default()].overview.name;
    let is_shared =
        |difference: &&Difference| changes().all(|change| causes(change).contains(difference));
    let shared = Vec::from_iter(causes(found[0].1).into_iter().filter(is_shared));
    let has_cause = |change| causes(change).iter().any(|each| each.kind != DifferenceKind::Nodes);
    let mut cause =
        Vec::from_iter(shared.iter().map(|difference| transition(difference))).join(", ");
    if !changes().any(has_cause) {
        cause = match &*cause {
            "" => "no known pin, setting or driver changed".to_owned(),
            _ if found[0].1.do_nodes_often_change => format!("only {cause}, and they often change"),
            _ => format!("only {cause}"),
        };
    }
    let last = name(changes().map(|change| change.version).max());
    let place = match found[0].1.is_creep {
        true => {
            format!("Creep from {} to {last}", name(changes().map(|change| change.after).min()))
        }
        false => format!("Change point at {last}"),
    };
    let verdicts = changes().flat_map(|change| &change.ranges).map(|range| range.verdict);
    Group {
        verdict: verdicts.max().unwrap_or(Verdict::Unchanged),
        heading: if cause.is_empty() { place } else { format!("{place}: {cause}") },
        lines: found.iter().map(|(trend, change)| line(history, trend, change, &shared)).collect(),
    }
}

/// Nodes that differ on most nights are named only for want of another cause.
fn causes(change: &ChangePoint) -> Vec<&Difference> {
    let is_nodes = |difference: &Difference| difference.kind == DifferenceKind::Nodes;
    let hides_nodes = change.do_nodes_often_change && !change.differences.iter().all(is_nodes);
    change.differences.iter().filter(|each| !(hides_nodes && is_nodes(each))).collect()
}

fn transition(difference: &Difference) -> String {
    format!("{} {} to {}", difference.name, difference.baseline, difference.candidate)
}

fn line(history: &History, trend: &Trend, change: &ChangePoint, shared: &[&Difference]) -> String {
    let reported = |range| {
        format!(
            "{} ({})",
            super::change::of_change_point(trend, change, range),
            range.verdict.name()
        )
    };
    let ranges = Vec::from_iter(change.ranges.iter().take(MAX_RANGES).map(reported)).join("; ");
    let parts = [trend.title.as_str(), &trend.tested.series.to_string(), &ranges];
    let what = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ");
    let has_gap =
        !change.is_creep && history.versions[change.version].previous != Some(change.after);
    let gap = has_gap
        .then(|| format!("last measured at {}", history.versions[change.after].overview.name));
    let own = causes(change).into_iter().filter(|cause| !shared.contains(cause)).map(transition);
    Vec::from_iter([what].into_iter().chain(gap).chain(own)).join("; ")
}
