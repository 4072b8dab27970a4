//! A catalogue entry, what a sweep asks of it, and the command that results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::SizeRange;
use crate::config::{Error, Result, Version, builtin};
use crate::measurement::Placement;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    /// `suite/test`.
    pub name: String,
    #[serde(default)]
    pub ranks: Ranks,
    /// The options that it honours; `sizes` stands for the key of that name.
    #[serde(default)]
    pub options: Vec<String>,
    /// The first version of its suite's component that has it.
    pub since: Option<Version>,
    /// Why it can't leave an NVLink domain, if it can't.
    pub one_node_only: Option<String>,
    /// Why one GPU is not enough, even with several ranks on it.
    pub needs_two_gpus: Option<String>,
    /// Why it can't be run at all, for a name that guides still list.
    pub unavailable: Option<String>,
    pub max_ranks: Option<u32>,
    /// Patterns for the titles of its tables, by which its logs are recognised.
    #[serde(default)]
    pub titles: Vec<String>,
    /// How many tables a whole run prints with default options.
    pub tables: Option<usize>,
    #[serde(rename = "source")]
    pub _source: String,
}

/// How many ranks a test takes, and how many a sweep gives it unless told otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranks {
    /// Any number, each with a GPU. By default, all of the nodes' GPUs.
    #[default]
    PerGpu,
    /// Exactly two.
    Pair,
    /// Any number, with no need of a GPU. By default, one on each node.
    PerNode,
    /// As `PerGpu`, but there may be more of them than GPUs.
    SharingGpus,
}

impl Benchmark {
    /// The catalogue of one suite, in which a user's entry replaces ours of the same name.
    pub(super) fn load(suite: &str) -> Result<Vec<Self>> {
        let file = format!("{suite}-benchmarks.yaml");
        let mut entries: Vec<Self> = builtin::catalogue(&file)?;
        if let Some(stray) = entries.iter().find(|entry| entry.suite() != suite) {
            return Err(Error::new(format!("{file}: `{}` is not of this suite", stray.name))
                .hint(format!("start its name with `{suite}/`")));
        }
        let mut seen = std::collections::HashSet::new();
        entries.retain(|entry| seen.insert(entry.name.clone()));
        Ok(entries)
    }

    pub fn suite(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn test(&self) -> &str {
        self.name.split_once('/').map_or("", |(_, test)| test)
    }

    /// The last part of its name.
    pub fn program(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn honours(&self, option: &str) -> bool {
        self.options.iter().any(|name| name == option)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub placement: Placement,
    pub nodes: u32,
    pub ranks_per_node: u32,
}

impl Layout {
    pub fn ranks(self) -> u32 {
        self.nodes * self.ranks_per_node
    }
}

/// What is known of the software in an image, or on the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Software {
    /// By component. One that is absent is taken to be recent.
    pub versions: BTreeMap<String, Version>,
    /// Where a suite's programs are, if not in their usual place.
    pub paths: BTreeMap<String, String>,
    /// Whether NVSHMEM is NVIDIA's own build, and not one made against this image's libraries.
    #[serde(skip)]
    pub has_prebuilt_nvshmem: bool,
    /// The instance type that its GPU code was compiled for, if any was.
    #[serde(skip)]
    pub compiled_for: Option<String>,
    /// Every benchmark program in it, if a manifest says.
    #[serde(skip)]
    pub programs: Option<Vec<String>>,
    /// Before it is built: the suites that none of its pins brings. Its base or a fragment still might.
    #[serde(skip)]
    pub unpinned: Vec<&'static str>,
}

impl Software {
    /// The keys of `paths`, with their usual places.
    pub const USUAL_PATHS: [(&str, &str); 6] = [
        ("nvshmem", "/opt/nvshmem/bin/perftest"),
        ("nccl-tests", "/opt/nccl-tests/build"),
        ("workload", "/opt/fabricbench/bin/fabricbench-workload"),
        ("ucx", "/opt/ucx/bin"),
        ("realm", "/opt/realm/bin"),
        ("jax", "/fft_jax/tests/fft_test.py"),
    ];

    pub(super) fn path(&self, key: &str) -> &str {
        let usual =
            Self::USUAL_PATHS.iter().find(|(name, _)| *name == key).map_or("", |usual| usual.1);
        self.paths.get(key).map_or(usual, |path| path.trim_end_matches('/'))
    }

    /// Refuses `what` if it needs a newer `component` than this one.
    pub(super) fn require(&self, component: &str, since: &Version, what: &str) -> Result<()> {
        match self.versions.get(component) {
            Some(version) if version.compare(since).is_lt() => Err(Error::new(format!(
                "{what} needs {component} {since} or newer, and this is {version}"
            ))
            .hint("leave it out, or use a newer image")),
            _ => Ok(()),
        }
    }
}

/// One way to run a benchmark. Options are by their own names, and already checked.
pub struct Request<'a> {
    pub options: &'a BTreeMap<String, String>,
    pub sizes: Option<SizeRange>,
    pub layout: Layout,
    pub software: &'a Software,
    /// The program and first arguments of a `custom` benchmark.
    pub command: &'a [String],
}

impl Request<'_> {
    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    pub(super) fn number(&self, name: &str) -> Option<u32> {
        self.option(name)?.parse().ok()
    }
}

#[derive(Default)]
pub struct Invocation {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// What an image must have, if that is not the command's first word.
    pub program: Option<String>,
    /// Where options decide it, and not the kind of its ranks.
    pub needs_gpus: Option<bool>,
    /// On each node, where one rank uses several.
    pub least_gpus: u32,
    /// Other suites whose libraries it uses, and so whose environment it needs.
    pub libraries: &'static [&'static str],
}

impl Invocation {
    pub(super) fn using(self, libraries: &'static [&'static str]) -> Self {
        Self { libraries, ..self }
    }
}
