//! NVLink beside EFA: the same test within a node and across nodes.

use indexmap::IndexMap;

use super::assessment::Ceilings;
use super::chart::{Card, Chart};
use crate::analysis::{Case, Curve, Dataset};
use crate::model::{Instance, Placement, Unit, WideNvlink};
use crate::util::text;

pub fn cards(datasets: &[&Dataset], ceilings: &Ceilings) -> Vec<Card> {
    let mut cards = Vec::new();
    for dataset in datasets {
        let mut families: IndexMap<_, Vec<(&Case, &Curve)>> = IndexMap::new();
        for case in dataset.cases.iter().filter(|case| case.subject.placement.is_some()) {
            for curve in case.tested_curves() {
                let shown = case.rate(&curve.series).unwrap_or(curve);
                // A workload's rate is that of its computing; the section on scaling has those.
                if !shown.metric.unit.is_of_problem()
                    && shown.metric.unit != Unit::TeraflopsPerSecond
                {
                    let key =
                        (&case.subject.benchmark, &case.variant, &shown.series, &shown.metric.name);
                    families.entry(key).or_default().push((case, shown));
                }
            }
        }
        cards.extend(families.values().filter_map(|family| card(dataset, family, ceilings)));
    }
    cards
}

fn card(dataset: &Dataset, family: &[(&Case, &Curve)], ceilings: &Ceilings) -> Option<Card> {
    let is_local = |(case, _): &(&Case, &Curve)| {
        matches!(case.subject.placement, Some(Placement::IntraNode | Placement::EachNode))
    };
    let rules = ceilings.rules(family.iter().map(|(case, _)| *case), &family[0].1.metric);
    // One line would only repeat the test's own card.
    if family.len() < 2
        || family.iter().all(is_local)
        || rules.is_empty() && !family.iter().any(is_local)
    {
        return None;
    }
    let lines = family
        .iter()
        .enumerate()
        .map(|(style, (case, curve))| (link(dataset, case), style, *curve));
    let (case, curve) = family[0];
    Some(Card {
        title: format!("{}: {}", dataset.name, case.subject.benchmark),
        subtitle: format!("{} {}", case.variant, curve.series),
        charts: vec![Chart { rules, ..Chart::of_curves(&Vec::from_iter(lines))? }],
        ..Card::default()
    })
}

/// A link is named only where the instance type tells that it is there.
fn link(dataset: &Dataset, case: &Case) -> String {
    let subject = &case.subject;
    let has_nvlink = dataset.instance().is_some_and(|instance| !instance.lacks_nvlink);
    let has_efa =
        dataset.instance().is_some() || case.any_run().facts.transport.as_deref() == Some("efa");
    let link = match subject.placement {
        Some(Placement::IntraNode) if has_nvlink => "NVLink",
        Some(Placement::IntraNode) => "within a node",
        _ if dataset.instance().is_some_and(|instance| may_use_wide_nvlink(instance, case)) => {
            "NVLink or EFA"
        }
        Some(Placement::NetworkOnly) if has_efa => "EFA only",
        Some(Placement::NetworkOnly) => "network only",
        _ if has_efa => "EFA",
        _ => "across nodes",
    };
    let counts = [(subject.nodes, "node"), (subject.ranks, "rank")];
    let counts = counts
        .into_iter()
        .filter_map(|(count, noun)| Some(format!(", {}", text::count(count? as usize, noun))));
    link.to_owned() + &String::from_iter(counts)
}

fn may_use_wide_nvlink(instance: &Instance, case: &Case) -> bool {
    let method = case.any_run().step.as_ref().and_then(|step| step.method);
    instance.nvlink_spans_nodes
        && method.is_none_or(|method| method.wide_nvlink != Some(WideNvlink::Off))
}
