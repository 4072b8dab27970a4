//! Strong and weak scaling, with a workload's engines and the datasets in one chart.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use super::assessment::Ceilings;
use super::chart::{Card, Chart, ChartAxis, ChartLine, Scale, exactly};
use crate::analysis::scaling::{Scaling, ScalingPoint};
use crate::analysis::{Dataset, Spread};
use crate::report::scaling::{describe_efficiency, sentence, sheet, stage_name, title};
use crate::report::verdict::Report;

/// The words and the tables of a report whose result is its scaling.
pub fn study(report: &Report) -> Option<Json> {
    let lines = Some(report.scaling_study()).filter(|lines| !lines.is_empty())?;
    let table = |line: &Scaling| {
        let sheet = sheet(line).without_empty_columns();
        let rows = sheet.rows.iter().map(|row| Vec::from_iter(row.iter().map(ToString::to_string)));
        json!({"title": title(line, &report.datasets), "header": sheet.header, "rows": Vec::from_iter(rows)})
    };
    Some(json!({
        "lines": Vec::from_iter(lines.iter().map(|line| sentence(line, &report.datasets))),
        "tables": Vec::from_iter(lines.iter().map(table)),
    }))
}

pub fn cards(all: &[Scaling], datasets: &[&Dataset], ceilings: &Ceilings) -> Vec<Card> {
    let mut families: IndexMap<_, Vec<&Scaling>> = IndexMap::new();
    for line in all {
        let is_engine = line.metric.unit.is_of_problem();
        let suite = line.benchmark.split('/').next().filter(|_| is_engine);
        let key = (line.kind, suite.unwrap_or(line.benchmark), &line.label, &line.metric.name);
        families.entry(key).or_default().push(line);
    }
    let rates =
        families.iter().map(|((_, name, ..), family)| card(name, family, datasets, ceilings));
    rates.chain(all.iter().filter_map(|line| stages_card(line, datasets))).collect()
}

/// Nodes, where each line's points differ in them and have as many ranks on each.
fn axis_of(family: &[&Scaling]) -> ChartAxis {
    let points = family.iter().flat_map(|line| &line.points);
    let per_node = IndexSet::<_>::from_iter(points.map(|point| Some(point.ranks / point.nodes?)));
    if per_node.len() == 1 && per_node[0].is_some() { ChartAxis::Nodes } else { ChartAxis::Ranks }
}

fn place(axis: ChartAxis, point: &ScalingPoint) -> f64 {
    f64::from(point.nodes.filter(|_| matches!(axis, ChartAxis::Nodes)).unwrap_or(point.ranks))
}

fn card(name: &str, family: &[&Scaling], datasets: &[&Dataset], ceilings: &Ceilings) -> Card {
    let benchmarks = IndexSet::<_>::from_iter(family.iter().map(|line| &line.name));
    let (first, axis) = (family[0], axis_of(family));
    let lines = |value: &dyn Fn(&Scaling, &ScalingPoint) -> Option<Spread>| {
        let line = |line: &&Scaling| {
            let points =
                line.points.iter().filter_map(|it| Some((place(axis, it), value(line, it)?)));
            let dataset = &datasets[line.dataset].name;
            let (name, style) = match benchmarks.get_index_of(&line.name) {
                Some(at) if benchmarks.len() > 1 && datasets.len() == 1 => (line.name.clone(), at),
                Some(at) if benchmarks.len() > 1 => {
                    (format!("{}, {dataset}", line.name), at * datasets.len() + line.dataset)
                }
                _ => (dataset.clone(), line.dataset),
            };
            ChartLine::new(name, style, points)
        };
        Vec::from_iter(family.iter().map(line))
    };
    let efficiency = |_: &Scaling, point: &ScalingPoint| {
        let percent = point.efficiency?;
        let [median, min, max] = [point.rate.median, point.rate.min, point.rate.max]
            .map(|rate| rate / point.rate.median * percent);
        Some(Spread { median, min, max })
    };
    let note = |line: &&Scaling| {
        format!("{}, {}: {}", line.name, datasets[line.dataset].name, describe_efficiency(line))
    };
    let mut rates = lines(&|_, point| Some(point.rate));
    let style = rates.iter().map(|line| line.style + 1).max().unwrap_or_default();
    // A collective's ideal is flat, and its ceiling says more.
    if first.metric.unit.is_of_problem() {
        let ideals = lines(&|line, point| Some(exactly(line.ideal_rate(point)))).into_iter();
        rates.extend(ideals.map(|line| ChartLine { is_ideal: true, ..line }));
    }
    rates
        .extend(family.iter().find_map(|line| ceiling_line(line, axis, style, datasets, ceilings)));
    // An ideal line is straight only if both axes are logarithmic.
    let scale =
        if first.metric.unit.is_of_problem() { Scale::Logarithmic } else { Scale::FromZero };
    let mut charts = vec![Chart { scale, ..Chart::new(first.metric, axis, rates) }];
    if family.iter().any(|line| line.last_efficiency().is_some()) {
        charts.push(Chart {
            axis,
            label: "efficiency (%)".to_owned(),
            lines: lines(&efficiency),
            rules: vec![(100.0, "ideal".to_owned())],
            scale: Scale::FromZero,
            ..Chart::default()
        });
    }
    Card {
        title: format!("{name}: {} scaling", first.kind),
        subtitle: first.label.clone(),
        notes: family.iter().map(note).collect(),
        charts,
        ..Card::default()
    }
}

/// None for a line whose logs don't split their time.
fn stages_card(line: &Scaling, datasets: &[&Dataset]) -> Option<Card> {
    let (axis, mut stages) = (axis_of(&[line]), IndexMap::<_, Vec<_>>::new());
    for (point, times) in line.points.iter().zip(&line.stages) {
        for (metric, time) in times {
            stages.entry(stage_name(metric)).or_default().push((place(axis, point), *time));
        }
    }
    let lines = stages.into_iter().enumerate();
    let lines = lines
        .map(|(style, (name, points))| ChartLine::new(name.to_owned(), style, points.into_iter()));
    let lines = Some(Vec::from_iter(lines)).filter(|lines| !lines.is_empty())?;
    Some(Card {
        title: "Where the time goes".to_owned(),
        subtitle: title(line, datasets),
        charts: vec![Chart {
            axis,
            label: "time (us)".to_owned(),
            lines,
            scale: Scale::FromZero,
            ..Chart::default()
        }],
        ..Card::default()
    })
}

fn ceiling_line(
    line: &Scaling,
    axis: ChartAxis,
    style: usize,
    datasets: &[&Dataset],
    ceilings: &Ceilings,
) -> Option<ChartLine> {
    let point = |point: &ScalingPoint| {
        let rate = ceilings.of(&datasets[line.dataset].cases[point.case], line.metric)?.rate;
        Some((place(axis, point), exactly(rate)))
    };
    let ceiling = ChartLine::new("ceiling".to_owned(), style, line.points.iter().filter_map(point));
    (!ceiling.points.is_empty()).then_some(ceiling)
}
