//! A line for each test: its latency at the smallest size, and its peak rates.

use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexMap;
use rayon::prelude::*;

use super::cell::{Cell, row};
use super::format::Format;
use super::page::Page;
use super::sheet::Sheet;
use crate::model::{Bytes, Placement, Quantity, Run, Status, Traffic, Unit, Value};

const FOR_PEOPLE: [&str; 14] = [
    "source",
    "benchmark",
    "image",
    "nodes",
    "ranks",
    "placement",
    "variant",
    "runs",
    "status",
    "latency (us)",
    "at",
    "peak (GB/s)",
    "GFlop/s",
    "failed, then\nretried",
];
const FOR_SCRIPTS: [&str; 16] = [
    "source",
    "benchmark",
    "image",
    "nodes",
    "ranks",
    "placement",
    "variant",
    "runs",
    "status",
    "latency_us",
    "latency_size_bytes",
    "peak_gb_per_s",
    "gflop_per_s",
    "retried",
    "started",
    "labels",
];

/// The repeats of a step share their folder and configuration. Any other run stands alone.
pub(super) fn by_test<'a>(runs: &[&'a Run]) -> Vec<Vec<&'a Run>> {
    let mut tests: IndexMap<(&Path, usize), Vec<&Run>> = IndexMap::new();
    for run in runs {
        let key = run
            .step
            .as_ref()
            .map_or((Path::new(&run.source), run.index), |step| (&step.folder, step.configuration));
        tests.entry(key).or_default().push(run);
    }
    tests.into_values().collect()
}

pub(super) fn source_of(run: &Run) -> String {
    run.step.as_ref().map_or_else(
        || run.source.clone(),
        |step| step.folder.components().as_path().display().to_string(),
    )
}

/// The repeats of a step share a line, with the median of the usable ones.
pub struct Summary {
    format: Format,
    /// Each starts with its source.
    lines: Vec<Vec<Cell>>,
    /// For each line.
    is_of_step: Vec<bool>,
    problems: Vec<Run>,
}

impl Summary {
    pub fn new(format: Format) -> Self {
        Self { format, lines: Vec::new(), is_of_step: Vec::new(), problems: Vec::new() }
    }

    /// All the repeats of a step must come at once.
    pub fn add(&mut self, runs: &[&Run]) {
        let (tests, format) = (by_test(runs), self.format);
        self.lines.par_extend(tests.par_iter().map(|repeats| line(repeats, format)));
        self.is_of_step.extend(tests.iter().map(|repeats| repeats[0].step.is_some()));
        self.problems.extend(problems(&tests).map(Run::without_figures));
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        let Self { format, lines: mut rows, is_of_step, problems } = self;
        if !format.is_for_people() {
            return Sheet { rows, ..Sheet::new(&FOR_SCRIPTS) }.write(out, format);
        }
        if rows.windows(2).all(|pair| pair[0][0].to_string() == pair[1][0].to_string()) {
            let of_steps = rows.iter_mut().zip(is_of_step).filter(|(_, is_of_step)| *is_of_step);
            of_steps.for_each(|(row, _)| row[0] = Cell::Empty);
        }
        let mut page = Page { out, format };
        page.sheet(Sheet { rows, ..Sheet::new(&FOR_PEOPLE) })?;
        page.problems(problems.iter())
    }
}

pub fn write_summary(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    let mut summary = Summary::new(format);
    summary.add(runs);
    summary.write(out)
}

/// What went wrong in each test that has a failed, invalid or retried launch.
pub fn write_problems(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    Page { out, format }.problems(problems(&by_test(runs)))
}

fn problems<'a>(tests: &[Vec<&'a Run>]) -> impl Iterator<Item = &'a Run> {
    let worst = tests.iter().filter_map(|repeats| {
        repeats
            .iter()
            .copied()
            .rev()
            .max_by_key(|run| (!run.is_whole(), run.stands(), run.status()))
    });
    worst.filter(|run| run.status() != Status::Ok)
}

