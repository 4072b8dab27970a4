//! Any command as a benchmark, with a regular expression for each of its metrics.

use regex::{Regex, RegexBuilder};

use super::benchmark::{Benchmark, Invocation, Ranks, Request};
use super::options::OptionSpec;
use super::reader::{IdentityHints, Line, LineMatch, LogHints, Reader};
use super::suite::{Suite, SuiteInfo};
use crate::model::{
    Bytes, FindingKind, LabelRole, Launch, Metric, MetricPattern, MetricRole, Observation, Row,
    Run, Series, Unit, Value,
};
use crate::util::{Error, Result, names};

const NAME: &str = "custom";
const UNITS: &str = "ns, us, ms, s, MB/s, MiB/s, GB/s, GiB/s, GFlop/s, Mmsg/s or %";

pub const SUITE: &dyn Suite = &Custom;

struct Custom;

/// The benchmark `custom/NAME`.
pub fn custom_benchmark(name: &str, launch: Launch) -> Benchmark {
    Benchmark {
        name: format!("{NAME}/{}", names::slug_in_any_script(name)),
        ranks: if launch == Launch::Torchrun { Ranks::PerGpu } else { Ranks::PerNode },
        launch,
        ..Benchmark::default()
    }
}

impl Suite for Custom {
    fn info(&self) -> SuiteInfo {
        SuiteInfo {
            name: NAME,
            has_irregular_sizes: true,
            label_roles: &[("size", LabelRole::ProblemSize), ("shape", LabelRole::ProblemSize)],
            ..SuiteInfo::default()
        }
    }

    fn benchmarks(&self) -> Result<Vec<Benchmark>> {
        Ok(Vec::new())
    }

    fn options(&self) -> Vec<OptionSpec> {
        Vec::new()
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

    fn reader(&self, _: &'static [Benchmark], hints: LogHints) -> Result<Box<dyn Reader>> {
        let patterns = hints.metrics.into_iter().flatten();
        Ok(Box::new(RunReader(patterns.map(Matcher::new).collect::<Result<_>>()?)))
    }
}

/// Refuses a pattern that could never give a value.
pub fn check_metric_pattern(pattern: &MetricPattern) -> Result<()> {
    Matcher::new(pattern).map(drop)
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
        let metric = Metric::named(pattern.name.clone(), unit, MetricRole::Tested);
        Ok(Self { regex, factor, series: Series { metrics: vec![metric], ..Series::default() } })
    }

    /// `value` may hold a row of a matrix, which has `N/A` where nothing was measured.
    fn rows(&self, text: &str) -> Option<Option<Vec<Row>>> {
        let groups = self.regex.captures(text)?;
        let read = || {
            let size =
                groups.name("size").map(|size| size.as_str().parse::<Bytes>()).transpose().ok()?;
            let cells = groups.name("value")?.as_str().split_whitespace();
            let row = |cell| {
                let value = Value::parse(cell)?.scaled(self.factor)?;
                Some(Row { size, values: vec![Some(value)] })
            };
            let rows: Option<Vec<_>> = cells.filter(|cell| *cell != "N/A").map(row).collect();
            rows.filter(|rows| !rows.is_empty())
        };
        Some(read())
    }
}

struct RunReader(Vec<Matcher>);

impl Reader for RunReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let rows: Vec<_> = self.0.iter().map(|matcher| matcher.rows(line.text)).collect();
        if rows.iter().all(Option::is_none) {
            return LineMatch::Ignored;
        }
        if rows.contains(&Some(None)) {
            return LineMatch::BrokenRow;
        }
        for (matcher, row) in self.0.iter_mut().zip(rows) {
            matcher.series.rows.extend(row.flatten().unwrap_or_default());
        }
        LineMatch::Taken
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &IdentityHints) -> Vec<Observation> {
        run.printed_rows =
            self.0.iter().map(|matcher| matcher.series.rows.len()).max().unwrap_or(0);
        let mut observations = Vec::new();
        for Matcher { series, .. } in self.0 {
            if series.rows.is_empty() {
                let cause = format!("no line matches the pattern of `{}`", series.metrics[0].name);
                observations.push(
                    Observation::new(FindingKind::NoRows, cause)
                        .remedy("check the pattern against the log"),
                );
            } else {
                run.series.push(series);
            }
        }
        observations
    }
}
