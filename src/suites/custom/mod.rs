//! Any command as a benchmark, with a regular expression for each of its metrics.

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::log::{Claim, Clues, Hints, Line, Reader};
use super::{Benchmark, Invocation, OptionSpec, Ranks, Request, Suite};
use crate::config::yaml::Node;
use crate::config::{Error, Result, names};
use crate::measurement::{Bytes, Finding, Metric, Row, Run, Series, Status, Unit, Value};

const NAME: &str = "custom";
const UNITS: &str = "ns, us, ms, s, MB/s, MiB/s, GB/s, GiB/s, GFlop/s, Mmsg/s or %";

pub struct Custom;

/// The benchmark `custom/NAME`.
pub fn custom_benchmark(name: &str) -> Benchmark {
    Benchmark {
        name: format!("{NAME}/{}", names::slug(name)),
        ranks: Ranks::PerNode,
        ..Benchmark::default()
    }
}

impl Suite for Custom {
    fn name(&self) -> &'static str {
        NAME
    }

    fn benchmarks(&self) -> Result<&'static [Benchmark]> {
        Ok(&[])
    }

    fn options(&self) -> &'static [OptionSpec] {
        &[]
    }

    /// `{name}` in the command stands for that value of `args`.
    fn invocation(&self, _: &Benchmark, request: &Request) -> Result<Invocation> {
        let fill = |word: &String| {
            let mut parts = word.split('{');
            let start = parts.next().unwrap_or_default().to_owned();
            parts.fold(start, |filled, part| {
                let known = part
                    .split_once('}')
                    .and_then(|(name, rest)| Some((request.options.get(name)?, rest)));
                known.map_or_else(
                    || format!("{filled}{{{part}"),
                    |(value, rest)| format!("{filled}{value}{rest}"),
                )
            })
        };
        Ok(Invocation {
            command: request.command.iter().map(fill).collect(),
            ..Invocation::default()
        })
    }

    fn reader(&self, hints: Hints) -> Result<Box<dyn Reader>> {
        let patterns = hints.metrics.iter().flat_map(|metrics| &metrics.0);
        Ok(Box::new(RunReader(patterns.map(Matcher::new).collect::<Result<_>>()?)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics(Vec<MetricPattern>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct MetricPattern {
    name: String,
    /// The unit that the command prints.
    unit: String,
    /// Its groups are `value` and, if the command has sizes, `size`.
    pattern: String,
}

impl Metrics {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn read(node: &Node) -> Result<Self> {
        let read = |(name, node): &(Node, Node)| {
            let fields = node.fields(&["pattern", "unit"])?;
            let pattern = MetricPattern {
                name: name.string()?,
                unit: fields.require("unit", "us")?.string()?,
                pattern: fields
                    .require("pattern", r"'^(?<size>\d+)\s+(?<value>[\d.]+)$'")?
                    .string()?,
            };
            Matcher::new(&pattern).map(|_| pattern).map_err(|error| node.locate(error))
        };
        node.entries()?.iter().map(read).collect::<Result<_>>().map(Self)
    }
}

struct Matcher {
    regex: Regex,
    factor: f64,
    series: Series,
}

impl Matcher {
    fn new(pattern: &MetricPattern) -> Result<Self> {
        let regex =
            RegexBuilder::new(&pattern.pattern).size_limit(1 << 20).build().map_err(|error| {
                Error::new("the pattern is not a valid regular expression")
                    .excerpt(error.to_string().lines().skip(1))
                    .hint("write it in single quotes, so that YAML leaves its backslashes alone")
            })?;
        if !regex.capture_names().any(|name| name == Some("value")) {
            return Err(Error::new("the pattern has no group named `value`")
                .hint(r"mark the number as in (?<value>[\d.]+)"));
        }
        let (unit, factor) = Unit::convert(&pattern.unit).ok_or_else(|| {
            Error::new(format!("unknown unit `{}`", pattern.unit))
                .hint(format!("choose from: {UNITS}"))
        })?;
        let metric = Metric { name: pattern.name.clone().into(), unit, headline: true };
        Ok(Self { regex, factor, series: Series { metrics: vec![metric], ..Series::default() } })
    }

    fn row(&self, text: &str) -> Option<Option<Row>> {
        let groups = self.regex.captures(text)?;
        let read = || {
            let size =
                groups.name("size").map(|size| size.as_str().parse::<Bytes>()).transpose().ok()?;
            let value = Value::parse(groups.name("value")?.as_str())?.scaled(self.factor)?;
            Some(Row { size, values: vec![Some(value)] })
        };
        Some(read())
    }
}

struct RunReader(Vec<Matcher>);

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> Claim {
        let rows: Vec<_> = self.0.iter().map(|matcher| matcher.row(line.text)).collect();
        if rows.iter().all(Option::is_none) {
            return Claim::Ignored;
        }
        if rows.contains(&Some(None)) {
            return Claim::BrokenRow;
        }
        for (matcher, row) in self.0.iter_mut().zip(rows) {
            matcher.series.rows.extend(row.flatten());
        }
        Claim::Taken
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &Clues) {
        run.printed_rows =
            self.0.iter().map(|matcher| matcher.series.rows.len()).max().unwrap_or(0);
        for Matcher { series, .. } in self.0 {
            if series.rows.is_empty() {
                let cause = format!("no line matches the pattern of `{}`", series.metrics[0].name);
                run.findings.push(
                    Finding::new("no-rows", Status::Failed, cause)
                        .remedy("check the pattern against the log"),
                );
            } else {
                run.series.push(series);
            }
        }
    }
}
