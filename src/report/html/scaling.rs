//! Strong and weak scaling, with a workload's engines and the datasets in one chart.

use indexmap::IndexMap;

use super::chart::{Card, Chart, ChartAxis, ChartLine};
use crate::analysis::scaling::{self, Scaling, ScalingKind, ScalingPoint};
use crate::analysis::{Dataset, Spread};

pub fn cards(datasets: &[&Dataset]) -> Vec<Card> {
    let all = scaling::all_of(datasets);
    let mut families: IndexMap<_, Vec<&Scaling>> = IndexMap::new();
    for line in &all {
        let is_engine = line.metric.unit.is_of_problem();
        let suite = line.benchmark.split('/').next().filter(|_| is_engine);
        let key = (line.kind, suite.unwrap_or(line.benchmark), &line.label, &line.metric.name);
        families.entry(key).or_default().push(line);
    }
    families.iter().map(|((_, name, ..), family)| card(name, family, datasets)).collect()
}

fn card(name: &str, family: &[&Scaling], datasets: &[&Dataset]) -> Card {
    let benchmarks = indexmap::IndexSet::<_>::from_iter(family.iter().map(|line| &line.name));
    let lines = |value: fn(&ScalingPoint) -> Spread| {
        let line = |line: &&Scaling| {
            let points = line.points.iter().map(|point| (f64::from(point.ranks), value(point)));
            let dataset = &datasets[line.dataset].name;
            let (name, style) = match benchmarks.get_index_of(&line.name) {
                Some(at) if benchmarks.len() > 1 => {
                    (format!("{}, {dataset}", line.name), at * datasets.len() + line.dataset)
                }
                _ => (dataset.clone(), line.dataset),
            };
            ChartLine::new(name, style, points)
        };
        family.iter().map(line).collect()
    };
    let efficiency = |point: &ScalingPoint| {
        let [median, min, max] = [point.rate.median, point.rate.min, point.rate.max]
            .map(|rate| rate / point.rate.median * point.efficiency);
        Spread { median, min, max }
    };
    let first = family[0];
    let kind = if first.kind == ScalingKind::Strong { "strong" } else { "weak" };
    let note = |line: &&Scaling| {
        let (min, max) = (line.points[0], line.points[line.points.len() - 1]);
        let (dataset, percent) = (&datasets[line.dataset].name, max.efficiency);
        format!(
            "{}, {dataset}: {percent:.0}% efficient from {} to {} ranks",
            line.name, min.ranks, max.ranks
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
