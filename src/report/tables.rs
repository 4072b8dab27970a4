//! Runs as tables for people: sizes down the side, and series side by side where they fit.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::batches;
use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use crate::model::{EfaBytes, GinBackend, Labels, Metric, Row, Run, Series, Status, Value};
use crate::util::text;

/// Columns of values that fit a terminal beside the size.
const MAX_COLUMNS: usize = 7;
const MAX_WORD: usize = 80;
/// A table is laid out in memory, so a longer one is printed in parts.
const MAX_ROWS: usize = 10_000;

pub fn write(out: &mut dyn Write, runs: &[Run], format: Format, are_first: bool) -> io::Result<()> {
    // Sweeps of one-row runs, such as FFTs, read best as one table.
    let is_one_row = |run: &Run| run.step.is_some() && has_one_row(run);
    let belong_together = |a: &Run, b: &Run| {
        is_one_row(a)
            && is_one_row(b)
            && a.benchmark() == b.benchmark()
            && a.series[0].metrics == b.series[0].metrics
    };
    let groups: Vec<_> = runs.chunk_by(belong_together).collect();
    let rows = |group: &&[Run]| group.iter().map(batches::rows_of).sum();
    batches::write_each(out, &groups, rows, |out, at, group| {
        if at > 0 || !are_first {
            writeln!(out)?;
        }
        let mut page = Page { out, format };
        if is_one_row(&group[0]) { page.one_row_runs(group) } else { page.run(&group[0]) }
    })
}

fn has_one_row(run: &Run) -> bool {
    matches!(&run.series[..], [only] if only.rows.len() == 1)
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
                .map(|(line, excerpt)| format!("  line {line}: {}", with_short_words(excerpt))),
        );
        lines.extend(finding.remedy.iter().map(|remedy| format!("  remedy: {remedy}")));
    }
    lines
}

/// A path in a backtrace can be wider than the terminal, and its end says the most.
fn with_short_words(line: &str) -> String {
    let shortened = |word: &str| match word.char_indices().nth_back(MAX_WORD) {
        Some((start, _)) if start > 3 => format!("...{}", &word[start..]),
        _ => word.to_owned(),
    };
    Vec::from_iter(line.split(' ').map(shortened)).join(" ")
}

pub fn describe_efa_bytes(EfaBytes { sent_bytes, min_bytes, .. }: EfaBytes) -> String {
    let min = min_bytes
        .map(|min| format!(", and the test must have sent at least {}", text::traffic(min)));
    format!("EFA's counters show {} sent{}", text::traffic(sent_bytes), min.unwrap_or_default())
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
        let counters = run.facts.efa_counters.map(describe_efa_bytes).unwrap_or_default();
        let about = [source, describe_facts(run), counters, shared.to_string()]
            .into_iter()
            .filter(|line| !line.is_empty());
        self.notes(about.chain(describe_findings(run)))?;
        let distinct_labels = |series: &Series| series.labels.without(&shared);
        if run.series.len() > 1 && run.series.iter().all(|series| series.rows.len() == 1) {
            for alike in run
                .series
                .chunk_by(|a, b| a.metrics == b.metrics)
                .flat_map(|alike| alike.chunks(MAX_ROWS))
            {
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
            let shows_all = all.len() <= MAX_COLUMNS || has_one_row(run);
            let columns: Vec<_> = all
                .iter()
                .copied()
                .filter(|(series, at)| shows_all || series.metrics[*at].is_tested())
                .collect();
            for columns in columns.chunks(MAX_COLUMNS) {
                side_by_side(columns, distinct_labels).try_for_each(|sheet| self.sheet(sheet))?;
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

/// A row for each size, in as many tables as that takes. A size that a series has twice gets two rows.
fn side_by_side(
    columns: &[(&Series, usize)],
    distinct_labels: impl Fn(&Series) -> Labels,
) -> impl Iterator<Item = Sheet> {
    let (mut header, mut remaining) = (vec!["size".to_owned()], Vec::new());
    for (series, at) in columns {
        let labels = distinct_labels(series);
        let label = labels.iter().map(|label| label.value.clone());
        header.push(Vec::from_iter(label.chain([metric_heading(&series.metrics[*at])])).join("\n"));
        let mut rows = Vec::<&Row>::from_iter(&series.rows);
        rows.sort_by_key(|row| row.size);
        remaining.push((rows.into_iter().peekable(), *at));
    }
    let mut rows = std::iter::from_fn(move || {
        let size = remaining.iter_mut().filter_map(|(rows, _)| Some(rows.peek()?.size)).min()?;
        let cells = remaining.iter_mut().map(|(rows, at)| {
            rows.next_if(|row| row.size == size).map_or(Cell::Empty, |row| cell(&row.values[*at]))
        });
        Some(Vec::from_iter([Cell::size(size)].into_iter().chain(cells)))
    });
    std::iter::from_fn(move || {
        let rows = Vec::from_iter(rows.by_ref().take(MAX_ROWS));
        (!rows.is_empty()).then(|| Sheet { header: header.clone(), rows })
    })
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
            let mark = if value.defect.is_some() { "* " } else { "" };
            Cell::Figure(format!("{mark}{}", Cell::measured(value)))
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
        facts.instance.clone(),
        facts.gpu.clone(),
        facts.transport.as_ref().map(|name| format!("over {name}")),
        GinBackend::list(&facts.gin_backends).map(|names| format!("GIN through {names}")),
    ];
    parts.into_iter().flatten().chain(versions).collect::<Vec<_>>().join(", ")
}
