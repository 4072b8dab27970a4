//! The file of floors: a YAML list, or a table as a spreadsheet saves it.

use std::path::Path;

use crate::config::yaml::Node;
use crate::config::{Error, Result, WithContext, names, text};
use crate::measurement::{Placement, Unit};
use crate::suites::{self, SizeRange};

const KEYS: [&str; 9] =
    ["test", "nodes", "size", "minimum", "maximum", "metric", "series", "placement", "variant"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Floor {
    pub benchmark: String,
    pub nodes: Option<u32>,
    pub sizes: Option<SizeRange>,
    pub limit: Limit,
    /// Known if the limit was written with one.
    pub unit: Option<Unit>,
    pub metric: Option<String>,
    pub placement: Option<Placement>,
    /// Words that the series and the variant must have.
    pub series: String,
    pub variant: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Minimum(f64),
    Maximum(f64),
}

impl Default for Limit {
    fn default() -> Self {
        Self::Minimum(0.0)
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|other| own.eq_ignore_ascii_case(other)))
}

pub fn is_floors_file(path: &Path) -> bool {
    has_extension(path, &["yaml", "yml", "csv", "tsv"])
}

pub fn load(path: &Path) -> Result<Vec<Floor>> {
    let floors =
        if has_extension(path, &["csv", "tsv"]) { read_table(path)? } else { read_yaml(path)? };
    if floors.is_empty() {
        return Err(Error::new(format!("{} holds no floor", path.display()))
            .hint("give each a test, nodes, size and minimum"));
    }
    Ok(floors)
}

fn read_yaml(path: &Path) -> Result<Vec<Floor>> {
    let root = Node::read(path)?;
    let is_wrapped = root.is_map()
        && root
            .entries()?
            .iter()
            .any(|(key, _)| key.text().is_ok_and(|key| names::same(key, "floors")));
    let list = match is_wrapped {
        true => root
            .fields(&["floors"])?
            .require("floors", "[{ test: all_reduce, minimum: 400 }]")?
            .clone(),
        false => root,
    };
    let read = |node: &Node| {
        let (fields, mut draft) = (node.fields(&KEYS)?, Draft::default());
        for key in KEYS {
            fields.read(key, |value| value.read_with(|text| draft.set(key, text)))?;
        }
        draft.finish().map_err(|error| node.locate(error))
    };
    list.items().iter().filter(|node| !node.is_empty()).map(read).collect()
}

fn read_table(path: &Path) -> Result<Vec<Floor>> {
    let text = text::read(path)?;
    let is_remark =
        |line: &str| line.trim().is_empty() || line.starts_with('#') || line.starts_with("sep=");
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !is_remark(line));
    let Some((number, header)) = lines.next() else { return Ok(Vec::new()) };
    let delimiter = [b'\t', b';'].into_iter().find(|mark| header.contains(char::from(*mark)));
    let cells = |line: &str| -> Result<Vec<String>> {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).delimiter(delimiter.unwrap_or(b','));
        let record = builder.from_reader(line.as_bytes()).into_records().next();
        let record = record.transpose().map_err(Error::new)?.unwrap_or_default();
        Ok(record.iter().map(|cell| cell.trim().to_owned()).collect())
    };
    let key = |name: &String| {
        (!name.is_empty()).then(|| names::resolve("column", name, &KEYS)).transpose()
    };
    let keys = cells(header).and_then(|names| names.iter().map(key).collect::<Result<Vec<_>>>());
    let keys = keys.context(format!("{}:{number}", path.display()))?;
    let read = |line: &str| {
        let (cells, mut draft) = (cells(line)?, Draft::default());
        for (at, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let key = keys.get(at).copied().flatten().ok_or_else(|| {
                Error::new(format!("`{cell}` is under no heading"))
                    .hint("write a decimal point, not a comma, and give every column a name")
            })?;
            draft.set(key, cell)?;
        }
        cells.iter().any(|cell| !cell.is_empty()).then(|| draft.finish()).transpose()
    };
    let floors =
        lines.map(|(number, line)| read(line).context(format!("{}:{number}", path.display())));
    floors.filter_map(Result::transpose).collect()
}

#[derive(Default)]
struct Draft {
    floor: Floor,
    limits: Vec<Limit>,
}

impl Draft {
    fn set(&mut self, key: &str, text: &str) -> Result<()> {
        let floor = &mut self.floor;
        match key {
            "test" => floor.benchmark = benchmark(text)?,
            "nodes" => floor.nodes = Some(nodes(text)?),
            "size" => floor.sizes = Some(text.parse()?),
            "metric" => floor.metric = Some(text.to_owned()),
            "series" => floor.series = text.to_owned(),
            "variant" => floor.variant = text.to_owned(),
            "placement" => floor.placement = Some(text.parse()?),
            _ => {
                let (number, unit) = quantity(text)?;
                floor.unit = unit;
                self.limits
                    .push(if key == "minimum" { Limit::Minimum } else { Limit::Maximum }(number));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Floor> {
        match self.limits[..] {
            _ if self.floor.benchmark.is_empty() => {
                Err(Error::new("`test` is missing").hint("name one, such as nccl/all_reduce"))
            }
            [Limit::Minimum(_)] if self.floor.unit == Some(Unit::Microseconds) => {
                Err(Error::new("a time can't have a minimum").hint("write `maximum`"))
            }
            [limit] => Ok(Floor { limit, ..self.floor }),
            [_, _, ..] => Err(Error::new("a floor can't have both `minimum` and `maximum`")
                .hint("write two floors")),
            [] => Err(Error::new("a floor needs either `minimum` or `maximum`")
                .hint("give a minimum for a bandwidth, or a maximum for a latency")),
        }
    }
}

fn benchmark(typed: &str) -> Result<String> {
    match typed.split_once('/') {
        Some((suite, name)) if names::same(suite, "custom") => {
            Ok(suites::custom_benchmark(name).name)
        }
        _ => suites::select_one(typed).map(|found| found.name.clone()).map_err(|error| {
            let usual = error.hint.clone().unwrap_or_default();
            error.hint(format!("{usual} (a command of your own is `custom/NAME`)"))
        }),
    }
}

fn nodes(typed: &str) -> Result<u32> {
    let count = typed.trim_end_matches(".0").parse().ok().filter(|count| *count > 0);
    count.ok_or_else(|| {
        Error::new(format!("`{typed}` is not a number of nodes")).hint("write 2, say")
    })
}

/// A number in our unit, and that unit if one was written.
fn quantity(typed: &str) -> Result<(f64, Option<Unit>)> {
    let is_figure = |c: char| c.is_ascii_digit() || matches!(c, '.' | 'e' | 'E' | '+' | '-');
    let (figure, unit) = typed.split_at(typed.find(|c| !is_figure(c)).unwrap_or(typed.len()));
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
