//! One launch of one benchmark: its tables, what its log tells of the system, and its findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::finding::{Finding, FindingKind, Status};
use super::gin::GinBackend;
use super::labels::{Label, LabelRole, Labels};
use super::layout::Placement;
use super::metric::Metric;
use super::run_labels::RunLabels;
use super::size::Bytes;
use super::traffic::{EfaBytes, Traffic};
use super::value::Value;
use crate::util::host_list;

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
    pub step: Option<StepInfo>,
    /// Its suite's, by the label's name.
    pub label_roles: &'static [(&'static str, LabelRole)],
    /// Its test's, where the catalogue has it.
    pub traffic: Option<Traffic>,
}

/// What a part of a run's `Rank` lines tells of its layout.
#[derive(Clone, Debug, PartialEq)]
pub struct SomeRanks {
    /// The numbers that fit their hosts and devices.
    pub ranks_per_node: Vec<u32>,
    /// Whether they are of several groups.
    pub is_split: bool,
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
        self.has_finding(FindingKind::Interrupted)
    }

    pub fn is_skipped(&self) -> bool {
        self.has_finding(FindingKind::Skipped)
    }

    /// Whether it is a step that will have no result, and has shown no fault of the benchmark.
    pub fn is_unmeasured(&self) -> bool {
        self.is_skipped() || self.has_finding(FindingKind::ResultLost)
    }

    /// False for what only stands for a step that has yet to start.
    pub fn has_log(&self) -> bool {
        self.step.as_ref().is_none_or(|step| step.log.is_some())
    }

    /// Whether it is a failed attempt at a step that was then tried again.
    pub fn is_retried(&self) -> bool {
        self.step.as_ref().is_some_and(|step| step.is_retried)
    }

    /// Whether its status is its step's. A retry can make up for a crash, but not for wrong values.
    pub fn stands(&self) -> bool {
        !self.is_retried() || self.has_finding(FindingKind::WrongValues)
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
        (self.step.is_none() && self.printed_rows >= MIN_ROWS)
            .then(|| self.values().map(|(.., value)| value.number().to_bits()).collect())
    }

    /// Why it has the status that it has.
    pub fn cause(&self) -> &str {
        let worst = self.findings.iter().find(|finding| finding.status == self.status());
        worst.map_or("", |finding| &finding.cause)
    }

    /// As the sweep set it, or else as the log tells it.
    pub fn nodes(&self) -> Option<u32> {
        self.step.as_ref().map(|step| step.nodes).or(self.facts.nodes)
    }

    /// As the sweep set it, or else as the log tells it.
    pub fn ranks(&self) -> Option<u32> {
        self.step.as_ref().map(|step| step.ranks).or(self.facts.ranks)
    }

    /// As its record lists them, or else as the log tells them.
    pub fn hosts(&self) -> BTreeSet<String> {
        match self.step.as_ref().filter(|step| !step.node_list.is_empty()) {
            Some(step) => host_list::expand(&step.node_list),
            None => self.facts.hosts.clone(),
        }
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
        match (&self.step, nodes, group_ranks) {
            (Some(step), ..) => Some(step.placement),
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

    /// A copy that is small enough to keep for long.
    pub fn without_figures(&self) -> Self {
        let Self { source, suite, test, findings, facts, step, .. } = self;
        Self {
            source: source.clone(),
            suite: suite.clone(),
            test: test.clone(),
            series: Vec::new(),
            findings: findings.clone(),
            facts: facts.clone(),
            step: step.clone(),
            ..*self
        }
    }

    pub fn has_finding(&self, kind: FindingKind) -> bool {
        self.finding(kind).is_some()
    }

    pub fn finding(&self, kind: FindingKind) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.kind == kind)
    }

    pub fn role_of(&self, label: &Label) -> Option<LabelRole> {
        self.label_roles.iter().find(|(name, _)| *name == label.name).map(|(_, role)| *role)
    }

    /// Marks the values for which `applies(series labels, size, metric)` holds as measuring nothing.
    pub fn mark(
        &mut self,
        defect: &'static str,
        applies: impl Fn(&Labels, Option<Bytes>, &Metric) -> bool,
    ) {
        for series in &mut self.series {
            for row in &mut series.rows {
                for (metric, value) in series.metrics.iter().zip(&mut row.values) {
                    if let Some(value) = value
                        && value.defect.is_none()
                        && applies(&series.labels, row.size, metric)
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
    pub labels: Labels,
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
    /// The nodes that one such group spans.
    #[serde(skip)]
    pub group_nodes: Option<u32>,
    pub nodes: Option<u32>,
    /// For a log that has only some of its `Rank` lines.
    #[serde(skip)]
    pub some_ranks: Option<SomeRanks>,
    pub hosts: BTreeSet<String>,
    /// They tell which run a debug file is of, and are dropped once that is known.
    #[serde(skip)]
    pub processes: BTreeSet<Process>,
    pub transport: Option<String>,
    /// Those of GIN's back ends that the log proves were used.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub gin_backends: BTreeSet<GinBackend>,
    /// The instance type that the log or the nodes themselves name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Those that aws-ofi-nccl found on a node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efa_devices: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efa_counters: Option<EfaBytes>,
    /// The options that the log says it ran with, but for its sizes.
    pub arguments: BTreeMap<String, String>,
    /// Options that its command is known to leave at their defaults. They tell it from a run that
    /// sets them, but not from one whose log has no command.
    #[serde(skip)]
    pub default_arguments: BTreeMap<String, String>,
    #[serde(skip)]
    pub defaults: Vec<ReleaseDefault>,
}

impl Facts {
    /// Values of `transport`.
    pub const EFA: &str = "efa";
    pub const SOCKETS: &str = "socket";

    /// Over any of the provider's fabrics, such as `efa-direct`.
    pub fn is_over_efa(&self) -> bool {
        self.transport.as_deref().is_some_and(|name| name.starts_with(Self::EFA))
    }

    pub fn is_over_sockets(&self) -> bool {
        self.transport.as_deref() == Some(Self::SOCKETS)
    }

    /// NCCL names its plugin so, whichever provider that has chosen.
    pub fn is_over_libfabric(&self) -> bool {
        self.transport.as_deref().is_some_and(|name| name.contains("libfabric"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Process {
    pub host: String,
    pub id: u32,
}

/// What the release of a library that was loaded does unasked, where other releases do otherwise.
#[derive(Clone, Debug, PartialEq)]
pub struct ReleaseDefault {
    pub what: &'static str,
    pub value: &'static str,
    /// What changes it. None in a release that gives no choice.
    pub variable: Option<&'static str>,
}

impl Facts {
    /// The keys of `versions` that are of the host, and not of the image.
    pub const HOST_COMPONENTS: [&str; 3] = ["driver", "kernel", "efa-module"];
}

/// Where a step stands on its sweep's axes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepInfo {
    #[serde(rename = "step")]
    pub id: String,
    /// Its run folder, as the user named it.
    #[serde(skip)]
    pub folder: PathBuf,
    /// An index into its plan's configurations.
    #[serde(skip)]
    pub configuration: usize,
    /// None for a step that ran on the host.
    pub image: Option<String>,
    pub nodes: u32,
    pub ranks: u32,
    pub placement: Placement,

    pub variant: Labels,
    pub repeat: u32,
    #[serde(skip)]
    pub is_retried: bool,
    /// In whole seconds. None for an attempt without a record.
    #[serde(skip)]
    pub duration: Option<Duration>,
    /// These two are None for an attempt without a record.
    #[serde(skip)]
    pub started: Option<jiff::Timestamp>,
    #[serde(skip)]
    pub job_id: Option<String>,
    /// What the files of its job's launch are called. Empty if it has no record.
    #[serde(skip)]
    pub allocation: String,
    /// The name of its sweep, and the labels of its run.
    #[serde(skip)]
    pub sweep: String,
    #[serde(skip)]
    pub labels: RunLabels,
    /// None for a step that has not started.
    #[serde(skip)]
    pub log: Option<PathBuf>,
    /// Its job's nodes as its record has them, such as `gpu-[1-4]`. Empty if it has no record.
    #[serde(skip)]
    pub node_list: String,
    /// The last lines of a failed step's log, unless they may show a secret.
    #[serde(skip)]
    pub end_of_log: Option<String>,
    /// With secrets among them.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    #[serde(skip)]
    pub method: Option<Method>,
    /// The sweep's or the benchmark's own, if either has one.
    #[serde(skip)]
    pub threshold_percent: Option<f64>,
}

/// What a step measures, where a benchmark can measure two things under one name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Method {
    pub what: &'static str,
    /// Whether the step asked for it, and did not just get the benchmark's default.
    pub is_chosen: bool,
    /// For a step that stands for the network.
    pub wide_nvlink: Option<WideNvlink>,
}

/// What a step does about NVLink that spans nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WideNvlink {
    Off,
    /// The sweep turns it on.
    Chosen,
    /// As in the plans of earlier releases.
    LeftOn,
}

impl Method {
    /// Two that were both chosen are settings that someone wants to see side by side.
    pub fn is_comparable_with(self, other: Self) -> bool {
        self.what == other.what || self.is_chosen && other.is_chosen
    }
}
