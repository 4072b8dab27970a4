//! A perftest's table: its columns from the header, and its rows in each printer's form.

use crate::model::{Bytes, Metric, MetricRole, Row, Unit, Value};
use crate::suites::reader::{RowError, is_integer};
use crate::util::Result;

pub const LATENCY: Metric = Metric::derived("latency", Unit::Microseconds);
pub const BANDWIDTH: Metric = Metric::derived("bandwidth", Unit::GigabytesPerSecond);
const MESSAGE_RATE: Metric = Metric::derived("message_rate", Unit::MegamessagesPerSecond);
const REPETITIONS: Metric = Metric::detail("repetitions", Unit::None);

#[derive(Default)]
pub struct PerftestTable {
    pub title: String,
    /// Its type, operation and scope, joined by `-` as in machine-readable mode.
    pub subtitle: String,
    pub metrics: Vec<Metric>,
    pub rows: Vec<Row>,
    /// Printed by a release that takes 2^30 bytes for a GB.
    pub has_binary_gigabytes: bool,
    /// The pair of PEs that each column is of, in a table with a column for each.
    pub pairs: Vec<String>,
}

/// The columns of a plain table: the size, perhaps a count, some labels, then numbers.
#[derive(Clone)]
pub struct Columns {
    has_count: bool,
    labels: usize,
    pub metrics: Vec<Metric>,
    /// The decimals of the last column, by which a whole number is told from a cut one.
    last_decimals: usize,
    /// 3.1 heads its third column `latency(us)` even over a bandwidth.
    pub has_unreliable_heading: bool,
    /// One bandwidth column for each pair of PEs.
    pub pairs: Vec<String>,
}

impl Columns {
    pub fn from_header(text: &str) -> Option<Self> {
        let has_old_heading = text.ends_with("latency(us)") && text.contains("scope");
        let text = text.replace(" (", "(").replace(" -> PE ", "->").replace("PE ", "PE");
        let mut names = text.split_whitespace().filter(|name| *name != "|").peekable();
        names.next_if_eq(&"size(B)")?;
        let has_count = names.next_if_eq(&"count").is_some();
        let labels = std::iter::from_fn(|| {
            names.next_if(|name| matches!(*name, "type" | "redop" | "scope"))
        })
        .count();
        let names: Vec<_> = names.collect();
        let mut columns = Self {
            has_count,
            labels,
            metrics: Vec::new(),
            last_decimals: if names.last()?.ends_with("(GB/s)") && names.len() > 1 { 3 } else { 6 },
            has_unreliable_heading: has_old_heading && labels == 1,
            pairs: names
                .iter()
                .filter_map(|name| Some(name.strip_prefix("PE")?.to_owned()))
                .collect(),
        };
        if columns.pairs.len() == names.len() {
            (columns.metrics, columns.last_decimals) = (vec![BANDWIDTH; names.len()], 2);
            return Some(columns);
        }
        for name in &names {
            let (name, unit) =
                name.strip_suffix(')').and_then(|name| name.split_once('(')).unwrap_or((name, ""));
            columns.metrics.push(metric(name, unit, columns.metrics.first())?);
        }
        if columns.metrics.last() == Some(&REPETITIONS) {
            columns.last_decimals = 0;
        }
        Some(columns)
    }

    /// For rows with no header above them. A lone value could be a latency or a bandwidth, so
    /// `lone` must say which.
    pub fn from_row(cells: &[&str], lone: Option<&Metric>) -> Option<Self> {
        let values = cells.iter().rev().take_while(|cell| cell.contains('.')).count();
        let count = if is_integer(cells.get(1)?) { "count" } else { "" };
        let header = match values {
            1 if count.is_empty() && *lone? == BANDWIDTH => "BW(GB/sec)",
            1 if count.is_empty() => "time(us)",
            3 => "latency(us) algbw(GB/s) busbw(GB/s)",
            5 => "latency(us) min_lat(us) max_lat(us) algbw(GB/s) busbw(GB/s)",
            _ => return None,
        };
        let labels = cells.len().checked_sub(1 + usize::from(!count.is_empty()) + values)?;
        let columns =
            Self::from_header(&format!("size(B) {count} {} {header}", "scope ".repeat(labels)))?;
        (labels > 0 && decimals(cells[cells.len() - values]) == 6).then_some(columns)
    }

    /// Whether a row's last number has all the decimals that its printer gives.
    pub fn ends_in_full(&self, row: &Row) -> bool {
        let last = row.values.last().and_then(Option::as_ref);
        self.last_decimals > 0
            && last.is_some_and(|value| decimals(value.printed()) == self.last_decimals)
    }

