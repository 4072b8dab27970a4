//! The sentences of a ranking, which every format shares.

use crate::analysis::ranking::{Figure, NodeRank, Position, RankedNode, RankedTest, Ranking};
use crate::model::Run;
use crate::report::nodes::describe_left_out;
use crate::util::text;

pub fn answer(ranking: &Ranking) -> String {
    let nodes = ranking.nodes();
    let kinds = [
        (NodeRank::Failed, "failed node"),
        (NodeRank::Slow, "slow node"),
        (NodeRank::Broken, "broken node"),
        (NodeRank::NotTested, "untested node"),
        (NodeRank::Inconclusive, "inconclusive node"),
    ];
    let count = |(rank, noun)| {
        let count = nodes.values().filter(|found| **found == rank).count();
        (count > 0).then(|| text::count(count, noun))
    };
    let found = Vec::from_iter(kinds.into_iter().filter_map(count)).join(", ");
    let found = match found.as_str() {
        "" if ranking.worst() > NodeRank::Healthy => "Inconclusive: most nodes may be slow",
        "" if ranking.tests.iter().all(|test| test.figures.is_empty()) => "No failed node",
        "" => "No slow or failed node",
        found => found,
    };
    let left_out = Some(ranking.left_out.len()).filter(|count| *count > 0);
    let left_out = left_out.map(|count| format!(", with {count} more left out"));
    format!("{found} among {}{}", nodes.len(), left_out.unwrap_or_default())
}

/// What the reader should know beside the tables.
pub fn notes(ranking: &Ranking) -> Vec<String> {
    let mut notes = Vec::new();
    for test in &ranking.tests {
        let title = title(test);
        if test.fails_everywhere() {
            notes.push(format!("{title} passed on no node, so it puts none on the list to exclude; check the test first"));
        }
        notes.extend(doubt(test).map(|doubt| format!("{title}: {doubt}")));
    }
    let mut nodes = ranking.tests.iter().flat_map(|test| &test.nodes);
    if nodes.any(|node| node.rank == NodeRank::Inconclusive && node.excess.is_some()) {
        notes.push("noise can explain an inconclusive node; more `repeats` resolve that, and a noisy test needs its own `threshold`".to_owned());
    }
    notes.extend(describe_left_out(ranking.left_out));
    notes
}

pub fn doubt(test: &RankedTest) -> Option<String> {
    let (at, ahead) = test.doubt?;
    Some(format!(
        "{ahead} of {} nodes beat the median node by over {}% in {}, so most nodes may be slow",
        test.nodes.len(),
        test.threshold_percent,
        figure(&test.figures[at])
    ))
}

pub fn title(test: &RankedTest) -> String {
    let case = test.nodes[0].case;
    let ranks = case.subject.ranks.filter(|ranks| *ranks > 1);
    let image = case.any_run().step.as_ref().and_then(|step| step.image.as_ref());
    let parts = [
        Some(case.subject.benchmark.clone()),
        ranks.map(|ranks| text::count(ranks as usize, "rank")),
        (!test.variant.is_empty()).then(|| test.variant.to_string()),
        image.map(|image| format!("image {image}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// The title, and what the nodes are ranked by.
pub fn heading(test: &RankedTest) -> String {
    let measured = test.nodes.iter().filter(|node| !node.case.curves.is_empty()).count();
    let basis = match measured {
        _ if !test.figures.is_empty() => {
            format!(
                "a node is slow if it takes over {}% longer than the median node",
                test.threshold_percent
            )
        }
        0 => "by pass or fail".to_owned(),
        1 => "by pass or fail, as only one node has figures".to_owned(),
        _ => "by pass or fail, as no metric's unit tells which way is better".to_owned(),
    };
    format!("{}: {basis}", title(test))
}

/// As in `bandwidth, value 3, 1 GiB-4 GiB`.
pub fn figure(figure: &Figure) -> String {
    let position = match figure.position {
        Position::Only => None,
        Position::Nth(number) => Some(format!("value {number}")),
        Position::Worst => Some("worst value".to_owned()),
    };
    let sizes = match figure.sizes {
        [Some(first), Some(last)] if first != last => {
            Some(format!("{}-{}", first.rounded(), last.rounded()))
        }
        [_, last] => last.map(|size| size.rounded()),
    };
    let metric = format!("{} ({})", figure.metric.name, figure.metric.unit.symbol());
    let series = (!figure.series.is_empty()).then(|| figure.series.to_string());
    Vec::from_iter([Some(metric), position, sizes, series].into_iter().flatten()).join(", ")
}

/// What is wrong with a node, where its figure doesn't say.
pub fn problem(test: &RankedTest, node: &RankedNode) -> Option<String> {
    let case = node.case;
    let failed: Vec<&Run> = case.failed.iter().copied().filter(|run| run.stands()).collect();
    let without_result = case.pending.len() + case.unmeasured.len();
    let all = text::count(case.usable.len() + without_result + failed.len(), "step");
    if let Some(first) = failed.first() {
        return Some(format!("{} of {all} failed: {}", failed.len(), first.cause()));
    }
    if !case.pending.is_empty() {
        return Some(format!("{} of {all} still to run", case.pending.len()));
    }
    if let Some(first) = case.unmeasured.first() {
        return Some(format!(
            "{} of {all} without a result: {}",
            case.unmeasured.len(),
            first.cause()
        ));
    }
    let lacking = node.figure.filter(|_| node.excess.is_none())?;
    let is_always = test.figures[lacking].values[node.index].is_nan();
    let when = if is_always { "" } else { " in some launches" };
    Some(format!("this value is missing or zero{when}, unlike on other nodes"))
}

/// A node's whole result, in one line.
pub fn evidence(test: &RankedTest, node: &RankedNode) -> String {
    let worst = node.figure.map(|at| {
        let change = node.excess.map(|excess| test.figures[at].change_percent(excess));
        let change = change.map(|change| format!(": {change:+.1}% against the median node"));
        format!("{}{}", figure(&test.figures[at]), change.unwrap_or_default())
    });
    Vec::from_iter([worst, problem(test, node)].into_iter().flatten()).join("; ")
}
