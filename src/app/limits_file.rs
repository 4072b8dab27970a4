//! The file of limits: a YAML list, or a table as a spreadsheet saves it.

use std::collections::HashMap;
use std::path::Path;

use super::limits_table;
use crate::model::{Bound, Limit, Placement, SizeRange, Unit};
use crate::suites;
use crate::util::yaml::{self, Count, FromYaml, Located, Node, yaml_struct};
use crate::util::{Error, Result, names, numbers};

yaml_struct! {
    struct LimitFile {
        /// The benchmark.
        test: Located<String> = "nccl/all_reduce",
        /// Only its runs on this many nodes.
        nodes: Option<Count<{ u32::MAX }>>,
        /// The size, or the range of sizes, at which the limit holds. By default, the best size.
        size: Option<SizeRange>,
        /// The lowest value that passes.
        minimum: Option<Amount>,
        /// The highest value that passes.
        maximum: Option<Amount>,
        /// The metric, where the default is not the one that is meant.
        metric: Option<String>,
        /// Words that the series must have.
        series: Option<String>,
        /// Only its runs with this placement.
        placement: Option<Placement>,
        /// Words that the variant must have.
        variant: Option<String>,
    }
}

/// A number in our unit, and that unit if one was written.
struct Amount(f64, Option<Unit>);

impl FromYaml for Amount {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(quantity).map(|(number, unit)| Self(number, unit))
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| {
        extensions.iter().any(|other| extension.eq_ignore_ascii_case(other))
    })
}

pub fn is_limits_file(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "csv", "tsv"])
}

/// `notes` gets what was skipped.
pub fn load(path: &Path, notes: &mut Vec<String>) -> Result<Vec<Limit>> {
    let nodes = if has_extension(path, &["csv", "tsv"]) {
        limits_table::read(path, LimitFile::KEYS, notes)?
    } else {
        yaml::read_file(path)?.items().iter().filter(|node| !node.is_empty()).cloned().collect()
    };
    if nodes.is_empty() {
        return Err(Error::new(format!("{} holds no limit", path.display()))
            .hint("give each a test, nodes, size and minimum"));
    }
    let mut benchmarks = HashMap::new();
    nodes.iter().map(|node| read_limit(node, &mut benchmarks)).collect()
}

/// `benchmarks` has the full name for each that was typed so far, as searching the catalogues is slow.
fn read_limit(node: &Node, benchmarks: &mut HashMap<String, String>) -> Result<Limit> {
    let file = LimitFile::from_yaml(node)?;
    let (bound, unit) = match (file.minimum, file.maximum) {
        (Some(Amount(_, Some(Unit::Microseconds))), None) => {
            return Err(node.error("a time can't have a minimum").hint("write `maximum`"));
        }
        (Some(Amount(number, unit)), None) => (Bound::Minimum(number), unit),
        (None, Some(Amount(number, unit))) => (Bound::Maximum(number), unit),
        (Some(_), Some(_)) => {
            return Err(node
                .error("a limit can't have both `minimum` and `maximum`")
                .hint("write two limits"));
        }
        (None, None) => {
            return Err(node
                .error("a limit needs either `minimum` or `maximum`")
                .hint("give a minimum for a bandwidth, or a maximum for a latency"));
        }
    };
    let words = |text: Option<String>| {
        text.unwrap_or_default().split_whitespace().map(str::to_owned).collect()
    };
    if !benchmarks.contains_key(&file.test.value) {
        benchmarks.insert(file.test.value.clone(), file.test.node.read_with(benchmark)?);
    }
    Ok(Limit {
        benchmark: benchmarks[&file.test.value].clone(),
        nodes: file.nodes.map(|count| count.0),
        sizes: file.size,
        bound,
        unit,
        metric: file.metric,
        placement: file.placement,
        series: words(file.series),
        variant: words(file.variant),
    })
}

fn benchmark(typed: &str) -> Result<String> {
    match typed.split_once('/') {
        Some((suite, name)) if names::same(suite, "custom") => {
            Ok(suites::custom_benchmark(name, Default::default()).name)
        }
        _ => suites::select_one(typed).map(|found| found.name.clone()).map_err(|error| {
            let default = error.hint.clone().unwrap_or_default();
            error.hint(format!("{default} (a command of your own is `custom/NAME`)"))
        }),
    }
}

fn quantity(typed: &str) -> Result<(f64, Option<Unit>)> {
    let plain = numbers::with_decimal_point(typed, false)?;
    let is_figure = |c: char| c.is_ascii_digit() || matches!(c, '.' | 'e' | 'E' | '+' | '-');
    let (figure, unit) = plain.split_at(plain.find(|c| !is_figure(c)).unwrap_or(plain.len()));
    let number = figure.parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
    let unit = unit.trim().replace(['\u{b5}', '\u{3bc}'], "u");
    let converted = match unit.as_str() {
        "" => Some((None, 1.0)),
        "Gb/s" | "Gbps" | "Gbit/s" => Some((Some(Unit::GigabytesPerSecond), 1.0 / 8.0)),
        unit => Unit::convert(unit).map(|(unit, factor)| (Some(unit), factor)),
    };
    number.zip(converted).map(|(number, (unit, factor))| (number * factor, unit)).ok_or_else(|| {
        Error::new(format!("`{typed}` is not a limit"))
            .hint("write a number above 0, perhaps with its unit: 400, 400 GB/s, 25.5 us")
    })
}
