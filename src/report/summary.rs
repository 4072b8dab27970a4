//! A line for each test: its latency at the smallest size, and its peak rates.

use std::io::{self, Write};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::tables::{Page, size_cell};
use super::{Format, Sheet};
use crate::measurement::{Bytes, Run, Status, Unit, Value};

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
const FOR_SCRIPTS: [&str; 14] = [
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
];
/// A collective's bus bandwidth says the most about the links.
const BANDWIDTHS: [&str; 2] = ["busbw", "algbw"];

/// The repeats of a step, with their attempts, by their source and their place in it.
fn by_test<'a>(runs: &[&'a Run]) -> IndexMap<(&'a str, usize), Vec<&'a Run>> {
    let mut lines: IndexMap<_, Vec<&Run>> = IndexMap::new();
    for run in runs {
        let sweep_step = run
            .setting
            .as_ref()
            .and_then(|setting| run.source.rsplit_once(&format!(".r{}/", setting.repeat)));
        lines
            .entry(sweep_step.map_or((run.source.as_str(), run.index), |(step, _)| (step, 0)))
            .or_default()
            .push(run);
    }
    lines
}

/// The repeats of a step share a line, with the median of the usable ones.
pub fn write(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    let lines = by_test(runs);
    let several_folders =
        lines.keys().any(|(source, _)| folder_of(source) != folder_of(lines.keys()[0].0));
    let mut sheet = Sheet::new(if format.is_for_people() { &FOR_PEOPLE } else { &FOR_SCRIPTS });
    let shown_source = |source, first: &Run| match first.setting {
        None => source,
        Some(_) if several_folders || !format.is_for_people() => folder_of(source),
        Some(_) => "",
    };
    let row = |((source, _), repeats): (&(_, _), &Vec<&Run>)| {
        line(shown_source(*source, repeats[0]), repeats, format).to_vec()
    };
    sheet.rows = Vec::from_iter(&lines).into_par_iter().map(row).collect();
    if !format.is_for_people() {
        return sheet.write(out, format);
    }
    Page { out, format }.sheet(sheet)?;
    write_problems(out, runs, format)
}

pub fn write_problems(out: &mut dyn Write, runs: &[&Run], format: Format) -> io::Result<()> {
    let lines = by_test(runs);
    let worst = lines.values().filter_map(|repeats| {
        repeats
            .iter()
            .copied()
            .rev()
            .max_by_key(|run| (!run.is_whole(), run.stands(), run.status()))
    });
    Page { out, format }.problems(worst.filter(|run| run.status() != Status::Ok))
}

fn folder_of(source: &str) -> &str {
    source.rsplit_once("/steps/").map_or(source, |(folder, _)| folder)
}

fn line(source: &str, repeats: &[&Run], format: Format) -> [String; 14] {
    let (first, setting) = (repeats[0], repeats[0].setting.as_ref());
    let usable: Vec<_> = repeats.iter().copied().filter(|run| run.status().is_usable()).collect();
    let median = |pick: &dyn Fn(&Run) -> Option<&Value>| {
        median(usable.iter().filter_map(|run| pick(run)).collect(), format)
    };
    let size = usable.first().and_then(|run| lowest_latency(run)?.0);
    let standing = repeats.iter().filter(|run| run.stands());
    let worst = standing.map(|run| run.status()).max().unwrap_or(Status::Failed);
    let retried = repeats.iter().filter(|run| run.is_retried()).count();
    let steps = repeats.len() - retried;
    let number = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
    let tells_placement = !format.is_for_people()
        || first.placement() == Some(crate::measurement::Placement::NetworkOnly);
    [
        source.to_owned(),
        first.benchmark(),
        setting.and_then(|setting| setting.image.clone()).unwrap_or_default(),
        number(first.nodes()),
        number(first.ranks()),
        first
            .placement()
            .filter(|_| tells_placement)
            .map_or("", |placement| placement.name())
            .to_owned(),
        setting.map(|setting| setting.variant.clone()).unwrap_or_default(),
        match format.is_for_people() {
            true if steps <= 1 => String::new(),
            true => format!("{} of {}", usable.len(), steps),
            false => usable.len().to_string(),
        },
        worst.name().to_owned(),
        median(&|run| lowest_latency(run).map(|(_, value)| value)),
        if format.is_for_people() {
            size_cell(size)
        } else {
            size.map(|size| size.0.to_string()).unwrap_or_default()
        },
        median(&|run| {
            BANDWIDTHS
                .iter()
                .find_map(|name| peak(run, Unit::GigabytesPerSecond, name))
                .or_else(|| peak(run, Unit::GigabytesPerSecond, ""))
        }),
        median(&|run| peak(run, Unit::GigaflopsPerSecond, "")),
        if retried == 0 && format.is_for_people() { String::new() } else { retried.to_string() },
    ]
}

fn measured(run: &Run, unit: Unit) -> impl Iterator<Item = (Option<Bytes>, &str, &Value)> {
    let values = run.values().filter(move |(_, _, metric, value)| {
        metric.headline && !metric.is_part() && metric.unit == unit && value.defect.is_none()
    });
    values.map(|(_, size, metric, value)| (size, &*metric.name, value))
}

/// The best of the series, at the smallest size.
fn lowest_latency(run: &Run) -> Option<(Option<Bytes>, &Value)> {
    let values = measured(run, Unit::Microseconds).map(|(size, _, value)| (size, value));
    values.min_by(|a, b| a.0.cmp(&b.0).then(a.1.number().total_cmp(&b.1.number())))
}

fn peak<'a>(run: &'a Run, unit: Unit, metric: &str) -> Option<&'a Value> {
    let values = measured(run, unit).filter(|(_, name, _)| metric.is_empty() || *name == metric);
    values.map(|(.., value)| value).max_by(|a, b| a.number().total_cmp(&b.number()))
}

fn median(mut values: Vec<&Value>, format: Format) -> String {
    values.sort_by(|a, b| a.number().total_cmp(&b.number()));
    let Some(upper) = values.get(values.len() / 2) else { return String::new() };
    let number = (values[(values.len() - 1) / 2].number() + upper.number()) / 2.0;
    match format.is_for_people() {
        true => format!("{number:.*}", if number < 1.0 { 4 } else { 2 }),
        false => {
            Value::computed(number).map(|value| value.printed().to_owned()).unwrap_or_default()
        }
    }
}
