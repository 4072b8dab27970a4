//! One launch of one benchmark: its tables, what its log tells of the system, and its findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Bytes, Finding, Metric, Status, Value};
use crate::config::{Error, names};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The log's path, and which run in that log this is, from 1.
    pub source: String,
    pub index: usize,
    /// `suite/test` is the benchmark's name in a sweep. Either is empty if the log doesn't tell.
    pub suite: String,
    pub test: String,
    pub series: Vec<Series>,
    /// Rows as the benchmark printed them; one of nccl-tests' feeds two series.
    pub printed_rows: usize,
    pub findings: Vec<Finding>,
    pub facts: Facts,
    /// Known only for a step of a sweep.
    pub setting: Option<Setting>,
}

impl Run {
    pub fn status(&self) -> Status {
        self.findings.iter().map(|finding| finding.status).max().unwrap_or_default()
    }

    pub fn is_whole(&self) -> bool {
        self.status() == Status::Ok
    }

    /// Whether it is a step that has yet to run to its end.
    pub fn is_pending(&self) -> bool {
        self.has_finding(Finding::INTERRUPTED)
    }

    /// False for what only stands for a step that has yet to start.
    pub fn has_log(&self) -> bool {
        self.setting.as_ref().is_none_or(|setting| setting.log.is_some())
    }

    /// Whether it is a failed attempt at a step that was then tried again.
    pub fn is_retried(&self) -> bool {
        self.setting.as_ref().is_some_and(|setting| setting.is_retried)
    }

    /// Whether its status is its step's. A retry can make up for a crash, but not for wrong values.
    pub fn stands(&self) -> bool {
        !self.is_retried() || self.has_finding(Finding::WRONG_VALUES)
    }

    /// Whether it is cut so short, or so garbled, that it shows neither a value nor a failure.
    pub fn is_blank(&self) -> bool {
        self.status() == Status::Incomplete
            && self.values().all(|(.., value)| value.defect.is_some())
    }

    /// What only a copy of its log shares with it. None for a step, whose plan tells it from others.
    pub fn unique_figures(&self) -> Option<Vec<u64>> {
        /// With fewer rows than this, two real launches can print the same.
        const MIN_ROWS: usize = 4;
        (self.setting.is_none() && self.printed_rows >= MIN_ROWS)
            .then(|| self.values().map(|(.., value)| value.number().to_bits()).collect())
    }

    /// Why it has the status that it has.
    pub fn cause(&self) -> &str {
        let worst = self.findings.iter().find(|finding| finding.status == self.status());
        worst.map_or("", |finding| &finding.cause)
    }

    /// As the sweep set it, or else as the log tells it.
    pub fn nodes(&self) -> Option<u32> {
        self.setting.as_ref().map(|setting| setting.nodes).or(self.facts.nodes)
    }

    /// As the sweep set it, or else as the log tells it.
    pub fn ranks(&self) -> Option<u32> {
        self.setting.as_ref().map(|setting| setting.ranks).or(self.facts.ranks)
    }

    pub fn benchmark(&self) -> String {
        match (self.suite.as_str(), self.test.as_str()) {
            ("", _) => "unknown benchmark".to_owned(),
            (suite, "") => suite.to_owned(),
            (suite, test) => format!("{suite}/{test}"),
        }
    }

