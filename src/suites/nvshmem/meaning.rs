//! What a perftest's tables mean: which test they are of, whether they are all there, and which of
//! their numbers measure nothing.

use std::collections::BTreeMap;

use super::NAME;
use super::table::{BANDWIDTH, Table};
use crate::config::Version;
use crate::measurement::{Bytes, Finding, Row, Run, Series, Status, Unit};
use crate::suites::log::Clues;
use crate::suites::{Benchmark, Ranks};

const GIB_IN_GB: f64 = 1.073_741_824;
const SIZE_OPTIONS: [&str; 3] = ["min_size", "max_size", "step_factor"];

/// What one run printed.
#[derive(Default)]
pub struct Transcript {
    pub tables: Vec<Table>,
    /// The banner's options, and the number of banners.
    pub options: BTreeMap<String, String>,
    pub banners: usize,
    /// Each PE's index on its node.
    pub local_ranks: BTreeMap<u32, u32>,
    /// How many processes said that they were PE 0.
    pub copies: usize,
    pub gpu: Option<String>,
    pub version: Option<Version>,
    /// Titles of machine-readable mode, which are all that an empty table leaves there.
    pub bare_titles: usize,
    pub is_boxed: bool,
    pub has_died: bool,
    pub lacks_header: bool,
    pub has_placeholder_bandwidths: bool,
}

impl Transcript {
    /// Takes in the banners of PEs whose output came late.
    pub fn absorb(&mut self, late: Self) {
        self.banners += late.banners;
        self.copies += late.copies;
        self.local_ranks.extend(late.local_ranks);
        self.gpu = self.gpu.take().or(late.gpu);
        self.version = self.version.take().or(late.version);
        if self.options.is_empty() {
            self.options = late.options;
        }
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.option(name)?.parse().ok()
    }

    fn is_older_than(&self, version: &str) -> bool {
        self.version
            .as_ref()
            .zip(version.parse().ok())
            .is_some_and(|(own, other)| own.compare(&other).is_lt())
    }
}

pub fn interpret(seen: Transcript, candidates: &[&Benchmark], clues: &Clues, run: &mut Run) {
    let test = identify(&seen, candidates, clues, run);
    run.suite = NAME.to_owned();
    let title = seen.tables.first().map(|table| table.title.as_str());
    // Tests that print the same table are checked alike, but neither may get the other's figures.
    let name = test.map(Benchmark::test).or(title).filter(|_| !run.has_finding("ambiguous-test"));
    run.test = name.unwrap_or_default().to_owned();
    run.printed_rows = seen.tables.iter().map(|table| table.rows.len()).sum();
    run.facts.gpu = seen.gpu.clone();
    let arguments = seen.options.iter().filter(|(name, _)| !SIZE_OPTIONS.contains(&name.as_str()));
    run.facts.arguments.extend(arguments.map(|(name, value)| (name.clone(), value.clone())));
    judge(&seen, test, run);
    // A log that lacks some PEs' lines can't tell how many there were, and any cut log may.
    let pes = seen.local_ranks.len() as u32;
    let is_whole =
        run.printed_rows > 0 && !run.has_finding("cut-short") && seen.banners <= pes as usize;
    let least = if test.is_some_and(|test| test.ranks == Ranks::Pair) { 2 } else { 1 };
    if is_whole && pes >= least && seen.local_ranks.keys().copied().eq(0..pes) {
        run.findings
            .extend((pes == 1 && run.test != "host/init/malloc").then(Finding::single_rank));
        run.facts.ranks = Some(pes);
        run.facts.nodes =
            Some(seen.local_ranks.values().filter(|local| **local == 0).count() as u32);
    }
    for table in seen.tables.iter().filter(|table| !table.rows.is_empty()) {
        for mut series in series_of(table, &seen) {
            let is_twin = |other: &&Series| {
                other.label.starts_with(&series.label)
                    && other.metrics == series.metrics
                    && (other.label == series.label
                        || other.label[series.label.len()..].trim_start().starts_with("table="))
            };
            let twins = run.series.iter().filter(is_twin).count();
            if twins > 0 {
                series.label =
                    format!("{} table={}", series.label, twins + 1).trim_start().to_owned();
            }
            run.series.push(series);
        }
    }
    mark_defects(&seen, test.map_or("", Benchmark::program), run);
}

