//! From a perftest's tables to series, with the same labels whichever release printed them.

use super::table::{BANDWIDTH, PerftestTable};
use super::transcript::Transcript;
use crate::model::{Label, Labels, Metric, MetricRole, Row, Series};

const GIB_IN_GB: f64 = 1.073_741_824;

/// Two tables with the same labels are told apart by their number.
pub fn all_series(seen: &Transcript) -> Vec<Series> {
    let tables = seen.tables.iter().filter(|table| !table.rows.is_empty());
    let mut all: Vec<Series> = Vec::new();
    for mut series in tables.flat_map(|table| series_of(table, seen)) {
        let is_twin = |other: &&Series| {
            other.metrics == series.metrics
                && other.labels.filter(|label| label.name != "table") == series.labels
        };
        match all.iter().filter(is_twin).count() {
            0 => {}
            twins => series.labels.push("table", twins + 1),
        }
        all.push(series);
    }
    all
}

fn series_of(table: &PerftestTable, seen: &Transcript) -> Vec<Series> {
    let labels = labels_of(table);
    if !table.pairs.is_empty() {
        let column = |at: usize| {
            table
                .rows
                .iter()
                .map(move |row| Row { size: row.size, values: vec![row.values[at].clone()] })
        };
        // With one pair, the series is the same as in the releases that know only one.
        let pair_label = |pair| {
            if table.pairs.len() == 1 { labels.clone() } else { labels.clone().with("pair", pair) }
        };
        let series = |(at, pair)| Series {
            labels: pair_label(pair),
            metrics: with_roles(&[BANDWIDTH]),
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
    vec![Series { labels, metrics: with_roles(&table.metrics), rows }]
}

/// A table's other figures follow from its first.
fn with_roles(columns: &[Metric]) -> Vec<Metric> {
    let mut metrics = columns.to_vec();
    if metrics[0].is_in_tables() {
        metrics[0].role = MetricRole::Tested;
    }
    metrics
}

/// The same labels for a curve, whichever printer and release it came from.
fn labels_of(table: &PerftestTable) -> Labels {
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
    let mut labels = Labels::from_iter(scope.map(|scope| Label::new("scope", scope)));
    labels.extend((!parts.is_empty()).then(|| Label::new("type", parts.join("-"))));
    labels.extend(redop.map(|redop| Label::new("redop", redop)));
    labels.extend(labels_in_title(&table.title).iter().flat_map(Labels::iter).cloned());
    labels
}

fn labels_in_title(title: &str) -> Option<Labels> {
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
        let split = |op| {
            Some(Labels::of([("type", rest.strip_suffix(op)?.strip_suffix('_')?), ("op", op)]))
        };
        return ATOMICS.into_iter().find_map(split);
    }
    match title {
        "barrier_device" | "barrier_all_device" | "sync_device" | "sync_all_device" => {
            Some(Labels::of([("call", title.trim_end_matches("_device"))]))
        }
        _ if title.ends_with("_bidi") => Some(Labels::of([("direction", "both")])),
        _ => title.strip_prefix("shmem_atomic_").map(|op| Labels::of([("op", op)])),
    }
}
