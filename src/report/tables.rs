//! Runs as tables for people: sizes down the side, and series side by side where they fit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use rayon::prelude::*;

use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use crate::model::{Labels, Metric, Run, Series, Status, Value};
use crate::util::text;

/// Columns of values that fit a terminal beside the size.
const MAX_COLUMNS: usize = 7;

pub fn write(out: &mut dyn Write, runs: &[Run], format: Format) -> io::Result<()> {
    // Sweeps of one-row runs, such as FFTs, read best as one table.
    let is_one_row =
        |run: &Run| run.step.is_some() && matches!(&run.series[..], [only] if only.rows.len() == 1);
    let belong_together = |a: &Run, b: &Run| {
        is_one_row(a)
            && is_one_row(b)
            && a.benchmark() == b.benchmark()
            && a.series[0].metrics == b.series[0].metrics
    };
    let render = |group: &&[Run]| {
        let mut text = Vec::new();
        let mut page = Page { out: &mut text, format };
        if is_one_row(&group[0]) { page.one_row_runs(group) } else { page.run(&group[0]) }
            .map(|()| text)
    };
    let groups: Vec<_> = runs.chunk_by(belong_together).collect();
    out.write_all(&groups.par_iter().map(render).collect::<io::Result<Vec<_>>>()?.join(&b'\n'))
}

/// The benchmark and where it stands in its sweep.
pub fn run_title(run: &Run) -> String {
    let Some(step) = &run.step else { return run.benchmark() };
    let layout = format!(
        "{} on {}",
        text::count(step.ranks as usize, "rank"),
        text::count(step.nodes as usize, "node")
    );
    let parts = [
        run.benchmark(),
        step.image.clone().unwrap_or_default(),
        layout,
        step.variant.to_string(),
        format!("repeat {}", step.repeat),
        if step.is_retried { "before a retry".to_owned() } else { String::new() },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// For each finding: its cause, the line that shows it, and the remedy.
pub fn describe_findings(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in &run.findings {
        let kind = if finding.status == Status::Ok { "note" } else { finding.status.name() };
        lines.push(format!("{kind}: {}", finding.cause));
        lines.extend(
            finding
                .line
                .zip(finding.excerpt.as_ref())
                .map(|(line, excerpt)| format!("  line {line}: {excerpt}")),
        );
        lines.extend(finding.remedy.iter().map(|remedy| format!("  remedy: {remedy}")));
    }
    lines
}

impl Page<'_> {
    fn run(&mut self, run: &Run) -> io::Result<()> {
        self.heading(&format!("{}: {}", run_title(run), run.status().name()))?;
        let all_labels = run.series.iter().map(|series| &series.labels);
        let shared = run
            .series
            .first()
            .map_or_else(Labels::default, |first| first.labels.shared_with(all_labels));
        let source = if run.index > 1 {
            format!("{}, run {}", run.source, run.index)
        } else {
            run.source.clone()
        };
        let about = [source, describe_facts(run), shared.to_string()]
            .into_iter()
            .filter(|line| !line.is_empty());
        self.notes(about.chain(describe_findings(run)))?;
        let distinct_labels = |series: &Series| series.labels.without(&shared);
        if run.series.len() > 1 && run.series.iter().all(|series| series.rows.len() == 1) {
            for alike in run.series.chunk_by(|a, b| a.metrics == b.metrics) {
                let mut sheet = Sheet::new(&["series", "size"]);
                sheet
                    .header
                    .extend(shown_metrics(&alike[0]).map(|(_, metric)| metric_heading(metric)));
                for series in alike {
                    let start = row![&distinct_labels(series), Cell::size(series.rows[0].size)];
                    sheet.add(start.into_iter().chain(
                        shown_metrics(series).map(|(at, _)| cell(&series.rows[0].values[at])),
                    ));
                }
                self.sheet(sheet)?;
            }
        } else {
            let all: Vec<_> = run
                .series
                .iter()
                .flat_map(|series| shown_metrics(series).map(move |(at, _)| (series, at)))
                .collect();
            let columns: Vec<_> = all
                .iter()
                .copied()
                .filter(|(series, at)| all.len() <= MAX_COLUMNS || series.metrics[*at].is_tested())
                .collect();
            for columns in columns.chunks(MAX_COLUMNS) {
                self.sheet(side_by_side(columns, distinct_labels))?;
            }
        }
        self.footnotes(std::slice::from_ref(run))
    }

    fn one_row_runs(&mut self, runs: &[Run]) -> io::Result<()> {
        self.heading(&runs[0].benchmark())?;
        let mut sheet =
            Sheet::new(&["image", "nodes", "ranks", "variant", "series", "repeat", "status"]);
        sheet
            .header
            .extend(shown_metrics(&runs[0].series[0]).map(|(_, metric)| metric_heading(metric)));
        for (run, step) in runs.iter().filter_map(|run| Some((run, run.step.as_ref()?))) {
            let series = &run.series[0];
            let start = row![
                step.image.as_ref(),
                step.nodes,
                step.ranks,
                &step.variant,
                &series.labels,
                step.repeat,
                run.status().name()
            ];
            sheet.add(
                start
                    .into_iter()
                    .chain(shown_metrics(series).map(|(at, _)| cell(&series.rows[0].values[at]))),
            );
        }
        self.sheet(sheet)?;
        self.footnotes(runs)?;
        self.problems(runs.iter().filter(|run| !run.findings.is_empty()))
    }

    pub fn problems<'r>(&mut self, runs: impl Iterator<Item = &'r Run>) -> io::Result<()> {
        for run in runs {
            writeln!(self.out)?;
            self.heading(&run_title(run))?;
            self.notes([run.source.clone()].into_iter().chain(describe_findings(run)))?;
        }
        Ok(())
    }

    fn footnotes(&mut self, runs: &[Run]) -> io::Result<()> {
        let defects: BTreeSet<_> =
            runs.iter().flat_map(Run::values).filter_map(|(.., value)| value.defect).collect();
        self.notes(defects.into_iter().map(|defect| format!("* not a measurement: {defect}")))
    }
}