fn identify<'b>(
    seen: &Transcript,
    candidates: &[&'b Benchmark],
    clues: &Clues,
    run: &mut Run,
) -> Option<&'b Benchmark> {
    let has_title = seen.tables.iter().any(|table| !table.title.is_empty());
    let first = seen.tables.iter().find(|table| !table.rows.is_empty());
    // Some tests share titles, and differ in their rows.
    let rows_fit = |test: &&Benchmark| {
        let Some(table) = first else { return true };
        let is_tile = table.subtitle.starts_with("fp16") || table.subtitle.starts_with("float");
        match test.program() {
            "shmem_g_latency" => table.subtitle == "None",
            "shmem_get_latency" => table.subtitle != "None",
            "shmem_atomic_latency" => table.metrics.len() != 3,
            "fcollect_latency" | "reduction_latency" => !is_tile,
            name => !name.starts_with("tile_") || is_tile,
        }
    };
    let fitting: Vec<_> = candidates.iter().copied().filter(rows_fit).collect();
    let names: Vec<_> = fitting.iter().map(|test| test.test()).collect();
    let named = candidates.iter().find(|test| Some(test.test()) == clues.named(NAME)).copied();
    if let Some(name) = named.map(Benchmark::test).or_else(|| clues.settle(NAME, &names)) {
        return candidates.iter().copied().find(|test| test.test() == name);
    }
    let is_told_by_columns =
        fitting.first().is_some_and(|test| test.program() == "shmem_atomic_latency");
    if first.is_some() && (!has_title || fitting.len() > 1 && !is_told_by_columns) {
        let cause = match has_title {
            true => format!("{} print the same table, so the test is unknown", names.join(" and ")),
            false => "the table's title is missing, so the test is unknown".to_owned(),
        };
        run.findings.push(Finding::new("ambiguous-test", Status::Ok, cause).remedy("pass --test"));
    }
    fitting.first().copied().filter(|_| has_title)
}

fn judge(seen: &Transcript, test: Option<&Benchmark>, run: &mut Run) {
    if seen.copies > 1 && seen.local_ranks.len() == 1 {
        let cause = format!(
            "{} processes each took themselves for PE 0: the bootstrap doesn't match the launcher",
            seen.copies
        );
        let remedy = "under `srun --mpi=pmix` set NVSHMEM_BOOTSTRAP_PMI=PMIX; under mpirun, NVSHMEMTEST_USE_MPI_LAUNCHER=1";
        run.findings.push(Finding::new("wrong-ranks", Status::Invalid, cause).remedy(remedy));
    }
    if run.status() == Status::Failed {
        return;
    }
    match missing_part(seen, test) {
        Some(part) => run.findings.push(Finding::new("cut-short", Status::Incomplete, part)),
        None if run.printed_rows == 0 => {
            let remedy = "widen the range of sizes: some collectives leave out the largest";
            run.findings.push(
                Finding::new("no-rows", Status::Failed, "every table is empty").remedy(remedy),
            );
        }
        None => {}
    }
    if test.is_some_and(|test| matches!(test.program(), "barrier_latency" | "sync_latency")) {
        run.findings.push(Finding::new(
            "size-is-threads",
            Status::Ok,
            "in this test, the size is the number of threads in a block",
        ));
    }
}

