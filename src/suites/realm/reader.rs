//! Reads memspeed's log, as its source prints it. Rates are in bytes a nanosecond, and times in ns.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use crate::model::{FindingKind, Labels, Metric, Observation, Row, Run, Series, Unit, Value};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader, word_after};
use crate::util::text::shorten;

/// What it prints, and our metric.
const OF_COPIES: [(&str, Metric); 2] = [
    ("bw", Metric::tested("bandwidth", Unit::GigabytesPerSecond)),
    ("lat", Metric::derived("latency", Unit::Microseconds)),
];
const OF_TASKS: [(&str, Metric); 5] = [
    ("seqrd", Metric::tested("read_bandwidth", Unit::GigabytesPerSecond)),
    ("seqwr", Metric::derived("write_bandwidth", Unit::GigabytesPerSecond)),
    ("rndrd", Metric::detail("random_read_bandwidth", Unit::GigabytesPerSecond)),
    ("rndwr", Metric::detail("random_write_bandwidth", Unit::GigabytesPerSecond)),
    ("latency", Metric::derived("latency", Unit::Microseconds)),
];

#[derive(Default)]
pub struct RunReader {
    has_started: bool,
    /// Each memory's kind, by its id.
    memories: HashMap<String, String>,
    /// The memories that each processor was given, and what it said of each. Another rank's lines
    /// can come out of order, so the two are matched only at the end.
    affinities: HashMap<String, Vec<String>>,
    tasks: IndexMap<String, Vec<String>>,
    copies: Vec<(String, String, String)>,
    errors: Option<Observation>,
}

/// An id is 16 hex digits: its type in two, then its node in four.
fn node_of(id: &str) -> &str {
    id.get(2..6).unwrap_or_default()
}

fn add_row(
    all: &mut IndexMap<Labels, Series>,
    labels: Labels,
    columns: &[(&str, Metric)],
    text: &str,
) {
    let value = |(name, metric): &(&str, Metric)| {
        let printed =
            text.split([' ', ',']).find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))?;
        Value::parse(printed)?.scaled(if metric.unit == Unit::Microseconds { 1e-3 } else { 1.0 })
    };
    let metrics = columns.iter().map(|column| column.1.clone()).collect();
    let series = all.entry(labels.clone()).or_insert(Series { labels, metrics, rows: Vec::new() });
    series.rows.push(Row { size: None, values: columns.iter().map(value).collect() });
}

impl RunReader {
    fn read_message(&mut self, line: Line, message: &str) -> Option<()> {
        let id = |word: &str| shorten(word.trim_end_matches(':'), 20);
        match message.split_whitespace().collect::<Vec<_>>()[..] {
            ["Memory:", memory, ..] if message.contains("Capacity:") => {
                self.memories.insert(id(memory), shorten(word_after(message, "Kind:")?, 40));
            }
            ["Affinity:", pair, ..] => {
                let (processor, memory) = pair.split_once("->")?;
                self.affinities.entry(id(processor)).or_default().push(id(memory));
            }
            ["on", "proc", processor, first, ..] if !line.is_cut => {
                let results = self.tasks.entry(id(processor)).or_default();
                results.extend(first.starts_with("seqwr:").then(String::new));
                *results.last_mut()? += &format!(" {}", shorten(message, 200));
            }
            ["copy", from, "->", to, bw, _, ..] if bw.starts_with("bw:") && !line.is_cut => {
                self.copies.push((id(from), id(to), shorten(message, 300)));
            }
            [_, "errors", "during", ..] => {
                let observation =
                    Observation::new(FindingKind::WrongValues, "memspeed read back wrong values");
                self.errors.get_or_insert(
                    observation.remedy("suspect that node's memory").at(line.number, line.text),
                );
            }
            _ => return None,
        }
        Some(())
    }
}

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let Some((_, message)) = line.text.split_once("{app}:") else { return LineMatch::Ignored };
        if message.trim() == "Realm memory speed test" {
            return if std::mem::replace(&mut self.has_started, true) {
                LineMatch::NextRun
            } else {
                LineMatch::Taken
            };
        }
        let is_taken = self.has_started && self.read_message(line, message).is_some();
        if is_taken { LineMatch::Taken } else { LineMatch::Ignored }
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &IdentityHints) -> Vec<Observation> {
        run.test = "memspeed".to_owned();
        let kind = |memory: &str| self.memories.get(memory).map_or("unknown", String::as_str);
        // Like pairs share a series, so that it means the same on any number of nodes.
        let mut series = IndexMap::new();
        for (from, to, text) in &self.copies {
            let link = if node_of(from) == node_of(to) { "local" } else { "remote" };
            add_row(
                &mut series,
                Labels::of([("from", kind(from)), ("to", kind(to)), ("link", link)]),
                &OF_COPIES,
                text,
            );
        }
        for (processor, results) in &self.tasks {
            let number = processor.get(6..).unwrap_or_default().trim_start_matches('0');
            for (memory, text) in self.affinities.get(processor).into_iter().flatten().zip(results)
            {
                add_row(
                    &mut series,
                    Labels::of([("memory", kind(memory)), ("processor", &format!("{number:0>1}"))]),
                    &OF_TASKS,
                    text,
                );
            }
        }
        run.series = series.into_values().collect();
        run.printed_rows = run.series.iter().map(|series| series.rows.len()).sum();
        let ranks = BTreeSet::from_iter(self.memories.keys().map(|id| node_of(id))).len() as u32;
        run.facts.ranks = Some(ranks).filter(|ranks| *ranks > 0);
        let mut observations = Vec::from_iter(self.errors);
        // It has no last line, but it copies between every pair.
        if (1..self.memories.len().pow(2)).contains(&self.copies.len()) {
            observations.push(Observation::cut_short("it ends before its last copy"));
        }
        observations
    }
}
