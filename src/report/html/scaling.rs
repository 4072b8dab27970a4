//! Strong and weak scaling, with a workload's engines and the sides in one chart.

use indexmap::IndexMap;

use super::chart::{Card, Chart, ChartAxis, ChartLine};
use crate::analysis::scaling::{self, Scaling, ScalingKind, ScalingPoint};
use crate::analysis::{Dataset, Spread};

pub fn cards(sides: &[&Dataset]) -> Vec<Card> {
    let all = scaling::all_of(sides);
    let mut families: IndexMap<_, Vec<&Scaling>> = IndexMap::new();
    for line in &all {
        let is_engine = line.metric.unit.is_of_problem();
        let suite = line.benchmark.split('/').next().filter(|_| is_engine);
        let key = (line.kind, suite.unwrap_or(line.benchmark), &line.label, &line.metric.name);
        families.entry(key).or_default().push(line);
    }
    families.iter().map(|((_, name, ..), family)| card(name, family, sides)).collect()
}

fn card(name: &str, family: &[&Scaling], sides: &[&Dataset]) -> Card {
    let benchmarks = indexmap::IndexSet::<_>::from_iter(family.iter().map(|line| &line.name));
    let lines = |value: fn(&ScalingPoint) -> Spread| {
        let line = |line: &&Scaling| {
            let points = line.points.iter().map(|point| (f64::from(point.ranks), value(point)));
            let side = &sides[line.side].name;
            let (name, style) = match benchmarks.get_index_of(&line.name) {
                Some(at) if benchmarks.len() > 1 => {
                    (format!("{}, {side}", line.name), at * sides.len() + line.side)
                }
                _ => (side.clone(), line.side),
            };
            ChartLine::new(name, style, points)
        };
        family.iter().map(line).collect()
    };
    let efficiency = |point: &ScalingPoint| {
        let [median, least, most] = [point.rate.median, point.rate.least, point.rate.most]
            .map(|rate| rate / point.rate.median * point.efficiency);
        Spread { median, least, most }
    };
    let first = family[0];
    let kind = if first.kind == ScalingKind::Strong { "strong" } else { "weak" };
    let note = |line: &&Scaling| {
        let (least, most) = (line.points[0], line.points[line.points.len() - 1]);
        let (side, percent) = (&sides[line.side].name, most.efficiency);
        format!(
            "{}, {side}: {percent:.0}% efficient from {} to {} ranks",
            line.name, least.ranks, most.ranks
        )
    };
    Card {
        title: format!("{name}: {kind} scaling"),
        subtitle: first.label.clone(),
        notes: family.iter().map(note).collect(),
        charts: vec![
            Chart::new(first.metric, ChartAxis::Ranks, lines(|point| point.rate)),
            Chart {
                axis: ChartAxis::Ranks,
                label: "efficiency (%)".to_owned(),
                lines: lines(efficiency),
                rule: Some((100.0, "ideal".to_owned())),
                is_linear: true,
                ..Chart::default()
            },
        ],
        ..Card::default()
    }
}
