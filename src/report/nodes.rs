//! A node check, in words, as a table and as JSON. The HTML page takes its words from here.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::json;

use super::assessment;
use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use crate::analysis::assess::Assessment;
use crate::analysis::nodes::{Diagnosis, NodeFinding, NodeState, PairEvidence, SwitchFault};
use crate::util::{host_list, text};

pub fn answer(diagnosis: &Diagnosis) -> String {
    let count = |state, noun: &str| {
        Some(diagnosis.named(state..=state).len())
            .filter(|count| *count > 0)
            .map(|count| text::count(count, noun))
    };
    let switches = diagnosis.switches.len();
    let parts = [
        count(NodeState::Failing, "failing node"),
        count(NodeState::Slow, "slow node"),
        (switches > 0).then(|| {
            format!("{switches} faulty {}", if switches == 1 { "switch" } else { "switches" })
        }),
        count(NodeState::Broken, "broken node"),
        count(NodeState::Inconclusive, "inconclusive node"),
        count(NodeState::NotTested, "untested node"),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    let found =
        if parts.is_empty() { "No slow or failing node".to_owned() } else { parts.join(", ") };
    format!("{found} among {}", diagnosis.nodes.len())
}

fn effect(percent: Option<f64>) -> String {
    percent.map_or("failed".to_owned(), |percent| format!("{percent:+.0}%"))
}

fn describe_pair(pair: &PairEvidence) -> String {
    let result = format!("{} with {}", effect(pair.slowdown_percent), pair.partner);
    if pair.delayed_launches == 0 || pair.slowdown_percent.is_none() {
        return result;
    }
    format!("{result} ({} of {} launches delayed)", pair.delayed_launches, pair.launches)
}

/// Of one node: its state, and each of its pairs' time against the median.
pub fn evidence(node: &NodeFinding) -> String {
    let pairs = Vec::from_iter(node.evidence.iter().map(describe_pair)).join(", ");
    let failure = node.evidence.iter().find_map(|pair| pair.failure);
    let (state, absence) = match node.state {
        NodeState::NotTested => {
            ("not tested", node.absence.unwrap_or("it had no partner").to_owned())
        }
        state => {
            let loss = node
                .absence
                .map(|state| format!("it went out of service during the check ({state})"));
            (state.name(), loss.unwrap_or_default())
        }
    };
    let failure = failure.filter(|_| node.state != NodeState::Healthy).unwrap_or_default();
    let parts = [&pairs, failure, &absence].into_iter().filter(|part| !part.is_empty());
    format!("{} is {state}: {}", node.name, Vec::from_iter(parts).join("; "))
}

/// Failures that no node is blamed for, since both of the pair were healthy with others.
fn unexplained_failures(diagnosis: &Diagnosis) -> Option<String> {
    let node_check = diagnosis.node_check;
    let is_healthy = |node: &usize| diagnosis.nodes[*node].state == NodeState::Healthy;
    let of_healthy = node_check.trials.iter().filter(|trial| trial.pair.iter().all(is_healthy));
    let failed = of_healthy.filter_map(|trial| Some((trial.pair, trial.failures.first()?)));
    let failed = Vec::from_iter(failed);
    let (pair, why) = failed.first()?;
    let [one, other] = pair.map(|node| &node_check.nodes[node].name);
    Some(format!(
        "launches failed in {} of otherwise healthy nodes, such as {one} with {other}: {why}",
        text::count(failed.len(), "pair")
    ))
}

/// A line for each fault, and for what else the reader should know.
pub fn lines(diagnosis: &Diagnosis) -> Vec<String> {
    // The nodes that were left out share a line for each reason.
    let taken = &diagnosis.nodes[..diagnosis.node_check.nodes.len()];
    let is_listed = |node: &&NodeFinding| {
        ![NodeState::Healthy, NodeState::Broken, NodeState::Switch].contains(&node.state)
            && !diagnosis.unproven.contains(&node.name)
    };
    let shared = |nodes: &[&str], what: &str| {
        let names = host_list::compress(&nodes.iter().map(|name| (*name).to_owned()).collect());
        (!nodes.is_empty()).then(|| format!("{names}: {what}"))
    };
    let of_switch = |fault: &SwitchFault| match (fault.is_uplink, effect(fault.slowdown_percent)) {
        (true, effect) => format!(
            "the uplink of {}: {effect} in pairs that leave it, while those beneath it are fine",
            fault.switch
        ),
        (false, effect) => {
            format!("the switch {}: {effect} in the pairs of all of its nodes", fault.switch)
        }
    };
    let mut lines = Vec::from_iter(taken.iter().filter(is_listed).map(evidence));
    let has_figures = taken.iter().filter(is_listed).any(|node| node.slowdown_percent.is_some());
    lines.extend(
        has_figures
            .then(|| "a percentage is a pair's time, compared with the median pair's".to_owned()),
    );
    lines.extend(shared(
        &diagnosis.named(NodeState::Broken..=NodeState::Broken),
        "no slower than the median pair, but broken or impossible in every pair; suspect the image or a setting that they share",
    ));
    lines.extend(shared(
        &diagnosis.unproven,
        "inconclusive, as nothing shows that their pairs used EFA",
    ));
    lines.extend(diagnosis.switches.iter().map(of_switch));
    lines.extend(diagnosis.doubted_uplinks.iter().map(|switch| {
        format!("the uplink of {switch} is in doubt: the pairs that leave it are slow, but too few to prove it")
    }));
    lines.extend(unexplained_failures(diagnosis));
    lines.extend(diagnosis.distance_percent.filter(|percent| percent.abs() >= 0.5).map(
        |percent| {
            format!(
                "pairs across switches usually take {percent:+.0}% in time, which is allowed for"
            )
        },
    ));
    let fabrics = diagnosis.node_check.fabrics().len();
    lines.extend((fabrics > 1).then(|| {
        format!("Slurm keeps a job within one of {fabrics} blocks or trees, so no link between those was tested")
    }));
    let left_out = &diagnosis.node_check.left_out;
    lines.extend(describe_left_out(left_out));
    lines.extend((!left_out.is_empty()).then(|| {
        "a node that was left out is no pass; to check only some nodes, name them with --nodelist".to_owned()
    }));
    lines
}

/// A line for each reason.
pub fn describe_left_out(left_out: &[(String, String)]) -> Vec<String> {
    let mut by_reason: IndexMap<_, Vec<&str>> = IndexMap::new();
    left_out.iter().for_each(|(node, reason)| by_reason.entry(reason).or_default().push(node));
    let line = |(reason, nodes): (_, Vec<&str>)| {
        let count = text::count(nodes.len(), "node");
        format!("{count} left out: {} ({reason})", text::shorten(&nodes.join(", "), 300))
    };
    by_reason.into_iter().map(line).collect()
}

/// `exclude` is the list of the nodes at fault, as Slurm writes it.
pub fn write_nodes(
    out: &mut dyn Write,
    diagnosis: &Diagnosis,
    median_pair: &[Assessment],
    exclude: &str,
    format: Format,
) -> io::Result<()> {
    if format == Format::Json {
        let left_out = &diagnosis.node_check.left_out;
        return writeln!(
            out,
            "{}",
            json!({"format": 1, "exclude": exclude, "nodes": diagnosis.nodes, "switches": diagnosis.switches, "left_out": left_out, "assessments": assessment::json::results(median_pair)})
        );
    }
    if format == Format::Csv {
        let mut sheet = Sheet::new(&["node", "switch", "state", "time_ratio", "evidence"]);
        for node in &diagnosis.nodes {
            let ratio =
                Cell::rounded(node.slowdown_percent.map(|percent| 1.0 + percent / 100.0), 3);
            sheet.add(row![
                node.name,
                node.switches.first(),
                json!(node.state).as_str(),
                ratio,
                evidence(node)
            ]);
        }
        return sheet.write(out, format);
    }
    let mut page = Page { out, format };
    page.heading(&answer(diagnosis))?;
    page.notes(lines(diagnosis))?;
    if let [pair] = median_pair {
        page.gap()?;
        page.paragraph("The median pair, compared with the hardware:")?;
        assessment::tables::write(&mut page, median_pair, &[pair], assessment::words::own_remarks)?;
    }
    write_exclude(&mut page, exclude)
}

pub fn write_exclude(page: &mut Page, exclude: &str) -> io::Result<()> {
    match (&*text::printable(exclude), page.format) {
        ("", _) => Ok(()),
        (nodes, Format::Markdown) => writeln!(page.out, "`--exclude={nodes}`\n"),
        (nodes, _) => writeln!(page.out, "--exclude={nodes}"),
    }
}