    pub fn placement(&self) -> Option<Placement> {
        let Facts { nodes, group_ranks, .. } = self.facts;
        match (&self.setting, nodes, group_ranks) {
            (Some(setting), ..) => Some(setting.placement),
            (None, Some(1), _) => Some(Placement::IntraNode),
            (None, Some(_), None) => Some(Placement::InterNode),
            _ => None,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = (&Series, Option<Bytes>, &Metric, &Value)> {
        let rows =
            self.series.iter().flat_map(|series| series.rows.iter().map(move |row| (series, row)));
        rows.flat_map(|(series, row)| {
            let cells = series.metrics.iter().zip(&row.values);
            cells.filter_map(move |(metric, value)| {
                Some((series, row.size, metric, value.as_ref()?))
            })
        })
    }

    pub fn has_finding(&self, id: &str) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }

    /// Marks the values for which `applies(series label, size, metric)` holds as measuring nothing.
    pub fn mark(
        &mut self,
        defect: &'static str,
        applies: impl Fn(&str, Option<Bytes>, &Metric) -> bool,
    ) {
        for series in &mut self.series {
            for row in &mut series.rows {
                for (metric, value) in series.metrics.iter().zip(&mut row.values) {
                    if let Some(value) = value
                        && value.defect.is_none()
                        && applies(&series.label, row.size, metric)
                    {
                        value.defect = Some(defect);
                    }
                }
            }
        }
    }
}

/// One curve of a test: a row per size, a column per metric.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// What tells it from the test's other curves, such as `scope=warp type=int32`.
    pub label: String,
    pub metrics: Vec<Metric>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// None where the test has no message size, as in a barrier.
    pub size: Option<Bytes>,
    /// In the order of the series' metrics.
    pub values: Vec<Option<Value>>,
}

/// What is known of the system that a run measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Facts {
    pub versions: BTreeMap<String, String>,
    /// Each library and version that any rank said it had loaded. Ranks can disagree.
    #[serde(skip)]
    pub loaded: BTreeSet<(String, String)>,
    pub gpu: Option<String>,
    pub ranks: Option<u32>,
    /// The ranks that communicate with each other, where that is not all of them.
    pub group_ranks: Option<u32>,
    pub nodes: Option<u32>,
    pub hosts: BTreeSet<String>,
    pub transport: Option<String>,
    /// The options that the log says it ran with, but for its sizes.
    pub arguments: BTreeMap<String, String>,
}

/// Where a step stands on its sweep's axes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Setting {
    pub step: String,
    /// An index into its plan's configurations.
    #[serde(skip)]
    pub configuration: usize,
    /// None for a step that ran on the host.
    pub image: Option<String>,
    pub nodes: u32,
    pub ranks: u32,
    pub placement: Placement,
    pub variant: String,
    pub repeat: u32,
    #[serde(skip)]
    pub is_retried: bool,
    /// None for a step that has not started.
    #[serde(skip)]
    pub log: Option<PathBuf>,
    /// As `NAME=value`, with secrets among them.
    #[serde(skip)]
    pub env: Vec<String>,
    #[serde(skip)]
    pub method: Option<Method>,
    /// The sweep's or the benchmark's own, if either has one.
    #[serde(skip)]
    pub threshold_percent: Option<f64>,
}

impl Setting {
    /// The variant with the values that its label hides. It is for matching, and never for output.
    pub fn revealed_variant(&self) -> String {
        let reveal = |word: &str| {
            let (name, _) = word.split_once("=<hidden-")?;
            self.env.iter().find(|pair| pair.split('=').next() == Some(name)).map(String::as_str)
        };
        Vec::from_iter(self.variant.split(' ').map(|word| reveal(word).unwrap_or(word))).join(" ")
    }
}

/// What a step measures, where a benchmark can measure two things under one name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Method {
    pub what: &'static str,
    /// Whether the step asked for it, and did not just get the benchmark's default.
    pub is_chosen: bool,
}

impl Method {
    /// Two that were both chosen are settings that someone wants to see side by side.
    pub fn is_comparable_with(self, other: Self) -> bool {
        self.what == other.what || self.is_chosen && other.is_chosen
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// All ranks on one node, over NVLink.
    IntraNode,
    /// Ranks on several nodes, over the network and NVLink.
    InterNode,
    /// Groups with one rank on each node, so that all traffic crosses the network.
    NetworkOnly,
}

impl Placement {
    pub fn name(self) -> &'static str {
        match self {
            Self::IntraNode => "intra-node",
            Self::InterNode => "inter-node",
            Self::NetworkOnly => "network-only",
        }
    }
}

impl FromStr for Placement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let all = [Self::IntraNode, Self::InterNode, Self::NetworkOnly];
        names::choose("placement", text, &all.map(|placement| (placement.name(), placement)))
    }
}