    /// The row's subtitle and values. `may_be_cut` demands proof that its last number is whole.
    pub fn read(&self, cells: &[&str], may_be_cut: bool) -> Result<(String, Row), RowError> {
        let (size, rest) = cells.split_first().ok_or(RowError::TooShort)?;
        let rest = match rest {
            [count, rest @ ..] if self.has_count && is_integer(count) => rest,
            [_, ..] if self.has_count => return Err(RowError::Wrong),
            _ => rest,
        };
        // A label may be empty or hold a space, so they are counted and not assumed.
        let is_label = |cell: &&&str| cell.parse::<f64>().is_err() && **cell != "NA";
        let (labels, numbers) = rest.split_at(rest.iter().take_while(is_label).count());
        let is_word = |label: &&str| {
            label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        if labels.len() > self.labels + 2
            || !labels.iter().all(is_word)
            || numbers.len() > self.metrics.len()
        {
            return Err(RowError::Wrong);
        }
        let last_is_short = numbers.last().is_some_and(|last| decimals(last) < self.last_decimals);
        if numbers.len() < self.metrics.len() || may_be_cut && last_is_short {
            return Err(RowError::TooShort);
        }
        let value = |(cell, metric): (&&str, &Metric)| match *cell {
            cell if cell == "NA" || Value::is_undefined(cell) => Some(None),
            // Nothing shows whether a count was cut, so it is left out.
            _ if may_be_cut && *metric == REPETITIONS => Some(None),
            _ if *metric != REPETITIONS && !cell.contains('.') => None,
            _ => Value::parse(cell).map(Some),
        };
        let values = numbers
            .iter()
            .zip(&self.metrics)
            .map(value)
            .collect::<Option<_>>()
            .ok_or(RowError::Wrong)?;
        let size = Some(Bytes(size.parse().map_err(|_| RowError::Wrong)?));
        Ok((labels.join("-").replace("-_", " _"), Row { size, values }))
    }
}

fn decimals(cell: &str) -> usize {
    cell.split_once('.').map_or(0, |(_, decimals)| decimals.len())
}

/// Our metric for a printed name and unit. Statistics are named after the table's `main` metric.
pub fn metric(name: &str, unit: &str, main: Option<&Metric>) -> Option<Metric> {
    let (unit, _) = Unit::convert(unit).filter(|(_, factor)| *factor == 1.0)?;
    let statistic =
        |kind| Some(Metric::named(format!("{kind}_{}", main?.name), unit, MetricRole::Detail));
    match (name, unit) {
        ("repetitions", _) => Some(REPETITIONS),
        ("algbw" | "busbw", _) => Some(Metric::named(name.to_owned(), unit, MetricRole::Derived)),
        ("min" | "min_lat", _) => statistic("min"),
        ("max" | "max_lat", _) => statistic("max"),
        ("stddev", _) => statistic("stddev"),
        (_, Unit::Microseconds) => Some(LATENCY),
        (_, Unit::GigabytesPerSecond) => Some(BANDWIDTH),
        (_, Unit::MegamessagesPerSecond) => Some(MESSAGE_RATE),
        _ => None,
    }
}

/// One line of machine-readable mode.
pub struct MachineRow<'a> {
    pub title: &'a str,
    pub subtitle: &'a str,
    pub metrics: Vec<Metric>,
    pub row: Row,
}

impl<'a> MachineRow<'a> {
    /// Reads what follows `&&&& PERF ` or `&&&& PERF_STATS `.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (names, rest) = text.split_once("___size__")?;
        let (title, subtitle) = names.split_once("___")?;
        let (size, rest) = rest.split_once("___")?;
        let unit = |signed: &'a str| signed.strip_prefix(['+', '-']);
        let (metrics, values) = match rest.split_whitespace().collect::<Vec<_>>()[..] {
            [name, value, signed] => {
                (vec![metric(name, unit(signed)?, None)?], vec![Some(Value::parse(value)?)])
            }
            [name, signed, mean, stddev, min, max, repetitions] => {
                let main = metric(name, unit(signed)?, None)?;
                let statistics =
                    ["stddev", "min", "max"].map(|name| metric(name, unit(signed)?, Some(&main)));
                let metrics = [Some(main)].into_iter().chain(statistics).chain([Some(REPETITIONS)]);
                let values = [mean, stddev, min, max, repetitions]
                    .map(|pair| Value::parse(pair.split_once('=')?.1));
                values[0].as_ref()?;
                (metrics.collect::<Option<_>>()?, values.to_vec())
            }
            _ => return None,
        };
        Some(Self {
            title,
            subtitle,
            metrics,
            row: Row { size: Some(Bytes(size.parse().ok()?)), values },
        })
    }
}