/// A row for each size. A size that a series has twice gets two rows.
fn side_by_side(
    columns: &[(&Series, usize)],
    distinct_labels: impl Fn(&Series) -> Labels,
) -> Sheet {
    let mut sheet = Sheet::new(&["size"]);
    let mut rows: BTreeMap<_, Vec<Cell>> = BTreeMap::new();
    for (column, (series, at)) in columns.iter().enumerate() {
        let labels = distinct_labels(series);
        let label = labels.iter().map(|label| label.value.clone());
        sheet.header.push(
            label.chain([metric_heading(&series.metrics[*at])]).collect::<Vec<_>>().join("\n"),
        );
        let mut seen = HashMap::new();
        for row in &series.rows {
            let occurrence = *seen.entry(row.size).and_modify(|count| *count += 1).or_insert(0);
            rows.entry((row.size, occurrence))
                .or_insert_with(|| vec![Cell::Empty; columns.len()])[column] =
                cell(&row.values[*at]);
        }
    }
    rows.into_iter()
        .for_each(|((size, _), cells)| sheet.add([Cell::size(size)].into_iter().chain(cells)));
    sheet
}

fn shown_metrics(series: &Series) -> impl Iterator<Item = (usize, &Metric)> {
    series.metrics.iter().enumerate().filter(|(_, metric)| metric.is_in_tables())
}

pub fn metric_heading(metric: &Metric) -> String {
    match metric.unit.symbol() {
        "" => metric.name.to_string(),
        unit => format!("{} ({unit})", metric.name),
    }
}

fn cell(value: &Option<Value>) -> Cell {
    value
        .as_ref()
        .map(|value| {
            Cell::Figure(format!(
                "{}{}",
                if value.defect.is_some() { "* " } else { "" },
                value.printed()
            ))
        })
        .unwrap_or_default()
}

fn describe_facts(run: &Run) -> String {
    let facts = &run.facts;
    let count = |number: Option<u32>, noun| {
        number.filter(|_| run.step.is_none()).map(|number| text::count(number as usize, noun))
    };
    let versions = facts.versions.iter().map(|(name, version)| format!("{name} {version}"));
    let parts = [
        count(facts.ranks, "rank"),
        count(facts.nodes, "node"),
        facts.gpu.clone(),
        facts.transport.as_ref().map(|name| format!("over {name}")),
    ];
    parts.into_iter().flatten().chain(versions).collect::<Vec<_>>().join(", ")
}