/// No perftest prints a footer, so a whole log is told by its tables and their last size.
fn missing_part(seen: &Transcript, test: Option<&Benchmark>) -> Option<String> {
    let Some(last) = seen.tables.last() else {
        return Some("the log ends before any result".to_owned());
    };
    if seen.lacks_header || !seen.is_boxed && seen.banners == 0 && seen.local_ranks.is_empty() {
        return Some("this is an excerpt: the start of the run is missing".to_owned());
    }
    let test = test.filter(|_| !seen.is_boxed)?;
    let is_default = |name, default| seen.option(name).is_none_or(|value| value == default);
    let narrows = test.honours("scope") && !is_default("threadgroup_scope", "all_scopes")
        || !is_default("atomic_op", "inc");
    let found = seen.tables.len().max(seen.bare_titles);
    if let Some(expected) = test.tables.filter(|expected| found < *expected && !narrows) {
        return Some(format!("the log ends after {found} of this test's {expected} tables"));
    }
    let last_size = last.rows.last().and_then(|row| row.size).map(|size| size.0);
    if last_size.is_none() && (test.tables == Some(1) || !test.honours("sizes")) {
        return Some("the log ends before its table's first row".to_owned());
    }
    let ends_early = match (seen.number("max_size"), seen.number("step_factor"), &seen.tables[..]) {
        _ if !test.honours("sizes") || narrows => false,
        (Some(largest), Some(step), _) => {
            // The device collectives count in elements for each PE, and may stop a step short.
            let is_collective =
                test.test().starts_with("device/") && !test.test().contains("pt-to-pt");
            let slack = if is_collective
                && !matches!(test.program(), "alltoall_latency" | "bcast_latency")
            {
                step
            } else {
                1
            };
            let reached = last_size.or(seen.number("min_size")).unwrap_or(0);
            reached.saturating_mul(step).saturating_mul(slack) <= largest
        }
        (.., [.., before, _]) => last.rows.len() < before.rows.len(),
        _ => false,
    };
    ends_early.then(|| "the last table ends before the largest size".to_owned())
}

fn series_of(table: &Table, seen: &Transcript) -> Vec<Series> {
    let label = label(table);
    if !table.pairs.is_empty() {
        let column = |at: usize| {
            table
                .rows
                .iter()
                .map(move |row| Row { size: row.size, values: vec![row.values[at].clone()] })
        };
        // With one pair, the series is the same as in the releases that know only one.
        let pair_label = |pair| {
            if table.pairs.len() == 1 {
                label.clone()
            } else {
                format!("{label} pair={pair}").trim().to_owned()
            }
        };
        let series = |(at, pair)| Series {
            label: pair_label(pair),
            metrics: vec![BANDWIDTH],
            rows: column(at).collect(),
        };
        return table.pairs.iter().enumerate().map(series).collect();
    }
    let is_old = table.has_binary_gigabytes
        || seen.is_older_than("3.2")
        || matches!(table.title.as_str(), "shmem_put_bw" | "shmem_get_bw");
    let factor = if is_old && table.metrics[0] == BANDWIDTH { GIB_IN_GB } else { 1.0 };
    let mut rows = table.rows.clone();
    for row in &mut rows {
        row.values.resize(table.metrics.len(), None);
        row.values[0] = row.values[0].take().and_then(|value| value.scaled(factor));
    }
    vec![Series { label, metrics: table.metrics.clone(), rows }]
}

/// The same words for a curve, whichever printer and release it came from.
fn label(table: &Table) -> String {
    const OPERATIONS: [&str; 7] = ["sum", "prod", "and", "or", "xor", "min", "max"];
    let mut parts: Vec<_> =
        table.subtitle.split('-').filter(|part| !matches!(*part, "" | "None" | "AG")).collect();
    let scope = match parts.last().map(|part| part.to_lowercase()).as_deref() {
        Some("t" | "thread") => Some("thread".to_owned()),
        Some("w" | "warp") => Some("warp".to_owned()),
        Some("g") => Some("warpgroup".to_owned()),
        Some("b" | "block") => Some("block".to_owned()),
        Some(other) if other.ends_with("_on_stream") => Some(other.to_owned()),
        _ => None,
    };
    parts.truncate(parts.len() - usize::from(scope.is_some()));
    let redop = parts.pop_if(|part| OPERATIONS.contains(part));
    let mut words: Vec<_> = scope.iter().map(|scope| format!("scope={scope}")).collect();
    words.extend((!parts.is_empty()).then(|| format!("type={}", parts.join("-"))));
    words.extend(redop.map(|redop| format!("redop={redop}")));
    words.extend(words_in_title(&table.title));
    words.join(" ")
}

