//! Reads what `src/workload/log.rs` prints: a banner, `result:` lines and a verdict.

use crate::config::text::shorten;
use crate::measurement::{Bytes, Facts, Finding, Metric, Row, Run, Series, Status, Unit, Value};
use crate::suites::log::{Claim, Clues, Line, Reader};

const MOST_FACTS: usize = 64;

/// All of a workload's log but its results. The JAX sample has only the verdict.
#[derive(Default)]
pub struct Banner {
    pub has_started: bool,
    test: String,
    facts: Facts,
    verdict: Option<Result<(), Finding>>,
}

pub fn wrong_values() -> Finding {
    Finding::new(Finding::WRONG_VALUES, Status::Invalid, "the result is wrong")
        .remedy("don't use this stack; see whether one rank, or one node, gets it right")
}

impl Banner {
    pub fn read(&mut self, workload: &str, line: Line, has_results: bool) -> Claim {
        let start =
            line.text.strip_prefix("# fabricbench-workload ").and_then(|rest| rest.split_once(' '));
        match (start, line.text) {
            (Some((_, name)), _) if name != workload => return Claim::Ignored,
            (Some(_), _) if self.has_started || has_results => return Claim::NextRun,
            (Some((version, _)), _) => {
                self.has_started = true;
                self.facts.versions.insert("workload".to_owned(), shorten(version, 40));
            }
            (_, "&&&& PASSED") if has_results => _ = self.verdict.get_or_insert(Ok(())),
            (_, "&&&& FAILED") if has_results => {
                self.verdict = Some(Err(wrong_values().at(line.number, line.text)))
            }
            _ if self.has_started && !line.is_cut && self.read_fact(line.text).is_some() => {}
            _ => return Claim::Ignored,
        }
        Claim::Taken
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
                let (name, value) = value.split_once(' ').filter(|_| all.len() < MOST_FACTS)?;
                all.insert(shorten(name, 40), shorten(value, 40));
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has_ended(&self) -> bool {
        self.verdict.is_some()
    }

    /// Once the run has its rows.
    pub fn finish(self, run: &mut Run) {
        let Facts { hosts, ranks, gpu, versions, arguments, .. } = self.facts;
        if arguments.contains_key("share_gpu") {
            let cause =
                "with `share_gpu` the result was checked, but the times say nothing of a link";
            run.findings.push(Finding::new("shared-gpu", Status::Ok, cause));
        }
        let facts = &mut run.facts;
        facts.nodes = u32::try_from(hosts.len()).ok().filter(|nodes| *nodes > 0);
        (facts.hosts, facts.ranks, facts.gpu) = (hosts, facts.ranks.or(ranks), gpu);
        facts.versions.extend(versions);
        facts.arguments.extend(arguments);
        if run.test.is_empty() {
            run.test = self.test;
        }
        run.findings.extend(match self.verdict {
            Some(verdict) => verdict.err(),
            None => (run.printed_rows > 0).then(|| {
                Finding::new(
                    "cut-short",
                    Status::Incomplete,
                    "the closing `&&&& PASSED` is missing",
                )
            }),
        });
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
    let label = shorten(fields.next()?, 80);
    let size = fields.next()?.strip_prefix("size ")?.strip_suffix(" B")?.parse().ok()?;
    let cell = |field: &str| {
        let mut words = field.split(' ');
        let (name, value) = (shorten(words.next()?, 40), Value::parse(words.next()?));
        let printed_unit = words.next().unwrap_or_default();
        let unit = if printed_unit == "x" { Unit::None } else { Unit::convert(printed_unit)?.0 };
        let is_detail =
            printed_unit.is_empty() || ["min_time", "max_time", "alone_time"].contains(&&*name);
        Some((Metric { name: name.into(), unit, headline: !is_detail }, value))
    };
    let (metrics, values) =
        fields.take(MOST_FACTS).map(cell).collect::<Option<(Vec<_>, Vec<_>)>>()?;
    (!metrics.is_empty()).then_some(Series {
        label,
        metrics,
        rows: vec![Row { size: Some(Bytes(size)), values }],
    })
}

impl Reader for ResultReader {
    fn read(&mut self, line: Line) -> Claim {
        let Some(result) = line.text.strip_prefix("result: ").filter(|_| self.banner.has_started)
        else {
            return self.banner.read(self.workload, line, !self.series.is_empty());
        };
        match result.strip_suffix(';').map(parse_result) {
            None => Claim::PartialRow,
            Some(None) => Claim::BrokenRow,
            Some(Some(series)) => {
                self.series.push(series);
                Claim::Taken
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.banner.has_ended()
    }

    fn finish(self: Box<Self>, run: &mut Run, _: &Clues) {
        (run.suite, run.printed_rows, run.series) =
            (self.workload.to_owned(), self.series.len(), self.series);
        self.banner.finish(run);
    }
}
