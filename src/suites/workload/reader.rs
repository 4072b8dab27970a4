//! Reads what `src/workload/log.rs` prints: a banner, `result:` lines and a verdict.

use crate::model::{
    Bytes, Facts, FindingKind, Labels, Metric, MetricRole, Observation, Quantity, Row, Run, Series,
    Unit, Value,
};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};
use crate::util::Result;
use crate::util::text::shorten;

const MAX_FACTS: usize = 64;
/// The figures of `result:` lines that are parts of the time, and those that only CSV and JSON show.
const STAGES: [&str; 3] = ["compute_time", "all_to_all_time", "reduce_time"];
const DETAILS: [&str; 5] = ["min_time", "max_time", "alone_time", "solve_time", "total_time"];
/// Those without a unit that tables show all the same.
const OUTCOMES: [&str; 5] = ["steps", "redone_steps", "nusselt", "reynolds", "truncation"];

/// All of a workload's log but its results. The JAX sample has only the verdict.
#[derive(Default)]
pub struct Banner {
    pub has_started: bool,
    test: String,
    facts: Facts,
    verdict: Option<Result<(), Observation>>,
}

pub fn wrong_values() -> Observation {
    Observation::new(FindingKind::WrongValues, "the result is wrong")
        .remedy("don't use this stack; see whether one rank, or one node, gets it right")
}

impl Banner {
    pub fn read(&mut self, workload: &str, line: Line, has_results: bool) -> LineMatch {
        let start =
            line.text.strip_prefix("# fabricbench-workload ").and_then(|rest| rest.split_once(' '));
        match (start, line.text) {
            (Some((_, name)), _) if name != workload => return LineMatch::Ignored,
            (Some(_), _) if self.has_started || has_results => return LineMatch::NextRun,
            (Some((version, _)), _) => {
                self.has_started = true;
                self.facts.versions.insert("workload".to_owned(), shorten(version, 40));
            }
            (_, "&&&& PASSED") if has_results => _ = self.verdict.get_or_insert(Ok(())),
            (_, "&&&& FAILED") if has_results => {
                self.verdict = Some(Err(wrong_values().at(line.number, line.text)))
            }
            _ if self.has_started && !line.is_cut && self.read_fact(line.text).is_some() => {}
            _ => return LineMatch::Ignored,
        }
        LineMatch::Taken
    }

    fn read_fact(&mut self, text: &str) -> Option<()> {
        let (name, value) = text.strip_prefix("# ")?.split_once(": ")?;
        let facts = &mut self.facts;
        match name {
            "hosts" => facts.hosts = value.split_whitespace().map(str::to_owned).collect(),
            "ranks" => facts.ranks = value.parse().ok(),
            "GPU" => facts.gpu = Some(shorten(value, 80)),
            "test" => self.test = shorten(value, 40),
            "library" | "setting" => {
                let all =
                    if name == "library" { &mut facts.versions } else { &mut facts.arguments };
                let (name, value) = value.split_once(' ').filter(|_| all.len() < MAX_FACTS)?;
                all.insert(shorten(name, 40), shorten(value, 40));
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has_ended(&self) -> bool {
        self.verdict.is_some()
    }

    /// Whether its own check failed.
    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Some(Err(_)))
    }

    /// Once the run has its rows.
    pub fn finish(self, run: &mut Run) -> Vec<Observation> {
        let mut observations = Vec::new();
        let Facts { hosts, ranks, gpu, versions, arguments, .. } = self.facts;
        if arguments.contains_key("share_gpu") {
            let cause =
                "with `share_gpu` the result was checked, but the times say nothing of a link";
            observations.push(Observation::new(FindingKind::SharedGpu, cause));
        }
        let facts = &mut run.facts;
        facts.nodes = u32::try_from(hosts.len()).ok().filter(|nodes| *nodes > 0);
        (facts.hosts, facts.ranks, facts.gpu) = (hosts, facts.ranks.or(ranks), gpu);
        facts.versions.extend(versions);
        facts.arguments.extend(arguments);
        if run.test.is_empty() {
            run.test = self.test;
        }
        observations.extend(match self.verdict {
            Some(verdict) => verdict.err(),
            None => (run.printed_rows > 0)
                .then(|| Observation::cut_short("the closing `&&&& PASSED` is missing")),
        });
        observations
    }
}

pub struct ResultReader {
    workload: &'static str,
    banner: Banner,
    series: Vec<Series>,
}

impl ResultReader {
    pub fn new(workload: &'static str) -> Self {
        Self { workload, banner: Banner::default(), series: Vec::new() }
    }
}

/// `SERIES, size N B, NAME VALUE [UNIT], ...`
fn parse_result(text: &str) -> Option<Series> {
    let mut fields = text.split(", ");
    let labels = Labels::parse(&shorten(fields.next()?, 80));
    let size = fields.next()?.strip_prefix("size ")?.strip_suffix(" B")?.parse().ok()?;
    let cell = |(at, field): (usize, &str)| {
        let mut words = field.split(' ');
        let (name, printed) = (shorten(words.next()?, 40), words.next()?);
        let printed_unit = words.next().unwrap_or_default();
        let unit = match printed_unit {
            "x" => Unit::None,
            "B" => Unit::Bytes,
            _ => Unit::convert(printed_unit)?.0,
        };
        let role = match &*name {
            name if OUTCOMES.contains(&name) => MetricRole::Outcome,
            name if printed_unit.is_empty() || DETAILS.contains(&name) => MetricRole::Detail,
            name if STAGES.contains(&name) => MetricRole::Stage,
            _ if at == 0 => MetricRole::Tested,
            _ => MetricRole::Derived,
        };
        // Heat can flow downwards for a while, which makes a Nusselt number negative.
        let is_signed = name.ends_with("nusselt");
        let value = if is_signed { Value::parse_signed(printed) } else { Value::parse(printed) };
        let metric = Metric::named(name, unit, role);
        // Our workloads work a collective's bandwidths out from its time.
        let is_time = metric.is_tested() && unit == Unit::Microseconds;
        Some((
            if is_time { Metric { quantity: Quantity::CollectiveTime, ..metric } } else { metric },
            value,
        ))
    };
    let (metrics, values) =
        fields.take(MAX_FACTS).enumerate().map(cell).collect::<Option<(Vec<_>, Vec<_>)>>()?;
    (!metrics.is_empty()).then_some(Series {
        labels,
        metrics,
        rows: vec![Row { size: Some(Bytes(size)), values }],
    })
}

impl Reader for ResultReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let Some(result) = line.text.strip_prefix("result: ").filter(|_| self.banner.has_started)
        else {
            return self.banner.read(self.workload, line, !self.series.is_empty());
        };
        match result.strip_suffix(';').map(parse_result) {
            None => LineMatch::PartialRow,
            Some(None) => LineMatch::BrokenRow,
            Some(Some(series)) => {
                self.series.push(series);
                LineMatch::Taken
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.banner.has_ended()
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &IdentityHints) -> Vec<Observation> {
        (run.printed_rows, run.series) = (self.series.len(), self.series);
        self.banner.finish(run)
    }
}