fn words_in_title(title: &str) -> Option<String> {
    const ATOMICS: [&str; 13] = [
        "fetch_inc",
        "fetch_add",
        "fetch_and",
        "fetch_or",
        "fetch_xor",
        "compare_swap",
        "inc",
        "add",
        "and",
        "xor",
        "or",
        "set",
        "swap",
    ];
    if let Some(rest) = title.strip_prefix("shmem_at_").and_then(|rest| rest.strip_suffix("_lat")) {
        let rest = rest.trim_end_matches("_ping");
        let split =
            |op| Some(format!("type={} op={op}", rest.strip_suffix(op)?.strip_suffix('_')?));
        return ATOMICS.into_iter().find_map(split);
    }
    match title {
        "barrier_device" | "barrier_all_device" | "sync_device" | "sync_all_device" => {
            Some(format!("call={}", title.trim_end_matches("_device")))
        }
        _ if title.ends_with("_bidi") => Some("direction=both".to_owned()),
        _ => title.strip_prefix("shmem_atomic_").map(|op| format!("op={op}")),
    }
}

fn mark_defects(seen: &Transcript, program: &str, run: &mut Run) {
    let first_size = run
        .series
        .iter()
        .filter_map(|series| Some((series.label.clone(), series.rows.first()?.size)))
        .collect::<BTreeMap<_, _>>();
    let is_later = |label: &str, size| first_size.get(label).is_some_and(|first| size > *first);
    if seen.has_placeholder_bandwidths {
        run.mark("the test prints 1 in place of a bandwidth", |_, _, metric| {
            metric.unit == Unit::GigabytesPerSecond
        });
    }
    match program {
        "shmem_put_bw" | "shmem_get_bw" => {
            // Each block, warp or thread moves its share of the doubles, rounded down.
            let threads = seen.number("threads per cta").unwrap_or(256);
            let sharers = match seen
                .option("threadgroup_scope")
                .filter(|_| program == "shmem_put_bw" && !seen.is_older_than("3.5"))
            {
                Some("thread") => threads,
                Some("warp") => threads.div_ceil(32),
                _ => 1,
            };
            let least = Bytes(
                seen.number("number of ctas")
                    .unwrap_or(32)
                    .saturating_mul(sharers)
                    .saturating_mul(8),
            );
            run.mark("no data moves below 8 bytes for each CTA", |_, size, _| size < Some(least));
        }
        "shmem_g_bw" if seen.is_older_than("3.5") && seen.option("datatype") == Some("int") => {
            run.mark("with type int, this release moves four times the stated size", |_, _, _| {
                true
            });
        }
        "shmem_g_latency" if run.facts.nodes == Some(1) => {
            run.mark("within a node, this test times cache hits", |_, _, _| true);
        }
        "reducescatter_latency" => {
            run.mark("the test moves one element whatever the size", |label, size, metric| {
                metric.unit == Unit::GigabytesPerSecond || is_later(label, size)
            });
        }
        "reduction_latency" if seen.number("step_factor").is_some_and(|step| step != 2) => {
            run.mark("the test doubles the size but labels it by the step", |label, size, _| {
                is_later(label, size)
            });
        }
        "fcollect_latency"
            if seen
                .number("min_size")
                .zip(run.facts.ranks)
                .is_some_and(|(first, pes)| first >= 8 * u64::from(pes)) =>
        {
            run.mark("this table starts at the smallest size asked for, but is labelled from one element", |label, _, _| {
                matches!(label, "scope=thread type=32-bit" | "scope=warp type=32-bit")
            });
        }
        "barrier_latency"
            if seen.number("iterations").is_none()
                || seen.number("iterations") != seen.number("warmup iterations") =>
        {
            run.mark("the test times the warm-up count here", |label, _, _| {
                label == "scope=block call=barrier_all"
            });
        }
        _ => {}
    }
}
