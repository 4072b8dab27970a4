//! Runs as tables for people: sizes down the side, and series side by side where they fit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use rayon::prelude::*;

use super::Format;
use super::sheet::{self, Sheet};
use crate::config::text;
use crate::measurement::{Bytes, Metric, Run, Series, Status, Value};

/// Columns of values that fit a terminal beside the size.
const MAX_COLUMNS: usize = 7;

pub fn write(out: &mut dyn Write, runs: &[Run], format: Format) -> io::Result<()> {
    // Sweeps of one-row runs, such as FFTs, read best as one table.
    let is_one_row = |run: &Run| {
        run.setting.is_some() && matches!(&run.series[..], [only] if only.rows.len() == 1)
    };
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
pub fn title(run: &Run) -> String {
    let Some(setting) = &run.setting else { return run.benchmark() };
    let layout = format!(
        "{} on {}",
        text::count(setting.ranks as usize, "rank"),
        text::count(setting.nodes as usize, "node")
    );
    let parts = [
        run.benchmark(),
        setting.image.clone().unwrap_or_default(),
        layout,
        setting.variant.clone(),
        format!("repeat {}", setting.repeat),
        if setting.is_retried { "before a retry".to_owned() } else { String::new() },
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

pub(super) struct Page<'a> {
    pub out: &'a mut dyn Write,
    pub format: Format,
}

impl Page<'_> {
    pub fn heading(&mut self, heading: &str) -> io::Result<()> {
        let heading = sheet::text(heading, self.format);
        if self.format == Format::Markdown {
            writeln!(self.out, "### {heading}\n")
        } else {
            writeln!(self.out, "{heading}")
        }
    }

    pub fn paragraph(&mut self, words: &str) -> io::Result<()> {
        let end = if self.format == Format::Markdown { "\n" } else { "" };
        writeln!(self.out, "{}{end}", sheet::text(words, self.format))
    }

    /// Markdown's blocks end in a blank line of their own.
    pub fn gap(&mut self) -> io::Result<()> {
        if self.format == Format::Markdown { Ok(()) } else { writeln!(self.out) }
    }

    pub fn notes(&mut self, notes: impl IntoIterator<Item = String>) -> io::Result<()> {
        let mut notes = notes.into_iter().peekable();
        let ends_list = self.format == Format::Markdown && notes.peek().is_some();
        for note in notes {
            let (indent, text) = (
                if note.starts_with("  ") { "  " } else { "" },
                sheet::text(note.trim_start(), self.format),
            );
            writeln!(
                self.out,
                "{indent}{} {text}",
                if self.format == Format::Markdown { "-" } else { " " }
            )?;
        }
        if ends_list { writeln!(self.out) } else { Ok(()) }
    }

    pub fn sheet(&mut self, sheet: Sheet) -> io::Result<()> {
        sheet.without_empty_columns().write(self.out, self.format)?;
        if self.format == Format::Markdown { writeln!(self.out) } else { Ok(()) }
    }

    fn run<'r>(&mut self, run: &'r Run) -> io::Result<()> {
        self.heading(&format!("{}: {}", title(run), run.status().name()))?;
        let shared = shared_words(&run.series);
        let source = if run.index > 1 {
            format!("{}, run {}", run.source, run.index)
        } else {
            run.source.clone()
        };
        let about = [source, describe_facts(run), shared.join(" ")]
            .into_iter()
            .filter(|line| !line.is_empty());
        self.notes(about.chain(describe_findings(run)))?;
        let own_label = |series: &'r Series| {
            words(&series.label).filter(|word| !shared.contains(word)).collect::<Vec<_>>()
        };
        if run.series.len() > 1 && run.series.iter().all(|series| series.rows.len() == 1) {
            for alike in run.series.chunk_by(|a, b| a.metrics == b.metrics) {
                let mut sheet = Sheet::new(&["series", "size"]);
                sheet.header.extend(headlines(&alike[0]).map(|(_, metric)| heading(metric)));
                for series in alike {
                    let start = [own_label(series).join(" "), size_cell(series.rows[0].size)];
                    sheet.add(
                        start.into_iter().chain(
                            headlines(series).map(|(at, _)| cell(&series.rows[0].values[at])),
                        ),
                    );
                }
                self.sheet(sheet)?;
            }
        } else {
            let all: Vec<_> = run
                .series
                .iter()
                .flat_map(|series| headlines(series).map(move |(at, _)| (series, at)))
                .collect();
            let columns: Vec<_> = all
                .iter()
                .copied()
                .filter(|(_, at)| all.len() <= MAX_COLUMNS || *at == 0)
                .collect();
            for columns in columns.chunks(MAX_COLUMNS) {
                self.sheet(side_by_side(columns, own_label))?;
            }
        }
        self.footnotes(std::slice::from_ref(run))
    }

    fn one_row_runs(&mut self, runs: &[Run]) -> io::Result<()> {
        self.heading(&runs[0].benchmark())?;
        let mut sheet =
            Sheet::new(&["image", "nodes", "ranks", "variant", "series", "repeat", "status"]);
        sheet.header.extend(headlines(&runs[0].series[0]).map(|(_, metric)| heading(metric)));
        for (run, setting) in runs.iter().filter_map(|run| Some((run, run.setting.as_ref()?))) {
            let series = &run.series[0];
            let [nodes, ranks, repeat] =
                [setting.nodes, setting.ranks, setting.repeat].map(|number| number.to_string());
            let image = setting.image.clone().unwrap_or_default();
            let start = [
                image,
                nodes,
                ranks,
                setting.variant.clone(),
                series.label.clone(),
                repeat,
                run.status().name().to_owned(),
            ];
            sheet.add(
                start
                    .into_iter()
                    .chain(headlines(series).map(|(at, _)| cell(&series.rows[0].values[at]))),
            );
        }
        self.sheet(sheet)?;
        self.footnotes(runs)?;
        self.problems(runs.iter().filter(|run| !run.findings.is_empty()))
    }

    pub fn problems<'r>(&mut self, runs: impl Iterator<Item = &'r Run>) -> io::Result<()> {
        for run in runs {
            writeln!(self.out)?;
            self.heading(&title(run))?;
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
fn side_by_side<'a>(
    columns: &[(&'a Series, usize)],
    own_label: impl Fn(&'a Series) -> Vec<&'a str>,
) -> Sheet {
    let mut sheet = Sheet::new(&["size"]);
    let mut rows: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (column, (series, at)) in columns.iter().enumerate() {
        let label = own_label(series)
            .into_iter()
            .map(|word| word.split_once('=').map_or(word, |(_, value)| value).to_owned());
        sheet
            .header
            .push(label.chain([heading(&series.metrics[*at])]).collect::<Vec<_>>().join("\n"));
        let mut seen = HashMap::new();
        for row in &series.rows {
            let occurrence = *seen.entry(row.size).and_modify(|count| *count += 1).or_insert(0);
            rows.entry((row.size, occurrence))
                .or_insert_with(|| vec![String::new(); columns.len()])[column] =
                cell(&row.values[*at]);
        }
    }
    rows.into_iter()
        .for_each(|((size, _), cells)| sheet.add([size_cell(size)].into_iter().chain(cells)));
    sheet
}

fn headlines(series: &Series) -> impl Iterator<Item = (usize, &Metric)> {
    series.metrics.iter().enumerate().filter(|(_, metric)| metric.headline)
}

pub fn heading(metric: &Metric) -> String {
    match metric.unit.symbol() {
        "" => metric.name.to_string(),
        unit => format!("{} ({unit})", metric.name),
    }
}

fn cell(value: &Option<Value>) -> String {
    value
        .as_ref()
        .map(|value| {
            format!("{}{}", if value.defect.is_some() { "* " } else { "" }, value.printed())
        })
        .unwrap_or_default()
}

/// Near enough to read at a glance; CSV and JSON have the exact number.
pub fn size_cell(size: Option<Bytes>) -> String {
    size.map(Bytes::rounded).unwrap_or_default()
}

/// The `name=value` pairs of a label, whose values may hold spaces.
fn words(label: &str) -> impl Iterator<Item = &str> {
    let starts =
        label.match_indices('=').map(|(at, _)| label[..at].rfind(' ').map_or(0, |space| space + 1));
    let mut starts: Vec<_> = starts.chain([label.len()]).collect();
    starts.dedup();
    (1..starts.len()).map(move |at| label[starts[at - 1]..starts[at]].trim_end())
}

fn shared_words(series: &[Series]) -> Vec<&str> {
    let first = series.first().into_iter().flat_map(|first| words(&first.label));
    first
        .filter(|word| series.iter().all(|other| words(&other.label).any(|own| own == *word)))
        .collect()
}

fn describe_facts(run: &Run) -> String {
    let facts = &run.facts;
    let count = |number: Option<u32>, noun| {
        number.filter(|_| run.setting.is_none()).map(|number| text::count(number as usize, noun))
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
