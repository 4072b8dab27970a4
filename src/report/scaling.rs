//! Strong and weak scaling as words, a table and JSON.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::cell::{Cell, row};
use super::sheet::Sheet;
use crate::analysis::scaling::{Scaling, ScalingPoint};
use crate::analysis::{Dataset, Spread};
use crate::model::Metric;
use crate::util::text;

pub fn heading(lines: &[Scaling]) -> String {
    let kinds = IndexSet::<_>::from_iter(lines.iter().map(|line| line.kind.to_string()));
    let points = lines.iter().flat_map(|line| &line.points);
    let (counts, noun) = match points.clone().map(|point| point.nodes).collect::<Option<Vec<_>>>() {
        Some(nodes) if nodes.iter().any(|count| *count != nodes[0]) => (nodes, "nodes"),
        _ => (points.map(|point| point.ranks).collect(), "ranks"),
    };
    let [min, max] =
        [counts.iter().min(), counts.iter().max()].map(|count| count.copied().unwrap_or(0));
    format!(
        "A study of {} scaling, from {min} to {max} {noun}",
        Vec::from_iter(kinds).join(" and ")
    )
}

/// `fft/slab, strong scaling of shape=1024x1024x1024`
pub fn title(line: &Scaling, datasets: &[&Dataset]) -> String {
    let image = (datasets.len() > 1).then(|| format!(" on {}", datasets[line.dataset].name));
    format!("{}{}, {} scaling of {}", line.name, image.unwrap_or_default(), line.kind, line.label)
}

pub fn describe_efficiency(line: &Scaling) -> String {
    let reference = layout(&line.reference);
    let aside = match line.points.iter().any(|point| point.efficiency.is_none()) {
        true => "; one node is no reference, as it doesn't use the network",
        false => "",
    };
    match line.last_efficiency() {
        Some((last, percent)) => format!(
            "{percent:.0}% efficient at {}, compared with {reference}, which is a speed-up of {:.2} where {} is ideal{aside}",
            layout(last),
            last.speedup,
            (100.0 * line.ideal_speedup(last)).round() / 100.0,
        ),
        None => format!("efficiency needs a point beyond {reference}{aside}"),
    }
}

/// `16 ranks on 2 nodes`
pub fn layout(point: &ScalingPoint) -> String {
    let nodes = point.nodes.map(|nodes| format!(" on {}", text::count(nodes as usize, "node")));
    text::count(point.ranks as usize, "rank") + &nodes.unwrap_or_default()
}

pub fn sentence(line: &Scaling, datasets: &[&Dataset]) -> String {
    format!("{}: {}", title(line, datasets), describe_efficiency(line))
}

pub fn stage_name(metric: &Metric) -> &str {
    metric.name.trim_end_matches("_time")
}

/// A row for each point of one line. A stage is given as its share of the time of all stages.
pub fn sheet(line: &Scaling) -> Sheet {
    let names = IndexSet::<_>::from_iter(
        line.stages.iter().flatten().map(|(metric, _)| stage_name(metric)),
    );
    let rate = line.metric.unit.symbol();
    let header = ["nodes", "ranks", rate, "speed-up", "ideal", "efficiency"].into_iter();
    let mut sheet = Sheet::new(&Vec::from_iter(header.chain(names.iter().copied())));
    let percent =
        |percent: Option<f64>| percent.map(|percent| Cell::Figure(format!("{percent:.0}%")));
    for (point, stages) in line.points.iter().zip(&line.stages) {
        let total: f64 = stages.iter().map(|(_, time)| time.median).sum();
        let share = |name: &&str| {
            let (_, time) = stages.iter().find(|(metric, _)| stage_name(metric) == *name)?;
            (total > 0.0).then(|| 100.0 * time.median / total)
        };
        let cells = row![
            point.nodes,
            point.ranks,
            Cell::significant(point.rate.median),
            Cell::rounded(Some(point.speedup), 2),
            Cell::rounded(Some(line.ideal_speedup(point)), 2),
            percent(point.efficiency)
        ];
        sheet.add(cells.into_iter().chain(names.iter().map(|name| percent(share(name)).into())));
    }
    sheet
}

pub fn json(line: &Scaling, datasets: &[&Dataset]) -> Json {
    let rounded = |number: f64| Cell::rounded(Some(number), 4).to_json();
    let point = |(point, stages): (&ScalingPoint, &Vec<(&Metric, Spread)>)| {
        let times = stages
            .iter()
            .map(|(metric, time)| (format!("{}_us", stage_name(metric)), rounded(time.median)));
        json!({
            "nodes": point.nodes,
            "ranks": point.ranks,
            "size_bytes": point.size,
            "value": point.rate.median,
            "speedup": rounded(point.speedup),
            "ideal_speedup": rounded(line.ideal_speedup(point)),
            "efficiency_percent": point.efficiency.map(rounded),
            "stages": serde_json::Map::from_iter(times),
        })
    };
    json!({
        "kind": line.kind.to_string(),
        "benchmark": line.benchmark,
        "name": line.name,
        "image": datasets[line.dataset].name,
        "problem": line.label,
        "metric": line.metric.name,
        "unit": line.metric.unit,
        "reference_ranks": line.reference.ranks,
        "points": Vec::from_iter(line.points.iter().zip(&line.stages).map(point)),
    })
}
