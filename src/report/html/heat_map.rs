//! Change by test and size: a row for each curve, a column for each power of two.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::axes::brief_size;
use super::curves::card_id;
use crate::analysis::{CurveResult, Point, Verdict};
use crate::model::Bytes;
use crate::report::cell::Cell;
use crate::report::verdict::{Report, change, words};
use crate::util::text::markup;

/// An exponent of two. None stands for a test without sizes.
type Column = Option<u32>;

#[derive(Serialize)]
pub struct HeatMap {
    columns: Vec<String>,
    rows: Vec<HeatRow>,
}

#[derive(Serialize)]
struct HeatRow {
    card: String,
    title: String,
    /// Without the benchmark's family.
    short_title: String,
    subtitle: String,
    verdict: Verdict,
    /// As markup, since a template would take seconds over a large report's cells.
    cells: String,
}

/// None if nothing was compared.
pub fn of(report: &Report) -> Option<HeatMap> {
    let tests = report.comparisons.iter().flat_map(|comparison| &comparison.tests);
    let points = tests.flat_map(|test| &test.curves).flat_map(|curve| &curve.points);
    let (columns, mut rows) = (BTreeSet::from_iter(points.map(column)), Vec::new());
    for (number, comparison) in report.comparisons.iter().enumerate() {
        let (baseline, candidate) = (&comparison.baseline.name, &comparison.candidate.name);
        let dataset = match &report.comparisons[..] {
            [_] => String::new(),
            all if all.iter().all(|each| each.baseline.name == *baseline) => {
                format!("{candidate}: ")
            }
            _ => format!("{candidate} compared with {baseline}: "),
        };
        for (place, test) in comparison.tests.iter().enumerate() {
            let (title, benchmark) = (&test.baseline.title, &test.baseline.subject.benchmark);
            let family = benchmark.rfind('/').map_or("", |end| &benchmark[..=end]);
            rows.extend(test.curves.iter().enumerate().map(|(at, curve)| HeatRow {
                card: card_id(number, place, at),
                title: format!("{dataset}{title}"),
                short_title: format!("{dataset}{}", title.strip_prefix(family).unwrap_or(title)),
                subtitle: words::distinct_series(test, curve),
                verdict: curve.verdict(),
                cells: cells(curve, &columns),
            }));
        }
    }
    let heading = |it: Column| it.map_or("none".to_owned(), |power| brief_size(Bytes(1 << power)));
    (!rows.is_empty())
        .then(|| HeatMap { columns: columns.into_iter().map(heading).collect(), rows })
}

fn column(point: &Point) -> Column {
    point.size.map(|size| ((size.0.max(1) as f64).log2().round() as u32).min(63))
}

/// Where several sizes share a column, it shows the one most in need of attention.
fn cells(curve: &CurveResult, columns: &BTreeSet<Column>) -> String {
    let mut shown = BTreeMap::new();
    let weight = |(verdict, point): (Verdict, &Point)| (verdict, point.change.abs());
    for range in &curve.ranges {
        for point in &curve.points[range.places.clone()] {
            let known = shown.entry(column(point)).or_insert((range.verdict, point));
            if weight((range.verdict, point)) > weight(*known) {
                *known = (range.verdict, point);
            }
        }
    }
    let cell = |column| match shown.get(column) {
        Some((verdict, point)) => cell(curve, *verdict, point),
        None => "<td></td>".to_owned(),
    };
    columns.iter().map(cell).collect()
}

fn cell(curve: &CurveResult, verdict: Verdict, point: &Point) -> String {
    let depth = (22.0 + 110.0 * (point.change / 100.0).ln_1p().abs()).min(62.0);
    let depth = verdict.is_change().then(|| format!(r#" style="--depth:{depth:.0}%""#));
    let figure = match point.change.round() {
        _ if verdict == Verdict::Unchanged => String::new(),
        0.0 => "0".to_owned(),
        change => format!("{change:+}"),
    };
    let size = point.size.map(|size| format!("{}: ", Cell::size(Some(size)))).unwrap_or_default();
    let (name, tip) = (verdict.name(), markup(&change::of_point(curve, point)));
    format!(
        r#"<td class="cell {name}" title="{size}{tip}, {name}"{}>{figure}</td>"#,
        depth.unwrap_or_default()
    )
}