fn line(repeats: &[&Run], format: Format) -> Vec<Cell> {
    let (first, step) = (repeats[0], repeats[0].step.as_ref());
    let usable: Vec<_> = repeats.iter().copied().filter(|run| run.status().is_usable()).collect();
    let median = |pick: &dyn Fn(&Run) -> Option<&Value>| {
        median(usable.iter().filter_map(|run| pick(run)).collect(), format)
    };
    let size = usable.first().and_then(|run| lowest_latency(run)?.0);
    let standing = repeats.iter().filter(|run| run.stands());
    let worst = standing.map(|run| run.status()).max().unwrap_or(Status::Failed);
    let retried = repeats.iter().filter(|run| run.is_retried()).count();
    let steps = repeats.len() - retried;

    let tells_placement =
        !format.is_for_people() || first.placement() == Some(Placement::NetworkOnly);
    let count = match format.is_for_people() {
        true if steps <= 1 => Cell::Empty,
        true => Cell::Figure(format!("{} of {steps}", usable.len())),
        false => usable.len().into(),
    };
    let started = repeats.iter().filter_map(|run| run.step.as_ref()?.started).min();
    let of_run =
        row![started.map(|time| time.to_string()), step.map(|step| step.labels.to_string())];
    let mut line = row![
        source_of(first),
        first.benchmark(),
        step.and_then(|step| step.image.as_ref()),
        first.nodes(),
        first.ranks(),
        first.placement().filter(|_| tells_placement),
        step.map(|step| &step.variant),
        count,
        worst.name(),
        median(&|run| lowest_latency(run).map(|(_, value)| value)),
        if format.is_for_people() { Cell::size(size) } else { size.into() },
        median(&peak_bandwidth),
        median(&|run| peak(run, Unit::GigaflopsPerSecond, None)),
        Some(retried).filter(|retried| *retried > 0 || !format.is_for_people()),
    ];
    line.extend(of_run.into_iter().filter(|_| !format.is_for_people()));
    line
}

/// A collective's bus bandwidth says the most about the links.
/// Of dispatch and combine, only the wire rate means the same in every library.
fn peak_bandwidth(run: &Run) -> Option<&Value> {
    if run.traffic == Some(Traffic::Experts) {
        let mut rates = measured(run, Unit::GigabytesPerSecond);
        return rates
            .find(|(_, quantity, _)| *quantity == Quantity::WireBandwidth)
            .map(|(.., value)| value);
    }
    let preferred = [Some(Quantity::BusBandwidth), Some(Quantity::AlgorithmBandwidth), None];
    preferred.into_iter().find_map(|quantity| peak(run, Unit::GigabytesPerSecond, quantity))
}

fn measured(run: &Run, unit: Unit) -> impl Iterator<Item = (Option<Bytes>, Quantity, &Value)> {
    let values = run.values().filter(move |(_, _, metric, value)| {
        metric.is_result() && metric.unit == unit && value.defect.is_none()
    });
    values.map(|(_, size, metric, value)| (size, metric.quantity, value))
}

/// The best of the series, at the smallest size. Of dispatch and combine it is the round trip, which comes first.
fn lowest_latency(run: &Run) -> Option<(Option<Bytes>, &Value)> {
    let mut values = measured(run, Unit::Microseconds).map(|(size, _, value)| (size, value));
    if run.traffic == Some(Traffic::Experts) {
        return values.next();
    }
    values.min_by(|a, b| a.0.cmp(&b.0).then(a.1.number().total_cmp(&b.1.number())))
}

fn peak(run: &Run, unit: Unit, quantity: Option<Quantity>) -> Option<&Value> {
    let values =
        measured(run, unit).filter(|(_, found, _)| quantity.is_none_or(|wanted| wanted == *found));
    values.map(|(.., value)| value).max_by(|a, b| a.number().total_cmp(&b.number()))
}

fn median(mut values: Vec<&Value>, format: Format) -> Cell {
    values.sort_by(|a, b| a.number().total_cmp(&b.number()));
    let Some(upper) = values.get(values.len() / 2) else { return Cell::Empty };
    let number = (values[(values.len() - 1) / 2].number() + upper.number()) / 2.0;
    if format.is_for_people() {
        return Cell::significant(number);
    }
    match Value::computed(number).map(|value| value.number()) {
        Some(whole) if whole.fract() == 0.0 => Cell::Integer(whole as u64),
        other => other.into(),
    }
}
