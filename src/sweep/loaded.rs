//! A sweep with all that it names read and checked, ready to be planned.

use std::collections::BTreeMap;
use std::time::Duration;

use super::environment::Environment;
use super::gpu_memory::GpuMemory;
use crate::model::{Capabilities, Cluster, Image, MetricPattern, NodeHours, Placement, SizeRange};
use crate::stack::GinRule;
use crate::suites::{Benchmark, Family};
use crate::util::yaml::{Located, Node};

pub struct Sweep {
    pub name: String,
    pub description: String,
    pub cluster: Cluster,
    pub launcher: &'static Capabilities,
    pub images: Vec<Image>,
    pub(super) baseline: Option<String>,
    pub(super) entries: Vec<BenchmarkEntry>,
    /// With `repeats: auto`, the counts of repeats at which the verdict is taken.
    pub(super) interim_checks: Vec<u32>,
    pub(super) passed: PassedEnv,
    pub(super) environment: &'static Environment,
    pub(super) gin_rules: &'static [GinRule],
    pub(super) max_node_hours: Option<NodeHours>,
    /// That of the instance type, or else the one with the most memory.
    pub(super) gpu_memory: Option<GpuMemory>,
    /// The file as the user saved it.
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
    /// Those that `each-node` runs on. Only a back end knows them, so loading leaves them to its caller.
    pub nodes: Vec<String>,
    /// The other nodes, each with the reason.
    pub left_out: Vec<(String, String)>,
    /// Whether its test is for the pairs of a node check, whose traffic must cross the network.
    pub is_node_check: bool,
}

impl Sweep {
    pub fn min_repeats(&self) -> u32 {
        self.entries.iter().map(|entry| entry.repeats).min().unwrap_or(0)
    }
}

/// One item under `benchmarks`: which tests, and the axes to run them over.
pub struct BenchmarkEntry {
    pub node: Node,
    pub benchmarks: Vec<Selected>,
    /// Empty where the sweep leaves the choice to the benchmark.
    pub placements: Vec<Placement>,
    pub nodes: Vec<u32>,
    pub ranks_per_node: Vec<u32>,
    pub sizes: Vec<SizeRange>,
    pub args: Vec<Axis<Located<String>>>,
    pub env: Vec<EnvAxis>,
    pub repeats: u32,
    /// The same for `each-node` and `nodes`, which have a default of their own.
    pub repeats_to_test_nodes: u32,
    /// Whether that number is the benchmark's own, to which `repeats: auto` adds nothing.
    pub has_own_repeats: bool,
    pub timeout: Option<Duration>,
    pub threshold_percent: Option<f64>,
    /// For a `custom` benchmark.
    pub command: Vec<String>,
    pub metrics: Option<Vec<MetricPattern>>,
    /// Whether its figures across nodes are meant to be EFA's.
    pub measures_efa: bool,
}

impl BenchmarkEntry {
    pub fn repeats_with(&self, placement: Placement, is_node_check: bool) -> u32 {
        let tests_nodes = placement == Placement::EachNode || is_node_check;
        if tests_nodes { self.repeats_to_test_nodes } else { self.repeats }
    }
}

pub struct Selected {
    pub benchmark: Benchmark,
    pub family: &'static Family,
    /// Chosen by a pattern, so that what it can't do is a skip and not an error.
    pub is_matched: bool,
}

/// An option or a variable, with each value that it takes.
#[derive(Clone)]
pub struct Axis<T> {
    pub name: Located<String>,
    pub values: Vec<T>,
}

/// None unsets the variable.
pub type EnvAxis = Axis<Option<String>>;

#[derive(Default)]
pub struct PassedEnv {
    /// Those that the shell has.
    pub names: Vec<String>,
    /// Libraries' settings go in the plan, so that every step gets the same. Any other value may be
    /// a secret: it is stored nowhere, and comes from the shell that submits each job.
    pub settings: BTreeMap<String, String>,
}
